//! Finding a set of relations in the table.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::RelationSet;

/// A set's position in the table. The first are those of the single relations.
pub(super) type EntryId = u32;

const ABSENT: EntryId = EntryId::MAX;

/// An array of all subsets is worth its clearing once this share of it is in use.
const MIN_DENSITY: usize = 64;
const MAX_DENSE_RELATIONS: usize = 24;

/// Each pair takes two lookups, so a map gives way to an array when the sets become dense.
pub(super) enum Ids<const WORDS: usize> {
    Sparse {
        ids: FxHashMap<RelationSet<WORDS>, EntryId>,
        relations: usize,
    },
    Dense(Vec<EntryId>),
}

impl<const WORDS: usize> Ids<WORDS> {
    pub fn new(relations: usize) -> Self {
        if is_dense(relations, relations) {
            return Self::Dense(vec![ABSENT; 1 << relations]);
        }
        Self::Sparse {
            ids: FxHashMap::with_capacity_and_hasher(4 * relations, FxBuildHasher),
            relations,
        }
    }

    #[inline]
    pub fn get(&self, set: RelationSet<WORDS>) -> Option<EntryId> {
        match self {
            Self::Sparse { ids, .. } => ids.get(&set).copied(),
            Self::Dense(ids) => Some(ids[set.first_word() as usize]).filter(|&id| id != ABSENT),
        }
    }

    pub fn insert(&mut self, set: RelationSet<WORDS>, id: EntryId) {
        match self {
            Self::Dense(ids) => ids[set.first_word() as usize] = id,
            Self::Sparse { ids, relations } => {
                ids.insert(set, id);
                if is_dense(ids.len(), *relations) {
                    let mut dense = vec![ABSENT; 1 << *relations];
                    for (set, &id) in &*ids {
                        dense[set.first_word() as usize] = id;
                    }
                    *self = Self::Dense(dense);
                }
            }
        }
    }
}

fn is_dense(sets: usize, relations: usize) -> bool {
    relations <= MAX_DENSE_RELATIONS && sets * MIN_DENSITY >= 1 << relations
}
