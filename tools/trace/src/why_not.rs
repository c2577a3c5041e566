//! Why a rule did not fire, or why its result is not in the plan.

mod answer;
mod closest;
mod contest;
pub(crate) mod refusals;
mod results;

use planner_runtime::{Cx, Event, Listener, Plan, Rule, StepKind, Stop};

pub use answer::{Answer, Reason};
use closest::Candidates;
use refusals::Refusals;
use results::Results;

/// A listener that follows one rule through a run, and then gives an [`Answer`].
///
/// A top-down search does not finish costing what cannot win. To learn by how much any result
/// lost, run with [`Driver::TopDownUnbounded`](planner_runtime::Driver::TopDownUnbounded).
pub struct WhyNot {
    rule: &'static Rule,
    /// The run's input.
    input: Option<Plan>,
    /// The number of the current step, from 1, and its kind.
    step: (usize, StepKind),
    in_step: bool,
    had_a_step: bool,
    /// The limit that was reached, and whether a step with the rule ran on or started after that.
    stop: Option<(Stop, bool)>,
    /// The first step without the rule, since the last one with it, whose result the pattern matches.
    late_match: Option<((usize, StepKind), Plan)>,
    candidates: Candidates,
    refusals: Refusals,
    results: Results,
}

impl WhyNot {
    /// Follows `rule`, which need not be in the program.
    pub fn new(rule: &'static Rule) -> Self {
        Self {
            rule,
            input: None,
            step: (0, StepKind::Hep),
            in_step: false,
            had_a_step: false,
            stop: None,
            late_match: None,
            candidates: Candidates::new(rule),
            refusals: Refusals::default(),
            results: Results::default(),
        }
    }

    fn start_step(&mut self, kind: StepKind, rules: &[&'static Rule], plan: Plan) {
        self.input.get_or_insert(plan);
        self.step = (self.step.0 + 1, kind);
        // A search leaves expressions alone.
        self.in_step =
            rules.contains(&self.rule) && (kind == StepKind::Hep || !self.rule.is_scalar());
        if self.in_step {
            (self.had_a_step, self.late_match) = (true, None);
            self.stop = self.stop.map(|(stop, _)| (stop, true));
        }
    }
}

impl Listener for WhyNot {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        match *event {
            Event::StepStarted {
                kind, rules, plan, ..
            } => self.start_step(kind, rules, plan),
            Event::StepEnded { plan, .. } => {
                if !self.in_step && self.late_match.is_none() {
                    let found = closest::first_match(cx, self.rule, plan);
                    self.late_match = found.map(|node| (self.step, node));
                }
                self.in_step = false;
            }
            Event::Stopped { stop, .. } => self.stop = Some((stop, self.in_step)),
            Event::RuleRefused {
                rule,
                bound,
                clause,
                arguments,
                expression,
                ..
            } if rule == self.rule => {
                self.refusals
                    .add((rule, clause), bound, arguments, expression);
            }
            _ => {}
        }
        if self.in_step {
            self.candidates.event(cx, self.step.1, event);
        }
        self.results.event(cx, self.rule, self.step, event);
    }
}
