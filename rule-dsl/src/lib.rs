//! Parses, checks and lowers Ruleplan's `.rules` files.

mod check;
mod diagnostic;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
mod module;
mod order;
mod source;
mod syntax;

#[doc(hidden)]
pub use check::compile;
pub use diagnostic::{Code, Diagnostic};
#[doc(hidden)]
pub use module::Module;
pub use source::{Source, Span};
#[doc(hidden)]
pub use syntax::ast;

/// How deeply brackets, subclasses and `repeat` blocks may nest.
pub const MAX_NESTING: usize = 64;
