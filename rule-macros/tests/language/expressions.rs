//! Operators, methods with arguments, and `let`.

use std::collections::BTreeSet;

use planner_runtime::{Cx, Rule};

use crate::algebra::{JoinKind, filter, join, scan};
use crate::hep;

rule_macros::rules! {
    use crate::algebra

    logical Range(input) { offset: u64, fetch: u64 }
    logical Keys(input) { keys: BTreeSet<u8>, all: BTreeSet<u8>, first: u8 }

    rewrite precedence:
        Range(x) { offset, fetch }
        if offset < 10 && (fetch >= 5 || fetch == 1) && !(offset > fetch)
        => Limit(x) { fetch: Some(1 + offset * 2 - fetch / 2 % 4) }
    rewrite sum: Range(x) { offset, fetch } let end = offset + fetch => Limit(x) { fetch: Some(end) }
    rewrite ratio: Range(x) { offset, fetch } if !(offset / fetch > 1) => x
    rewrite least: r @ Range(x) { offset } => Limit(x) { fetch: Some(offset.min(r.fetch).max(2)) }
    rewrite subset: Keys(x) { keys, all, first } if keys.is_subset(all) && all.len() <= 3 && first.pow(2) != 4 => x
    rewrite contains: Filter(x) { predicate } for n in predicate if n > 0 && predicate.contains(-n) && !predicate.contains(0) => x
    rewrite prefix: Scan() { table } if table.starts_with("tmp") || "old" == table => Values() { rows: [] }
    rewrite kind: j @ Join(l, _) if j.kind != Inner && j.kind < Semi => l
    rewrite always:
        Filter(x) { predicate }
        let (low, high) = bounds(predicate)
        let count = predicate.len()
        let first = predicate.first()
        if count > 2 && first > low
        => Filter(x) { predicate: [low, high] }
    rewrite choice:
        Range(x) { offset, fetch }
        => if fetch == 0 then x
            else if offset > 0 then Limit(x) { fetch: if fetch > 9 then None else Some(fetch - 1) }
            else Filter(x) { predicate: if fetch > 9 then [] else [1] }
    rewrite arms:
        Range(x) { offset } if offset > 5 => x
    else Range(x) { fetch } if fetch > 5 => Limit(x) { fetch: Some(fetch) }
    else f @ Filter(_) { predicate } if predicate.is_empty() => f { predicate: [predicate..] }
    else Filter(x) { predicate: [] } => x
    rewrite estimate: Filter(x) { predicate } if rows(predicate) * 0.5 > 1.0 => x
}

fn bounds(_: &Cx, numbers: &[i32]) -> (i32, i32) {
    numbers
        .iter()
        .fold((i32::MAX, i32::MIN), |(low, high), &n| {
            (low.min(n), high.max(n))
        })
}

fn rows(_: &Cx, numbers: &[i32]) -> f64 {
    numbers.len() as f64
}

fn ranged(rule: &'static Rule, offset: u64, fetch: u64) -> String {
    hep(rule, |cx| {
        cx.add(Range::new(offset, fetch), [scan(cx, "t")])
    })
}

fn filtered(rule: &'static Rule, predicate: &[i32]) -> String {
    hep(rule, |cx| filter(cx, predicate, scan(cx, "t")))
}

#[test]
fn operators_bind_as_in_rust() {
    assert_eq!(ranged(&PRECEDENCE, 3, 10), "Limit{Some(6)}(t)");
    assert_eq!(ranged(&PRECEDENCE, 1, 1), "Limit{Some(3)}(t)");
    for (offset, fetch) in [(10, 20), (1, 2), (9, 5)] {
        assert!(ranged(&PRECEDENCE, offset, fetch).starts_with("Range"));
    }
    assert_eq!(filtered(&ESTIMATE, &[1, 2, 3]), "t");
    assert_eq!(filtered(&ESTIMATE, &[1, 2]), "Filter{[1, 2]}(t)");
    assert_eq!(hep(&KIND, |cx| join(cx, JoinKind::Left)), "a");
    assert_eq!(hep(&KIND, |cx| join(cx, JoinKind::Semi)), "Join{Semi}(a b)");
}

#[test]
fn a_rule_whose_arithmetic_fails_does_not_fire() {
    assert_eq!(ranged(&SUM, 2, 3), "Limit{Some(5)}(t)");
    assert!(ranged(&SUM, 2, u64::MAX).starts_with("Range"));
    assert_eq!(ranged(&RATIO, 1, 1), "t");
    assert_eq!(ranged(&RATIO, 1, 0), "Range{1 0}(t)");
    assert_eq!(ranged(&PRECEDENCE, 0, 6), "Range{0 6}(t)");
}

#[test]
fn methods_take_arguments_by_value_or_by_reference() {
    assert_eq!(ranged(&LEAST, 7, 5), "Limit{Some(5)}(t)");
    assert_eq!(ranged(&LEAST, 1, 5), "Limit{Some(2)}(t)");
    let keys = |key| {
        hep(&SUBSET, |cx| {
            cx.add(Keys::new([key].into(), [1, 2].into(), 1), [scan(cx, "t")])
        })
    };
    assert_eq!(keys(2), "t");
    assert!(keys(3).starts_with("Keys"));
    assert_eq!(filtered(&CONTAINS, &[1, -2, 2]), "t");
    assert_eq!(filtered(&CONTAINS, &[1, -2]), "Filter{[1, -2]}(t)");
    let scans = ["tmp1", "old", "t"].map(|table| hep(&PREFIX, |cx| scan(cx, table)));
    assert_eq!(scans, ["Values{[]}", "Values{[]}", "t"]);
}

#[test]
fn let_fails_only_on_none() {
    assert_eq!(filtered(&ALWAYS, &[5, 9, 1]), "Filter{[1, 9]}(t)");
    assert_eq!(filtered(&ALWAYS, &[1, 9, 5]), "Filter{[1, 9, 5]}(t)");
    assert_eq!(filtered(&ALWAYS, &[]), "Filter{[]}(t)");
}

#[test]
fn only_the_chosen_branch_is_computed() {
    let chosen = [(1, 0), (1, 4), (1, 10), (0, 1), (0, 10)]
        .map(|(offset, fetch)| ranged(&CHOICE, offset, fetch));
    assert_eq!(
        chosen,
        [
            "t",
            "Limit{Some(3)}(t)",
            "Limit{None}(t)",
            "Filter{[1]}(t)",
            "Filter{[]}(t)"
        ]
    );
}

#[test]
fn the_first_arm_with_a_change_wins() {
    assert_eq!(ranged(&ARMS, 6, 6), "t");
    assert_eq!(ranged(&ARMS, 0, 6), "Limit{Some(6)}(t)");
    assert_eq!(ranged(&ARMS, 0, 0), "Range{0 0}(t)");
    assert_eq!(filtered(&ARMS, &[]), "t");
    assert_eq!(ranged(ARMS.mutants()[2].rule(), 0, 0), "Limit{Some(0)}(t)");
}
