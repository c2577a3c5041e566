//! TPC-H gives the same rows.

use ruleplan_datafusion::Ruleplan;

use crate::pair::Pair;
use crate::tpch;

#[tokio::test]
async fn as_written() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    for sql in tpch::queries() {
        pair.planned(&format!("{sql} -- ordered")).await;
    }
}

#[tokio::test]
async fn the_order_of_from_lists_changes_no_row() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    for (seed, sql) in (0..).zip(tpch::queries()) {
        pair.planned(&tpch::shuffled(&sql, seed).unwrap()).await;
    }
}

#[cfg(feature = "ballista")]
#[tokio::test(flavor = "multi_thread")]
async fn on_ballista() {
    use crate::compare::{FallBacks, answer};
    use crate::rows::same_rows;

    let (pair, fall_backs) = (Pair::tpch(Ruleplan::default()).await, FallBacks::default());
    let cluster = crate::cluster::Cluster::start(fall_backs.watch(Ruleplan::default()))
        .await
        .unwrap();
    crate::parquet::register_folder(&cluster.context, crate::pair::tpch_folder())
        .await
        .unwrap();
    for sql in tpch::queries() {
        let plan = cluster
            .context
            .sql(&sql)
            .await
            .unwrap()
            .into_optimized_plan()
            .unwrap();
        assert!(
            plan.display_indent().to_string().contains("__ruleplan"),
            "{sql}"
        );
        let found = answer(&cluster.context, &sql)
            .await
            .unwrap_or_else(|error| panic!("{sql}\n{error}"));
        let expected = answer(&pair.plain, &sql).await.unwrap();
        assert!(same_rows(&found.rows, &expected.rows, true), "{sql}");
        assert_eq!(fall_backs.take(), [""; 0], "{sql}");
    }
}
