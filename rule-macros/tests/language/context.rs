//! Scalar rules that know the operator around them.

use planner_runtime::{Cx, Plan, Rule};

use crate::algebra::{Scan, scan};
use crate::hep;
use crate::scalars::{Reject, Select, Term, and, atom, not};

rule_macros::rules! {
    use crate::scalars

    logical Mark(input) { #[condition] on: Term, test: Term }

    rewrite known:
        a @ Atom() { name } in Select(input) | Reject(input)
        if is_table(name, input)
        => a { name: name.to_ascii_uppercase() }
    rewrite loosen: Not(x) in condition of Mark => x
    rewrite refuse: Not(x) in Select => fail(x)?
}

fn is_table(cx: &Cx, name: &char, input: &Plan) -> bool {
    cx.get::<Scan>(*input)
        .is_some_and(|scan| scan.table == name.to_string())
}

fn fail(_: &Cx, _: &Term) -> Result<Term, String> {
    Err("no".to_owned())
}

fn selected(rule: &'static Rule, table: &str) -> String {
    let condition = and([atom('a'), not(and([atom('a'), atom('b')]))]);
    hep(rule, |cx| cx.add(Select::new(condition), [scan(cx, table)]))
}

#[test]
fn the_rule_sees_the_input_at_every_depth() {
    assert_eq!(selected(&KNOWN, "a"), "Select{&[A, ![&[A, b]]]}(a)");
    assert_eq!(selected(&KNOWN, "b"), "Select{&[a, ![&[a, B]]]}(b)");
}

#[test]
fn one_expression_may_fare_differently_in_two_operators() {
    let stacked = |cx: &Cx| {
        let below = cx.add(Reject::new(not(atom('a'))), [scan(cx, "a")]);
        cx.add(Reject::new(not(atom('a'))), [below])
    };
    assert_eq!(hep(&KNOWN, stacked), "Reject{![a]}(Reject{![A]}(a))");
}

#[test]
fn a_condition_is_a_marked_field_or_what_that_passes_on() {
    let marked = |on| {
        hep(&LOOSEN, |cx| {
            cx.add(Mark::new(on, not(atom('z'))), [scan(cx, "t")])
        })
    };
    assert_eq!(
        marked(and([not(atom('a')), and([not(atom('b'))])])),
        "Mark{&[a, &[b]] ![z]}(t)"
    );
    assert_eq!(
        marked(Term('f', vec![not(atom('a'))])),
        "Mark{f[![a]] ![z]}(t)"
    );
}

#[test]
fn an_error_names_the_rule() {
    assert!(selected(&REFUSE, "t").contains("`refuse`"));
}
