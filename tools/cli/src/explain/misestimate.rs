//! Compares the estimated rows of operators with their actual ones.

use std::fmt;

use planner_runtime::{Cx, Plan, Stream, Streaming};
use ruleplan_engine::ActualRows;
use rules::algebra::{Apply, Limit, MarkApply};
use rules::estimate::RowCount;
use rules::lookup::LookupJoin;
use rules::sharing::Spool;

/// A smaller error is not worth a mark.
const LEAST_FACTOR: f64 = 2.0;
/// A smaller one seldom misleads the planner.
const BAD_FACTOR: f64 = 3.0;

#[derive(Clone, Copy)]
pub(crate) struct Misestimate {
    plan: Plan,
    actual: u64,
    /// The greater of the two numbers over the lesser, each taken as at least 1.
    factor: f64,
    is_low: bool,
}

impl Misestimate {
    /// Of operators with one error, the lowest is the cause.
    pub(crate) fn worst(all: &[Self]) -> Option<Self> {
        let marked = all.iter().rev().filter(|own| own.factor >= LEAST_FACTOR);
        marked.max_by(|a, b| a.factor.total_cmp(&b.factor)).copied()
    }

    /// Where the errors of the operators above may have begun.
    pub(crate) fn first_bad(all: &[Self]) -> Option<Plan> {
        Some(all.iter().find(|own| own.factor >= BAD_FACTOR)?.plan)
    }

    pub(crate) fn counted(&self) -> (Plan, u64) {
        (self.plan, self.actual)
    }

    /// One for each operator whose count is of what was estimated, after those of its inputs.
    pub(crate) fn all(cx: &Cx, root: Plan, actual: &ActualRows) -> Vec<Self> {
        let (mut all, mut pending) = (Vec::new(), vec![(root, actual.clone(), false)]);
        while let Some((plan, counts, is_cut_short)) = pending.pop() {
            if let Some(actual) = counts.rows() {
                let ratio = (actual as f64).max(1.0) / cx.ask(plan, RowCount).max(1.0);
                let (factor, is_low) = (ratio.max(1.0 / ratio), ratio > 1.0);
                all.push(Self {
                    plan: plan.bare(),
                    actual,
                    factor: if is_low || !is_cut_short { factor } else { 1.0 },
                    is_low,
                });
            }
            let node = cx.original(plan);
            if node.get::<Spool>().is_some() && counts.input(0).rows().is_none() {
                continue;
            }
            // The right input of these runs many times, and its estimate is for one.
            let repeats = node.get::<Apply>().is_some()
                || node.get::<MarkApply>().is_some()
                || node.get::<LookupJoin>().is_some();
            let stops = (is_cut_short || node.get::<Limit>().is_some())
                && cx.ask(plan, Streaming) != Stream::BLOCKING;
            let inputs =
                node.inputs()
                    .iter()
                    .enumerate()
                    .take(if repeats { 1 } else { usize::MAX });
            pending.extend(inputs.map(|(at, &input)| (input, counts.input(at), stops)));
        }
        all.reverse();
        all
    }

    pub(crate) fn is_at(&self, plan: Plan, actual: u64) -> bool {
        (self.plan, self.actual) == (plan.bare(), actual)
    }
}

impl fmt::Display for Misestimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.0} times too {}",
            self.factor,
            if self.is_low { "low" } else { "high" }
        )
    }
}
