//! Numbers the values of a key, so that joining samples indexes an array and hashes nothing.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::member::Member;
use super::sampled::sampled;
use super::topology::Bits;

/// The numbers of one key, for all members that have it. Slot 0 stands for NULL.
pub(super) struct Slots {
    /// The classes of its columns.
    key: Bits,
    /// A hash table with open addressing, of slots. It has room for every value.
    table: Vec<u32>,
    /// By slot.
    hashes: Vec<u32>,
    by_member: FxHashMap<usize, Rc<Vec<u32>>>,
}

impl Slots {
    pub fn new(members: &[Member], key: Bits) -> Self {
        let with_key = members.iter().filter(|member| member.classes & key == key);
        let values = with_key.filter_map(|member| {
            let own = member.sampled.as_ref()?;
            let cells = member
                .keys_in(key)
                .filter_map(|key| own.sample.column(key.column));
            let combinations = cells.fold(1_usize, |most, cells| {
                most.saturating_mul(cells.values.len())
            });
            Some(combinations.min(own.rows().len()))
        });
        let most_values: usize = values.sum();
        let mut hashes = Vec::with_capacity(most_values + 1);
        hashes.push(0);
        Self {
            key,
            table: vec![0; 2 * most_values + 1],
            hashes,
            by_member: FxHashMap::default(),
        }
    }

    /// How many slots are in use.
    pub fn count(&self) -> usize {
        self.hashes.len()
    }

    /// The slot of each sampled row of a member.
    pub fn of_rows(&mut self, members: &[Member], member: usize) -> Rc<Vec<u32>> {
        if let Some(known) = self.by_member.get(&member) {
            return Rc::clone(known);
        }
        let (own, keys) = (sampled(members, member), members[member].keys_in(self.key));
        // A hash is odd, or else 0 for a key with a NULL.
        let mut found = vec![1_u32; own.rows().len()];
        for cells in keys.filter_map(|key| own.sample.column(key.column)) {
            for (hash, &row) in found.iter_mut().zip(own.rows()) {
                let part = cells.hashes[usize::from(cells.codes[usize::from(row)])];
                let is_present = u32::from(*hash != 0) & u32::from(part != 0);
                *hash = ((hash.rotate_left(5).wrapping_mul(0x9e37_79b1) ^ part) | 1) * is_present;
            }
        }
        self.number(&mut found);
        let found = Rc::new(found);
        self.by_member.insert(member, Rc::clone(&found));
        found
    }

    /// Replaces each hash by its slot.
    fn number(&mut self, hashes: &mut [u32]) {
        let (table, mut last) = (&mut self.table[..], (0, 0));
        for hash in hashes {
            if *hash != last.0 {
                let mut at = ((u64::from(*hash) * table.len() as u64) >> 32) as usize;
                while table[at] != 0 && self.hashes[table[at] as usize] != *hash {
                    at = if at + 1 == table.len() { 0 } else { at + 1 };
                }
                if table[at] == 0 && *hash != 0 {
                    table[at] = self.hashes.len() as u32;
                    self.hashes.push(*hash);
                }
                last = (*hash, table[at]);
            }
            *hash = last.1;
        }
    }
}
