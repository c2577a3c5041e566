//! A seeded sample of what `ruleplan verify` does at length.

use planner_runtime::{Hep, Program, RuleSet};
use ruleplan_verify::Verifier;
use rules::rewrite::{LOGICAL, expansion};
use rules::{cluster, physical};

const FIRINGS: usize = 5;

fn assert_rules_pass(verifier: Verifier, rules: &RuleSet) {
    let verifier = verifier.cases(FIRINGS);
    let failed: Vec<_> = rules
        .iter()
        .map(|rule| verifier.check_rule(rule))
        .filter(|report| !report.passed() || report.cases() < FIRINGS)
        .map(|report| report.to_string())
        .collect();
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

fn assert_queries_pass(verifier: Verifier, count: usize) {
    let report = verifier.cases(count).check_queries();
    report.assert_passed();
    assert_eq!(report.cases(), count);
}

#[test]
fn every_rule_for_one_machine_keeps_results() {
    assert_rules_pass(Verifier::new(), &rules::library().without(&cluster::RULES));
}

#[test]
fn every_rule_for_a_cluster_keeps_results() {
    assert_rules_pass(Verifier::new().on_cluster(), &cluster::RULES);
}

#[test]
fn random_queries_keep_their_results() {
    assert_queries_pass(Verifier::new(), 1000);
}

#[test]
fn random_queries_keep_their_results_on_a_cluster() {
    assert_queries_pass(Verifier::new().on_cluster(), 300);
}

#[test]
fn random_queries_keep_their_results_when_expanded() {
    let expanding = |_| {
        Program::from(&LOGICAL)
            .then(Hep::new(&expansion::RULES))
            .then(&physical::SEARCH)
    };
    let planner = move || rules::planner().program(expanding);
    assert_queries_pass(Verifier::new().with_planner(planner), 300);
}

#[test]
fn four_rules_in_five_spell_out_their_results() {
    let library = rules::library();
    let declarative = library.iter().filter(|rule| rule.is_declarative());
    assert!(5 * declarative.count() >= 4 * library.iter().count());
}
