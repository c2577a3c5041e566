//! Why a plan of the standard algebra is as it is: its join orders, methods, indexes and views.

mod choices;
mod lines;
mod order;
mod orders;
mod pricing;
mod report;

use std::fmt;

use planner_runtime::{CumulativeCost, Cx, Plan, Preview, RuleSet, StepKind};
use rustc_hash::FxHashSet;

pub use order::OrderError;

use crate::Trace;
use crate::weighing::Weighing;
use lines::{Actuals, Line};
use order::Order;
use orders::Region;
use report::Report;

/// The reasons behind the plan of a [`Trace`], if that is of the standard algebra. It displays as text.
pub struct Why<'a> {
    cx: &'a Cx,
    trace: &'a Trace,
    actuals: Actuals,
    /// An order of the user's, and the position of its region.
    asked: Option<(usize, Order)>,
}

impl<'a> Why<'a> {
    /// For the run in `cx` that `trace` recorded.
    pub fn new(cx: &'a Cx, trace: &'a Trace) -> Self {
        Self {
            cx,
            trace,
            actuals: Actuals::default(),
            asked: None,
        }
    }

    /// Adds the rows that operators of the final plan gave, and marks one estimate as the first bad one.
    #[must_use]
    pub fn with_actual_rows(
        self,
        rows: impl IntoIterator<Item = (Plan, u64)>,
        first_bad: Option<Plan>,
    ) -> Self {
        Self {
            actuals: Actuals::new(self.cx, rows, first_bad),
            ..self
        }
    }

    /// Also prices an order such as `a, b, (c, d)`, which joins from the left. Each join gets its cheaper
    /// direction.
    ///
    /// # Errors
    /// If the text does not name each relation of one tree of joins once, in an order that keeps the rows.
    pub fn with_order(self, text: &str) -> Result<Self, OrderError> {
        let mut faults = Vec::new();
        for (at, region) in self.regions().iter().enumerate() {
            match Order::parse(text, &region.names)
                .and_then(|order| region.check(&order).map(|()| order))
            {
                Ok(order) => {
                    return Ok(Self {
                        asked: Some((at, order)),
                        ..self
                    });
                }
                Err(fault) => faults.push(fault),
            }
        }
        let nearest = faults
            .into_iter()
            .min_by_key(|fault| matches!(fault, OrderError::Unknown { .. }));
        Err(nearest.unwrap_or(OrderError::NoJoins))
    }

    /// The [page of the trace](Trace::to_html), with a tab for these reasons.
    pub fn to_html(&self, title: &str) -> String {
        self.trace.page(self.cx, title, self.report(true).to_json())
    }

    /// A preview of the last search.
    fn preview(&self) -> Option<Preview> {
        let search = self
            .trace
            .phases
            .iter()
            .rfind(|phase| phase.kind == StepKind::Volcano)?;
        Some(Preview::of_rules(
            search.rules.iter().copied().collect::<RuleSet>(),
        ))
    }

    /// One for each tree of joins in the best plan, the topmost first.
    fn regions(&self) -> Vec<Region<'a>> {
        let mut best: Vec<&Weighing> = Vec::new();
        for weighing in self.trace.weighings.iter().filter(|own| own.is_needed) {
            match best.iter_mut().find(|other| other.set == weighing.set) {
                Some(other) if weighing.is_kept => *other = weighing,
                Some(_) => {}
                None => best.push(weighing),
            }
        }
        let regions = best.into_iter().rev();
        regions
            .filter_map(|weighing| Region::new(self.cx, weighing, self.preview()?))
            .collect()
    }

    fn report(&self, with_pairs: bool) -> Report {
        let (cx, trace) = (self.cx, self.trace);
        let physical = trace
            .plan
            .filter(|&plan| cx.original(plan).class().is_physical());
        let explain = |(at, region): (usize, &Region<'_>)| {
            let asked = self.asked.as_ref().filter(|asked| asked.0 == at);
            region.explain(&self.actuals, asked.map(|asked| &asked.1), with_pairs)
        };
        let verdicts = physical
            .into_iter()
            .flat_map(|plan| rules::views::verdicts(cx, plan));
        Report {
            plan: physical
                .map(|plan| self.plan_lines(plan))
                .unwrap_or_default(),
            orders: self
                .regions()
                .iter()
                .enumerate()
                .filter_map(explain)
                .collect(),
            choices: self
                .preview()
                .map(|preview| choices::of(cx, trace, &preview))
                .unwrap_or_default(),
            views: verdicts
                .filter(|own| own.is_near())
                .map(|own| own.to_string())
                .collect(),
        }
    }

    fn plan_lines(&self, root: Plan) -> Vec<Line> {
        let (cx, mut lines) = (self.cx, Vec::new());
        let (mut pending, mut seen) = (vec![(root, 0)], FxHashSet::default());
        while let Some((plan, depth)) = pending.pop() {
            let cost = cx.ask(plan, CumulativeCost).value();
            lines.push(self.actuals.add_to(
                Line::new(cx, plan, cx.describe(plan), depth, Some(cost)),
                plan,
            ));
            if seen.insert(plan.bare()) {
                pending.extend(
                    cx.original(plan)
                        .inputs()
                        .iter()
                        .rev()
                        .map(|&input| (input, depth + 1)),
                );
            }
        }
        lines
    }
}

impl fmt::Display for Why<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report(false).fmt(f)
    }
}
