#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

// The folders sort the topics by subject, and are no part of their paths.
#[path = "rewrite/operators/aggregate.rs"]
pub mod aggregate;
pub mod alternative;
mod branches;
#[path = "rewrite/operators/calls.rs"]
mod calls;
#[path = "rewrite/expressions/case.rs"]
pub mod case;
#[path = "rewrite/expressions/cast.rs"]
pub mod cast;
#[path = "rewrite/expressions/comparison.rs"]
pub mod comparison;
#[path = "rewrite/subqueries/decorrelate.rs"]
pub mod decorrelate;
#[path = "rewrite/subqueries/domain.rs"]
pub mod domain;
pub mod expansion;
#[path = "rewrite/operators/filter.rs"]
pub mod filter;
#[path = "rewrite/expressions/folding.rs"]
pub mod folding;
#[path = "rewrite/subqueries/fusion.rs"]
pub mod fusion;
#[path = "rewrite/operators/implication.rs"]
mod implication;
#[path = "rewrite/operators/inference.rs"]
pub mod inference;
#[path = "rewrite/operators/join.rs"]
pub mod join;
#[path = "rewrite/subqueries/lift.rs"]
mod lift;
#[path = "rewrite/operators/limit.rs"]
pub mod limit;
#[path = "rewrite/expressions/logic.rs"]
pub mod logic;
pub mod lowering;
#[path = "rewrite/operators/nested_unions.rs"]
mod nested_unions;
mod parts;
pub(crate) mod phases;
#[path = "rewrite/expressions/predicate.rs"]
pub mod predicate;
#[path = "rewrite/operators/project.rs"]
pub mod project;
mod prune;
#[path = "rewrite/expressions/range.rs"]
pub mod range;
#[path = "rewrite/operators/recursion.rs"]
pub mod recursion;
pub mod reordering;
#[path = "rewrite/operators/set_operation.rs"]
pub mod set_operation;
#[path = "rewrite/subqueries/subquery.rs"]
pub mod subquery;
#[path = "rewrite/operators/values.rs"]
pub mod values;
pub mod vocabulary;
#[path = "rewrite/operators/window.rs"]
pub mod window;

pub use prune::prune_columns;

rule_macros::include_rules!("rewrite/standard.rules");
