//! Building a planner from a program.

use std::any::{Any, TypeId};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Planner;
use super::stages::Stage;
use crate::context::Shared;
use crate::index::{RuleIndex, RuleRef};
use crate::program::Step;
use crate::{Budget, Driver, Error, Program, Provider, Rule, RuleKind, RuleSet};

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
    pub(super) fn new(program: Program) -> Self {
        Self {
            program,
            shared: Shared::default(),
            budget: Budget::default(),
            driver: None,
            disabled: Vec::new(),
            required_only: false,
        }
    }

    /// Adds a metadata provider or a cost model, which overrides those added before it.
    pub fn provider(mut self, provider: impl Provider) -> Self {
        self.shared.providers.register(provider);
        self
    }

    /// Adds a value that rules and providers can fetch with [`Cx::context`](crate::Cx::context).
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
                    .map(|index| Stage::Hep(hep, Box::new(index))),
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
