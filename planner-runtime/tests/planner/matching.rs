//! What patterns bind, in the memo and in Hep.

use planner_runtime::{Driver, Mismatch, Providers};

use crate::harness::*;
use crate::toy::{Leaf, Script};

#[test]
fn a_late_node_that_more_than_satisfies_a_parent_matches_it_and_lowers_its_cost() {
    each_search("merge_pair see_left script_leaf", |search| {
        let script = Script {
            orders: vec![("a3", "xy")],
            merges: vec![("J", "x", "")],
            costs: vec![("RowPair:J", cost(50)), ("Sort:x", cost(9))],
            ..equal(&[("a", "a2"), ("a2", "a3")])
        };
        let report = run(search, script, "J(a, b)");
        assert_eq!(report.plan(), "MergePair:J:x(RowLeaf:a3:xy, RowLeaf:b)");
        assert_eq!(report.seen(), ["J xy"]);
    });
}

#[test]
fn a_node_binds_only_on_the_side_that_it_satisfies() {
    each_search("merge_pair see_left see_right", |search| {
        let script = Script {
            orders: vec![("a", "x")],
            merges: vec![("J", "x", "y")],
            ..Script::default()
        };
        let report = run(search, script, "J(a, a)");
        assert_eq!(report.calls("see_left MergePair:J:x RowLeaf:a:x"), 1);
        assert_eq!(report.seen(), ["J x"]);
    });
}

#[test]
fn a_parent_with_too_few_inputs_is_no_match() {
    each_search("see_third", |search| {
        assert_eq!(
            run(search, Script::default(), "J([a, b], [c, d, e, f])").seen(),
            ["e e"]
        );
    });
    assert_eq!(
        run(
            planner(hep("see_third")),
            Script::default(),
            "J([a, b], [c, d, e])"
        )
        .seen(),
        ["e e"]
    );
}

#[test]
fn a_child_at_any_position_is_found_whenever_it_arrives() {
    for (plan, wanted) in [
        ("[a, nil, c]", "a c"),
        ("[a, b, nil]", "a b"),
        ("[a, late, c]", "a c"),
        ("[a, b, late]", "a b"),
    ] {
        let leaves: Vec<_> = wanted.split(' ').collect();
        each_search("drop_nil script_leaf", |search| {
            let report = run(search, equal(&[("late", "nil")]), plan);
            assert_eq!(
                report.plan(),
                format!("[RowLeaf:{}]", leaves.join(", RowLeaf:"))
            );
        });
        let report = run(
            planner(hep("drop_nil script_leaf")),
            equal(&[("late", "nil")]),
            plan,
        );
        assert_eq!(report.plan(), format!("[{}]", leaves.join(", ")));
    }
}

#[test]
fn a_subset_operand_fires_when_a_required_subset_is_first_delivered() {
    each_search("see_subset script_leaf", |search| {
        let script = Script {
            orders: vec![("a3", "x")],
            ..equal(&[("a", "a2"), ("a2", "a3")])
        };
        assert_eq!(run_sorted(search, script, "P(a)", "x").seen(), ["P x"]);
    });
    each_search("see_subset", |search| {
        assert!(
            run_sorted(search, Script::default(), "P(a)", "x")
                .seen()
                .is_empty()
        );
    });
}

#[test]
fn fields_decide_identity_and_a_wrong_result_names_its_rule_and_field() {
    let report = run(
        volcano(Driver::TopDown, ROWS),
        Script::default(),
        "[F(a), F(a), G(a)]",
    );
    assert_eq!((report.members("F"), report.members("G")), (1, 1));

    let typed = |providers: &mut Providers| {
        providers.on::<Mismatch, Leaf>(|cx, leaf, other| {
            let same = cx.get::<Leaf>(other.0)?.name[..1] == leaf.name[..1];
            (!same).then(|| "field `name` has another type".to_owned())
        });
    };
    for builder in [
        volcano(Driver::TopDown, &format!("script_leaf {ROWS}")),
        planner(hep("script_leaf")),
    ] {
        let error = run(
            builder.provider(typed),
            equal(&[("a", "a2"), ("a2", "b")]),
            "a",
        )
        .error();
        assert!(error.starts_with("rule `script_leaf` ("), "{error}");
        assert!(
            error.ends_with("failed: field `name` has another type"),
            "{error}"
        );
    }
}

#[test]
fn the_declared_kind_decides_what_a_rule_binds_and_when_it_runs() {
    each_search("see_child", |search| {
        assert_eq!(run(search, Script::default(), "P(a)").seen(), ["P a"])
    });

    let search = volcano(Driver::TopDown, &format!("{ROWS} commute associate"));
    let calls = run(search, Script::default(), "J(J(a, b), c)").log.calls;
    let first_implementation = calls
        .iter()
        .position(|call| call.starts_with("row_"))
        .unwrap();
    assert_eq!(
        calls.iter().rposition(|call| !call.starts_with("row_")),
        Some(first_implementation - 1)
    );
}

#[test]
fn a_rule_fired_twice_adds_nothing() {
    each_search("commute", |search| {
        let report = run(search, Script::default(), "J(a, b)");
        assert_eq!((report.calls("commute J"), report.members("J")), (2, 2));
    });
}
