//! Equal subplans are computed once.

use datafusion::physical_plan::collect;
use datafusion::physical_plan::execution_plan::reset_plan_states;
use ruleplan_datafusion::Ruleplan;

use crate::pair::Pair;
use crate::rows::{same_rows, to_rows};
use crate::safety::physical;

const TOTALS: &str = "WITH totals AS (SELECT item, sum(count) AS n FROM sale GROUP BY item)";

async fn readers(pair: &Pair, sql: &str) -> usize {
    assert!(!pair.planned(sql).await.rows.is_empty(), "{sql}");
    physical(&pair.ours, sql)
        .await
        .matches("computed once")
        .count()
}

#[tokio::test]
async fn across_joins_subqueries_and_windows() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let queries = [
        format!("{TOTALS} SELECT a.item, b.item FROM totals a JOIN totals b ON a.n < b.n"),
        format!(
            "{TOTALS} SELECT item, n FROM totals WHERE n = (SELECT max(n + item * 0) FROM totals)"
        ),
        format!("{TOTALS} SELECT * FROM totals UNION ALL SELECT * FROM totals"),
        "WITH r AS (SELECT id, rank() OVER (ORDER BY id) AS place FROM item)
         SELECT a.id, b.id FROM r a JOIN r b ON a.place = b.place + 1"
            .into(),
    ];
    for sql in queries {
        assert_eq!(readers(&pair, &sql).await, 2, "{sql}");
    }
}

#[tokio::test]
async fn not_those_that_differ_or_are_volatile() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let twice = |a: &str, b: &str| {
        format!(
            "SELECT a.k FROM ({a} GROUP BY 1) a, ({b} GROUP BY 1) b WHERE a.k = b.k AND a.n + b.n > 0"
        )
    };
    let sums = "SELECT item AS k, sum(count) AS n FROM sale";
    let random = "SELECT item AS k, sum(count + random()) AS n FROM sale";
    let queries = [
        twice(sums, &format!("{sums} WHERE count > 1")),
        twice(sums, &sums.replace("sum(count", "sum(DISTINCT count")),
        twice(sums, "SELECT item AS k, sum(item) AS n FROM sale"),
        twice(random, random),
    ];
    for sql in queries {
        assert_eq!(readers(&pair, &sql).await, 0, "{sql}");
    }
}

#[tokio::test]
async fn selective_joins_whose_readers_need_different_columns() {
    let pair = Pair::new(Ruleplan::default());
    pair.execute(
        "CREATE TABLE fact AS SELECT value % 100 AS id, value % 7 AS a, value AS b FROM generate_series(1, 2000);
         CREATE TABLE kind AS SELECT value AS id, value % 50 AS a FROM generate_series(0, 99)",
    )
    .await;
    let twice = |condition: &str, first: &str, second: &str| {
        format!(
            "WITH j AS (SELECT f.a AS x, b, k.a AS y FROM fact f JOIN kind k ON f.id = k.id AND {condition})
             SELECT {first} FROM j GROUP BY 1 UNION ALL SELECT {second} FROM j"
        )
    };
    let narrower = twice("k.id < 3", "x, sum(b)", "NULL, max(b)");
    assert_eq!(readers(&pair, &narrower).await, 0);

    let pair = pair.measured().await;
    let queries = [
        (narrower, 2),
        (twice("k.id < 3", "y, sum(y)", "min(x), max(y)"), 2),
        (twice("k.id < 3", "x, sum(b)", "min(y), max(b)"), 0),
        (twice("k.id > 3", "x, sum(b)", "NULL, max(b)"), 0),
    ];
    for (sql, expected) in queries {
        assert_eq!(readers(&pair, &sql).await, expected, "{sql}");
    }
}

#[tokio::test]
async fn a_plan_can_run_again() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let sql = format!("{TOTALS} SELECT a.item, b.item FROM totals a JOIN totals b ON a.n < b.n");
    let expected = pair.planned(&sql).await.rows;
    let frame = pair.ours.sql(&sql).await.unwrap();
    let plan = frame.create_physical_plan().await.unwrap();
    for _ in 0..2 {
        let fresh = reset_plan_states(plan.clone()).unwrap();
        let batches = collect(fresh, pair.ours.task_ctx()).await.unwrap();
        assert!(same_rows(&to_rows(&batches).unwrap(), &expected, false));
    }
}
