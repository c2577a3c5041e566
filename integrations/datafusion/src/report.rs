//! How planning went.

use std::fmt;

use planner_runtime::{Outcome, Stop};

use crate::Error;

/// What became of one plan that DataFusion offered. A query is offered in several parts if it has
/// scalar subqueries or shared subplans, and again in each of DataFusion's passes as long as it falls back.
#[derive(Debug)]
#[non_exhaustive]
pub enum Report {
    /// Ruleplan's plan is used. If the budget ran out, [`Outcome::stop`] says so, and the plan is
    /// the best one found until then.
    Planned(Outcome),
    /// DataFusion's own plan is used, for this reason.
    FellBack(Error),
}

impl Report {
    pub(crate) fn log(&self) {
        match self {
            Self::Planned(outcome) if outcome.stop() == Stop::Complete => log::debug!("{self}"),
            _ => log::warn!("{self}"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Planned(outcome) => {
                write!(f, "Ruleplan planned the query (stop: {})", outcome.stop())
            }
            Self::FellBack(error) => write!(f, "Ruleplan left the plan to DataFusion: {error}"),
        }
    }
}
