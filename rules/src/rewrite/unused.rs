//! Finds the joins below an operator that have an input whose columns nothing above reads.

use planner_runtime::{AnyNode, Cx, Plan};

use super::build::plain;
use crate::ColumnSet;
use crate::algebra::{
    Aggregate, AggregateCalls, Filter, Join, JoinKind, Limit, MarkJoin, ReadColumns, Window,
};
use crate::properties::outputs;
use crate::scalar::Conjuncts;

/// A join that is needed only for what it does to the rows of one input.
pub(super) struct Unused<'a> {
    /// The input whose columns only the join's condition reads. It is the right one, unless the
    /// join is inner.
    pub input: Plan,
    pub other: Plan,
    pub kind: JoinKind,
    pub on: &'a Conjuncts,
    /// Whether it makes no difference how often the join gives a row.
    pub repeats_are_ignored: bool,
}

type Replace<'a> = &'a dyn Fn(&Unused<'_>) -> Option<Plan>;

/// Whether it makes no difference to these calls how often a row occurs.
pub(super) fn ignore_repeats(calls: &AggregateCalls) -> bool {
    calls.iter().all(|(_, call)| {
        (call.distinct || call.function.ignores_duplicates()) && !call.is_volatile()
    })
}

/// The input of `consumer`, which outputs only columns of its own, with one join replaced by what
/// `replace` gives for it.
pub(super) fn replace_unused_join(
    cx: &Cx,
    consumer: AnyNode<'_>,
    replace: Replace<'_>,
) -> Option<Plan> {
    let input = consumer.inputs()[0];
    if cx.original(input).inputs().is_empty() {
        return None;
    }
    let repeats_are_ignored = consumer
        .get::<Aggregate>()
        .is_some_and(|aggregate| ignore_repeats(&aggregate.calls));
    search(
        cx,
        input,
        &cx.ask(consumer.plan(), ReadColumns),
        repeats_are_ignored,
        replace,
    )
}

fn search(
    cx: &Cx,
    plan: Plan,
    read: &ColumnSet,
    repeats_are_ignored: bool,
    replace: Replace<'_>,
) -> Option<Plan> {
    let node = cx.original(plan);
    let below = |at: usize, read: &ColumnSet, repeats_are_ignored| {
        let input = node.inputs()[at];
        let has_inputs = !cx.original(input).inputs().is_empty();
        let new = has_inputs
            .then(|| cx.descend(|| search(cx, input, read, repeats_are_ignored, replace)))??;
        let inputs = node.inputs().iter().enumerate();
        Some(node.with_inputs(inputs.map(|(other, &old)| if other == at { new } else { old })))
    };
    if let Some(join) = plain::<Join>(cx, plan) {
        let (kind, on) = (join.kind, &join.on);
        let replaced = |at: usize| {
            let (input, other) = (join.input(at), join.input(1 - at));
            let is_unused = !kind.outputs_right() || read.is_disjoint(&outputs(cx, input));
            is_unused.then(|| {
                replace(&Unused {
                    input,
                    other,
                    kind,
                    on,
                    repeats_are_ignored,
                })
            })?
        };
        return replaced(1)
            .or_else(|| (kind == JoinKind::Inner).then(|| replaced(0))?)
            .or_else(|| {
                let (read, is_steady) = (read.union(on.columns()), !on.is_volatile());
                let on_right =
                    !kind.outputs_right() || (repeats_are_ignored && kind != JoinKind::Single);
                below(0, &read, repeats_are_ignored && is_steady)
                    .or_else(|| below(1, &read, on_right && is_steady))
            });
    }
    let passes_repeats = match plain::<Filter>(cx, plan) {
        Some(filter) => !filter.predicate.is_volatile(),
        None if plain::<MarkJoin>(cx, plan).is_some()
            || plain::<Limit>(cx, plan).is_some()
            || plain::<Window>(cx, plan).is_some() =>
        {
            false
        }
        None => return None,
    };
    below(
        0,
        &read.union(&cx.ask(plan, ReadColumns)),
        repeats_are_ignored && passes_repeats,
    )
}
