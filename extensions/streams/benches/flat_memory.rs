//! Shows the process's peak memory as queries of streams go through more and more rows.
//! Argument: the number of rows. It needs Linux's `/proc`.

use std::time::{Duration, Instant};

use ruleplan_engine::Executor;
use ruleplan_streams::{Streams, stream_table};
use rules::catalog::{Schema, Table};
use rules::scalar::DataType;

const QUERIES: [(&str, &str); 4] = [
    (
        "tumble",
        "k, count(*) from events group by k, tumble(t, interval '1 minute')",
    ),
    (
        "hop",
        "k, count(*) from events group by k, hop(t, interval '20 s', interval '1 minute')",
    ),
    (
        "session",
        "k, count(*) from events group by k, session(t, interval '10 s')",
    ),
    (
        "join",
        "a.k from events a join events b on a.k = b.k and b.t > a.t and b.t < a.t + interval '10 s'",
    ),
];

fn peak_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    peak.unwrap_or("unknown").trim().to_owned()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let most = std::env::args()
        .find_map(|arg| arg.parse().ok())
        .unwrap_or(10_000_000);
    let events = Table::builder("events").column("t", DataType::Timestamp);
    let (events, tables) = (
        events.column("k", DataType::Integer).build()?,
        Schema::default(),
    );
    let planner = ruleplan_streams::extend_planner(rules::planner()).build()?;
    let executor = ruleplan_streams::extend_executor(Executor::new());
    for count in [most / 100, most / 10, most] {
        // 100 rows a second, of 1,000 keys, and up to 5 seconds out of order.
        let stream = stream_table(&events, "t", Duration::from_secs(5), move |_| {
            let mut rng = fastrand::Rng::with_seed(1);
            Ok(Box::new((0..count).map(move |at: i64| {
                let time = chrono::DateTime::from_timestamp_millis(at * 10 - rng.i64(0..5_000));
                Ok(vec![
                    time.map(|own| own.naive_utc()).into(),
                    rng.i64(0..1_000).into(),
                ])
            })))
        })?;
        let catalog = Streams::new(&tables).with_stream(stream);
        for (name, sql) in QUERIES {
            let (mut cx, start) = (planner.context(), Instant::now());
            let query = ruleplan_streams::bind(&cx, &catalog, &format!("select stream {sql}"))?;
            let plan = rules::optimize(&planner, &mut cx, &query)?.plan();
            let execution = executor.start(&cx);
            let mut rows = execution.query(&query.with_plan(plan))?;
            let output = rows.try_fold(0, |sum, row| row.map(|_| sum + 1))?;
            let (state, time) = (ruleplan_streams::peak_state(&execution), start.elapsed());
            println!("{name}: {count} rows in, {output} out, at most {state} kept, {time:.1?}");
        }
        println!("peak memory after {count} rows a query: {}", peak_memory());
    }
    Ok(())
}
