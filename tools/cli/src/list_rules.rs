//! `ruleplan rules`.

use std::io::Write;

use clap::ValueEnum;
use comfy_table::{Table, presets};
use planner_runtime::__private::Callee;
use planner_runtime::{Rule, RuleSet};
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

/// Whether no helper decides the match or builds the result for this rule alone. The two orders of
/// one text count as one rule.
fn is_declarative(rule: &Rule, all: &RuleSet) -> bool {
    let is_shared = |helper: &Callee| {
        let is_same = |other: &Callee| {
            other.name == helper.name && other.home.zip(helper.home).is_none_or(|(a, b)| a == b)
        };
        let others = all.iter().filter(|other| {
            (other.file(), other.line(), other.source())
                != (rule.file(), rule.line(), rule.source())
        });
        others.flat_map(Rule::callees).any(is_same)
    };
    rule.callees().iter().all(is_shared)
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
                    "declarative": is_declarative(rule, &known.all),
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

#[cfg(test)]
mod tests {
    use planner_runtime::{Cx, Plan, RuleSet};

    rule_macros::rules! {
        logical Pair(left, right)

        rewrite plain: Pair(Pair(a, _), _) => a
        rewrite shared_guard: Pair(a, _) if is_small(a) => a
        rewrite shared_result: Pair(a, _) if is_small(a) => same(a)
        rewrite own_guard: Pair(a, _) if is_odd(a) => same(a)
        rewrite twin_left | twin_right: Pair(either(a, _)) if is_even(a) => a
        Pair(_, _) => shell
    }

    /// Its `is_odd` is another function.
    mod elsewhere {
        use super::is_small;

        rule_macros::rules! {
            use super::super::tests

            rewrite imported: Pair(a, _) if is_small(a) => a
            rewrite namesake: Pair(a, _) if is_odd(a) => a
        }

        fn is_odd(_: &super::Cx, _: &super::Plan) -> bool {
            true
        }
    }

    fn is_small(_: &Cx, _: &Plan) -> bool {
        true
    }

    fn is_odd(_: &Cx, _: &Plan) -> bool {
        true
    }

    fn is_even(_: &Cx, _: &Plan) -> bool {
        true
    }

    fn same(_: &Cx, plan: &Plan) -> Plan {
        *plan
    }

    fn shell(_: &Cx, found: &ShellMatch) -> Plan {
        found.pair.input(0)
    }

    #[test]
    fn a_rule_with_a_helper_of_its_own_is_not_declarative() {
        let all = RuleSet::from(&RULES).with(&elsewhere::RULES);
        let declarative = all.iter().filter(|rule| super::is_declarative(rule, &all));
        let names: Vec<_> = declarative.map(|rule| rule.name()).collect();
        assert_eq!(
            names,
            ["plain", "shared_guard", "shared_result", "imported"]
        );
    }
}
