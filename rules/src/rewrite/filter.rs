//! Moves conditions towards the tables.

use planner_runtime::{Cx, Node};

use super::vocabulary::*;
use crate::ColumnSet;
use crate::algebra::{Projection, SetOp, Union};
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

/// The conditions that can be tested in the inputs of `operation`, and the others.
fn split_over_inputs(
    cx: &Cx,
    predicate: &Conjuncts,
    operation: &Node<SetOp>,
) -> Option<(Conjuncts, Conjuncts)> {
    match operation.all && operation.erased().get::<Union>().is_some() {
        true => split_bound_by(cx, predicate, &operation.plan()),
        false => split_over_groups(cx, predicate, &operation.columns.to_set()),
    }
}

fn in_every_set(_: &Cx, sets: &[ColumnSet]) -> Option<ColumnSet> {
    sets.iter()
        .cloned()
        .reduce(|all, set| all.intersection(&set))
}
