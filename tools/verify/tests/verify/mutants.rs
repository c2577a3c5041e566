//! Mutants of planted rules meet the fate that they should.

use planner_runtime::{Cx, Plan, Rule};
use ruleplan_verify::Fate::{self, ForProfit, Killed, KilledBySearch, Survived, WronglyMarked};
use ruleplan_verify::{MutationReport, Verifier};
use rules::algebra::OutputColumns;
use rules::scalar::Conjuncts;

rule_macros::rules! {
    use rules::algebra
    use rules::scalar::classes

    explore all_needed:
        f @ Filter(j @ Join(l, r) { kind: Inner | Left }) { predicate }
        if reads_only(predicate, l) && !predicate.is_volatile()
        => j(f(l), r)

    explore idle_guard: j @ Join(l, r) { #[profit] kind: Inner | Left, on } if on.len() < 2
        => j(Filter(l) { predicate: [] }, r)

    explore false_mark: Filter(x) { predicate } #[profit] if predicate.is_empty() => x

    explore guards_a_panic:
        f @ Filter(x) { predicate }
        if !predicate.is_empty()
        => f(Filter(x) { predicate: nothing_but_panics_if_empty(predicate) })

    explore wrong_anyway: Limit(x) { offset: 0 } => x

    rewrite ends_by_its_guard:
        IsDistinctFrom(a, b)
        #[profit] if a.size() > b.size()
        => IsDistinctFrom(b, a)
}

fn reads_only(cx: &Cx, predicate: &Conjuncts, plan: &Plan) -> bool {
    predicate.columns().is_subset(&cx.ask(*plan, OutputColumns))
}

fn nothing_but_panics_if_empty(_: &Cx, predicate: &Conjuncts) -> Conjuncts {
    assert!(!predicate.is_empty());
    Conjuncts::empty()
}

fn fates(report: &MutationReport) -> Vec<Fate> {
    report.mutants().map(|(_, fate)| fate).collect()
}

fn briefly(rule: &'static Rule) -> MutationReport {
    Verifier::new().cases(20).check_mutants(rule)
}

#[test]
fn needed_guards_and_fields_are_missed() {
    let report = Verifier::new().cases(100).check_mutants(&ALL_NEEDED);
    report.assert_passed();
    assert_eq!(fates(&report), [Killed; 5]);
    // Short runs come to no volatile plan, so the loss of that guard shows only in the search.
    let report = Verifier::new().cases(40).check_mutants(&ALL_NEEDED);
    assert_eq!(
        fates(&report),
        [Killed, Killed, Killed, KilledBySearch, Killed]
    );
    assert!(
        report
            .to_string()
            .ends_with("4 of 5 mutants killed, 1 more by search")
    );
}

#[test]
fn an_idle_guard_survives_unless_it_is_marked() {
    let report = briefly(&IDLE_GUARD);
    assert_eq!(fates(&report), [ForProfit, Survived, Survived]);
    assert!(!report.passed());
    let (text, mutant) = (report.to_string(), &IDLE_GUARD.mutants()[1]);
    let place = format!("mutants.rs:{}:{}", mutant.line(), mutant.column());
    let expected = format!("{place}: without `on.len() < 2`, it survived 40 firings\n");
    assert!(text.contains(&expected), "{text}");
}

#[test]
fn a_needed_guard_that_is_marked_fails_with_its_case() {
    let report = briefly(&FALSE_MARK);
    assert_eq!(fates(&report), [WronglyMarked; 2]);
    assert!(!report.passed());
    let text = report.to_string();
    let parts = ["marked for profit, but without", "\nbefore:\n  Filter"];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn a_panic_kills() {
    let report = Verifier::new().cases(60).check_mutants(&GUARDS_A_PANIC);
    assert_eq!(fates(&report), [Killed; 2]);
}

#[test]
fn a_wrong_rule_kills_no_mutant() {
    let report = briefly(&WRONG_ANYWAY);
    assert!(!report.passed() && report.original().failure().is_some());
    assert_eq!(fates(&report), []);
}

#[test]
fn a_guard_for_profit_may_be_what_ends_a_rule() {
    let report = briefly(&ENDS_BY_ITS_GUARD);
    assert_eq!(fates(&report), [ForProfit; 2]);
}

#[test]
fn a_mutant_takes_the_place_of_a_rule_of_the_program() {
    let report = briefly(&rules::rewrite::filter::DROP_EMPTY_FILTER);
    assert_eq!(fates(&report), [Killed]);
    let report = briefly(&rules::physical::HASH_AGGREGATE);
    assert_eq!(fates(&report), [ForProfit; 2]);
}
