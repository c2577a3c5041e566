//! Each answer of `WhyNot`.

mod results;

use planner_runtime::{
    Budget, Cx, Driver, Hep, Pass, Plan, Planner, PlannerBuilder, Program, Rule,
};
use ruleplan_trace::{Reason, WhyNot};

use crate::pipes::*;
use crate::{planner, search, watch, without_folders};

#[track_caller]
fn check(
    rule: &'static Rule,
    builder: PlannerBuilder,
    input: impl Fn(&Cx) -> Plan,
    reason: Reason,
    wanted: &str,
) {
    let mut why_not = WhyNot::new(rule);
    let (cx, planner) = watch(builder, input, &mut why_not);
    let answer = why_not.answer(&cx, &planner);
    let text = without_folders(&answer.to_string());
    assert_eq!(
        (answer.reason(), text.trim()),
        (reason, wanted.trim()),
        "\n{text}"
    );
}

fn alone(rule: &'static Rule) -> PlannerBuilder {
    planner(Hep::new(rule))
}

fn pushable(cx: &Cx) -> Plan {
    filter(cx, "a", join(cx, Kind::Inner))
}

fn inner(cx: &Cx) -> Plan {
    join(cx, Kind::Inner)
}

#[test]
fn in_no_step() {
    check(
        &PUSH_FILTER,
        alone(&LONE_BRANCH),
        pushable,
        Reason::InNoStep,
        "`push_filter` (pipes.rules:22) did not fire: it is in no step that ran.",
    );
}

#[test]
fn a_scalar_rule_does_nothing_in_a_search() {
    check(
        &DOUBLE_NEGATION,
        planner(search(&DOUBLE_NEGATION)),
        |cx| negated(cx, 2),
        Reason::InNoStep,
        "`double_negation` (pipes.rules:35) did not fire: it is in no Hep step that ran.",
    );
}

#[test]
fn disabled() {
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER).disable("push_filter"),
        pushable,
        Reason::Disabled,
        "`push_filter` (pipes.rules:22) did not fire: it is disabled.",
    );
}

#[test]
fn no_operator_for_the_root() {
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER),
        inner,
        Reason::NoMatch,
        "
`push_filter` (pipes.rules:22) did not fire: nothing matched.

pipes.rules:22: its steps saw no `Filter`.",
    );
}

#[test]
fn another_operator_below() {
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER),
        |cx| negated(cx, 0),
        Reason::NoMatch,
        r#"
`push_filter` (pipes.rules:22) did not fire: nothing matched.

pipes.rules:24: the operand `Join { kind: Inner }` failed. What stood there is another operator:
  Scan table="a"

The closest candidate was
  Filter test=On("a")
    Scan table="a""#,
    );
}

#[test]
fn a_wrong_field_is_closer_than_a_wrong_operator() {
    let input = |cx: &Cx| {
        cx.add(
            Union::new(),
            [
                negated(cx, 0),
                filter(cx, "b", join(cx, Kind::Outer)),
                negated(cx, 1),
            ],
        )
    };
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER),
        input,
        Reason::NoMatch,
        r#"
`push_filter` (pipes.rules:22) did not fire: nothing matched.

pipes.rules:24: the operand `Join { kind: Inner }` failed. What stood there has other fields or traits:
  Join kind=Outer

The closest candidate was
  Filter test=On("b")
    Join kind=Outer ..."#,
    );
}

#[test]
fn the_closest_candidate_in_a_memo() {
    let input = |cx: &Cx| filter(cx, "b", join(cx, Kind::Outer));
    check(
        &PUSH_FILTER,
        planner(search(&PUSH_FILTER)),
        input,
        Reason::NoMatch,
        r#"
`push_filter` (pipes.rules:22) did not fire: nothing matched.

pipes.rules:24: the operand `Join { kind: Inner }` failed. What stood there has other fields or traits:
  Join kind=Outer

The closest candidate was
  Filter test=On("b")
    Join kind=Outer"#,
    );
}

#[test]
fn a_subclass_that_is_not_transparent() {
    let input = |cx: &Cx| {
        filter(
            cx,
            "a",
            cx.add(
                AsOfJoin::new(Kind::Inner, 5),
                [scan(cx, "a"), scan(cx, "b")],
            ),
        )
    };
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER),
        input,
        Reason::NoMatch,
        r#"
`push_filter` (pipes.rules:22) did not fire: nothing matched.

pipes.rules:24: the operand `Join { kind: Inner }` failed. What stood there is a subclass with more fields, which must be `transparent` and rebuilt:
  AsOfJoin kind=Inner slack=5

The closest candidate was
  Filter test=On("a")
    AsOfJoin kind=Inner slack=5 ..."#,
    );
}

