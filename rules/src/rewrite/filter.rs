//! Moves conditions towards the tables.

use planner_runtime::{Cx, Node, Plan};

use super::build::{Inliner, and, filtered, is_bound_by, split_bound_by, split_over_groups};
use crate::algebra::{GroupingSets, Projection, SetOp, Union};
use crate::properties::outputs;
use crate::scalar::Conjuncts;
use crate::{ColumnSet, columns};

rule_macros::include_rules!("filter.rules");

fn inline_predicate(_: &Cx, predicate: &Conjuncts, items: &Projection) -> Option<Conjuncts> {
    let is_own = predicate.columns().is_subset(&items.outputs());
    is_own.then(|| Inliner::new(items).inline_copies(predicate))?
}

/// The conditions that can be inlined, over the projection's input, and the others.
fn inline_some(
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

fn is_all_bound_by(cx: &Cx, predicate: &Conjuncts, input: &Plan) -> bool {
    predicate.columns().is_subset(&outputs(cx, *input)) && !predicate.is_volatile()
}

/// The conditions on the left input, those on the right input, and the others.
fn by_input(
    cx: &Cx,
    on: &Conjuncts,
    left: &Plan,
    right: &Plan,
) -> Option<(Conjuncts, Conjuncts, Conjuncts)> {
    let (left, right) = (outputs(cx, *left), outputs(cx, *right));
    let (on_left, others) = on.partition(|condition| is_bound_by(condition, &left));
    let (on_right, on_both) = others.partition(|condition| is_bound_by(condition, &right));
    Some((on_left, on_right, on_both))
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

/// The conditions on keys that are in every set, over the input's columns, and the others.
fn split_over_common_keys(
    cx: &Cx,
    predicate: &Conjuncts,
    grouping: &GroupingSets,
) -> Option<(Conjuncts, Conjuncts)> {
    let sets = grouping.sets.iter().cloned();
    let common: ColumnSet = sets
        .reduce(|common, set| common.intersection(&set))
        .filter(|common| !common.is_empty())?;
    let (pushed, kept) = split_over_groups(cx, predicate, &common)?;
    let mut grouped_by = |output| {
        let key = grouping.keys.iter().find(|key| key.output == output)?;
        Some(columns(cx).expr(key.input))
    };
    Some((pushed.substitute(&mut grouped_by), kept))
}
