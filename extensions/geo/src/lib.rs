#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod execute;
mod functions;
mod geometry;
mod nearness;
pub mod spatial;
mod text;
mod tree;

pub use execute::{extend_executor, keep_trees, tested_candidates};
pub use functions::{add_functions, functions};
/// The crate whose shapes a [`Geometry`] holds.
pub use geo;
pub use geometry::{GEOMETRY, Geometry};
pub use spatial::extend_planner;
