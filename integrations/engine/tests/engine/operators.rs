//! Each operator gives the expected rows: as bound, unoptimized, and under each way to join.

use ruleplan_engine::{Database, MemorySource};
use rules::PlanBuilder;
use rules::catalog::Table;
use rules::scalar::{DataType, Value};

use crate::{assert_fails, run, run_bound, run_with};

fn database() -> Database {
    let table = |name| {
        Table::builder(name)
            .column("k", DataType::Integer)
            .column("v", DataType::Integer)
    };
    let rows = |rows: &[(Option<i32>, i32)]| {
        rows.iter()
            .map(|&(k, v)| vec![k.into(), v.into()])
            .collect()
    };
    let source = MemorySource::default()
        .with_table(
            table("l"),
            rows(&[
                (Some(2), 20),
                (None, 40),
                (Some(1), 10),
                (Some(2), 21),
                (Some(4), 50),
            ]),
        )
        .and_then(|source| {
            source.with_table(
                table("r"),
                rows(&[(Some(3), 3), (Some(2), 1), (None, 4), (Some(2), 2)]),
            )
        })
        .and_then(|source| source.with_table(table("e"), Vec::new()));
    Database::new().with_source("main", source.unwrap())
}

#[track_caller]
fn assert_rows(cases: &[(&str, &str)]) {
    let database = database();
    let planner = || database.planner().unwrap();
    for (sql, expected) in cases {
        assert_eq!(run_bound(&database, sql).expect(sql), *expected, "{sql}");
        let without = |rules: &[&str]| {
            rules
                .iter()
                .fold(planner(), |planner, rule| planner.disable(*rule))
        };
        for planner in [
            planner(),
            planner().required_only(),
            without(&["hash_join"]),
            without(&["hash_join", "merge_join"]),
        ] {
            let (plan, rows) = run_with(&database, planner, sql).expect(sql);
            assert_eq!(rows, *expected, "{sql}\n{plan}");
        }
    }
}

#[test]
fn joins() {
    assert_rows(&[
        (
            "select l.v, r.v from l join r on l.k = r.k order by 1, 2",
            "20,1; 20,2; 21,1; 21,2",
        ),
        (
            "select l.v, r.v from l left join r on l.k = r.k and l.v + r.v = 23 order by 1",
            "10,NULL; 20,NULL; 21,2; 40,NULL; 50,NULL",
        ),
        (
            "select l.v, r.v from l full join r on l.k = r.k and l.v = 20 order by 1, 2",
            "10,NULL; 20,1; 20,2; 21,NULL; 40,NULL; 50,NULL; NULL,3; NULL,4",
        ),
        (
            "select e.v, r.v from e right join r on e.k = r.k order by 2 limit 1",
            "NULL,1",
        ),
        (
            "select l.v, r.v from l join r on l.k is not distinct from r.k where r.v > 2",
            "40,4",
        ),
    ]);
}

#[test]
fn subqueries() {
    assert_rows(&[
        (
            "select k in (select k from r) from l order by v",
            "NULL; true; true; NULL; NULL",
        ),
        (
            "select k in (select k from r where v < 4) from l order by v",
            "false; true; true; NULL; false",
        ),
        (
            "select count(*) from l where k not in (select k from e)",
            "5",
        ),
        (
            "select (select count(*) from r where r.k = l.k) from l order by v",
            "0; 2; 2; 0; 0",
        ),
        (
            "select v from l where not exists (select 1 from r where r.k >= l.k) order by v",
            "40; 50",
        ),
        (
            "select x from l, lateral (select v x from r where r.k = l.k order by v desc limit 1) s",
            "2; 2",
        ),
    ]);
    assert_fails(
        run(
            &database(),
            "select (select v from r where r.k = l.k) from l",
        ),
        "more than one row",
    );
}

#[test]
fn aggregates() {
    assert_rows(&[
        (
            "select count(*), count(k), sum(k), min(k), avg(k) from e",
            "0,0,NULL,NULL,NULL",
        ),
        (
            "select k, count(*), sum(v) from l group by k order by k",
            "1,1,10; 2,2,41; 4,1,50; NULL,1,40",
        ),
        (
            "select count(distinct k), sum(v) filter (where k = 2), bit_or(k), bool_and(v > 9) from l",
            "3,41,7,true",
        ),
        (
            "select var_pop(v) = 1.25, round(stddev_samp(v), 4) from r",
            "true,1.2910",
        ),
        (
            "select k, grouping(k), count(*) from r group by rollup (k) order by 2, 1",
            "2,0,2; 3,0,1; NULL,0,1; NULL,1,4",
        ),
        (
            "select k, count(*) from e group by grouping sets ((k), (), ())",
            "NULL,0; NULL,0",
        ),
    ]);
}

