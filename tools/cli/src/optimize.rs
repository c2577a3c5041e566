//! `ruleplan optimize`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;

use planner_runtime::Planner;

use ruleplan_substrait::{BuildSide, Format, MAX_BYTES, Optimizer};
use rules::catalog::Catalog;

use crate::catalog::{CatalogOptions, print_warnings};
use crate::failure::warn;
use crate::planning::Tuning;
use crate::{CommandLine, Failure};

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Protobuf,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum SideName {
    Left,
    Right,
}

#[derive(clap::Args)]
#[command(mut_arg("location", |catalog| catalog.required(false)))]
pub(crate) struct Args {
    /// A Substrait plan in protobuf or JSON; without it or with -, it is read from standard input
    plan: Option<PathBuf>,
    /// The same as PLAN
    #[arg(long, conflicts_with = "plan")]
    file: Option<PathBuf>,
    #[command(flatten)]
    catalog: Option<CatalogOptions>,
    /// How to write the result [default: as the input is]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// The input of a join that the engine keeps in memory, which gets the smaller one
    #[arg(long, value_enum, default_value = "right")]
    build_side: SideName,
    #[command(flatten)]
    tuning: Tuning,
    /// Stop looking for better plans after this time [default: 5000]
    #[arg(long, value_name = "N")]
    timeout_ms: Option<u64>,
}

pub(crate) fn run(args: &Args, setup: &CommandLine, out: &mut impl Write) -> Result<(), Failure> {
    let optimizer = args.optimizer(setup)?;
    let database = args.catalog.as_ref().map(CatalogOptions::open);
    let database = database
        .transpose()?
        .map(|database| setup.extend_database(database));
    let (origin, plan) = args.read_plan();
    let plan = plan.map_err(|cause| Failure::at(&origin, cause))?;

    let optimized = optimizer.optimize(&plan, database.as_ref().map(|one| one as &dyn Catalog));
    database.iter().for_each(print_warnings);
    let optimized = optimized.map_err(|cause| Failure::at(&origin, cause))?;
    optimized.notes.iter().for_each(warn);
    Ok(out.write_all(&optimized.bytes)?)
}

impl Args {
    /// Where the plan is from, and its bytes: at most one more than the optimizer accepts.
    fn read_plan(&self) -> (String, io::Result<Vec<u8>>) {
        let read = |source: &mut dyn Read| {
            let mut bytes = Vec::new();
            source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        match self.plan.as_ref().or(self.file.as_ref()) {
            Some(path) if path.as_os_str() != "-" => (
                path.display().to_string(),
                File::open(path).and_then(|mut file| read(&mut file)),
            ),
            _ => ("standard input".to_owned(), read(&mut io::stdin())),
        }
    }

    fn optimizer(&self, setup: &CommandLine) -> Result<Optimizer, Failure> {
        let mut optimizer =
            Optimizer::new(self.planner(setup)?).with_build_side(match self.build_side {
                SideName::Left => BuildSide::Left,
                SideName::Right => BuildSide::Right,
            });
        if let Some(limit) = self.timeout_ms {
            optimizer = optimizer.with_time_limit(Duration::from_millis(limit));
        }
        Ok(match self.format {
            Some(FormatName::Protobuf) => optimizer.with_output_format(Format::Protobuf),
            Some(FormatName::Json) => optimizer.with_output_format(Format::Json),
            None => optimizer,
        })
    }

    fn planner(&self, setup: &CommandLine) -> Result<Planner, Failure> {
        let planner = setup.extend_planner(ruleplan_substrait::planner());
        Ok(self.tuning.build(setup, planner)?.0)
    }
}
