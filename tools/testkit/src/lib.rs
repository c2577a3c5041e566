//! Golden-file tests for rules, on any algebra.
//!
#![cfg_attr(feature = "sql", doc = include_str!(concat!("../", env!("CARGO_PKG_README"))))]

mod case;
mod file;
mod options;
mod report;
#[cfg(feature = "sql")]
mod sql;
mod steps;
mod suite;

pub use case::{Algebra, Case};
pub use report::Report;
#[cfg(feature = "sql")]
pub use sql::Sql;
pub use suite::Suite;
