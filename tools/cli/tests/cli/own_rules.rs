//! The command line as a library, with an author's rules.

use std::process::ExitCode;

use planner_runtime::{Hep, Program};
use ruleplan::CommandLine;

rule_macros::rules! {
    use rules::algebra

    /// Wrong on purpose.
    rewrite forget_limit: Limit(x) => x

    explore swap_filters: a @ Filter(b @ Filter(x)) => b(a(x))
}

mod operator {
    rule_macros::rules! {
        use rules::algebra

        logical Marker(input)

        rewrite drop_marker: Marker(x) => x
    }
}

mod guarded {
    rule_macros::rules! {
        use rules::algebra

        explore drop_idle_filter: Filter(x) { predicate: [] } => x
        explore pad_inner_join: j @ Join(l, r) { kind: Inner } => j(Filter(l) { predicate: [] }, r)
    }
}

const LIMITED: &str = "select r_name from region limit 2";

fn run(command_line: &CommandLine, args: &[&str]) -> (ExitCode, String) {
    let mut out = Vec::new();
    let status = command_line.run_with(args, &mut out);
    (status, String::from_utf8(out).unwrap())
}

fn with_sql(command_line: &CommandLine, args: &[&str], sql: &str) -> String {
    let (status, out) = run(
        command_line,
        &[args, &["--catalog", "tpch:0.01", sql]].concat(),
    );
    assert_eq!(status, ExitCode::SUCCESS);
    out
}

fn own() -> CommandLine {
    CommandLine::new().with_rules(&RULES)
}

#[test]
fn own_rules_plan_queries_unless_disabled() {
    assert!(with_sql(&own(), &["query"], LIMITED).ends_with("5 rows\n"));
    let disabled = with_sql(&own(), &["query", "--disable", "forget_limit"], LIMITED);
    assert!(disabled.ends_with("2 rows\n"));
}

#[test]
fn why_not_and_the_trace_know_own_rules() {
    let why_not = ["explain", "--why-not", "forget_limit"];
    let answer = with_sql(&own(), &why_not, "select r_name from region");
    assert!(answer.contains("`forget_limit` ("), "{answer}");
    assert!(answer.contains("did not fire"), "{answer}");

    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("out.html");
    with_sql(
        &own(),
        &["explain", "--trace", page.to_str().unwrap()],
        LIMITED,
    );
    assert!(
        std::fs::read_to_string(page)
            .unwrap()
            .contains("forget_limit")
    );
}

#[test]
fn own_rules_are_listed_however_they_were_added() {
    let placed = CommandLine::new()
        .with_rules(&SWAP_FILTERS)
        .with_planner(|planner| {
            planner.program(|rest| Program::from(Hep::new(&FORGET_LIMIT)).then(rest))
        });
    for command_line in [own(), placed] {
        let (_, out) = run(&command_line, &["rules", "--format", "json"]);
        let listed: Vec<serde_json::Value> = serde_json::from_str(&out).unwrap();
        let own = listed
            .iter()
            .filter(|rule| rule["own"] == true && rule["standard"] == true);
        let mut names: Vec<_> = own.map(|rule| rule["name"].as_str().unwrap()).collect();
        names.sort_unstable();
        assert_eq!(names, ["forget_limit", "swap_filters"]);
    }
}

#[test]
fn verify_checks_own_rules_by_default() {
    let (status, out) = run(&own(), &["verify", "--cases", "20"]);
    assert_eq!(status, ExitCode::FAILURE);
    assert!(out.contains("FAILED  forget_limit"), "{out}");
    assert!(out.contains("ok      swap_filters"), "{out}");
    assert!(!out.contains("ok      merge_filters"), "{out}");
}

#[test]
fn verify_mutates_own_rules() {
    let own = CommandLine::new().with_rules(&guarded::RULES);
    let (status, out) = run(&own, &["verify", "--mutate", "--cases", "20"]);
    assert_eq!(status, ExitCode::FAILURE);
    let parts = [
        "ok      drop_idle_filter: 1 of 1 mutants killed\n",
        "FAILED  pad_inner_join: 0 of 1 mutants killed\n",
        "without `kind: Inner`, it survived 40 firings\n",
        "\n2 mutants: 1 killed, 0 more by search, 0 for profit, 1 survived, 0 wrongly marked\n",
    ];
    assert!(parts.iter().all(|part| out.contains(part)), "{out}");
    let one = [
        "verify",
        "--mutate",
        "--cases=20",
        "--rule=drop_idle_filter",
    ];
    assert_eq!(run(&own, &one).0, ExitCode::SUCCESS);
}

#[test]
fn verify_generates_and_runs_an_own_operator() {
    use operator::Marker;

    let generated = CommandLine::new()
        .with_rules(&operator::RULES)
        .with_verifier(|verifier| {
            verifier.with_generator::<Marker>(|generator| {
                Some(generator.cx().add(Marker::new(), [generator.input(0)?]))
            })
        });
    let verify = ["verify", "--rule", "drop_marker", "--cases", "3"];
    assert!(
        run(&generated, &verify)
            .1
            .contains("cannot run the operator Marker")
    );
    let runnable = generated.with_executor(|executor| {
        executor.with_operator::<Marker>(|execution, marker| execution.open(marker.input(0)))
    });
    assert_eq!(run(&runnable, &verify).0, ExitCode::SUCCESS);
}

#[test]
fn queries_see_additions_to_the_database() {
    let command_line = own().with_database(|database| {
        database.with_view(rules::catalog::View::new("seven", "select 7 as n"))
    });
    assert_eq!(
        with_sql(
            &command_line,
            &["query", "--format=csv"],
            "select * from seven"
        ),
        "n\n7\n"
    );
}

#[test]
fn a_wrong_call_returns_its_status() {
    assert_eq!(
        run(&own(), &["explian"]),
        (ExitCode::from(2), String::new())
    );
    let (status, help) = run(&own(), &["--help"]);
    assert!(status == ExitCode::SUCCESS && help.contains("explain"));
}
