//! `ruleplan check`, `fmt` and `lsp`: the commands that work on `.rules` files.

use std::fs;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use rule_dsl::{Source, Workspace};

use crate::failure::Failure;
use crate::files::replace;

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    /// Print each rule's operand tree, solve orders and entry points
    #[arg(long)]
    operands: bool,
    /// The .rules files; their imports are found through `cargo metadata`
    #[arg(required = true, value_name = "FILE.rules")]
    files: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct FormatArgs {
    /// Change nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
    /// The .rules files
    #[arg(required = true, value_name = "FILE.rules")]
    files: Vec<PathBuf>,
}

/// What the protocol tells editors to pass. Neither changes anything: the server ends with its input.
#[derive(clap::Args)]
pub(crate) struct ServeArgs {
    /// Speak on standard input and output, as without it
    #[arg(long)]
    stdio: bool,
    /// The editor's process
    #[arg(long = "clientProcessId", value_name = "ID")]
    client_process_id: Option<u32>,
}

pub(crate) fn check(args: &CheckArgs, out: &mut impl Write) -> Result<(), Failure> {
    let mut workspace = Workspace::new();
    let mut listings = Vec::new();
    let outcome = each_file(&args.files, |file| {
        let report = workspace
            .check(file)
            .map_err(|error| format!("error: {error}\n"))?;
        listings.extend(
            args.operands
                .then(|| report.operands())
                .filter(|listing| !listing.is_empty()),
        );
        if report.has_errors() {
            Err(report.to_string())
        } else {
            Ok(report.to_string())
        }
    });
    write!(out, "{}", listings.join("\n"))?;
    outcome
}

pub(crate) fn format(args: &FormatArgs) -> Result<(), Failure> {
    each_file(&args.files, |file| {
        let name = file.to_string_lossy();
        let text = fs::read_to_string(file)
            .map_err(|error| format!("error: cannot read `{name}`: {error}\n"))?;
        let source = Source::new(&name, &text);
        let render = |error: &rule_dsl::Diagnostic| format!("error: {}\n\n", error.render(&source));
        let formatted = rule_dsl::format(&source)
            .map_err(|errors| errors.iter().map(render).collect::<String>())?;
        if formatted != text && args.check {
            let line = text
                .lines()
                .zip(formatted.lines())
                .take_while(|(old, new)| old == new)
                .count()
                + 1;
            return Err(format!(
                "error: {name}:{line} is not formatted; run `ruleplan fmt` on it\n"
            ));
        } else if formatted != text {
            replace(file, &formatted)
                .map_err(|error| format!("error: cannot write `{name}`: {error}\n"))?;
        }
        Ok(String::new())
    })
}

pub(crate) fn serve(out: &mut impl Write) -> Result<(), Failure> {
    ruleplan_lsp::serve(BufReader::new(io::stdin()), out).map_err(Failure::input)
}

/// Prints the messages about every file, and fails at the end if `work` did for any.
fn each_file(
    files: &[PathBuf],
    mut work: impl FnMut(&Path) -> Result<String, String>,
) -> Result<(), Failure> {
    let mut failed = 0;
    for file in files {
        let outcome = work(file);
        failed += usize::from(outcome.is_err());
        let (Ok(messages) | Err(messages)) = outcome;
        // If standard error is closed, the exit status still tells.
        let _ = io::stderr().write_all(messages.as_bytes());
    }
    match failed {
        0 => Ok(()),
        1 => Err(Failure::input("1 file has errors")),
        _ => Err(Failure::input(format!("{failed} files have errors"))),
    }
}
