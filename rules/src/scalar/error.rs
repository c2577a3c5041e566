//! What can go wrong with an expression.

use super::DataType;

/// An expression that is wrong whatever the data.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TypeError {
    /// An operator or a function is not defined for these types.
    #[error("{name} is not defined for ({})", list(.arguments))]
    Arguments {
        /// The operator or function.
        name: String,
        /// The types that it was given.
        arguments: Vec<DataType>,
    },
    /// Values that must share a type have none in common.
    #[error("the types {0} and {1} cannot be matched")]
    Mismatch(DataType, DataType),
    /// An expression has another type than its place needs.
    #[error("expected {expected}, found {found}")]
    #[non_exhaustive]
    Expected {
        /// The type that is needed.
        expected: DataType,
        /// The type of the expression.
        found: DataType,
    },
    /// There is no cast between the types.
    #[error("cannot cast {0} to {1}")]
    Cast(DataType, DataType),
    /// A literal is no value of the type that its place needs.
    #[error(transparent)]
    Literal(#[from] EvalError),
    /// A window frame makes no sense.
    #[error("invalid window frame: {0}")]
    Frame(&'static str),
    /// The expression is nested more deeply than [`Expr::MAX_DEPTH`](super::Expr::MAX_DEPTH).
    #[error("the expression is nested more than {} deep", super::Expr::MAX_DEPTH)]
    TooDeep,
}

fn list(types: &[DataType]) -> String {
    types
        .iter()
        .map(DataType::to_string)
        .collect::<Vec<_>>()
        .join(", ")
}

/// A failure to compute a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// The result does not fit its type.
    #[error("value out of range for {0}")]
    Overflow(DataType),
    /// A division or a remainder by zero.
    #[error("division by zero")]
    DivisionByZero,
    /// A string does not spell a value of the type.
    #[error("{text:?} is not a valid {data_type}")]
    #[non_exhaustive]
    Syntax {
        /// The string.
        text: Box<str>,
        /// The type that it was read as.
        data_type: DataType,
    },
    /// Any other failure, such as an argument outside a function's domain.
    #[error("{0}")]
    Other(Box<str>),
}

impl EvalError {
    /// The five characters by which PostgreSQL names this kind of error, such as `22012`.
    pub fn sql_state(&self) -> &'static str {
        use DataType::{Date, Interval, Timestamp};
        match self {
            Self::Overflow(Date | Timestamp | Interval) => "22008",
            Self::Overflow(_) => "22003",
            Self::DivisionByZero => "22012",
            Self::Syntax {
                data_type: Date | Timestamp | Interval,
                ..
            } => "22007",
            Self::Syntax { .. } => "22P02",
            Self::Other(_) => "22000",
        }
    }

    /// A failure with the given message.
    pub fn other(message: impl Into<Box<str>>) -> Self {
        Self::Other(message.into())
    }
}
