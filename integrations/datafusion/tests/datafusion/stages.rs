//! The conditions on a large table are tested in the order of their cost and selectivity.

use ruleplan_datafusion::Ruleplan;

use crate::pair::Pair;
use crate::safety::physical;

/// The lines of the filters, from the one that runs first.
async fn filters(pair: &Pair, sql: &str) -> Vec<String> {
    assert!(!pair.planned(sql).await.rows.is_empty(), "{sql}");
    let plan = physical(&pair.ours, sql).await;
    let lines = plan.lines().rev().map(str::trim);
    let filters = lines.filter_map(|line| line.strip_prefix("FilterExec: "));
    filters.map(str::to_owned).collect()
}

#[tokio::test]
async fn dear_conditions_see_only_the_rows_that_cheap_ones_leave() {
    let pair = Pair::new(Ruleplan::default());
    pair.execute(
        "CREATE TABLE log AS SELECT NULLIF(value % 100, 0) AS n, CAST(value % 77 AS VARCHAR) AS text
         FROM generate_series(1, 100000)",
    )
    .await;
    let rare = "SELECT text FROM log WHERE text LIKE '%1%2' AND n < 3";
    assert_eq!(filters(&pair, rare).await.len(), 1);

    let pair = pair.measured().await;
    let stages = filters(&pair, rare).await;
    assert_eq!(stages, ["n@0 < 3", "text@1 LIKE %1%2, projection=[text@1]"]);

    let common = "SELECT count(*) FROM log WHERE text <> '5' AND n > 1";
    let stages = filters(&pair, common).await;
    assert!(
        stages.len() == 1 && !stages[0].contains("true"),
        "{stages:?}"
    );

    let guarded = "SELECT text FROM log WHERE text = '5' AND n = 7 AND 9 / (n - 100) < 1";
    let stages = filters(&pair, guarded).await;
    assert!(
        stages.len() == 1 && stages[0].starts_with("text@1 = 5"),
        "{stages:?}"
    );
}
