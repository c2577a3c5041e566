//! Lookup joins as they run, and joins across sources.

use ruleplan_engine::{Database, MemorySource, SqliteSource};
use rules::algebra::{Direction, Scan};
use rules::catalog::Table;
use rules::lookup::LookupScan;
use rules::scalar::{DataType, Value};

use crate::sqlite::create;
use crate::{folder, run, run_bound, run_with};

/// `many` has 2,000 rows, two for each `pair`.
fn in_memory() -> MemorySource {
    let few = Table::builder("few").column("n", DataType::Integer);
    let many = Table::builder("many")
        .required_column("id", DataType::Integer)
        .column("pair", DataType::Integer)
        .primary_key([0])
        .order([(0, Direction::ASCENDING)])
        .index("by_pair", [(1, Direction::ASCENDING)]);
    let few_rows = [1.into(), 4.into(), 4.into(), Value::Null, 5000.into()];
    let source = MemorySource::default().with_table(few, few_rows.map(|n| vec![n]).into());
    let rows = (0..2000).map(|id| vec![id.into(), (id / 2).into()]);
    source.unwrap().with_table(many, rows.collect()).unwrap()
}

#[test]
fn lookup_joins_of_each_kind_give_the_rows_of_the_logical_plan() {
    let database = Database::new().with_source("m", in_memory());
    for on in ["id = n and pair > 0", "pair = n and id <> 8"] {
        for sql in [
            format!("select n, id from few join many on {on} order by 1, 2"),
            format!("select n, id from few left join many on {on} order by 1, 2"),
            format!("select n from few where exists (select 1 from many where {on}) order by 1"),
            format!(
                "select n from few where not exists (select 1 from many where {on}) order by 1"
            ),
        ] {
            let (plan, rows) = run(&database, &sql).unwrap();
            assert!(plan.contains("LookupJoin"), "{plan}");
            assert_eq!(rows, run_bound(&database, &sql).unwrap(), "{plan}");
        }
    }
}

#[test]
fn a_lookup_that_must_find_one_row_fails_on_two() {
    let database = Database::new().with_source("m", in_memory());
    let error = run(
        &database,
        "select (select id from many where pair = n) from few",
    );
    crate::assert_fails(error, "more than one row");
}

/// The rows that each scan of class `T` gave.
fn rows_read<T: planner_runtime::Operator>(
    database: &Database,
    disabled: &[&str],
    sql: &str,
) -> Vec<u64> {
    let planner = database.planner().unwrap();
    let planner = disabled
        .iter()
        .fold(planner, |planner, &rule| planner.disable(rule));
    let (mut cx, executor) = (rules::new_cx(), database.executor());
    let query = ruleplan_sql::bind(&cx, database, sql).unwrap();
    let plan = rules::optimize(&planner.build().unwrap(), &mut cx, &query)
        .unwrap()
        .plan();
    let execution = executor.start(&cx);
    let mut rows = execution.query(&query.with_plan(plan)).unwrap();
    assert!(rows.all(|row| row.is_ok()));
    let scans = cx
        .post_order(plan)
        .into_iter()
        .filter_map(|node| node.get::<T>());
    scans
        .map(|scan| execution.actual_rows(scan.plan()).unwrap())
        .collect()
}

#[test]
fn only_the_rows_that_are_fetched_count() {
    let database = Database::new().with_source("m", in_memory());
    let sql = "select * from few join many on pair = n";
    assert_eq!(rows_read::<LookupScan>(&database, &[], sql), [6]);
}

#[test]
fn a_merge_join_stops_with_its_consumer() {
    let database = Database::new().with_source("m", in_memory());
    let sql = "select a.pair, b.pair from many a join many b on a.id = b.pair limit 3";
    let read = rows_read::<Scan>(&database, &["hash_join", "lookup_join"], sql);
    assert!(matches!(read[..], [..=5, ..=5]), "{read:?}");
}

/// 2,000 visits, 1,000 pages of which a tenth are in section 0, and the tables in memory.
fn two_sources() -> (tempfile::TempDir, Database) {
    let folder = folder(&[]);
    let script = "
        CREATE TABLE page (id INTEGER PRIMARY KEY, section INTEGER, title TEXT);
        CREATE TABLE visit (page INTEGER, guest INTEGER);
        CREATE TABLE log (id INTEGER PRIMARY KEY, line TEXT);
        CREATE VIEW n AS WITH RECURSIVE c(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM c WHERE i < 19999)
            SELECT i FROM c;
        INSERT INTO page SELECT i, i % 10, 'page ' || i FROM n WHERE i < 1000;
        INSERT INTO visit SELECT i % 1000, i FROM n WHERE i < 2000;
        INSERT INTO log SELECT i, 'line ' || i FROM n;";
    let sqlite = SqliteSource::open(&create(&folder, script)).unwrap();
    let database = Database::new().with_source("m", in_memory());
    (folder, database.with_source("s", sqlite))
}

#[test]
fn tables_of_one_source_join_there_wherever_they_stand() {
    let (_folder, database) = two_sources();
    for from in [
        "s.visit v, m.many m, s.page p",
        "s.page p, m.many m, s.visit v",
        "m.many m, s.page p, s.visit v",
    ] {
        let sql = format!(
            "select count(*), sum(pair) from {from} where v.page = p.id and v.guest = m.id
            and pair < 450 and v.guest % 10 = p.section"
        );
        let (plan, rows) = run(&database, &sql).unwrap();
        assert!(plan.contains("SqliteJoin"), "{plan}");
        assert_eq!(rows, "900,202050");
    }
}

#[test]
fn they_join_here_when_that_would_bring_out_many_more_rows() {
    let (_folder, database) = two_sources();
    let sql =
        "select count(*) from s.page a, s.page b, m.few where a.section = b.section and a.id = n";
    let planner = database.planner().unwrap().disable("lookup_join");
    let planner = planner.program(|program| program.without(&rules::rewrite::alternative::RULES));
    let (plan, rows) = run_with(&database, planner, sql).unwrap();
    assert!(!plan.contains("SqliteJoin"), "{plan}");
    assert_eq!(rows, "300");
}

#[test]
fn a_large_sqlite_table_is_asked_for_a_few_keys() {
    let (_folder, database) = two_sources();
    let (plan, rows) = run(
        &database,
        "select line from m.few join s.log on id = n order by 1",
    )
    .unwrap();
    assert!(
        plan.contains("LookupScan") && !plan.contains("FromSqlite"),
        "{plan}"
    );
    assert_eq!(rows, "line 1; line 4; line 4; line 5000");
}
