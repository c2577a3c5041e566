//! Runs a query over a folder of Parquet files, without and with Ruleplan, and prints both plans
//! and both times.

#[path = "../support/parquet.rs"]
mod parquet;
#[path = "../support/session.rs"]
mod session;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::prelude::SessionContext;
use ruleplan_datafusion::Ruleplan;

/// Runs a query without and with Ruleplan.
#[derive(Parser)]
struct Arguments {
    /// A folder with a file `NAME.parquet` or a subfolder `NAME` for each table.
    folder: PathBuf,
    /// The query.
    sql: String,
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = run(Arguments::parse())
        .await
        .inspect_err(|error| eprintln!("error: {error}"));
    result.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn run(Arguments { folder, sql }: Arguments) -> Result<(), Box<dyn Error>> {
    let plain = SessionContext::new();
    parquet::register_folder(&plain, &folder).await?;
    let ruleplan = Ruleplan::default().on_report(|report| eprintln!("{report}"));
    let ours = session::with_ruleplan(&plain, ruleplan);

    // Otherwise the first of the two would pay for reading the files into the system's cache.
    plain.sql(&sql).await?.collect().await?;
    let mut rows = Vec::new();
    for (title, context) in [("DataFusion", &plain), ("With Ruleplan", &ours)] {
        let start = Instant::now();
        rows = context.sql(&sql).await?.collect().await?;
        let time = start.elapsed();
        let plan = context.sql(&sql).await?.into_optimized_plan()?;
        println!("{title}: {time:.1?}\n{}\n", plan.display_indent());
    }
    println!("{}", pretty_format_batches(&rows)?);
    Ok(())
}
