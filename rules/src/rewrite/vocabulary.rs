//! The helpers that the library's rules are written with, and that your rules can call too.
//! `docs/vocabulary.md` lists them on one page.
//!
//! Write `use rules::rewrite::vocabulary::*;` in the Rust module that includes your rules.

mod aggregates;
mod conditions;
mod estimates;
mod expressions;
mod facts;
mod inlining;
mod inputs;
mod joins;
mod operands;
mod orders;
mod projections;
mod ranges;
mod selections;
mod unused_joins;

pub use super::phases::Phases;
pub use aggregates::*;
pub use conditions::*;
pub use estimates::*;
pub use expressions::*;
pub use facts::*;
pub use inlining::*;
pub use inputs::*;
pub use joins::*;
pub use operands::*;
pub use orders::*;
pub use projections::*;
pub use ranges::*;
pub use selections::*;
pub use unused_joins::*;
