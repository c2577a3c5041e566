//! Sets of columns.

use std::fmt;

use smallvec::SmallVec;

use crate::ColumnId;

/// The members among 64 consecutive ids. Never empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Block {
    number: u32,
    bits: u64,
}

impl Block {
    fn of(id: ColumnId) -> Self {
        Self {
            number: id.0 / 64,
            bits: 1 << (id.0 % 64),
        }
    }
}

/// A set of columns, which iterates in the order of their ids.
///
/// It is a sparse bit set: its size follows its members, however great their ids are.
#[derive(Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnSet {
    /// Sorted by number.
    blocks: SmallVec<[Block; 2]>,
}

impl Clone for ColumnSet {
    #[inline]
    fn clone(&self) -> Self {
        // A copy of memory, where the derived clone would go block by block.
        Self {
            blocks: SmallVec::from_slice(&self.blocks),
        }
    }
}

impl ColumnSet {
    /// The empty set.
    pub const fn new() -> Self {
        Self {
            blocks: SmallVec::new_const(),
        }
    }

    /// The set of one column.
    pub fn single(id: ColumnId) -> Self {
        Self {
            blocks: SmallVec::from_slice(&[Block::of(id)]),
        }
    }

    /// The columns that are in any of the sets.
    pub fn union_of<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::new();
        sets.into_iter().for_each(|set| all.union_with(set));
        all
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
        self.add(Block::of(id))
    }

    /// Removes a column, and tells whether it was there.
    pub fn remove(&mut self, id: ColumnId) -> bool {
        let block = Block::of(id);
        let Ok(at) = self.find(block.number) else {
            return false;
        };
        let present = self.blocks[at].bits & block.bits != 0;
        self.blocks[at].bits &= !block.bits;
        if self.blocks[at].bits == 0 {
            self.blocks.remove(at);
        }
        present
    }

    /// Adds the members of `other`.
    #[inline]
    pub fn union_with(&mut self, other: &Self) {
        for block in &other.blocks {
            self.add(*block);
        }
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
        small.masked(|number| large.bits(number))
    }

    /// The columns that are not in `other`.
    pub fn difference(&self, other: &Self) -> Self {
        self.masked(|number| !other.bits(number))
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
            current: Block { number: 0, bits: 0 },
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
    fn find(&self, number: u32) -> Result<usize, usize> {
        self.blocks
            .binary_search_by_key(&number, |block| block.number)
    }

    #[inline]
    fn bits(&self, number: u32) -> u64 {
        self.find(number).map_or(0, |at| self.blocks[at].bits)
    }

    #[inline]
    fn add(&mut self, block: Block) -> bool {
        match self.find(block.number) {
            Ok(at) => {
                let bits = &mut self.blocks[at].bits;
                let new = block.bits & !*bits != 0;
                *bits |= block.bits;
                new
            }
            Err(at) => {
                self.blocks.insert(at, block);
                true
            }
        }
    }

    fn masked(&self, mask: impl Fn(u32) -> u64) -> Self {
        let mut blocks = SmallVec::new();
        for &Block { number, bits } in &self.blocks {
            let bits = bits & mask(number);
            if bits != 0 {
                blocks.push(Block { number, bits });
            }
        }
        Self { blocks }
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
        for id in ids {
            self.insert(id);
        }
    }
}

impl FromIterator<ColumnId> for ColumnSet {
    fn from_iter<I: IntoIterator<Item = ColumnId>>(ids: I) -> Self {
        let mut set = Self::new();
        set.extend(ids);
        set
    }
}

impl fmt::Debug for ColumnSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self).finish()
    }
}
