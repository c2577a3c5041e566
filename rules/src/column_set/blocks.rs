//! The storage of a column set.

use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::ColumnId;

const FEW: usize = 3;

/// The members among 64 consecutive ids. Never empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub(super) struct Block {
    pub number: u32,
    pub bits: u64,
}

impl Block {
    pub const NONE: Self = Self { number: 0, bits: 0 };

    #[inline]
    pub fn of(id: ColumnId) -> Self {
        Self {
            number: id.0 / 64,
            bits: 1 << (id.0 % 64),
        }
    }
}

/// Blocks, sorted by number. A copy never allocates, since sets are copied out of every cache.
#[derive(Clone)]
pub(super) enum Blocks {
    Few { count: u8, blocks: [Block; FEW] },
    Many(Arc<[Block]>),
}

/// Blocks that are still being collected.
pub(super) type Draft = SmallVec<[Block; 16]>;

impl Blocks {
    pub const EMPTY: Self = Self::Few {
        count: 0,
        blocks: [Block::NONE; FEW],
    };

    #[inline]
    pub fn one(block: Block) -> Self {
        Self::Few {
            count: 1,
            blocks: [block, Block::NONE, Block::NONE],
        }
    }

    #[inline]
    pub fn of(sorted: &[Block]) -> Self {
        match sorted.len() {
            count @ ..=FEW => Self::Few {
                count: count as u8,
                blocks: std::array::from_fn(|at| sorted.get(at).copied().unwrap_or(Block::NONE)),
            },
            _ => Self::Many(sorted.into()),
        }
    }

    #[inline]
    pub fn bits(&self, number: u32) -> u64 {
        match self {
            // The unused ones have no bits.
            Self::Few { blocks, .. } => blocks.iter().fold(0, |bits, block| {
                bits | if block.number == number {
                    block.bits
                } else {
                    0
                }
            }),
            Self::Many(blocks) => bits_in(blocks, number),
        }
    }

    #[inline]
    pub fn add(&mut self, new: Block) {
        if let Self::Few { count, blocks } = self {
            let used = usize::from(*count);
            let mut known = blocks.iter_mut().take(used);
            if let Some(block) = known.find(|block| block.number == new.number) {
                block.bits |= new.bits;
                return;
            }
            if used < FEW {
                let mut at = used;
                while at > 0 && blocks[at - 1].number > new.number {
                    blocks[at] = blocks[at - 1];
                    at -= 1;
                }
                (blocks[at], *count) = (new, *count + 1);
                return;
            }
        }
        self.add_to_many(new);
    }

    #[inline(never)]
    fn add_to_many(&mut self, new: Block) {
        match (find(self, new.number), &mut *self) {
            (Ok(at), Self::Many(blocks)) => Arc::make_mut(blocks)[at].bits |= new.bits,
            _ => *self = merged(self, &[new]),
        }
    }

    #[inline]
    pub fn add_all(&mut self, other: &Self) {
        match (self.len(), other.len()) {
            (0, _) => self.clone_from(other),
            (own, others) if own + others <= FEW || others == 1 => {
                other.iter().for_each(|&block| self.add(block));
            }
            _ => self.merge_in(other),
        }
    }

    #[inline(never)]
    fn merge_in(&mut self, other: &[Block]) {
        if other
            .iter()
            .any(|new| new.bits & !self.bits(new.number) != 0)
        {
            *self = merged(self, other);
        }
    }

    /// Each block with only the bits that `mask` gives for its number.
    #[inline]
    pub fn masked(&self, mask: impl Fn(u32) -> u64) -> Self {
        let masked = self.iter().map(|&Block { number, bits }| Block {
            number,
            bits: bits & mask(number),
        });
        let kept = masked.filter(|block| block.bits != 0);
        if let Self::Many(_) = self {
            return Self::of(&kept.collect::<Draft>());
        }
        let (mut count, mut blocks) = (0, [Block::NONE; FEW]);
        for (place, block) in blocks.iter_mut().zip(kept) {
            (*place, count) = (block, count + 1);
        }
        Self::Few { count, blocks }
    }
}

impl Deref for Blocks {
    type Target = [Block];

    #[inline]
    fn deref(&self) -> &[Block] {
        match self {
            Self::Few { count, blocks } => &blocks[..FEW.min((*count).into())],
            Self::Many(blocks) => blocks,
        }
    }
}

#[inline]
fn find(blocks: &[Block], number: u32) -> Result<usize, usize> {
    blocks.binary_search_by_key(&number, |block| block.number)
}

#[inline(never)]
fn bits_in(blocks: &[Block], number: u32) -> u64 {
    find(blocks, number).map_or(0, |at| blocks[at].bits)
}

/// Adds a block to a draft, which is quickest in ascending order.
#[inline]
pub(super) fn add_to(draft: &mut Draft, new: Block) {
    match draft.last_mut() {
        Some(last) if last.number == new.number => last.bits |= new.bits,
        Some(last) if last.number > new.number => match find(draft, new.number) {
            Ok(at) => draft[at].bits |= new.bits,
            Err(at) => draft.insert(at, new),
        },
        _ => draft.push(new),
    }
}

/// Long runs of the longer list are copied whole.
fn merged(a: &[Block], b: &[Block]) -> Blocks {
    let (short, mut long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let mut draft = Draft::with_capacity(short.len() + long.len());
    for &block in short {
        let (before, rest) = long.split_at(long.partition_point(|own| own.number <= block.number));
        draft.extend_from_slice(before);
        add_to(&mut draft, block);
        long = rest;
    }
    draft.extend_from_slice(long);
    Blocks::of(&draft)
}
