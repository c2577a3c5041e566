//! Finds the joins below an operator that have an input whose columns nothing above reads.

use std::cell::RefCell;

use planner_runtime::{AnyNode, Cx, Metadata, Plan, Scope};

use super::{ignores_repeats, plain};
use crate::ColumnSet;
use crate::algebra::{Aggregate, Filter, Join, JoinKind, Limit, MarkJoin, ReadColumns, Window};
use crate::properties::outputs;
use crate::scalar::Conjuncts;

/// A join that is needed only for what it does to the rows of one input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnusedJoin {
    /// The kind of the join.
    pub kind: JoinKind,
    /// The input whose columns may be read above the join.
    pub used: Plan,
    /// The input whose columns only `on` reads. It is the right one, unless the join is inner.
    pub unused: Plan,
    /// The condition of the join.
    pub on: Conjuncts,
    /// Whether it makes no difference how often the join gives a row.
    pub ignores_repeats: bool,
}

/// Such joins at any depth of joins, filters, limits and windows below `consumer`, from the top.
/// That must output only columns of its own, as a projection or an aggregate does.
pub fn unused_joins(cx: &Cx, consumer: &AnyNode) -> Vec<UnusedJoin> {
    cx.ask(consumer.plan(), UnusedJoins)
}

/// Several rules look through them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct UnusedJoins;

impl Metadata for UnusedJoins {
    type Answer = Vec<UnusedJoin>;
    const SCOPE: Scope = Scope::Node;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Vec<UnusedJoin> {
        let found = RefCell::new(Vec::new());
        search_below(cx, &cx.original(plan), &|join| {
            found.borrow_mut().push(join);
            None
        });
        found.into_inner()
    }
}

/// `consumer` with `new` in place of `join`, if that is one of its [`unused_joins`].
pub fn replace_join(cx: &Cx, consumer: &AnyNode, join: &UnusedJoin, new: &Plan) -> Option<Plan> {
    let input = search_below(cx, consumer, &|other| (other == *join).then_some(*new))?;
    Some(consumer.with_inputs([input]))
}

type Replace<'a> = &'a dyn Fn(UnusedJoin) -> Option<Plan>;

/// The input of `consumer`, with the first join replaced for which `replace` gives a plan.
fn search_below(cx: &Cx, consumer: &AnyNode, replace: Replace<'_>) -> Option<Plan> {
    let &[input] = consumer.inputs() else {
        return None;
    };
    cx.original(input).inputs().first()?;
    let aggregate = consumer.get::<Aggregate>();
    let ignores = aggregate.is_some_and(|aggregate| ignores_repeats(cx, &aggregate.calls));
    let read = cx.ask(consumer.plan(), ReadColumns);
    search(cx, input, &read, ignores, replace)
}

fn search(
    cx: &Cx,
    plan: Plan,
    read: &ColumnSet,
    ignores_repeats: bool,
    replace: Replace<'_>,
) -> Option<Plan> {
    let node = cx.original(plan);
    let below = |at: usize, read: &ColumnSet, ignores_repeats| {
        let input = node.inputs()[at];
        let has_inputs = !cx.original(input).inputs().is_empty();
        let new = has_inputs
            .then(|| cx.descend(|| search(cx, input, read, ignores_repeats, replace)))??;
        let inputs = node.inputs().iter().enumerate();
        Some(node.with_inputs(inputs.map(|(other, &old)| if other == at { new } else { old })))
    };
    if let Some(join) = plain::<Join>(cx, plan) {
        let (kind, on) = (join.kind, &join.on);
        let replaced = |at: usize| {
            let (input, other) = (join.input(at), join.input(1 - at));
            let is_unused = !kind.outputs_right() || read.is_disjoint(&outputs(cx, input));
            is_unused.then(|| {
                replace(UnusedJoin {
                    kind,
                    used: other,
                    unused: input,
                    on: on.clone(),
                    ignores_repeats,
                })
            })?
        };
        return replaced(1)
            .or_else(|| (kind == JoinKind::Inner).then(|| replaced(0))?)
            .or_else(|| {
                let (read, is_stable) = (read.union(on.columns()), !on.is_volatile());
                let on_right =
                    !kind.outputs_right() || (ignores_repeats && kind != JoinKind::Single);
                below(0, &read, ignores_repeats && is_stable)
                    .or_else(|| below(1, &read, on_right && is_stable))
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
        ignores_repeats && passes_repeats,
    )
}
