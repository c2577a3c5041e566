#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod execute;
mod functions;
mod geometry;
mod nearness;
mod planning;
pub mod spatial;
mod text;
mod tree;
mod verify;

pub use execute::{extend_executor, keep_trees, tested_candidates};
pub use functions::{add_functions, functions};
/// The crate whose shapes a [`Geometry`] holds. `geo` computes with the same ones.
pub use geo_types;
pub use geometry::{GEOMETRY, Geometry};
pub use planning::extend_planner;
pub use verify::verifier;
