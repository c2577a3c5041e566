//! The rows of equi-joins, as samples and common values show them.
//!
//! The estimate of a connected set of relations starts from a *prior*: the estimate without one
//! relation, times the partners that this relation has for a neighbour's row. If the set is small
//! and has no cycle, its samples are then joined, and their count [revises](Tally::revise) that.
//! The estimate depends on the set alone: relations are ordered by their statistics, not by the query.

mod join;
mod member;
mod sampled;
mod slots;
mod topology;

use std::cell::RefCell;

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::magnitude::MAX_ROWS;
use super::tally::Tally;
use crate::algebra::OutputColumns;
use crate::properties::UniqueKeys;
use crate::{ColumnId, ColumnSet};
use join::Joiner;
use member::Member;
use sampled::Sampled;
use topology::{Bits, bits};

/// The most relations whose samples are joined. It keeps the work polynomial.
const MOST_JOINED: u32 = 6;

#[derive(Clone, Copy)]
struct Size {
    rows: f64,
    /// The count of its samples, if they were joined.
    tally: Option<Tally>,
}

/// The rows of some relations by the formula for their classes. It is given their positions.
pub(super) type Formula<'a> = &'a dyn Fn(&[usize]) -> f64;

pub(super) struct Observed {
    /// The thinnest sample first.
    members: Vec<Member>,
    sizes: RefCell<FxHashMap<Bits, Size>>,
    corrections: RefCell<FxHashMap<Bits, f64>>,
    joiner: RefCell<Joiner>,
}

impl Observed {
    /// `None` unless two of the relations have such statistics. Each class lists its columns with
    /// their relations.
    pub fn new<C: AsRef<[(usize, ColumnId)]>>(
        cx: &Cx,
        relations: impl Iterator<Item = Plan>,
        classes: &[C],
        most_rows: usize,
    ) -> Option<Self> {
        if classes.len() > Bits::BITS as usize {
            return None;
        }
        let members = relations
            .enumerate()
            .filter_map(|(relation, plan)| Member::new(cx, relation, plan, classes, most_rows));
        let mut members: Vec<_> = members.collect();
        if !(2..=Bits::BITS as usize).contains(&members.len()) {
            return None;
        }
        let threshold = |member: &Member| {
            member
                .sampled
                .as_ref()
                .map_or(f32::INFINITY, Sampled::threshold)
        };
        members.sort_by(|a, b| {
            // Names first, as the ids of columns follow the order of FROM.
            let name = |member: &Member| {
                let first = cx.ask(member.plan, OutputColumns).first();
                first.map(|id| (crate::columns(cx).qualifier(id), id))
            };
            threshold(a)
                .total_cmp(&threshold(b))
                .then(b.rows.total_cmp(&a.rows))
                .then_with(|| name(a).cmp(&name(b)))
        });
        for (a, b) in (0..members.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let shared = members[a].classes & members[b].classes;
            if shared == 0 {
                continue;
            }
            for (own, other) in [(a, b), (b, a)] {
                let member = &mut members[own];
                let columns: ColumnSet = member.keys_in(shared).map(|key| key.column).collect();
                member.neighbours |= 1 << other;
                member.unique_for |= Bits::from(
                    cx.ask(member.plan, UniqueKeys)
                        .covers_ignoring_nulls(&columns),
                ) << other;
            }
        }
        Some(Self {
            members,
            sizes: RefCell::default(),
            corrections: RefCell::default(),
            joiner: RefCell::default(),
        })
    }

    /// For two plans that are joined on pairs of columns.
    pub fn of_pair(
        cx: &Cx,
        plans: [Plan; 2],
        keys: &[[ColumnId; 2]],
        most_rows: usize,
    ) -> Option<Self> {
        let classes: SmallVec<[_; 3]> = keys
            .iter()
            .map(|&[left, right]| [(0, left), (1, right)])
            .collect();
        Self::new(cx, plans.into_iter(), &classes, most_rows)
    }

    /// For a pair: the share of the left rows that have a partner, and whether it is more than a
    /// lower bound.
    pub fn matched_share(&self) -> Option<(f64, bool)> {
        let left = usize::from(self.members[0].relation != 0);
        self.joiner
            .borrow_mut()
            .matched_share(&self.members, left, 1 - left)
    }

    /// The parts of a set of relations that classes connect, if they have several members.
    fn parts(&self, has: impl Fn(usize) -> bool) -> impl Iterator<Item = Bits> {
        let members = self.members.iter().enumerate();
        let mut left = members.fold(0, |set, (at, member)| {
            set | Bits::from(has(member.relation)) << at
        });
        let parts = std::iter::from_fn(move || {
            let part = (left != 0).then(|| self.connected_to_first(left))?;
            left &= !part;
            Some(part)
        });
        parts.filter(|part| part.count_ones() > 1)
    }

