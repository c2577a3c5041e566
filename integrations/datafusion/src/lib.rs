#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod cost;
mod error;
mod export;
mod failure;
mod hiding;
mod host;
mod import;
mod kept;
mod nesting;
mod nodes;
mod opaque_rows;
mod parts;
mod pass;
mod physical;
mod query_planner;
mod repeats;
mod report;
mod rewrite;
mod rollup;
mod rule;
mod scope;
mod session;
mod statistics;
mod tables;
mod types;
mod volatility;
mod version {
    include!(concat!(env!("CARGO_MANIFEST_DIR"), "/version.rs"));
}

pub use error::Error;
pub use report::Report;
pub use session::{Ruleplan, SessionStateBuilderExt, planner};
pub use statistics::{collect_statistics, save_statistics};
