//! Moves conditions towards the tables.

use planner_runtime::Cx;

use super::vocabulary::*;
use crate::ColumnSet;
use crate::algebra::Projection;
use crate::scalar::Conjuncts;

rule_macros::include_rules!("filter.rules");

/// The conditions that can be inlined, over the projection's input, and the others.
fn split_inlined(
    _: &Cx,
    predicate: &Conjuncts,
    items: &Projection,
) -> Option<(Conjuncts, Conjuncts)> {
    let (own, mut inliner, mut pushed) = (items.outputs(), Inliner::new(items), Vec::new());
    let kept = predicate.filter(|condition| {
        let inlined = condition
            .columns()
            .is_subset(&own)
            .then(|| inliner.inline_copy(condition));
        inlined
            .flatten()
            .map(|inlined| pushed.push(inlined))
            .is_none()
    });
    (!pushed.is_empty()).then(|| (pushed.into_iter().collect(), kept))
}

/// The columns that all of `sets` have, if there is a set.
fn in_every_set(_: &Cx, sets: &[ColumnSet]) -> Option<ColumnSet> {
    sets.iter()
        .cloned()
        .reduce(|all, set| all.intersection(&set))
}
