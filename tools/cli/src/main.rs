//! Ruleplan's command line.

mod analyze;
mod debug;
mod explain;
mod failure;
mod list_rules;
mod planning;
mod query;
mod rule_files;
mod verify;

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

use failure::Failure;

/// Planning makes many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Plans and runs SQL with Ruleplan's optimizer, and works with its rules.
#[derive(Parser)]
#[command(name = "ruleplan", version)]
enum Command {
    /// Print the plan for a query
    Explain(explain::Args),
    /// Run a query and print its rows
    Query(query::Args),
    /// Measure a catalog's data and write its stats.json
    Analyze(analyze::Args),
    /// List the standard rules
    Rules(list_rules::Args),
    /// Check .rules files without compiling their crates
    Check(rule_files::CheckArgs),
    /// Format .rules files
    Fmt(rule_files::FormatArgs),
    /// Run the language server for .rules files on standard input and output
    Lsp,
    /// Check that the standard rules keep the results of generated plans
    Verify(verify::Args),
}

fn main() -> ExitCode {
    let mut out = BufWriter::new(std::io::stdout());
    let result = match Command::parse() {
        Command::Explain(args) => explain::run(&args, &mut out),
        Command::Query(args) => query::run(&args, &mut out),
        Command::Analyze(args) => analyze::run(&args, &mut out),
        Command::Rules(args) => list_rules::run(&args, &mut out),
        Command::Check(args) => rule_files::check(&args, &mut out),
        Command::Fmt(args) => rule_files::format(&args),
        Command::Lsp => rule_files::serve(&mut out),
        Command::Verify(args) => verify::run(&args, &mut out),
    };
    let flushed = out.flush().map_err(Failure::from);
    result
        .and(flushed)
        .map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
