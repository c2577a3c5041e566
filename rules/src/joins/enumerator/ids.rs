//! Finding a set of relations in the table.

use hashbrown::HashTable;

use super::RelationSet;

/// A set's position in the table. The first are those of the single relations.
pub(super) type EntryId = u32;

const ABSENT: EntryId = EntryId::MAX;

/// An array of all subsets is worth its clearing once this share of it is in use.
const MIN_DENSITY: usize = 64;
const MAX_DENSE_RELATIONS: usize = 24;

/// Each pair takes two lookups, so a map gives way to an array when the sets become dense. The map
/// holds no sets, which keeps it in the cache: `set_of` gives the one that has an id.
pub(super) enum Ids {
    Sparse {
        ids: HashTable<EntryId>,
        relations: usize,
    },
    Dense(Vec<EntryId>),
}

impl Ids {
    pub fn new(relations: usize) -> Self {
        if is_dense(relations, relations) {
            return Self::Dense(vec![ABSENT; 1 << relations]);
        }
        Self::Sparse {
            ids: HashTable::with_capacity(4 * relations),
            relations,
        }
    }

    #[inline]
    pub fn get<const WORDS: usize>(
        &self,
        set: RelationSet<WORDS>,
        set_of: impl Fn(EntryId) -> RelationSet<WORDS>,
    ) -> Option<EntryId> {
        match self {
            Self::Sparse { ids, .. } => ids.find(set.digest(), |&id| set_of(id) == set).copied(),
            Self::Dense(ids) => Some(ids[set.first_word() as usize]).filter(|&id| id != ABSENT),
        }
    }

    pub fn insert<const WORDS: usize>(
        &mut self,
        id: EntryId,
        set_of: impl Fn(EntryId) -> RelationSet<WORDS>,
    ) {
        let set = set_of(id);
        match self {
            Self::Dense(ids) => ids[set.first_word() as usize] = id,
            Self::Sparse { ids, relations } => {
                ids.insert_unique(set.digest(), id, |&id| set_of(id).digest());
                if is_dense(ids.len(), *relations) {
                    let mut dense = vec![ABSENT; 1 << *relations];
                    for &id in &*ids {
                        dense[set_of(id).first_word() as usize] = id;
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
