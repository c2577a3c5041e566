//! Runs the `ruleplan` program.

mod as_sql;
mod catalogs;
mod debug;
#[cfg(feature = "geo")]
mod geometry;
mod new;
#[cfg(feature = "substrait")]
mod optimize;
mod own_rules;
mod planning;
mod released;
mod rule_files;
#[cfg(feature = "serve")]
mod serve;
mod slips;
mod statistics;
#[cfg(feature = "streams")]
mod streams;
mod views;

use std::io::Write;
use std::process::{Command, Stdio};

/// The exit status, standard output and standard error of a run.
fn ruleplan(args: &[&str], input: &str) -> (i32, String, String) {
    let mut child = piped(args).spawn().unwrap();
    // A run that is refused may end before it reads its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

fn piped(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ruleplan"));
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}
