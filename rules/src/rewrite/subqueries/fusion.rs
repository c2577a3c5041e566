//! Aggregates over one table that share a scan.

use planner_runtime::{Cx, Node, Plan};

use super::aggregate::{inlined_calls, renamings};
use super::calls::choice;
use super::join::merged_columns;
use super::parts::{parts, with_part};
use super::vocabulary::*;
use crate::algebra::{Aggregate, AggregateCalls, Join, JoinKind, Projection, Scan};
use crate::physical::is_searchable;
use crate::properties::outputs;
use crate::scalar::{AggregateCall, CompareOp, Conjuncts, DataType, Equality, Expr, IsTest};
use crate::{ColumnSet, columns};

rule_macros::include_rules!("fusion.rules");

/// One read of a table that serves two aggregates.
#[derive(Debug)]
struct OneScan {
    /// The rows that pass the conditions which both have.
    rows: Plan,
    /// The other conditions of each.
    filters: (Conjuncts, Conjuncts),
    /// The columns of the second's scan, from those of `rows`.
    second: Projection,
}

/// If both read one table and no outer row, and no index serves a condition of just one.
fn one_scan(cx: &Cx, a: &Node<Aggregate>, b: &Node<Aggregate>) -> Option<OneScan> {
    let (first, first_filter) = selection(cx, &a.input(0))?;
    let (other, other_filter) = selection(cx, &b.input(0))?;
    let is_plain = |own: &Node<Aggregate>| {
        outer_columns(cx, &own.plan()).is_empty() && is_stable(cx, &own.plan())
    };
    (first.table == other.table && is_plain(a) && is_plain(b)).then_some(())?;
    let (read, second) = merged_columns(cx, &first.columns, &other.columns);
    (read.outputs().len() == read.len()).then_some(())?;
    let other_filter = inlined(cx, &other_filter, &second)?;
    let (common, only_a) = first_filter.partition(|own| other_filter.contains(own));
    let only_b = without(cx, &other_filter, &common);
    let scan = cx.add(Scan::new(first.table.clone(), read), []);
    // A condition that is not true hides the errors of those beside it.
    let can_wait = |only: &Conjuncts| {
        let is_indexed = |scan| is_searchable(cx, &scan, only);
        only.is_empty() || !(common.may_fail() || cx.get(scan).is_some_and(is_indexed))
    };
    (can_wait(&only_a) && can_wait(&only_b)).then(|| OneScan {
        rows: filtered(cx, &scan, &common),
        filters: (only_a, only_b),
        second,
    })
}

/// The scalar aggregates among the [`parts`] of `plan` that can share a scan with `total`.
fn like_totals<'a>(
    cx: &'a Cx,
    plan: &Plan,
    total: &Node<Aggregate>,
) -> Vec<(Node<'a, Aggregate>, OneScan)> {
    let like = |part| {
        let other = plain::<Aggregate>(cx, part).filter(|other| other.keys.is_empty())?;
        Some((other, one_scan(cx, &other, total)?))
    };
    let parts = selection(cx, &total.input(0)).map(|_| parts(cx, *plan));
    parts.into_iter().flatten().filter_map(like).collect()
}

/// The left joins among the [`parts`] of `plan`, with aggregates that can share a scan with `groups`.
fn like_groups<'a>(
    cx: &'a Cx,
    plan: &Plan,
    groups: &Node<Aggregate>,
) -> Vec<(Node<'a, Join>, Node<'a, Aggregate>, OneScan)> {
    let like = |part| {
        let join = plain::<Join>(cx, part).filter(|join| join.kind == JoinKind::Left)?;
        let other = plain::<Aggregate>(cx, join.input(1)).filter(|own| !own.keys.is_empty())?;
        Some((join, other, one_scan(cx, &other, groups)?))
    };
    let parts = selection(cx, &groups.input(0)).map(|_| parts(cx, *plan));
    parts.into_iter().flatten().filter_map(like).collect()
}

/// `calls`, over just the rows that pass `predicate`.
fn only_where(_: &Cx, calls: &AggregateCalls, predicate: &Conjuncts) -> AggregateCalls {
    if predicate.is_empty() {
        return calls.clone();
    }
    let narrowed = |(id, call): &(_, AggregateCall)| {
        let conditions = || predicate.iter().chain(&call.filter);
        // In an AND, only FALSE hides the errors of the others.
        let has_errors = conditions().count() > 1 && conditions().any(Expr::may_fail);
        let filter = Expr::and(conditions().map(|own| match has_errors {
            true => own.clone().is(IsTest::True),
            false => own.clone(),
        }));
        (*id, call.clone().with_filter(Some(filter)))
    };
    calls.iter().map(narrowed).collect()
}

/// [`only_where`], and the items that give the `keys` and the calls of `aggregate`, or NULL for a
/// group in which no row passes.
fn only_where_counted(
    cx: &Cx,
    aggregate: &Node<Aggregate>,
    calls: &AggregateCalls,
    keys: &Projection,
    predicate: &Conjuncts,
) -> (AggregateCalls, Projection) {
    let results = calls.outputs();
    let items = keys.iter().cloned().chain(kept(cx, &results));
    if predicate.is_empty() {
        return (calls.clone(), items.collect());
    }
    let scope = outputs(cx, aggregate.plan());
    let count = new_column(cx, &scope, "passing", &DataType::BigInt);
    let counted = calls.iter().cloned();
    let counted = counted.chain([(count, AggregateCall::count_rows())]);
    let has_rows = compare_count(cx, &count, &CompareOp::Gt, &0);
    let unless_empty = |(id, value): (_, Expr)| {
        let null = Expr::null(value.data_type());
        (id, choice(has_rows.clone(), value, null))
    };
    (
        only_where(cx, &counted.collect(), predicate),
        items.map(unless_empty).collect(),
    )
}

/// Whether equal values of each column are identical.
fn have_one_spelling(cx: &Cx, ids: &ColumnSet) -> bool {
    let is_identity = |id| Equality::of(cx).is_identity(columns(cx).data_type(id));
    ids.iter().all(is_identity)
}
