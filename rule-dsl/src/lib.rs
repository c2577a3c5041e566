//! Parses, checks and lowers Ruleplan's `.rules` files, for the macros, the command line and the
//! language server.
//!
//! ```
//! use rule_dsl::{Code, Report, Source};
//!
//! let text = "logical Filter(input)\nrewrite drop: Filtr(x) => x";
//! let report = Report::of(Source::new("my.rules", text));
//! assert_eq!(report.diagnostics()[0].code(), Code::UnknownOperator);
//! assert!(report.to_string().contains("did you mean `Filter`?"));
//! ```

mod check;
mod diagnostic;
mod locate;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
mod module;
mod order;
mod report;
mod source;
mod syntax;
#[cfg(feature = "tools")]
mod workspace;

#[doc(hidden)]
pub use check::compile;
pub use diagnostic::{Code, Diagnostic};
#[doc(hidden)]
pub use module::Module;
pub use report::Report;
pub use source::{Source, Span};
#[doc(hidden)]
pub use syntax::ast;
#[cfg(feature = "tools")]
pub use syntax::format::format;
#[cfg(feature = "tools")]
pub use workspace::{ReadError, Workspace};

/// How deeply brackets, subclasses and `repeat` blocks may nest.
pub const MAX_NESTING: usize = 64;
