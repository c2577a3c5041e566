//! Aggregate calls, grouping sets, and the numbering of rows.

use planner_runtime::{Cx, Node, Plan};

use super::{Phases, filtered, kept, new_column, new_version};
use crate::algebra::{
    Aggregate, AggregateCalls, GroupingKey, GroupingSets, Limit, Project, Projection, Window,
};
use crate::properties::{EffectSet, outputs};
use crate::rewrite::phases::or_zero;
use crate::scalar::{
    AggregateFunction, CompareOp, DataType, Equality, Expr, WindowCall, WindowFunction,
};
use crate::{ColumnId, ColumnSet, columns};

/// Whether it makes no difference to these calls how often a row occurs.
pub fn ignores_repeats(_: &Cx, calls: &AggregateCalls) -> bool {
    calls.iter().all(|(_, call)| {
        (call.distinct || call.function.ignores_duplicates()) && !call.is_volatile()
    })
}

/// Whether an argument or a filter can raise an error, or a function is a user's own.
pub fn calls_may_fail(_: &Cx, calls: &AggregateCalls) -> bool {
    EffectSet::of_calls(calls).may_fail
}

/// Whether rows that are equal in the columns `merged` give the calls equal arguments and filters.
pub fn calls_respect_equality(cx: &Cx, calls: &AggregateCalls, merged: &ColumnSet) -> bool {
    Equality::of(cx).is_respected_by(calls.iter().flat_map(|(_, call)| call.exprs()), merged)
}

/// The two phases of `calls`, if each has them. Their new columns are none of `scope`.
/// `may_lack_parts` says that a group can have no parts, or only NULLs in their place.
pub fn in_phases(
    cx: &Cx,
    calls: &AggregateCalls,
    scope: &ColumnSet,
    may_lack_parts: &bool,
) -> Option<Phases> {
    Phases::of(cx, calls, scope, *may_lack_parts)
}

/// The calls of a scalar aggregate for the right of a left join with `left`, and the items above
/// that join which give each call's value for no rows where it pads.
pub fn calls_after_padding(
    cx: &Cx,
    left: &Plan,
    aggregate: &Node<Aggregate>,
) -> Option<(AggregateCalls, Projection)> {
    let own = outputs(cx, *left);
    let scope = own.union(&aggregate.calls.outputs());
    let (mut calls, mut items) = (Vec::new(), kept(cx, &own).collect::<Vec<_>>());
    for (id, call) in &aggregate.calls {
        let empty = call.function.empty_value()?;
        if empty.is_null() {
            calls.push((*id, call.clone()));
            items.push(columns(cx).kept(*id));
        } else if call.function == AggregateFunction::Count {
            let count = new_version(cx, &scope, "padded", *id);
            calls.push((count, call.clone()));
            items.push((*id, or_zero(columns(cx).expr(count))));
        } else {
            return None;
        }
    }
    Some((calls.into(), items.into()))
}

/// The items that define each key of grouping sets as the column that it groups by.
pub fn key_definitions(cx: &Cx, keys: &[GroupingKey]) -> Projection {
    keys.iter()
        .map(|key| (key.output, columns(cx).expr(key.input)))
        .collect()
}

/// One plan for each grouping set, over `input`.
pub fn each_set(cx: &Cx, grouping: &GroupingSets, input: &Plan) -> Option<Vec<Plan>> {
    let (known, results) = (columns(cx), grouping.calls.outputs());
    let branch = |(index, set): (i64, &ColumnSet)| {
        let in_set = grouping.keys.iter().filter(|key| set.contains(key.output));
        let keys: ColumnSet = in_set.map(|key| key.input).collect();
        let value = |key: &GroupingKey| match set.contains(key.output) {
            true => (key.output, known.expr(key.input)),
            false => (key.output, Expr::null(known.data_type(key.output))),
        };
        let index = Expr::typed_literal(index.into(), known.data_type(grouping.set_index));
        let items = grouping.keys.iter().map(value).chain(kept(cx, &results));
        let project = Project::new(items.chain([(grouping.set_index, index)]).collect());
        keys.is_disjoint(&results).then(|| {
            let groups = Aggregate::new(keys, grouping.calls.clone());
            cx.add(project, [cx.add(groups, [*input])])
        })
    };
    (0..).zip(&grouping.sets).map(branch).collect()
}

/// The condition `counter op count`, for a `BIGINT` column.
pub fn compare_count(cx: &Cx, counter: &ColumnId, op: &CompareOp, count: &usize) -> Expr {
    compare_to(cx, *counter, *op, *count as u64)
}

fn compare_to(cx: &Cx, counter: ColumnId, op: CompareOp, count: u64) -> Expr {
    let count = i64::try_from(count).unwrap_or(i64::MAX);
    let count = Expr::typed_literal(count.into(), DataType::BigInt);
    Expr::compare(op, columns(cx).expr(counter), count)
}

/// Applies `limit` to each partition of `input`, by numbering the rows. The number is output too.
pub fn limit_per_partition(cx: &Cx, input: &Plan, limit: &Limit, partition: &ColumnSet) -> Plan {
    let number = new_column(cx, &outputs(cx, *input), "row_number", &DataType::BigInt);
    let call = WindowCall::new(WindowFunction::RowNumber, [], DataType::BigInt);
    let window = Window::new(
        partition.clone(),
        limit.order.clone(),
        [(number, call)].into(),
    );
    let compare = |op, count| compare_to(cx, number, op, count);
    let first = (limit.offset > 0).then(|| compare(CompareOp::Gt, limit.offset));
    let end = limit.fetch.map(|fetch| limit.offset.saturating_add(fetch));
    let bounds = first
        .into_iter()
        .chain(end.map(|end| compare(CompareOp::LtEq, end)));
    filtered(cx, &cx.add(window, [*input]), &bounds.collect())
}
