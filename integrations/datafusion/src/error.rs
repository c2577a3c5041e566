//! Why a plan was left as DataFusion made it, or a call failed.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use datafusion::error::DataFusionError;

/// What went wrong. While a query is planned, this is only [reported](crate::Report), and the
/// query runs with DataFusion's own plan.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The plan has something that cannot be converted with its meaning kept.
    #[error("cannot convert {0}")]
    Unsupported(String),
    /// Ruleplan's planner failed.
    #[error(transparent)]
    Planner(#[from] planner_runtime::Error),
    /// A rule or a provider panicked.
    #[error("the planner panicked: {0}")]
    Panic(String),
    /// A table gives no statistics, so that its joins cannot be ordered.
    #[error("cannot read the statistics of {table}: {reason}")]
    NoStatistics {
        /// The table's name.
        table: String,
        /// Why not.
        reason: String,
    },
    /// A table cannot be described to the planner.
    #[error(transparent)]
    Catalog(#[from] rules::catalog::CatalogError),
    /// DataFusion failed.
    #[error(transparent)]
    DataFusion(#[from] DataFusionError),
    /// A file could not be written, or a thread not started.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(what.into()))
}

impl From<datafusion::arrow::error::ArrowError> for Error {
    fn from(error: datafusion::arrow::error::ArrowError) -> Self {
        Self::DataFusion(error.into())
    }
}

/// Turns a panic into an error. Nothing that it could leave half changed outlives the attempt.
pub(crate) fn guarded<T>(attempt: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| Err(panic_error(&*panic)))
}

pub(crate) fn panic_error(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    Error::Panic(
        text.or_else(|| payload.downcast_ref().copied())
            .unwrap_or_default()
            .to_owned(),
    )
}
