//! Sets of relations.

use std::array::from_fn;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{BitAnd, BitOr, Sub};

/// A set of numbers below `64 * WORDS`. `|` is union, `&` intersection and `-` difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RelationSet<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> RelationSet<WORDS> {
    /// The empty set.
    pub const EMPTY: Self = Self([0; WORDS]);

    /// The set of one relation.
    #[inline]
    pub fn single(relation: usize) -> Self {
        let mut set = Self::EMPTY;
        set.0[relation / 64] = 1 << (relation % 64);
        set
    }

    /// The relations up to and including `last`.
    #[inline]
    pub(crate) fn up_to(last: usize) -> Self {
        Self(from_fn(|word| {
            last.checked_sub(64 * word)
                .map_or(0, |bit| u64::MAX >> (63 - bit.min(63)))
        }))
    }

    /// The members below 64, as bits.
    #[inline]
    pub(super) fn first_word(self) -> u64 {
        self.0[0]
    }

    /// A hash in which every member affects every bit.
    #[inline]
    pub(super) fn digest(self) -> u64 {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let words = self.0.iter().zip(0u64..);
        words.fold(0u64, |digest, (&word, at)| {
            let product =
                u128::from(word ^ ODD.rotate_left(31)) * u128::from(ODD.wrapping_mul(2 * at + 1));
            digest.wrapping_add(product as u64 ^ (product >> 64) as u64)
        })
    }

    /// Whether there is no member.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    /// The number of members.
    #[inline]
    pub fn len(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether the relation is a member.
    #[inline]
    pub fn contains(&self, relation: usize) -> bool {
        self.0
            .get(relation / 64)
            .is_some_and(|word| word >> (relation % 64) & 1 == 1)
    }

    /// Whether every member is in `other`.
    #[inline]
    pub fn is_subset(self, other: Self) -> bool {
        (self - other).is_empty()
    }

    /// Whether some member is in `other`.
    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    /// The least member.
    #[inline]
    pub fn first(self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }

    /// The members, ascending.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0[first / 64] &= self.0[first / 64] - 1;
            Some(first)
        })
    }

    /// The subsets that are not empty, each after its own subsets.
    #[inline]
    pub(super) fn subsets(self) -> impl Iterator<Item = Self> {
        let mut subset = Self::EMPTY;
        std::iter::from_fn(move || {
            // Counts up in the bits of `self` alone.
            for (word, mask) in subset.0.iter_mut().zip(self.0) {
                *word = word.wrapping_sub(mask) & mask;
                if *word != 0 {
                    return Some(subset);
                }
            }
            None
        })
    }
}

impl<const WORDS: usize> BitOr for RelationSet<WORDS> {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl<const WORDS: usize> BitAnd for RelationSet<WORDS> {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl<const WORDS: usize> Sub for RelationSet<WORDS> {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] & !other.0[word]))
    }
}

impl<const WORDS: usize> Hash for RelationSet<WORDS> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest());
    }
}

impl<const WORDS: usize> FromIterator<usize> for RelationSet<WORDS> {
    fn from_iter<I: IntoIterator<Item = usize>>(relations: I) -> Self {
        relations
            .into_iter()
            .fold(Self::EMPTY, |set, relation| set | Self::single(relation))
    }
}

impl<const WORDS: usize> fmt::Debug for RelationSet<WORDS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
