//! The work of SQLite's operators. Most of a row's cost is to bring it out of the database.

use planner_runtime::{Cx, Operator, Plan, Providers};
use rules::algebra::OutputColumns;
use rules::cost::{OwnWork, Summary, Work};
use rules::scalar::{CompareOp, Expr};

use super::convention::{
    FromSqlite, SqliteAggregate, SqliteFilter, SqliteJoin, SqliteLimit, SqliteProject, SqliteScan,
    SqliteSort,
};

/// What a step inside SQLite takes, beside one of an iterator.
const INSIDE: f64 = 0.1;
/// The steps to hand one row over.
const TRANSFER_STEPS: f64 = 1.5;

pub(super) fn providers(providers: &mut Providers) {
    inside::<SqliteScan>(providers, |_, _, _, output| output);
    inside::<SqliteFilter>(providers, |cx, _, inputs, _| rows(cx, inputs[0]));
    inside::<SqliteProject>(providers, |_, _, _, output| output);
    inside::<SqliteSort>(providers, |_, _, _, output| sorting(output, output));
    inside::<SqliteAggregate>(providers, |cx, _, inputs, output| {
        sorting(rows(cx, inputs[0]), output)
    });
    inside::<SqliteLimit>(providers, |cx, _, inputs, output| {
        sorting(rows(cx, inputs[0]), output)
    });
    inside::<SqliteJoin>(providers, |cx, join, inputs, output| {
        let (left, right) = (rows(cx, inputs[0]), rows(cx, inputs[1]));
        match join
            .on
            .iter()
            .any(|condition| equates_sides(cx, condition, inputs[0]))
        {
            // SQLite builds an index where there is none.
            true => sorting(left + right, right) + output,
            false => left * right + output,
        }
    });
    providers.on::<OwnWork, FromSqlite>(|cx, converter, _| {
        let output = Summary::of(cx, converter.plan());
        Work::new(output.rows, TRANSFER_STEPS * output.rows).with_io(output.bytes())
    });
}

/// Registers an operator's steps, given its inputs and the rows that it outputs.
fn inside<T: Operator>(providers: &mut Providers, steps: fn(&Cx, &T, &[Plan], f64) -> f64) {
    providers.on::<OwnWork, T>(move |cx, node, _| {
        let output = rows(cx, node.plan());
        Work::new(
            INSIDE * output,
            INSIDE * steps(cx, &node, node.inputs(), output),
        )
    });
}

fn rows(cx: &Cx, plan: Plan) -> f64 {
    cx.ask(plan, rules::estimate::RowCount)
}

/// The steps to put `rows` into a tree that holds `kept`.
fn sorting(rows: f64, kept: f64) -> f64 {
    rows * (kept + 2.0).log2()
}

fn equates_sides(cx: &Cx, condition: &Expr, left: Plan) -> bool {
    let Some((CompareOp::Eq, a, b)) = condition.as_comparison() else {
        return false;
    };
    let left = cx.ask(left, OutputColumns);
    a.as_column()
        .zip(b.as_column())
        .is_some_and(|(a, b)| left.contains(a) != left.contains(b))
}
