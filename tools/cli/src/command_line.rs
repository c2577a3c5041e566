//! The command line as a value, with what an author adds to the standard planner.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use planner_runtime::{PlannerBuilder, Program, RuleKind, RuleSet};
use ruleplan_engine::{Database, Executor};
use ruleplan_verify::Verifier;
use rules::rewrite::filter::MERGE_FILTERS;

use crate::Failure;
use crate::command::Command;
use crate::extensions::EXTENSIONS;

/// The `ruleplan` program, with your rules beside the standard ones in every command.
///
/// Each `with_` method may be called more than once; the edits apply in the order given.
#[derive(Clone, Default)]
#[must_use]
pub struct CommandLine {
    rules: RuleSet,
    planner: Edits<PlannerBuilder>,
    database: Edits<Database>,
    executor: Edits<Executor>,
    verifier: Edits<Verifier>,
}

impl CommandLine {
    /// The command line with the standard rules alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rule or a set. A rewrite runs among the standard rewrites, and any other kind in the
    /// cost-based search, unless [`with_planner`](Self::with_planner) has given it a place.
    pub fn with_rules(mut self, rules: impl Into<RuleSet>) -> Self {
        self.rules = self.rules.with(rules);
        self
    }

    /// Changes the planner: its program, providers or contexts. Options such as `--disable` and
    /// `--cost-model` apply afterwards.
    pub fn with_planner(
        mut self,
        edit: impl Fn(PlannerBuilder) -> PlannerBuilder + Send + Sync + 'static,
    ) -> Self {
        self.planner.0.push(Arc::new(edit));
        self
    }

    /// Changes the database that `--catalog` opens for a query, say to add functions or a source.
    pub fn with_database(
        mut self,
        edit: impl Fn(Database) -> Database + Send + Sync + 'static,
    ) -> Self {
        self.database.0.push(Arc::new(edit));
        self
    }

    /// Changes the executor of `query`, `explain --analyze` and `verify`, say to add an operator.
    pub fn with_executor(
        mut self,
        edit: impl Fn(Executor) -> Executor + Send + Sync + 'static,
    ) -> Self {
        self.executor.0.push(Arc::new(edit));
        self
    }

    /// Changes the verifier of `verify`, say to add a generator or a table.
    pub fn with_verifier(
        mut self,
        edit: impl Fn(Verifier) -> Verifier + Send + Sync + 'static,
    ) -> Self {
        self.verifier.0.push(Arc::new(edit));
        self
    }

    /// The standard planner with your additions, for tests that plan as the commands do.
    pub fn planner(&self) -> PlannerBuilder {
        self.extend_planner(rules::planner())
    }

    /// The verifier that `verify` uses.
    pub fn verifier(&self) -> Verifier {
        let setup = self.clone();
        let verifier = Verifier::new()
            .with_planner(move || setup.planner())
            .with_executor(self.extend_executor(Executor::new()));
        self.verifier.apply(verifier)
    }

    /// Runs the command that the process was started with, and returns its exit status.
    pub fn run(&self) -> ExitCode {
        let args = std::env::args_os().collect();
        self.dispatch(args, &mut BufWriter::new(io::stdout()))
    }

    /// Runs the command in `args`, such as `["rules", "--format", "json"]`, with `out` in place of
    /// standard output. Messages still go to standard error.
    pub fn run_with(
        &self,
        args: impl IntoIterator<Item = impl Into<OsString>>,
        out: &mut dyn Write,
    ) -> ExitCode {
        let args = args.into_iter().map(Into::into);
        self.dispatch(["ruleplan".into()].into_iter().chain(args).collect(), out)
    }

    /// It is not generic, so that an author's crate does not compile the commands again.
    fn dispatch(&self, args: Vec<OsString>, mut out: &mut dyn Write) -> ExitCode {
        let result = match Command::try_parse_from(args) {
            Ok(command) => command.run(self, &mut out),
            Err(error) if error.use_stderr() => Err(Failure::Arguments(error)),
            Err(help) => write!(out, "{help}").map_err(Failure::from),
        };
        let flushed = out.flush().map_err(Failure::from);
        result
            .and(flushed)
            .map_or_else(Failure::report, |()| ExitCode::SUCCESS)
    }

    pub(crate) fn extend_planner(&self, planner: PlannerBuilder) -> PlannerBuilder {
        let planner = EXTENSIONS
            .iter()
            .fold(planner, |planner, own| (own.planner)(planner));
        let planner = self.planner.apply(planner);
        planner.program(|program| place(self.rules.clone(), program))
    }

    pub(crate) fn extend_database(&self, database: Database) -> Database {
        self.database.apply(database)
    }

    pub(crate) fn extend_executor(&self, executor: Executor) -> Executor {
        let executor = EXTENSIONS
            .iter()
            .fold(executor, |executor, own| (own.executor)(executor));
        self.executor.apply(executor)
    }

    pub(crate) fn added_rules(&self) -> &RuleSet {
        &self.rules
    }
}

/// Adds the rules that `program` lacks, each where its kind belongs.
fn place(rules: RuleSet, program: Program) -> Program {
    if rules.iter().next().is_none() {
        return program;
    }
    let missing = rules.without(program.rules());
    let rewrites: RuleSet = missing
        .iter()
        .filter(|rule| rule.kind() == RuleKind::Rewrite)
        .collect();
    program
        .searching(missing.without(rewrites.clone()))
        .beside(&MERGE_FILTERS, rewrites)
}

struct Edits<T>(Vec<Arc<dyn Fn(T) -> T + Send + Sync>>);

impl<T> Edits<T> {
    fn apply(&self, value: T) -> T {
        self.0.iter().fold(value, |value, edit| edit(value))
    }
}

impl<T> Clone for Edits<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Edits<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}
