//! Counts the join of some samples, without making its rows.
//!
//! From the leaves of a join tree to its root, each row's weight is multiplied by the sum of the
//! weights of its partners. Sets share the results for their subtrees.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::member::Member;
use super::sampled::sampled;
use super::slots::Slots;
use super::topology::{Bits, bits};
use crate::estimate::tally::{Tally, sum};

/// Results for subtrees are forgotten when they have more rows than this.
const MOST_KEPT_ROWS: usize = 1 << 21;

/// Some rows of a member, by their places among those that enter, with what each counts for.
#[derive(Default)]
struct Weighted {
    places: Vec<u16>,
    weights: Vec<f64>,
}

impl Weighted {
    fn iter(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.places
            .iter()
            .zip(&self.weights)
            .map(|(&place, &weight)| (usize::from(place), weight))
    }
}

/// A member with those below it in a join tree.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Subtree {
    root: usize,
    set: Bits,
    /// Of samples that were drawn by one class, only the thinnest is weighted for the draw. The
    /// others have every key that it has. These are the weighted ones.
    weighted: Bits,
}

#[derive(Default)]
pub(super) struct Joiner {
    /// By the classes of the key.
    slots: FxHashMap<Bits, Slots>,
    subtrees: FxHashMap<Subtree, Rc<Weighted>>,
    kept_rows: usize,
    /// By pair. See [`Joiner::overcount`].
    overcounts: FxHashMap<Bits, f64>,
    /// By slot. All are 0 between uses.
    sums: Vec<f64>,
    /// Results are made here and then copied, as most are far shorter than their input.
    scratch: Weighted,
}

impl Joiner {
    /// The count for a set with this join tree, and the rows that one joined row stands for.
    pub fn count(
        &mut self,
        members: &[Member],
        set: Bits,
        edges: &[(usize, usize)],
    ) -> Option<(Tally, f64)> {
        let (mut weighted, mut drawn_by) = (0, 0);
        let (mut scale, mut rows_per_hit, mut noise) = (1.0, 1.0, 0.0_f64);
        for at in bits(set) {
            let own = members[at].sampled.as_ref()?;
            let (rows, tally) = (members[at].rows, own.tally());
            // The relation's own estimate may differ from what its sample gives.
            if own.drawn_by & drawn_by == 0 {
                weighted |= 1 << at;
                rows_per_hit *= (rows / tally.hits as f64).max(1.0);
                scale *= rows / tally.rows;
            } else {
                scale *= rows / (own.selection.share * own.stored().total);
            }
            drawn_by |= own.drawn_by;
            noise = noise.max(tally.noise);
        }
        for later in bits(weighted) {
            let earlier = bits(weighted & members[later].neighbours & ((1 << later) - 1));
            scale /= earlier
                .map(|earlier| self.overcount(members, earlier, later))
                .fold(1.0, f64::max);
        }
        let root = set.trailing_zeros() as usize;
        let joined = self.joined(
            members,
            Subtree {
                root,
                set,
                weighted,
            },
            edges,
        );
        let own = sampled(members, root);
        let mut tally = Tally::of(&joined.weights, |at| {
            (
                own.rank(joined.places[at]),
                own.selection.weights[usize::from(joined.places[at])],
            )
        });
        (tally.rows, tally.noise) = (tally.rows * scale, tally.noise.max(noise));
        Some((tally, rows_per_hit)).filter(|_| tally.rows.is_finite() && tally.noise.is_finite())
    }

    /// The share of the rows of `left` that have a partner in the sample of `right`, and whether
    /// that sample has all their partners.
    pub fn matched_share(
        &mut self,
        members: &[Member],
        left: usize,
        right: usize,
    ) -> Option<(f64, bool)> {
        let (own, other) = members[left]
            .sampled
            .as_ref()
            .zip(members[right].sampled.as_ref())?;
        let is_drawn_alike = own.drawn_by & other.drawn_by != 0;
        let is_tested = |&(place, _): &(usize, f64)| {
            !is_drawn_alike || own.rank(place as u16) < other.threshold()
        };
        let threshold = own.threshold().min(if is_drawn_alike {
            other.threshold()
        } else {
            f32::INFINITY
        });
        let weight = |(place, _): (usize, f64)| own.odds(place).weight(1.0 / f64::from(threshold));
        let [all, partners] = [left, right].map(|member| self.alone(members, member, false));
        let matched = self.multiplied(members, (left, &all), (right, &partners));
        let [matched, all] =
            [&matched, &*all].map(|rows| rows.iter().filter(is_tested).map(weight).sum::<f64>());
        (all > 0.0).then(|| {
            (
                matched / all,
                is_drawn_alike || other.threshold().is_infinite(),
            )
        })
    }

    fn alone(&mut self, members: &[Member], member: usize, is_weighted: bool) -> Rc<Weighted> {
        let set = 1 << member;
        self.joined(
            members,
            Subtree {
                root: member,
                set,
                weighted: if is_weighted { set } else { 0 },
            },
            &[],
        )
    }

