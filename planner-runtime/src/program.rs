//! Programs, and the steps that they are made of.

use std::sync::{Arc, LazyLock};

use crate::{Cx, Plan, Rule, RuleError, RuleSet};

/// The order in which Hep visits a plan. Each ends only when no rule changes any node.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum MatchOrder {
    /// A node before its inputs, and again as soon as one of them has settled.
    Arbitrary,
    /// A node before its inputs, and again when all of them have settled.
    #[default]
    DepthFirst,
    /// A node before its inputs, and again after each rewrite close enough below it to matter.
    TopDown,
    /// A node only when its inputs have settled.
    BottomUp,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum HepScope {
    Everywhere,
    Shared,
    Converters,
}

/// A step that applies a group of rules until none changes the plan. A result replaces its match,
/// without a look at the cost.
#[derive(Clone, Debug)]
pub struct Hep {
    pub(crate) rules: RuleSet,
    pub(crate) order: MatchOrder,
    pub(crate) limit: usize,
    pub(crate) scope: HepScope,
}

impl Hep {
    /// Applies `rules` everywhere, depth first.
    pub fn new(rules: impl Into<RuleSet>) -> Self {
        Self {
            rules: rules.into(),
            order: MatchOrder::default(),
            limit: usize::MAX,
            scope: HepScope::Everywhere,
        }
    }

    /// Sets the order of the walk.
    #[must_use]
    pub fn order(self, order: MatchOrder) -> Self {
        Self { order, ..self }
    }

    /// Ends the step after this many rewrites.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Applies the rules only to subplans that are used more than once.
    #[must_use]
    pub fn shared(self) -> Self {
        Self {
            scope: HepScope::Shared,
            ..self
        }
    }

    /// Applies the `enforce` rules, wherever a physical input or the root lacks a requested trait.
    #[must_use]
    pub fn converters(self) -> Self {
        Self {
            scope: HepScope::Converters,
            ..self
        }
    }
}

/// How a cost-based search picks its next piece of work. All search the same space.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Driver {
    /// From the root down, skipping what cost bounds rule out.
    #[default]
    TopDown,
    /// From the root down, without bounds.
    TopDownUnbounded,
    /// Matches in order of arrival, rewrites first.
    Iterative,
    /// Matches in the sets that weigh most in the best plan first.
    Importance,
}

/// A step that keeps all results in a memo, and picks the cheapest plan with the required traits.
#[derive(Clone, Debug)]
pub struct Volcano {
    pub(crate) rules: RuleSet,
    pub(crate) driver: Driver,
}

impl Volcano {
    /// Searches with `rules`, top-down. `scalar` rules have no effect here.
    pub fn new(rules: impl Into<RuleSet>) -> Self {
        Self {
            rules: rules.into(),
            driver: Driver::default(),
        }
    }

    /// Sets the driver.
    #[must_use]
    pub fn driver(self, driver: Driver) -> Self {
        Self { driver, ..self }
    }
}

type PassFn = dyn Fn(&Cx, Plan) -> Result<Plan, RuleError> + Send + Sync;

/// A step that is a Rust function over the whole plan. It runs even when the budget has ended, so
/// one that searches should ask [`Cx::should_hurry`].
#[derive(Clone)]
pub struct Pass {
    pub(crate) name: &'static str,
    pub(crate) required: bool,
    pub(crate) apply: Arc<PassFn>,
}

impl Pass {
    /// A pass that replaces the plan by what `apply` returns, if anything. `name` can be disabled
    /// like that of a rule.
    pub fn new<R: crate::IntoPlans>(
        name: &'static str,
        apply: impl Fn(&Cx, Plan) -> R + Send + Sync + 'static,
    ) -> Self {
        let apply = move |cx: &Cx, mut plan: Plan| {
            apply(cx, plan).into_plans(&mut |result| plan = result)?;
            Ok(plan)
        };
        Self {
            name,
            required: false,
            apply: Arc::new(apply),
        }
    }

    /// The name that the pass was given.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Makes the pass one that cannot be disabled.
    #[must_use]
    pub fn required(self) -> Self {
        Self {
            required: true,
            ..self
        }
    }
}

#[derive(Clone)]
pub(crate) enum Step {
    Hep(Hep),
    Volcano(Volcano),
    Pass(Pass),
    Repeat(Program),
}