    /// The estimate of a set of relations over that of the formula.
    pub fn correction(&self, has: impl Fn(usize) -> bool, formula: Formula<'_>) -> f64 {
        let of_part = |part| {
            *self
                .corrections
                .borrow_mut()
                .entry(part)
                .or_insert_with(|| {
                    let (rows, standard) = (
                        self.size(part, formula).rows,
                        self.by_formula(part, formula),
                    );
                    if standard > 0.0 { rows / standard } else { 1.0 }
                })
        };
        self.parts(has).map(of_part).fold(1.0, |product, factor| {
            (product * factor).clamp(1.0 / MAX_ROWS, MAX_ROWS)
        })
    }

    /// For the whole region, the hits that its joined samples had, if they were joined.
    pub fn hits(&self, formula: Formula<'_>) -> Option<usize> {
        self.parts(|_| true)
            .map(|part| Some(self.size(part, formula).tally?.hits))
            .min()?
    }

    pub fn has_samples(&self) -> bool {
        self.members
            .iter()
            .filter(|member| member.sampled.is_some())
            .count()
            > 1
    }

    pub fn has_skew(&self) -> bool {
        let mut pairs = (0..self.members.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        pairs.any(|(a, b)| self.skew(a, b).is_some())
    }

    /// What common values make of the formula for two members, if one column joins them.
    fn skew(&self, a: usize, b: usize) -> Option<f64> {
        let shared = Some(self.members[a].classes & self.members[b].classes)
            .filter(|shared| shared.count_ones() == 1)?;
        let [a, b] = [a, b].map(|at| {
            self.members[at]
                .keys_in(shared)
                .next()?
                .frequencies
                .as_ref()
        });
        Some(a?.skew(b?))
    }

    fn by_formula(&self, set: Bits, formula: Formula<'_>) -> f64 {
        formula(
            &bits(set)
                .map(|at| self.members[at].relation)
                .collect::<SmallVec<[_; 16]>>(),
        )
    }

    /// Of a connected set.
    fn size(&self, set: Bits, formula: Formula<'_>) -> Size {
        if let Some(&known) = self.sizes.borrow().get(&set) {
            return known;
        }
        let Some((last, neighbour)) = self.ear(set).or_else(|| self.weak_link(set)) else {
            let member = &self.members[set.trailing_zeros() as usize];
            return Size {
                rows: member.rows,
                tally: member.sampled.as_ref().map(Sampled::tally),
            };
        };
        let (rest, is_small) = (set & !(1 << last), set.count_ones() <= MOST_JOINED);
        let before = self.size(rest, formula);
        let prior = match set.count_ones() {
            2 => self.by_formula(set, formula) * self.skew(last, neighbour).unwrap_or(1.0),
            _ => before.rows * self.partners(last, neighbour, rest, formula),
        };
        let tree = is_small.then(|| self.join_tree(set)).flatten();
        let counted =
            tree.and_then(|tree| self.joiner.borrow_mut().count(&self.members, set, &tree));
        let mut rows = counted.map_or(prior, |(tally, rows_per_hit)| {
            tally.revise(
                prior,
                (prior / rows_per_hit).min(before.tally.unwrap_or_default().draws),
            )
        });
        // A member that is joined by its key adds no rows.
        for member in bits(if is_small { set } else { 0 }) {
            let others = set & !(1 << member);
            if self.members[member].unique_for & others != 0 && self.is_connected(others) {
                rows = rows.min(self.size(others, formula).rows);
            }
        }
        let size = Size {
            rows: rows.min(MAX_ROWS),
            tally: counted.map(|(tally, _)| tally),
        };
        self.sizes.borrow_mut().insert(set, size);
        size
    }

    /// The rows of `member` for each row of the join of `others`, as for a few of them that include
    /// its `neighbour`.
    fn partners(&self, member: usize, neighbour: usize, others: Bits, formula: Formula<'_>) -> f64 {
        let (own, near) = (&self.members[member], &self.members[neighbour]);
        let (mut few, mut reach): (Bits, _) = (1 << neighbour, near.neighbours);
        let is_ear = bits(others)
            .all(|other| self.members[other].classes & own.classes & !near.classes == 0);
        // A set that is too large to be joined must learn all that it can from a smaller one.
        for _ in 2..if is_ear && others.count_ones() >= MOST_JOINED {
            MOST_JOINED
        } else {
            0
        } {
            let candidates = reach & others & !few;
            let next = bits(candidates & own.neighbours)
                .chain(bits(candidates))
                .next();
            if let Some(next) = next {
                (few, reach) = (few | 1 << next, reach | self.members[next].neighbours);
            }
        }
        let [with, without] = [few | 1 << member, few].map(|set| self.size(set, formula).rows);
        let mut partners = if without > 0.0 { with / without } else { 0.0 };
        // These classes close a cycle.
        for key in own.keys_in(!near.classes) {
            let theirs = bits(others).flat_map(|other| self.members[other].keys_in(1 << key.class));
            let least = theirs.map(|theirs| theirs.domain).reduce(f64::min);
            partners /= least.map_or(1.0, |least| least.max(key.domain));
        }
        partners
    }
}