    fn joined(
        &mut self,
        members: &[Member],
        tree: Subtree,
        edges: &[(usize, usize)],
    ) -> Rc<Weighted> {
        if let Some(known) = self.subtrees.get(&tree) {
            return Rc::clone(known);
        }
        let part = |root, set| Subtree {
            root,
            set,
            weighted: tree.weighted & set,
        };
        let child = edges
            .iter()
            .find(|&&(child, parent)| parent == tree.root && tree.set >> child & 1 == 1);
        let rows = Rc::new(match child {
            Some(&(child, _)) => {
                let below = edges
                    .iter()
                    .rev()
                    .fold(1 << child, |set: Bits, &(child, parent)| {
                        set | (set >> parent & 1) << child
                    });
                let own = self.joined(members, part(tree.root, tree.set & !below), edges);
                let partners = self.joined(members, part(child, below), edges);
                self.multiplied(members, (tree.root, &own), (child, &partners))
            }
            None => {
                let own = sampled(members, tree.root);
                let places = 0..own.rows().len();
                let weights = match tree.weighted {
                    0 => places
                        .clone()
                        .map(|place| own.odds(place).copies())
                        .collect(),
                    _ => own.selection.weights.clone(),
                };
                Weighted {
                    places: places.map(|place| place as u16).collect(),
                    weights,
                }
            }
        });
        self.kept_rows += rows.places.len();
        if self.kept_rows > MOST_KEPT_ROWS {
            self.subtrees.clear();
            self.kept_rows = 0;
        }
        self.subtrees.insert(tree, Rc::clone(&rows));
        rows
    }

    /// The rows of one member that have partners among those of another, times their weights.
    fn multiplied(
        &mut self,
        members: &[Member],
        (own, rows): (usize, &Weighted),
        (other, partners): (usize, &Weighted),
    ) -> Weighted {
        if rows.places.is_empty() || partners.places.is_empty() {
            return Weighted::default();
        }
        let [own_slots, other_slots] = self.slots_between(members, [own, other]);
        let sums = &mut self.sums[..];
        for (place, weight) in partners.iter() {
            sums[other_slots[place] as usize] += weight;
        }
        sums[0] = 0.0;
        let (Weighted { places, weights }, mut kept) = (&mut self.scratch, 0);
        if places.len() < rows.places.len() {
            places.resize(rows.places.len(), 0);
            weights.resize(rows.places.len(), 0.0);
        }
        for (place, weight) in rows.iter() {
            let sum = sums[own_slots[place] as usize];
            (places[kept], weights[kept]) = (place as u16, weight * sum);
            kept += usize::from(sum > 0.0);
        }
        for &place in &partners.places {
            sums[other_slots[usize::from(place)] as usize] = 0.0;
        }
        Weighted {
            places: places[..kept].to_vec(),
            weights: weights[..kept].to_vec(),
        }
    }

    /// For the rows of two members, the slots of the key that they share.
    fn slots_between(&mut self, members: &[Member], pair: [usize; 2]) -> [Rc<Vec<u32>>; 2] {
        let key = members[pair[0]].classes & members[pair[1]].classes;
        let slots = self
            .slots
            .entry(key)
            .or_insert_with(|| Slots::new(members, key));
        let found = pair.map(|member| slots.of_rows(members, member));
        self.sums.resize(self.sums.len().max(slots.count()), 0.0);
        found
    }

    /// By what factor the join of two weighted samples is too large. Weights assume independent
    /// draws, but rows with one rank were drawn together, as is a row with itself in a self-join.
    fn overcount(&mut self, members: &[Member], a: usize, b: usize) -> f64 {
        let (set, [left, right]) = (1 << a | 1 << b, [a, b].map(|at| sampled(members, at)));
        let is_keyed = left.stored().key.is_some() && right.stored().key.is_some();
        if right.threshold().is_infinite()
            || !(is_keyed || std::ptr::eq(left.stored(), right.stored()))
        {
            return 1.0;
        }
        if let Some(&known) = self.overcounts.get(&set) {
            return known;
        }
        let joined = self.joined(
            members,
            Subtree {
                root: a,
                set,
                weighted: set,
            },
            &[(b, a)],
        );
        let [own, other] = [a, b].map(|member| self.alone(members, member, true));
        let [own_slots, other_slots] = self.slots_between(members, [a, b]);
        let (mut excess, mut next) = (0.0, 0);
        for draw in joined
            .places
            .chunk_by(|&x, &y| left.rank(x) == left.rank(y))
        {
            let rank = left.rank(draw[0]);
            let first = next
                + other.places[next..]
                    .iter()
                    .take_while(|&&place| right.rank(place) < rank)
                    .count();
            next = first
                + other.places[first..]
                    .iter()
                    .take_while(|&&place| right.rank(place) == rank)
                    .count();
            for place in first..next {
                let chance = right.odds(place).chance(right.threshold());
                self.sums[other_slots[place] as usize] += other.weights[place] * (1.0 - chance);
            }
            let places = draw.iter().map(|&place| usize::from(place));
            excess += places
                .map(|place| own.weights[place] * self.sums[own_slots[place] as usize])
                .sum::<f64>();
            (first..next).for_each(|place| self.sums[other_slots[place] as usize] = 0.0);
        }
        let all = sum(&joined.weights);
        let factor = if excess < all {
            all / (all - excess)
        } else {
            1.0
        };
        self.overcounts.insert(set, factor);
        factor
    }
}
