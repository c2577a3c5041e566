//! Computes a shared subplan once, and keeps its rows in memory for all its readers.
//!
//! The logical plan has a copy for each reader, under the alias [`SHARED`]. So it is made of
//! DataFusion's own nodes, and gives the same rows wherever they are not replaced.

use std::fmt;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::datasource::provider_as_source;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableType};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, collect_partitioned,
    displayable,
};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, TryFutureExt, stream};
use tokio::sync::OnceCell;

use crate::nodes::has_node;
use crate::tables::source_address;
use crate::version::Projection;

pub(crate) const SHARED: &str = "__ruleplan_shared";

/// `plan` with scans of stored rows in place of its shared subplans, if it has any.
pub(crate) fn read_shared(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    if !has_node(plan, |node| shared_input(node).is_some())? {
        return Ok(None);
    }
    let mut tables = Vec::<(Vec<usize>, Arc<SharedTable>)>::new();
    let replaced = plan.clone().transform_up_with_subqueries(|node| {
        let Some(input) = shared_input(&node) else {
            return Ok(Transformed::no(node));
        };
        // A later rule may have changed one copy, and plans compare their tables by name alone.
        let sources = sources(input)?;
        let is_same = |own: &&(_, Arc<SharedTable>)| own.0 == sources && own.1.plan == *input;
        let table = tables.iter().find(is_same).map(|own| own.1.clone());
        let table = table.unwrap_or_else(|| {
            let new = Arc::new(SharedTable {
                plan: input.clone(),
                schema: node.schema().inner().clone(),
                spool: OnceCell::new(),
            });
            tables.push((sources, new.clone()));
            new
        });
        let scan = LogicalPlanBuilder::scan(SHARED, provider_as_source(table), None)?;
        scan.build().map(Transformed::yes)
    });
    Ok(Some(replaced?.data))
}

fn shared_input(node: &LogicalPlan) -> Option<&LogicalPlan> {
    match node {
        LogicalPlan::SubqueryAlias(alias) if alias.alias.table() == SHARED => Some(&alias.input),
        _ => None,
    }
}

fn sources(plan: &LogicalPlan) -> Result<Vec<usize>> {
    let mut sources = Vec::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            sources.push(source_address(scan));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(sources)
}

#[derive(Debug)]
struct SharedTable {
    plan: LogicalPlan,
    schema: SchemaRef,
    spool: OnceCell<Spool>,
}

#[async_trait]
impl TableProvider for SharedTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    /// The scan is made after the optimizer has run, and so asks for everything.
    async fn scan(
        &self,
        session: &dyn Session,
        _: Option<&Projection>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let spool = self.spool.get_or_try_init(|| async {
            let planner = session.query_planner();
            let input = planner.create_physical_plan(&self.plan, session).await?;
            let run = Arc::default();
            Result::<_>::Ok(Spool { input, run })
        });
        Ok(DataSourceExec::from_data_source(spool.await?.clone()))
    }
}

/// The batches of each partition.
type Rows = Shared<BoxFuture<'static, Result<Arc<[Vec<RecordBatch>]>, Arc<DataFusionError>>>>;

/// Its input runs once for the plan, however often that is executed.
#[derive(Clone)]
struct Spool {
    input: Arc<dyn ExecutionPlan>,
    run: Arc<OnceLock<Rows>>,
}

impl Spool {
    fn rows(&self, context: Arc<TaskContext>) -> Rows {
        let start = || {
            let rows = collect_partitioned(self.input.clone(), context).map_ok(Arc::from);
            rows.map_err(Arc::new).boxed().shared()
        };
        self.run.get_or_init(start).clone()
    }
}

impl DataSource for Spool {
    fn open(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let batches = self.rows(context).map_ok(move |all| {
            let own = all.get(partition).cloned().unwrap_or_default();
            stream::iter(own.into_iter().map(Ok))
        });
        let batches = batches
            .map_err(DataFusionError::Shared)
            .try_flatten_stream();
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.input.schema(),
            batches,
        )))
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plan = displayable(&*self.input).indent(false).to_string();
        f.write_str("computed once")?;
        plan.lines()
            .try_for_each(|line| write!(f, "\n    | {line}"))
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.input.output_partitioning().partition_count())
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.input.schema())
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        match partition {
            None => StatisticsContext::new().compute(&*self.input, &StatisticsArgs::new()),
            Some(_) => Ok(Arc::new(Statistics::new_unknown(&self.input.schema()))),
        }
    }

    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(
        &self,
        _: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}

impl fmt::Debug for Spool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Spool").field(&self.input).finish()
    }
}
