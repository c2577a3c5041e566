//! `ruleplan-bench`: times planning alone, and prints one JSON object for each case.

mod cache;
mod extra_rules;
mod extra_views;
mod growth;
mod hep;
mod joins;
mod measure;
mod sizes;
mod sql;

use std::process::ExitCode;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The same as the command line's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times Ruleplan's planners. Each line of output is {peer, version, workload, case, ms, extra},
/// where ms is a warm median on one thread.
#[derive(Parser)]
#[command(name = "ruleplan-bench", version)]
enum Workload {
    /// Plans the queries of a folder with the standard program.
    Sql(sql::Args),
    /// Orders the joins of a chain, a star or a clique.
    Joins(joins::Args),
    /// Merges filters and projections in a large plan.
    Hep(hep::Args),
    /// Plans a query that repeats one construct many times.
    Growth(growth::Args),
    /// Takes a point lookup from its text to a plan, with a cache and without. Here ms is a mean.
    Cache(cache::Args),
}

fn main() -> ExitCode {
    let result = match Workload::parse() {
        Workload::Sql(args) => sql::run(&args),
        Workload::Joins(args) => joins::run(&args),
        Workload::Growth(args) => growth::run(&args),
        Workload::Cache(args) => cache::run(&args),
        Workload::Hep(args) => hep::run(&args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
