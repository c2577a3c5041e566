//! The rules, under the verifier.

use ruleplan_geo::spatial::{RTREE_SCAN, RULES};
use ruleplan_verify::Verifier;

fn verifier() -> Verifier {
    ruleplan_geo::verifier().cases(60)
}

#[test]
fn each_rule_keeps_the_rows() {
    for rule in RULES.iter() {
        verifier().check_rule(rule).assert_passed();
    }
}

#[test]
fn a_scan_needs_its_guard() {
    let report = verifier().cases(20).check_mutants(&RTREE_SCAN);
    assert!(report.passed(), "{report}");
}

#[test]
fn whole_queries_keep_their_rows() {
    verifier().check_queries().assert_passed();
}
