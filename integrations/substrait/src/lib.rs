#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod error;
mod export;
mod facts;
mod format;
mod functions;
mod host;
mod import;
mod literal;
mod message;
mod optimizer;
mod planner;
mod references;
mod repeated_names;
mod shape;
mod statistics;
mod types;
mod walk;

pub use error::{Error, MAX_BYTES};
pub use format::Format;
pub use optimizer::{BuildSide, Optimized, Optimizer};
pub use planner::planner;
