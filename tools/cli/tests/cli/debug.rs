//! `explain --why-not`, `--steps`, `--rule-stats` and `--trace`.

use crate::ruleplan;

const JOIN: &str = "select a.x from a left join b on a.id = b.id where a.x > 1 + 1";

fn explain(args: &[&str], sql: &str) -> (i32, String, String) {
    let catalog = tempfile::tempdir().unwrap();
    let schema = "create table a (id int, x int); create table b (id int, y int);";
    std::fs::write(catalog.path().join("schema.sql"), schema).unwrap();
    ruleplan(
        &[
            &["explain", "--catalog", catalog.path().to_str().unwrap()],
            args,
        ]
        .concat(),
        sql,
    )
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}

#[test]
fn a_loser_has_its_margin_with_either_driver() {
    let answer = |driver| {
        let (_, out, _) = explain(
            &["--why-not", "row_limit", "--driver", driver],
            "select x from a order by x limit 1",
        );
        out.split_once("\n\n").unwrap().1.to_owned()
    };
    assert_has(
        &answer("top-down"),
        &["and lost.", " more:", "loser  RowLimit", "winner TopN"],
    );
    assert_eq!(answer("top-down"), answer("iterative"));
}

#[test]
fn a_refusal_names_columns() {
    let (_, out, _) = explain(
        &["--why-not", "hash_join"],
        "select a.x from a join b on a.x < b.y",
    );
    assert_has(
        &out,
        &["it was tried, and refused", ".rules:", "on = ", "a.x < b.y"],
    );
    assert!(!out.contains('#'), "{out}");
}

#[test]
fn a_disabled_rule_says_so() {
    let (status, out, _) = explain(&["--why-not", "hash_join", "--disable", "hash_join"], JOIN);
    assert_eq!(status, 0);
    assert_has(&out, &["did not fire: it is disabled"]);
}

#[test]
fn an_unknown_rule_or_a_pass_is_a_wrong_call() {
    let (status, _, error) = explain(&["--why-not", "hash_jion"], JOIN);
    assert_eq!(
        (status, &*error),
        (
            2,
            "error: there is no rule named `hash_jion`; did you mean `hash_join`?\n"
        )
    );
    assert_has(
        &explain(&["--why-not", "order_joins"], JOIN).2,
        &["is a pass"],
    );
}

#[test]
fn steps_and_counts_follow_the_plan() {
    let (_, plan, _) = explain(&[], JOIN);
    let (_, out, _) = explain(&["--steps", "--rule-stats"], JOIN);
    assert!(out.starts_with(&plan));
    assert_has(
        &out,
        &[
            "fold_constant: 1 + 1 => 2",
            "best plan",
            "What made each operator",
            "fold_constant >",
            "firings",
        ],
    );
}

#[test]
fn the_chosen_join_order_can_be_asked_for() {
    // The scans of `a` read no column, and so are the same plan.
    for sql in [
        JOIN,
        "select 1 from a p left join (b left join a q on y = 1) on y = 1",
    ] {
        let (_, out, _) = explain(&["--why"], sql);
        let (order, cost) = out
            .split_once("Chosen: ")
            .unwrap()
            .1
            .split_once("  (")
            .unwrap();
        let (status, out, error) = explain(&["--join-order", order], sql);
        assert_eq!(status, 0, "{error}");
        assert_has(
            &out,
            &[&format!(
                "Yours: {order}  ({}",
                cost.split_once(')').unwrap().0
            )],
        );
    }
    for (order, message) in [
        ("a", "`b` must be named exactly once"),
        ("a, c", "`c` is none of a, b"),
        ("(a, b", "parentheses"),
    ] {
        let (status, _, error) = explain(&["--join-order", order], JOIN);
        assert!(status == 1 && error.contains(message), "{error}");
    }
}

#[test]
fn reports_leave_json_alone() {
    let (_, out, error) = explain(&["--format", "json", "--why-not", "hash_join"], JOIN);
    assert!(serde_json::from_str::<serde_json::Value>(&out).is_ok());
    assert_has(&error, &["`hash_join`"]);
}

#[test]
fn a_trace_is_written_or_its_failure_named() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("out.html");
    assert_eq!(explain(&["--trace", page.to_str().unwrap()], JOIN).0, 0);
    assert_has(
        &std::fs::read_to_string(&page).unwrap(),
        &["<!doctype html>", JOIN],
    );

    let nowhere = folder.path().join("missing").join("out.html");
    let (status, _, error) = explain(&["--trace", nowhere.to_str().unwrap()], JOIN);
    assert_eq!(status, 1);
    assert_has(&error, &["out.html"]);
}
