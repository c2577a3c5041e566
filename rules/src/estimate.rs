//! Estimates of how many rows a plan gives, and of what is in them.
//!
//! They guide choices, and no rewrite's result may depend on them. A row count may be a fraction:
//! rounding it up would make the estimate of a join depend on the order of the joins below it.

mod coded;
mod filter;
mod frequencies;
mod groups;
mod heard;
mod magnitude;
mod matching;
mod observed;
mod profile;
mod region;
mod rows;
mod selection;
mod selectivity;
mod shape;
mod source;
mod stored;
mod tally;

use planner_runtime::{Cx, Metadata, Plan, Providers};
use smallvec::SmallVec;

pub(crate) use magnitude::Magnitude;
pub(crate) use region::{RegionEstimate, Remembered};
pub use source::{Evidence, RowCountSource};
pub use stored::{CommonValuesOf, HistogramOf, PlanSample, SampleOf};

use crate::ColumnSet;
use crate::algebra::OutputColumns;
use crate::scalar::Conjuncts;

/// The rows of a table without statistics.
const DEFAULT_ROWS: f64 = 100.0;

/// How many rounds a recursion is taken to run.
pub(crate) const RECURSION_ROUNDS: f64 = 10.0;
/// The rows of an average round, for each row of the seed.
pub(crate) const WORKING_ROWS_PER_SEED_ROW: f64 = 10.0;

/// The author of this crate's providers. Join ordering skips a question only while they answer it.
pub(crate) struct Standard;

/// The number of rows, which is finite and not negative. An operator without a provider gives as
/// many as its largest input, or 100.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowCount;

impl Metadata for RowCount {
    type Answer = f64;

    fn fallback(&self, cx: &Cx, plan: Plan) -> f64 {
        let inputs = cx.original(plan).inputs().iter();
        let rows = inputs.map(|&input| cx.ask(input, Self));
        rows.reduce(f64::max).unwrap_or(DEFAULT_ROWS)
    }
}

/// The share of the plan's rows that pass a predicate, from 0 to 1. For a join's condition it is
/// asked of the cross product of the relations that the condition reads.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Selectivity(pub Conjuncts);

impl Metadata for Selectivity {
    type Answer = f64;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> f64 {
        matching::across_inputs(cx, plan, &self.0).unwrap_or_else(|| {
            filter::selectivity(cx, plan, &self.0.iter().collect::<SmallVec<[_; 8]>>())
        })
    }
}

/// The number of different combinations of some columns, NULL being one more value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DistinctCount(pub ColumnSet);

impl Metadata for DistinctCount {
    type Answer = f64;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> f64 {
        let outputs = cx.ask(plan, OutputColumns);
        let columns = self.0.intersection(&outputs);
        // A provider's count of one column builds on this answer, and that of several on those.
        let profiles = columns.iter().map(|column| match self.0.len() {
            1 if heard::counts_values(cx, plan) => profile::derived(cx, plan, column),
            _ => cx.ask(plan, profile::ProfileOf(column)),
        });
        let formula = profile::combinations(profiles).min(cx.ask(plan, RowCount));
        // Samples know nothing of what a provider says of single columns.
        match heard::counts_values(cx, plan) || columns.is_empty() {
            true => formula,
            false => groups::revise(cx, plan, &columns, formula),
        }
    }
}

/// The bytes in an average row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowWidth;

impl Metadata for RowWidth {
    type Answer = f64;

    fn fallback(&self, cx: &Cx, plan: Plan) -> f64 {
        shape::width_of_columns(cx, plan)
    }
}

/// The plan's rows as a share of those that it would give without any filter, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OriginalShare;

impl Metadata for OriginalShare {
    type Answer = f64;

    fn fallback(&self, cx: &Cx, plan: Plan) -> f64 {
        let inputs = cx.original(plan).inputs().iter();
        inputs.map(|&input| cx.ask(input, Self)).product()
    }
}

/// Registers the estimates of the standard operators. They need [`crate::algebra::providers`].
pub fn providers(providers: &mut Providers) {
    providers
        .register_as::<Standard>(rows::register)
        .register_as::<Standard>(stored::register)
        .register_as::<Standard>(shape::register);
}

/// `part / whole`, from 0 to 1.
fn share(part: f64, whole: f64) -> f64 {
    if part < whole { part / whole } else { 1.0 }
}
