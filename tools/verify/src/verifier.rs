//! The settings of a verification, and its modes.

use std::hash::BuildHasher;
use std::sync::Arc;

use fastrand::Rng;
use planner_runtime::{Cx, Error, Mutant, Operator, Plan, PlannerBuilder, Rule, Traits};
use ruleplan_engine::Executor;
use rules::algebra::{Collation, Enumerable, Opaque, SortOrder};
use rules::catalog::Table;
use rules::cluster::Cluster;
use rules::physical::{Distribution, Spread};
use rustc_hash::FxBuildHasher;

use crate::choices::{Choices, Chooser};
use crate::database::{Database, standard_tables};
use crate::generate::{Generator, Recipe, standard_operators};
use crate::judge::{Evidence, Judge};
use crate::machines::MACHINES;
use crate::mutation::{MutationReport, Verdict};
use crate::opaque;
use crate::report::{Failure, Report};
use crate::single_rule::SingleRule;
use crate::trial::{Bench, Counterexample, Trial, quietly};
use crate::whole_query::{Setup, WholeQuery};

const DEFAULT_CASES: usize = 200;
/// How common a user's operator is in free plans; a filter has 14.
const CUSTOM_WEIGHT: usize = 6;
const QUERIES_PER_SETUP: usize = 20;
const DATA_PER_QUERY: usize = 3;
/// How many times the usual firings a mutant gets before it counts as a survivor.
const SEARCH_FACTOR: usize = 2;

