//! What must survive when sets merge.

use planner_runtime::{Budget, Cancellation, Cx, Driver, Event, RunOptions, Stop};

use crate::harness::*;
use crate::toy::{self, Script};

#[test]
fn merges_cascade_and_leave_every_digest_current() {
    each_search("script_leaf script_op", |search| {
        // The late `K` builds `F(G(c))` anew, after `c` has lost to `b` and `b` to `a`.
        let script = equal(&[("c", "b"), ("b", "a"), ("K", "L($0)"), ("L", "F(G(c))")]);
        let report = run(search, script, "[F(G(a)), F(G(b)), F(G(c)), K(d)]");
        assert_eq!(
            (report.members("F"), report.members("G")),
            (1, 1),
            "{}",
            report.log.memo
        );
        assert_eq!(report.log.sets.len(), 5);
    });
}

#[test]
fn a_twin_takes_over_as_best_and_inherits_the_pruned_mark() {
    each_search("script_leaf", |search| {
        let script = Script {
            costs: vec![("RowLeaf:a", cost(9))],
            ..equal(&[("b", "c"), ("c", "a")])
        };
        let report = run(search, script, "[F(a), F(b)]");
        assert_eq!((report.members("RowOp:F"), report.cost()), (1, 5.0));
    });
    // Only `F(b)` matches the pruning rule's turn before the merge drops it for `F(a)`.
    let script = Script {
        replace: vec![("F", "G($0)")],
        ..equal(&[("b", "a")])
    };
    let report = run(
        volcano(Driver::Iterative, &format!("replace_op script_leaf {ROWS}")),
        script,
        "[F(a), F(b)]",
    );
    assert_eq!(
        (
            report.members("F"),
            report.members("F pruned"),
            report.members("RowOp:F")
        ),
        (1, 1, 0)
    );
}

#[test]
fn handles_and_the_root_follow_a_merge() {
    each_search("script_op", |search| {
        // The first result merges the root away; the second builds on the handle from before.
        let script = Script {
            costs: vec![("RowLeaf:a", cost(9))],
            ..equal(&[("Id", "$0"), ("Id", "Again($0)")])
        };
        let report = run_sorted(search, script, "Id(a)", "x");
        assert_eq!(report.plan(), "Sort:x(RowLeaf:a)");
        assert_eq!(report.log.sets.len(), 1);
    });
}

#[test]
fn the_root_keeps_its_traits_when_cancelled_at_its_merge() {
    each_search("script_op", |search| {
        let cancellation = Cancellation::new();
        let planner = search
            .budget(Budget::default().cancellation(cancellation.clone()))
            .build()
            .unwrap();
        let mut cx = planner.context();
        cx.set_context(equal(&[("Id", "$0"), ("Id", "Later(b)")]));
        let (plan, required) = (toy::parse(&cx, "Id(a)", &[]), sorted_rows(&cx, "x"));
        let mut cancel = |_: &Cx, event: &Event<'_>| {
            if matches!(event, Event::SetsMerged { .. }) {
                cancellation.cancel();
            }
        };
        let outcome = planner
            .run_with(
                &mut cx,
                plan,
                required,
                RunOptions::new().listener(&mut cancel),
            )
            .unwrap();
        assert_eq!(toy::show(&cx, outcome.plan()), "Sort:x(RowLeaf:a)");
        assert_eq!(outcome.stop(), Stop::Cancelled);
    });
}

#[test]
fn a_merge_alone_brings_a_parent_and_a_child_together() {
    for plan in ["[P(a), b]", "[b, P(a)]"] {
        each_search("see_child script_leaf", |search| {
            assert_eq!(
                run(search, equal(&[("b", "a")]), plan).seen(),
                ["P a", "P b"]
            );
        });
        each_search("see_subset script_leaf", |search| {
            let script = Script {
                orders: vec![("b", "x")],
                ..equal(&[("b", "a")])
            };
            assert_eq!(run(search, script, plan).seen(), ["P x"]);
        });
    }
}

#[test]
fn a_match_fires_once_although_a_merge_changes_its_digest() {
    each_search("see_child script_leaf", |search| {
        let report = run(search, equal(&[("b", "c"), ("c", "a")]), "[a, P(b)]");
        assert_eq!(report.seen(), ["P a", "P b", "P c"]);
        assert_eq!(report.calls("row_op P"), 1);
    });
}

#[test]
fn a_match_on_a_dropped_duplicate_yields_to_that_on_its_twin() {
    // The leaves come first in the queue, so `F(b)` is dropped while its match waits.
    let report = run(
        volcano(Driver::Iterative, &format!("script_leaf {ROWS}")),
        equal(&[("a", "b")]),
        "[F(a), F(b)]",
    );
    assert_eq!(report.calls("row_op F"), 1);
    assert_eq!(report.plan(), "[RowOp:F(RowLeaf:a), RowOp:F(RowLeaf:a)]");
}

#[test]
fn a_set_that_feeds_itself_still_gives_an_acyclic_plan() {
    each_search("script_op fuse", |search| {
        let report = run_sorted(search, equal(&[("Id", "$0")]), "Id(a)", "x");
        assert_eq!(
            (report.plan().as_str(), report.outcome().stop()),
            ("Sort:x(RowLeaf:a)", Stop::Complete)
        );
    });
    each_search("script_leaf script_op", |search| {
        let report = run(
            search,
            equal(&[("a", "G(F(a))"), ("F", "H($0)"), ("H", "$0")]),
            "F(a)",
        );
        assert_eq!(report.plan(), "RowLeaf:a");
        assert_eq!(report.log.merges, ["set#1 into set#0"]);
    });
}

#[test]
fn cached_answers_follow_a_node_into_its_new_set() {
    // `d` weighs 8 until it joins the set of `a`, which weighs 1. The invariants compare every
    // stored cost with a fresh one after each step.
    each_search("script_leaf", |search| {
        let price = |cx: &Cx, node: planner_runtime::AnyNode<'_>| {
            cost(
                node.inputs()
                    .iter()
                    .chain([&node.plan()])
                    .take(1)
                    .map(|&plan| cx.ask(plan, toy::Weight) as u32)
                    .sum(),
            )
        };
        let script = Script {
            price: Some(Box::new(price)),
            ..equal(&[("d", "e"), ("e", "a")])
        };
        assert_eq!(run(search, script, "[a, F(d)]").cost(), 4.0);
    });
}

#[test]
fn a_parent_whose_cost_rises_loses_to_its_rival() {
    // `F` costs its input's weight, which a merge raises from 1 to 32. `G` always costs 10.
    each_search("script_leaf script_op", |search| {
        let price =
            |cx: &Cx, node: planner_runtime::AnyNode<'_>| match cx.describe(node.plan()).as_str() {
                "RowOp:F" => cost(cx.ask(node.inputs()[0], toy::Weight) as u32),
                "RowOp:G" => cost(10),
                _ => cost(1),
            };
        let equal = equal(&[("F", "G($0)"), ("a", "a2"), ("a2", "a3"), ("a3", "f")]);
        let report = run(
            search,
            Script {
                price: Some(Box::new(price)),
                ..equal
            },
            "[f, F(a)]",
        );
        assert_eq!(report.cost(), 13.0, "{}", report.log.memo);
    });
}
