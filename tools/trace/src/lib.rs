//! Explains a run of Ruleplan's planners, for any algebra.
//!
//! Both tools are listeners. [`WhyNot`] follows one rule, and says why it did not fire or why its
//! result lost. [`Trace`] records every application, for a terminal or for a web page.
//!
#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod memo;
mod page;
mod step;
mod terminal;
mod text;
mod times;
mod trace;
#[cfg(feature = "why")]
mod weighing;
#[cfg(feature = "why")]
mod why;
mod why_not;

pub use text::plan_text;
pub use trace::Trace;
#[cfg(feature = "why")]
pub use why::{OrderError, Why};
pub use why_not::{Answer, Reason, WhyNot};
