//! `ruleplan rules`.

use std::io::Write;

use clap::ValueEnum;
use comfy_table::{Table, presets};
use planner_runtime::{Rule, RuleSet};
use serde_json::json;

use crate::Failure;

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

pub(crate) fn standard_rules() -> RuleSet {
    rules::standard().rules()
}

pub(crate) fn run(args: &Args, out: &mut impl Write) -> Result<(), Failure> {
    let kind = |rule: &Rule| format!("{:?}", rule.kind()).to_lowercase();
    let rules = standard_rules();
    match args.format {
        Format::Text => {
            let mut table = Table::new();
            table
                .load_preset(presets::NOTHING)
                .set_header(["rule", "kind", "defined at", ""]);
            for rule in rules.iter() {
                let (place, note) = (
                    format!("{}:{}", rule.file(), rule.line()),
                    if rule.is_required() { "required" } else { "" },
                );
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
                })
            };
            writeln!(
                out,
                "{:#}",
                rules.iter().map(describe).collect::<serde_json::Value>()
            )?;
        }
    }
    Ok(())
}

/// What to add to the message about an unknown rule.
pub(crate) fn suggestion(unknown: &str) -> String {
    let rules = standard_rules();
    let nearest = rules
        .iter()
        .map(|rule| {
            (
                strsim::damerau_levenshtein(unknown, rule.name()),
                rule.name(),
            )
        })
        .min();
    match nearest.filter(|(distance, _)| 3 * distance <= unknown.len()) {
        Some((_, name)) => format!("; did you mean `{name}`?"),
        None => "; `ruleplan rules` lists the rules".to_owned(),
    }
}
