//! Everyday queries give the rows that they give unoptimized, for a small part of the work.

use planner_runtime::{Cx, Driver, Plan, PlannerBuilder};
use ruleplan_engine::{ActualRows, Database, MemorySource, Row};
use rules::algebra::Direction;
use rules::catalog::Table;
use rules::scalar::{DataType, Value};

const VISITS: i64 = 3000;
const GUESTS: i64 = 30;

fn database() -> Database {
    let table = |name, columns: &[&str]| {
        let add = |table: rules::catalog::TableBuilder, name: &&str| {
            table.column(name, DataType::Integer)
        };
        columns.iter().fold(Table::builder(name), add)
    };
    let visits = table("visit", &["guest", "day", "fee", "room"])
        .primary_key([0, 1])
        .index("by_fee", [(2, Direction::ASCENDING)]);
    let visit = |n: i64| {
        let fee = Value::from((n % 3 > 0).then(|| Value::Int(n * 37 % 5003)));
        vec![
            (n % GUESTS).into(),
            (n / GUESTS).into(),
            fee,
            (n % 7).into(),
        ]
    };
    let guests = table("guest", &["id", "low", "high"]).primary_key([0]);
    let guest = |n: i64| {
        let high = Value::from((n != 4).then(|| Value::Int(n * 100 + n % 9 - 2)));
        vec![n.into(), (n * 100).into(), high]
    };
    let source = MemorySource::default()
        .with_table(visits, (0..VISITS).map(visit).collect())
        .and_then(|source| source.with_table(guests, (0..GUESTS).map(guest).collect()));
    Database::new().with_source("inn", source.unwrap())
}

fn work(cx: &Cx, plan: Plan, actual: &ActualRows) -> u64 {
    let inputs = cx.original(plan).inputs().iter().enumerate();
    let below = inputs.map(|(at, &input)| work(cx, input, &actual.input(at)));
    actual.rows().map_or(0, |rows| rows + below.sum::<u64>())
}

struct Run {
    rows: Vec<Row>,
    /// The rows that all operators output.
    work: u64,
    operators: Vec<&'static str>,
}

fn run(database: &Database, planner: PlannerBuilder, sql: &str) -> Run {
    let planner = planner.build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, database, sql).unwrap();
    let plan = rules::optimize(&planner, &mut cx, &query).unwrap().plan();
    let (query, executor) = (query.with_plan(plan), database.executor());
    let mut rows = executor.run(&cx, &query).unwrap();
    rows.sort();
    let nodes = cx.post_order(plan);
    Run {
        rows,
        work: work(&cx, plan, &executor.start(&cx).analyze(&query).unwrap()),
        operators: nodes.iter().map(|node| node.class().name()).collect(),
    }
}

/// An engine may leave out the rules for all of these operators.
const OPTIONAL: [(&str, &str); 5] = [
    ("index_order", "IndexOrder"),
    ("seek_scan", "SeekScan"),
    ("range_join", "RangeJoin"),
    ("partition_top_n", "PartitionTopN"),
    ("spool", "Spool"),
];

fn assert_work(most: i64, operator: &str, queries: &[&str]) {
    let database = database();
    let planner = || database.planner().unwrap();
    for sql in queries {
        let expected = run(&database, planner().required_only(), sql).rows;
        for driver in [Driver::TopDown, Driver::Iterative] {
            let best = run(&database, planner().driver(driver), sql);
            assert_eq!(best.rows, expected, "{sql}");
            assert!(
                best.operators.contains(&operator),
                "{sql}: {:?}",
                best.operators
            );
            assert!(best.work <= most as u64, "{sql}: {}", best.work);
        }
        let disabled = OPTIONAL.iter();
        let plain = disabled.fold(planner(), |planner, (rule, _)| planner.disable(*rule));
        let plain = run(&database, plain, sql);
        assert_eq!(plain.rows, expected, "{sql}");
        assert!(OPTIONAL.iter().all(|(_, op)| !plain.operators.contains(op)));
    }
}

#[test]
fn pages_and_extremes_read_a_few_rows() {
    let queries = [
        "select * from visit order by guest desc, day desc limit 3 offset 1",
        "select * from visit where guest = 7 order by day desc nulls last limit 3",
        "select * from visit where (guest, day) <= (20, 5) order by guest desc, day desc limit 3",
        "select * from visit where (guest, day) > (20, 95) order by guest, day limit 3",
        "select min(fee), max(fee) from visit",
        "select max(day) from visit where guest = 3 and day < 50",
    ];
    assert_work(30, "IndexOrder", &queries);
}

#[test]
fn each_outer_row_reads_a_few_rows() {
    let queries = [
        "select id, (select max(day) from visit where guest = id) from guest",
        "select id, (select min(fee) from visit where fee > high) from guest",
        "select id, fee from guest left join lateral
            (select fee from visit where fee <= high order by fee desc limit 2) v on true",
        "select id, day from guest, lateral
            (select day from visit where guest = id and day >= id order by day limit 2) v",
    ];
    assert_work(15 * GUESTS, "RowApply", &queries);
}

#[test]
fn ranges_are_joined_without_a_loop() {
    let queries = [
        "select id, fee from visit join guest on fee between low and high",
        "select id, fee from guest left join visit on low < fee and high > fee",
        "select id, fee from guest full join visit on fee >= low and fee < high",
        "select id from guest where exists (select 1 from visit where fee > low and fee <= high)",
        "select fee from visit where not exists (select 1 from guest where high > fee)",
        "select id, day from visit join guest on low <= day + 3 and day <= high",
    ];
    assert_work(4 * VISITS, "RangeJoin", &queries);
}

#[test]
fn the_first_rows_of_groups_are_found_without_a_whole_sort() {
    let queries = [
        "select * from (select fee, row_number() over
            (partition by room order by fee desc, guest, day) n from visit) v where n <= 2",
        "select * from (select fee, rank() over (partition by room order by day) n from visit) v
            where n = 1",
    ];
    assert_work(VISITS + 200, "PartitionTopN", &queries);
}

#[test]
fn a_table_is_read_once_for_several_subqueries() {
    let queries = [
        "select (select count(*) from visit where room = 1), (select sum(fee) from visit where room % 2 = 0)",
        "select id, (select count(*) from visit where room = id and day = 0),
            (select max(fee) from visit where room = id) from guest",
    ];
    assert_work(VISITS + 200, "TableScan", &queries);
    let twice = "with t as (select room, sum(fee) as s from visit group by room)
        select room from t where s > (select avg(s) from t)";
    assert_work(VISITS + 200, "Spool", &[twice]);
}

#[test]
fn sharing_keeps_a_filter_before_the_division_that_it_guards() {
    let database = database();
    let sql = "select sum(fee / room) from visit group by room having room <> 0
        union all select sum(fee / room) from visit group by room having room > 0";
    let done = run(&database, database.planner().unwrap(), sql);
    assert_eq!(done.rows.len(), 12);
}

#[test]
fn a_chain_that_reads_each_step_twice_stays_linear() {
    let database = database();
    let chain = |steps: usize| {
        let step = |n| {
            let before = format!("s{}", n - 1);
            format!(", s{n} as (select x from {before} union select (x + 1) % 50 from {before})")
        };
        let later: String = (1..=steps).map(step).collect();
        let sql = format!(
            "with s0 as (select id as x from guest where id = 0){later} select count(*) from s{steps}"
        );
        let done = run(&database, database.planner().unwrap(), &sql);
        assert_eq!(done.rows, [[Value::Int(steps as i64 + 1)]]);
        done.operators.len()
    };
    assert!(chain(40) < 3 * chain(20));
}
