//! Queries whose rows PostgreSQL 15 gave, under each way of planning, from CSV and from SQLite.
//!
//! A case in `queries/*.txt` is a line of SQL, a line `----`, `---- ordered` or `---- fails`, and
//! then the rows or a part of the error's message.

use std::path::{Path, PathBuf};

use planner_runtime::{Driver, PlannerBuilder};
use ruleplan_engine::{Database, Row};
use rules::catalog::{Catalog, Relation};
use rules::scalar::Value;
use rusqlite::types;

use crate::Failure;

fn here() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engine/queries")
}

fn harbour() -> Database {
    Database::open(here().join("harbour")).unwrap()
}

/// Checks every case, without planning if `configure` gives nothing.
fn check(database: &Database, configure: impl FnOnce(PlannerBuilder) -> Option<PlannerBuilder>) {
    let planner = configure(database.planner().unwrap()).map(|planner| planner.build().unwrap());
    let run = |sql: &str| -> Result<Vec<Row>, Failure> {
        let mut cx = planner
            .as_ref()
            .map_or_else(rules::new_cx, |planner| planner.context());
        let mut query = ruleplan_sql::bind(&cx, database, sql)?;
        if let Some(planner) = &planner {
            let required = query.required_traits(&cx);
            query = query.with_plan(planner.run(&mut cx, query.plan, required)?.plan());
        }
        Ok(database.executor().run(&cx, &query)?)
    };
    let files = here()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    let (mut cases, mut wrong) = (0, Vec::new());
    for text in files.map(|path| std::fs::read_to_string(path).unwrap()) {
        for case in text.split("\n\n") {
            let [sql, kind, expected @ ..] = &case.lines().collect::<Vec<_>>()[..] else {
                panic!("not a case: {case}")
            };
            let found = run(sql).map(|rows| spell(&rows, *kind == "---- ordered"));
            let is_right = match (&found, *kind == "---- fails") {
                (Ok(rows), false) => rows == expected,
                (Err(error), true) => error.to_string().contains(expected[0]),
                _ => false,
            };
            if !is_right {
                wrong.push(format!(
                    "{sql}\n  expected {expected:?}\n  found {:?}",
                    found.map_err(|error| error.to_string())
                ));
            }
            cases += 1;
        }
    }
    assert!(
        cases > 0 && wrong.is_empty(),
        "{} of {cases} are wrong:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
}

fn spell(rows: &[Row], is_ordered: bool) -> Vec<String> {
    let cell = |value: &Value| match value.to_f64() {
        Some(number)
            if matches!(value, Value::Decimal(_) | Value::Double(_)) && number.abs() < 1e9 =>
        {
            let ten_digits: f64 = format!("{number:.9e}").parse().unwrap();
            (ten_digits + 0.0).to_string()
        }
        _ => value.to_string(),
    };
    let mut rows: Vec<_> = rows
        .iter()
        .map(|row| row.iter().map(cell).collect::<Vec<_>>().join(" | "))
        .collect();
    if !is_ordered {
        rows.sort();
    }
    rows
}

/// The same tables and views, in a SQLite file.
fn sqlite_copy(folder: &Path) -> Database {
    let (original, path) = (harbour(), folder.join("harbour.db"));
    let connection = rusqlite::Connection::open(&path).unwrap();
    let schema = std::fs::read_to_string(here().join("harbour/schema.sql")).unwrap();
    connection.execute_batch(&schema).unwrap();
    let mut views = Vec::new();
    for name in original.relation_names() {
        if let Some(Relation::View(view)) = original.relation(&[&name]).unwrap() {
            views.push(view);
            continue;
        }
        let cx = rules::new_cx();
        let all = ruleplan_sql::bind(&cx, &original, &format!("select * from {name}")).unwrap();
        for row in original.executor().run(&cx, &all).unwrap() {
            let cells = row.iter().map(|value| match value {
                Value::Null => types::Value::Null,
                Value::Boolean(value) => (*value).into(),
                other => other.to_string().into(),
            });
            let insert = format!(
                "INSERT INTO {name} VALUES ({})",
                vec!["?"; row.len()].join(", ")
            );
            connection
                .execute(&insert, rusqlite::params_from_iter(cells))
                .unwrap();
        }
    }
    views
        .into_iter()
        .fold(Database::open(path).unwrap(), Database::with_view)
}

#[test]
fn as_they_are_bound() {
    check(&harbour(), |_| None);
}

#[test]
fn with_required_rules_only() {
    check(&harbour(), |planner| Some(planner.required_only()));
}

#[test]
fn with_the_default_driver() {
    check(&harbour(), Some);
}

#[test]
fn with_the_iterative_driver() {
    check(&harbour(), |planner| {
        Some(planner.driver(Driver::Iterative))
    });
}

#[test]
fn from_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    let database = sqlite_copy(folder.path());
    check(&database, Some);
    check(&database, |planner| Some(planner.driver(Driver::Iterative)));
}
