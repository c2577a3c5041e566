//! Runs queries over a folder of Parquet files on a Ballista cluster in this process, with Ruleplan.

#[path = "../support/cluster.rs"]
mod cluster;
#[path = "../support/parquet.rs"]
mod parquet;

use std::error::Error;
use std::path::PathBuf;

use clap::Parser;
use ruleplan_datafusion::Ruleplan;

/// Runs queries on a local Ballista cluster, with Ruleplan.
#[derive(Parser)]
struct Arguments {
    /// A folder with a file `NAME.parquet` or a subfolder `NAME` for each table.
    folder: PathBuf,
    /// The queries.
    #[arg(required = true)]
    sql: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    cluster::runtime()?.block_on(run(Arguments::parse()))
}

async fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let ruleplan = Ruleplan::default().on_report(|report| eprintln!("{report}"));
    let cluster = cluster::Cluster::start(ruleplan).await?;
    parquet::register_folder(&cluster.context, &arguments.folder).await?;
    for sql in &arguments.sql {
        let frame = cluster.context.sql(sql).await?;
        println!("{}", frame.clone().into_optimized_plan()?.display_indent());
        frame.show().await?;
    }
    Ok(())
}
