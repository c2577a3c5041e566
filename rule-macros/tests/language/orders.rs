//! `either` and `by_order`.

use planner_runtime::{Cx, Hep, Plan, Planner, Rule, Traits};

use crate::algebra::{Join, JoinKind, empty, filter, join, scan};
use crate::hep;
use crate::scalars::{Select, and, atom, not};

rule_macros::rules! {
    use crate::algebra
    use crate::scalars

    rewrite pull_left | pull_right:
        j @ Join(either(f @ Filter(x), other)) { kind: by_order(Inner | Left, Inner) }
        => f(j(either(x, other)))
    rewrite drop_side: Join(either(Filter(Values()), other @ Scan())) => other
    rewrite mark: Join(either(Values(), x)) => Filter(x) { predicate: [by_order(1, 2)] }
    rewrite cancel: And(either(a, Not(b))) if a == b => a
    explore each_side: Join(either(a, _)) => a

    set only_left { self, without pull_right }
}

/// The words are free for helpers in a rule that has one order.
mod released {
    use planner_runtime::{Cx, Plan};

    rule_macros::rules! {
        use crate::algebra

        rewrite pick: Join(l, r) => Limit(either(l, r)) { fetch: None }
    }

    fn either(_: &Cx, _: &Plan, second: &Plan) -> Plan {
        *second
    }
}

fn joined(rule: &'static Rule, kind: JoinKind, side: usize, input: fn(&Cx) -> Plan) -> String {
    hep(rule, |cx| {
        let mut inputs = [scan(cx, "t"); 2];
        inputs[side] = input(cx);
        cx.add(Join::new(kind), inputs)
    })
}

#[test]
fn two_names_make_two_rules() {
    let filtered = |cx: &Cx| filter(cx, &[1], scan(cx, "f"));
    assert_eq!(
        joined(&PULL_LEFT, JoinKind::Left, 0, filtered),
        "Filter{[1]}(Join{Left}(f t))"
    );
    assert_eq!(
        joined(&PULL_RIGHT, JoinKind::Inner, 1, filtered),
        "Filter{[1]}(Join{Inner}(t f))"
    );
    assert!(joined(&PULL_RIGHT, JoinKind::Left, 1, filtered).starts_with("Join"));
    assert!(joined(&PULL_RIGHT, JoinKind::Inner, 0, filtered).starts_with("Join"));
    assert!(joined(&PULL_LEFT, JoinKind::Inner, 1, filtered).starts_with("Join"));
    let names: Vec<_> = ONLY_LEFT.iter().map(Rule::name).collect();
    assert_eq!(
        (names[..2].to_vec(), PULL_RIGHT.name()),
        (vec!["pull_left", "drop_side"], "pull_right")
    );
}

#[test]
fn one_name_matches_both_orders() {
    for side in [0, 1] {
        assert_eq!(
            joined(&DROP_SIDE, JoinKind::Inner, side, |cx| filter(
                cx,
                &[],
                empty(cx)
            )),
            "t"
        );
        assert_eq!(
            joined(&MARK, JoinKind::Inner, side, empty),
            format!("Filter{{[{}]}}(t)", side + 1)
        );
        let mut terms = [atom('a'), not(atom('a'))];
        terms.rotate_left(side);
        assert_eq!(
            hep(&CANCEL, |cx| cx
                .add(Select::new(and(terms)), [scan(cx, "t")])),
            "Select{a}(t)"
        );
    }
}

#[test]
fn an_explore_rule_gives_the_results_of_both_orders() {
    struct Results(usize);

    impl planner_runtime::Listener for Results {
        fn event(&mut self, _: &Cx, event: &planner_runtime::Event<'_>) {
            if let planner_runtime::Event::RuleFired { results, .. } = event {
                self.0 += results.len();
            }
        }
    }

    let planner = Planner::builder(Hep::new(&EACH_SIDE)).build().unwrap();
    let (mut cx, mut results) = (planner.context(), Results(0));
    let plan = join(&cx, JoinKind::Inner);
    planner
        .run_with(
            &mut cx,
            plan,
            Traits::NONE,
            planner_runtime::RunOptions::new().listener(&mut results),
        )
        .unwrap();
    assert_eq!(results.0, 2);
}

#[test]
fn a_helper_may_be_named_either() {
    assert_eq!(
        hep(&released::PICK, |cx| join(cx, JoinKind::Inner)),
        "Limit{None}(b)"
    );
}
