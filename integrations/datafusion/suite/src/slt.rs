//! DataFusion's own `.slt` files. No record that passes without Ruleplan may fail with it.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use datafusion::execution::{FunctionRegistry, SessionStateBuilder};
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionContext;
use datafusion_sqllogictest::{
    DFColumnType, DFOutput, DFSqlLogicTestError, TestContext, convert_batches,
    convert_schema_to_types, df_value_validator, is_spark_path, read_dir_recursive,
    setup_scratch_dir, value_normalizer,
};
use futures::FutureExt;
use ruleplan_datafusion::{Ruleplan, SessionStateBuilderExt};
use sqllogictest::{AsyncDB, DBOutput, Record, Runner, parse_file, strict_column_validator};

use crate::Result;
use crate::compare::{FallBacks, shape};

const PATIENCE: Duration = Duration::from_secs(120);

/// Runs DataFusion's sqllogictest files without and with Ruleplan.
#[derive(clap::Args)]
pub struct Arguments {
    /// The sources of the crate `datafusion-sqllogictest`.
    folder: PathBuf,
    /// Orders the joins of tiny tables too, and then accepts rows in another sequence, other rows
    /// from a `LIMIT` without an order, and an error that is gone.
    #[arg(long)]
    all_joins: bool,
    /// Runs only the files whose paths contain one of these.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
}

/// What became of one record.
#[derive(Default)]
struct Outcome {
    place: String,
    sql: String,
    failure: Option<String>,
    /// The names, types and nullability of the logical and of the physical plan's columns.
    columns: Vec<String>,
    shape: Vec<String>,
    is_planned: bool,
    /// Sorted, if it ran.
    rows: Option<Vec<Vec<String>>>,
    fall_backs: Vec<String>,
}

impl Outcome {
    fn is_plan_text(&self) -> bool {
        let mut lines = self.sql.lines().map(str::trim_start);
        let first = lines.find(|line| !line.starts_with("--"));
        first.is_some_and(|line| line.to_lowercase().starts_with("explain"))
    }

    /// How this, with Ruleplan, is worse than `plain`, which has passed.
    fn fault(&self, plain: &Self, in_any_sequence: bool) -> Option<String> {
        let sql = self.sql.to_lowercase();
        let takes_any_rows = sql.contains("limit") && !sql.contains("order by");
        let [count, plain_count] = [self, plain].map(|own| own.rows.as_ref().map(Vec::len));
        let is_as_good = self.rows == plain.rows
            || plain.rows.is_none()
            || (takes_any_rows && count == plain_count);
        let has_same_rows = in_any_sequence && is_as_good;
        let is_excused = self.rows.is_some() && (self.is_plan_text() || has_same_rows);
        match &self.failure {
            Some(failure) if !is_excused => Some(failure.clone()),
            _ if count.and(plain_count).is_some() && self.columns != plain.columns => {
                Some(format!(
                    "{}: {}\nhas the columns {:?}\nand not {:?}",
                    self.place, self.sql, self.columns, plain.columns
                ))
            }
            _ => None,
        }
    }
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let folder = arguments.folder.canonicalize()?;
    let tests = folder.join("test_files");
    let mut files = read_dir_recursive(&tests)?;
    files.retain(|path| {
        let name = path.strip_prefix(&tests).unwrap_or(path).to_string_lossy();
        let is_named = |part: &String| name.contains(part);
        path.extension().is_some_and(|extension| extension == "slt")
            && (arguments.only.is_empty() || arguments.only.iter().any(is_named))
    });
    files.sort();

    // The files write below the current folder, and look for outside data two levels above it.
    let scratch = tempfile::tempdir()?;
    let here = scratch.path().join("datafusion/sqllogictest");
    std::fs::create_dir_all(here.join("data"))?;
    for entry in folder.join("data").read_dir()? {
        let entry = entry?;
        std::fs::copy(entry.path(), here.join("data").join(entry.file_name()))?;
    }
    std::env::set_current_dir(&here)?;

