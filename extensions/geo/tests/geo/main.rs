//! Geometry, as its users see it.

mod plans;
mod points;
mod values;
mod verified;

use ruleplan_engine::{Database, Row};

/// The plan of a query, its rows, and the candidates that R-trees found for it.
struct Run {
    plan: String,
    rows: Vec<Row>,
    candidates: u64,
}

fn run(
    database: &Database,
    sql: &str,
    disabled: &[&str],
) -> Result<Run, Box<dyn std::error::Error>> {
    let planner = ruleplan_geo::extend_planner(database.planner()?);
    let planner = disabled.iter().fold(planner, |it, rule| it.disable(*rule));
    let planner = planner.build()?;
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, database, sql)?;
    let plan = rules::optimize(&planner, &mut cx, &query)?.plan();
    let executor = ruleplan_geo::extend_executor(database.executor());
    let execution = executor.start(&cx);
    let rows = execution.query(&query.with_plan(plan))?;
    Ok(Run {
        rows: rows.collect::<Result<_, _>>()?,
        plan: rules::PlanText::new(&cx, plan).to_string(),
        candidates: ruleplan_geo::tested_candidates(&execution),
    })
}
