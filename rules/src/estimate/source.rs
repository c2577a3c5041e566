//! Where a row count came from.

use std::fmt;

use planner_runtime::{Cx, Metadata, Plan};

use super::observed::Observed;
use super::selection::ENOUGH_HITS;
use super::stored::Filtered;
use super::{DistinctCount, RowCount, Selectivity, Standard, profile};
use crate::ColumnSet;
use crate::algebra::{Aggregate, Filter, Join, Scan};

/// The best evidence behind the plan's [`RowCount`], apart from the row counts of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowCountSource;

/// What an estimate rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    /// A provider other than the standard one was asked.
    Provider,
    /// The table's recorded rows.
    TableRows,
    /// A sample, in which so many rows passed, or found partners.
    Sample(usize),
    /// The samples of fewer tables, as those of all were not joined.
    PartialSamples,
    /// Common values or histograms.
    Frequencies,
    /// Distinct counts, NULLs and bounds.
    Counts,
    /// Constants, for want of statistics.
    Guess,
    /// The operator and the rows of its inputs.
    Inputs,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Provider => "a provider",
            Self::TableRows => "the table's rows",
            Self::Sample(1) => "1 hit in a sample",
            Self::Sample(hits) => return write!(f, "{hits} hits in a sample"),
            Self::PartialSamples => "samples of fewer tables",
            Self::Frequencies => "common values and histograms",
            Self::Counts => "distinct counts and bounds",
            Self::Guess => "a guess",
            Self::Inputs => "its inputs",
        })
    }
}

impl Metadata for RowCountSource {
    type Answer = Evidence;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Evidence {
        let node = cx.original(plan);
        let of_input = |read: &ColumnSet| {
            let class = cx.original(node.inputs()[0]).class();
            match cx.is_replaced::<Selectivity, Standard>(class)
                || cx.is_replaced::<DistinctCount, Standard>(class)
            {
                true => Evidence::Provider,
                false => of_columns(cx, plan, read),
            }
        };
        if let Some(scan) = node
            .get::<Scan>()
            .filter(|_| node.class().is_physical() || !is_heard(cx, plan))
        {
            scan.table
                .statistics()
                .rows
                .map_or(Evidence::Guess, |_| Evidence::TableRows)
        } else if is_heard(cx, plan) {
            Evidence::Provider
        } else if let Some(join) = node.get::<Join>() {
            let joined = profile::joined(cx, node).and_then(|estimate| estimate.evidence());
            joined.unwrap_or_else(|| of_columns(cx, plan, join.on.columns()))
        } else if let Some(filter) = node.get::<Filter>() {
            of_input(filter.predicate.columns())
        } else if let Some(aggregate) = node.get::<Aggregate>() {
            of_input(&aggregate.keys)
        } else {
            Evidence::Inputs
        }
    }
}

fn is_heard(cx: &Cx, plan: Plan) -> bool {
    cx.is_replaced::<RowCount, Standard>(cx.original(plan).class())
}

/// For an operator whose estimate depends on these columns of its inputs.
fn of_columns(cx: &Cx, plan: Plan, read: &ColumnSet) -> Evidence {
    let (node, mut profiles) = (cx.original(plan), Vec::new());
    if read.is_empty() {
        return Evidence::Inputs;
    }
    if let &[input] = node.inputs() {
        let is_filter = node.get::<Filter>().is_some();
        let filtered = Filtered::of(cx, if is_filter { plan } else { input });
        let sample = filtered
            .sample(cx)
            .filter(|sample| read.iter().any(|column| sample.column(column).is_some()));
        let is_one_count = !is_filter && read.len() == 1 && filtered.conditions().next().is_none();
        match sample {
            Some(sample) if !is_one_count => {
                return Evidence::Sample(sample.rows_of(cx, &filtered, ENOUGH_HITS).tally.hits);
            }
            _ if is_filter
                && read
                    .iter()
                    .any(|column| filtered.has_frequencies(cx, column)) =>
            {
                return Evidence::Frequencies;
            }
            _ => {}
        }
    }
    for &input in node.inputs() {
        profiles.extend(
            read.iter()
                .filter_map(|column| profile::in_plan(cx, input, column)),
        );
    }
    match profiles
        .iter()
        .any(|profile| profile.measured || profile.range.is_some())
    {
        true => Evidence::Counts,
        false => Evidence::Guess,
    }
}

impl Evidence {
    /// Of a join, given the hits that its joined samples had.
    pub(super) fn of_join(observed: &Observed, hits: Option<usize>) -> Option<Self> {
        match hits {
            Some(hits) => Some(Self::Sample(hits)),
            None if observed.has_samples() => Some(Self::PartialSamples),
            None => observed.has_skew().then_some(Self::Frequencies),
        }
    }
}
