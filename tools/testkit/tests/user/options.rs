//! What options do, and how a case that breaks them is reported.

use crate::{failures, suite};

const OPTIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/user/options.test");

#[test]
fn every_option_has_its_effect() {
    let report = suite().run(OPTIONS);
    report.assert_passed();
    assert_eq!(report.cases(), 10);
}

#[test]
fn a_filter_picks_cases_and_must_find_one() {
    assert_eq!(suite().only("a limit").run(OPTIONS).cases(), 1);
    let report = suite().only("no such name").run(OPTIONS);
    assert!(
        report.failures()[0]
            .ends_with("there is no `.test` file with a case named like `no such name`")
    );
}

#[test]
fn rules_that_no_case_fires_are_listed() {
    let names: Vec<_> = suite()
        .untested_rules(OPTIONS)
        .iter()
        .map(|rule| rule.name())
        .collect();
    assert_eq!(names, ["skip_trim", "read_source", "map_source"]);
}

#[test]
fn a_rule_that_must_fire_says_why_it_did_not() {
    let text = "=== dirty\nmust-fire: skip_trim\ntrim logs\n----\nTrim\n  Source name=\"logs\"\n";
    let wanted = r#"t.test:1: dirty: `skip_trim` must fire
`skip_trim` (paths.rules:13) did not fire: it was tried, and refused.

paths.rules:15: `if is_clean(name)` refused once
  on Trim
    over Source name="logs"
    with name = "logs""#;
    assert_eq!(failures(text), wanted);
}

#[test]
fn a_rule_that_must_not_fire_says_where_it_did() {
    let found =
        failures("=== a\nmust-not-fire: skip_trim\ntrim clean\n----\nSource name=\"clean\"\n");
    assert!(
        found.starts_with(
            "t.test:1: a: `skip_trim` must not fire\n`skip_trim` (paths.rules:13) fired once."
        ),
        "{found}"
    );
}

#[test]
fn wrong_names_are_reported_with_their_line() {
    for (option, wanted) in [
        (
            "must-fier: x",
            "t.test:2: there is no option `must-fier`; did you mean `must-fire`?",
        ),
        (
            "driver: fast",
            "t.test:2: there is no driver `fast`; the choices are top-down, top-down-unbounded, iterative, importance",
        ),
        ("limit: -1", "t.test:2: the limit `-1` is not a count"),
        (
            "must-not-fire: flip_twise",
            "t.test:1: a: there is no rule or pass `flip_twise`; did you mean `flip_twice`?",
        ),
        (
            "rules: dubles",
            "t.test:1: a: there is no rule, set or file of rewrites `dubles`; did you mean `doubles`?",
        ),
        (
            "cost-model: x",
            "t.test:1: a: there is no cost model `x`; the choices are dear-reads",
        ),
        (
            "show: estimates",
            "t.test:1: a: there is no detail to show `estimates`",
        ),
        (
            "fails: yes",
            "t.test:1: a: the case must fail, and gave a plan\nSource name=\"logs\"",
        ),
    ] {
        assert_eq!(
            failures(&format!(
                "=== a\n{option}\nlogs\n----\nSource name=\"logs\"\n"
            )),
            wanted
        );
    }
}
