//! A small shop, and ways to look at the plans of its queries.

use planner_runtime::{Cx, Outcome, Plan, PlannerBuilder};
use rules::catalog::{Schema, StatisticsFile, TableBuilder};
use rules::{PlanText, Query};

const SCHEMA: &str = "
    create table days (day int primary key, year int not null, month int not null);
    create table customers (id int primary key, name varchar(30), city varchar(30), region int not null);
    create table parts (id int primary key, name varchar(30), size int not null);
    create table supplies (part int not null, supplier int not null, cost int, primary key (part, supplier));
    create table orders (id int primary key, customer int, day int not null, total int not null);
    create table items (order_id int not null, part int not null, supplier int not null, quantity int not null);
    create table emp (id int primary key, mgr int);";

const STATISTICS: &str = r#"{"tables": {
    "days": {"rows": 73000, "columns": {
        "year": {"distinct": 200, "min": 1900, "max": 2099}, "month": {"distinct": 12, "min": 1, "max": 12}}},
    "customers": {"rows": 10000, "columns": {
        "name": {"distinct": 5000}, "city": {"distinct": 100, "nulls": 2000}, "region": {"distinct": 5}}},
    "parts": {"rows": 2000, "columns": {"size": {"distinct": 50, "min": 1, "max": 50}}},
    "supplies": {"rows": 8000, "columns": {"part": {"distinct": 2000}, "supplier": {"distinct": 100}}},
    "orders": {"rows": 100000, "columns": {
        "customer": {"distinct": 10000}, "day": {"distinct": 1825}, "total": {"distinct": 1000, "min": 1, "max": 1000}}},
    "items": {"rows": 400000, "columns": {
        "order_id": {"distinct": 100000}, "part": {"distinct": 2000}, "supplier": {"distinct": 100},
        "quantity": {"distinct": 10, "min": 1, "max": 10}}}}}"#;

pub fn shop() -> Schema {
    shop_with(|_, table| table)
}

/// The shop, with each table changed by `edit`, which gets its name.
pub fn shop_with(edit: impl Fn(&str, TableBuilder) -> TableBuilder) -> Schema {
    let statistics = StatisticsFile::parse(STATISTICS).unwrap();
    let plain = ruleplan_sql::read_schema(SCHEMA).unwrap();
    plain.tables().fold(Schema::default(), |schema, table| {
        let builder = table.to_builder().statistics(statistics.for_table(table));
        schema.with_table(edit(table.name(), builder).build().unwrap())
    })
}

pub struct Planned {
    pub cx: Cx,
    pub query: Query,
    pub outcome: Outcome,
}

pub fn plan(planner: PlannerBuilder, schema: &Schema, sql: &str) -> Planned {
    let mut cx = rules::new_cx();
    let query = ruleplan_sql::bind(&cx, schema, sql).unwrap();
    let outcome = rules::optimize(&planner.build().unwrap(), &mut cx, &query).unwrap();
    Planned { cx, query, outcome }
}

impl Planned {
    /// The classes of the operators, and the names of the tables: `HashJoin(orders, parts)`.
    pub fn shape(&self) -> String {
        shape(&self.cx, self.outcome.plan())
    }

    pub fn text(&self) -> String {
        PlanText::new(&self.cx, self.outcome.plan()).to_string()
    }

    pub fn cost(&self) -> f64 {
        self.outcome.cost(&self.cx).value()
    }
}

/// Projections are left out, as no test is about them.
fn shape(cx: &Cx, plan: Plan) -> String {
    let node = cx.original(plan);
    let inputs: Vec<_> = node
        .inputs()
        .iter()
        .map(|&input| shape(cx, input))
        .collect();
    match (node.class().name(), node.get::<rules::algebra::Scan>()) {
        ("TableScan", Some(scan)) => scan.table.name().to_owned(),
        (class, Some(scan)) => format!("{class}({})", scan.table.name()),
        ("RowProject", _) => inputs.concat(),
        (class, _) => format!("{class}({})", inputs.join(", ")),
    }
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, what: impl std::fmt::Display) {
    assert!(
        (actual - expected).abs() <= 1e-9 * expected.abs(),
        "{what}: {actual}, not {expected}"
    );
}
