//! Runs SQL over the engine's sources.

mod csv;
mod dumps;
mod eras;
mod expressions;
mod growth;
mod joins;
mod materialized;
mod opening;
mod operators;
mod queries;
mod recursion;
mod sources;
mod sqlite;
mod sqlite_files;
mod statements;
mod table_functions;
mod types;
mod values;
mod writes;

use planner_runtime::PlannerBuilder;
use ruleplan_engine::{Database, Row};
use rules::PlanText;
use tempfile::TempDir;

type Failure = Box<dyn std::error::Error>;

/// A folder that holds the given files.
fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

/// Rows as `1,a; 2,NULL`.
fn spell(rows: &[Row]) -> String {
    let row = |row: &Row| {
        row.iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(",")
    };
    rows.iter().map(row).collect::<Vec<_>>().join("; ")
}

/// The plan that a planner makes, and its rows.
fn run_with(
    database: &Database,
    planner: PlannerBuilder,
    sql: &str,
) -> Result<(String, String), Failure> {
    let planner = planner.build()?;
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, database, sql)?;
    let plan = rules::optimize(&planner, &mut cx, &query)?.plan();
    let rows = database.executor().run(&cx, &query.with_plan(plan))?;
    Ok((PlanText::new(&cx, plan).to_string(), spell(&rows)))
}

fn run(database: &Database, sql: &str) -> Result<(String, String), Failure> {
    run_with(database, database.planner()?, sql)
}

/// The rows of the logical plan, just as it is bound.
fn run_bound(database: &Database, sql: &str) -> Result<String, Failure> {
    let cx = rules::new_cx();
    Ok(spell(
        &database
            .executor()
            .run(&cx, &ruleplan_sql::bind(&cx, database, sql)?)?,
    ))
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Failure>, message: &str) {
    let error = result.expect_err(message).to_string();
    assert!(error.contains(message), "expected {message:?} in {error:?}");
}
