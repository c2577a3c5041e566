//! From the bytes of a plan to those of a better one.

use std::fmt;
use std::time::{Duration, Instant};

use planner_runtime::Planner;
use rules::catalog::Catalog;

use crate::error::{MAX_NESTING, Result};
use crate::format::{self, Format};
use crate::message::Message;
use crate::{planner, repeated_names, walk};

/// The nesting at which the usual protobuf libraries refuse a message.
const USUAL_NESTING_LIMIT: usize = 100;

/// Enough for the deepest plan in a debug build. Pages that are not touched cost nothing.
const STACK_BYTES: usize = MAX_NESTING * (32 << 10);

/// The input of a join that the host keeps in memory, and that should be the smaller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildSide {
    /// As DataFusion does.
    Left,
    /// As most engines do.
    #[default]
    Right,
}

/// Optimizes Substrait plans. The default has the standard rules.
#[must_use]
pub struct Optimizer {
    pub(crate) planner: Planner,
    pub(crate) time_limit: Duration,
    pub(crate) build_side: BuildSide,
    output_format: Option<Format>,
}

/// A plan with the same rows, names and types as the one that was given.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The plan. One that is not changed, nor written in another format, is the input itself.
    pub bytes: Vec<u8>,
    /// Whether any relation was rewritten.
    pub is_changed: bool,
    /// What was left undone and why, such as a table without statistics or a search that ran out
    /// of time.
    pub notes: Vec<String>,
}

impl Default for Optimizer {
    fn default() -> Self {
        Self::new(
            planner()
                .build()
                .expect("the standard rules are consistent"),
        )
    }
}

impl fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Optimizer").finish_non_exhaustive()
    }
}

impl Optimizer {
    /// Uses a planner that was built from [`planner`]. The time limit replaces its budget.
    pub fn new(planner: Planner) -> Self {
        Self {
            planner,
            time_limit: Duration::from_secs(5),
            build_side: BuildSide::default(),
            output_format: None,
        }
    }

    /// Sets how long to look for better plans. The default is five seconds.
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Sets on which side of a join the smaller input goes.
    pub fn with_build_side(self, build_side: BuildSide) -> Self {
        Self { build_side, ..self }
    }

    /// Sets the format of the result. The default is that of the input.
    pub fn with_output_format(self, format: Format) -> Self {
        Self {
            output_format: Some(format),
            ..self
        }
    }

    /// Optimizes a `Plan` in either [`Format`], with the statistics of the catalog's tables if
    /// there is one.
    ///
    /// # Errors
    /// If the input is no valid plan or is past a limit, or the catalog fails. A failure of the
    /// planner is only [noted](Optimized::notes).
    pub fn optimize(&self, bytes: &[u8], catalog: Option<&dyn Catalog>) -> Result<Optimized> {
        stacker::grow(STACK_BYTES, || {
            let (plan, format) = format::read(bytes)?;
            let (optimized, notes) = self.rewrite(&plan, catalog)?;
            let (is_changed, wanted) = (optimized != plan, self.output_format.unwrap_or(format));
            let bytes = match is_changed || wanted != format {
                true => format::write(&optimized, wanted)?,
                false => bytes.to_vec(),
            };
            Ok(Optimized {
                bytes,
                is_changed,
                notes,
            })
        })
    }

    fn rewrite(
        &self,
        plan: &Message,
        catalog: Option<&dyn Catalog>,
    ) -> Result<(Message, Vec<String>)> {
        let left = |reason: &str| {
            Ok((
                plan.clone(),
                vec![format!("the plan is left as it was: {reason}")],
            ))
        };
        if plan.at(&["advanced_extensions", "enhancement"]).is_some() {
            return left("its enhancement may change the meaning of any part");
        }
        // A consumer that could read the plan must be able to read the result.
        let limit = if plan.nesting() <= USUAL_NESTING_LIMIT {
            USUAL_NESTING_LIMIT
        } else {
            MAX_NESTING
        };
        let started = Instant::now();
        for narrows_joins in [true, false] {
            let (optimized, notes) = walk::optimize(self, plan, catalog, started, narrows_joins)?;
            if optimized != *plan && repeated_names::may_be_refused(&optimized) {
                return left("DataFusion might refuse the result, as its columns repeat a name");
            }
            if optimized.nesting() <= limit {
                return Ok((optimized, notes));
            }
        }
        left(&format!(
            "the result would be nested more than {limit} messages deep"
        ))
    }
}
