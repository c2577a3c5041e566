//! Simpler calls, fewer keys, and aggregates that are not needed.

use planner_runtime::{Cx, Node, Plan};

use super::build::{
    Inliner, items_respect_equality, kept, new_version, plain, restricted, would_capture,
};
use super::calls::{
    common_filter, counting_rows, over_one_row, with_case_as_filter, without_needless_distinct,
};
use super::nested_unions::innermost_branches;
use super::phases::merger;
use super::unused::ignore_repeats;
use crate::algebra::{Aggregate, AggregateCalls, GroupingSets, Project, Projection, Union};
use crate::properties::{Bounds, ConstantColumns, Determined, RowBounds, Unique, outputs};
use crate::scalar::{AggregateCall, AggregateFunction, DataType, Equality, Expr};
use crate::{ColumnId, ColumnSet, columns};

rule_macros::include_rules!("aggregate.rules");

/// The keys and calls of an aggregate, and the items of a projection above it.
pub(super) type Regrouped = (ColumnSet, AggregateCalls, Projection);

fn through_project(
    cx: &Cx,
    aggregate: &Aggregate,
    below: &Projection,
    input: &Plan,
) -> Option<Regrouped> {
    let available = outputs(cx, *input);
    let source = |key| {
        let definition = below.definition(key)?;
        definition
            .as_column()
            .filter(|&column| available.contains(column))
            .map(|_| (key, definition.clone()))
    };
    let key_items: Vec<_> = aggregate.keys.iter().map(source).collect::<Option<_>>()?;
    let keys = ColumnSet::union_of(key_items.iter().map(|(_, source)| source.columns()));
    let results = aggregate.calls.outputs();
    if keys.intersects(&results) || would_capture(cx, &aggregate.calls.columns(), below, *input) {
        return None;
    }
    let (mut inliner, mut fits) = (Inliner::new(below), true);
    let mut inline = |expr: &Expr| {
        let inlined = inliner.inline(expr);
        fits &= inlined.is_some();
        inlined.unwrap_or_else(|| expr.clone())
    };
    let calls = aggregate
        .calls
        .iter()
        .map(|(id, call)| (*id, call.map_exprs(&mut inline)))
        .collect();
    fits.then(|| {
        (
            keys,
            calls,
            key_items.into_iter().chain(kept(cx, &results)).collect(),
        )
    })
}

fn has_one_row_a_group(cx: &Cx, keys: &ColumnSet, input: &Plan) -> bool {
    cx.ask(*input, Unique(keys.clone()))
        && (!keys.is_empty() || cx.ask(*input, RowBounds) == Bounds::exactly(1))
}

fn with_fewer_keys(cx: &Cx, aggregate: &Node<Aggregate>, input: &Plan) -> Option<Regrouped> {
    if aggregate.keys.len() < 2 {
        return None;
    }
    let (known, mut keys) = (columns(cx), aggregate.keys.clone());
    // Of keys that determine each other, an integer is the quickest to group by.
    let mut candidates: Vec<_> = keys
        .iter()
        .filter(|&key| !matches!(known.data_type(key), DataType::Opaque(_)))
        .collect();
    candidates.sort_by_key(|&key| (known.data_type(key).is_integer(), std::cmp::Reverse(key)));
    for key in candidates {
        keys.remove(key);
        if keys.is_empty() || !cx.ask(*input, Determined(keys.clone())).contains(key) {
            keys.insert(key);
        }
    }
    let dropped = Some(aggregate.keys.difference(&keys)).filter(|dropped| !dropped.is_empty())?;
    let (scope, constants) = (
        outputs(cx, aggregate.plan()),
        cx.ask(*input, ConstantColumns),
    );
    let (mut calls, mut items) = (
        aggregate.calls.to_vec(),
        kept(cx, &scope.difference(&dropped)).collect::<Vec<_>>(),
    );
    for key in &dropped {
        let value = constants.definition(key).cloned().unwrap_or_else(|| {
            let any = new_version(cx, &scope, "determined", key);
            calls.push((
                any,
                AggregateCall::new(
                    AggregateFunction::AnyValue,
                    [known.expr(key)],
                    known.data_type(key),
                ),
            ));
            known.expr(any)
        });
        items.push((key, value));
    }
    Some((keys, calls.into(), items.into()))
}

/// The value of a call whose argument is the same in all rows of a group, if that is its result.
fn of_keys_alone(call: &AggregateCall, keys: &ColumnSet) -> Option<Expr> {
    let [arg] = &call.args[..] else { return None };
    let applies = call.function.ignores_duplicates()
        && call.filter.is_none()
        && arg.as_column().is_some_and(|key| keys.contains(key));
    applies.then(|| arg.clone().cast(call.data_type))
}

