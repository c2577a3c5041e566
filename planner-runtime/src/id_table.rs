//! A hash table of ids, for values that are stored elsewhere.

use hashbrown::HashTable;

/// A table starts at this size and quadruples while it is small, which spares most rehashing.
const FIRST_CAPACITY: usize = 112;
const SMALL: usize = 4096;

/// Keeps half of each hash, which spares most comparisons and every rehash.
#[derive(Default)]
pub(crate) struct IdTable(HashTable<(u32, u32)>);

/// Spreads a stored half of a hash over the bits that the table looks at.
#[inline]
fn widen(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}

impl IdTable {
    #[inline]
    pub fn find(&self, hash: u64, same: impl Fn(u32) -> bool) -> Option<u32> {
        let half = hash as u32;
        let found = self
            .0
            .find(widen(half), |&(known, id)| known == half && same(id));
        found.map(|entry| entry.1)
    }

    /// Adds an id whose value is not yet in the table.
    #[inline]
    pub fn insert(&mut self, hash: u64, id: u32) {
        let half = hash as u32;
        let length = self.0.len();
        if length == self.0.capacity() && length < SMALL {
            let more = FIRST_CAPACITY.max(3 * length);
            self.0.reserve(more, |entry| widen(entry.0));
        }
        self.0
            .insert_unique(widen(half), (half, id), |entry| widen(entry.0));
    }

    /// For ids that count the values: the id of this one, and whether it is new. One copy serves
    /// every type of value.
    #[inline(never)]
    pub fn number(&mut self, hash: u64, same: &dyn Fn(u32) -> bool) -> (usize, bool) {
        if let Some(id) = self.find(hash, same) {
            return (id as usize, false);
        }
        let id = self.0.len();
        self.insert(hash, id as u32);
        (id, true)
    }

    pub fn retain_below(&mut self, end: usize) {
        self.0.retain(|entry| (entry.1 as usize) < end);
    }
}
