//! The planner, and one run of it.

mod builder;
mod stages;

use std::sync::Arc;

pub use builder::PlannerBuilder;
use stages::{Stage, run_stages};

use crate::budget::Alarm;
use crate::context::Shared;
use crate::run::Run;
use crate::{
    Budget, Cx, Error, Listener, Outcome, Plan, Program, Rule, RuleSet, Stop, Traits, hep,
};

/// A program with its rules indexed, its providers and its limits. Build it once: it serves any
/// number of runs, on any number of threads.
///
/// ```
/// use planner_runtime::{Budget, Hep, Planner, Stop, Traits};
///
/// rule_macros::rules! {
///     logical Leaf()
///     logical Not(input)
///     rewrite cancel: Not(Not(x)) => x
/// }
///
/// fn main() -> Result<(), planner_runtime::Error> {
///     let budget = Budget::default().time(std::time::Duration::from_secs(60));
///     let planner = Planner::builder(Hep::new(&CANCEL)).budget(budget).build()?;
///
///     let mut cx = planner.context();
///     let leaf = cx.add(Leaf::new(), []);
///     let plan = cx.add(Not::new(), [cx.add(Not::new(), [leaf])]);
///     let outcome = planner.run(&mut cx, plan, Traits::NONE)?;
///     assert_eq!((outcome.plan(), outcome.stop()), (leaf, Stop::Complete));
///     assert_eq!(outcome.times_fired("cancel"), 1);
///     Ok(())
/// }
/// ```
pub struct Planner {
    stages: Vec<Stage>,
    rules: RuleSet,
    numbered: Vec<&'static Rule>,
    shared: Arc<Shared>,
    budget: Budget,
}

impl Planner {
    /// Starts to configure a planner for a [`Program`], or for a single step.
    pub fn builder(program: impl Into<Program>) -> PlannerBuilder {
        PlannerBuilder::new(program.into())
    }

    /// An empty context for one query, with this planner's providers.
    pub fn context(&self) -> Cx {
        let mut cx = Cx::new();
        cx.adopt(&self.shared);
        cx
    }

    /// Every rule of the program, disabled ones included.
    pub fn rules(&self) -> &RuleSet {
        &self.rules
    }

    /// The budget of a run that is given none of its own.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Runs the program on `plan`. The result has the `required` traits; [`Traits::NONE`] accepts
    /// a logical plan from Hep, and any physical plan from a cost-based step.
    ///
    /// # Errors
    /// If a rule or pass fails, or the rules allow no plan with the required traits.
    pub fn run(&self, cx: &mut Cx, plan: Plan, required: Traits) -> Result<Outcome, Error> {
        self.run_with(cx, plan, required, RunOptions::new())
    }

    /// Like [`Planner::run`], with a listener or a budget for this run alone.
    pub fn run_with(
        &self,
        cx: &mut Cx,
        plan: Plan,
        required: Traits,
        options: RunOptions<'_>,
    ) -> Result<Outcome, Error> {
        let budget = options.budget.as_ref().unwrap_or(&self.budget);
        if !cx.contains(plan) || !required.is_in(cx) {
            return Err(Error::OtherContext);
        }
        cx.adopt(&self.shared);
        cx.take_fault()?;
        cx.required = required;
        cx.alarm = Alarm::start(budget);
        cx.heuristic.set(None);
        let listener = options
            .listener
            .map(|listener| listener as &mut dyn Listener);
        let mut run = Run::new(budget, self.numbered.len(), listener);
        let mut checked = None;
        let (stages, root) = ((&self.stages[..], None), (plan.bare(), required));
        let plan = cx.enter(|cx| run_stages(stages, cx, &mut run, root, &mut checked))?;
        if required != Traits::NONE && checked != Some(plan) {
            hep::check_requests(cx, plan.requiring(required))?;
        }
        if let Some(limit) = cx.heuristic.get() {
            // A rule that hurried did so because of the budget, which is then the better reason.
            let budget_stop = cx.alarm.ringing();
            run.note_stop(cx, budget_stop.unwrap_or(Stop::Limit(limit)));
        }
        cx.alarm = Alarm::default();
        cx.proposers.take();
        let fired = self
            .numbered
            .iter()
            .copied()
            .zip(run.fired)
            .filter(|&(_, count)| count > 0)
            .collect();
        Ok(Outcome {
            plan,
            required,
            stop: run.stop,
            culprits: run.culprits,
            rule_calls: run.calls,
            fired,
        })
    }
}

/// What may differ between runs of one planner.
#[derive(Default)]
#[must_use]
pub struct RunOptions<'a> {
    budget: Option<Budget>,
    listener: Option<&'a mut dyn Listener>,
}

impl<'a> RunOptions<'a> {
    /// The planner's own budget, and no listener.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the planner's budget.
    pub fn budget(self, budget: Budget) -> Self {
        Self {
            budget: Some(budget),
            ..self
        }
    }

    /// Reports every event to `listener`.
    pub fn listener(self, listener: &'a mut dyn Listener) -> Self {
        Self {
            listener: Some(listener),
            ..self
        }
    }
}
