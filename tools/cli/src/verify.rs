//! `ruleplan verify`.

use std::io::Write;

use clap::builder::RangedU64ValueParser;
use ruleplan_verify::{Report, Verifier};

use crate::failure::Failure;
use crate::list_rules::suggestion;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Check only this rule, or these
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    rule: Vec<String>,
    /// Check only random whole queries
    #[arg(long, conflicts_with = "rule")]
    queries: bool,
    /// The seed of everything random
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many different firings of each rule to check, and how many queries
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    cases: usize,
}

pub(crate) fn run(args: &Args, out: &mut impl Write) -> Result<(), Failure> {
    let rules = rules::library();
    if let Some(name) = args.rule.iter().find(|name| rules.get(name).is_none()) {
        return Err(Failure::Usage(format!(
            "there is no rule named `{name}`{}",
            suggestion(name)
        )));
    }
    let verifier = Verifier::new().seed(args.seed).cases(args.cases);
    let on_cluster = verifier.clone().on_cluster();
    let (mut checks, mut failed) = (0, 0);
    let mut show = |report: Report| {
        checks += 1;
        failed += usize::from(!report.passed());
        writeln!(out, "{report}").and_then(|()| out.flush())
    };
    for rule in rules.iter().filter(|_| !args.queries) {
        if args.rule.is_empty() || args.rule.iter().any(|name| name == rule.name()) {
            show(match rules::cluster::RULES.get(rule.name()) {
                Some(_) => on_cluster.check_rule(rule),
                None => verifier.check_rule(rule),
            })?;
        }
    }
    if args.rule.is_empty() {
        show(verifier.check_queries())?;
        show(on_cluster.check_queries())?;
    }
    match failed {
        0 => Ok(()),
        _ => Err(Failure::Input(format!(
            "{failed} of {checks} checks failed"
        ))),
    }
}
