//! Runs a workload's `cases.jsonl` without and with Ruleplan, and fails if Ruleplan changes the
//! rows, names, types or nullability of any case that plain DataFusion gets right.

#[path = "../support/compare.rs"]
mod compare;
#[path = "../support/rows.rs"]
mod rows;
#[path = "../support/session.rs"]
mod session;

use std::error::Error;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use compare::{Answer, FallBacks, answer};
use datafusion::dataframe::DataFrameWriteOptions;
use datafusion::prelude::{CsvReadOptions, SessionContext};
use datafusion::sql::sqlparser::ast::{Statement, TableConstraint};
use datafusion::sql::sqlparser::{self, dialect::GenericDialect};
use rows::{Row, same_rows};
use ruleplan_datafusion::Ruleplan;

/// Checks that Ruleplan keeps the results of a workload.
#[derive(Parser)]
struct Arguments {
    /// A folder with `schema.sql`, `data/TABLE.csv` and `cases.jsonl`.
    folder: PathBuf,
    /// Runs only the cases whose names contain this, and prints their plans.
    #[arg(long)]
    only: Option<String>,
}

#[derive(serde::Deserialize)]
struct Case {
    name: String,
    sql: String,
    rows: Vec<Row>,
    ordered: bool,
}

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn Error>> {
    let Arguments { folder, only } = Arguments::parse();
    let (plain, fall_backs) = (load(&folder).await?, FallBacks::default());
    let ours = session::with_ruleplan(
        &plain,
        fall_backs.watch(Ruleplan::default().keeping_joins_below(0)),
    );

    let [mut cases, mut right, mut changed, mut fell_back, mut faults] = [0; 5];
    for case in
        serde_json::Deserializer::from_str(&read_to_string(folder.join("cases.jsonl"))?).into_iter()
    {
        let case: Case = case?;
        match &only {
            Some(only) if case.name.contains(only) => {
                print_plans([&plain, &ours], &case.sql).await?
            }
            Some(_) => continue,
            None => {}
        }
        cases += 1;
        let Ok(expected) = answer_or_panic(&plain, &case.sql).await else {
            continue;
        };
        if !same_rows(&expected.rows, &case.rows, case.ordered) {
            continue;
        }
        right += 1;
        let found = answer_or_panic(&ours, &case.sql).await;
        if let Some(reason) = fall_backs.take().first() {
            println!("{}: fell back: {reason}", case.name);
            fell_back += 1;
        }
        changed += usize::from(
            found
                .as_ref()
                .is_ok_and(|found| found.shape != expected.shape),
        );
        if let Err(fault) = found.and_then(|found| judge(&found, &expected, &case)) {
            println!("{}: FAULT: {fault}", case.name);
            faults += 1;
        }
    }
    println!(
        "{cases} cases, of which DataFusion gets {right} right. Of these, Ruleplan changed the \
         plan of {changed}, fell back on {fell_back}, and got {faults} wrong."
    );
    Ok(if faults == 0 && right > 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn judge(found: &Answer, expected: &Answer, case: &Case) -> Result<(), String> {
    if found.columns != expected.columns {
        Err(format!(
            "the columns are {:?}, not {:?}",
            found.columns, expected.columns
        ))
    } else if !same_rows(&found.rows, &case.rows, case.ordered) {
        Err(format!(
            "{} rows, which are not the {} expected",
            found.rows.len(),
            case.rows.len()
        ))
    } else {
        Ok(())
    }
}

/// In a task of its own, so that a panic ends only this case.
async fn answer_or_panic(context: &SessionContext, sql: &str) -> Result<Answer, String> {
    let (context, sql) = (context.clone(), sql.to_owned());
    let task = tokio::spawn(async move { answer(&context, &sql).await });
    task.await
        .map_err(|panic| panic.to_string())?
        .map_err(|error| error.to_string())
}

async fn print_plans(contexts: [&SessionContext; 2], sql: &str) -> datafusion::error::Result<()> {
    println!("{sql}\n");
    for context in contexts {
        println!(
            "{}\n",
            context
                .sql(sql)
                .await?
                .into_optimized_plan()?
                .display_indent()
        );
    }
    Ok(())
}

async fn load(folder: &Path) -> Result<SessionContext, Box<dyn Error>> {
    let (context, path) = (SessionContext::new(), folder.join("schema.sql"));
    let schema = read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    for statement in sqlparser::parser::Parser::parse_sql(&GenericDialect, &schema)? {
        let Statement::CreateTable(mut table) = statement else {
            continue;
        };
        // DataFusion refuses foreign keys.
        table
            .constraints
            .retain(|constraint| !matches!(constraint, TableConstraint::ForeignKey(_)));
        context.sql(&table.to_string()).await?;
        let name = table.name.to_string();
        let schema = context.table_provider(&name).await?.schema();
        let csv = folder.join("data").join(&name).with_extension("csv");
        if csv.exists() {
            let rows = context.read_csv(
                csv.display().to_string(),
                CsvReadOptions::new().schema(&schema),
            );
            rows.await?
                .write_table(&name, DataFrameWriteOptions::new())
                .await?;
        }
    }
    Ok(context)
}
