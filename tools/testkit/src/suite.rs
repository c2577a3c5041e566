//! Finding `.test` files and running their cases.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use planner_runtime::{
    Cx, Event, Listener, Outcome, Planner, PlannerBuilder, Program, Provider, Rule, RuleError,
    RuleSet, RunOptions, StepKind, Stop, Traits,
};
use ruleplan_trace::WhyNot;
use similar::TextDiff;
use walkdir::WalkDir;

use crate::file::{Entry, FileError, TestFile, storable};
use crate::options::{Options, pick, unknown};
use crate::steps::Names;
use crate::{Algebra, Case, Report};

const UPDATE: &str = "RULEPLAN_UPDATE";
const CASE: &str = "RULEPLAN_CASE";

type Configure = Box<dyn Fn(PlannerBuilder) -> PlannerBuilder>;

/// Runs `.test` files with one algebra and one planner.
#[must_use]
pub struct Suite {
    algebra: Box<dyn Algebra>,
    planner: Box<dyn Fn() -> PlannerBuilder>,
    names: Names,
    cost_models: Vec<(String, Configure)>,
    update: bool,
    only: String,
}

impl Suite {
    /// Cases are read by `algebra` and planned by what `planner` returns, with its providers and
    /// contexts. Its program runs unless a case says otherwise, and cases can name that program's
    /// rules and passes.
    pub fn new(
        algebra: impl Algebra + 'static,
        planner: impl Fn() -> PlannerBuilder + 'static,
    ) -> Self {
        let mut names = Names::default();
        drop(planner().program(|program| {
            names.learn(&program);
            names.default = program;
            Program::new()
        }));
        Self {
            algebra: Box::new(algebra),
            planner: Box::new(planner),
            names,
            cost_models: Vec::new(),
            update: std::env::var(UPDATE).is_ok_and(|value| !["", "0"].contains(&value.as_str())),
            only: std::env::var(CASE).unwrap_or_default(),
        }
    }

    /// Lets cases name more rules.
    pub fn rules(mut self, rules: impl Into<RuleSet>) -> Self {
        self.names.rules = self.names.rules.with(rules);
        self
    }

    /// Lets cases name a set, and its rules.
    pub fn set(mut self, name: &str, rules: impl Into<RuleSet>) -> Self {
        let rules = rules.into();
        self.names.sets.push((name.to_owned(), rules.clone()));
        self.rules(rules)
    }

    /// Lets cases name a program, and its rules and passes.
    pub fn program(mut self, name: &str, program: impl Into<Program>) -> Self {
        self.names.add_program(name, program.into());
        self
    }

    /// Lets cases pick a cost model.
    pub fn cost_model(mut self, name: &str, model: impl Provider + Clone + 'static) -> Self {
        let configure = move |planner: PlannerBuilder| planner.provider(model.clone());
        self.cost_models
            .push((name.to_owned(), Box::new(configure)));
        self
    }

    /// Whether to rewrite the expected plans instead of comparing them. By default, whether the
    /// environment has `RULEPLAN_UPDATE=1`.
    pub fn update(self, update: bool) -> Self {
        Self { update, ..self }
    }

    /// Runs only the cases with this text in their name or their file's path. By default, the value
    /// of `RULEPLAN_CASE` in the environment.
    pub fn only(self, text: &str) -> Self {
        Self {
            only: text.to_owned(),
            ..self
        }
    }

    /// Runs a `.test` file, or all of those in a folder and below it. Finding no case is a failure.
    pub fn run(&self, path: impl AsRef<Path>) -> Report {
        let (root, mut report) = (path.as_ref(), Report::default());
        for (path, file) in test_files(root) {
            if let Err(error) = file.and_then(|file| self.run_file(&path, &file, &mut report)) {
                report.fail(&path, error.line, error);
            }
        }
        if report.cases == 0 && report.failures().is_empty() {
            let named = if self.only.is_empty() {
                String::new()
            } else {
                format!(" named like `{}`", self.only)
            };
            report.fail(
                root,
                None,
                format!("there is no `.test` file with a case{named}"),
            );
        }
        report
    }

