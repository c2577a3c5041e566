//! The rules and passes that a command can name.

use planner_runtime::{Error, Planner, PlannerBuilder, Program, Rule, RuleSet};

use crate::extensions::EXTENSIONS;
use crate::{CommandLine, Failure};

pub(crate) struct KnownRules {
    /// The rules of the library and the extensions, and then the author's.
    pub all: RuleSet,
    /// The author's, and those of a catalog's sources.
    pub own: RuleSet,
    running: RuleSet,
    passes: Vec<&'static str>,
}

impl KnownRules {
    /// The rules of a command that opens no catalog.
    pub(crate) fn of(setup: &CommandLine) -> Self {
        Self::with(setup, setup.planner()).0
    }

    /// Also knows the rules of `planner`, such as those of a catalog's sources, and gives it back.
    pub(crate) fn with(setup: &CommandLine, planner: PlannerBuilder) -> (Self, PlannerBuilder) {
        let mut copy = Program::new();
        let planner = planner.program(|program| {
            copy = program.clone();
            program
        });
        let extensions = EXTENSIONS.iter().map(|extension| (extension.rules)());
        let (library, running) = (
            extensions.fold(rules::library(), RuleSet::with),
            copy.rules(),
        );
        let own = setup.added_rules().clone().with(running.clone());
        let own = own.without(library.clone());
        let known = Self {
            all: library.with(own.clone()),
            own,
            running,
            passes: copy.passes().iter().map(|pass| pass.name()).collect(),
        };
        (known, planner)
    }

    /// Whether `explain` and `query` run the rule.
    pub(crate) fn runs(&self, rule: &Rule) -> bool {
        self.running.iter().any(|other| other == rule)
    }

    pub(crate) fn is_own(&self, rule: &Rule) -> bool {
        self.own.iter().any(|other| other == rule)
    }

    /// The planner without the rules and passes that `--disable` names.
    pub(crate) fn build(
        &self,
        builder: PlannerBuilder,
        disabled: &[String],
    ) -> Result<Planner, Failure> {
        let names = disabled.iter().map(|name| name.trim());
        let builder = names
            .filter(|name| self.is_in_program(name) || self.all.get(name).is_none())
            .fold(builder, |builder, name| builder.disable(name));
        builder.build().map_err(|error| match &error {
            Error::UnknownRule { name, .. } => {
                Failure::Usage(format!("{error}{}", self.suggestion(name)))
            }
            _ => Failure::Usage(error.to_string()),
        })
    }

    /// Whether the program has a rule or a pass of this name.
    pub(crate) fn is_in_program(&self, name: &str) -> bool {
        self.running.get(name).is_some() || self.passes.contains(&name)
    }

    /// An author's rule hides a standard one of the same name.
    pub(crate) fn find(&self, name: &str) -> Result<&'static Rule, Failure> {
        let found = self.own.get(name).or_else(|| self.all.get(name));
        found.ok_or_else(|| {
            Failure::Usage(match self.passes.contains(&name) {
                true => format!(
                    "`{name}` is a pass, which has no pattern; `explain --steps` shows what it did"
                ),
                false => format!("there is no rule named `{name}`{}", self.suggestion(name)),
            })
        })
    }

    /// What to add to the message about an unknown rule.
    pub(crate) fn suggestion(&self, unknown: &str) -> String {
        let names = self.all.iter().map(Rule::name);
        let nearest = names
            .map(|name| (strsim::damerau_levenshtein(unknown, name), name))
            .min();
        match nearest.filter(|(distance, _)| 3 * distance <= unknown.len()) {
            Some((_, name)) => format!("; did you mean `{name}`?"),
            None => "; the command `rules` lists them".to_owned(),
        }
    }
}
