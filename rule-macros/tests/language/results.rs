//! What results build, and how helpers are called.

use planner_runtime::{Cx, Hep, Plan, Planner, Traits};

use crate::algebra::*;
use crate::{hep, show};

rule_macros::rules! {
    use crate::algebra;

    /// Two filters
    /// make one.
    #[required]
    rewrite merge: Filter(Filter(x) { predicate: inner }) { predicate: outer }
        => Filter(x) { predicate: helpers::and(inner, helpers::and(outer, [0])) }

    rewrite split: Filter(j @ Join(l, r)) { predicate }
        let (pushed, kept) = split(predicate)
        => Filter(j(Filter(l) { predicate: pushed }, r)) { predicate: kept }

    rewrite push_limit: limit @ Limit(u @ Union(branches..)) { fetch }
        if !is_limited(branches)
        => limit(u(Limit(branches) { fetch }..))

    rewrite reverse: Except(inputs..) { all } => Union(reversed(inputs).., Scan() { table: "z" }) { all }
    rewrite loosen: j @ Join(..) { kind: Semi } => j { kind: JoinKind::Inner }
    rewrite copy_fields: u @ Union(a, b) => Except(b, a) { ..u }
    rewrite constants: Values() { rows: [] } => Limit(Values() { rows: [SEVEN, -1] }) { fetch: Some(3) }
    rewrite checked: Scan() { table } => Values() { rows: parse(table)? }
    rewrite from_settings: Limit(x) { fetch: None } let most = setting() => Limit(x) { fetch: Some(most) }
    rewrite as_plan: Filter(j @ Join(..)) if is_inner(j) let shared = Limit(j) { fetch: None } => Union(shared, shared) { all: true }
    rewrite computed: Filter(x) { predicate } for item in predicate if item.is_negative() => leaf(x, item)
}

const SEVEN: i32 = 7;

mod helpers {
    pub fn and(_: &planner_runtime::Cx, a: &[i32], b: &[i32]) -> Vec<i32> {
        [a, b].concat()
    }
}

fn split(_: &Cx, predicate: &[i32]) -> Option<(Vec<i32>, Vec<i32>)> {
    Some(predicate.iter().partition(|item| **item < 10))
        .filter(|(pushed, _): &(Vec<_>, _)| !pushed.is_empty())
}

fn is_limited(cx: &Cx, branches: &[Plan]) -> bool {
    branches
        .iter()
        .all(|&branch| cx.get::<Limit>(branch).is_some())
}

fn reversed(_: &Cx, inputs: &[Plan]) -> impl Iterator<Item = Plan> {
    inputs.iter().rev().copied()
}

fn parse(_: &Cx, table: &str) -> Result<Vec<i32>, std::num::ParseIntError> {
    Ok(vec![table.parse()?])
}

struct Settings {
    most: u64,
}

fn setting(cx: &Cx) -> Option<u64> {
    Some(cx.context::<Settings>()?.most)
}

fn is_inner(cx: &Cx, plan: &Plan) -> bool {
    cx.get::<Join>(*plan)
        .is_some_and(|join| join.kind == JoinKind::Inner)
}

fn leaf(cx: &Cx, _: &Plan, item: &i32) -> Vec<Plan> {
    vec![cx.add(Values::new(vec![*item]), [])]
}

#[test]
fn helpers_nest_and_their_arguments_coerce() {
    assert_eq!(
        hep(&MERGE, |cx| filter(
            cx,
            &[2],
            filter(cx, &[1], scan(cx, "a"))
        )),
        "Filter{[1, 2, 0]}(a)"
    );
    assert_eq!(
        (MERGE.doc(), MERGE.is_required(), SPLIT.is_required()),
        ("Two filters\nmake one.", true, false)
    );
    let shared = "Limit{None}(Join{Inner}(a b))";
    assert_eq!(
        hep(&AS_PLAN, |cx| filter(cx, &[], join(cx, JoinKind::Inner))),
        format!("Union{{true}}({shared} {shared})")
    );
}

#[test]
fn let_binds_a_tuple_or_refuses() {
    assert_eq!(
        hep(&SPLIT, |cx| filter(cx, &[1, 20], join(cx, JoinKind::Left))),
        "Filter{[20]}(Join{Left}(Filter{[1]}(a) b))"
    );
}

#[test]
fn rests_are_wrapped_and_spliced() {
    let plan = hep(&PUSH_LIMIT, |cx| {
        cx.add(Limit::new(Some(5)), [union(cx, "a b")])
    });
    assert_eq!(
        plan,
        "Limit{Some(5)}(Union{true}(Limit{Some(5)}(a) Limit{Some(5)}(b)))"
    );
    assert_eq!(
        hep(&REVERSE, |cx| cx
            .add(Except::new(false), [scan(cx, "a"), scan(cx, "b")])),
        "Union{false}(b a z)"
    );
}

#[test]
fn fields_are_replaced_copied_or_constant() {
    assert_eq!(
        hep(&LOOSEN, |cx| join(cx, JoinKind::Semi)),
        "Join{Inner}(a b)"
    );
    assert_eq!(
        hep(&COPY_FIELDS, |cx| union(cx, "a b")),
        "Except{true}(b a)"
    );
    assert_eq!(hep(&CONSTANTS, empty), "Limit{Some(3)}(Values{[7, -1]})");
}

#[test]
fn for_skips_the_items_that_a_guard_refuses() {
    assert_eq!(
        hep(&COMPUTED, |cx| filter(cx, &[1, -4, 2], scan(cx, "a"))),
        "Values{[-4]}"
    );
}

#[test]
fn an_error_names_its_rule() {
    assert_eq!(hep(&CHECKED, |cx| scan(cx, "12")), "Values{[12]}");
    let error = hep(&CHECKED, |cx| scan(cx, "x"));
    assert!(
        error.starts_with("rule `checked` (")
            && error.ends_with("failed: invalid digit found in string"),
        "{error}"
    );
}

#[test]
fn a_helper_reads_the_users_context() {
    let planner = Planner::builder(Hep::new(&FROM_SETTINGS))
        .context(Settings { most: 9 })
        .build()
        .unwrap();
    let mut cx = planner.context();
    let plan = cx.add(Limit::new(None), [scan(&cx, "a")]);
    let best = planner.run(&mut cx, plan, Traits::NONE).unwrap().plan();
    assert_eq!(show(&cx, best), "Limit{Some(9)}(a)");
}
