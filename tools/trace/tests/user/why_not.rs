//! Each answer of `WhyNot`.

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
        "\n@@@{text}@@@"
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
        r#"?"#,
    );
}

#[test]
fn a_scalar_rule_does_nothing_in_a_search() {
    check(
        &DOUBLE_NEGATION,
        planner(search(&DOUBLE_NEGATION)),
        |cx| negated(cx, 2),
        Reason::InNoStep,
        r#"?"#,
    );
}

#[test]
fn disabled() {
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER).disable("push_filter"),
        pushable,
        Reason::Disabled,
        r#"?"#,
    );
}

#[test]
fn no_operator_for_the_root() {
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER),
        inner,
        Reason::NoMatch,
        r#"?"#,
    );
}

#[test]
fn another_operator_below() {
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER),
        |cx| negated(cx, 0),
        Reason::NoMatch,
        r#"?"#,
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
        r#"?"#,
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
        r#"?"#,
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
        r#"?"#,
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
        r#"?"#,
    );
}

#[test]
fn an_operand_of_a_scalar_rule() {
    check(
        &DOUBLE_NEGATION,
        alone(&DOUBLE_NEGATION),
        |cx| negated(cx, 1),
        Reason::NoMatch,
        r#"?"#,
    );
}

#[test]
fn no_trait_to_enforce() {
    check(
        &SORT,
        planner(search(&SORT)),
        inner,
        Reason::NoMatch,
        r#"?"#,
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
        r#"?"#,
    );
}

#[test]
fn a_guard_with_its_arguments() {
    check(
        &PUSH_FILTER,
        alone(&PUSH_FILTER),
        |cx| filter(cx, "b", inner(cx)),
        Reason::Refused,
        r#"?"#,
    );
}

#[test]
fn a_let_with_its_arguments() {
    check(
        &FILTER_TWICE,
        alone(&FILTER_TWICE),
        |cx| filter(cx, "b", negated(cx, 0)),
        Reason::Refused,
        r#"?"#,
    );
}

#[test]
fn a_function_without_a_result() {
    check(
        &USE_INDEX,
        alone(&USE_INDEX),
        |cx| negated(cx, 0),
        Reason::Refused,
        r#"?"#,
    );
}

#[test]
fn an_earlier_rule_took_the_match() {
    check(
        &PUSH_FILTER,
        planner(Hep::new([&DROP_FILTER, &PUSH_FILTER])),
        pushable,
        Reason::NotCalled,
        r#"?"#,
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
        r#"?"#,
    );
}

/// Merging costs 4 + 30 + 2 and looping 10 + 2, below a filter that costs 1.
#[test]
fn an_implementation_lost() {
    check(
        &MERGE_JOIN,
        planner(search([&MERGE_JOIN, &SORT])),
        pushable,
        Reason::Lost,
        r#"?"#,
    );
}

#[test]
fn an_alternative_lost_through_its_implementation() {
    check(
        &COMMUTE,
        planner(search(&COMMUTE)),
        inner,
        Reason::Lost,
        r#"?"#,
    );
}

#[test]
fn a_result_lost_with_the_operator_that_needs_it() {
    check(
        &SORT,
        planner(search([&MERGE_JOIN, &SORT])),
        inner,
        Reason::Lost,
        r#"?"#,
    );
}

#[test]
fn a_result_whose_input_has_no_plan() {
    check(
        &MERGE_JOIN,
        planner(search(&MERGE_JOIN)).driver(Driver::TopDown),
        inner,
        Reason::Lost,
        r#"?"#,
    );
}

#[test]
fn an_alternative_won() {
    let input = |cx: &Cx| cx.add(Join::new(Kind::Inner), [scan(cx, "b"), scan(cx, "a")]);
    check(
        &COMMUTE,
        planner(search(&COMMUTE)),
        input,
        Reason::Fired,
        r#"?"#,
    );
}

#[test]
fn a_later_rule_rewrote_the_result() {
    let program = Program::from(Hep::new(&FILTER_TWICE)).then(Hep::new(&DROP_FILTER));
    check(
        &FILTER_TWICE,
        planner(program),
        |cx| filter(cx, "a", negated(cx, 0)),
        Reason::Fired,
        r#"?"#,
    );
}

#[test]
fn a_later_pass_replaced_the_result() {
    let program = Program::from(Hep::new(&PUSH_FILTER))
        .then(Pass::new("restart", |cx: &Cx, _| scan(cx, "c")));
    check(
        &PUSH_FILTER,
        planner(program),
        pushable,
        Reason::Fired,
        r#"?"#,
    );
}

#[test]
fn a_scalar_rule_fired() {
    check(
        &DOUBLE_NEGATION,
        alone(&DOUBLE_NEGATION),
        |cx| negated(cx, 3),
        Reason::Fired,
        r#"?"#,
    );
}

#[test]
fn an_enforcer_that_delivers_nothing() {
    check(
        &SORT,
        Planner::builder(search([&MERGE_JOIN, &SORT])),
        inner,
        Reason::Fired,
        r#"?"#,
    );
}