/// Which firings a check is about.
#[derive(Clone, Copy)]
enum Subject {
    Rule,
    Mutant(&'static Mutant),
    /// Those of a mutant whose result the rule does not give.
    Difference(&'static Mutant),
}

/// Checks that rules keep the results of plans. The same settings give the same outcome.
#[derive(Clone)]
#[must_use]
pub struct Verifier {
    planner: Arc<dyn Fn() -> PlannerBuilder + Send + Sync>,
    pub(crate) is_for_cluster: bool,
    executor: Executor,
    /// Whether the user generates opaque operators, and so also runs them.
    has_own_opaque: bool,
    recipes: Vec<Recipe>,
    tables: Vec<Table>,
    seed: u64,
    cases: usize,
}

impl Default for Verifier {
    fn default() -> Self {
        Self::new()
    }
}

impl Verifier {
    /// A verifier for rules over the standard algebra, which wants 200 cases.
    pub fn new() -> Self {
        let tables = standard_tables().into_iter();
        Self {
            planner: Arc::new(rules::planner),
            is_for_cluster: false,
            executor: crate::generate::statements::without_writing(Executor::new()),
            has_own_opaque: false,
            recipes: standard_operators(),
            tables: tables
                .map(|table| table.build().expect("the standard tables are valid"))
                .collect(),
            seed: 0,
            cases: DEFAULT_CASES,
        }
    }

    /// Sets the seed of everything random.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how many different firings of a rule, or how many whole queries, are checked.
    pub fn cases(self, cases: usize) -> Self {
        Self { cases, ..self }
    }

    /// Takes the program, providers and contexts from `planner` in place of [`rules::planner`].
    pub fn with_planner(
        self,
        planner: impl Fn() -> PlannerBuilder + Send + Sync + 'static,
    ) -> Self {
        Self {
            planner: Arc::new(planner),
            ..self
        }
    }

    /// Plans for a [`Cluster`], and wants the rows of a query on one machine. A later
    /// [`with_planner`](Self::with_planner) replaces the planner alone.
    pub fn on_cluster(mut self) -> Self {
        // Nothing says where the rows of the verifier's opaque operator are.
        if !self.has_own_opaque {
            self.recipes
                .retain(|recipe| recipe.class != Opaque::class());
        }
        Self {
            is_for_cluster: true,
            ..self.with_planner(|| Cluster::new(MACHINES as u32).planner())
        }
    }

    /// Runs plans with `executor`, which must know each operator that is generated or that a rule
    /// builds.
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// Generates the operator `T` with `build`, beside any other way to generate it. `build`
    /// may return `None` to give up on a plan. A way to generate [`Opaque`] replaces the
    /// verifier's own, and the executor must then run it.
    pub fn with_generator<T: Operator>(
        mut self,
        build: impl Fn(&mut Generator<'_>) -> Option<Plan> + Send + Sync + 'static,
    ) -> Self {
        if T::class() == Opaque::class() && !self.has_own_opaque {
            self.has_own_opaque = true;
            self.recipes.retain(|recipe| recipe.class != T::class());
        }
        self.recipes.push(Recipe {
            class: T::class(),
            weight: CUSTOM_WEIGHT,
            build: Arc::new(build),
        });
        self
    }

    /// Also scans a table with this definition, and with rows that obey its constraints. Add it
    /// after the tables that it refers to.
    pub fn with_table(mut self, table: Table) -> Self {
        self.tables.retain(|known| known.name() != table.name());
        self.tables.push(table);
        self
    }

    /// Applies `rule` to plans generated from its pattern, and compares each result with its plan.
    pub fn check_rule(&self, rule: &'static Rule) -> Report {
        self.check(rule, Subject::Rule)
    }

    /// Checks `rule`, and then in the same way each of its [mutants](Rule::mutants), of which each
    /// lacks one guard or literal field, or has one guard negated. One that passes is searched
    /// further, on just those plans where its result is not the rule's.
    pub fn check_mutants(&self, rule: &'static Rule) -> MutationReport {
        let original = self.check_rule(rule);
        let verdict = |mutant: &'static Mutant| {
            let as_rule =
                (!mutant.is_for_profit()).then(|| self.check(rule, Subject::Mutant(mutant)));
            let killing = as_rule.filter(|report| report.failure.is_some());
            let is_searched = killing.is_none();
            let report = killing.unwrap_or_else(|| self.check(rule, Subject::Difference(mutant)));
            Verdict {
                mutant,
                is_searched,
                firings: report.cases,
                failure: report.failure,
            }
        };
        let mutants = rule.mutants().iter().filter(|_| original.passed());
        MutationReport {
            rule,
            verdicts: quietly(|| mutants.map(verdict).collect()),
            original,
        }
    }

    fn check(&self, rule: &'static Rule, subject: Subject) -> Report {
        let (mutant, wanted) = match subject {
            Subject::Rule => (None, self.cases),
            Subject::Difference(mutant) if !mutant.is_for_profit() => {
                (Some(mutant), self.cases.saturating_mul(SEARCH_FACTOR))
            }
            Subject::Mutant(mutant) | Subject::Difference(mutant) => (Some(mutant), self.cases),
        };
        let rng = &mut self.rng(rule.name());
        if let Subject::Difference(_) = subject {
            // Otherwise a negated guard would meet the same plans again.
            *rng = rng.fork();
        }
        let database = &Database::new(&self.tables, rng);
        let bench = Bench {
            // No one reads the case that kills a mutant.
            shrinks: mutant.is_none_or(Mutant::is_for_profit),
            ..self.bench(database)
        };
        let mut cases = 0;
        let experiment = SingleRule::new(self, database, rule, mutant);
        let experiment = match subject {
            Subject::Difference(_) => experiment.and_then(|all| all.apart_from(rule)),
            Subject::Rule | Subject::Mutant(_) => experiment,
        };
        let failure = match experiment {
            Ok(experiment) => {
                let found = experiment.verify(&bench, wanted, rng, &mut cases).err();
                found.map(|found| Failure::new(&found, database, &format!("seed {}", self.seed)))
            }
            Err(error) => Some(Failure::of_setup(&error)),
        };
        Report {
            subject: rule.name(),
            unit: "firings",
            cases,
            failure,
        }
    }

    /// Optimizes random queries, with either driver, random rules disabled and costs perturbed,
    /// and compares each result with the query as it was generated.
    pub fn check_queries(&self) -> Report {
        let mut cases = 0;
        let failure = self
            .first_failing_query(&mut cases)
            .unwrap_or_else(|error| Some(Failure::of_setup(&error)));
        Report {
            subject: match self.is_for_cluster {
                true => "whole queries on a cluster",
                false => "whole queries",
            },
            unit: "queries",
            cases,
            failure,
        }
    }

    pub(crate) fn planner(&self) -> PlannerBuilder {
        let planner = (self.planner)().provider(rules::properties::check_columns);
        match self.has_own_opaque {
            true => planner,
            false => planner.program(|program| program.searching(&opaque::RUN_TALLY)),
        }
    }

    /// What is required of the plan of a query.
    pub(crate) fn required(&self, cx: &Cx, order: &SortOrder) -> Traits {
        let traits = Traits::of::<Enumerable>(cx, &()).with::<Collation>(cx, order);
        match self.is_for_cluster {
            true => traits.with::<Distribution>(cx, &Spread::Single),
            false => traits,
        }
    }

    pub(crate) fn generator_on<'a>(
        &'a self,
        cx: &'a Cx,
        chooser: &'a mut Chooser,
        database: &'a Database,
    ) -> Generator<'a> {
        Generator::new(cx, chooser, &database.tables, &self.recipes)
    }

