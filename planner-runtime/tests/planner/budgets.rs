//! Every limit ends a run with a valid plan and its reason.

use std::time::Duration;

use planner_runtime::{
    Budget, Cancellation, Cx, Driver, Event, Pass, Program, RunOptions, Stop, Traits, Volcano,
};

use crate::harness::*;
use crate::toy::{self, Script};

const SIX_WAY: &str = "J(J(J(J(J(a, b), c), d), e), f)";

fn assert_valid(report: &Report) {
    let plan = report.plan();
    assert!(
        plan.starts_with("Sort:x(RowPair") && plan.matches("RowLeaf").count() == 6,
        "{plan}"
    );
}

#[test]
fn each_budget_gives_a_valid_plan_and_its_reason() {
    let cancelled = Cancellation::new();
    cancelled.cancel();
    let budgets = [
        (Budget::default().rule_calls(25), Stop::RuleCalls),
        (Budget::default().memo_size(30), Stop::MemoSize),
        (Budget::default().time(Duration::ZERO), Stop::Time),
        (Budget::default().cancellation(cancelled), Stop::Cancelled),
    ];
    for (budget, stop) in budgets {
        each_search("commute associate", |search| {
            let report = run_sorted(
                search.budget(budget.clone()),
                Script::default(),
                SIX_WAY,
                "x",
            );
            assert_eq!(report.outcome().stop(), stop);
            assert!(report.outcome().rule_calls() < 100);
            assert_valid(&report);
        });
    }
}

#[test]
fn an_iterative_search_can_stop_at_the_first_plan_or_when_it_stops_improving() {
    for driver in [Driver::Iterative, Driver::Importance] {
        let calls = |budget, stop| {
            let search = volcano(driver, &format!("commute associate {ROWS}")).budget(budget);
            let report = run_sorted(search, Script::default(), SIX_WAY, "x");
            assert_eq!(report.outcome().stop(), stop);
            assert_valid(&report);
            report.outcome().rule_calls()
        };
        let first = calls(Budget::default().first_plan(), Stop::FirstPlan);
        assert_eq!(
            calls(Budget::default().patience(20), Stop::NoImprovement),
            first + 20
        );
    }
}

#[test]
fn importance_serves_the_costliest_part_first() {
    let script = Script {
        costs: vec![("RowLeaf:b", cost(1000))],
        ..equal(&[("a", "a2"), ("b", "b2")])
    };
    let calls = run(
        volcano(Driver::Importance, &format!("{ROWS} script_leaf")),
        script,
        "J(a, b)",
    )
    .log
    .calls;
    let position = |call: &str| calls.iter().position(|made| made == call).unwrap();
    assert!(
        position("row_leaf b") < position("script_leaf b"),
        "{calls:?}"
    );
    assert!(
        position("script_leaf b") < position("script_leaf a"),
        "{calls:?}"
    );
}

#[test]
fn another_thread_can_cancel_an_endless_search() {
    let cancellation = Cancellation::new();
    let budget = Budget::default()
        .cancellation(cancellation.clone())
        .rule_calls(u64::MAX)
        .memo_size(usize::MAX);
    let planner = volcano(Driver::TopDown, &format!("grow {ROWS}"))
        .budget(budget)
        .build()
        .unwrap();
    let (started, has_started) = std::sync::mpsc::channel();
    let search = std::thread::spawn(move || {
        let mut cx = planner.context();
        let plan = toy::parse(&cx, "N0(a)", &[]);
        let mut announce = |_: &Cx, _: &Event<'_>| _ = started.send(());
        let outcome = planner
            .run_with(
                &mut cx,
                plan,
                Traits::NONE,
                RunOptions::new().listener(&mut announce),
            )
            .unwrap();
        (outcome.stop(), toy::show(&cx, outcome.plan()))
    });
    has_started.iter().nth(100).unwrap();
    cancellation.cancel();
    assert_eq!(
        search.join().unwrap(),
        (Stop::Cancelled, "RowOp:N0(RowLeaf:a)".to_owned())
    );
}

#[test]
fn a_rule_that_keeps_adding_is_stopped_and_named() {
    let report = run(planner(hep("grow script_leaf")), Script::default(), "N0(a)");
    assert_eq!(
        (report.outcome().stop(), report.outcome().firing_at_stop()),
        (Stop::Loop, &["grow"][..])
    );

    each_search("grow", |search| {
        let report = run(
            search.budget(Budget::default().memo_size(100)),
            Script::default(),
            "N0(a)",
        );
        assert_eq!(report.outcome().stop(), Stop::MemoSize);
        assert!(report.outcome().firing_at_stop().contains(&"grow"));
        assert_eq!(report.plan(), "RowOp:N0(RowLeaf:a)");
    });
}

#[test]
fn an_endless_search_ends_by_default_with_a_plan_and_the_rule_to_blame() {
    each_search("count_up", |search| {
        let planner = search.build().unwrap();
        let mut cx = planner.context();
        let plan = toy::parse(&cx, "N0(a)", &[]);
        let outcome = planner.run(&mut cx, plan, Traits::NONE).unwrap();
        assert_eq!(outcome.stop(), Stop::Loop);
        assert_eq!(outcome.firing_at_stop(), ["count_up"]);
        assert!(outcome.rule_calls() < 10_000, "{}", outcome.rule_calls());
        assert!(toy::show(&cx, outcome.plan()).starts_with("RowOp:N"));
    });
}

#[test]
fn rules_that_undo_each_other_are_named_and_later_steps_still_run() {
    let program = Program::new()
        .then(hep("script_leaf script_op"))
        .then(Volcano::new(rules(ROWS)));
    let report = run(planner(program), equal(&[("a", "F(b)"), ("F", "a")]), "a");
    assert_eq!(report.outcome().stop(), Stop::Loop);
    assert_eq!(
        report.outcome().firing_at_stop(),
        ["script_leaf", "script_op"]
    );
    assert!(report.plan().starts_with("Row"));
}

#[test]
fn a_pass_runs_after_the_budget_has_ended_and_is_told_to_hurry() {
    let pass = Pass::new("finish", |cx: &Cx, _| {
        toy::parse(cx, if cx.should_hurry() { "rough" } else { "fine" }, &[])
    });
    let program = Program::new().then(hep("grow")).then(pass);
    let builder = planner(program).budget(Budget::default().rule_calls(3));
    assert_eq!(run(builder, Script::default(), "N0(a)").plan(), "rough");
}

#[test]
fn disabling_needs_a_known_name() {
    let disabled = run(
        planner(hep("fuse script_op")).disable("fuse"),
        Script::default(),
        "A(B(a))",
    );
    assert_eq!(disabled.plan(), "A(B(a))");
    let error = planner(hep("fuse")).disable("fuze").build().err().unwrap();
    assert_eq!(
        error.to_string(),
        "the program has no rule or pass named `fuze`"
    );
}
