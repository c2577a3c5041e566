//! Values that are equal but not identical give the same rows with and without rewrites.

use std::path::Path;

use planner_runtime::{Driver, PlannerBuilder};
use ruleplan_engine::{Database, Error, Row};
use rules::scalar::Value;
use serde_json::Value as Json;

type Setup = fn(PlannerBuilder) -> PlannerBuilder;

const SETUPS: [Setup; 3] = [
    |planner| planner,
    |planner| planner.driver(Driver::Iterative),
    PlannerBuilder::required_only,
];

fn database() -> Database {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/end_to_end/equal_values");
    Database::open(&folder).unwrap()
}

fn run(database: &Database, setup: Setup, sql: &str) -> Result<Vec<Row>, Error> {
    let planner = setup(database.planner().unwrap()).build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, database, sql).unwrap();
    let plan = rules::optimize(&planner, &mut cx, &query).unwrap().plan();
    database.executor().run(&cx, &query.with_plan(plan))
}

fn sorted(rows: impl Iterator<Item = Json>) -> Vec<String> {
    let mut lines: Vec<_> = rows.map(|row| row.to_string()).collect();
    lines.sort();
    lines
}

#[test]
fn each_case_gives_its_rows() {
    let database = database();
    let as_json = |value: &Value| match value {
        Value::Null => Json::Null,
        Value::Int(number) => (*number).into(),
        other => other.to_string().into(),
    };
    for line in include_str!("equal_values/cases.jsonl").lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let expected = sorted(case["rows"].as_array().unwrap().iter().cloned());
        for setup in SETUPS {
            let rows = run(&database, setup, case["sql"].as_str().unwrap()).unwrap();
            let rows = sorted(rows.iter().map(|row| row.iter().map(as_json).collect()));
            assert_eq!(rows, expected, "{}: {}", case["name"], case["why"]);
        }
    }
}

#[test]
fn a_second_row_is_an_error_for_an_outer_row_that_it_decides() {
    let sql = "SELECT count(*) FROM lease l JOIN inspection i ON i.id = l.id
        WHERE l.id = (SELECT id FROM offer)";
    for setup in SETUPS {
        assert!(matches!(
            run(&database(), setup, sql),
            Err(Error::SecondRow)
        ));
    }
}
