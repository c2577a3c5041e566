#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

pub mod aggregate;
pub mod alternative;
mod calls;
pub mod case;
pub mod cast;
pub mod comparison;
pub mod decorrelate;
pub mod domain;
pub mod expansion;
pub mod filter;
pub mod folding;
mod implication;
pub mod inference;
pub mod join;
mod lift;
pub mod limit;
pub mod logic;
mod nested_unions;
pub(crate) mod phases;
pub mod predicate;
pub mod project;
mod prune;
pub mod range;
pub mod set_operation;
pub mod subquery;
pub mod values;
pub mod vocabulary;
pub mod window;

pub use prune::prune_columns;

rule_macros::include_rules!("rewrite/standard.rules");
