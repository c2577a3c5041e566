//! Tests against servers that they start. `.ci/postgres` installs PostgreSQL and runs them.

mod catalog;
mod connections;
mod lookups;
mod meaning;
mod readme;
mod server;

use ruleplan_engine::{Database, OpenOptions, Row};
use rules::scalar::Value;

type Failure = Box<dyn std::error::Error>;

fn open(address: &str) -> Result<Database, ruleplan_engine::Error> {
    ruleplan_postgres::register(OpenOptions::new()).open(address)
}

/// Plans a query, and hands over its plan as text and an execution of it.
fn planned<T>(
    database: &Database,
    sql: &str,
    run: impl FnOnce(String, ruleplan_engine::Execution<'_>, &rules::Query) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let planner = database.planner()?.build()?;
    let mut cx = planner.context();
    let query = ruleplan_sql::bind_statement(&cx, database, sql, &[])?;
    let query = query.with_plan(rules::optimize(&planner, &mut cx, &query)?.plan());
    let plan = rules::PlanText::new(&cx, query.plan).to_string();
    run(plan, database.executor().start(&cx), &query)
}

fn spell(rows: &[Row]) -> String {
    let row = |row: &Row| {
        row.iter()
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join(",")
    };
    rows.iter().map(row).collect::<Vec<_>>().join("; ")
}

/// The plan and the rows.
fn run(database: &Database, sql: &str) -> Result<(String, String), Failure> {
    run_with(database, sql, &[])
}

fn run_with(database: &Database, sql: &str, values: &[Value]) -> Result<(String, String), Failure> {
    planned(database, sql, |plan, execution, query| {
        let rows: Result<Vec<_>, _> = execution.with_values(values).query(query)?.collect();
        Ok((plan, spell(&rows?)))
    })
}

#[track_caller]
fn assert_fails<T>(result: Result<T, impl ToString>, part: &str) -> String {
    let message = result.err().expect("it should fail").to_string();
    assert!(message.contains(part), "{message}");
    message
}

/// Asserts the rows, and that one statement gives them.
#[track_caller]
fn assert_pushed(database: &Database, sql: &str, expected: &str) -> String {
    let (plan, rows) = run(database, sql).unwrap();
    assert!(plan.starts_with("FromPostgres"), "{plan}");
    assert_eq!(rows, expected, "{plan}");
    plan
}
