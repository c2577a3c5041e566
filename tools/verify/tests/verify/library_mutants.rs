//! The guards of the library stay tested. All its mutants take minutes even in a release build, so
//! only those of rules that `library_mutants.txt` does not account for are tried here.

use planner_runtime::Rule;
use ruleplan_verify::Verifier;
use rules::rewrite::{case, comparison, project};

const TRIED: &str = include_str!("library_mutants.txt");

fn entry(rule: &'static Rule) -> String {
    let mutants = rule.mutants();
    let marked = mutants.iter().filter(|mutant| mutant.is_for_profit());
    format!("{} {} {}", rule.name(), mutants.len(), marked.count())
}

#[test]
fn no_new_guard_survives() {
    for rule in rules::library().iter() {
        let entry = entry(rule);
        if rule.mutants().is_empty() || TRIED.lines().any(|line| line == entry) {
            continue;
        }
        let verifier = match rules::cluster::RULES.get(rule.name()) {
            Some(_) => Verifier::new().on_cluster(),
            None => Verifier::new(),
        };
        let report = verifier.check_mutants(rule);
        assert!(
            report.passed(),
            "{report}\nIf `docs/verifier.md` says why it survives, list `{entry}` as tried."
        );
    }
}

/// These need eager ANDs, a check for empty lists, and columns that are defined anew.
#[test]
fn guards_that_plain_plans_do_not_test_are_tested() {
    for rule in [
        &case::GUARDED_CASE_TO_AND,
        &comparison::SPLIT_NULL_FROM_IN_LIST,
        &project::DROP_IDENTITY_PROJECT,
    ] {
        Verifier::new()
            .cases(100)
            .check_mutants(rule)
            .assert_passed();
    }
}
