//! Rules with one guard or literal field changed.

use planner_runtime::{Cx, Mutation, Rule};

use crate::algebra::{JoinKind, filter, join, scan};
use crate::hep;
use crate::scalars::{Select, atom};

rule_macros::rules! {
    use crate::algebra
    use crate::scalars

    rewrite guarded:
        Filter(j @ Join(_, _) { kind: _kind @ (Inner | Left) }) { predicate }
        if !predicate.is_empty() && predicate.len() < 3
        #[profit] if !predicate.contains(0)
        => j
    rewrite choices: Join(l, _) { #[profit] kind: Semi } | Limit(l) { fetch: Some(0) } => l
    rewrite flag: Atom() { name: ZED } => Atom() { name: letter() }
}

const ZED: char = 'z';

fn letter(_: &Cx) -> char {
    'y'
}

fn fires(rule: &'static Rule, kind: JoinKind, predicate: &[i32]) -> bool {
    hep(rule, |cx| filter(cx, predicate, join(cx, kind))).starts_with("Join")
}

#[test]
fn mutants_say_what_they_change() {
    let mutants = GUARDED.mutants();
    let listed: Vec<_> = mutants
        .iter()
        .map(|mutant| {
            (
                mutant.mutation(),
                mutant.text(),
                mutant.line() - GUARDED.line(),
                mutant.is_for_profit(),
            )
        })
        .collect();
    assert_eq!(
        listed,
        [
            (
                Mutation::DropField,
                "kind: _kind @ (Inner | Left)",
                1,
                false
            ),
            (Mutation::DropGuard, "!predicate.is_empty()", 2, false),
            (Mutation::NegateGuard, "!predicate.is_empty()", 2, false),
            (Mutation::DropGuard, "predicate.len() < 3", 2, false),
            (Mutation::NegateGuard, "predicate.len() < 3", 2, false),
            (Mutation::DropGuard, "!predicate.contains(0)", 3, true),
            (Mutation::NegateGuard, "!predicate.contains(0)", 3, true),
        ]
    );
    assert_eq!(mutants[1].column(), 12);
    assert!(mutants[0].rule().source().contains("{ kind: _kind })"));
    assert!(
        mutants[4]
            .rule()
            .source()
            .contains("&& !(predicate.len() < 3)")
    );
    assert!(std::ptr::eq(mutants, GUARDED.mutants()));
}

#[test]
fn each_mutant_changes_only_its_own_check() {
    let cases: [(_, &[i32]); 5] = [
        (JoinKind::Inner, &[1]),
        (JoinKind::Semi, &[1]),
        (JoinKind::Inner, &[]),
        (JoinKind::Inner, &[1, 2, 3]),
        (JoinKind::Inner, &[0]),
    ];
    let fired = |rule| -> Vec<usize> {
        (0..cases.len())
            .filter(|&at| fires(rule, cases[at].0, cases[at].1))
            .collect()
    };
    assert_eq!(fired(&GUARDED), [0]);
    let each: Vec<_> = GUARDED
        .mutants()
        .iter()
        .map(|mutant| fired(mutant.rule()))
        .collect();
    assert_eq!(
        each,
        [&[0, 1][..], &[0, 2], &[2], &[0, 3], &[3], &[0, 4], &[4]]
    );
}

#[test]
fn fields_of_alternatives_and_of_expressions_are_dropped() {
    let [kind, fetch] = CHOICES.mutants() else {
        panic!("two fields are literal")
    };
    assert!(kind.is_for_profit() && !fetch.is_for_profit());
    assert_eq!(hep(kind.rule(), |cx| join(cx, JoinKind::Left)), "a");
    assert_eq!(
        hep(fetch.rule(), |cx| join(cx, JoinKind::Left)),
        "Join{Left}(a b)"
    );

    let select =
        |rule: &'static Rule| hep(rule, |cx| cx.add(Select::new(atom('a')), [scan(cx, "t")]));
    assert_eq!(select(&FLAG), "Select{a}(t)");
    assert_eq!(select(FLAG.mutants()[0].rule()), "Select{y}(t)");
}
