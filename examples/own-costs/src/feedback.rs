//! Planning a query again with the row counts that it really had.

use std::collections::HashMap;

use planner_runtime::{Operator, Provider, Providers};
use ruleplan_engine::Executor;
use rules::algebra::{Filter, Join};
use rules::estimate::RowCount;

use crate::site::{self, Planned, Result, Site, tables};

/// The rows of one query's filters and joins, by their tables. Those name the same rows in
/// whatever order the tables are joined.
#[derive(Clone)]
struct TrueCounts(HashMap<Vec<String>, f64>);

impl TrueCounts {
    fn of(planned: &Planned) -> Result<Self> {
        let (cx, executor) = (&planned.cx, Executor::new());
        let execution = executor.start(cx);
        execution
            .query(&planned.query)?
            .try_for_each(|row| row.map(drop))?;
        // Inputs come first, so a filter's count replaces that of its scan.
        let counts = cx
            .post_order(planned.query.plan)
            .into_iter()
            .filter_map(|node| {
                Some((
                    tables(cx, node.plan()),
                    execution.actual_rows(node.plan())? as f64,
                ))
            });
        Ok(Self(counts.collect()))
    }

    fn answer_for<T: Operator>(self, providers: &mut Providers) {
        providers.on::<RowCount, T>(move |cx, node, ask| {
            let known = self.0.get(&tables(cx, node.plan())).copied();
            known.unwrap_or_else(|| ask.delegate())
        });
    }
}

impl Provider for TrueCounts {
    fn register(self, providers: &mut Providers) {
        self.clone().answer_for::<Filter>(providers);
        self.answer_for::<Join>(providers);
    }
}

pub fn plan_again(site: &Site) -> Result<Planned> {
    site.plan_with(TrueCounts::of(&site.plan(site::planner())?)?)
}
