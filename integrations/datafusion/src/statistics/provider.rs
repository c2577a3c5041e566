//! What tables say of themselves.

use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use datafusion::common::stats::Precision;
use datafusion::common::{Constraint, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::{TableProvider, source_as_provider};
use datafusion::error::Result as HostResult;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, TableScan};
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::error::{Error, Result, unsupported};
use crate::scope::exact_filters;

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

/// The declared statistics of each table, or else those of a physical scan of it. That scan has
/// the conditions that only the provider applies, so that it lists no file which the query skips.
pub(super) fn ask(
    scans: &[&TableScan],
    runtime: &Arc<RuntimeEnv>,
    options: &ConfigOptions,
) -> Result<Vec<Statistics>> {
    let builder = SessionStateBuilder::new().with_config(options.clone().into());
    let session = Arc::new(builder.with_runtime_env(runtime.clone()).build());
    let deadline = Instant::now() + PATIENCE;
    // All scans are started before any is waited for.
    let mut started = Vec::new();
    for &scan in scans {
        let declared = declared(scan);
        let planned = match source_as_provider(&scan.source) {
            Ok(provider) if declared.num_rows == Precision::Absent => {
                Some(plan_scan(provider, exact_filters(scan)?, session.clone())?)
            }
            _ => None,
        };
        started.push((scan, declared, planned));
    }
    let finish = |(scan, declared, planned): (&TableScan, _, Option<PlannedScan>)| {
        let Some(planned) = planned else {
            return Ok(declared);
        };
        let patience = deadline.saturating_duration_since(Instant::now());
        let reason = match planned.recv_timeout(patience) {
            Ok(Ok(plan)) => return of_physical_scan(scan, &*plan),
            Ok(Err(error)) => error.to_string(),
            Err(RecvTimeoutError::Timeout) => format!("no answer in {PATIENCE:?}"),
            Err(RecvTimeoutError::Disconnected) => "its provider panicked".to_owned(),
        };
        let table = scan.table_name.to_string();
        Err(Error::NoStatistics { table, reason })
    };
    started.into_iter().map(finish).collect()
}

type PlannedScan = Receiver<HostResult<Arc<dyn ExecutionPlan>>>;

/// Optimizer rules are synchronous, and planning a scan is not. Blocking on the caller's runtime
/// could deadlock, so it runs on ours, and on a thread of its own, as a provider may block too.
fn plan_scan(
    provider: Arc<dyn TableProvider>,
    filters: Vec<Expr>,
    session: Arc<SessionState>,
) -> Result<PlannedScan> {
    let (executor, (sender, receiver)) = (executor()?, channel());
    executor.spawn_blocking(move || {
        let planning = async {
            // Nobody waits this long. It only frees the thread.
            timeout(2 * PATIENCE, provider.scan(&*session, None, &filters, None)).await
        };
        if let Ok(planned) = executor.block_on(planning) {
            sender.send(planned).ok();
        }
    });
    Ok(receiver)
}

/// It is never shut down, as an object store keeps its connections for the queries that follow.
fn executor() -> Result<&'static Runtime> {
    static EXECUTOR: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("ruleplan-statistics")
            .enable_all()
            .build()
    });
    EXECUTOR
        .as_ref()
        .map_err(|error| io::Error::other(error).into())
}

fn of_physical_scan(scan: &TableScan, plan: &dyn ExecutionPlan) -> Result<Statistics> {
    if plan.boundedness().is_unbounded() {
        return unsupported(format!("joins of the unbounded table {}", scan.table_name));
    }
    let mut statistics =
        Arc::unwrap_or_clone(StatisticsContext::new().compute(plan, &StatisticsArgs::new())?);
    if statistics.num_rows == Precision::Absent {
        statistics.num_rows =
            rows_from_file_sizes(plan).map_or(Precision::Absent, Precision::Inexact);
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
