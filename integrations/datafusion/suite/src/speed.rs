//! Whole queries on Parquet files, planning included. It fails if any rows differ.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::time::Instant;

use cpu_time::ProcessTime;
use datafusion::physical_plan::collect;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::prelude::SessionContext;
use ruleplan_datafusion::{Ruleplan, save_statistics};
use rules::catalog::StatisticsFile;

use crate::compare::FallBacks;
use crate::rows::{same_rows, to_rows};
use crate::{Result, parquet, session};

/// Times every query of a workload without and with Ruleplan.
#[derive(clap::Args)]
pub struct Arguments {
    /// A folder with a file `NAME.parquet` or a subfolder `NAME` for each table.
    tables: PathBuf,
    /// A folder of `.sql` files, or a `cases.jsonl`.
    queries: PathBuf,
    /// A `stats.json` to use. If it is missing, it is collected first.
    #[arg(long)]
    statistics: Option<PathBuf>,
    /// How often each query is timed, after a run that warms up. The median counts.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Runs only the queries whose names end in one of these.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// A setting for the session with Ruleplan alone, as `NAME=VALUE`.
    #[arg(long)]
    set: Vec<String>,
    /// A setting for the session without Ruleplan alone.
    #[arg(long)]
    set_plain: Vec<String>,
    /// Prints each physical plan with what it did, in place of the times.
    #[arg(long)]
    explain: bool,
}

#[derive(serde::Deserialize)]
struct Query {
    name: String,
    sql: String,
}

/// Milliseconds in all, of CPU time, and until the physical plan was ready.
type Time = [f64; 3];

pub async fn run(arguments: Arguments) -> Result<()> {
    let (plain, fall_backs) = (SessionContext::new(), FallBacks::default());
    parquet::register_folder(&plain, &arguments.tables).await?;
    let mut ruleplan = fall_backs.watch(Ruleplan::default());
    if let Some(path) = &arguments.statistics {
        if !path.exists() {
            let start = Instant::now();
            save_statistics(&plain, path).await?;
            eprintln!("Collected the statistics in {:.1?}.", start.elapsed());
        }
        ruleplan = ruleplan.with_statistics(StatisticsFile::parse(&read_to_string(path)?)?);
    }
    let ours = session::with_ruleplan(&plain, ruleplan);
    for (context, settings) in [(&ours, &arguments.set), (&plain, &arguments.set_plain)] {
        for setting in settings {
            context.sql(&format!("SET {setting}")).await?;
        }
    }
    let mut queries = read_queries(&arguments.queries)?;
    let only = &arguments.only;
    queries.retain(|query| only.is_empty() || only.iter().any(|end| query.name.ends_with(end)));

    println!("| Query | DataFusion: ms (CPU, planning) | With Ruleplan | Speed-up (CPU) |");
    println!("| --- | ---: | ---: | ---: |");
    let (mut ratios, mut faults) = (Vec::new(), 0);
    for Query { name, sql } in &queries {
        let expected = match plain.sql(sql).await {
            Ok(frame) => frame.collect().await,
            Err(error) => Err(error),
        };
        let Ok(expected) =
            expected.inspect_err(|error| eprintln!("{name} fails without Ruleplan: {error}"))
        else {
            continue;
        };
        let found = async { ours.sql(sql).await?.collect().await }.await;
        let found = found.map_err(|error| format!("{name}: {error}"))?;
        if !same_rows(&to_rows(&found)?, &to_rows(&expected)?, false) {
            faults += 1;
            eprintln!("{name} gives other rows with Ruleplan");
        }
        if arguments.explain {
            explain(&plain, sql).await?;
            explain(&ours, sql).await?;
            continue;
        }
        let [before, after] = measure([&plain, &ours], sql, arguments.runs).await?;
        if let Some(reason) = fall_backs.take().first() {
            eprintln!("{name} falls back: {reason}");
        }
        let [a, b] = [before, after]
            .map(|[all, cpu, planning]| format!("{all:.1} ({cpu:.1}, {planning:.1})"));
        let ratio = [before[0] / after[0], before[1] / after[1]];
        println!("| {name} | {a} | {b} | {:.2} ({:.2}) |", ratio[0], ratio[1]);
        ratios.push((ratio, name));
    }
    ratios.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    if let Some(([least, _], name)) = ratios.first() {
        let [wall, cpu] = [0, 1].map(|clock| {
            let logs = ratios.iter().map(|(ratio, _)| ratio[clock].ln());
            (logs.sum::<f64>() / ratios.len() as f64).exp()
        });
        let slower = ratios
            .iter()
            .filter(|(ratio, _)| ratio[0] < 1.0 / 1.1)
            .count();
        println!(
            "\nGeometric mean of {} queries: {wall:.2} ({cpu:.2}).",
            ratios.len()
        );
        println!("Least: {least:.2}, {name}. More than 10% slower: {slower}.");
    }
    match faults {
        0 => Ok(()),
        _ => Err(format!("{faults} queries give other rows").into()),
    }
}

fn read_queries(path: &Path) -> Result<Vec<Query>> {
    if !path.is_dir() {
        let text = read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let cases = serde_json::Deserializer::from_str(&text).into_iter();
        return Ok(cases.collect::<serde_json::Result<_>>()?);
    }
    let mut queries = Vec::new();
    for entry in path.read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "sql") {
            let name = path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into();
            queries.push(Query {
                name,
                sql: read_to_string(&path)?,
            });
        }
    }
    queries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(queries)
}

/// The sessions take turns, so that a busy spell of the machine slows them alike.
async fn measure(contexts: [&SessionContext; 2], sql: &str, runs: u16) -> Result<[Time; 2]> {
    let mut samples: [Vec<Time>; 2] = Default::default();
    for _ in 0..runs {
        for (context, samples) in contexts.iter().zip(&mut samples) {
            let (wall, cpu) = (Instant::now(), ProcessTime::now());
            let plan = context.sql(sql).await?.create_physical_plan().await?;
            let planning = wall.elapsed();
            collect(plan, context.task_ctx()).await?;
            let times = [wall.elapsed(), cpu.elapsed(), planning];
            samples.push(times.map(|time| time.as_secs_f64() * 1e3));
        }
    }
    Ok(samples.map(|mut samples| {
        [0, 1, 2].map(|clock| {
            samples.sort_by(|a, b| a[clock].total_cmp(&b[clock]));
            samples[samples.len() / 2][clock]
        })
    }))
}

async fn explain(context: &SessionContext, sql: &str) -> Result<()> {
    let plan = context.sql(sql).await?.create_physical_plan().await?;
    collect(plan.clone(), context.task_ctx()).await?;
    println!(
        "{}",
        DisplayableExecutionPlan::with_metrics(&*plan).indent(false)
    );
    Ok(())
}
