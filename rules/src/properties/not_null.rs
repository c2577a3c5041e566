//! Which columns hold no NULL, and which hold NULLs that are worth dropping early.

use planner_runtime::{Cx, Metadata, Plan, Providers};

use super::null_rejection::case_results;
use super::{Renaming, inherit, inherit_through_marks, null_rejected, on_pairings, outputs};
use crate::algebra::{
    Aggregate, AggregateCalls, Except, Filter, GroupingSets, Intersect, Join, JoinKind, Limit,
    MarkApply, MarkJoin, Project, Scan, Union, Values, Window,
};
use crate::scalar::{AggregateCall, AggregateFunction, Conjuncts, Expr, ExprKind, WindowFunction};
use crate::{ColumnId, ColumnSet};

/// From this share of NULLs on, testing for them saves a join more than it costs.
const OFTEN: f64 = 0.25;

/// The output columns that are not NULL in any row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NotNullColumns;

impl Metadata for NotNullColumns {
    type Answer = ColumnSet;

    fn fallback(&self, _: &Cx, _: Plan) -> ColumnSet {
        ColumnSet::new()
    }
}

/// The columns for which a pushed `IS NOT NULL` would pay: it would reach an outer join that pads
/// them, or a table in which they are often NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WorthRejecting;

impl Metadata for WorthRejecting {
    type Answer = ColumnSet;

    fn fallback(&self, _: &Cx, _: Plan) -> ColumnSet {
        ColumnSet::new()
    }
}

/// Whether `expr` is not NULL in any row in which none of `not_null` is.
pub fn is_never_null(expr: &Expr, not_null: &ColumnSet) -> bool {
    let never_null = |input| is_never_null(input, not_null);
    match expr.kind() {
        ExprKind::Column(id) => not_null.contains(*id),
        ExprKind::Literal(value) => !value.is_null(),
        ExprKind::Is(_) | ExprKind::IsDistinctFrom | ExprKind::IsNotDistinctFrom => true,
        ExprKind::Coalesce => expr.inputs().iter().any(never_null),
        ExprKind::Case => case_results(expr.inputs()).all(never_null),
        ExprKind::Call(_) => false,
        _ => expr.inputs().iter().all(never_null),
    }
}

pub(super) fn register(providers: &mut Providers) {
    register_not_null(providers);
    register_worth_rejecting(providers);
}

fn register_not_null(providers: &mut Providers) {
    let of = |cx: &Cx, plan| cx.ask(plan, NotNullColumns);
    providers
        .on::<NotNullColumns, Scan>(|_, scan, _| {
            let declared = scan.table.columns();
            let required = scan
                .columns
                .iter()
                .filter(|column| !declared[column.position].nullable);
            required.map(|column| column.id).collect()
        })
        .on::<NotNullColumns, Values>(|_, values, _| {
            let is_full = |at: &usize| values.rows.iter().all(|row| !row[*at].is_null());
            (0..values.columns.len())
                .filter(is_full)
                .map(|at| values.columns[at])
                .collect()
        })
        .on::<NotNullColumns, Filter>(move |cx, filter, _| {
            let rejected =
                null_rejected(&filter.predicate).intersection(&outputs(cx, filter.plan()));
            of(cx, filter.input(0)).union(&rejected)
        })
        .on::<NotNullColumns, Project>(move |cx, project, _| {
            let input = of(cx, project.input(0));
            let items = project
                .items
                .iter()
                .filter(|(_, expr)| is_never_null(expr, &input));
            items.map(|(id, _)| *id).collect()
        })
        .on::<NotNullColumns, MarkJoin>(|cx, join, _| {
            marked(cx, join.inputs(), &join.on, &join.test, join.mark)
        })
        .on::<NotNullColumns, MarkApply>(|cx, join, _| {
            marked(cx, join.inputs(), &join.on, &join.test, join.mark)
        })
        .on::<NotNullColumns, Aggregate>(move |cx, aggregate, _| {
            let input = of(cx, aggregate.input(0));
            let calls = full_calls(&aggregate.calls, &input, aggregate.keys.is_empty());
            calls.union(&aggregate.keys.intersection(&input))
        })
        .on::<NotNullColumns, GroupingSets>(move |cx, grouping, _| {
            let input = of(cx, grouping.input(0));
            let mut columns = full_calls(
                &grouping.calls,
                &input,
                grouping.sets.iter().any(ColumnSet::is_empty),
            );
            let keys = grouping.keys.iter().filter(|key| {
                input.contains(key.input)
                    && grouping.sets.iter().all(|set| set.contains(key.output))
            });
            columns.extend(keys.map(|key| key.output).chain([grouping.set_index]));
            columns
        })
        .on::<NotNullColumns, Window>(move |cx, window, _| {
            use WindowFunction as F;
            let mut columns = of(cx, window.input(0));
            let counting = window.calls.iter().filter(|(_, call)| {
                matches!(
                    call.function,
                    F::RowNumber
                        | F::Rank
                        | F::DenseRank
                        | F::PercentRank
                        | F::CumeDist
                        | F::Aggregate(AggregateFunction::Count)
                )
            });
            columns.extend(counting.map(|(id, _)| *id));
            columns
        })
        .on::<NotNullColumns, Union>(move |cx, union, _| {
            let inputs = union.inputs().iter();
            inputs.fold(union.columns.to_set(), |all, &input| {
                all.intersection(&of(cx, input))
            })
        })
        .on::<NotNullColumns, Intersect>(move |cx, intersect, _| {
            let inputs = intersect.inputs().iter();
            inputs.fold(ColumnSet::new(), |any, &input| any.union(&of(cx, input)))
        });
    inherit::<NotNullColumns, Except>(providers);
    inherit::<NotNullColumns, Limit>(providers);
    on_pairings::<NotNullColumns>(providers, |cx, join| {
        let mut columns = ColumnSet::new();
        let mut keep = |input| {
            columns.union_with(&cx.ask(input, NotNullColumns));
            outputs(cx, input)
        };
        let mut whole = if join.kind.pads_left() {
            ColumnSet::new()
        } else {
            keep(join.left)
        };
        if join.kind.outputs_right() && !join.kind.pads_right() {
            whole.union_with(&keep(join.right));
        }
        if join.kind.needs_match() {
            columns.union_with(&null_rejected(join.on).intersection(&whole));
        }
        columns
    });
}

