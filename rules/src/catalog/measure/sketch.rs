//! Summaries of a column's hashes, in bounded memory.

use rustc_hash::{FxHashMap, FxHashSet};

/// The distinct hashes below a threshold, which is halved whenever they get too many. Unlike
/// HyperLogLog it is exact for small counts, and tells how far two columns overlap.
#[derive(Clone, Default)]
pub(super) struct DistinctHashes {
    kept: FxHashSet<u64>,
    halvings: u32,
}

impl DistinctHashes {
    /// What a hash table of 2^16 slots holds. Larger counts have a standard error under 0.6%.
    const CAPACITY: usize = 57_344;

    /// Returns false if the hash is known to have been added before.
    #[inline]
    pub fn add(&mut self, hash: u64) -> bool {
        if hash.leading_zeros() < self.halvings {
            return true;
        }
        let is_new = self.kept.insert(hash);
        if self.kept.len() >= Self::CAPACITY {
            self.halvings += 1;
            let kept = self
                .kept
                .iter()
                .filter(|hash| hash.leading_zeros() >= self.halvings);
            self.kept = kept.copied().collect();
        }
        is_new
    }

    pub fn count(&self) -> f64 {
        self.kept.len() as f64 * f64::from(self.halvings).exp2()
    }

    pub fn least(&self, count: usize) -> LeastHashes {
        let mut hashes: Vec<_> = self.kept.iter().copied().collect();
        hashes.sort_unstable();
        let limit = hashes.get(count).copied().unwrap_or(u64::MAX);
        LeastHashes {
            hashes: hashes[..count.min(hashes.len())].to_vec(),
            limit,
        }
    }
}

/// All hashes of a column that are below a limit, ascending.
pub(super) struct LeastHashes {
    hashes: Vec<u64>,
    limit: u64,
}

impl LeastHashes {
    /// The share of its values that `other` has too. `None` if too few can be compared.
    pub fn share_in(&self, other: &Self) -> Option<f64> {
        let own = &self.hashes[..self.hashes.partition_point(|&hash| hash < other.limit)];
        let shared = own
            .iter()
            .filter(|hash| other.hashes.binary_search(hash).is_ok());
        (own.len() >= 4).then(|| shared.count() as f64 / own.len() as f64)
    }
}

/// Lower bounds on the counts of the frequent hashes, after Misra and Gries. They are exact while
/// all hashes fit.
#[derive(Clone, Default)]
pub(super) struct FrequentHashes(FxHashMap<u64, u64>);

impl FrequentHashes {
    /// What a hash table of 2^15 slots holds.
    const CAPACITY: usize = 28_672;

    #[inline]
    pub fn add(&mut self, hash: u64) {
        *self.0.entry(hash).or_default() += 1;
        if self.0.len() >= Self::CAPACITY {
            let mut counts: Vec<_> = self.0.values().copied().collect();
            let median = *counts.select_nth_unstable(Self::CAPACITY / 2).1;
            let left: Vec<_> = self
                .0
                .drain()
                .filter(|&(_, count)| count > median)
                .collect();
            self.0
                .extend(left.into_iter().map(|(hash, count)| (hash, count - median)));
        }
    }

    /// Hashes with their counts, the most frequent first.
    pub fn ranked(self) -> Vec<(u64, u64)> {
        let mut counts: Vec<_> = self.0.into_iter().collect();
        counts.sort_unstable_by_key(|&(hash, count)| (std::cmp::Reverse(count), hash));
        counts
    }
}

#[cfg(test)]
mod tests {
    use crate::catalog::hash::stable_hash;

    use super::*;

    #[test]
    fn a_million_values_are_counted_in_bounded_memory() {
        let (mut distinct, mut frequent) = (DistinctHashes::default(), FrequentHashes::default());
        for n in 0..1_000_000 {
            let hash = stable_hash(&if n % 100 == 0 { 0 } else { n }.into());
            distinct.add(hash);
            frequent.add(hash);
        }
        assert!(
            (distinct.count() / 990_001.0 - 1.0).abs() < 0.02,
            "{}",
            distinct.count()
        );
        assert!(
            distinct.kept.len() < DistinctHashes::CAPACITY
                && frequent.0.len() < FrequentHashes::CAPACITY
        );
        let (hash, count) = frequent.ranked()[0];
        assert!(
            hash == stable_hash(&0.into()) && (9900..=10_000).contains(&count),
            "{count}"
        );
    }
}
