//! `ruleplan verify`.

use std::io::Write;

use clap::builder::RangedU64ValueParser;
use planner_runtime::{Rule, RuleSet};
use ruleplan_verify::{Fate, MutationReport, Report};

use crate::extensions::EXTENSIONS;
use crate::known_rules::KnownRules;
use crate::{CommandLine, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Check only this rule, or these
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    rule: Vec<String>,
    /// Check only random whole queries
    #[arg(long, conflicts_with = "rule")]
    queries: bool,
    /// Also drop or negate each guard of each rule, and report those whose loss goes unseen
    #[arg(long, conflicts_with = "queries")]
    mutate: bool,
    /// The seed of everything random
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many different firings of each rule to check, and how many queries
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    cases: usize,
}

pub(crate) fn run(args: &Args, setup: &CommandLine, out: &mut impl Write) -> Result<(), Failure> {
    let known = KnownRules::of(setup);
    let has_own_rules = known.own.iter().next().is_some();
    let named = args.rule.iter().map(|name| known.find(name.trim()));
    let chosen = match args.rule.is_empty() {
        false => named.collect::<Result<_, _>>()?,
        true if args.queries => RuleSet::new(),
        true if has_own_rules => known.own.clone(),
        true => known.all.clone(),
    };
    let verifier = setup.verifier().seed(args.seed).cases(args.cases);
    let on_cluster = verifier.clone().on_cluster();
    let verifier_of = |rule: &Rule| {
        let is_in = |rules: &RuleSet| rules.iter().any(|other| other == rule);
        match EXTENSIONS.iter().find(|own| is_in(&(own.rules)())) {
            Some(own) => (own.verifier)(rule).seed(args.seed).cases(args.cases),
            None if is_in(&rules::cluster::RULES) => on_cluster.clone(),
            None => verifier.clone(),
        }
    };
    if args.mutate {
        let reports = chosen
            .iter()
            .map(|rule| verifier_of(rule).check_mutants(rule));
        return show_mutants(reports, out);
    }
    let (mut checks, mut failed) = (0, 0);
    let mut show = |report: Report| {
        checks += 1;
        failed += usize::from(!report.passed());
        writeln!(out, "{report}").and_then(|()| out.flush())
    };
    for rule in chosen.iter() {
        show(verifier_of(rule).check_rule(rule))?;
    }
    if args.rule.is_empty() {
        show(verifier.check_queries())?;
        // The cluster's program has none of an author's rules.
        if !has_own_rules {
            show(on_cluster.check_queries())?;
        }
    }
    conclude(failed, checks)
}

fn show_mutants(
    reports: impl Iterator<Item = MutationReport>,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let mut shown = Vec::new();
    for report in reports {
        writeln!(out, "{report}")?;
        out.flush()?;
        shown.push(report);
    }
    let count = |fate| -> usize { shown.iter().map(|report| report.count(fate)).sum() };
    writeln!(
        out,
        "{} mutants: {} killed, {} more by search, {} for profit, {} survived, {} wrongly marked",
        shown.iter().flat_map(MutationReport::mutants).count(),
        count(Fate::Killed),
        count(Fate::KilledBySearch),
        count(Fate::ForProfit),
        count(Fate::Survived),
        count(Fate::WronglyMarked),
    )?;
    let failed = shown.iter().filter(|report| !report.passed());
    conclude(failed.count(), shown.len())
}

fn conclude(failed: usize, checks: usize) -> Result<(), Failure> {
    match failed {
        0 => Ok(()),
        _ => Err(Failure::Input(format!(
            "{failed} of {checks} checks failed"
        ))),
    }
}
