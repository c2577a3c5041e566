//! The helpers that the library's rules are written with, and that your rules can call too.
//! `docs/vocabulary.md` lists them on one page.
//!
//! Write `use rules::rewrite::vocabulary::*;` in the Rust module that includes your rules.

mod conditions;
mod expressions;
mod inlining;
mod inputs;
mod operands;
mod projections;
mod ranges;

pub use conditions::*;
pub use expressions::*;
pub use inlining::*;
pub use inputs::*;
pub use operands::*;
pub use projections::*;
pub use ranges::*;
