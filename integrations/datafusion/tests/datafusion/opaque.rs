//! What Ruleplan does not know is carried through, and what is around it is optimized.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchemaRef, JoinType};
use datafusion::error::Result;
use datafusion::logical_expr::{
    Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore, Volatility, create_udf,
};
use datafusion::prelude::DataFrame;
use ruleplan_datafusion::Ruleplan;

use crate::compare::answer;
use crate::pair::Pair;

#[tokio::test]
async fn unknown_nodes() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let queries = [
        "SELECT name, rank() OVER (PARTITION BY land ORDER BY i.id) FROM maker m JOIN item i ON maker = m.id",
        "SELECT * FROM (SELECT id, row_number() OVER (ORDER BY id) n FROM item) JOIN sale ON item = id WHERE id = 12",
        "SELECT land, size, count(*) FROM maker m JOIN item ON maker = m.id GROUP BY ROLLUP (land, size)",
        "SELECT name, n FROM maker JOIN (VALUES (1, 'x'), (2, NULL)) v(k, n) ON k = id",
        "SELECT name, u FROM maker JOIN (SELECT unnest(ids) u FROM (SELECT array_agg(maker) ids FROM item)) ON u = id",
        "SELECT DISTINCT ON (maker) maker, i.id FROM item i JOIN sale ON item = i.id ORDER BY maker, i.id",
        "SELECT id FROM item WHERE size > (SELECT min(count) FROM sale JOIN maker ON count = id)",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT name FROM r JOIN maker ON n = id",
    ];
    for sql in queries {
        assert!(!pair.planned(sql).await.rows.is_empty(), "{sql}");
    }
}

#[tokio::test]
async fn joins_are_ordered_above_and_below_an_unknown_node() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    let found = pair
        .planned(
            "SELECT count(*) FROM (
                SELECT l_suppkey, rank() OVER (ORDER BY l_orderkey) AS place FROM lineitem, orders, customer
                WHERE l_orderkey = o_orderkey AND o_custkey = c_custkey AND c_custkey < 99), supplier, region
             WHERE l_suppkey = s_suppkey AND s_nationkey = r_regionkey AND place > 1",
        )
        .await;
    let follows =
        |first: &str, second: &str| found.shape.windows(2).any(|pair| pair == [first, second]);
    assert!(
        follows("Inner Join", "region") || follows("supplier", "region"),
        "{:?}",
        found.shape
    );
    assert_eq!(found.shape.last().unwrap(), "lineitem", "{:?}", found.shape);
}

/// A node of a user's own, which passes its input on.
#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
struct Audit(LogicalPlan);

impl UserDefinedLogicalNodeCore for Audit {
    fn name(&self) -> &str {
        "Audit"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.0]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.0.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Audit")
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self(inputs.remove(0)))
    }
}

#[tokio::test]
async fn an_extension_keeps_the_schema_of_its_input() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let sql = "SELECT item.id, name FROM item JOIN maker ON maker = maker.id";
    let (state, input) = pair.ours.sql(sql).await.unwrap().into_parts();
    let node = Arc::new(Audit(input.clone()));
    let audited = DataFrame::new(state, LogicalPlan::Extension(Extension { node }));
    let sales = pair.ours.table("sale").await.unwrap();
    let joined = audited
        .join(sales, JoinType::Inner, &["id"], &["item"], None)
        .unwrap();
    let plan = joined.into_optimized_plan().unwrap();

    let mut schemas = Vec::new();
    plan.apply(|node| {
        if let LogicalPlan::Extension(_) = node {
            schemas.push(node.schema().columns());
        }
        Ok(TreeNodeRecursion::Continue)
    })
    .unwrap();
    assert_eq!(schemas, [input.schema().columns()]);
    // The scans on both sides of it are Ruleplan's.
    let text = plan.display_indent().to_string();
    assert!(
        text.matches("SubqueryAlias: __ruleplan").count() == 2,
        "{text}"
    );
}

#[tokio::test]
async fn a_volatile_function_sees_the_same_rows() {
    let (pair, rows) = (
        Pair::shop(Ruleplan::default()).await,
        Arc::new(AtomicUsize::new(0)),
    );
    let seen = rows.clone();
    let body = move |args: &[datafusion::logical_expr::ColumnarValue]| {
        seen.fetch_add(args[0].to_array(1)?.len(), Ordering::Relaxed);
        Ok(args[0].clone())
    };
    let spy = create_udf(
        "spy",
        vec![DataType::Int32],
        DataType::Int32,
        Volatility::Volatile,
        Arc::new(body),
    );
    let queries = [
        "SELECT x, x + 1 FROM (SELECT spy(id) AS x FROM item) JOIN sale ON x = item WHERE x > 10",
        "SELECT spy(id) AS a, spy(id) AS b FROM item JOIN sale ON id = item",
        "SELECT sum(spy(id)) AS a, count(spy(id)) AS b FROM item JOIN sale ON id = item",
    ];
    for sql in queries {
        let mut calls = Vec::new();
        for context in [&pair.plain, &pair.ours] {
            context.register_udf(spy.clone());
            answer(context, sql).await.unwrap();
            calls.push(rows.swap(0, Ordering::Relaxed));
        }
        assert_eq!(calls[0], calls[1], "{sql}");
        pair.planned(sql).await;
        rows.store(0, Ordering::Relaxed);
    }
}
