//! The names that cases may use, and the programs that they make of them.

use std::path::Path;

use planner_runtime::{Hep, Program, Rule, RuleKind, RuleSet};

use crate::options::{Options, Steps, pick, unknown};

#[derive(Default)]
pub(crate) struct Names {
    pub default: Program,
    pub rules: RuleSet,
    pub sets: Vec<(String, RuleSet)>,
    /// Each pass of a program is also a program.
    programs: Vec<(String, Program)>,
    passes: Vec<&'static str>,
}

impl Names {
    /// Makes known the rules and passes of `program`.
    pub fn learn(&mut self, program: &Program) {
        self.rules = std::mem::take(&mut self.rules).with(program.rules());
        for pass in program.passes() {
            self.passes.push(pass.name());
            self.programs
                .push((pass.name().to_owned(), pass.clone().into()));
        }
    }

    pub fn add_program(&mut self, name: &str, program: Program) {
        self.learn(&program);
        self.programs.push((name.to_owned(), program));
    }

    /// The rule of this name, or none if it is a pass.
    pub fn rule_or_pass(&self, name: &str) -> Result<Option<&'static Rule>, String> {
        match self.rules.get(name) {
            None if !self.passes.contains(&name) => Err(unknown(
                "rule or pass",
                name,
                self.rules
                    .iter()
                    .map(Rule::name)
                    .chain(self.passes.iter().copied()),
            )),
            rule => Ok(rule),
        }
    }

    /// What a case runs, and whether that is meant to give a physical plan.
    pub fn program(&self, options: &Options) -> Result<(Program, bool), String> {
        let (program, is_physical) = match &options.steps {
            Steps::Default => with_aim(&self.default),
            Steps::Program(name) => with_aim(pick("program", name, &self.programs)?),
            Steps::Rules(steps) => self.steps(steps, options)?,
        };
        let searched = options.search.iter().map(|name| self.set(name, |_| true));
        let searched: Vec<_> = searched.collect::<Result<_, _>>()?;
        Ok((
            searched.into_iter().fold(program, Program::searching),
            is_physical,
        ))
    }

    /// Rules that stand side by side share a Hep step. A pass or program is a step of its own.
    fn steps(&self, steps: &[Vec<String>], options: &Options) -> Result<(Program, bool), String> {
        let own_step = |name: &str| {
            let is_set =
                self.rules.get(name).is_some() || self.sets.iter().any(|(set, _)| set == name);
            pick("program", name, &self.programs)
                .ok()
                .filter(|_| !is_set)
        };
        let (mut program, mut is_physical) = (Program::new(), false);
        for names in steps
            .iter()
            .flat_map(|step| step.chunk_by(|a, b| own_step(a).or(own_step(b)).is_none()))
        {
            if let Some((step, implements)) = own_step(&names[0]).map(with_aim) {
                (program, is_physical) = (program.then(step), is_physical || implements);
                continue;
            }
            let mut rules = RuleSet::new();
            for name in names {
                rules = rules.with(self.set(name, |rule| rule.kind() == RuleKind::Rewrite)?);
            }
            program = program.then(
                Hep::new(rules)
                    .order(options.order)
                    .limit(options.limit.unwrap_or(usize::MAX)),
            );
        }
        Ok((program, is_physical))
    }

    /// A rule, a set, or the `wanted` rules of the `.rules` file with this stem.
    fn set(&self, name: &str, wanted: impl Fn(&Rule) -> bool) -> Result<RuleSet, String> {
        let named = self.rules.get(name).map(RuleSet::from);
        if let Some(set) = named.or_else(|| pick("set", name, &self.sets).ok().cloned()) {
            return Ok(set);
        }
        let mut rules: Vec<_> = self
            .rules
            .iter()
            .filter(|rule| stem(rule) == name && wanted(rule))
            .collect();
        rules.sort_by_key(|rule| (rule.file(), rule.line()));
        if rules.is_empty() {
            let own = self
                .rules
                .iter()
                .flat_map(|rule| [rule.name(), stem(rule)])
                .filter(|known| *known != name);
            let sets = self.sets.iter().map(|(name, _)| name.as_str());
            let programs = self.programs.iter().map(|(name, _)| name.as_str());
            return Err(unknown(
                "rule, set or file of rewrites",
                name,
                own.chain(sets).chain(programs),
            ));
        }
        Ok(rules.into_iter().collect())
    }
}

fn with_aim(program: &Program) -> (Program, bool) {
    (
        program.clone(),
        program
            .rules()
            .iter()
            .any(|rule| rule.kind() == RuleKind::Implement),
    )
}

fn stem(rule: &Rule) -> &'static str {
    Path::new(rule.file())
        .file_stem()
        .and_then(|stem| stem.to_str())
        .unwrap_or_default()
}
