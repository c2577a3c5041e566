//! List patterns, patterns inside elements, and lists in results.

use planner_runtime::{Cx, Plan, Rule};

use crate::algebra::{filter, scan};
use crate::hep;
use crate::scalars::{Select, Term, and, atom, not};

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Call {
    name: String,
    args: Vec<Term>,
    distinct: bool,
}

rule_macros::rules! {
    use crate::algebra
    use crate::scalars

    logical Where(input) { conditions: Vec<Term> }
    logical Output(input) { items: Vec<(u8, Term)> }
    logical Group(input) { calls: Vec<(u8, Call)> }

    rewrite only_one: Filter(x) { predicate: [n] } => Limit(x) { fetch: Some(widened(n)) }
    rewrite zero_first: f @ Filter(_) { predicate: [0, rest..] } => f { predicate: rest }
    rewrite zero_last: f @ Filter(_) { predicate: [rest.., 0] } => f { predicate: [9, rest..] }
    rewrite doubled: f @ Filter(_) { predicate: [before.., n, after..] } if n < 3 => f { predicate: [before.., n * 2, after..] }
    rewrite opposites: f @ Filter(_) { predicate: [any a, any b, others..] } if a == -b => f { predicate: others }
    rewrite short: Filter(x) { predicate: [] | [1] | [_, 1] } => x
    rewrite sorted_ends: f @ Filter(_) { predicate } let [low, .., high] = sorted(predicate) => f { predicate: [low, high] }
    rewrite named: f @ Filter(_) { predicate: all @ [7, ..] } => f { predicate: [0, all..] }

    rewrite split: Where(x) { conditions: [any Not(a), others..] } => Where(Reject(x) { condition: a }) { conditions: others }
    rewrite negate_all: Reject(Where(x) { conditions }) { condition } => Where(x) { conditions: [Not(conditions).., condition] }
    rewrite strip: o @ Output(_) { items: [before.., (id, Not(e) | And(e)), after..] } => o { items: [before.., (id, e), after..] }
    rewrite plain_min:
        g @ Group(_) { calls: [(id, call @ Call { name: "min", args: [Not(arg)], distinct: true })] }
        => g { calls: [(id, call { name: "max", args: [arg], distinct: false })] }
    rewrite absorb: And(any a, any Not(b), others..) if a == b => And(others..)
    rewrite lower_one: And(before.., a @ Atom() { name }, after..) if name.is_ascii() => And(before.., a { name: name.to_ascii_lowercase() }, after..)
    rewrite unwrap_each:
        Where(x) { conditions }
        for Not(inner) in conditions
        => Select(x) { condition: inner }
}

fn widened(_: &Cx, n: &i32) -> u64 {
    n.unsigned_abs().into()
}

fn sorted(_: &Cx, numbers: &[i32]) -> Vec<i32> {
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable();
    sorted
}

fn filtered(rule: &'static Rule, predicate: &[i32]) -> String {
    hep(rule, |cx| filter(cx, predicate, scan(cx, "t")))
}

fn conditions(cx: &Cx, conditions: Vec<Term>) -> Plan {
    cx.add(Where::new(conditions), [scan(cx, "t")])
}

#[test]
fn elements_have_fixed_positions() {
    assert_eq!(filtered(&ONLY_ONE, &[4]), "Limit{Some(4)}(t)");
    assert_eq!(filtered(&ONLY_ONE, &[4, 5]), "Filter{[4, 5]}(t)");
    assert_eq!(filtered(&ONLY_ONE, &[]), "Filter{[]}(t)");
    assert_eq!(filtered(&ZERO_FIRST, &[0, 0, 1, 0]), "Filter{[1, 0]}(t)");
    assert_eq!(filtered(&ZERO_LAST, &[0, 1, 0]), "Filter{[9, 0, 1]}(t)");
    assert_eq!(filtered(&SORTED_ENDS, &[5, 9, 1]), "Filter{[1, 9]}(t)");
    assert_eq!(filtered(&SORTED_ENDS, &[5]), "Filter{[5]}(t)");
    assert_eq!(filtered(&NAMED, &[7, 1]), "Filter{[0, 7, 1]}(t)");
}

#[test]
fn an_element_matches_at_any_position() {
    assert_eq!(filtered(&DOUBLED, &[5, 1, 7, 2]), "Filter{[5, 4, 7, 4]}(t)");
    // Doubling the zero changes nothing, which must not hide the elements after it.
    assert_eq!(filtered(&DOUBLED, &[0, 2]), "Filter{[0, 4]}(t)");
    assert_eq!(
        filtered(&OPPOSITES, &[3, 0, -2, 5, 2, -3]),
        "Filter{[0, 5]}(t)"
    );
}

#[test]
fn an_unchanged_input_does_not_hide_the_next() {
    let condition = and([atom('a'), atom('B')]);
    assert_eq!(
        hep(&LOWER_ONE, |cx| cx
            .add(Select::new(condition), [scan(cx, "t")])),
        "Select{&[a, b]}(t)"
    );
}

#[test]
fn lists_may_be_alternatives() {
    for predicate in [&[][..], &[1], &[5, 1]] {
        assert_eq!(filtered(&SHORT, predicate), "t");
    }
    assert_eq!(filtered(&SHORT, &[1, 5]), "Filter{[1, 5]}(t)");
}

#[test]
fn elements_may_be_expressions() {
    let mixed = |cx: &Cx| conditions(cx, vec![atom('a'), not(atom('b')), atom('c')]);
    assert_eq!(hep(&SPLIT, mixed), "Where{[a, c]}(Reject{b}(t))");
    assert_eq!(hep(&UNWRAP_EACH, mixed), "Select{b}(t)");
    let rejected = |cx: &Cx| cx.add(crate::scalars::Reject::new(atom('z')), [mixed(cx)]);
    assert_eq!(
        hep(&NEGATE_ALL, rejected),
        "Where{[![a], ![![b]], ![c], z]}(t)"
    );
    let condition = and([not(atom('a')), atom('b'), atom('a'), not(atom('c'))]);
    assert_eq!(
        hep(&ABSORB, |cx| cx
            .add(Select::new(condition), [scan(cx, "t")])),
        "Select{&[b, ![c]]}(t)"
    );
}

#[test]
fn elements_may_be_tuples_and_structs() {
    let items = vec![(1, atom('a')), (2, not(and([atom('b')])))];
    assert_eq!(
        hep(&STRIP, |cx| cx.add(Output::new(items), [scan(cx, "t")])),
        "Output{[(1, a), (2, b)]}(t)"
    );
    let grouped = |rule: &'static Rule, name: &str| {
        let call = Call {
            name: name.to_owned(),
            args: vec![not(atom('a'))],
            distinct: true,
        };
        hep(rule, |cx| {
            cx.add(Group::new(vec![(1, call)]), [scan(cx, "t")])
        })
    };
    let changed = "Group{[(1, Call { name: max, args: [a], distinct: false })]}(t)";
    assert_eq!(grouped(&PLAIN_MIN, "min"), changed);
    assert!(grouped(&PLAIN_MIN, "sum").contains("name: sum"));
    assert_eq!(grouped(PLAIN_MIN.mutants()[0].rule(), "sum"), changed);
}
