//! The questions through which samples, common values and histograms reach the estimates.
//!
//! Each is asked of the operator below a chain of filters and projections, such as a scan.

use planner_runtime::{Cx, Metadata, Plan, Providers};
use smallvec::SmallVec;

use crate::ColumnId;
use crate::algebra::{Filter, Project, Scan, ScanColumns};
use crate::catalog::sample::SampleColumn;
use crate::catalog::{ColumnStatistics, CommonValues, Histogram, Sample};
use crate::scalar::{Conjuncts, Expr};

/// A longer chain is not followed, so that the work for each plan is bounded.
const LONGEST_CHAIN: usize = 16;

/// A sample of the rows of a scan, or of another source of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SampleOf;

impl Metadata for SampleOf {
    type Answer = Option<PlanSample>;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Self::Answer {
        None
    }
}

/// A sample, and the columns of a plan that it holds.
#[derive(Clone, Debug)]
pub struct PlanSample {
    pub(super) sample: Sample,
    columns: ScanColumns,
}

impl PlanSample {
    /// `columns` has the position in the sample of each of the plan's columns.
    pub fn new(sample: Sample, columns: ScanColumns) -> Self {
        Self { sample, columns }
    }

    pub(super) fn column(&self, column: ColumnId) -> Option<&SampleColumn> {
        self.sample.0.column(self.columns.position_of(column)?)
    }

    /// Whether the sample was drawn by the column.
    pub(super) fn is_key(&self, column: ColumnId) -> bool {
        self.sample.0.key.is_some() && self.sample.0.key == self.columns.position_of(column)
    }
}

/// The most frequent values in a column of a scan, or of another source of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CommonValuesOf(pub ColumnId);

impl Metadata for CommonValuesOf {
    type Answer = Option<CommonValues>;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Self::Answer {
        None
    }
}

/// The histogram of a column of a scan, or of another source of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HistogramOf(pub ColumnId);

impl Metadata for HistogramOf {
    type Answer = Option<Histogram>;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Self::Answer {
        None
    }
}

pub(super) fn register(providers: &mut Providers) {
    fn of_column(scan: &Scan, column: ColumnId) -> Option<&ColumnStatistics> {
        Some(
            scan.table
                .statistics()
                .column(scan.columns.position_of(column)?),
        )
    }
    providers
        .on::<SampleOf, Scan>(|_, scan, _| {
            let sample = scan.table.statistics().sample.clone()?;
            Some(PlanSample::new(sample, scan.columns.clone()))
        })
        .on::<CommonValuesOf, Scan>(|_, scan, ask| of_column(&scan, ask.0)?.common.clone())
        .on::<HistogramOf, Scan>(|_, scan, ask| of_column(&scan, ask.0)?.histogram.clone());
}

/// A plan as some of the rows of a source.
pub(super) struct Filtered<'a> {
    pub source: Plan,
    predicates: SmallVec<[&'a Conjuncts; 2]>,
}

impl<'a> Filtered<'a> {
    pub fn of(cx: &'a Cx, plan: Plan) -> Self {
        let (mut source, mut predicates) = (plan, SmallVec::new());
        for _ in 0..LONGEST_CHAIN {
            let node = cx.original(source);
            match node.get::<Filter>() {
                Some(filter) => predicates.push(&filter.fields().predicate),
                None if node.get::<Project>().is_some() => {}
                None => break,
            }
            source = node.inputs()[0];
        }
        Self { source, predicates }
    }

    pub fn conditions(&self) -> impl Iterator<Item = &'a Expr> + Clone {
        self.predicates
            .iter()
            .flat_map(|&predicate| predicate.iter())
    }

    pub fn sample(&self, cx: &Cx) -> Option<PlanSample> {
        cx.ask(self.source, SampleOf)
            .filter(|known| !known.sample.is_empty())
    }

    /// The common values of a column, unless a condition on it has changed them.
    pub fn common_values(&self, cx: &Cx, column: ColumnId) -> Option<CommonValues> {
        let common = cx.ask(self.source, CommonValuesOf(column))?;
        self.conditions()
            .all(|condition| !condition.columns().contains(column))
            .then_some(common)
    }

    /// Whether more is known of a column than its counts and bounds.
    pub fn has_frequencies(&self, cx: &Cx, column: ColumnId) -> bool {
        cx.ask(self.source, CommonValuesOf(column)).is_some()
            || cx.ask(self.source, HistogramOf(column)).is_some()
    }
}
