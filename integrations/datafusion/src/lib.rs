#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod build_sides;
mod cost;
mod direct_tables;
mod error;
mod export;
mod failure;
mod hiding;
mod host;
mod import;
mod kept;
mod light;
mod nesting;
mod parts;
mod pass;
mod query_planner;
mod repeats;
mod report;
mod rewrite;
mod rule;
mod scope;
mod session;
mod spool;
mod statistics;
mod types;
mod version {
    include!(concat!(env!("CARGO_MANIFEST_DIR"), "/version.rs"));
}

pub use error::Error;
pub use report::Report;
pub use session::{Ruleplan, SessionStateBuilderExt, planner};
pub use statistics::{collect_statistics, save_statistics};
