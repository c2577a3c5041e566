//! Explains a run of Ruleplan's planners, for any algebra.

mod text;
mod why_not;

pub use text::plan_text;
pub use why_not::{Answer, Reason, WhyNot};
