//! Streams, as their users see them.

mod batch;
mod plans;
mod verified;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use ruleplan_engine::{Executor, Row, memory_table};
use ruleplan_streams::{Streams, stream_table};
use rules::catalog::{Schema, Table, TableBuilder};
use rules::scalar::{DataType, Value};

fn events(name: &str) -> TableBuilder {
    let table = Table::builder(name).column("t", DataType::Timestamp);
    table
        .column("k", DataType::Integer)
        .column("v", DataType::Integer)
}

fn event(second: i64, k: Option<i64>, v: i64) -> Row {
    let time = chrono::DateTime::from_timestamp(second, 0).unwrap();
    vec![time.naive_utc().into(), k.into(), v.into()]
}

/// The table `names (k, name)`.
fn tables() -> Schema {
    let names = Table::builder("names").column("k", DataType::Integer);
    let rows =
        [(0, "zero"), (1, "one"), (1, "uno")].map(|(k, name)| vec![k.into(), Value::from(name)]);
    let names = memory_table(names.column("name", DataType::TEXT), rows.into());
    Schema::default().with_table(names.unwrap())
}

#[derive(Debug)]
struct Run {
    rows: Vec<Row>,
    /// How many rows of the streams had been read when each was output.
    read: Vec<usize>,
    late: u64,
    peak: usize,
}

/// Runs a query of the streams `a` and `b`.
fn run(
    sql: &str,
    streams: &[Vec<Row>; 2],
    lateness: u64,
) -> Result<Run, Box<dyn std::error::Error>> {
    let (tables, read) = (tables(), Arc::new(AtomicUsize::new(0)));
    let mut catalog = Streams::new(&tables);
    for (name, rows) in ["a", "b"].into_iter().zip(streams.clone()) {
        let (read, lateness) = (read.clone(), Duration::from_secs(lateness));
        catalog = catalog.with_stream(stream_table(
            &events(name).build()?,
            "t",
            lateness,
            move |_| {
                let read = read.clone();
                let count = move |_: &Row| _ = read.fetch_add(1, Ordering::Relaxed);
                Ok(Box::new(rows.clone().into_iter().inspect(count).map(Ok)))
            },
        )?);
    }
    let planner = ruleplan_streams::extend_planner(rules::planner()).build()?;
    let mut cx = planner.context();
    let query = ruleplan_streams::bind(&cx, &catalog, sql)?;
    let plan = rules::optimize(&planner, &mut cx, &query)?.plan();
    let executor = ruleplan_streams::extend_executor(Executor::new());
    let execution = executor.start(&cx);
    let rows = execution.query(&query.with_plan(plan))?;
    let rows = rows.map(|row| row.map(|row| (row, read.load(Ordering::Relaxed))));
    let (rows, read) = rows.collect::<Result<_, _>>()?;
    Ok(Run {
        rows,
        read,
        late: ruleplan_streams::late_rows(&execution),
        peak: ruleplan_streams::peak_state(&execution),
    })
}
