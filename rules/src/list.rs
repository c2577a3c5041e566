//! The shared list that operators keep in their fields.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

/// An immutable list that is cloned and hashed in constant time. It derefs to a slice.
///
/// ```
/// let list: rules::List<i32> = [1, 2].into_iter().collect();
/// assert_eq!(list[..], [1, 2]);
/// ```
pub struct List<T> {
    hash: u64,
    /// `None` when empty, so that empty lists allocate nothing.
    items: Option<Arc<[T]>>,
}

impl<T> List<T> {
    /// The list without items.
    pub const fn empty() -> Self {
        Self {
            hash: 0,
            items: None,
        }
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::empty()
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        Self {
            hash: self.hash,
            items: self.items.clone(),
        }
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.items.as_deref().unwrap_or_default()
    }
}

impl<T: Hash> From<Arc<[T]>> for List<T> {
    fn from(items: Arc<[T]>) -> Self {
        if items.is_empty() {
            return Self::empty();
        }
        Self {
            hash: FxBuildHasher.hash_one(&items),
            items: Some(items),
        }
    }
}

impl<T: Hash> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        if items.is_empty() {
            Self::empty()
        } else {
            Arc::<[T]>::from(items).into()
        }
    }
}

impl<T: Hash, const N: usize> From<[T; N]> for List<T> {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Hash> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = items.into_iter();
        if items.size_hint().1 == Some(0) {
            return Self::empty();
        }
        items.collect::<Arc<[T]>>().into()
    }
}

impl<'a, T> IntoIterator for &'a List<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: PartialEq> PartialEq for List<T> {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && (std::ptr::eq::<[T]>(&**self, &**other) || **self == **other)
    }
}

impl<T: Eq> Eq for List<T> {}

impl<T> Hash for List<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl<T: fmt::Debug> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
