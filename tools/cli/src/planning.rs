//! The options and the steps that `explain` and `query` share: from SQL text to a plan.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use clap::builder::PossibleValuesParser;
use planner_runtime::{Budget, Cx, Driver, Outcome, Planner, PlannerBuilder, RunOptions};
use ruleplan_engine::{Database, Execution, Executor};
use rules::Query;
use rules::cost::CostModel;
use rules::scalar::Value;

use crate::catalog::{CatalogOptions, print_warnings};
use crate::files::read_text;
use crate::known_rules::KnownRules;
use crate::{CommandLine, Failure};

#[derive(Clone, Copy, ValueEnum)]
enum DriverName {
    TopDown,
    Iterative,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    catalog: CatalogOptions,
    /// The query; without it or --file, it is read from standard input
    #[arg(allow_hyphen_values = true, value_parser = sql_argument)]
    sql: Option<String>,
    /// Read the query from a file
    #[arg(long, conflicts_with = "sql")]
    file: Option<PathBuf>,
    /// The value of the next parameter, as text; \N is NULL
    #[arg(long = "param", value_name = "VALUE", allow_hyphen_values = true)]
    values: Vec<String>,
    /// How the cost-based search proceeds
    #[arg(long, value_enum, default_value = "top-down")]
    driver: DriverName,
    #[command(flatten)]
    tuning: Tuning,
    /// Stop looking for better plans after this time
    #[arg(long, value_name = "N")]
    timeout_ms: Option<u64>,
    /// Use only the rules without which nothing can run
    #[arg(long)]
    no_optimize: bool,
    #[cfg(feature = "streams")]
    #[command(flatten)]
    streams: crate::streams::Options,
}

// The options of every command that plans. A doc comment would replace the command's own help.
#[derive(clap::Args)]
pub(crate) struct Tuning {
    /// What makes a plan cheap [default: default]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(CostModel::NAMES))]
    cost_model: Option<String>,
    /// Leave out these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    disable: Vec<String>,
}

impl Tuning {
    /// The planner, and the rules that it knows.
    pub(crate) fn build(
        &self,
        setup: &CommandLine,
        builder: PlannerBuilder,
    ) -> Result<(Planner, KnownRules), Failure> {
        let (rules, mut builder) = KnownRules::with(setup, builder);
        if let Some(model) = self.cost_model.as_deref().and_then(CostModel::named) {
            builder = builder.provider(model);
        }
        Ok((rules.build(builder, &self.disable)?, rules))
    }
}

/// Tells a query that starts with a comment from a misspelt option.
fn sql_argument(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') {
        return Err("there is no such option");
    }
    Ok(text.to_owned())
}

pub(crate) const STANDARD_INPUT: &str = "standard input";

/// A query's text, and the name of where it came from.
pub(crate) struct Sql {
    pub origin: String,
    pub text: String,
}

impl Sql {
    pub(crate) fn bind(&self, cx: &Cx, database: &Database) -> Result<Query, Failure> {
        ruleplan_sql::bind_statement(cx, database, &self.text, &[])
            .map_err(|error| self.failure(&error))
    }

    pub(crate) fn failure(&self, error: &ruleplan_sql::Error) -> Failure {
        Failure::Input(error.render(&self.origin, &self.text))
    }
}

/// A bound query, ready to be planned.
pub(crate) struct Session {
    pub executor: Executor,
    pub rules: KnownRules,
    pub planner: Planner,
    pub cx: Cx,
    pub sql: String,
    pub query: Query,

    values: Vec<Value>,
}

/// A query whose plan is physical.
pub(crate) struct Planned {
    pub query: Query,
    pub outcome: Outcome,
    pub time: Duration,
}

impl Options {
    /// The files and folders that the options name.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.file.iter().chain([&self.catalog.location])
    }

    /// `top_down` is the driver that `--driver top-down` stands for.
    pub(crate) fn bind(&self, setup: &CommandLine, top_down: Driver) -> Result<Session, Failure> {
        let database = setup.extend_database(self.catalog.open()?);
        let planner = setup.extend_planner(database.planner()?);
        #[cfg(feature = "streams")]
        let planner = self.streams.extend_planner(planner);
        let (planner, rules) = self
            .tuning
            .build(setup, self.configure(planner, top_down))?;
        let (cx, sql) = (planner.context(), self.read_sql()?);
        #[cfg(feature = "streams")]
        let query = self.streams.bind(&cx, &self.catalog, &database, &sql);
        #[cfg(not(feature = "streams"))]
        let query = sql.bind(&cx, &database);
        print_warnings(&database);
        let query = query?;
        let values = self.values.iter();
        let values = values.map(|text| Value::from((text != "\\N").then_some(&**text)));
        Ok(Session {
            executor: setup.extend_executor(database.executor()),
            rules,
            planner,
            cx,
            sql: sql.text,
            query,
            values: values.collect(),
        })
    }

    fn read_sql(&self) -> Result<Sql, Failure> {
        let (origin, text) = match (&self.sql, &self.file) {
            (Some(sql), _) => ("query".to_owned(), sql.clone()),
            (_, Some(path)) => (path.display().to_string(), read_text(path)?),
            _ => {
                let text = std::io::read_to_string(std::io::stdin());
                (
                    STANDARD_INPUT.to_owned(),
                    text.map_err(|cause| Failure::at(STANDARD_INPUT, cause))?,
                )
            }
        };
        let text = text.trim_start_matches('\u{feff}').to_owned();
        Ok(Sql { origin, text })
    }

    fn configure(&self, builder: PlannerBuilder, top_down: Driver) -> PlannerBuilder {
        let mut builder = builder.driver(match self.driver {
            DriverName::TopDown => top_down,
            DriverName::Iterative => Driver::Iterative,
        });

        if let Some(limit) = self.timeout_ms {
            builder = builder.budget(Budget::default().time(Duration::from_millis(limit)));
        }
        if self.no_optimize {
            builder = builder.required_only();
        }
        builder
    }
}

impl Session {
    pub(crate) fn execution(&self) -> Execution<'_> {
        self.executor.start(&self.cx).with_values(&self.values)
    }

    pub(crate) fn plan(&mut self, options: RunOptions<'_>) -> Result<Planned, Failure> {
        let start = Instant::now();
        let outcome = rules::optimize_with(&self.planner, &mut self.cx, &self.query, options)
            .map_err(Failure::input)?;
        Ok(Planned {
            time: start.elapsed(),
            query: self.query.with_plan(outcome.plan()),
            outcome,
        })
    }
}
