//! The standard library of logical rewrites, by topic, and the program that runs them.

mod build;
pub mod decorrelate;
pub mod filter;
pub mod folding;
mod implication;
pub mod inference;
pub mod join;
mod lift;
pub mod project;
mod prune;
pub mod subquery;
mod unused;
pub mod values;

pub use prune::prune_columns;

rule_macros::include_rules!("rewrite/standard.rules");
