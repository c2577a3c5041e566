//! Joins with another source.

use ruleplan_engine::{Database, MemorySource};
use ruleplan_postgres::PostgresSource;
use rules::catalog::Table;
use rules::scalar::{DataType, Value};

use crate::server::TestServer;
use crate::{assert_fails, run};

const ITEMS: i64 = 60_000;

/// Some keys repeat across batches, some are NULL, and some match nothing.
fn wanted() -> MemorySource {
    let table = Table::builder("wanted")
        .column("id", DataType::BigInt)
        .column("code", DataType::TEXT);
    let id = |n: i64| (n % 50 != 0).then_some(n % 1200 * 61);
    let code = |n: i64| format!("c{}{}", n % 1200 * 61, if n % 7 == 0 { " " } else { "" });
    let rows = (0..2100).map(|n| vec![id(n).into(), code(n).into()]);
    MemorySource::default()
        .with_table(table, rows.collect::<Vec<_>>())
        .unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_small_side_sends_its_keys_in_batches() {
    let server = TestServer::start(&format!(
        "CREATE TABLE item (id int PRIMARY KEY, code char(8) UNIQUE, half int);
         INSERT INTO item SELECT n, 'c' || n, n / 2 FROM generate_series(1, {ITEMS}) n; ANALYZE;
         ALTER DATABASE postgres SET log_statement = 'all'"
    ));
    let remote = PostgresSource::open(&server.address("postgres", "")).unwrap();
    let remote = Database::new()
        .with_source("a", wanted())
        .with_source("b", remote);
    let item = Table::builder("item")
        .column("id", DataType::Integer)
        .column("code", DataType::TEXT);
    let rows = (1..=ITEMS).map(|n| vec![Value::from(n), format!("c{n}").into(), (n / 2).into()]);
    let items = MemorySource::default().with_table(
        item.column("half", DataType::Integer),
        rows.collect::<Vec<_>>(),
    );
    let local = Database::new()
        .with_source("a", wanted())
        .with_source("b", items.unwrap());
    let statements = || {
        std::fs::read_to_string(server.path("log"))
            .unwrap()
            .matches("DECLARE")
            .count()
    };

    for sql in [
        "select count(*), sum(half) from wanted w join item i on w.id = i.id",
        "select count(*), sum(half) from item i join wanted w on w.code = i.code",
        "select count(*), sum(i.id) from wanted w join item i on w.id = i.half",
        "select count(*), count(half) from item i right join wanted w on w.id = i.id and w.code = i.code and half % 2 = 0",
        "select count(*) from wanted w where exists (select from item i where i.half = w.id and i.code <> w.code)",
        "select count(*) from wanted w where not exists (select from item i where i.id = w.id)",
        "select count(*), sum(half) from item where id in (select id from wanted)",
        "select sum((select half from item i where i.id = w.id + 1)) from wanted w",
    ] {
        let before = statements();
        let (plan, rows) = run(&remote, sql).unwrap();
        assert!(plan.contains("PostgresLookupJoin"), "{sql}\n{plan}");
        assert!((2..=3).contains(&(statements() - before)), "{sql}");
        assert_eq!(rows, run(&local, sql).unwrap().1, "{sql}");
    }
    let twice = "select (select id from item where half = w.id) from wanted w";
    assert_fails(run(&remote, twice), "more than one row");
}
