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

/// The rules of the library that the standard program leaves out.
pub(crate) fn extra_rules() -> RuleSet {
    rules::library().without(rules::standard().rules())
}

pub(crate) fn run(args: &Args, out: &mut impl Write) -> Result<(), Failure> {
    let kind = |rule: &Rule| format!("{:?}", rule.kind()).to_lowercase();
    let (rules, extra) = (rules::library(), extra_rules());
    let is_standard = |rule: &Rule| extra.get(rule.name()).is_none();
    match args.format {
        Format::Text => {
            let mut table = Table::new();
            table
                .load_preset(presets::NOTHING)
                .set_header(["rule", "kind", "defined at", ""]);
            for rule in rules.iter() {
                let place = format!("{}:{}", rule.file(), rule.line());
                let note = match (is_standard(rule), rule.is_required()) {
                    (false, _) => "not in the standard program",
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
                    "standard": is_standard(rule),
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
    let rules = rules::library();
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
