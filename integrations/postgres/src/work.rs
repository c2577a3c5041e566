//! The work of a server's operators. Most of it is to send statements and rows.

use planner_runtime::{Cx, Operator, Plan, Providers, Stream, Streaming};
use ruleplan_engine::pushdown::{register_work, sort_steps, work_inside};
use ruleplan_engine::source_of;
use rules::algebra::{OutputColumns, Scan};
use rules::cost::{OwnWork, Summary, Work};
use rules::estimate::{DistinctCount, RowCount};
use rules::lookup::LookupJoin;
use rules::physical::{IndexScan, JoinKey, SeekScan, TableScan};
use rules::properties::{ColumnOrigins, RowBounds};
use rules::scalar::Expr;

use crate::PostgresSource;
use crate::convention::{
    FromPostgres, PostgresAggregate, PostgresApply, PostgresFilter, PostgresJoin, PostgresLimit,
    PostgresLookupJoin, PostgresProject, PostgresScan, PostgresSort,
};
use crate::lookup::{self, BATCH_ROWS};

/// The steps to read one row from its text.
const TRANSFER_STEPS: f64 = 3.0;
/// The steps of a round trip, and of planning a statement.
const STATEMENT_STEPS: f64 = 1000.0;
/// The steps to write a key into a statement, and for the server to search by it.
const KEY_STEPS: f64 = 10.0;
/// An estimate of very few rows is often too low, so a statement that cannot send more is preferred.
const DOUBTED_ROWS: f64 = 10.0;

pub(crate) fn providers(providers: &mut Providers) {
    register_work::<PostgresScan>(providers);
    register_work::<PostgresFilter>(providers);
    register_work::<PostgresProject>(providers);
    register_work::<PostgresSort>(providers);
    register_work::<PostgresAggregate>(providers);
    register_work::<PostgresLimit>(providers);
    providers.on::<OwnWork, PostgresJoin>(|cx, join, _| {
        let [left, right, output] =
            [join.input(0), join.input(1), join.plan()].map(|own| rows(cx, own));
        let [own, other] = [0, 1].map(|side| cx.ask(join.input(side), OutputColumns));
        let steps = match join
            .on
            .iter()
            .any(|condition| JoinKey::of(condition, &own, &other).is_some())
        {
            // It may hash both sides, or search the larger.
            true => (left + right).min(sort_steps(left.min(right), left.max(right))),
            false => left * right,
        };
        work_inside(output, steps + output)
    });
    providers.on::<OwnWork, PostgresApply>(|cx, apply, ask| {
        work_inside(rows(cx, apply.plan()), ask.delegate().cpu)
    });
    providers.on::<OwnWork, FromPostgres>(|cx, converter, _| {
        let (sent, bounds) = (
            Summary::of(cx, converter.plan()),
            cx.ask(converter.plan(), RowBounds),
        );
        let doubt = bounds
            .max
            .map_or(DOUBTED_ROWS, |most| DOUBTED_ROWS.min(most as f64));
        transfer(Summary::new(sent.rows + doubt, sent.width), 1.0)
    });
    // The server may do all its work before the first row, unless a limit tells it otherwise.
    providers.on::<Streaming, FromPostgres>(|_, _, _| Stream::BLOCKING);
    providers.on::<Streaming, PostgresLookupJoin>(|_, _, _| Stream::BLOCKING);
    providers.on::<OwnWork, PostgresLookupJoin>(|cx, join, _| {
        let (left, right) = (
            Summary::of(cx, join.input(0)),
            Summary::of(cx, join.input(1)),
        );
        let keys = lookup::keys(cx, &join.server, &join.on, [join.input(0), join.input(1)]);
        let searched = keys.iter().flat_map(|key| key[1].columns()).collect();
        let values = cx.ask(join.input(1), DistinctCount(searched)).max(1.0);
        let batches = (left.rows / BATCH_ROWS as f64).ceil().max(1.0);
        let fetched = right.rows * (left.rows / values).min(batches);
        let mut work = transfer(Summary::new(fetched, right.width), batches);
        let output = rows(cx, join.plan());
        (work.rows, work.cpu) = (
            work.rows + output,
            work.cpu + KEY_STEPS * left.rows + output,
        );
        if !keys
            .iter()
            .any(|key| is_indexed(cx, join.input(1), &key[1]))
        {
            let stored = stored_rows(cx, join.input(1));
            work.cpu += (batches - 1.0) * work_inside(stored, 2.0 * stored).cpu;
        }
        work
    });
    outside::<TableScan>(providers);
    outside::<IndexScan>(providers);
    outside::<SeekScan>(providers);
    providers.on::<OwnWork, LookupJoin>(|cx, join, ask| {
        let scan = cx.original(join.input(1)).get::<Scan>();
        match scan.and_then(|scan| whole_table(cx, &scan)) {
            Some(mut work) => {
                work.cpu += STATEMENT_STEPS * rows(cx, join.input(0)) + ask.delegate().cpu;
                work.rows += ask.delegate().rows;
                work
            }
            None => ask.delegate(),
        }
    });
}

fn rows(cx: &Cx, plan: Plan) -> f64 {
    cx.ask(plan, RowCount)
}

fn transfer(sent: Summary, statements: f64) -> Work {
    let steps = STATEMENT_STEPS * statements + TRANSFER_STEPS * sent.rows;
    Work::new(sent.rows, steps).with_network(sent.bytes())
}

/// The standard scans can read a server's table too. They do nothing better than its own operators,
/// which are not told of indexes, so each is charged for the whole table, and more.
fn outside<T: Operator>(providers: &mut Providers) {
    providers.on::<OwnWork, T>(|cx, node, ask| {
        let scan = node.erased().get::<Scan>();
        scan.and_then(|scan| whole_table(cx, &scan))
            .unwrap_or_else(|| ask.delegate())
    });
    providers.on::<Streaming, T>(|_, node, ask| {
        let scan = node.erased().get::<Scan>();
        match scan.is_some_and(|scan| source_of::<PostgresSource>(&scan.table).is_some()) {
            true => Stream::BLOCKING,
            false => ask.delegate(),
        }
    });
}

fn whole_table(cx: &Cx, scan: &Scan) -> Option<Work> {
    source_of::<PostgresSource>(&scan.table)?;
    let table = Summary::of(cx, cx.add(scan.clone(), []));
    let mut work = transfer(table, 2.0);
    (work.rows, work.cpu) = (
        2.0 * work.rows,
        work.cpu + sort_steps(table.rows, table.rows),
    );
    Some(work)
}

fn is_indexed(cx: &Cx, plan: Plan, key: &Expr) -> bool {
    let origins = key.as_column().map(|id| cx.ask(plan, ColumnOrigins(id)));
    origins.iter().flatten().any(|origin| {
        let mut firsts = origin
            .table
            .indexes()
            .iter()
            .filter_map(|index| index.columns.first());
        !origin.derived && firsts.any(|first| first.0 == origin.position)
    })
}

/// The rows of all the plan's tables.
fn stored_rows(cx: &Cx, plan: Plan) -> f64 {
    match cx.original(plan).inputs() {
        [] => rows(cx, plan),
        inputs => inputs.iter().map(|input| stored_rows(cx, *input)).sum(),
    }
}
