//! How the members of a set are connected: its parts, its ears and its join tree.

use smallvec::SmallVec;

use super::Observed;

/// Members, or classes of equal columns, as bits.
pub(super) type Bits = u64;

/// The positions of the bits that are set, ascending.
pub(super) fn bits(mut set: Bits) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(first)
    })
}

fn bits_descending(set: Bits) -> impl Iterator<Item = usize> {
    bits(set.reverse_bits()).map(|at| Bits::BITS as usize - 1 - at)
}

impl Observed {
    pub(super) fn connected_to_first(&self, set: Bits) -> Bits {
        let (mut reached, mut pending) = (0, set & set.wrapping_neg());
        while pending != 0 {
            let next = pending.trailing_zeros();
            reached |= 1 << next;
            pending = (pending | self.members[next as usize].neighbours & set) & !reached;
        }
        reached
    }

    /// The last member whose classes with the others all lie in one of them, and the first such.
    /// A set without a cycle has one that is not its first.
    pub(super) fn ear(&self, set: Bits) -> Option<(usize, usize)> {
        let (mut once, mut twice) = (0, 0);
        for classes in bits(set).map(|at| self.members[at].classes) {
            (once, twice) = (once | classes, twice | once & classes);
        }
        bits_descending(set & (set - 1)).find_map(|ear| {
            let shared = self.members[ear].classes & twice;
            let mut others = bits(set & self.members[ear].neighbours);
            Some((
                ear,
                others.find(|&other| shared & !self.members[other].classes == 0)?,
            ))
        })
    }

    /// For a cycle: the last member that the others do not need to stay connected, and its closest
    /// neighbour.
    pub(super) fn weak_link(&self, set: Bits) -> Option<(usize, usize)> {
        let last = bits_descending(set).find(|&at| self.is_connected(set & !(1 << at)))?;
        let shared = |&other: &usize| {
            (self.members[other].classes & self.members[last].classes).count_ones()
        };
        Some((
            last,
            bits(set & self.members[last].neighbours).max_by_key(shared)?,
        ))
    }

    pub(super) fn is_connected(&self, set: Bits) -> bool {
        self.connected_to_first(set) == set
    }

    /// Each member but the first with its parent, leaves first. `None` if there is a cycle.
    pub(super) fn join_tree(&self, mut set: Bits) -> Option<SmallVec<[(usize, usize); 8]>> {
        let mut edges = SmallVec::new();
        while set.count_ones() > 1 {
            let edge = self.ear(set)?;
            set &= !(1 << edge.0);
            edges.push(edge);
        }
        Some(edges)
    }
}
