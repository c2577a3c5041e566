//! Reading, comparing and rewriting files.

use crate::{failures, run, suite};

const STALE: &str = "\
# About the file.

=== stale
trim trim logs
----
Trim
  Trim

# About the next case.
=== new
flip flip logs

=== right
logs
----
Source name=\"logs\"
";

const FRESH: &str = "\
# About the file.

=== stale
trim trim logs
----
Trim
  Source name=\"logs\"

# About the next case.
=== new
flip flip logs
----
Source name=\"logs\"

=== right
logs
----
Source name=\"logs\"
";

#[test]
fn every_difference_is_shown_and_the_file_is_left_alone() {
    let wanted = r#"t.test:3: stale: the plan differs (- expected, + actual); RULEPLAN_UPDATE=1 accepts it
  Trim
-   Trim
+   Source name="logs"
t.test:10: new: the case has no expected plan; RULEPLAN_UPDATE=1 writes this one
Source name="logs""#;
    assert_eq!(run(&suite(), STALE), (wanted.to_owned(), STALE.to_owned()));
}

#[test]
fn updating_changes_only_the_plans() {
    assert_eq!(
        run(&suite().update(true), STALE),
        (String::new(), FRESH.to_owned())
    );
    assert_eq!(failures(FRESH), "");
}

#[test]
fn a_file_from_windows_passes_and_keeps_its_form() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(failures(&windows(FRESH)), "");
    assert_eq!(
        run(&suite().update(true), &windows(STALE)),
        (String::new(), windows(FRESH))
    );
}

#[test]
fn trailing_spaces_and_a_missing_last_line_break_do_not_matter() {
    assert_eq!(failures(FRESH.replace('\n', " \n").trim_end()), "");
}

#[test]
fn updating_accepts_neither_an_error_nor_a_rule_that_did_not_fire() {
    let text = "=== a\nfold logs\n=== b\nmust-fire: flip_twice\nlogs\n----\nSource name=\"logs\"\n";
    let (failures, after) = run(&suite().update(true), text);
    assert!(failures.starts_with(
        "t.test:1: a: error: there is no stage fold\nt.test:3: b: `flip_twice` must fire"
    ));
    assert_eq!(after, text);
}

#[test]
fn a_panic_fails_its_case_and_the_rest_go_on() {
    let wanted = "t.test:1: a: the case panicked; its message is above\nt.test:3: b: error: there is no stage fold";
    assert_eq!(failures("=== a\ncrash logs\n=== b\nfold logs\n"), wanted);
}

#[test]
fn a_file_that_tests_nothing_fails() {
    assert_eq!(
        failures("logs\n"),
        "t.test:1: the file has no case; one starts with a line `=== name`"
    );
    assert_eq!(
        failures("\n=== a\n----\nTrim\n"),
        "t.test:2: the case has no input"
    );
    assert_eq!(suite().run("no/such/folder").failures().len(), 1);
}
