//! Sets of columns.

mod blocks;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use blocks::{Block, Blocks, Draft, add_to};

use crate::ColumnId;

/// A set of columns, which iterates in the order of their ids.
///
/// It is a sparse bit set: its size follows its members, however great their ids are.
#[derive(Clone)]
pub struct ColumnSet {
    blocks: Blocks,
}

impl ColumnSet {
    /// The empty set.
    #[inline]
    pub const fn new() -> Self {
        Self {
            blocks: Blocks::EMPTY,
        }
    }

    /// The set of one column.
    #[inline]
    pub fn single(id: ColumnId) -> Self {
        Self {
            blocks: Blocks::one(Block::of(id)),
        }
    }

    /// The columns that are in any of the sets.
    pub fn union_of<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut draft = Draft::new();
        for set in sets {
            set.blocks.iter().for_each(|&new| add_to(&mut draft, new));
        }
        Self::of(Blocks::of(&draft))
    }

    /// Whether there is no member.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.blocks
            .iter()
            .map(|block| block.bits.count_ones() as usize)
            .sum()
    }

    /// Whether the column is a member.
    #[inline]
    pub fn contains(&self, id: ColumnId) -> bool {
        let block = Block::of(id);
        self.bits(block.number) & block.bits != 0
    }

    /// Adds a column, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, id: ColumnId) -> bool {
        let is_new = !self.contains(id);
        if is_new {
            self.blocks.add(Block::of(id));
        }
        is_new
    }

    /// Removes a column, and tells whether it was there.
    pub fn remove(&mut self, id: ColumnId) -> bool {
        let was_there = self.contains(id);
        if was_there {
            *self = self.difference(&Self::single(id));
        }
        was_there
    }

    /// Adds the members of `other`.
    pub fn union_with(&mut self, other: &Self) {
        self.blocks.add_all(&other.blocks);
    }

    /// The columns in either set.
    pub fn union(&self, other: &Self) -> Self {
        let mut union = self.clone();
        union.union_with(other);
        union
    }

    /// The columns in both sets.
    pub fn intersection(&self, other: &Self) -> Self {
        let (small, large) = self.by_size(other);
        Self::of(small.blocks.masked(|number| large.bits(number)))
    }

    /// The columns that are not in `other`.
    pub fn difference(&self, other: &Self) -> Self {
        Self::of(self.blocks.masked(|number| !other.bits(number)))
    }

    /// Whether every member is in `other`.
    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        self.blocks
            .iter()
            .all(|block| block.bits & !other.bits(block.number) == 0)
    }

    /// Whether some member is in `other`.
    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        let (small, large) = self.by_size(other);
        small
            .blocks
            .iter()
            .any(|block| block.bits & large.bits(block.number) != 0)
    }

    /// Whether no member is in `other`.
    #[inline]
    pub fn is_disjoint(&self, other: &Self) -> bool {
        !self.intersects(other)
    }

    /// The member with the least id.
    pub fn first(&self) -> Option<ColumnId> {
        self.iter().next()
    }

    /// The members, by ascending id.
    #[inline]
    pub fn iter(&self) -> ColumnSetIter<'_> {
        ColumnSetIter {
            current: Block::NONE,
            rest: self.blocks.iter(),
        }
    }

    #[inline]
    fn by_size<'a>(&'a self, other: &'a Self) -> (&'a Self, &'a Self) {
        if self.blocks.len() <= other.blocks.len() {
            (self, other)
        } else {
            (other, self)
        }
    }

    #[inline]
    fn bits(&self, number: u32) -> u64 {
        self.blocks.bits(number)
    }

    #[inline]
    fn of(blocks: Blocks) -> Self {
        Self { blocks }
    }
}

impl Default for ColumnSet {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for ColumnSet {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        *self.blocks == *other.blocks
    }
}

impl Eq for ColumnSet {}

impl Ord for ColumnSet {
    fn cmp(&self, other: &Self) -> Ordering {
        self.blocks.cmp(&other.blocks)
    }
}

impl PartialOrd for ColumnSet {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for ColumnSet {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.blocks.hash(state);
    }
}

/// The members of a [`ColumnSet`], by ascending id.
#[derive(Clone)]
pub struct ColumnSetIter<'a> {
    current: Block,
    rest: std::slice::Iter<'a, Block>,
}

impl Iterator for ColumnSetIter<'_> {
    type Item = ColumnId;

    #[inline]
    fn next(&mut self) -> Option<ColumnId> {
        if self.current.bits == 0 {
            self.current = *self.rest.next()?;
        }
        let bit = self.current.bits.trailing_zeros();
        self.current.bits &= self.current.bits - 1;
        Some(ColumnId(self.current.number * 64 + bit))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let blocks = self.rest.clone().chain([&self.current]);
        let left = blocks.map(|block| block.bits.count_ones() as usize).sum();
        (left, Some(left))
    }
}

impl ExactSizeIterator for ColumnSetIter<'_> {}

impl<'a> IntoIterator for &'a ColumnSet {
    type Item = ColumnId;
    type IntoIter = ColumnSetIter<'a>;

    fn into_iter(self) -> ColumnSetIter<'a> {
        self.iter()
    }
}

/// Lets a rule match `keys: [key]`.
impl planner_runtime::AsList for ColumnSet {
    type Element = ColumnId;

    fn as_list(&self) -> impl std::ops::Deref<Target = [ColumnId]> {
        self.iter().collect::<smallvec::SmallVec<[ColumnId; 8]>>()
    }
}

impl Extend<ColumnId> for ColumnSet {
    fn extend<I: IntoIterator<Item = ColumnId>>(&mut self, ids: I) {
        self.union_with(&ids.into_iter().collect());
    }
}

impl FromIterator<ColumnId> for ColumnSet {
    fn from_iter<I: IntoIterator<Item = ColumnId>>(ids: I) -> Self {
        // Most ids follow one of the same block.
        let (mut draft, mut latest) = (Draft::new(), Block::NONE);
        for new in ids.into_iter().map(Block::of) {
            if new.number != latest.number && latest.bits != 0 {
                add_to(&mut draft, std::mem::replace(&mut latest, Block::NONE));
            }
            (latest.number, latest.bits) = (new.number, latest.bits | new.bits);
        }
        Self::of(match latest.bits {
            0 => Blocks::EMPTY,
            _ if draft.is_empty() => Blocks::one(latest),
            _ => {
                add_to(&mut draft, latest);
                Blocks::of(&draft)
            }
        })
    }
}

impl fmt::Debug for ColumnSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self).finish()
    }
}
