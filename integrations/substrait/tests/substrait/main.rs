//! Optimizes small plans. The package `ruleplan-datafusion` has the tests that run the results.

mod formats;
mod keeping;
mod plans;
mod refusals;
mod rewrites;
