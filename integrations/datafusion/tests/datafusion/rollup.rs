//! Grouping sets are made of the groups by all their keys, where those are few.

use ruleplan_datafusion::Ruleplan;

use crate::pair::Pair;

async fn readings() -> Pair {
    let pair = Pair::new(Ruleplan::default());
    pair.execute(
        "CREATE TABLE reading AS SELECT value AS id, NULLIF(value % 3, 0) AS a, CAST(value % 2 AS VARCHAR) AS b,
            CASE WHEN value % 3 <> 1 THEN value END AS n, CAST(value / 8.0 AS DECIMAL(9, 2)) AS price
         FROM generate_series(1, 600)",
    )
    .await;
    pair.measured().await
}

async fn aggregates(pair: &Pair, sql: &str) -> usize {
    let shape = pair.planned(sql).await.shape;
    shape.iter().filter(|node| *node == "Aggregate").count()
}

#[tokio::test]
async fn in_two_phases() {
    let pair = readings().await;
    let calls = "count(*), count(n), sum(n), sum(price), avg(n), min(b), max(price), sum(id) FILTER (WHERE n > 9)";
    let queries = [
        format!("SELECT a, b, {calls} FROM reading GROUP BY ROLLUP (a, b)"),
        format!("SELECT a, b, grouping(b, a), {calls} FROM reading GROUP BY CUBE (a, b)"),
        format!("SELECT a, {calls} FROM reading GROUP BY GROUPING SETS ((a), (b), (a), ())"),
        "SELECT a, b FROM reading GROUP BY ROLLUP (a, b)".into(),
    ];
    for sql in queries {
        assert_eq!(aggregates(&pair, &sql).await, 2, "{sql}");
    }
}

#[tokio::test]
async fn the_empty_set_counts_zero_where_there_are_no_rows() {
    let pair = readings().await;
    let sql = "SELECT a, count(*), avg(n) FROM reading WHERE id * id < n GROUP BY ROLLUP (a, b)";
    assert_eq!(aggregates(&pair, sql).await, 2);
}

#[tokio::test]
async fn not_for_many_groups_or_calls_that_have_no_parts() {
    let pair = readings().await;
    let queries = [
        "SELECT id, count(*) FROM reading GROUP BY ROLLUP (id, a)",
        "SELECT a, count(DISTINCT n), sum(id) FROM reading GROUP BY ROLLUP (a, b)",
        "SELECT a, avg(price) FROM reading GROUP BY ROLLUP (a, b)",
    ];
    for sql in queries {
        assert_eq!(aggregates(&pair, sql).await, 1, "{sql}");
    }
}
