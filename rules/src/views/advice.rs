//! Proposes summary views for a workload, greedily by the cost saved per byte (Harinarayan, Rajaraman
//! and Ullman, SIGMOD 1996). Savings are those of real plans, for tables that do not exist yet.

mod summary;

use planner_runtime::{Cx, Planner, PlannerBuilder, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

use super::block::Grouping;
use super::view::rewriter;
use super::{MaterializedView, MaterializedViews, views_read};
use crate::algebra::Query;
use crate::catalog::{ColumnStatistics, Table, TableStatistics};
use crate::columns;
use crate::estimate::{RowCount, RowWidth};
use crate::kept::{KeepError, KeptPlan};
use summary::{Path, Summary};

/// A view must save this share of the cost of the queries that it is for.
const LEAST_SAVING: f64 = 0.05;
/// Summaries of the same tables are merged in pairs while there are at most so many.
const MAX_PAIRED: usize = 24;

/// Finds the summary views that would save a workload the most.
pub struct Advisor {
    planner: Planner,
    /// The views that there are already.
    existing: Vec<MaterializedView>,
    queries: Vec<KeptPlan>,
    /// The context of the summaries.
    shared: Cx,
    /// Those of the same tables together, each with the position of its query.
    summaries: Vec<Vec<(Summary, usize)>>,
    groups: FxHashMap<Vec<Path>, usize>,
}

/// The views to make, the most rewarding first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Advice {
    /// The views.
    pub proposals: Vec<Proposal>,
    /// For each query, its estimated cost without them and with them.
    pub costs: Vec<(f64, f64)>,
}

/// One summary view.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// The name of the table whose rows it sums up.
    pub fact_table: String,
    /// Its logical plan.
    pub definition: KeptPlan,
    /// Its estimated rows.
    pub rows: f64,
    /// Its estimated size.
    pub bytes: f64,
    /// The positions of the queries that would read it.
    pub queries: Vec<usize>,
}

struct Candidate {
    view: MaterializedView,
    query: Query,
    bytes: f64,
    /// The queries that it was made for.
    queries: Vec<usize>,
    /// What it saved when that was last worked out. Each further view can only lower it.
    saving_per_byte: f64,
}

impl Advisor {
    /// An advisor that costs plans as `planner` does, which need not know of views.
    ///
    /// # Errors
    /// If the planner cannot be built.
    pub fn new(planner: PlannerBuilder) -> Result<Self, planner_runtime::Error> {
        let planner = MaterializedViews::matching(planner).build()?;
        let shared = planner.context();
        let existing = shared.context::<MaterializedViews>().into_iter();
        Ok(Self {
            existing: existing
                .flat_map(MaterializedViews::iter)
                .cloned()
                .collect(),
            planner,
            shared,
            queries: Vec::new(),
            summaries: Vec::new(),
            groups: FxHashMap::default(),
        })
    }

    /// Adds a logical query to the workload. One that is added twice counts twice.
    ///
    /// # Errors
    /// If it cannot be planned.
    pub fn add(&mut self, cx: &Cx, query: &Query) -> Result<(), KeepError> {
        let (kept, mut cx) = (KeptPlan::new(cx, query)?, self.planner.context());
        self.plan(&kept, &[])?;
        let plan = kept.open(&cx)?.plan;
        let plan = rewriter().run(&mut cx, plan, Traits::NONE)?.plan();
        let nodes = cx.post_order(plan).into_iter();
        for grouping in nodes.filter_map(|node| Grouping::of(&cx, node.plan(), 0)) {
            for summary in Summary::all_for(&cx, &grouping, &self.shared) {
                let group = *self
                    .groups
                    .entry(summary.tables.clone())
                    .or_insert(self.summaries.len());
                self.summaries.resize(self.groups.len(), Vec::new());
                self.summaries[group].push((summary, self.queries.len()));
            }
        }
        self.queries.push(kept);
        Ok(())
    }

    /// The views that save the most, and whose estimated sizes add up to at most `budget` bytes.
    ///
    /// # Errors
    /// If a query cannot be planned with some view.
    pub fn advise(mut self, mut budget: f64) -> Result<Advice, KeepError> {
        let mut candidates = self.candidates(budget);
        let all: Vec<_> = (0..self.queries.len()).collect();
        let (mut chosen, mut views) = (Vec::new(), Vec::new());
        let before = self.costs(&all, &views)?;
        let (mut costs, mut is_current) = (before.clone(), vec![false; candidates.len()]);
        loop {
            let fitting = (0..candidates.len()).filter(|&at| candidates[at].bytes <= budget);
            let rate = |at: usize| candidates[at].saving_per_byte;
            let best = fitting.max_by(|&a, &b| rate(a).total_cmp(&rate(b)));
            let Some(best) = best.filter(|&best| rate(best) > 0.0) else {
                break;
            };
            let candidate = &mut candidates[best];
            views.push(candidate.view.clone());
            if is_current[best] {
                budget -= candidate.bytes;
                candidate.saving_per_byte = 0.0;
                costs = self.costs(&all, &views)?;
                chosen.push(best);
                is_current.fill(false);
                continue;
            }
            let old: f64 = candidate.queries.iter().map(|&at| costs[at]).sum();
            let saving = old - self.costs(&candidate.queries, &views)?.iter().sum::<f64>();
            let is_worthwhile = saving
                >= LEAST_SAVING * candidate.queries.iter().map(|&at| before[at]).sum::<f64>();
            candidate.saving_per_byte = if is_worthwhile {
                saving / candidate.bytes
            } else {
                0.0
            };
            is_current[best] = true;
            views.pop();
        }
        Ok(Advice {
            proposals: self.proposals(chosen.iter().map(|&at| &candidates[at]), &views)?,
            costs: before.into_iter().zip(costs).collect(),
        })
    }

