//! What every plan for a region pays for each relation, whatever the order of its joins.

use super::enumerator::{JoinGraph, RelationSet};
use super::graph::Graph;
use crate::estimate::RowCount;
use planner_runtime::RowShare;

pub(super) struct LeastCosts {
    /// By relation: for reading it and joining its rows, or for one probe if that is less.
    relations: Vec<f64>,
    /// For each row that a join reads.
    step: f64,
    /// For a probe of any relation.
    probe: f64,
}

impl LeastCosts {
    pub fn of<const WORDS: usize>(graph: &Graph<'_, WORDS>) -> Option<Self> {
        let (space, step) = (&graph.at, graph.least_cost_of_steps(1.0, 0.0).value());
        if step == 0.0 || space.share != RowShare::ALL {
            return None;
        }
        let probes = space.probes.iter();
        let probes = probes.map(|own| own.as_ref().map_or(f64::INFINITY, |own| own.least_cost));
        let mut least = Self {
            relations: Vec::new(),
            step,
            probe: probes.clone().fold(f64::INFINITY, f64::min),
        };
        let each = probes.enumerate().map(|(relation, probe)| {
            let reading = graph.relation_cost(relation, None).unwrap_or_default();
            let rows = graph.cx.ask(graph.relation(relation), RowCount);
            probe.min(reading.value() + least.for_rows(rows))
        });
        least.relations = each.collect();
        Some(least)
    }

    /// What a join pays for an input. If it probes, its first probe counts for the probed relation.
    #[inline]
    fn for_rows(&self, rows: f64) -> f64 {
        match self.probe < f64::INFINITY {
            true => (self.step * rows).min(self.probe * (rows - 1.0).max(0.0)),
            false => self.step * rows,
        }
    }

    /// For all the joins above a set of so many rows, and their other inputs.
    #[inline]
    pub fn outside<const WORDS: usize>(&self, set: RelationSet<WORDS>, rows: f64) -> f64 {
        let others = RelationSet::up_to(self.relations.len() - 1) - set;
        let each = others.iter().map(|other| self.relations[other]);
        match others.is_empty() {
            true => 0.0,
            false => self.for_rows(rows) + each.sum::<f64>(),
        }
    }
}
