//! Why a plan was refused, or a part of it left as it was.

/// The most bytes of a plan.
pub const MAX_BYTES: usize = 64 << 20;

/// The most messages inside each other. A relation takes two, and a function call three.
pub(crate) const MAX_NESTING: usize = 4_000;

/// The most fields that all relations may output together. Time and memory grow with them, and a
/// few bytes can repeat all those of a wide relation.
pub(crate) const MAX_FIELDS: usize = 2_000_000;

/// Why there is no output.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is neither the protobuf nor the JSON of a plan.
    #[error("not a Substrait plan: {0}")]
    Malformed(String),
    /// The plan breaks a rule of Substrait, as by reading a field that its input lacks.
    #[error("invalid Substrait plan: {0}")]
    Invalid(String),
    /// The input has more than [`MAX_BYTES`].
    #[error("the plan is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// The input is nested too deeply.
    #[error("the plan is nested more than {MAX_NESTING} messages deep")]
    TooDeep,
    /// Its relations have too many fields in all.
    #[error("the relations of the plan output more than {MAX_FIELDS} fields in all")]
    TooWide,
    /// A field that this release does not know can only be written in the format that it came in.
    #[error("cannot convert the unknown field {0} to the other format")]
    Unconvertible(String),
    /// The catalog failed.
    #[error(transparent)]
    Catalog(#[from] rules::catalog::CatalogError),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn invalid<T>(reason: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(reason.into()))
}

/// Why a relation is not converted.
pub(crate) enum Refusal {
    /// It is valid, but has a part that would not survive a rewrite.
    MustStay,
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What the planner made that Substrait cannot express with its meaning kept.
#[derive(Debug, thiserror::Error)]
#[error("cannot express {0}")]
pub(crate) struct Inexpressible(pub(crate) String);

pub(crate) fn inexpressible<T>(what: impl Into<String>) -> Result<T, Inexpressible> {
    Err(Inexpressible(what.into()))
}
