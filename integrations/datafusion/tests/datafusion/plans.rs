//! The plans are better, and stay as Ruleplan made them.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::prelude::{SessionConfig, SessionContext};
use ruleplan_datafusion::{Ruleplan, collect_statistics};
use rules::catalog::StatisticsFile;

use crate::pair::{Pair, tpch_folder};
use crate::safety::physical;
use crate::{parquet, tpch};

/// The rows that each hash join has put into its table, the topmost join first.
async fn built_rows(context: &SessionContext, sql: &str) -> Vec<usize> {
    join_metric(context, sql, "build_input_rows").await
}

async fn join_metric(context: &SessionContext, sql: &str, name: &str) -> Vec<usize> {
    let plan = context
        .sql(sql)
        .await
        .unwrap()
        .create_physical_plan()
        .await
        .unwrap();
    datafusion::physical_plan::collect(plan.clone(), context.task_ctx())
        .await
        .unwrap();
    let mut rows = Vec::new();
    let visit = |node: &Arc<dyn ExecutionPlan>| {
        let metrics = node
            .downcast_ref::<HashJoinExec>()
            .and_then(|join| join.metrics());
        rows.extend(metrics.map(|metrics| metrics.sum_by_name(name).unwrap().as_usize()));
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply(visit).unwrap();
    rows
}

#[tokio::test]
async fn the_selective_join_comes_first() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    let sql = "SELECT count(*) FROM lineitem, orders, customer
               WHERE l_orderkey = o_orderkey AND o_custkey = c_custkey AND c_custkey <= 10";
    let (plain, ours) = (
        built_rows(&pair.plain, sql).await,
        built_rows(&pair.ours, sql).await,
    );
    assert!(
        ours.iter().sum::<usize>() < 200 && ours[1] == 10,
        "{ours:?}, and without Ruleplan {plain:?}"
    );
}

#[tokio::test]
async fn join_selection_keeps_the_build_side() {
    // DataFusion takes this pattern to leave a fifth of the rows, and would build on `customer`.
    let pair = Pair::tpch(Ruleplan::default()).await;
    let sql = "SELECT count(*) FROM customer, orders WHERE o_custkey = c_custkey AND o_clerk LIKE '%000000123'";
    assert_eq!(built_rows(&pair.plain, sql).await, [1500]);
    assert!(built_rows(&pair.ours, sql).await[0] < 100);
}

#[tokio::test]
async fn a_semi_join_builds_on_its_smaller_side() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    let small_outer =
        "SELECT n_name FROM nation WHERE n_nationkey IN (SELECT c_nationkey FROM customer)";
    let small_inner =
        "SELECT c_name FROM customer WHERE c_nationkey IN (SELECT n_nationkey FROM nation)";
    for sql in [small_outer, small_inner] {
        assert_eq!(built_rows(&pair.ours, sql).await, [25], "{sql}");
    }
}

#[tokio::test]
async fn more_passes_change_nothing() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    let state = pair.ours.state();
    for sql in tpch::queries() {
        let once = state
            .optimize(&state.create_logical_plan(&sql).await.unwrap())
            .unwrap();
        let twice = state.optimize(&once).unwrap();
        assert_eq!(
            twice.display_indent().to_string(),
            once.display_indent().to_string()
        );
    }
}

#[tokio::test]
async fn later_passes_keep_the_join_order_of_the_first() {
    let config = SessionConfig::new().set_usize("datafusion.optimizer.max_passes", 1);
    let one_pass = Pair::over(SessionContext::new_with_config(config), Ruleplan::default());
    parquet::register_folder(&one_pass.plain, tpch_folder())
        .await
        .unwrap();
    let all_passes = Pair::tpch(Ruleplan::default()).await;
    // Every column is kept, so that no projection stands between the joins.
    let sql = "SELECT * FROM customer, supplier, nation, region
               WHERE c_custkey = s_suppkey AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey";
    assert_eq!(
        all_passes.planned(sql).await.shape,
        one_pass.planned(sql).await.shape
    );
}

#[tokio::test]
async fn a_filter_on_a_flag_is_not_taken_to_empty_a_large_table() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    let sql = "SELECT max(l_tax + o_totalprice) FROM orders, lineitem
               WHERE l_orderkey = o_orderkey AND l_linestatus = 'F' AND o_orderdate < DATE '1993-01-01'";
    assert!(built_rows(&pair.ours, sql).await[0] < 3000);
}

#[tokio::test]
async fn a_small_build_side_is_shared_by_the_partitions() {
    // DataFusion's own estimates are all above this.
    let config = SessionConfig::new()
        .with_target_partitions(2)
        .set_usize(
            "datafusion.optimizer.hash_join_single_partition_threshold",
            1,
        )
        .set_usize(
            "datafusion.optimizer.hash_join_single_partition_threshold_rows",
            1,
        );
    let pair = Pair::over(SessionContext::new_with_config(config), Ruleplan::default());
    parquet::register_folder(&pair.plain, tpch_folder())
        .await
        .unwrap();
    for (condition, mode) in [
        ("o_custkey < 9", "mode=CollectLeft"),
        ("true", "mode=Partitioned"),
    ] {
        let sql = format!(
            "SELECT l_tax, o_clerk FROM orders, lineitem WHERE l_orderkey = o_orderkey AND {condition}"
        );
        let plan = pair
            .ours
            .sql(&sql)
            .await
            .unwrap()
            .create_physical_plan()
            .await
            .unwrap();
        let text = datafusion::physical_plan::displayable(&*plan)
            .indent(false)
            .to_string();
        assert!(text.contains(mode), "{text}");
    }
}

