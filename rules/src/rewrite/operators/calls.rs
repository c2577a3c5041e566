//! What single aggregate calls come to.

use planner_runtime::Cx;
use rustc_hash::FxHashMap;

use super::phases::{average, merger};
use crate::algebra::{Aggregate, AggregateCalls, Projection};
use crate::scalar::{
    AggregateCall, AggregateFunction, Conjuncts, DataType, Equality, Expr, ExprKind, IsTest, Value,
};
use crate::{ColumnSet, columns};

/// `CASE WHEN condition THEN value ELSE otherwise END`.
pub(super) fn choice(condition: Expr, value: Expr, otherwise: Expr) -> Expr {
    let data_type = value.data_type();
    Expr::new(ExprKind::Case, [condition, value, otherwise], data_type)
}

fn conditions_of(call: &AggregateCall) -> &[Expr] {
    call.filter.as_ref().map_or(&[], Expr::conjuncts)
}

/// The conditions that the filters of all calls have, if any. Not a volatile one, nor one that may
/// fail, since a filter can move further down.
pub(super) fn common_conditions(_: &Cx, calls: &AggregateCalls) -> Option<Conjuncts> {
    let is_common = |test: &&Expr| {
        let is_safe = !test.is_volatile() && !test.may_fail();
        is_safe
            && calls
                .iter()
                .all(|(_, call)| conditions_of(call).contains(test))
    };
    let common = conditions_of(&calls.first()?.1).iter().filter(is_common);
    Some(Conjuncts::from_iter(common.cloned())).filter(|common| !common.is_empty())
}

/// The calls, with `known` taken out of their filters.
pub(super) fn without_conditions(_: &Cx, calls: &AggregateCalls, known: &[Expr]) -> AggregateCalls {
    let filter = |call| {
        let own = conditions_of(call)
            .iter()
            .filter(|test| !known.contains(test));
        Some(Expr::and(own.cloned())).filter(|own| own.as_bool() != Some(true))
    };
    calls
        .iter()
        .map(|(id, call)| (*id, call.clone().with_filter(filter(call))))
        .collect()
}

/// The calls that are needed, and the values of the others, if there are any: a call such as `min`
/// of a key is that key, and one that is not volatile has the result of an equal one before it.
pub(super) fn split_redundant(
    cx: &Cx,
    calls: &AggregateCalls,
    keys: &ColumnSet,
) -> Option<(AggregateCalls, Projection)> {
    let (mut earliest, mut needed, mut values) = (FxHashMap::default(), Vec::new(), Vec::new());
    let is_key = |arg: &Expr| arg.as_column().is_some_and(|id| keys.contains(id));
    for item @ (id, call) in calls {
        let twin = *earliest.entry(call).or_insert(*id);
        match (&call.args[..], &call.filter) {
            ([arg], None) if call.function.ignores_duplicates() && is_key(arg) => {
                values.push((*id, arg.clone().cast(call.data_type)));
            }
            _ if twin != *id && !call.is_volatile() => values.push((*id, columns(cx).expr(twin))),
            _ => needed.push(item),
        }
    }
    (!values.is_empty()).then(|| (needed.into_iter().cloned().collect(), values.into()))
}

/// The call over the rows below `inner` that gives what `call` does over its groups.
pub(super) fn rolled_up_call(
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

/// The value of each call for a group of one row.
pub(super) fn over_one_row(_: &Cx, calls: &AggregateCalls) -> Option<Projection> {
    let value = |(id, call): &(_, _)| Some((*id, of_one_row(call)?));
    calls.iter().map(value).collect()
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
