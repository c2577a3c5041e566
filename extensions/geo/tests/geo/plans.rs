//! What the rules choose, and the work that it saves.

use ruleplan_testkit::{Sql, Suite};

use crate::{points, run};

const SPATIAL: [&str; 3] = ["spatial_join", "rtree_scan", "distance_to_dwithin"];

#[test]
fn golden_cases() {
    let planner = || ruleplan_geo::extend_planner(rules::planner());
    let suite = Suite::new(Sql::new().functions(ruleplan_geo::functions()), planner);
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    suite.run(&folder).assert_passed();
    let lacking = [
        suite.untested_rules(&folder),
        suite.rules_without_refusal(&folder),
    ];
    assert!(
        !lacking
            .concat()
            .iter()
            .any(|rule| SPATIAL.contains(&rule.name()))
    );
}

#[test]
fn each_query_has_the_rows_of_its_nested_loop() {
    let database = points::database(150, 40);
    let joins = [
        "p join zones z on st_contains(z.geom, p.geom)",
        "p left join zones z on st_within(p.geom, z.geom) and p.id > z.id",
        "p full join zones z on st_intersects(st_astext(p.geom), z.geom)",
        "p, zones z where st_distance(p.geom, z.geom) < 2",
        "p, zones z where z.id / 10.0 >= st_distance(p.geom, z.geom)",
        "p, zones z where st_dwithin(z.geom, p.geom, p.id % 3 - 1)",
        "p, zones z where z.geom && p.geom",
        "p where not exists (select from zones z where st_covers(z.geom, p.geom))",
    ];
    let scans = [
        "p where st_dwithin(geom, 'POINT(30 30)', 12)",
        "p where st_distance(st_point(30, 30), geom) < 'NaN'",
        "p where st_contains(st_makeenvelope(0, 0, 20, 40), geom)",
    ];
    let joins = joins.map(|sql| (sql, "SpatialJoin"));
    for (from, operator) in joins.into_iter().chain(scans.map(|sql| (sql, "RTreeScan"))) {
        let sql = format!("select * from points {from}");
        let [mut fast, mut slow] =
            [&[][..], &SPATIAL].map(|off| run(&database, &sql, off).unwrap());
        assert!(fast.plan.contains(operator), "{}", fast.plan);
        fast.rows.sort();
        slow.rows.sort();
        assert!(!fast.rows.is_empty() && fast.rows == slow.rows, "{sql}");
    }
}

#[test]
fn a_join_tests_few_of_the_pairs() {
    let sql = "select 1 from points p, zones z where st_contains(z.geom, p.geom)";
    let join = run(&points::database(2_000, 500), sql, &[]).unwrap();
    let found = join.rows.len() as u64;
    assert!(found > 1_000 && (found..2_000 * 500 / 200).contains(&join.candidates));
}

#[test]
fn a_kept_tree_spares_the_next_query_the_table() {
    let database = points::database(500, 100);
    let planner = ruleplan_geo::extend_planner(rules::planner())
        .build()
        .unwrap();
    let executor = ruleplan_geo::keep_trees(database.executor());
    for (place, budget) in [(20, 10_000), (70, 200)] {
        let sql = format!("select id from points where st_dwithin(geom, st_point({place}, 50), 9)");
        let mut cx = planner.context();
        let query = ruleplan_sql::bind(&cx, &database, &sql).unwrap();
        let plan = rules::optimize(&planner, &mut cx, &query).unwrap().plan();
        let execution = executor.start(&cx).with_row_budget(budget);
        let rows = execution.query(&query.with_plan(plan)).unwrap();
        let rows: Vec<_> = rows.map(Result::unwrap).collect();
        assert!(!rows.is_empty() && rows == run(&database, &sql, &SPATIAL).unwrap().rows);
    }
}

/// With real nodes for each pair, the search would stop at a star of 12.
#[test]
fn joins_without_geometry_are_still_ordered_by_formulas() {
    let schema = ruleplan_sql::read_schema("create table t (a int, b int)").unwrap();
    let joins = (1..14).map(|at| format!(" join t t{at} on t{at}.a = t0.a + {at}"));
    let sql = format!("select 1 from t t0{}", joins.collect::<String>());
    let planner = ruleplan_geo::extend_planner(rules::planner())
        .build()
        .unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, &schema, &sql).unwrap();
    let outcome = rules::optimize(&planner, &mut cx, &query).unwrap();
    assert_eq!(outcome.stop().to_string(), "complete");
}

#[test]
fn the_rows_that_a_spatial_join_stores_count_against_the_memory_limit() {
    let database = ruleplan_engine::Database::new().with_functions(ruleplan_geo::functions());
    let sql = "with recursive t(n) as (select 1 union all select n + 1 from t)
        select x from generate_series(1, 1000) x left join t on st_dwithin(st_point(x, 0), st_point(n, 0), 1)";
    let planner = ruleplan_geo::extend_planner(rules::planner())
        .build()
        .unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, &database, sql).unwrap();
    let plan = rules::optimize(&planner, &mut cx, &query).unwrap().plan();
    let text = rules::PlanText::new(&cx, plan).to_string();
    assert!(text.contains("SpatialJoin left"), "{text}");
    let executor = ruleplan_geo::extend_executor(database.executor());
    let execution = executor
        .start(&cx)
        .with_memory_limit(100_000)
        .with_row_budget(1_000_000);
    let first = execution.query(&query.with_plan(plan)).unwrap().next();
    assert!(
        matches!(first, Some(Err(ruleplan_engine::Error::MemoryLimit(_)))),
        "{first:?}"
    );
}
