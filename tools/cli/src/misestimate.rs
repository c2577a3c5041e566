//! Finds the operator whose estimated rows were furthest from its actual ones.

use std::fmt;

use planner_runtime::{Cx, Plan, Stream, Streaming};
use ruleplan_engine::ActualRows;
use rules::algebra::{Apply, Limit, MarkApply};
use rules::estimate::RowCount;
use rules::lookup::LookupJoin;
use rules::sharing::Spool;

/// A smaller error is not worth a mark.
const LEAST_FACTOR: f64 = 2.0;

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
    pub(crate) fn worst(cx: &Cx, root: Plan, actual: &ActualRows) -> Option<Self> {
        let (mut worst, mut pending) = (None::<Self>, vec![(root, actual.clone(), false)]);
        while let Some((plan, counts, is_cut_short)) = pending.pop() {
            if let Some(actual) = counts.rows() {
                let ratio = (actual as f64).max(1.0) / cx.ask(plan, RowCount).max(1.0);
                let (factor, is_low) = (ratio.max(1.0 / ratio), ratio > 1.0);
                if (is_low || !is_cut_short)
                    && factor >= worst.map_or(LEAST_FACTOR, |worst| worst.factor)
                {
                    worst = Some(Self {
                        plan: plan.bare(),
                        actual,
                        factor,
                        is_low,
                    });
                }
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
        worst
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
