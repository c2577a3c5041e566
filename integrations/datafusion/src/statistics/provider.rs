//! What tables say of themselves.

use std::sync::Arc;
use std::time::Duration;

use datafusion::common::stats::Precision;
use datafusion::common::{Constraint, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::source_as_provider;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::TableScan;
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::future::try_join_all;

use crate::error::{Error, Result, unsupported};

/// How long a table may take to plan a scan.
const PATIENCE: Duration = Duration::from_secs(5);
/// About how long a field of a CSV or JSON file is.
const BYTES_PER_FIELD: u64 = 10;

/// What `TableProvider::statistics` says, which for files is nothing.
pub(super) fn declared(scan: &TableScan) -> Statistics {
    let statistics = source_as_provider(&scan.source)
        .ok()
        .and_then(|provider| provider.statistics());
    complete(scan, statistics.unwrap_or_default())
}

/// The declared statistics of each table, or else those of a physical scan of it.
///
/// Optimizer rules are synchronous, and planning a scan is not. It gets a thread and a runtime of
/// its own, as blocking on the caller's runtime could deadlock.
pub(super) fn ask(
    scans: &[&TableScan],
    runtime: &Arc<RuntimeEnv>,
    options: &ConfigOptions,
) -> Result<Vec<Statistics>> {
    let builder = SessionStateBuilder::new().with_config(options.clone().into());
    let session = builder.with_runtime_env(runtime.clone()).build();
    let ask_all = || {
        let executor = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let answers = executor.block_on(try_join_all(
            scans.iter().map(|scan| ask_one(scan, &session)),
        ));
        executor.shutdown_background();
        answers
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, ask_all)?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

async fn ask_one(scan: &TableScan, session: &SessionState) -> Result<Statistics> {
    let declared = declared(scan);
    let (None, Ok(provider)) = (
        declared.num_rows.get_value(),
        source_as_provider(&scan.source),
    ) else {
        return Ok(declared);
    };
    let planned = tokio::time::timeout(PATIENCE, provider.scan(session, None, &[], None)).await;
    let failed = |reason| Error::NoStatistics {
        table: scan.table_name.to_string(),
        reason,
    };
    let planned = planned.map_err(|_| failed(format!("no answer in {PATIENCE:?}")))?;
    let plan = planned.map_err(|error| failed(error.to_string()))?;
    if plan.boundedness().is_unbounded() {
        return unsupported(format!("joins of the unbounded table {}", scan.table_name));
    }
    let mut statistics =
        Arc::unwrap_or_clone(StatisticsContext::new().compute(&*plan, &StatisticsArgs::new())?);
    if statistics.num_rows == Precision::Absent {
        statistics.num_rows =
            rows_from_file_sizes(&*plan).map_or(Precision::Absent, Precision::Inexact);
    }
    Ok(complete(scan, statistics))
}

fn rows_from_file_sizes(plan: &dyn ExecutionPlan) -> Option<usize> {
    let files = plan
        .downcast_ref::<DataSourceExec>()?
        .data_source()
        .downcast_ref::<FileScanConfig>()?;
    let bytes: u64 = files
        .file_groups
        .iter()
        .flat_map(|group| group.iter())
        .map(|file| file.object_meta.size)
        .sum();
    let width = BYTES_PER_FIELD * plan.schema().fields().len().max(1) as u64;
    bytes.div_ceil(width).try_into().ok()
}

/// Gives every column an entry, and every key of one column as many values as there are rows.
fn complete(scan: &TableScan, mut statistics: Statistics) -> Statistics {
    statistics
        .column_statistics
        .resize_with(scan.source.schema().fields().len(), Default::default);
    for constraint in scan
        .source
        .constraints()
        .into_iter()
        .flat_map(|all| all.iter())
    {
        if let Constraint::PrimaryKey(key) = constraint
            && let [position] = key[..]
            && let Some(column) = statistics.column_statistics.get_mut(position)
        {
            column.distinct_count = statistics.num_rows;
        }
    }
    statistics
}
