//! Lets a rule that few queries need stay out of the way of the others.

use planner_runtime::{Cx, Metadata, Plan, Rule};

/// Whether an `implement` rule could fire anywhere in a whole plan, in any order of its joins.
/// Without a provider it could.
///
/// A rule for joins that has no [`JoinMethod`](super::JoinMethod) makes join ordering build a node
/// for each pair. Where the answer is no, join ordering keeps to its formulas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MayFire(&'static str);

impl MayFire {
    /// The question for `rule`.
    pub fn of(rule: &Rule) -> Self {
        Self(rule.name())
    }
}

impl Metadata for MayFire {
    type Answer = bool;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> bool {
        true
    }
}