    fn rng(&self, subject: &str) -> Rng {
        Rng::with_seed(FxBuildHasher.hash_one((self.seed, subject)))
    }

    fn bench<'a>(&self, database: &'a Database) -> Bench<'a> {
        let executor = match self.has_own_opaque {
            true => self.executor.clone(),
            false => opaque::register(self.executor.clone()),
        };
        Bench {
            database,
            judge: Judge::new(&executor, self.is_for_cluster),
            shrinks: true,
        }
    }

    fn first_failing_query(&self, compared: &mut usize) -> Result<Option<Failure>, Error> {
        let (optional, rng) = (self.optional_steps(), &mut self.rng(""));
        // Queries that fail as generated prove nothing, and a user's generator may give no others.
        for _ in 0..self.cases {
            let (database, setup) = (
                &Database::new(&self.tables, rng),
                Setup::random(&optional, rng),
            );
            let (experiment, bench) = (
                WholeQuery::new(self, database, &setup)?,
                self.bench(database),
            );
            for _ in 0..QUERIES_PER_SETUP {
                if *compared == self.cases {
                    return Ok(None);
                }
                let trial = Trial::run(&experiment, Choices::default(), Some(rng.fork()));
                match bench.check(&experiment, trial, DATA_PER_QUERY, rng) {
                    Ok(evidence) => *compared += usize::from(evidence > Evidence::Nothing),
                    Err(found) => {
                        return self
                            .query_failure(*found, database, setup, *compared)
                            .map(Some);
                    }
                }
            }
        }
        Ok(None)
    }

    /// Enables again each rule whose absence the failure does not need.
    fn query_failure(
        &self,
        mut found: Counterexample,
        database: &Database,
        mut setup: Setup,
        compared: usize,
    ) -> Result<Failure, Error> {
        for name in setup.disabled.clone() {
            let mut fuller = setup.clone();
            fuller.disabled.retain(|other| *other != name);
            let trial = Trial::run(
                &WholeQuery::new(self, database, &fuller)?,
                found.trial.choices.clone(),
                None,
            );
            if let Some(flaw) = self
                .bench(database)
                .flaw_like(&found.flaw, &trial, &found.data)
            {
                (found.trial, found.flaw, setup) = (trial, flaw, fuller);
            }
        }
        Ok(Failure::new(
            &found,
            database,
            &format!("seed {}, query {}, {setup}", self.seed, compared + 1),
        ))
    }

    /// The rules and passes that can be disabled.
    fn optional_steps(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        let _ = self.planner().program(|program| {
            names.extend(
                program
                    .rules()
                    .iter()
                    .filter(|rule| !rule.is_required())
                    .map(Rule::name),
            );
            for pass in program.passes() {
                if !names.contains(&pass.name())
                    && self.planner().disable(pass.name()).build().is_ok()
                {
                    names.push(pass.name());
                }
            }
            program
        });
        names
    }
}
