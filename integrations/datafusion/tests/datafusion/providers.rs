//! Tables that are not files or memory: those that filter by themselves, refuse, or never end.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::streaming::StreamingTable;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Statistics, exec_err, stats::Precision};
use datafusion::error::Result;
use datafusion::logical_expr::{
    Expr, TableProviderFilterPushDown, TableType, Volatility, create_udf,
};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::{DataFrame, col, lit};
use ruleplan_datafusion::Ruleplan;

use crate::compare::answer;
use crate::pair::Pair;
use crate::version::Projection;

/// The items. It alone can apply `is_popular(size)`, which keeps those of size 3.
#[derive(Debug)]
struct SearchIndex {
    items: DataFrame,
    has_size: bool,
    scans: AtomicUsize,
}

#[async_trait]
impl TableProvider for SearchIndex {
    fn schema(&self) -> SchemaRef {
        self.items.schema().inner().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        let unknown = Statistics::new_unknown(&self.schema());
        self.has_size
            .then(|| unknown.with_num_rows(Precision::Inexact(6)))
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
        projection: Option<&Projection>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.scans.fetch_add(1, Ordering::Relaxed);
        // As a connection pool does, it needs another task of the caller's runtime.
        tokio::spawn(async {}).await.unwrap();
        let found = match filters {
            [] => self.items.clone(),
            _ => self.items.clone().filter(col("size").eq(lit(3)))?,
        };
        let columns = found.schema().columns();
        let read = projection
            .map(|own| own.to_vec())
            .unwrap_or_else(|| (0..columns.len()).collect());
        let read = read.into_iter().map(|at| Expr::from(columns[at].clone()));
        found.select(read)?.create_physical_plan().await
    }
}

async fn shop_with_index(has_size: bool) -> Pair {
    let pair = Pair::shop(Ruleplan::default()).await;
    let items = pair.plain.table("item").await.unwrap();
    let index = Arc::new(SearchIndex {
        items,
        has_size,
        scans: AtomicUsize::new(0),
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
    let pair = shop_with_index(true).await;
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
    let pair = shop_with_index(false).await;
    assert_eq!(pair.same(SEARCH).await.rows.len(), 2);
    assert_eq!(
        pair.fall_backs.take()[0],
        "cannot read the statistics of search: it does not say how many rows it has"
    );
}

#[tokio::test]
async fn a_table_is_scanned_only_for_its_rows() {
    for has_size in [false, true] {
        let pair = shop_with_index(has_size).await;
        answer(&pair.ours, SEARCH).await.unwrap();
        let provider = pair.plain.table_provider("search").await.unwrap();
        let index = provider.downcast_ref::<SearchIndex>().unwrap();
        assert_eq!(index.scans.load(Ordering::Relaxed), 1);
    }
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
        "cannot read the statistics of feed: it does not say how many rows it has"
    );
}
