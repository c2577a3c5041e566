//! The helpers that the library's rules are written with, and that your rules can call too.
//! `docs/vocabulary.md` lists them on one page.
//!
//! Write `use rules::rewrite::vocabulary::*;` in the Rust module that includes your rules.

mod conditions;
mod inlining;
mod inputs;
mod projections;

pub use conditions::*;
pub use inlining::*;
pub use inputs::*;
pub use projections::*;
