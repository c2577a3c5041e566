//! The rule-based planner.

use planner_runtime::{Cx, MatchOrder, Pass, Plan, Program, Stop, Traits};

use crate::harness::*;
use crate::toy::{self, Many, Op, Script, Weight};

const ORDERS: [MatchOrder; 4] = [
    MatchOrder::Arbitrary,
    MatchOrder::DepthFirst,
    MatchOrder::TopDown,
    MatchOrder::BottomUp,
];

#[test]
fn each_order_walks_its_own_way() {
    let calls = |order| {
        let script = equal(&[("F", "G($0)"), ("a", "b")]);
        let step = hep("script_leaf script_op script_pair see_child").order(order);
        let calls = run(planner(step), script, "J(F(a), c)").log.calls;
        calls
            .iter()
            .filter_map(|call| call.strip_prefix("script_")?.split(' ').nth(1))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(calls(MatchOrder::DepthFirst), "J F G a b G c J");
    assert_eq!(calls(MatchOrder::Arbitrary), "J F G a b G J c");
    assert_eq!(calls(MatchOrder::TopDown), "J F J G a G b c J");
    assert_eq!(calls(MatchOrder::BottomUp), "a b F G c J");
}

#[test]
fn a_match_limit_ends_a_step_and_a_subprogram_repeats_it() {
    let plan = |program: Program| run(planner(program), Script::default(), "A(B(C(D(a))))").plan();
    assert_eq!(plan(hep("fuse").limit(1).into()), "AB(C(D(a)))");
    assert_eq!(
        plan(hep("fuse").limit(2).order(MatchOrder::BottomUp).into()),
        "A(BCD(a))"
    );
    assert_eq!(plan(Program::new().repeat(hep("fuse").limit(1))), "ABCD(a)");
}

#[test]
fn a_group_runs_to_one_fixpoint_and_steps_run_once_each() {
    let plan = |program: Program| {
        run(
            planner(program),
            equal(&[("a", "F(b)"), ("F", "c"), ("c", "d")]),
            "a",
        )
        .plan()
    };
    assert_eq!(plan(hep("script_leaf script_op").into()), "d");
    assert_eq!(
        plan(
            Program::new()
                .then(hep("script_leaf"))
                .then(hep("script_op"))
        ),
        "c"
    );
}

#[test]
fn a_later_step_tries_its_rules_again_as_state_may_have_changed() {
    let program = Program::from(hep("see_child")).then(hep("see_child"));
    let report = run(planner(program), Script::default(), "F(a)");
    assert_eq!(report.outcome().rule_calls(), 2);
}

#[test]
fn the_cheapest_of_several_results_replaces_the_match() {
    let script = Script {
        costs: vec![("b", cost(3)), ("c", cost(2))],
        ..equal(&[("a", "b"), ("a", "c"), ("a", "F(b)")])
    };
    assert_eq!(run(planner(hep("script_leaf")), script, "a").plan(), "c");
}

#[test]
fn a_shared_step_touches_only_what_is_used_twice() {
    let report = run(
        planner(hep("script_op").shared()),
        equal(&[("F", "G($0)")]),
        "[F(a), F(b), H(F(a))]",
    );
    assert_eq!(report.plan(), "[G(a), F(b), H(G(a))]");
}

#[test]
fn rule_attempts_grow_linearly_with_the_width_of_a_union() {
    for order in ORDERS {
        let calls = |width: usize| {
            let branch = |cx: &Cx, at| toy::parse(cx, &format!("F{at}(G(H(a)))"), &[]);
            let wide = |cx: &Cx| {
                (
                    cx.add(Many::new(), (0..width).map(|at| branch(cx, at))),
                    Traits::NONE,
                )
            };
            run_prepared(
                planner(hep("fuse script_op drop_nil").order(order)),
                Script::default(),
                wide,
            )
            .log
            .calls
            .len()
        };
        assert!(
            calls(400) <= 10 * calls(40) && calls(40) <= 4 * 40,
            "{order:?}"
        );
    }
}

#[test]
fn twins_are_shared_and_no_cycle_forms() {
    for order in ORDERS {
        let step = || planner(hep("script_leaf script_op").order(order));
        let twins = run(step(), equal(&[("b", "a")]), "J(F(a), F(b))");
        assert_eq!(
            (
                twins.plan().as_str(),
                twins.cx.post_order(twins.outcome().plan()).len()
            ),
            ("J(F(a), F(a))", 3)
        );

        let own_parent = run(step(), equal(&[("a", "F(a)")]), "F(a)");
        assert_eq!(
            (own_parent.plan().as_str(), own_parent.outcome().stop()),
            ("F(a)", Stop::Complete)
        );

        let discarded = run(
            step(),
            equal(&[("G", "H($0)"), ("b", "G(a)")]),
            "J(G(a), b)",
        );
        assert_eq!(
            (discarded.plan().as_str(), discarded.calls("script_op G")),
            ("J(H(a), H(a))", 1)
        );
    }
}

#[test]
fn garbage_is_no_parent_and_a_second_root_starts_afresh() {
    let program = Program::new()
        .then(hep("script_pair"))
        .then(hep("script_op").shared());
    let planner = planner(program).build().unwrap();
    let mut cx = planner.context();
    cx.set_context(equal(&[("J", "$0"), ("F", "G($0)")]));
    for (plan, wanted) in [
        ("J(F(a), F(a))", "F(a)"),
        ("K(F(a), F(a))", "K(G(a), G(a))"),
    ] {
        let plan = toy::parse(&cx, plan, &[]);
        let outcome = planner.run(&mut cx, plan, Traits::NONE).unwrap();
        assert_eq!(toy::show(&cx, outcome.plan()), wanted);
    }
}

#[test]
fn metadata_follows_a_replaced_input() {
    let weigh = Pass::new("weigh", |cx: &Cx, plan: Plan| {
        (cx.ask(plan, Weight) == 1).then_some(plan)
    });
    let report = run(
        planner(Program::new().then(weigh).then(hep("script_leaf"))),
        equal(&[("a", "c")]),
        "F(G(a))",
    );
    assert_eq!(report.cx.ask(report.outcome().plan(), Weight), 4);
}

rule_macros::rules! {
    use crate::toy;

    rewrite count_down: Op(x) { name } let next = predecessor(name) => Op(x) { name: next }
}

fn predecessor(_: &Cx, name: &str) -> Option<String> {
    Some(name.parse::<u32>().ok()?.checked_sub(1)?.to_string())
}

#[test]
fn garbage_is_collected_in_a_long_step() {
    let planner = planner(planner_runtime::Hep::new(&RULES)).build().unwrap();
    let mut cx = planner.context();
    let branch = |at: u32| {
        cx.add(
            Op::new((150 + at % 2).to_string()),
            [toy::parse(&cx, &format!("a{at}"), &[])],
        )
    };
    let input = cx.add(Many::new(), (0..2000).map(branch));
    let outcome = planner.run(&mut cx, input, Traits::NONE).unwrap();
    assert_eq!(
        (outcome.stop(), outcome.times_fired("count_down")),
        (Stop::Complete, 301_000)
    );

    let wanted: Vec<_> = (0..2000).map(|at| format!("0(a{at})")).collect();
    assert_eq!(
        toy::show(&cx, outcome.plan()),
        format!("[{}]", wanted.join(", "))
    );
    assert!(
        toy::show(&cx, input).starts_with("[150(a0), 151(a1)"),
        "the input plan outlives the collection"
    );
    let nodes: usize = format!("{:?}", toy::parse(&cx, "new", &[]))["node#".len()..]
        .parse()
        .unwrap();
    assert!(nodes < 150_000, "{nodes} nodes remain");
}
