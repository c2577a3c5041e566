//! Tables that are not files or memory: those that filter by themselves, refuse, or never end.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::streaming::StreamingTable;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{exec_err, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    Expr, TableProviderFilterPushDown, TableType, Volatility, create_udf,
};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::{DataFrame, col, lit};
use ruleplan_datafusion::Ruleplan;

use crate::pair::Pair;

/// The items. It alone can apply `is_popular(size)`, which keeps those of size 3.
#[derive(Debug)]
struct SearchIndex {
    items: DataFrame,
    needs_projection: bool,
}

#[async_trait]
impl TableProvider for SearchIndex {
    fn schema(&self) -> SchemaRef {
        self.items.schema().inner().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match filter {
            Expr::ScalarFunction(_) => TableProviderFilterPushDown::Exact,
            _ => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if self.needs_projection && projection.is_none() {
            return plan_err!("name the columns");
        }
        let found = match filters {
            [] => self.items.clone(),
            _ => self.items.clone().filter(col("size").eq(lit(3)))?,
        };
        let columns = found.schema().columns();
        let read = projection
            .cloned()
            .unwrap_or_else(|| (0..columns.len()).collect());
        let read = read.into_iter().map(|at| Expr::from(columns[at].clone()));
        found.select(read)?.create_physical_plan().await
    }
}

async fn shop_with_index(needs_projection: bool) -> Pair {
    let pair = Pair::shop(Ruleplan::default()).await;
    let items = pair.plain.table("item").await.unwrap();
    let index = Arc::new(SearchIndex {
        items,
        needs_projection,
    });
    pair.plain.register_table("search", index).unwrap();
    let is_popular = create_udf(
        "is_popular",
        vec![DataType::Int64],
        DataType::Boolean,
        Volatility::Immutable,
        Arc::new(|_| exec_err!("only the index knows")),
    );
    pair.plain.register_udf(is_popular.clone());
    pair.ours.register_udf(is_popular);
    pair
}

const SEARCH: &str = "SELECT id, count FROM search JOIN sale ON item = id WHERE is_popular(size)";

#[tokio::test]
async fn a_condition_that_only_the_provider_can_apply_stays_with_it() {
    let pair = shop_with_index(false).await;
    assert_eq!(pair.planned(SEARCH).await.rows.len(), 2);
    let twice =
        "SELECT a.id FROM search a JOIN search b ON a.price = b.price WHERE is_popular(b.size)";
    assert_eq!(pair.planned(twice).await.rows.len(), 3);

    // No later pass is left to hand a condition back to the provider.
    let one_pass = "SET datafusion.optimizer.max_passes = 1";
    pair.ours.sql(one_pass).await.unwrap();
    assert_eq!(pair.planned(SEARCH).await.rows.len(), 2);
}

#[tokio::test]
async fn the_query_runs_when_a_table_gives_no_statistics() {
    let pair = shop_with_index(true).await;
    assert_eq!(pair.same(SEARCH).await.rows.len(), 2);
    assert_eq!(
        pair.fall_backs.take()[0],
        "cannot read the statistics of search: Error during planning: name the columns"
    );
}

#[tokio::test]
async fn joins_of_an_unbounded_table_are_left_alone() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let schema = pair.plain.table_provider("sale").await.unwrap().schema();
    let feed = StreamingTable::try_new(schema, Vec::new()).unwrap();
    let feed = Arc::new(feed.with_infinite_table(true));
    pair.plain.register_table("feed", feed).unwrap();
    let plan = pair
        .plan("SELECT id FROM item JOIN feed ON item = id")
        .await;
    assert!(!plan.contains("__ruleplan"), "{plan}");
    assert_eq!(
        pair.fall_backs.take()[0],
        "cannot convert joins of the unbounded table feed"
    );
}
