//! What can go wrong when a source is opened or a plan runs.

use std::fmt::Display;
use std::path::Path;

use rules::catalog::CatalogError;
use rules::scalar::EvalError;

/// Why a source could not be opened or read, or a plan did not run to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An expression failed, as by an overflow.
    #[error(transparent)]
    Eval(#[from] EvalError),
    /// A scalar subquery has several rows.
    #[error("a subquery used as a value returned more than one row")]
    SecondRow,
    /// `MERGE` meets a row of its table twice.
    #[error("MERGE would change one row twice, as two rows of its source match it")]
    SecondChange,
    /// The source of this table takes no writes.
    #[error(
        "the table {0} is read-only: only tables in memory and sources of your own take writes"
    )]
    ReadOnly(String),
    /// A write would break `NOT NULL`, a length or a key, and so has changed nothing.
    #[error("{0}")]
    Constraint(String),
    /// Another statement has changed a row of this table since the write read it. Nothing is changed.
    #[error("a row of {0} was changed by another statement; run this one again")]
    Conflict(String),
    /// A source or its data is wrong. The message names the place.
    #[error(transparent)]
    Source(#[from] CatalogError),
    /// The executor has no way to run this operator.
    #[error("the executor cannot run the operator {0}")]
    Unsupported(&'static str),
    /// An operator reads a column that neither an input nor an outer row has.
    #[error("the plan reads the column {0}, which nothing supplies")]
    MissingColumn(String),
    /// The flag given to [`Execution::with_cancellation`](crate::Execution::with_cancellation) was raised.
    #[error("the query was cancelled")]
    Cancelled,
    /// The operators went past [`Execution::with_row_budget`](crate::Execution::with_row_budget).
    #[error("the query was stopped after its operators had output {0} rows")]
    RowBudget(u64),
    /// The operators went past [`Execution::with_memory_limit`](crate::Execution::with_memory_limit).
    #[error("the query needs more than its limit of {0} bytes of memory")]
    MemoryLimit(usize),
}

impl Error {
    /// A fault of a source. The message should name the place and the cause.
    pub fn source_fault(message: impl Display) -> Self {
        CatalogError::new(message).into()
    }

    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::source_fault(format_args!("{}: {cause}", path.display()))
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
