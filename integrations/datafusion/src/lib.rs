#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod build_sides;
mod cost;
mod error;
mod export;
mod host;
mod import;
mod report;
mod rewrite;
mod rule;
mod scope;
mod session;
mod statistics;
mod types;

pub use error::Error;
pub use report::Report;
pub use session::{Ruleplan, SessionStateBuilderExt, planner};
pub use statistics::{collect_statistics, save_statistics};