fn without_redundant_calls(cx: &Cx, aggregate: &Aggregate) -> Option<(AggregateCalls, Projection)> {
    let calls = &aggregate.calls;
    let mut earliest = rustc_hash::FxHashMap::default();
    let mut replacement = |(id, call): &'_ (ColumnId, AggregateCall)| {
        let twin = *earliest.entry(call.clone()).or_insert(*id);
        of_keys_alone(call, &aggregate.keys)
            .or_else(|| (twin != *id && !call.is_volatile()).then(|| columns(cx).expr(twin)))
    };
    let replaced: Projection = calls
        .iter()
        .filter_map(|item| Some((item.0, replacement(item)?)))
        .collect();
    let gone = Some(replaced.outputs()).filter(|gone| !gone.is_empty())?;
    let calls: AggregateCalls = calls
        .iter()
        .filter(|(id, _)| !gone.contains(*id))
        .cloned()
        .collect();
    let items = kept(cx, &aggregate.keys.union(&calls.outputs()))
        .chain(replaced.iter().cloned())
        .collect();
    Some((calls, items))
}

/// The call over the rows below `inner` that gives what `call` does over its groups.
fn rolled_up_call(
    cx: &Cx,
    call: &AggregateCall,
    inner: &Aggregate,
    has_keys: bool,
) -> Option<AggregateCall> {
    let ignores_repeats = call.distinct || call.function.ignores_duplicates();
    if ignores_repeats
        && !call.is_volatile()
        && call
            .exprs()
            .all(|expr| expr.columns().is_subset(&inner.keys))
        && Equality::of(cx).is_respected_by(call.exprs(), &inner.keys)
    {
        return Some(call.clone());
    }
    let ([arg], None) = (&call.args[..], &call.filter) else {
        return None;
    };
    let part = inner.calls.definition(arg.as_column()?)?;
    let adds_up = match part.function {
        AggregateFunction::Count => has_keys,
        AggregateFunction::Sum | AggregateFunction::BitXor => true,
        _ => false,
    };
    let merges =
        part.function.ignores_duplicates() || (adds_up && !part.distinct && !call.distinct);
    (merges && call.function == merger(&part.function) && !part.is_volatile()).then(|| part.clone())
}

fn rolled_up(
    cx: &Cx,
    outer: &Node<Aggregate>,
    inner: &Aggregate,
) -> Option<(AggregateCalls, Projection)> {
    if inner.keys.is_empty() || !outer.keys.is_subset(&inner.keys) {
        return None;
    }
    let (known, scope) = (columns(cx), outputs(cx, outer.plan()));
    let (mut calls, mut items) = (Vec::new(), kept(cx, &outer.keys).collect::<Vec<_>>());
    for (id, call) in &outer.calls {
        let whole = rolled_up_call(cx, call, inner, !outer.keys.is_empty())?;
        let column = match whole.data_type == call.data_type {
            true => *id,
            false => known.intern(
                ("rolled up", scope.clone(), *id, whole.data_type),
                known.name(*id),
                whole.data_type,
            ),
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
        let is_steady =
            !is_volatile && items_respect_equality(cx, &project.items, &project.items.columns());
        let input = is_steady.then(|| cx.descend(|| with_repeats(cx, project.input(0))))??;
        return Some(project.with_inputs([input]));
    }
    let distinct = plain::<Aggregate>(cx, plan)
        .filter(|distinct| distinct.calls.is_empty() && !distinct.keys.is_empty())?;
    Some(restricted(cx, distinct.input(0), &distinct.keys))
}

fn branches_with_repeats(
    cx: &Cx,
    calls: &AggregateCalls,
    union: &Node<Union>,
) -> Option<Vec<Plan>> {
    let branches = || {
        innermost_branches(cx, union, &false)
            .unwrap_or_else(|| union.inputs().to_vec())
            .iter()
            .map(|&branch| with_repeats(cx, branch).unwrap_or(branch))
            .collect()
    };
    let exprs = calls.iter().flat_map(|(_, call)| call.exprs());
    (ignore_repeats(calls) && Equality::of(cx).is_respected_by(exprs, &union.columns.to_set()))
        .then(branches)
}

/// What gives the rows of the grouping set at `index`.
fn as_aggregate(cx: &Cx, grouping: &GroupingSets, index: usize) -> Option<Regrouped> {
    let (known, set, results) = (
        columns(cx),
        grouping.sets.get(index)?,
        grouping.calls.outputs(),
    );
    let keys: ColumnSet = grouping
        .keys
        .iter()
        .filter(|key| set.contains(key.output))
        .map(|key| key.input)
        .collect();
    let key_items = grouping
        .keys
        .iter()
        .map(|key| match set.contains(key.output) {
            true => (key.output, known.expr(key.input)),
            false => (key.output, Expr::null(known.data_type(key.output))),
        });
    let index = Expr::typed_literal(
        i64::try_from(index).ok()?.into(),
        known.data_type(grouping.set_index),
    );
    let items = key_items
        .chain(kept(cx, &results))
        .chain([(grouping.set_index, index)])
        .collect();
    keys.is_disjoint(&results)
        .then(|| (keys, grouping.calls.clone(), items))
}

/// One plan for each grouping set, over `input`.
pub(super) fn each_set(cx: &Cx, grouping: &GroupingSets, input: &Plan) -> Option<Vec<Plan>> {
    let branch = |index| {
        let (keys, calls, items) = as_aggregate(cx, grouping, index)?;
        Some(cx.add(
            Project::new(items),
            [cx.add(Aggregate::new(keys, calls), [*input])],
        ))
    };
    (0..grouping.sets.len()).map(branch).collect()
}