    /// The rules known to the suite that no case under `path` names in `must-fire`.
    pub fn untested_rules(&self, path: impl AsRef<Path>) -> Vec<&'static Rule> {
        self.rules_outside(path.as_ref(), |options| options.must_fire)
    }

    /// The rules known to the suite that no case under `path` names in `must-not-fire`.
    pub fn rules_without_refusal(&self, path: impl AsRef<Path>) -> Vec<&'static Rule> {
        self.rules_outside(path.as_ref(), |options| options.must_not_fire)
    }

    fn rules_outside(&self, path: &Path, named: fn(Options) -> Vec<String>) -> Vec<&'static Rule> {
        let files = test_files(path).filter_map(|(_, file)| file.ok());
        let tested: Vec<_> = files
            .flat_map(|file| file.entries)
            .flat_map(|entry| named(entry.options))
            .collect();
        self.names
            .rules
            .iter()
            .filter(|rule| !tested.iter().any(|name| name == rule.name()))
            .collect()
    }

    fn run_file(&self, path: &Path, file: &TestFile, report: &mut Report) -> Result<(), FileError> {
        let whole_file = path.to_string_lossy().contains(&self.only);
        let mut new_plans = Vec::new();
        for entry in file
            .entries
            .iter()
            .filter(|entry| whole_file || entry.name.contains(&self.only))
        {
            report.cases += 1;
            let case = Case {
                path,
                setup: &file.setup,
                input: &entry.input,
                shown: &entry.options.show,
            };
            let mut problems = Vec::new();
            let printed = catch_unwind(AssertUnwindSafe(|| {
                self.check(&case, &entry.options, &mut problems)
            }));
            match printed
                .unwrap_or_else(|_| Err("the case panicked; its message is above".to_owned()))
            {
                Err(problem) => problems.push(problem),
                Ok(plan) if entry.expected.as_ref() == Some(&plan) => {}
                Ok(plan) if self.update => new_plans.push((entry, plan)),
                Ok(plan) => problems.push(difference(entry, &plan)),
            }
            for problem in problems {
                report.fail(path, Some(entry.line), format!("{}: {problem}", entry.name));
            }
        }
        if !new_plans.is_empty() {
            std::fs::write(path, file.with_plans(&new_plans))?;
            report.updated += new_plans.len();
        }
        Ok(())
    }

    /// The printed plan of a case. Rules that did or did not fire against its word go to `problems`.
    fn check(
        &self,
        case: &Case<'_>,
        options: &Options,
        problems: &mut Vec<String>,
    ) -> Result<String, String> {
        let details = self.algebra.details();
        if let Some(word) = options
            .show
            .iter()
            .find(|word| !details.contains(&word.as_str()))
        {
            return Err(unknown("detail to show", word, details.iter().copied()));
        }
        let (planner, is_physical) = self.build(options)?;
        let run = |listener: &mut dyn Listener| {
            let mut cx = planner.context();
            let outcome = self.algebra.read(&mut cx, case).and_then(|(plan, traits)| {
                let required = if is_physical { traits } else { Traits::NONE };
                Ok(planner.run_with(
                    &mut cx,
                    plan,
                    required,
                    RunOptions::new().listener(listener),
                )?)
            });
            (cx, outcome)
        };
        let mut fired = Fired::default();
        let (cx, outcome) = run(&mut fired);
        let printed = self.print(&cx, outcome, case, options.fails)?;

        let expectations = options.must_fire.iter().map(|name| (name, true));
        for (name, must) in
            expectations.chain(options.must_not_fire.iter().map(|name| (name, false)))
        {
            let rule = self.names.rule_or_pass(name)?;
            if fired.names.contains(&name.as_str()) == must {
                continue;
            }
            let evidence = match rule.map(WhyNot::new) {
                Some(mut why_not) => {
                    let (cx, _) = run(&mut why_not);
                    why_not.answer(&cx, &planner).to_string()
                }
                None if must => "The pass did not run, or changed nothing.".to_owned(),
                None => "The pass changed the plan.".to_owned(),
            };
            problems.push(format!(
                "`{name}` must {}fire\n{evidence}",
                if must { "" } else { "not " }
            ));
        }
        storable(&printed)
    }

    fn build(&self, options: &Options) -> Result<(Planner, bool), String> {
        let (program, is_physical) = self.names.program(options)?;
        let mut builder = (self.planner)().program(|_| program);
        if let Some(name) = &options.cost_model {
            builder = pick("cost model", name, &self.cost_models)?(builder);
        }
        if let Some(driver) = options.driver {
            builder = builder.driver(driver);
        }
        for name in &options.disable {
            self.names.rule_or_pass(name)?;
            builder = builder.disable(name);
        }
        Ok((
            builder.build().map_err(|error| error.to_string())?,
            is_physical,
        ))
    }

    fn print(
        &self,
        cx: &Cx,
        outcome: Result<Outcome, RuleError>,
        case: &Case<'_>,
        fails: bool,
    ) -> Result<String, String> {
        match outcome {
            Err(error) if fails => Ok(format!("error: {error}")),
            Err(error) => Err(format!("error: {error}")),
            Ok(outcome) => {
                let plan = self.algebra.print(cx, outcome.plan(), case);
                match outcome.stop() {
                    _ if fails => Err(format!("the case must fail, and gave a plan\n{plan}")),
                    Stop::Complete => Ok(plan),
                    stop => Ok(format!("{plan}\nstopped: {stop}")),
                }
            }
        }
    }
}

/// The names of the rules that gave a result, and of the passes that changed the plan.
#[derive(Default)]
struct Fired {
    names: Vec<&'static str>,
    pass: Option<(&'static str, planner_runtime::Plan)>,
}

impl Listener for Fired {
    fn event(&mut self, _: &Cx, event: &Event<'_>) {
        match *event {
            Event::RuleFired { rule, .. } | Event::ScalarRewritten { rule, .. } => {
                self.names.push(rule.name())
            }
            Event::StepStarted {
                kind: StepKind::Pass(name),
                plan,
                ..
            } => self.pass = Some((name, plan)),
            Event::StepEnded { plan, .. } => {
                self.names.extend(
                    self.pass
                        .take()
                        .filter(|&(_, input)| input != plan)
                        .map(|(name, _)| name),
                );
            }
            _ => {}
        }
    }
}

fn test_files(root: &Path) -> impl Iterator<Item = (PathBuf, Result<TestFile, FileError>)> {
    WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_map(move |entry| match entry {
            Ok(entry)
                if entry
                    .path()
                    .extension()
                    .is_some_and(|extension| extension == "test") =>
            {
                Some((entry.path().to_owned(), TestFile::read(entry.path())))
            }
            Ok(_) => None,
            Err(error) => Some((root.to_owned(), Err(std::io::Error::from(error).into()))),
        })
}

fn difference(entry: &Entry, plan: &str) -> String {
    let Some(expected) = &entry.expected else {
        return format!("the case has no expected plan; {UPDATE}=1 writes this one\n{plan}");
    };
    let diff = TextDiff::from_lines(expected.as_str(), plan);
    let lines: String = diff
        .iter_all_changes()
        .map(|change| format!("{} {change}", change.tag()))
        .collect();
    format!("the plan differs (- expected, + actual); {UPDATE}=1 accepts it\n{lines}")
}
