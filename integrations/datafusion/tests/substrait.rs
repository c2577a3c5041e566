//! `ruleplan-substrait` between DataFusion's producer and consumer. The test is in this package so
//! that DataFusion is built once.

#[path = "../support/parquet.rs"]
mod parquet;
#[path = "../support/rows.rs"]
mod rows;
#[path = "../support/substrait.rs"]
mod substrait;
#[allow(dead_code, reason = "only its data and queries are used")]
#[path = "../support/tpch.rs"]
mod tpch;

use datafusion::prelude::SessionContext;
use substrait::{Case, ROUTES, RoundTrip, Route, Tally, rows_of};

/// Fails on any fault. A query that ends in `-- ordered` must keep the order of its rows.
async fn check(context: SessionContext, queries: &[impl AsRef<str>]) -> Vec<(Route, Tally)> {
    let mut cases = Vec::new();
    for (number, sql) in (1..).zip(queries) {
        let sql = sql.as_ref().to_owned();
        let rows = rows_of(&context, &sql).await.expect(&sql);
        cases.push(Case {
            name: number.to_string(),
            ordered: sql.ends_with("-- ordered"),
            sql,
            rows,
        });
    }
    let (trip, mut tallies) = (RoundTrip::new(context).await.unwrap(), Vec::new());
    for route in ROUTES {
        let tally = trip.check(&cases, route).await;
        println!("{route:?}: {tally}");
        tallies.push((route, tally));
    }
    assert!(tallies.iter().all(|(_, tally)| tally.faults.is_empty()));
    tallies
}

#[tokio::test(flavor = "multi_thread")]
async fn tpch_gives_the_same_rows() {
    let (folder, context) = (tempfile::tempdir().unwrap(), SessionContext::new());
    tpch::generate(folder.path(), 0.01).unwrap();
    parquet::register_folder(&context, folder.path())
        .await
        .unwrap();
    let queries = Vec::from_iter(
        tpch::queries()
            .iter()
            .map(|sql| format!("{sql} -- ordered")),
    );
    for (route, tally) in check(context, &queries).await {
        // The producer cannot write a correlated subquery until DataFusion has made it a join.
        let least = if route == Route::Optimized { 22 } else { 16 };
        assert!(
            tally.ran >= least && tally.changed >= 10 && tally.notes.is_empty(),
            "{route:?}: {tally}"
        );
    }
}

async fn small_tables() -> SessionContext {
    let context = SessionContext::new();
    for sql in [
        "CREATE TABLE val(attr INT, v TEXT) AS VALUES (0, 'abc'), (1, '1'), (2, '2')",
        "CREATE TABLE attr AS SELECT CAST(value AS INT) AS id,
             CASE value WHEN 0 THEN 'text' ELSE 'num' END AS kind FROM range(200)",
        "CREATE TABLE item(id INT PRIMARY KEY, n INT) AS VALUES (1, 0), (2, 5), (2, 7), (3, NULL)",
        "CREATE TABLE float(x DOUBLE) AS VALUES (CAST('NaN' AS DOUBLE)), (0.0), (-0.0), (2.0), (NULL)",
    ] {
        rows_of(&context, sql).await.expect(sql);
    }
    context
}

#[tokio::test]
async fn no_error_is_added() {
    let queries = [
        "SELECT item.id FROM val JOIN attr ON val.attr = attr.id AND kind = 'num'
         JOIN item ON item.id = CAST(v AS INT)",
        "SELECT item.id FROM val, attr, item
         WHERE val.attr = attr.id AND kind = 'num' AND item.id = CAST(v AS INT)",
        "SELECT CAST(v AS INT) FROM val JOIN attr ON val.attr = attr.id WHERE kind = 'num'",
        "SELECT CASE WHEN n > 0 THEN 10 / n END FROM item, val WHERE id = attr",
        "SELECT sum(10 / n) FROM item JOIN val ON id = attr AND v = '2'",
        "SELECT q FROM (SELECT 10 / n AS q FROM item JOIN val ON id = attr AND v = '2') JOIN attr ON q = id",
    ];
    for (route, tally) in check(small_tables().await, &queries).await {
        assert!(
            tally.ran == queries.len() && tally.changed > 0,
            "{route:?}: {tally}"
        );
    }
}

#[tokio::test]
async fn the_hosts_meaning_is_kept() {
    let queries = [
        "SELECT a.n, b.n FROM item a JOIN item b ON a.id = b.id",
        "SELECT x FROM float WHERE NOT (x < 1)",
        "SELECT CAST(a.x AS TEXT), CAST(b.x AS TEXT) FROM float a, float b WHERE a.x = b.x AND a.x = 0",
        "SELECT kind, n FROM item LEFT JOIN attr ON item.id = attr.id WHERE kind = 'num'",
        "SELECT id + 2147483647 FROM item",
        "SELECT a.id FROM item a, item b WHERE CAST(a.n AS BIGINT) = b.n AND (a.id IS NOT DISTINCT FROM b.id)",
        "SELECT a.id FROM item a JOIN item b ON a.id = b.id OR a.n = b.n WHERE a.n + b.n > 0",
        "SELECT n FROM (SELECT * FROM item ORDER BY n DESC LIMIT 3) WHERE id < 3 -- ordered",
        "SELECT id FROM item WHERE n > 1 AND n < 0",
        "SELECT count(*) FROM (SELECT id FROM item UNION ALL SELECT attr FROM val)",
        "SELECT id, sum(n) OVER (PARTITION BY id) FROM item, val WHERE id = attr",
    ];
    for (route, tally) in check(small_tables().await, &queries).await {
        // Even without Ruleplan, DataFusion's own form of the join on two kinds of keys goes wrong.
        let least = queries.len() - usize::from(route == Route::Optimized);
        assert!(
            tally.ran >= least && tally.changed > 0,
            "{route:?}: {tally}"
        );
    }
}