#[test]
fn set_operations() {
    assert_rows(&[
        (
            "select k from l union select k from r order by 1",
            "1; 2; 3; 4; NULL",
        ),
        (
            "select k from l intersect select k from r order by 1",
            "2; NULL",
        ),
        (
            "select k from l intersect all select k from r order by 1",
            "2; 2; NULL",
        ),
        (
            "select k from l except select k from r where v = 1 order by 1",
            "1; 4; NULL",
        ),
        (
            "select k from l except all select k from r where v = 1 order by 1",
            "1; 2; 4; NULL",
        ),
    ]);
}

#[test]
fn sorts_and_limits() {
    assert_rows(&[
        (
            "select v from l order by k desc, v limit 2 offset 1",
            "50; 20",
        ),
        (
            "select v from l order by k nulls first, v desc limit 1",
            "40",
        ),
        ("select v from l order by v offset 4", "50"),
    ]);
}

#[test]
fn windows() {
    let over = |call: &str| format!("select {call} from l order by v");
    for (call, expected) in [
        (
            "rank() over (order by k), dense_rank() over (order by k)",
            "1,1; 2,2; 2,2; 5,4; 4,3",
        ),
        (
            "row_number() over (partition by k order by v desc)",
            "1; 2; 1; 1; 1",
        ),
        (
            "ntile(3) over (order by v), cume_dist() over (order by k)",
            "1,0.2; 1,0.6; 2,0.6; 2,1; 3,0.8",
        ),
        (
            "lag(v) over (order by v), lead(v, 2, 0) over (order by v)",
            "NULL,21; 10,40; 20,50; 21,0; 40,0",
        ),
        ("sum(v) over (order by k)", "10; 51; 51; 141; 101"),
        (
            "sum(v) over (order by v rows between 1 preceding and 1 following)",
            "30; 51; 81; 111; 90",
        ),
        (
            "count(*) over (order by v rows between 2 preceding and 1 preceding)",
            "0; 1; 2; 2; 2",
        ),
        (
            "sum(v) over (order by k range between 1 preceding and current row)",
            "10; 51; 51; 40; 50",
        ),
        (
            "sum(v) over (order by k desc range between 2 preceding and 1 preceding)",
            "41; 50; 50; 40; NULL",
        ),
        (
            "sum(v) over (order by k groups between 1 following and 1 following)",
            "41; 50; 50; NULL; 40",
        ),
        (
            "nth_value(v, 2) over (order by v), last_value(v) over (order by v)",
            "NULL,10; 20,20; 20,21; 20,40; 20,50",
        ),
    ] {
        assert_rows(&[(&over(call), expected)]);
    }
}

#[test]
fn a_deep_plan_runs_on_a_small_stack() {
    let (database, cx) = (database(), rules::new_cx());
    let b = PlanBuilder::new(&cx, &database);
    b.scan("r").unwrap();
    for _ in 0..20_000 {
        b.limit(0, Some(1)).unwrap();
    }
    let rows = database.executor().run(&cx, &b.build().unwrap()).unwrap();
    assert_eq!(rows, [[Value::Int(3), Value::Int(3)]]);
}

#[test]
fn equal_inputs_are_counted_apart() {
    let (database, cx) = (database(), rules::new_cx());
    let query = ruleplan_sql::bind(&cx, &database, "select k from l").unwrap();
    let columns = query.columns.iter().map(|(id, _)| *id).collect();
    let union = cx.add(rules::algebra::Union::new(true, columns), [query.plan; 3]);
    let first = cx.add(
        rules::algebra::Limit::new(Default::default(), 0, Some(7)),
        [union],
    );

    let executor = database.executor();
    let execution = executor.start(&cx);
    let counts = execution.analyze(&query.with_plan(first)).unwrap().input(0);
    assert_eq!(
        [0, 1, 2].map(|at| counts.input(at).rows()),
        [Some(5), Some(2), None]
    );
    assert_eq!(execution.actual_rows(query.plan), Some(7));
}
