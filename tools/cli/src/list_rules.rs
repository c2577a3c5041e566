//! `ruleplan rules`.

use std::io::Write;

use clap::ValueEnum;
use comfy_table::{Table, presets};
use planner_runtime::Rule;
use serde_json::json;

use crate::known_rules::KnownRules;
use crate::{CommandLine, Failure};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One rule a line
    Text,
    /// A list of objects
    Json,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How to print the rules
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub(crate) fn run(args: &Args, setup: &CommandLine, out: &mut impl Write) -> Result<(), Failure> {
    let kind = |rule: &Rule| format!("{:?}", rule.kind()).to_lowercase();
    let known = KnownRules::of(setup);
    match args.format {
        Format::Text => {
            let mut table = Table::new();
            table
                .load_preset(presets::NOTHING)
                .set_header(["rule", "kind", "defined at", ""]);
            for rule in known.all.iter() {
                let place = format!("{}:{}", rule.file(), rule.line());
                let note = match (known.runs(rule), rule.is_required()) {
                    (false, _) => "not in the standard program",
                    (true, _) if known.is_own(rule) => "your own",
                    (true, true) => "required",
                    (true, false) => "",
                };
                table.add_row([rule.name(), &kind(rule), &place, note]);
            }
            writeln!(out, "{}", table.trim_fmt())?;
        }
        Format::Json => {
            let describe = |rule: &Rule| {
                json!({
                    "name": rule.name(),
                    "kind": kind(rule),
                    "file": rule.file(),
                    "line": rule.line(),
                    "declarative": rule.is_declarative(),
                    "required": rule.is_required(),
                    "standard": known.runs(rule),
                    "own": known.is_own(rule),
                })
            };
            writeln!(
                out,
                "{:#}",
                known
                    .all
                    .iter()
                    .map(describe)
                    .collect::<serde_json::Value>()
            )?;
        }
    }
    Ok(())
}
