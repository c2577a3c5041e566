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
#[doc(hidden)]
mod locate;
#[doc(hidden)]
mod model;
#[doc(hidden)]
mod module;
mod order;
mod report;
mod source;
mod syntax;
#[cfg(feature = "tools")]
mod workspace;

use check::compile;
pub use diagnostic::{Code, Diagnostic};
use module::Module;
pub use report::Report;
pub use source::{Source, Span};
use syntax::ast;
#[cfg(feature = "tools")]
pub use syntax::format::format;
#[cfg(feature = "tools")]
pub use workspace::{ReadError, Workspace};

/// What `rule-macros` and the language server build on. It is not covered by the promise of
/// compatibility.
#[doc(hidden)]
pub mod __private {
    pub use crate::check::compile;
    pub use crate::locate::Neighbours;
    pub use crate::module::Module;
    pub use crate::syntax::ast;

    pub mod model {
        pub use crate::model::*;
    }
}

/// How deeply brackets, subclasses and `repeat` blocks may nest.
pub const MAX_NESTING: usize = 64;
