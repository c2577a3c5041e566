//! Sends a workload's `cases.jsonl` from DataFusion through `ruleplan-substrait` and back, and fails
//! if that changes the rows, names or types of a case that survives the trip without Ruleplan.

#[path = "../support/rows.rs"]
mod rows;
#[path = "../support/substrait.rs"]
mod substrait;

use std::error::Error;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use datafusion::dataframe::DataFrameWriteOptions;
use datafusion::prelude::{CsvReadOptions, SessionConfig, SessionContext};
use datafusion::sql::sqlparser::ast::Statement;
use datafusion::sql::sqlparser::{self, dialect::GenericDialect};
use serde_json::{Value, from_value};
use substrait::{Case, ROUTES, RoundTrip};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Checks that optimizing Substrait plans keeps the results of a workload.
#[derive(Parser)]
struct Arguments {
    /// A folder with `schema.sql`, `data/TABLE.csv` and `cases.jsonl`.
    folder: PathBuf,
    /// Runs only the cases whose names contain this, and prints their plans before and after.
    #[arg(long)]
    only: Option<String>,
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let Arguments { folder, only } = Arguments::parse();
    let mut trip = RoundTrip::new(load(&folder).await?).await?;
    let mut cases = cases(&folder)?;
    if let Some(only) = only {
        cases.retain(|case| case.name.contains(&only));
        trip.prints_plans = true;
    }
    let (mut ran, mut faults) = (0, 0);
    for route in ROUTES {
        let tally = trip.check(&cases, route).await;
        println!("{route:?}: {tally}");
        (ran, faults) = (ran + tally.ran, faults + tally.faults.len());
    }
    Ok(ExitCode::from(u8::from(ran == 0 || faults > 0)))
}

fn read(folder: &Path, name: &str) -> Result<String> {
    let path = folder.join(name);
    Ok(read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?)
}

fn cases(folder: &Path) -> Result<Vec<Case>> {
    let case = |line: serde_json::Result<Value>| {
        let mut line = line?;
        Ok(Case {
            name: from_value(line["name"].take())?,
            sql: from_value(line["sql"].take())?,
            rows: from_value(line["rows"].take())?,
            ordered: from_value(line["ordered"].take())?,
        })
    };
    serde_json::Deserializer::from_str(&read(folder, "cases.jsonl")?)
        .into_iter()
        .map(case)
        .collect()
}

async fn load(folder: &Path) -> Result<SessionContext> {
    let context = SessionContext::new_with_config(SessionConfig::new().with_target_partitions(1));
    for statement in
        sqlparser::parser::Parser::parse_sql(&GenericDialect, &read(folder, "schema.sql")?)?
    {
        let Statement::CreateTable(mut table) = statement else {
            continue;
        };
        // Substrait carries no keys, and DataFusion refuses foreign ones.
        table.constraints.clear();
        context.sql(&table.to_string()).await?;
        let name = table.name.to_string();
        let schema = context.table_provider(&name).await?.schema();
        let csv = folder.join("data").join(&name).with_extension("csv");
        if csv.exists() {
            let options = CsvReadOptions::new().schema(&schema);
            let rows = context.read_csv(csv.display().to_string(), options).await?;
            rows.write_table(&name, DataFrameWriteOptions::new())
                .await?;
        }
    }
    Ok(context)
}
