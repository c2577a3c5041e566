//! Costs, bounds, extraction and depth in the cost-based planner.

use planner_runtime::{Cost, Cx, Driver, Hep, MatchOrder, Plan, Program, Stop, Traits, Volcano};

use crate::harness::*;
use crate::toy::{self, Op, Pair, Script};

fn costs(costs: &[(&'static str, Cost)], script: Script) -> Script {
    Script {
        costs: costs.to_vec(),
        ..script
    }
}

#[test]
fn costs_have_one_total_order_without_tolerance() {
    let rivals = [
        (
            Cost::with_ties(1.0, 9.0, 0.0),
            Cost::with_ties(2.0, 1.0, 0.0),
        ),
        (
            Cost::with_ties(1.0, 1.0, 0.0),
            Cost::with_ties(1.0, 2.0, 0.0),
        ),
        (Cost::new(1.0), Cost::new(1.0 + f64::EPSILON)),
        (Cost::new(-0.0), Cost::new(f64::MIN_POSITIVE)),
        (Cost::new(f64::MAX), Cost::INFINITE),
    ];
    for (low, high) in rivals {
        for (start, other) in [("a", "b"), ("b", "a")] {
            each_search("script_leaf", |search| {
                let script = costs(
                    &[("RowLeaf:a", low), ("RowLeaf:b", high)],
                    equal(&[(start, other)]),
                );
                assert_eq!(run(search, script, start).plan(), "RowLeaf:a");
            });
        }
    }
}

#[test]
fn a_free_self_loop_never_wins_and_nan_is_an_error() {
    for driver in DRIVERS {
        let search = || volcano(driver, "row_leaf pivot unpivot");
        let free = costs(
            &[("Pivot", Cost::ZERO), ("Unpivot", Cost::ZERO)],
            Script::default(),
        );
        let report = run_sorted(
            volcano(driver, "row_leaf disk_leaf pivot unpivot"),
            free,
            "a",
            "",
        );
        assert_eq!(report.plan(), "RowLeaf:a");
        for invalid in [f64::NAN, -1.0] {
            let script = costs(&[("RowLeaf:a", Cost::new(invalid))], Script::default());
            assert_eq!(
                run(search(), script, "a").error(),
                "the cost of `RowLeaf:a` is negative or not a number"
            );
        }
    }
}

#[test]
fn a_cheaper_leaf_updates_each_rung_of_a_ladder_once() {
    const RUNGS: usize = 40;
    let ladder = |cx: &Cx| {
        let rung = |below, _| toy::parse(cx, "J(L($0), R($0))", &[below]);
        (
            (0..RUNGS).fold(toy::parse(cx, "a", &[]), rung),
            Traits::NONE,
        )
    };
    let changes = |aliases: &[_]| {
        let script = costs(&[("RowLeaf:a", cost(9))], equal(aliases));
        run_prepared(
            volcano(Driver::Iterative, &format!("{ROWS} script_leaf")),
            script,
            ladder,
        )
        .log
        .best_changes
    };
    assert_eq!(changes(&[("a", "a2")]) - changes(&[]), 3 * RUNGS + 1);
}

#[test]
fn a_subset_that_failed_under_a_tight_bound_is_searched_again() {
    // `F(G(b))` is first reached below the dear `Dear`, and then needed on the right.
    each_search("script_leaf", |search| {
        let script = costs(
            &[("RowLeaf:a", cost(5)), ("RowOp:Dear", cost(4))],
            equal(&[("a", "Dear(F(G(b)))")]),
        );
        assert_eq!(
            run(search, script, "J(a, F(G(b)))").plan(),
            "RowPair:J(RowLeaf:a, RowOp:F(RowOp:G(RowLeaf:b)))"
        );
    });
}

#[test]
fn bounds_skip_what_cannot_win() {
    let stuck_calls = |driver| {
        let script = costs(
            &[("RowPair:Dear", cost(99))],
            equal(&[("a", "Dear(F(b), c)")]),
        );
        run(volcano(driver, &format!("{ROWS} script_leaf")), script, "a").calls("row_op F")
    };
    assert_eq!(
        (
            stuck_calls(Driver::TopDown),
            stuck_calls(Driver::TopDownUnbounded)
        ),
        (0, 1)
    );
}

rule_macros::rules! {
    use crate::toy;

    implement reuse: Op(_) { name: "Reuse" } => RowOp(Leaf() { name: named("a") }) { name: named("F") }
    implement late_leaf: Op(_) { name: "F" } => cheap_sorted_leaf
}

fn named(_: &Cx, name: &str) -> String {
    name.to_owned()
}

fn cheap_sorted_leaf(cx: &Cx, _: &LateLeafMatch) -> Plan {
    cx.add(toy::RowLeaf::new("z".to_owned(), toy::Keys("x")), [])
}

#[test]
fn a_merge_into_a_finished_set_reopens_its_ancestors() {
    for driver in DRIVERS {
        // Implementing the right side shows it equal to the left, which top-down has finished.
        let rules = rules(ROWS).with(&REUSE);
        let script = costs(&[("RowLeaf:a", cost(50))], Script::default());
        let report = run(
            planner(Volcano::new(rules).driver(driver)),
            script,
            "J(G(F(a)), Reuse(b))",
        );
        assert_eq!(
            report.plan(),
            "RowPair:J(RowOp:G(RowOp:Reuse(RowLeaf:b)), RowOp:Reuse(RowLeaf:b))"
        );
    }
}

#[test]
fn a_new_physical_node_is_offered_to_every_subset_in_progress() {
    for driver in DRIVERS {
        let rules = rules(&format!("{ROWS} merge_pair")).with(&LATE_LEAF);
        let merges = vec![("J", "x", "y")];
        let script = Script {
            merges,
            ..costs(
                &[("RowLeaf:a", cost(50)), ("RowPair:J", cost(50))],
                Script::default(),
            )
        };
        let report = run(
            planner(Volcano::new(rules).driver(driver)),
            script,
            "J(F(a), F(a))",
        );
        assert_eq!(
            report.plan(),
            "MergePair:J:x(RowLeaf:z:x, Sort:y(RowLeaf:z:x))"
        );
    }
}

#[test]
fn no_plan_names_the_dead_end_even_in_a_cyclic_memo() {
    each_search("script_op pivot unpivot", |search| {
        let report = run_sorted(
            search,
            equal(&[("G", "Back(F(G($0)))")]),
            "J(b, F(G(Stuck(a))))",
            "x",
        );
        assert_eq!(
            report.error(),
            "no plan: no rule gives `Stuck` the traits Row"
        );
    });
    let report = run_sorted(
        volcano(Driver::TopDown, "row_leaf"),
        Script::default(),
        "a",
        "x",
    );
    assert_eq!(
        report.error(),
        "no plan: no rule gives `a` the traits Row + Order(x)"
    );
}

#[test]
fn a_missing_enforcer_is_blamed_on_the_operator_that_needs_it() {
    for driver in DRIVERS {
        let report = run_sorted(
            volcano(driver, "row_leaf row_pair"),
            Script::default(),
            "J(a, b)",
            "x",
        );
        assert_eq!(
            report.error(),
            "no plan: no rule gives `J` the traits Row + Order(x)"
        );
    }
}

#[test]
fn a_shared_input_is_extracted_once_and_stays_shared() {
    each_search("", |search| {
        let doubled = |cx: &Cx| {
            (0..60).fold(toy::parse(cx, "a", &[]), |x, _| {
                cx.add(Pair::new("J".into()), [x, x])
            })
        };
        let report = run_prepared(search, Script::default(), |cx| (doubled(cx), Traits::NONE));
        assert_eq!(report.cx.post_order(report.outcome().plan()).len(), 61);
    });
}

#[test]
fn a_plan_100_000_operators_deep_is_planned_and_dropped_on_a_small_stack() {
    const DEPTH: usize = 100_000;
    let plan_deeply = |driver, order| {
        let program = Program::new().then(Hep::new(rules("script_leaf")).order(order));
        let planner = planner(
            program.then(Volcano::new(rules(&format!("{ROWS} script_leaf"))).driver(driver)),
        );
        let planner = planner.build().unwrap();
        let mut cx = planner.context();
        cx.set_context(equal(&[("a", "b")]));
        let plan = (0..DEPTH).fold(toy::parse(&cx, "a", &[]), |x, _| {
            cx.add(Op::new("F".into()), [x])
        });
        let outcome = planner.run(&mut cx, plan, Traits::NONE).unwrap();
        assert_eq!(
            (outcome.stop(), outcome.cost(&cx)),
            (Stop::Complete, cost(DEPTH as u32 + 1))
        );
        assert_eq!(cx.ask(outcome.plan(), toy::Weight), 2);
    };
    for (driver, order) in [
        (Driver::TopDown, MatchOrder::TopDown),
        (Driver::Iterative, MatchOrder::BottomUp),
    ] {
        let thread = std::thread::Builder::new().stack_size(2 << 20);
        thread
            .spawn(move || plan_deeply(driver, order))
            .unwrap()
            .join()
            .unwrap();
    }
}

#[test]
fn a_stored_result_replaces_the_subplan_that_it_equals_only_where_cheaper() {
    for (stored, wanted) in [
        (2, "RowOp:F(RowLeaf:view)"),
        (4, "RowOp:F(RowPair:J(RowLeaf:a, RowLeaf:b))"),
    ] {
        each_search("commute", |search| {
            let script = costs(&[("RowLeaf:view", cost(stored))], Script::default());
            let report = run_prepared(search, script, |cx| {
                cx.equate(toy::parse(cx, "J(b, a)", &[]), toy::parse(cx, "view", &[]));
                (toy::parse(cx, "F(J(a, b))", &[]), Traits::NONE)
            });
            assert_eq!(report.plan(), wanted);
        });
    }
}

#[test]
fn one_planner_serves_many_threads_with_identical_output() {
    let planner = volcano(Driver::TopDown, &format!("{ROWS} commute associate"))
        .build()
        .unwrap();
    let plan_once = || {
        let mut cx = planner.context();
        let (plan, required) = (
            toy::parse(&cx, "J(J(J(a, b), c), d)", &[]),
            sorted_rows(&cx, "x"),
        );
        let mut log = Log::default();
        let options = planner_runtime::RunOptions::new().listener(&mut log);
        let outcome = planner.run_with(&mut cx, plan, required, options).unwrap();
        (toy::show(&cx, outcome.plan()), log.memo, log.calls)
    };
    let wanted = plan_once();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(plan_once(), wanted));
        }
    });
}
