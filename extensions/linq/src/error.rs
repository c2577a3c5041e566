//! Why a query gave no rows.

/// Why a query could not be built, planned or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A catalog's table is missing, or does not fit the struct that is to hold its rows.
    #[error("{0}")]
    Mismatch(String),
    /// The plan could not be built.
    #[error(transparent)]
    Build(#[from] rules::BuildError),
    /// The planner failed.
    #[error(transparent)]
    Plan(#[from] planner_runtime::Error),
    /// A source or an expression failed, as by an overflow.
    #[error(transparent)]
    Run(#[from] ruleplan_engine::Error),
}

impl From<rules::scalar::TypeError> for Error {
    fn from(error: rules::scalar::TypeError) -> Self {
        Self::Build(error.into())
    }
}
