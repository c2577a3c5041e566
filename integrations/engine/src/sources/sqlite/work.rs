//! The work of SQLite's operators. Most of a row's cost is to bring it out of the database.

use planner_runtime::{Cx, Operator, Plan, Providers, Stream, Streaming};
use rules::algebra::{OutputColumns, Scan};
use rules::cost::{OwnWork, Summary, Work};
use rules::lookup::{LookupJoin, LookupScan};
use rules::physical::{SeekScan, TableScan};
use rules::scalar::{CompareOp, Expr};

use super::SqliteSource;
use super::convention::{
    FromSqlite, SqliteAggregate, SqliteFilter, SqliteJoin, SqliteKeyedScan, SqliteLimit,
    SqliteProject, SqliteScan, SqliteSort,
};
use crate::pushdown::{register_work, sort_steps, work_inside};
use crate::source_of;

/// The steps to hand one row over.
const TRANSFER_STEPS: f64 = 1.5;
/// The steps to start a statement.
const STATEMENT_STEPS: f64 = 1000.0;

pub(super) fn providers(providers: &mut Providers) {
    register_work::<SqliteScan>(providers);
    register_work::<SqliteFilter>(providers);
    register_work::<SqliteProject>(providers);
    register_work::<SqliteSort>(providers);
    register_work::<SqliteAggregate>(providers);
    register_work::<SqliteLimit>(providers);
    providers.on::<OwnWork, SqliteJoin>(|cx, join, _| {
        let (inputs, output) = (join.inputs(), rows(cx, join.plan()));
        let (left, right) = (rows(cx, inputs[0]), rows(cx, inputs[1]));
        let steps = match join
            .on
            .iter()
            .any(|condition| equates_sides(cx, condition, inputs[0]))
        {
            _ if cx.original(inputs[1]).get::<SqliteKeyedScan>().is_some() => {
                sort_steps(left, right) + output
            }
            // SQLite builds an index where there is none.
            true => sort_steps(left + right, right) + output,
            false => left * right + output,
        };
        work_inside(output, steps)
    });
    providers.on::<OwnWork, SqliteKeyedScan>(|_, _, _| Work::default());
    providers.on::<OwnWork, FromSqlite>(|cx, converter, _| {
        let output = Summary::of(cx, converter.plan());
        Work::new(output.rows, TRANSFER_STEPS * output.rows).with_io(output.bytes())
    });
    providers.on::<OwnWork, SeekScan>(|cx, scan, ask| {
        // Only a filter inside SQLite spares any rows.
        match source_of::<SqliteSource>(&scan.table) {
            Some(_) => cx.ask(cx.add(TableScan::clone(&scan), []), OwnWork),
            None => ask.delegate(),
        }
    });
    providers.on::<OwnWork, LookupJoin>(|cx, join, ask| {
        let mut work = ask.delegate();
        let scan = cx.original(join.input(1)).get::<LookupScan>();
        if let Some((scan, source)) =
            scan.and_then(|scan| Some((scan, source_of::<SqliteSource>(&scan.fields().table)?)))
        {
            let mut key = scan
                .key
                .iter()
                .filter_map(|&column| scan.columns.position_of(column));
            if key.all(|position| source.is_searchable(&scan.table, position)) {
                work.cpu += STATEMENT_STEPS * rows(cx, join.input(0));
            } else {
                // The join reads the table and indexes it itself.
                let table = Summary::of(cx, cx.add(Scan::clone(&scan), []));
                work.startup = sort_steps(TRANSFER_STEPS * table.rows, table.rows);
                (work.cpu, work.io) = (work.cpu + work.startup, work.io + table.bytes());
            }
        }
        work
    });
    row_by_row::<SqliteScan>(providers);
    row_by_row::<SqliteFilter>(providers);
    row_by_row::<SqliteProject>(providers);
    row_by_row::<FromSqlite>(providers);
    providers.on::<Streaming, SqliteJoin>(|_, _, _| Stream::after(0.0));
}

fn row_by_row<T: Operator>(providers: &mut Providers) {
    providers.on::<Streaming, T>(|_, _, _| Stream::ROW_BY_ROW);
}

fn rows(cx: &Cx, plan: Plan) -> f64 {
    cx.ask(plan, rules::estimate::RowCount)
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
