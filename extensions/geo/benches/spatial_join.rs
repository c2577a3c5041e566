//! Times points against polygons, by the spatial join and by the nested loop.
//! Arguments: the numbers of points and of polygons.

#[path = "../tests/geo/points.rs"]
mod points;

use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut sizes = std::env::args().filter_map(|arg| arg.parse().ok());
    let (points, zones) = (
        sizes.next().unwrap_or(100_000),
        sizes.next().unwrap_or(1_000),
    );
    let database = points::database(points, zones);
    let executor = ruleplan_geo::extend_executor(database.executor());
    let sql = "select p.id, z.id from points p join zones z on st_contains(z.geom, p.geom)";
    // The first use of a table measures it.
    ruleplan_sql::bind(&rules::new_cx(), &database, sql)?;

    let mut results = Vec::new();
    for planner in [
        ruleplan_geo::extend_planner(database.planner()?),
        database.planner()?,
    ] {
        let (planner, start) = (planner.build()?, Instant::now());
        let mut cx = planner.context();
        let query = ruleplan_sql::bind(&cx, &database, sql)?;
        let plan = rules::optimize(&planner, &mut cx, &query)?.plan();
        let mut rows = executor.run(&cx, &query.with_plan(plan))?;
        let time = start.elapsed();
        let mut names = cx.post_order(plan).into_iter().map(|it| it.class().name());
        let join = names
            .find(|name| name.ends_with("Join"))
            .unwrap_or_default();
        println!("{join}: {} rows in {time:.1?}", rows.len());
        rows.sort();
        results.push((time, rows));
    }
    assert!(results[0].1 == results[1].1, "the rows differ");
    let ratio = results[1].0.div_duration_f64(results[0].0);
    println!("{points} points, {zones} polygons: the same rows, {ratio:.0} times faster");
    Ok(())
}
