//! A quick sample of what `ruleplan verify` does at length.

use ruleplan_verify::Verifier;

#[test]
fn every_standard_rule_keeps_results() {
    let verifier = Verifier::new().cases(5);
    let reports = rules::standard()
        .rules()
        .iter()
        .map(|rule| verifier.check_rule(rule))
        .collect::<Vec<_>>();
    let failed: Vec<_> = reports
        .iter()
        .filter(|report| !report.passed())
        .map(ToString::to_string)
        .collect();
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

#[test]
fn random_queries_keep_their_results() {
    let report = Verifier::new().cases(500).check_queries();
    report.assert_passed();
    assert_eq!(report.cases(), 500);
}
