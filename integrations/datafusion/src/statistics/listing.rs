//! The statistics of tables that are made of files.
//!
//! An optimizer rule cannot wait without blocking its thread, on which the answer may depend. So it
//! only looks at a few files on the local disk. All others are listed by the query planner, in the
//! query's own session. DataFusion caches what is read of each file, so the scan does not read it again.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::config::ConfigOptions;
use datafusion::datasource::file_format::csv::CsvFormat;
use datafusion::datasource::file_format::json::JsonFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::ListingTable;
use datafusion::datasource::source_as_provider;
use datafusion::error::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::{Expr, TableScan};

use crate::tables::exact_filters;

/// The most files and folders of one table that the optimizer rule looks at.
const FEW_FILES: usize = 64;
/// How long it gives the local disk for them.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long the figures of a larger or remote table are used before it is listed again.
const LIFETIME: Duration = Duration::from_secs(60);
const MOST_REMEMBERED: usize = 256;
/// About how long a field of a CSV or JSON file is.
const BYTES_PER_FIELD: u64 = 10;

pub(super) struct Listings {
    runtime: Arc<RuntimeEnv>,
    remembered: Mutex<Vec<Listing>>,
}

struct Listing {
    table: Weak<dyn TableProvider>,
    filters: Vec<Expr>,
    statistics: Statistics,
    taken: Instant,
}

pub(super) fn is_listed(scan: &TableScan) -> bool {
    source_as_provider(&scan.source).is_ok_and(|own| own.downcast_ref::<ListingTable>().is_some())
}

impl Listings {
    pub(super) fn new(runtime: Arc<RuntimeEnv>) -> Self {
        let remembered = Mutex::default();
        Self {
            runtime,
            remembered,
        }
    }

    /// The figures of the partitions that the scan reads, if they can be had without waiting.
    pub(super) fn at_once(
        &self,
        scan: &TableScan,
        options: &ConfigOptions,
    ) -> Result<Option<Statistics>> {
        let (provider, filters) = (source_as_provider(&scan.source)?, exact_filters(scan)?);
        let Some(table) = self.at_hand(&*provider) else {
            return Ok(self.recall(&provider, &filters));
        };
        // Only DataFusion's own code sees this session.
        let session = SessionStateBuilder::new()
            .with_config(options.clone().into())
            .with_runtime_env(self.runtime.clone())
            .with_optimizer_rules(Vec::new())
            .with_physical_optimizer_rules(Vec::new())
            .build();
        Ok(Some(
            briefly(list(table, &filters, &session)).unwrap_or_default(),
        ))
    }

    /// Whether it had to list the files.
    pub(super) async fn remember(&self, scan: &TableScan, session: &dyn Session) -> Result<bool> {
        let (provider, filters) = (source_as_provider(&scan.source)?, exact_filters(scan)?);
        let is_known =
            self.at_hand(&*provider).is_some() || self.recall(&provider, &filters).is_some();
        let Some(table) = provider.downcast_ref().filter(|_| !is_known) else {
            return Ok(false);
        };
        let listing = Listing {
            statistics: list(table, &filters, session).await,
            table: Arc::downgrade(&provider),
            filters,
            taken: Instant::now(),
        };
        let mut all = self.fresh();
        all.insert(0, listing);
        all.truncate(MOST_REMEMBERED);
        Ok(true)
    }

    pub(super) fn forget(&self) {
        self.fresh().clear();
    }

    fn fresh(&self) -> MutexGuard<'_, Vec<Listing>> {
        let mut all = self
            .remembered
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        all.retain(|listing| listing.taken.elapsed() < LIFETIME);
        all
    }

    fn recall(&self, provider: &Arc<dyn TableProvider>, filters: &[Expr]) -> Option<Statistics> {
        let (table, all) = (Arc::downgrade(provider), self.fresh());
        let found = all
            .iter()
            .find(|own| own.table.ptr_eq(&table) && own.filters == filters);
        found.map(|listing| listing.statistics.clone())
    }

    /// The table, if it is a few local files in one of DataFusion's own formats.
    fn at_hand<'a>(&self, provider: &'a dyn TableProvider) -> Option<&'a ListingTable> {
        let table = provider.downcast_ref::<ListingTable>()?;
        let is_parquet = table
            .options()
            .format
            .downcast_ref::<ParquetFormat>()
            .is_some();
        let paths = table.table_paths().iter().map(|path| {
            let store = self.runtime.object_store(path).ok()?;
            let is_local = store.to_string().starts_with("LocalFileSystem");
            path.get_url().to_file_path().ok().filter(|_| is_local)
        });
        ((is_parquet || is_text(table)) && are_few(paths.collect::<Option<_>>()?)).then_some(table)
    }
}

fn are_few(mut paths: Vec<PathBuf>) -> bool {
    let mut next = 0;
    while next < paths.len() && paths.len() <= FEW_FILES {
        let entries = paths[next].read_dir().into_iter().flatten().flatten();
        paths.extend(entries.take(FEW_FILES).map(|entry| entry.path()));
        next += 1;
    }
    paths.len() <= FEW_FILES
}

fn is_text(table: &ListingTable) -> bool {
    let format = &table.options().format;
    format.downcast_ref::<CsvFormat>().is_some() || format.downcast_ref::<JsonFormat>().is_some()
}

/// An error leaves the size unknown. If it lasts, the scan will report it.
async fn list(table: &ListingTable, filters: &[Expr], session: &dyn Session) -> Statistics {
    let Ok(listed) = table.list_files_for_scan(session, filters, None).await else {
        return Statistics::default();
    };
    let files = listed.file_groups.iter().flat_map(|group| group.iter());
    let bytes: u64 = files.map(|file| file.object_meta.size).sum();
    let compression = table.options().format.compression_type();
    let is_plain_text = is_text(table) && !compression.is_some_and(|own| own.is_compressed());
    let mut statistics = listed.statistics;
    if statistics.num_rows == Precision::Absent && (is_plain_text || bytes == 0) {
        let width = BYTES_PER_FIELD * table.schema().fields().len().max(1) as u64;
        statistics.num_rows = Precision::Inexact(bytes.div_ceil(width) as usize);
    }
    statistics
}

/// Waits for a future that only reads local files. Those are read by Tokio's threads for blocking
/// work, which go on while this one waits.
fn briefly<T>(future: impl Future<Output = T>) -> Option<T> {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    // A task that has used up its turn would otherwise wait for the scheduler.
    let mut future = pin!(tokio::task::unconstrained(future));
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let deadline = Instant::now() + PATIENCE;
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => return Some(result),
            Poll::Pending => thread::park_timeout(deadline.checked_duration_since(Instant::now())?),
        }
    }
}
