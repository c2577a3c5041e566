//! A cluster gives the same rows as DataFusion alone.

use ruleplan_datafusion::Ruleplan;

use crate::cluster::{Cluster, runtime};
use crate::compare::{FallBacks, answer};
use crate::pair::{Pair, tpch_folder};
use crate::parquet::register_folder;
use crate::rows::same_rows;
use crate::tpch;

/// A plan this deep must still fit the nesting that Ballista's messages allow.
fn chain(tables: usize) -> String {
    let joins = (1..tables).map(|at| {
        format!(
            " JOIN nation t{at} ON t{at}.n_nationkey = t{}.n_nationkey + 1",
            at - 1
        )
    });
    format!("SELECT count(*) FROM nation t0{}", String::from_iter(joins))
}

#[test]
fn tpch_and_a_long_chain_of_joins() {
    runtime().unwrap().block_on(async {
        let (pair, fall_backs) = (Pair::tpch(Ruleplan::default()).await, FallBacks::default());
        let cluster = Cluster::start(fall_backs.watch(Ruleplan::default()))
            .await
            .unwrap();
        register_folder(&cluster.context, tpch_folder())
            .await
            .unwrap();
        for sql in [15, 20].map(chain).into_iter().chain(tpch::queries()) {
            let frame = cluster.context.sql(&sql).await.unwrap();
            let plan = frame.into_optimized_plan().unwrap();
            assert!(plan.to_string().contains("__ruleplan"), "{sql}");
            let found = answer(&cluster.context, &sql)
                .await
                .unwrap_or_else(|error| panic!("{sql}\n{error}"));
            let expected = answer(&pair.plain, &sql).await.unwrap();
            assert!(same_rows(&found.rows, &expected.rows, true), "{sql}");
            assert_eq!(fall_backs.take(), [""; 0], "{sql}");
        }
        // DataFusion's own plan for this has no projections between its joins, and is half as deep.
        let wide = chain(30)
            .replace("count(*)", "*")
            .replace("n_nationkey + 1", "n_regionkey");
        let found = answer(&cluster.context, &wide).await.unwrap();
        assert_eq!(found.columns.len(), 30 * 4);
    });
}