#[tokio::test]
async fn a_subquery_computes_only_the_groups_that_are_needed() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    let sql = "SELECT c_name FROM customer WHERE c_name LIKE '%0000012%'
               AND c_acctbal < (SELECT sum(o_totalprice) / 300 FROM orders WHERE o_custkey = c_custkey)";
    let found = pair.planned(sql).await;
    let mut below = found.shape.iter().skip_while(|node| *node != "Aggregate");
    assert!(
        !found.rows.is_empty() && below.any(|node| node == "RightSemi Join"),
        "{:?}",
        found.shape
    );
}

#[tokio::test]
async fn an_intersection_hashes_all_its_columns() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let sql = "SELECT id, maker FROM item INTERSECT SELECT item, count FROM sale";
    assert_eq!(pair.planned(sql).await.rows.len(), 1);
    let plan = pair.plan(sql).await;
    assert!(!plan.contains("DISTINCT FROM"), "{plan}");
}

#[tokio::test]
async fn a_light_query_reads_its_tables_at_once() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let sql = "SELECT name, count FROM maker m LEFT JOIN item i ON maker = m.id JOIN sale ON item = i.id OR count = m.id";
    let equal = "SELECT name, count(day) FROM sale JOIN item i ON item = i.id RIGHT JOIN maker m ON maker = m.id GROUP BY 1";
    assert!(!physical(&pair.ours, equal).await.contains("BufferExec"));
    let pair = pair.measured().await;
    pair.planned(sql).await;
    pair.planned(equal).await;
    let plan = physical(&pair.ours, equal).await;
    assert!(
        plan.contains("BufferExec") && !plan.contains("RoundRobin"),
        "{plan}"
    );
}

#[tokio::test]
async fn a_sparse_integer_key_indexes_an_array() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    let sql =
        "SELECT max(l_tax) FROM orders, lineitem WHERE l_orderkey = o_orderkey AND o_custkey < 50";
    pair.planned(sql).await;
    for (context, arrays) in [(&pair.plain, 0), (&pair.ours, 1)] {
        assert_eq!(
            join_metric(context, sql, "array_map_created_count").await,
            [arrays]
        );
    }
}

#[tokio::test]
async fn a_light_query_groups_early_only_if_its_joins_multiply_rows() {
    let pair = Pair::new(Ruleplan::default());
    pair.execute(
        "CREATE TABLE many AS SELECT value % 5 AS k FROM generate_series(1, 2000);
         CREATE TABLE few AS SELECT value AS k FROM generate_series(0, 4)",
    )
    .await;
    let pair = pair.measured().await;
    for (other, is_early) in [("many", true), ("few", false)] {
        let sql =
            format!("SELECT a.k, count(*) FROM many a JOIN {other} b ON a.k = b.k GROUP BY 1");
        let shape = pair.planned(&sql).await.shape;
        let mut below = shape.iter().skip_while(|node| !node.ends_with("Join"));
        assert_eq!(below.any(|node| node == "Aggregate"), is_early, "{shape:?}");
    }
}

#[tokio::test]
async fn a_large_table_is_probed_by_its_most_selective_integer_alone() {
    let pair = Pair::new(Ruleplan::default());
    let rows = "SELECT value % 7 AS day, NULLIF(value % 5000, 3) AS id FROM generate_series";
    pair.execute(&format!(
        "CREATE TABLE visit AS {rows}(1, 5000); CREATE TABLE alarm AS {rows}(1, 40)"
    ))
    .await;
    // A sample stands for a table of any size.
    let collected = collect_statistics(&pair.plain).await.unwrap().to_json();
    let mut grown: serde_json::Value = serde_json::from_str(&collected).unwrap();
    grown["tables"]["visit"]["rows"] = 5_000_000.into();
    let grown = StatisticsFile::parse(&grown.to_string()).unwrap();
    let pair = Pair::over(pair.plain, Ruleplan::default().with_statistics(grown));
    for kind in ["INNER", "LEFT", "FULL", "LEFT ANTI"] {
        let sql = format!(
            "SELECT a.id FROM alarm a {kind} JOIN visit v ON a.day = v.day AND a.id = v.id"
        );
        pair.planned(&sql).await;
        let plan = pair.plan(&sql).await;
        let (_, join) = plan.split_once("Join: ").unwrap();
        let (keys, _) = join.lines().next().unwrap().split_once("Filter: ").unwrap();
        assert!(keys.contains(".id") && !keys.contains("day"), "{plan}");
    }
}
