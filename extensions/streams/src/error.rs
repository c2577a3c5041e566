//! Why a stream or a query of one is refused.

/// Why a stream cannot be defined, or a query of one cannot be bound.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The SQL is wrong.
    #[error(transparent)]
    Sql(#[from] ruleplan_sql::Error),
    /// The stream or the query makes no sense, for this reason.
    #[error("{0}")]
    Invalid(String),
    /// The stream's table could not be made.
    #[error(transparent)]
    Engine(#[from] ruleplan_engine::Error),
}

impl Error {
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::Invalid(reason.into())
    }
}
