//! What patterns and clauses match.

use planner_runtime::{Cx, Node, Plan};

use crate::algebra::*;
use crate::hep;

rule_macros::rules! {
    use crate::algebra;

    Filter(Join(_, _)) => push_filter

    rewrite outer_to_left: Join(l, _) { kind: Left | Semi } => l
    rewrite drop_empty: u @ Union(before.., Values { rows: [] }, after..) { all: true }
        if has_other_branches(u)
        => u(before.., after..)
    rewrite last_empty: Union(first, .., Values() { rows: [] }) => first
    rewrite inner_empty: u @ Union(first, a.., Values(), b.., last) => u(last, b.., a.., first)
    rewrite any_input: Union(_, before.., x, ..) if is_named(x, "c") => Except(before..) { all: false }
    rewrite either_side: Join(Values(), other) | Join(other, Values()) { kind: Left } => other
    rewrite either_class: op @ (Filter(Limit(x)) { predicate: [] } | Limit(Limit(x)) { fetch: None }) => op(x)
    rewrite few: Limit(x) { fetch: Some(n @ (1 | 2)) } if n != 2 => x
    rewrite by_name: Filter(Scan() { table: "a" | "b" }) { predicate } if !predicate.is_empty() => Values() { rows: predicate }
    rewrite pick: Pick(l, r) { side, type: (0, swap) } if side == Second if !swap => Join(r, l) { kind: Inner }
    rewrite set_op: s @ (Union(x) | Except(x, _)) => unwrap_set_op
}

fn push_filter(cx: &Cx, m: &PushFilterMatch) -> Plan {
    m.join.with_inputs([
        filter(cx, &m.filter.predicate, m.join.input(0)),
        m.join.input(1),
    ])
}

fn has_other_branches(_: &Cx, union: &Node<Union>) -> bool {
    union.inputs().len() > 1
}

fn is_named(cx: &Cx, plan: &Plan, name: &str) -> bool {
    *plan == scan(cx, name)
}

fn unwrap_set_op(_: &Cx, m: &SetOpMatch) -> Option<Plan> {
    m.s.all.then_some(m.x)
}

#[test]
fn the_shortest_rule_gets_a_typed_match() {
    assert_eq!(
        hep(&PUSH_FILTER, |cx| filter(
            cx,
            &[1],
            join(cx, JoinKind::Inner)
        )),
        "Join{Inner}(Filter{[1]}(a) b)"
    );
    assert!(!PUSH_FILTER.is_declarative() && DROP_EMPTY.is_declarative());
    assert_eq!(
        (PUSH_FILTER.name(), PUSH_FILTER.source()),
        ("push_filter", "Filter(Join(_, _)) => push_filter")
    );
    assert_eq!(
        include_str!("patterns.rs")
            .lines()
            .nth(PUSH_FILTER.line() as usize - 1)
            .map(str::trim),
        Some(PUSH_FILTER.source())
    );
}

#[test]
fn enum_alternatives() {
    assert_eq!(hep(&OUTER_TO_LEFT, |cx| join(cx, JoinKind::Semi)), "a");
    assert_eq!(
        hep(&OUTER_TO_LEFT, |cx| join(cx, JoinKind::Inner)),
        "Join{Inner}(a b)"
    );
}

#[test]
fn a_child_matches_at_every_position() {
    assert_eq!(
        hep(&DROP_EMPTY, |cx| union(cx, "- a - b -")),
        "Union{true}(a b)"
    );
    assert_eq!(
        hep(&DROP_EMPTY, |cx| union(cx, "- -")),
        "Union{true}(Values{[]})"
    );
}

#[test]
fn fixed_inputs_stand_around_rests() {
    assert_eq!(hep(&LAST_EMPTY, |cx| union(cx, "a b -")), "a");
    assert_eq!(
        hep(&LAST_EMPTY, |cx| union(cx, "a - b")),
        "Union{true}(a Values{[]} b)"
    );
    assert_eq!(
        hep(&LAST_EMPTY, |cx| union(cx, "-")),
        "Union{true}(Values{[]})"
    );
    assert_eq!(
        hep(&INNER_EMPTY, |cx| union(cx, "a b - c d e")),
        "Union{true}(e c d b a)"
    );
    assert_eq!(
        hep(&INNER_EMPTY, |cx| union(cx, "- a -")),
        "Union{true}(Values{[]} a Values{[]})"
    );
}

#[test]
fn a_binding_between_rests_tries_every_position() {
    assert_eq!(
        hep(&ANY_INPUT, |cx| union(cx, "c a b c d")),
        "Except{false}(a b)"
    );
}

#[test]
fn alternatives_keep_their_own_positions_and_fields() {
    let with = |kind, empty_first| {
        hep(&EITHER_SIDE, |cx| {
            let (a, none) = (scan(cx, "a"), empty(cx));
            cx.add(
                Join::new(kind),
                if empty_first { [none, a] } else { [a, none] },
            )
        })
    };
    assert_eq!(
        [with(JoinKind::Inner, true), with(JoinKind::Left, false)],
        ["a", "a"]
    );
    assert_eq!(with(JoinKind::Inner, false), "Join{Inner}(a Values{[]})");
}

#[test]
fn alternatives_of_unrelated_classes_are_rebuilt() {
    let limit = |cx: &Cx, fetch, input| cx.add(Limit::new(fetch), [input]);
    assert_eq!(
        hep(&EITHER_CLASS, |cx| filter(
            cx,
            &[],
            limit(cx, Some(1), scan(cx, "a"))
        )),
        "Filter{[]}(a)"
    );
    assert_eq!(
        hep(&EITHER_CLASS, |cx| limit(
            cx,
            None,
            limit(cx, Some(1), scan(cx, "a"))
        )),
        "Limit{None}(a)"
    );
    assert_eq!(
        hep(&EITHER_CLASS, |cx| filter(
            cx,
            &[1],
            limit(cx, None, scan(cx, "a"))
        )),
        "Filter{[1]}(Limit{None}(a))"
    );
}

#[test]
fn values_match_literals_variants_and_tuples() {
    let limited = |fetch| hep(&FEW, |cx| cx.add(Limit::new(fetch), [scan(cx, "a")]));
    assert_eq!(
        [limited(Some(1)), limited(Some(2)), limited(Some(3))],
        ["a", "Limit{Some(2)}(a)", "Limit{Some(3)}(a)"]
    );
    let named =
        |table, predicate: &[i32]| hep(&BY_NAME, |cx| filter(cx, predicate, scan(cx, table)));
    assert_eq!(
        [named("b", &[7]), named("c", &[7]), named("a", &[])],
        ["Values{[7]}", "Filter{[7]}(c)", "Filter{[]}(a)"]
    );
    let picked = |side, ty| {
        hep(&PICK, |cx| {
            cx.add(Pick::new(side, ty), [scan(cx, "a"), scan(cx, "b")])
        })
    };
    assert_eq!(picked(Side::Second, (0, false)), "Join{Inner}(b a)");
    for (side, ty) in [
        (Side::First, (0, false)),
        (Side::Second, (1, false)),
        (Side::Second, (0, true)),
    ] {
        assert!(picked(side, ty).starts_with("Pick"));
    }
}

#[test]
fn a_typed_match_of_alternatives_has_their_common_class() {
    assert_eq!(
        hep(&SET_OP, |cx| cx
            .add(Except::new(true), [union(cx, "a"), scan(cx, "b")])),
        "a"
    );
    assert_eq!(hep(&SET_OP, |cx| union(cx, "a b")), "Union{true}(a b)");
}
