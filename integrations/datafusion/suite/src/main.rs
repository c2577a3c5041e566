//! Checks and times DataFusion without and with Ruleplan.

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../support/compare.rs"]
mod compare;
#[path = "../../support/parquet.rs"]
mod parquet;
#[path = "../../support/rows.rs"]
mod rows;
#[path = "../../support/session.rs"]
mod session;
mod slt;
mod speed;

use std::error::Error;
use std::process::ExitCode;

use clap::Parser;

/// As DataFusion's own benchmarks do.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Checks and times DataFusion without and with Ruleplan.
#[derive(Parser)]
enum Command {
    Slt(slt::Arguments),
    Speed(speed::Arguments),
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Slt(arguments) => slt::run(arguments).await,
        Command::Speed(arguments) => speed::run(arguments).await,
    };
    let result = result.inspect_err(|error| eprintln!("error: {error}"));
    result.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
