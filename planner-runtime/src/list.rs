//! Lists, as patterns take them apart.

use std::cell::OnceCell;
use std::fmt::{self, Debug};
use std::ops::Deref;

/// A collection that list patterns can match, and that `[items..]` can splice.
///
/// Whatever derefs to a slice needs no implementation of its own.
///
/// ```
/// # use std::ops::Deref;
/// struct Bits(u8);
///
/// impl planner_runtime::AsList for Bits {
///     type Element = u8;
///
///     fn as_list(&self) -> impl Deref<Target = [u8]> {
///         (0..8).filter(|bit| self.0 >> bit & 1 == 1).collect::<Vec<_>>()
///     }
/// }
/// ```
pub trait AsList {
    /// What a pattern of one element matches.
    type Element;

    /// The elements, in the same order each time.
    fn as_list(&self) -> impl Deref<Target = [Self::Element]>;
}

impl<T> AsList for [T] {
    type Element = T;

    #[inline]
    fn as_list(&self) -> impl Deref<Target = [T]> {
        self
    }
}

/// The rest of `[any a, others..]`. It is copied only when it is read, since most matches are
/// refused before that, and a copy at each position would take quadratic time.
#[doc(hidden)]
pub struct Others<'a, T, const N: usize> {
    all: &'a [T],
    taken: [usize; N],
    copy: OnceCell<Vec<T>>,
}

impl<'a, T, const N: usize> Others<'a, T, N> {
    #[inline]
    pub fn new(all: &'a [T], taken: [usize; N]) -> Self {
        Self {
            all,
            taken,
            copy: OnceCell::new(),
        }
    }
}

impl<T: Clone, const N: usize> Deref for Others<'_, T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        let kept = (0..self.all.len()).filter(|at| !self.taken.contains(at));
        self.copy
            .get_or_init(|| kept.map(|at| self.all[at].clone()).collect())
    }
}

impl<T: Clone + Debug, const N: usize> Debug for Others<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
