//! Values that are found by their type.

use std::any::{Any, TypeId};
use std::cell::OnceCell;

use crate::hash_of;

type Chain = OnceCell<Box<Link>>;

struct Link<T: ?Sized = dyn Any> {
    next: Chain,
    value: T,
}

/// Holds at most one value of each type, and lends it while more are added. The compiler knows each
/// type's bucket, so finding a value takes little more than the check of its type.
pub(crate) struct TypeMap<const BUCKETS: usize>([Chain; BUCKETS]);

impl<const BUCKETS: usize> Default for TypeMap<BUCKETS> {
    fn default() -> Self {
        Self([const { OnceCell::new() }; BUCKETS])
    }
}

impl<const BUCKETS: usize> TypeMap<BUCKETS> {
    #[inline(always)]
    fn bucket<T: Any>() -> usize {
        hash_of(&TypeId::of::<T>()) as usize % BUCKETS
    }

    #[inline]
    pub fn get<T: Any>(&self) -> Option<&T> {
        let mut link = self.0[Self::bucket::<T>()].get()?;
        loop {
            match link.value.downcast_ref() {
                None => link = link.next.get()?,
                found => return found,
            }
        }
    }

    /// Adds `value` unless there is one of its type, and returns the one that is kept.
    pub fn insert<T: Any>(&self, value: T) -> &T {
        let next = OnceCell::new();
        append(&self.0[Self::bucket::<T>()], Box::new(Link { next, value }));
        self.get().expect("a value of this type was just added")
    }

    /// Adds `value` in place of any earlier one of its type.
    pub fn replace<T: Any>(&mut self, value: T) {
        let mut chain = &mut self.0[Self::bucket::<T>()];
        while let Some(link) = chain.get_mut() {
            if let Some(earlier) = link.value.downcast_mut() {
                *earlier = value;
                return;
            }
            chain = &mut link.next;
        }
        self.insert(value);
    }
}

fn append(mut chain: &Chain, link: Box<Link>) {
    while let Some(earlier) = chain.get() {
        chain = &earlier.next;
    }
    chain.get_or_init(|| link);
}

#[cfg(test)]
mod tests {
    use super::TypeMap;

    #[test]
    fn types_that_share_a_bucket_keep_their_own_values() {
        let mut map = TypeMap::<1>::default();
        assert_eq!((*map.insert(1u8), *map.insert("a")), (1, "a"));
        assert_eq!(*map.insert(2u8), 1);
        map.replace("b");
        map.replace(3u16);
        assert_eq!(
            (map.get(), map.get(), map.get(), map.get::<u32>()),
            (Some(&1u8), Some(&"b"), Some(&3u16), None)
        );
    }
}
