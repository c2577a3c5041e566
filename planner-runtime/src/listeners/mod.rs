//! Ready-made listeners.

mod provenance;
mod statistics;

pub use provenance::{Derivation, Provenance};
pub use statistics::{RuleCounts, RuleStatistics};
