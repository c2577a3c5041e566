//! Joins in an order that somebody else chooses.

use std::rc::Rc;

use planner_runtime::{Cx, Plan};

use super::enumerator::RelationSet;
use super::shape::{Part, Shape};
use crate::estimate::RegionEstimate;
use crate::region::{MAX_RELATIONS, Region};

const WORDS: usize = MAX_RELATIONS / 64;

/// A tree of joins, taken apart so that it can be put together in any order that keeps its rows.
pub struct JoinTree(Shape<WORDS>);

/// Some relations of a [`JoinTree`], joined.
#[derive(Clone, Copy)]
pub struct Joined {
    part: Part<WORDS>,
    plan: Plan,
}

impl Joined {
    /// The logical plan.
    pub fn plan(&self) -> Plan {
        self.plan
    }
}

impl JoinTree {
    /// The tree whose top is `plan`, if that is a join that may move, or a filter over one.
    pub fn at(cx: &Cx, plan: Plan) -> Option<Self> {
        let region = Region::at(cx, plan).filter(|region| !region.is_ambiguous)?;
        Some(Self(Shape::new(&Rc::new(RegionEstimate::new(cx, region)))))
    }

    /// Its inputs, each with its own conditions.
    pub fn relations(&self) -> Vec<Joined> {
        let relations = self.0.region().relations.iter().enumerate();
        let joined = relations.map(|(at, relation)| Joined {
            part: self.0.relation(at),
            plan: relation.plan,
        });
        joined.collect()
    }

    /// Whether some condition relates the two, so that their join is no cross product.
    pub fn are_connected(&self, a: &Joined, b: &Joined) -> bool {
        let (a, b) = (a.part.set, b.part.set);
        let spans = |&[x, y]: &[RelationSet<WORDS>; 2]| {
            (x.is_subset(a) && y.is_subset(b)) || (x.is_subset(b) && y.is_subset(a))
        };
        a.iter()
            .any(|relation| self.0.neighbours[relation].intersects(b))
            || self.0.hyperedges.iter().any(spans)
    }

    /// Their join, unless they overlap, or an outer join or a subquery does not allow it this way round.
    pub fn join(&self, cx: &Cx, left: &Joined, right: &Joined) -> Option<Joined> {
        let (a, b) = (left.part, right.part);
        let preserved = match self.0.attachment(b, a) {
            Some(_) => b,
            None => a,
        };
        (!a.set.intersects(b.set)).then_some(())?;
        Some(Joined {
            plan: self.0.join(cx, [a, b], [left.plan, right.plan])?,
            part: Part {
                set: a.set | b.set,
                pending: preserved.pending,
            },
        })
    }
}
