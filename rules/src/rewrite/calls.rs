//! Rewrites aggregate calls one by one.

use planner_runtime::{Cx, Plan};

use super::build::kept;
use super::phases::average;
use crate::algebra::{AggregateCalls, Projection};
use crate::properties::{NotNullColumns, Unique, is_never_null};
use crate::scalar::{
    AggregateCall, AggregateFunction, Conjuncts, DataType, Expr, ExprKind, IsTest, Value,
};
use crate::{ColumnSet, List};

/// `calls` with those replaced for which `edit` gives another, if there are any.
pub(super) fn edited(
    calls: &AggregateCalls,
    edit: impl Fn(&AggregateCall) -> Option<AggregateCall>,
) -> Option<AggregateCalls> {
    let mut changed: Option<Vec<_>> = None;
    for (at, (_, call)) in calls.iter().enumerate() {
        if let Some(new) = edit(call) {
            changed.get_or_insert_with(|| calls.to_vec())[at].1 = new;
        }
    }
    changed.map(Into::into)
}

/// Whether the function ignores the rows in which an argument is NULL.
pub(super) fn skips_null(call: &AggregateCall) -> bool {
    !matches!(call.function, AggregateFunction::Custom(_))
}

/// `CASE WHEN condition THEN value ELSE otherwise END`.
pub(super) fn choice(condition: Expr, value: Expr, otherwise: Expr) -> Expr {
    let data_type = value.data_type();
    Expr::new(ExprKind::Case, [condition, value, otherwise], data_type)
}

pub(super) fn without_needless_distinct(
    cx: &Cx,
    calls: &AggregateCalls,
    keys: &ColumnSet,
    input: &Plan,
) -> Option<AggregateCalls> {
    edited(calls, |call| {
        let never_repeats = || {
            let grouped = call.args.iter().filter_map(Expr::as_column).chain(keys);
            cx.ask(*input, Unique(grouped.collect()))
        };
        (call.distinct && (call.function.ignores_duplicates() || never_repeats()))
            .then(|| call.clone().with_distinct(false))
    })
}

pub(super) fn counting_rows(
    cx: &Cx,
    calls: &AggregateCalls,
    input: &Plan,
) -> Option<AggregateCalls> {
    edited(calls, |call| {
        let counts_values =
            call.function == AggregateFunction::Count && !call.distinct && !call.args.is_empty();
        let is_full = |arg| is_never_null(arg, &cx.ask(*input, NotNullColumns));
        (counts_values && call.args.iter().all(is_full)).then(|| AggregateCall {
            args: List::empty(),
            ..call.clone()
        })
    })
}

pub(super) fn with_case_as_filter(_: &Cx, calls: &AggregateCalls) -> Option<AggregateCalls> {
    edited(calls, |call| {
        let ([arg], None) = (&call.args[..], &call.filter) else {
            return None;
        };
        let (ExprKind::Case, [condition, value, otherwise]) = (arg.kind(), arg.inputs()) else {
            return None;
        };
        (skips_null(call) && otherwise.as_literal().is_some_and(Value::is_null)).then(|| {
            AggregateCall {
                args: [value.clone().cast(arg.data_type())].into(),
                filter: Some(condition.clone()),
                ..call.clone()
            }
        })
    })
}

/// The conditions that the filters of all calls have, and the calls without them. One that may fail
/// stays, since a filter can move further down.
pub(super) fn common_filter(_: &Cx, calls: &AggregateCalls) -> Option<(Conjuncts, AggregateCalls)> {
    let has = |call: &AggregateCall, condition| {
        call.filter
            .as_ref()
            .is_some_and(|filter| filter.conjuncts().contains(condition))
    };
    let first = calls.first()?.1.filter.as_ref()?.conjuncts().iter();
    let common = first.filter(|condition| !condition.is_volatile() && !condition.may_fail());
    let common: Conjuncts = common
        .filter(|condition| calls.iter().all(|(_, call)| has(call, condition)))
        .cloned()
        .collect();
    let calls = edited(calls, |call| {
        let own = call
            .filter
            .as_ref()
            .filter(|_| !common.is_empty())?
            .conjuncts()
            .iter();
        let own = Expr::and(own.filter(|condition| !common.contains(condition)).cloned());
        Some(
            call.clone()
                .with_filter(Some(own).filter(|own| own.as_bool() != Some(true))),
        )
    })?;
    Some((common, calls))
}

/// The keys, and the value of each call for a group of one row.
pub(super) fn over_one_row(
    cx: &Cx,
    keys: &ColumnSet,
    calls: &AggregateCalls,
) -> Option<Projection> {
    let values = calls
        .iter()
        .map(|(id, call)| Some((*id, of_one_row(call)?)));
    kept(cx, keys).map(Some).chain(values).collect()
}

fn of_one_row(call: &AggregateCall) -> Option<Expr> {
    use AggregateFunction as F;
    let literal = |value: Value| Expr::typed_literal(value, call.data_type);
    let value = match (&call.function, &call.args[..]) {
        (F::Count, []) => literal(1.into()),
        (F::Count, args) => {
            let is_counted = Expr::and(args.iter().map(|arg| arg.clone().is(IsTest::NotNull)));
            choice(is_counted, literal(1.into()), literal(0.into()))
        }
        (F::Avg, [arg]) => average(
            arg.clone().cast(call.data_type),
            Expr::typed_literal(1.into(), DataType::BigInt),
        ),
        (function, [arg])
            if function.ignores_duplicates() || matches!(function, F::Sum | F::BitXor) =>
        {
            arg.clone().cast(call.data_type)
        }
        _ => return None,
    };
    Some(match &call.filter {
        Some(filter) => choice(filter.clone(), value, literal(call.function.empty_value()?)),
        None => value,
    })
}
