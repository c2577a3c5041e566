#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod aggregate;
mod column;
mod error;
mod query;
mod record;
mod run;
mod scalar;
mod sources;

pub use aggregate::{Agg, Aggregates, count};
pub use column::{Col, Operand, Optional, SortKey, SortKeys, lit};
pub use error::Error;
pub use query::Query;
pub use record::{Columns, Record};
pub use ruleplan_linq_derive::Record;
pub use scalar::{Number, Scalar};
pub use sources::{from, from_iter, table};

/// What derived code builds on. It is not covered by the promise of compatibility.
#[doc(hidden)]
pub mod __private {
    pub use rules::scalar::Value;

    pub use crate::record::{Exprs, Field, Values};
}
