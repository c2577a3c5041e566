//! The rules, under the verifier.

#[test]
fn each_rule_keeps_the_rows() {
    for rule in ruleplan_streams::RULES.iter() {
        ruleplan_streams::verifier(rule)
            .cases(20)
            .check_rule(rule)
            .assert_passed();
    }
}
