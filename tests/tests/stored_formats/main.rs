//! Files in the formats of each release, which every later release must read in the same way.
//! The folders are frozen: a new construct goes in a new release's folder.

mod catalogs;
mod plans;
mod second_syntax;
mod statistics;
mod syntax;

use ruleplan_engine::Database;
use rules::catalog::{Catalog, Relation};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored_formats");

fn model() -> Database {
    Database::open(format!("{FOLDER}/v0_1/model.json")).unwrap()
}

/// The rows of a query, and its plan.
fn run_in(database: &Database, sql: &str) -> (Vec<String>, String) {
    let planner = database.planner().unwrap().build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, database, sql).unwrap();
    let plan = rules::optimize(&planner, &mut cx, &query).unwrap().plan();
    let rows = database
        .executor()
        .run(&cx, &query.with_plan(plan))
        .unwrap();
    let cells = rows.iter().flatten().map(ToString::to_string).collect();
    (cells, rules::PlanText::new(&cx, plan).to_string())
}

#[test]
fn statistics_keep_their_values() {
    let Ok(Some(Relation::Table(sale))) = model().relation(&["shop", "sale"]) else {
        panic!("shop.sale is no table");
    };
    let statistics = sale.statistics();
    let columns = statistics.columns.iter().map(|column| {
        let [min, max] = [&column.min, &column.max]
            .map(|bound| bound.as_ref().map(ToString::to_string).unwrap_or_default());
        format!("{:?} {:?} {min}..{max}", column.distinct, column.nulls)
    });
    assert_eq!(statistics.rows, Some(5000.0));
    assert_eq!(
        columns.collect::<Vec<_>>(),
        [
            "Some(5000.0) Some(0.0) 1..5000",
            "Some(2.0) None north..south",
            "None None -0.50..99.99",
            "None Some(7.0) 2024-01-31..",
            "None None ..2024-01-31 08:00:00",
            "None None false..true",
        ]
    );
}

#[test]
fn a_model_keeps_its_schemas_and_views() {
    let sql = "select id, note, r_name from big join notes.note using (shop) join region on r_regionkey = id";
    assert_eq!(run_in(&model(), sql).0, ["3", "new", "EUROPE"]);
}

#[test]
fn a_model_keeps_its_materialized_views() {
    let (cells, plan) = run_in(
        &model(),
        "select shop, sum(total) from sale group by shop order by shop",
    );
    assert_eq!(cells, ["north", "15.00", "south", "99.99"]);
    assert!(
        plan.contains("totals") && !plan.contains("Aggregate"),
        "{plan}"
    );
}
