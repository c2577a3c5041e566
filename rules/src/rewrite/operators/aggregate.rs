//! Simpler calls, fewer keys, and aggregates that are not needed.

use planner_runtime::{Cx, Node, Plan};

use super::calls::{
    common_conditions, over_one_row, rolled_up_call, split_redundant, without_conditions,
};
use super::nested_unions::innermost_branches;
use super::vocabulary::*;
use crate::algebra::{Aggregate, AggregateCalls, Project, Projection, Union};
use crate::properties::{ConstantColumns, Determined, outputs};
use crate::scalar::{AggregateCall, AggregateFunction, DataType, Expr, Value};
use crate::{ColumnSet, columns};

rule_macros::include_rules!("aggregate.rules");

/// The items that define `ids`, if each is a plain column.
pub(super) fn renamings(_: &Cx, ids: &ColumnSet, items: &Projection) -> Option<Projection> {
    let source = |id| {
        items
            .definition(id)
            .filter(|expr| expr.as_column().is_some())
    };
    ids.iter()
        .map(|id| Some((id, source(id)?.clone())))
        .collect()
}

/// The calls over the input of a projection, unless that evaluates a volatile item twice, or makes
/// them too large.
pub(super) fn inlined_calls(
    _: &Cx,
    calls: &AggregateCalls,
    items: &Projection,
) -> Option<AggregateCalls> {
    let (mut inliner, mut fits) = (Inliner::new(items), true);
    let mut inline = |expr: &Expr| {
        let inlined = inliner.inline(expr);
        fits &= inlined.is_some();
        inlined.unwrap_or_else(|| expr.clone())
    };
    let calls = calls
        .iter()
        .map(|(id, call)| (*id, call.map_exprs(&mut inline)));
    Some(calls.collect()).filter(|_| fits)
}

/// At least one of `keys`, such that they determine the others in the rows of `input`.
fn determining_keys(cx: &Cx, input: &Plan, keys: &ColumnSet) -> ColumnSet {
    let (type_of, mut keys) = (|key| columns(cx).data_type(key), keys.clone());
    let mut candidates: Vec<_> = keys.iter().collect();
    candidates.retain(|&key| !matches!(type_of(key), DataType::Opaque(_)));
    // Of keys that determine each other, an integer is the quickest to group by.
    candidates.sort_by_key(|&key| (type_of(key).is_integer(), std::cmp::Reverse(key)));
    for key in candidates {
        keys.remove(key);
        if keys.is_empty() || !cx.ask(*input, Determined(keys.clone())).contains(key) {
            keys.insert(key);
        }
    }
    keys
}

/// A call of `any_value` for each of `ids` that is no constant, and the items that then give `ids`.
fn any_values(cx: &Cx, group: &Node<Aggregate>, ids: &ColumnSet) -> (AggregateCalls, Projection) {
    let (known, scope) = (columns(cx), outputs(cx, group.plan()));
    let (constants, mut calls) = (cx.ask(group.input(0), ConstantColumns), Vec::new());
    let mut value = |id| {
        constants.definition(id).cloned().unwrap_or_else(|| {
            let (any, data_type) = (
                new_version(cx, &scope, "determined", id),
                known.data_type(id),
            );
            let call = AggregateCall::new(AggregateFunction::AnyValue, [known.expr(id)], data_type);
            calls.push((any, call));
            known.expr(any)
        })
    };
    let items = ids.iter().map(|id| (id, value(id))).collect();
    (calls.into(), items)
}

/// The calls over the rows below `inner` that take the place of those of `outer`, and the items that
/// give their results the old ids and types.
fn rolled_up(
    cx: &Cx,
    outer: &Node<Aggregate>,
    inner: &Aggregate,
) -> Option<(AggregateCalls, Projection)> {
    let (known, scope) = (columns(cx), outputs(cx, outer.plan()));
    let (mut calls, mut items) = (Vec::new(), Vec::new());
    for (id, call) in &outer.calls {
        let whole = rolled_up_call(cx, call, inner, !outer.keys.is_empty())?;
        let key = ("rolled up", scope.clone(), *id, whole.data_type);
        let column = match whole.data_type == call.data_type {
            true => *id,
            false => known.intern(key, known.name(*id), whole.data_type),
        };
        items.push((*id, known.expr(column).cast(call.data_type)));
        calls.push((column, whole));
    }
    Some((calls.into(), items.into()))
}

/// `plan` with the same rows, some of them repeated, if that saves a DISTINCT.
fn with_repeats(cx: &Cx, plan: Plan) -> Option<Plan> {
    if let Some(project) = plain::<Project>(cx, plan) {
        let is_volatile = project.items.iter().any(|(_, expr)| expr.is_volatile());
        let passes =
            !is_volatile && items_respect_equality(cx, &project.items, &project.items.columns());
        let input = passes.then(|| cx.descend(|| with_repeats(cx, project.input(0))))??;
        return Some(project.with_inputs([input]));
    }
    as_distinct(cx, &plan).map(|(rows, _)| rows)
}

/// The branches of `union` and of the unions in it, without the DISTINCT at the top of each.
fn branches_with_repeats(cx: &Cx, union: &Node<Union>) -> Vec<Plan> {
    let nested = innermost_branches(cx, union, &false);
    let branches = nested.as_deref().unwrap_or(union.inputs()).iter();
    branches
        .map(|&plan| with_repeats(cx, plan).unwrap_or(plan))
        .collect()
}
