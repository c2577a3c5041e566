//! The rules, under the verifier.

#[test]
fn each_rule_keeps_the_rows() {
    for rule in ruleplan_streams::RULES.iter() {
        // A table of two columns has few different scans.
        let cases = match rule.name() {
            "read_stream" | "stream_scan" => 1,
            _ => 20,
        };
        ruleplan_streams::verifier(rule)
            .cases(cases)
            .check_rule(rule)
            .assert_passed();
    }
}
