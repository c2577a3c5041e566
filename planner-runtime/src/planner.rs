//! Building a planner from a program, and running it.

use std::any::{Any, TypeId};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::budget::Alarm;
use crate::context::Shared;
use crate::index::{RuleIndex, RuleRef};
use crate::program::Step;
use crate::run::Run;
use crate::{
    Budget, Cx, Driver, Error, Event, Hep, Listener, Outcome, Pass, Plan, Program, Provider, Rule,
    RuleKind, RuleSet, StepKind, Stop, Traits, hep, search,
};

/// A subprogram that still changes the plan after this many runs is a loop.
const MAX_REPEATS: usize = 1000;

enum Stage {
    Hep(Hep, RuleIndex),
    Volcano(Driver, Arc<RuleIndex>),
    Pass(Pass),
    Repeat(Vec<Stage>),
}

/// Configures a [`Planner`].
#[must_use]
pub struct PlannerBuilder {
    program: Program,
    shared: Shared,
    budget: Budget,
    driver: Option<Driver>,
    disabled: Vec<String>,
    required_only: bool,
}

impl PlannerBuilder {
    /// Adds a metadata provider or a cost model, which overrides those added before it.
    pub fn provider(mut self, provider: impl Provider) -> Self {
        self.shared.providers.register(provider);
        self
    }

    /// Adds a value that rules and providers can fetch with [`Cx::context`].
    pub fn context<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.shared
            .contexts
            .insert(TypeId::of::<T>(), Arc::new(value));
        self
    }

    /// Changes the program, say to add rules to one that came with the builder.
    pub fn program(self, edit: impl FnOnce(Program) -> Program) -> Self {
        Self {
            program: edit(self.program),
            ..self
        }
    }

    /// Sets the limits of every run that brings none of its own.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Uses this driver in every cost-based step.
    pub fn driver(self, driver: Driver) -> Self {
        Self {
            driver: Some(driver),
            ..self
        }
    }

    /// Leaves out the rule or pass of this name.
    pub fn disable(mut self, name: impl Into<String>) -> Self {
        self.disabled.push(name.into());
        self
    }

    /// Leaves out every rule and pass that is not `required`.
    pub fn required_only(self) -> Self {
        Self {
            required_only: true,
            ..self
        }
    }

    /// Indexes the rules.
    ///
    /// # Errors
    /// If a disabled name is unknown or `required`, or a provider relies on a rule that is not there.
    pub fn build(mut self) -> Result<Planner, Error> {
        let program = std::mem::take(&mut self.program);
        let rules = program.rules();
        let numbers = rules
            .iter()
            .zip(0..)
            .map(|(rule, number)| (std::ptr::from_ref(rule), number))
            .collect();
        let mut known = FxHashMap::default();
        let stages = self.compile(program, &numbers, &mut known);
        for name in self.disabled {
            match known.get(name.as_str()) {
                None => return Err(Error::UnknownRule { name }),
                Some(true) => return Err(Error::RequiredRule { name }),
                Some(false) => {}
            }
        }
        let implements = rules.iter().any(|rule| rule.kind() == RuleKind::Implement);
        let mut expected = self.shared.providers.expected_rules.iter();
        if let Some(&name) = expected.find(|name| implements && !known.contains_key(*name)) {
            return Err(Error::UnknownRule { name: name.into() });
        }
        let numbered = rules.iter().collect();
        Ok(Planner {
            stages,
            rules,
            numbered,
            shared: Arc::new(self.shared),
            budget: self.budget,
        })
    }

    /// `known` collects every name, and whether it is required.
    fn compile(
        &mut self,
        program: Program,
        numbers: &FxHashMap<*const Rule, u32>,
        known: &mut FxHashMap<&'static str, bool>,
    ) -> Vec<Stage> {
        let mut stages = Vec::new();
        for step in program.steps {
            let mut index = |rules: &RuleSet| {
                let enabled = rules
                    .iter()
                    .filter(|rule| self.enable(rule.name(), rule.is_required(), known));
                let numbered = enabled.map(|rule| RuleRef {
                    rule,
                    number: numbers[&std::ptr::from_ref(rule)],
                });
                RuleIndex::new(&numbered.collect::<Vec<_>>())
            };
            stages.extend(match step {
                Step::Hep(hep) => Some(index(&hep.rules))
                    .filter(|index| !index.rules.is_empty())
                    .map(|index| Stage::Hep(hep, index)),
                Step::Volcano(volcano) => {
                    let index = Arc::new(index(&volcano.rules));
                    Some(Stage::Volcano(self.driver.unwrap_or(volcano.driver), index))
                }
                Step::Pass(pass) => self
                    .enable(pass.name, pass.required, known)
                    .then_some(Stage::Pass(pass)),
                Step::Repeat(body) => Some(Stage::Repeat(self.compile(body, numbers, known))),
            });
        }
        stages
    }

    fn enable(
        &mut self,
        name: &'static str,
        required: bool,
        known: &mut FxHashMap<&'static str, bool>,
    ) -> bool {
        *known.entry(name).or_default() |= required;
        let enabled =
            required || !(self.required_only || self.disabled.iter().any(|other| other == name));
        self.shared.enabled.extend(enabled.then_some(name));
        enabled
    }
}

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
        PlannerBuilder {
            program: program.into(),
            shared: Shared::default(),
            budget: Budget::default(),
            driver: None,
            disabled: Vec::new(),
            required_only: false,
        }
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