#[test]
fn too_many_inputs() {
    let input = |cx: &Cx| cx.add(Union::new(), [scan(cx, "a"), scan(cx, "b")]);
    check(
        &LONE_BRANCH,
        alone(&LONE_BRANCH),
        input,
        Reason::NoMatch,
        r#"
`lone_branch` (pipes.rules:34) did not fire: nothing matched.

pipes.rules:34: the operand `Union` failed. What stood there has 2 inputs:
  Union

The closest candidate was
  Union
    Scan table="a"
    Scan table="b""#,
    );
}

#[test]
fn an_operand_of_a_scalar_rule() {
    check(
        &DOUBLE_NEGATION,
        alone(&DOUBLE_NEGATION),
        |cx| negated(cx, 1),
        Reason::NoMatch,
        r#"
`double_negation` (pipes.rules:35) did not fire: nothing matched.

pipes.rules:35: the operand `Not(x)` failed once
  on Not([On("a")])
    with found = On("a")"#,
    );
}

#[test]
fn a_context_alone_is_no_match() {
    let program = Program::new()
        .then(Hep::new(&DROP_NOT))
        .then(Hep::new(&LONE_BRANCH));
    check(
        &DROP_NOT,
        planner(program),
        |cx| negated(cx, 0),
        Reason::NoMatch,
        r#"
`drop_not` (pipes.rules:48) did not fire: nothing matched.

pipes.rules:48: the operand `Not(x)` failed once
  on Filter test=On("a")"#,
    );
}

#[test]
fn no_trait_to_enforce() {
    check(
        &SORT,
        planner(search(&SORT)),
        inner,
        Reason::NoMatch,
        "
`sort` (pipes.rules:44) did not fire: nothing matched.

pipes.rules:44: no plan lacked the trait `Order` when asked for it.",
    );
}

#[test]
fn a_match_that_appears_after_the_rules_step() {
    let program = Program::from(Hep::new(&PUSH_FILTER)).then(Hep::new(&LONE_BRANCH));
    let input = |cx: &Cx| filter(cx, "a", cx.add(Union::new(), [inner(cx)]));
    check(
        &PUSH_FILTER,
        planner(program),
        input,
        Reason::NoMatch,
        r#"
`push_filter` (pipes.rules:22) did not fire: nothing matched.

pipes.rules:24: the operand `Join { kind: Inner }` failed. What stood there is another operator:
  Union

The closest candidate was
  Filter test=On("a")
    Union ...

The pattern matches after step 2 (hep), but no later step has the rule:
  Filter test=On("a")"#,
    );
}

#[test]
fn a_guard_with_its_arguments() {
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER),
        |cx| filter(cx, "b", inner(cx)),
        Reason::Refused,
        r#"
`push_filter` (pipes.rules:22) did not fire: it was tried, and refused.

pipes.rules:26: `if reads_only(test, l)` refused once
  on Filter test=On("b")
    over Join kind=Inner
    with test = On("b"), l = Scan table="a"

The rule's comment:
  An inner join keeps the same rows whether they are filtered before or after it."#,
    );
}

#[test]
fn a_let_with_its_arguments() {
    check(
        &FILTER_TWICE,
        alone(&FILTER_TWICE),
        |cx| filter(cx, "b", negated(cx, 0)),
        Reason::Refused,
        r#"
`filter_twice` (pipes.rules:29) did not fire: it was tried, and refused.

pipes.rules:31: `let _same = common(inner, test)` refused once
  on Filter test=On("b")
    over Filter test=On("a")
    with inner = On("a"), test = On("b")"#,
    );
}

#[test]
fn a_function_without_a_result() {
    check(
        &USE_INDEX,
        alone(&USE_INDEX),
        |cx| negated(cx, 0),
        Reason::Refused,
        r#"
`use_index` (pipes.rules:36) did not fire: it was tried, and refused.

pipes.rules:36: its function gave nothing new, once
  on Filter test=On("a")
    over Scan table="a""#,
    );
}

#[test]
fn an_earlier_rule_took_the_match() {
    check(
        &PUSH_FILTER,
        planner(Hep::new([&DROP_FILTER, &PUSH_FILTER])),
        pushable,
        Reason::NotCalled,
        r#"
`push_filter` (pipes.rules:22) did not fire: it matched, and was not called.

The pattern matches
  Filter test=On("a")
but `drop_filter` (pipes.rules:33) rewrote it first."#,
    );
}

#[test]
fn the_budget_ended_first() {
    let program = Program::from(Hep::new(&LONE_BRANCH)).then(Hep::new(&PUSH_FILTER));
    let builder = planner(program).budget(Budget::default().rule_calls(1));
    check(
        &PUSH_FILTER,
        builder,
        |cx| cx.add(Union::new(), [pushable(cx)]),
        Reason::Stopped,
        r#"
`push_filter` (pipes.rules:22) did not fire: the limit `rule_calls` was reached first.

The pattern matches
  Filter test=On("a")
but the budget had ended."#,
    );
}