fn marked(cx: &Cx, inputs: &[Plan], on: &Conjuncts, test: &Conjuncts, mark: ColumnId) -> ColumnSet {
    let mut columns = cx.ask(inputs[0], NotNullColumns);
    let in_pairs = ColumnSet::union_of([
        &columns,
        &cx.ask(inputs[1], NotNullColumns),
        &null_rejected(on),
    ]);
    if test.iter().all(|item| is_never_null(item, &in_pairs)) {
        columns.insert(mark);
    }
    columns
}

fn full_calls(calls: &AggregateCalls, input: &ColumnSet, may_see_no_row: bool) -> ColumnSet {
    use AggregateFunction as F;
    let is_full = |call: &AggregateCall| match call.function {
        F::Count => true,
        // The sample variance of one row is NULL.
        F::VarSamp | F::StddevSamp | F::Custom(_) => false,
        _ => {
            !may_see_no_row
                && call.filter.is_none()
                && call.args.iter().all(|arg| is_never_null(arg, input))
        }
    };
    calls
        .iter()
        .filter(|(_, call)| is_full(call))
        .map(|(id, _)| *id)
        .collect()
}

fn register_worth_rejecting(providers: &mut Providers) {
    let of = |cx: &Cx, plan| cx.ask(plan, WorthRejecting);
    let less_rejected = |padded: ColumnSet, predicate: &Conjuncts| {
        if padded.is_empty() || predicate.is_never_true() {
            ColumnSet::new()
        } else if padded.intersects(predicate.columns()) {
            padded.difference(&null_rejected(predicate))
        } else {
            padded
        }
    };
    providers
        .on::<WorthRejecting, Scan>(|_, scan, _| {
            let statistics = scan.table.statistics();
            let is_often_null = |position| {
                let counts = statistics.column(position).nulls.zip(statistics.rows);
                counts.is_some_and(|(nulls, rows)| nulls > OFTEN * rows)
            };
            scan.columns
                .iter()
                .filter(|column| is_often_null(column.position))
                .map(|column| column.id)
                .collect()
        })
        .on::<WorthRejecting, Filter>(move |cx, filter, _| {
            less_rejected(of(cx, filter.input(0)), &filter.predicate)
        })
        .on::<WorthRejecting, Project>(move |cx, project, _| match of(cx, project.input(0)) {
            padded if padded.is_empty() => padded,
            padded => Renaming::of(&project.items).apply(&padded),
        })
        .on::<WorthRejecting, Aggregate>(move |cx, aggregate, _| {
            of(cx, aggregate.input(0)).intersection(&aggregate.keys)
        })
        .on::<WorthRejecting, Join>(move |cx, join, _| {
            let side = |at, is_padded| match is_padded {
                true => outputs(cx, join.input(at)),
                false => of(cx, join.input(at)),
            };
            let left = side(0, join.kind.pads_left());
            match join.kind {
                JoinKind::Anti | JoinKind::Single => left,
                JoinKind::Semi => less_rejected(left, &join.on),
                JoinKind::Inner => less_rejected(left.union(&side(1, false)), &join.on),
                _ => left.union(&side(1, join.kind.pads_right())),
            }
        });
    inherit_through_marks::<WorthRejecting>(providers);
}