    /// Those of the chosen that some query still reads.
    fn proposals<'a>(
        &self,
        chosen: impl Iterator<Item = &'a Candidate>,
        views: &[MaterializedView],
    ) -> Result<Vec<Proposal>, KeepError> {
        let read = self
            .queries
            .iter()
            .map(|query| Ok(self.plan(query, views)?.1));
        let read = read.collect::<Result<Vec<_>, KeepError>>()?;
        let mut proposals = Vec::new();
        for candidate in chosen {
            let table = candidate.view.table();
            let readers =
                (0..read.len()).filter(|&at| read[at].iter().any(|view| view.table() == table));
            proposals.push(Proposal {
                fact_table: table.name().to_owned(),
                definition: KeptPlan::new(&self.shared, &candidate.query)?,
                rows: table.statistics().rows.unwrap_or_default(),
                bytes: candidate.bytes,
                queries: readers.collect(),
            });
        }
        proposals.retain(|proposal| !proposal.queries.is_empty());
        Ok(proposals)
    }

    fn candidates(&mut self, budget: f64) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for group in std::mem::take(&mut self.summaries) {
            let singles = || group.iter().map(|(summary, _)| summary);
            let mut summaries: Vec<_> = singles().cloned().collect();
            summaries.extend(singles().cloned().reduce(|a, b| a.merged(&b)));
            for (at, a) in singles().enumerate().take(MAX_PAIRED) {
                summaries.extend(singles().take(at).map(|b| a.merged(b)));
            }
            let mut seen = FxHashSet::default();
            for summary in summaries.iter().filter(|&summary| seen.insert(summary)) {
                let served = group.iter().filter(|(other, _)| summary.serves(other));
                let mut queries: Vec<_> = served.map(|(_, query)| *query).collect();
                queries.dedup();
                candidates.extend(self.candidate(summary, queries, budget));
            }
        }
        candidates
    }

    fn candidate(&self, summary: &Summary, queries: Vec<usize>, budget: f64) -> Option<Candidate> {
        let shared = &self.shared;
        let (query, origins) = summary.query(shared)?;
        let rows = shared.ask(query.plan, RowCount).max(1.0).round();
        let bytes =
            Some(rows * shared.ask(query.plan, RowWidth)).filter(|&bytes| bytes <= budget)?;
        let keys = origins.iter().map(|(table, position)| {
            let mut own = table.statistics().column(*position).clone();
            let share = rows / table.statistics().rows.unwrap_or(rows).max(1.0);
            own.nulls = own.nulls.map(|nulls| nulls * share);
            own.distinct = own.distinct.map(|distinct| distinct.min(rows));
            own
        });
        let statistics = TableStatistics::new(Some(rows), keys.collect::<Vec<ColumnStatistics>>());
        let table = query.columns.iter().fold(
            Table::builder(summary.fact_table()?.name()),
            |table, (id, name)| table.column(name, columns(shared).data_type(*id)),
        );
        // The shared context keeps the providers of the planner only while nothing else runs in it.
        let mut cx = crate::new_cx();
        let copy = KeptPlan::new(shared, &query).ok()?.open(&cx).ok()?;
        Some(Candidate {
            view: MaterializedView::new(table.statistics(statistics).build().ok()?, &mut cx, &copy)
                .ok()?,
            query,
            bytes,
            queries,
            saving_per_byte: f64::INFINITY,
        })
    }

    fn costs(&self, queries: &[usize], views: &[MaterializedView]) -> Result<Vec<f64>, KeepError> {
        queries
            .iter()
            .map(|&at| Ok(self.plan(&self.queries[at], views)?.0))
            .collect()
    }

    /// The cost of the best plan, and the views that it reads.
    fn plan(
        &self,
        query: &KeptPlan,
        views: &[MaterializedView],
    ) -> Result<(f64, Vec<MaterializedView>), KeepError> {
        let mut cx = self.planner.context();
        cx.set_context(MaterializedViews::unchecked(
            [&self.existing, views].concat(),
        ));
        let query = query.open(&cx)?;
        let outcome = crate::optimize(&self.planner, &mut cx, &query)?;
        Ok((outcome.cost(&cx).value(), views_read(&cx, outcome.plan())))
    }
}