    let mut ruleplan = Ruleplan::default();
    if arguments.all_joins {
        ruleplan = ruleplan.keeping_joins_below(0);
    }
    let [
        mut records,
        mut passed,
        mut planned,
        mut changed,
        mut fell_back,
        mut faults,
    ] = [0; 6];
    let mut reasons = BTreeMap::<String, usize>::new();
    for path in &files {
        let name = path.strip_prefix(&tests)?;
        let plain = run_file(path, name, None).await?;
        let ours = run_file(path, name, Some(ruleplan.clone())).await?;
        records += plain.len();
        for (plain, ours) in plain
            .iter()
            .zip(&ours)
            .filter(|(plain, _)| plain.failure.is_none())
        {
            passed += 1;
            planned += usize::from(ours.is_planned);
            changed += usize::from(ours.shape != plain.shape);
            if let Some(reason) = ours.fall_backs.first() {
                fell_back += 1;
                let kind = reason
                    .split_once(" of ")
                    .filter(|_| reason.contains("statistics"));
                let kind = kind.map_or(&**reason, |(kind, _)| kind);
                *reasons.entry(kind.chars().take(160).collect()).or_default() += 1;
            }
            if let Some(fault) = ours.fault(plain, arguments.all_joins) {
                faults += 1;
                println!("FAULT {fault}\n");
            }
        }
    }
    for (reason, count) in reasons {
        println!("Fell back {count} times: {reason}");
    }
    println!(
        "\n| Files | Records | Pass without | Planned | Plan changed | Fell back | Fail only with Ruleplan |"
    );
    println!("| ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
    let files = files.len();
    println!("| {files} | {records} | {passed} | {planned} | {changed} | {fell_back} | {faults} |");
    match (planned, faults) {
        (0, _) => Err("Ruleplan has planned no record".into()),
        (_, 0) => Ok(()),
        _ => Err(format!("{faults} records fail only with Ruleplan").into()),
    }
}

async fn run_file(path: &Path, name: &Path, ruleplan: Option<Ruleplan>) -> Result<Vec<Outcome>> {
    let Some(test) = TestContext::try_new_for_test_file(name).await else {
        return Ok(Vec::new());
    };
    setup_scratch_dir(name)?;
    let (context, fall_backs) = (test.session_ctx(), FallBacks::default());
    if let Some(ruleplan) = ruleplan {
        // In place, as some catalogs hold on to the session's state.
        let builder = SessionStateBuilder::new_from_existing(context.state());
        let builder = builder.with_config(
            context
                .copied_config()
                .with_create_default_catalog_and_schema(false),
        );
        let mut state = builder.with_ruleplan(fall_backs.watch(ruleplan)).build();
        *state.config_mut() = context.copied_config();
        // The builder registers functions in any order, so an alias of one can displace another.
        for (name, function) in context.state().scalar_functions() {
            if state.scalar_functions().get(name) != Some(function) {
                state.register_udf(function.clone())?;
            }
        }
        *context.state_ref().write() = state;
    }
    let engine = Engine {
        context: context.clone(),
        is_spark: is_spark_path(name),
        latest: Arc::default(),
    };
    let mut runner = Runner::new(|| async { Ok(engine.clone()) });
    runner.add_label("Datafusion");
    runner.with_column_validator(strict_column_validator);
    runner.with_normalizer(value_normalizer);
    runner.with_validator(df_value_validator);

    let mut outcomes = Vec::new();
    for record in parse_file(path)? {
        let place = match &record {
            Record::Halt { .. } => break,
            Record::System { .. } => continue,
            Record::Statement { loc, .. } | Record::Query { loc, .. } => loc.to_string(),
            _ => String::new(),
        };
        let running = AssertUnwindSafe(runner.run_async(record)).catch_unwind();
        let failure = match tokio::time::timeout(PATIENCE, running).await {
            Ok(Ok(result)) => result.err().map(|error| error.to_string()),
            Ok(Err(_)) => Some(format!("{place} panics")),
            Err(_) => Some(format!("{place} takes more than {PATIENCE:?}")),
        };
        // A record for another engine is not run.
        if let Some(latest) = engine.latest.lock().expect("no holder panics").take() {
            let fall_backs = fall_backs.take();
            outcomes.push(Outcome {
                place,
                failure,
                fall_backs,
                ..latest
            });
        }
    }
    Ok(outcomes)
}

#[derive(Clone)]
struct Engine {
    context: SessionContext,
    is_spark: bool,
    latest: Arc<Mutex<Option<Outcome>>>,
}

impl Engine {
    fn note(&self, edit: impl FnOnce(&mut Outcome)) {
        edit(
            self.latest
                .lock()
                .expect("no holder panics")
                .get_or_insert_default(),
        );
    }
}

#[async_trait]
impl AsyncDB for Engine {
    type Error = DFSqlLogicTestError;
    type ColumnType = DFColumnType;

    async fn run(&mut self, sql: &str) -> std::result::Result<DFOutput, Self::Error> {
        self.note(|outcome| outcome.sql = sql.to_owned());
        let (state, plan) = self.context.sql(sql).await?.into_parts();
        let plan = state.optimize(&plan)?;
        let physical = state
            .query_planner()
            .create_physical_plan(&plan, &state)
            .await?;
        let (schema, shape) = (physical.schema(), shape(&plan)?);
        let fields = plan.schema().fields().iter().chain(schema.fields());
        let columns = fields.map(|field| {
            format!(
                "{} {} {}",
                field.name(),
                field.data_type(),
                field.is_nullable()
            )
        });
        self.note(|outcome| {
            (outcome.columns, outcome.shape) = (columns.collect(), shape);
            outcome.is_planned = plan.to_string().contains("__ruleplan");
        });
        let batches = collect(physical, state.task_ctx()).await?;
        let types = convert_schema_to_types(schema.fields());
        let rows = convert_batches(&schema, batches, self.is_spark)?;
        self.note(|outcome| outcome.rows.insert(rows.clone()).sort());
        Ok(match rows.is_empty() && types.is_empty() {
            true => DBOutput::StatementComplete(0),
            false => DBOutput::Rows { types, rows },
        })
    }

    async fn shutdown(&mut self) {}

    fn engine_name(&self) -> &str {
        "DataFusion"
    }

    async fn sleep(time: Duration) {
        tokio::time::sleep(time).await;
    }
}