/// Steps that run once each, in order.
///
/// ```
/// use planner_runtime::{Hep, MatchOrder, Pass, Program};
///
/// rule_macros::rules! {
///     logical Leaf()
///     logical Not(input)
///     rewrite cancel: Not(Not(x)) => x
/// }
///
/// fn main() {
///     let program = Program::new()
///         .then(Hep::new(&CANCEL).order(MatchOrder::BottomUp))
///         .then(Pass::new("add_not", |cx, plan| cx.add(Not::new(), [plan])));
///     assert!(program.rules().get("cancel").is_some());
///     assert!(program.without(&CANCEL).rules().get("cancel").is_none());
/// }
/// ```
#[derive(Clone, Default)]
pub struct Program {
    pub(crate) steps: Vec<Step>,
}

impl Program {
    /// No steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// This program, then a [`Hep`], [`Volcano`] or [`Pass`] step, or all steps of another program.
    #[must_use]
    pub fn then(mut self, next: impl Into<Program>) -> Self {
        self.steps.extend(next.into().steps);
        self
    }

    /// This program, then `body` again and again until a whole run of it changes nothing.
    #[must_use]
    pub fn repeat(mut self, body: impl Into<Program>) -> Self {
        self.steps.push(Step::Repeat(body.into()));
        self
    }

    /// This program with some rules left out of every step.
    #[must_use]
    pub fn without(mut self, unwanted: impl Into<RuleSet>) -> Self {
        let unwanted = unwanted.into();
        self.edit_sets(&mut |rules| *rules = std::mem::take(rules).without(unwanted.clone()));
        self
    }

    /// This program with `more` added to every step that has the rule `anchor`, after its own.
    #[must_use]
    pub fn beside(mut self, anchor: &Rule, more: impl Into<RuleSet>) -> Self {
        let more = more.into();
        self.edit_sets(&mut |rules| {
            if rules.iter().any(|rule| rule == anchor) {
                *rules = std::mem::take(rules).with(more.clone());
            }
        });
        self
    }

    /// This program with `more` added to every cost-based step.
    #[must_use]
    pub fn searching(mut self, more: impl Into<RuleSet>) -> Self {
        let more = more.into();
        for step in &mut self.steps {
            match step {
                Step::Volcano(volcano) => {
                    volcano.rules = std::mem::take(&mut volcano.rules).with(more.clone())
                }
                Step::Repeat(body) => *body = std::mem::take(body).searching(more.clone()),
                Step::Hep(_) | Step::Pass(_) => {}
            }
        }
        self
    }

    /// This program with `pass` just before every cost-based step.
    #[must_use]
    pub fn before_search(self, pass: Pass) -> Self {
        let steps = self.steps.into_iter().flat_map(|step| match step {
            Step::Volcano(_) => vec![Step::Pass(pass.clone()), step],
            Step::Repeat(body) => vec![Step::Repeat(body.before_search(pass.clone()))],
            Step::Hep(_) | Step::Pass(_) => vec![step],
        });
        Self {
            steps: steps.collect(),
        }
    }

    /// Every rule of every step.
    pub fn rules(&self) -> RuleSet {
        let mut all = Vec::new();
        self.clone()
            .edit_sets(&mut |rules| all.extend(rules.iter()));
        all.into_iter().collect()
    }

    /// Every pass, in order.
    pub fn passes(&self) -> Vec<&Pass> {
        let passes = self.steps.iter().flat_map(|step| match step {
            Step::Pass(pass) => vec![pass],
            Step::Repeat(body) => body.passes(),
            Step::Hep(_) | Step::Volcano(_) => Vec::new(),
        });
        passes.collect()
    }

    fn edit_sets(&mut self, edit: &mut dyn FnMut(&mut RuleSet)) {
        for step in &mut self.steps {
            match step {
                Step::Hep(Hep { rules, .. }) | Step::Volcano(Volcano { rules, .. }) => edit(rules),
                Step::Repeat(body) => body.edit_sets(edit),
                Step::Pass(_) => {}
            }
        }
    }
}

/// A `program` of a `.rules` file.
impl From<&LazyLock<Program>> for Program {
    fn from(program: &LazyLock<Program>) -> Self {
        Program::clone(program)
    }
}

impl From<Hep> for Program {
    fn from(step: Hep) -> Self {
        Self {
            steps: vec![Step::Hep(step)],
        }
    }
}

impl From<Volcano> for Program {
    fn from(step: Volcano) -> Self {
        Self {
            steps: vec![Step::Volcano(step)],
        }
    }
}

impl From<Pass> for Program {
    fn from(step: Pass) -> Self {
        Self {
            steps: vec![Step::Pass(step)],
        }
    }
}
