//! `ruleplan analyze`.

use std::io::Write;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use ruleplan_engine::Progress;

use crate::Failure;
use crate::catalog::{CatalogOptions, print_warnings};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    catalog: CatalogOptions,
    /// Store only counts: no sample, common value, histogram or bound
    #[arg(long)]
    no_values: bool,
}

pub(crate) fn run(args: &Args, out: &mut impl Write) -> Result<(), Failure> {
    let database = args.catalog.open()?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")
        .expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style);
    let report = |progress: Progress<'_>| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        bar.set_message(format!(
            "{}: {} rows",
            progress.table,
            HumanCount(progress.rows)
        ));
    };
    let written = match args.no_values {
        true => database.analyze_without_values(report),
        false => database.analyze(report),
    };
    bar.finish_and_clear();
    print_warnings(&database);
    let written = written?;
    if written.is_empty() {
        // The location is not shown, as it may hold a password.
        return Err(Failure::input(
            "nothing to analyze: generated data has its statistics built in, and a server keeps its own",
        ));
    }
    Ok(written
        .iter()
        .try_for_each(|path| writeln!(out, "wrote {}", path.display()))?)
}