fn first_search(stages: &[Stage]) -> Option<&Arc<RuleIndex>> {
    stages.iter().find_map(|stage| match stage {
        Stage::Volcano(_, index) => Some(index),
        Stage::Repeat(body) => first_search(body),
        Stage::Hep(..) | Stage::Pass(_) => None,
    })
}

fn run_pass(cx: &mut Cx, run: &mut Run<'_>, pass: &Pass, plan: Plan) -> Result<Plan, Error> {
    let failed = |source| Error::Pass {
        pass: pass.name,
        source,
    };
    run.await_choices(cx);
    let result = (pass.apply)(cx, plan);
    cx.next_search = None;
    run.emit_choices(cx);
    if !pass.is_pure {
        run.rewriter = hep::Rewriter::default();
    }
    let result = result.map_err(failed)?;
    cx.take_fault().map_err(|fault| failed(fault.into()))?;
    Ok(result.bare())
}

/// `later_search` follows these stages. `checked` receives each plan that is known to have all
/// requested traits.
fn run_stages(
    (stages, later_search): (&[Stage], Option<&Arc<RuleIndex>>),
    cx: &mut Cx,
    run: &mut Run<'_>,
    (mut plan, required): (Plan, Traits),
    checked: &mut Option<Plan>,
) -> Result<Plan, Error> {
    for (at, stage) in stages.iter().enumerate() {
        let next_search = || first_search(&stages[at + 1..]).or(later_search);
        let mut start =
            |cx: &Cx, kind, rules| run.emit(cx, || Event::StepStarted { kind, rules, plan });
        match stage {
            Stage::Hep(step, index) => {
                start(cx, StepKind::Hep, &index.rules);
                plan = hep::run(cx, run, step, index, plan.requiring(required))?;
            }
            Stage::Volcano(driver, index) => {
                start(cx, StepKind::Volcano, &index.rules);
                plan = search::run(cx, run, *driver, index, plan.requiring(required))?;
                *checked = Some(plan);
                run.rewriter = hep::Rewriter::default();
            }
            Stage::Pass(pass) => {
                start(cx, StepKind::Pass(pass.name), &[]);
                cx.next_search = next_search().cloned();
                plan = run_pass(cx, run, pass, plan)?;
            }
            Stage::Repeat(body) => {
                for repeat in 1..=MAX_REPEATS {
                    let before = plan;
                    plan = run_stages((body, next_search()), cx, run, (plan, required), checked)?;
                    if plan == before || run.stop == Stop::Loop {
                        break;
                    }
                    if repeat == MAX_REPEATS {
                        run.note_stop(cx, Stop::Loop);
                    }
                }
                continue;
            }
        }
        run.emit(cx, || Event::StepEnded { plan });
    }
    Ok(plan)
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
