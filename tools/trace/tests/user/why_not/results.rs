//! The rule fired: what became of its result.

use super::*;

/// Merging costs 4 + 30 + 2 and looping 10 + 2, below a filter that costs 1.
#[test]
fn an_implementation_lost() {
    check(
        &MERGE_JOIN,
        planner(search([&MERGE_JOIN, &SORT])),
        pushable,
        Reason::Lost,
        "
`merge_join` (pipes.rules:43) fired once, and lost.

The best plan costs 13.0. The cheapest with a result of the rule costs 24.0 more:
  loser  MergeJoin kind=Inner  (cost 36.0)
  winner LoopJoin kind=Inner  (cost 12.0)",
    );
}

#[test]
fn an_alternative_lost_through_its_implementation() {
    check(
        &COMMUTE,
        planner(search(&COMMUTE)),
        inner,
        Reason::Lost,
        r#"
`commute` (pipes.rules:38) fired twice, and lost.

The best plan costs 12.0. The cheapest with a result of the rule costs 2.0 more:
  loser  LoopJoin kind=Inner  (cost 14.0)
           set as Rows: Scan table="b"
           set as Rows: Scan table="a"
  winner LoopJoin kind=Inner  (cost 12.0)
           set as Rows: Scan table="a"
           set as Rows: Scan table="b""#,
    );
}

#[test]
fn a_result_lost_with_the_operator_that_needs_it() {
    check(
        &SORT,
        planner(search([&MERGE_JOIN, &SORT])),
        inner,
        Reason::Lost,
        "
`sort` (pipes.rules:44) fired once, and lost.

The best plan costs 12.0. The cheapest with a result of the rule costs 24.0 more:
  result Sort key=Key
  which is only of use below the loser
  loser  MergeJoin kind=Inner  (cost 36.0)
  winner LoopJoin kind=Inner  (cost 12.0)",
    );
}

#[test]
fn a_result_whose_input_has_no_plan() {
    check(
        &MERGE_JOIN,
        planner(search(&MERGE_JOIN)).driver(Driver::TopDown),
        inner,
        Reason::Lost,
        "
`merge_join` (pipes.rules:43) fired once, and lost.

No whole plan with a result of the rule was costed. Either the rules allow none, or a bound showed that it could not win.
  result MergeJoin kind=Inner  (cost 4.0 without inputs)
  winner LoopJoin kind=Inner  (cost 12.0)",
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
        r#"
`commute` (pipes.rules:38) fired twice.

Its first application was
  Join kind=Inner
+   set: Scan table="a"
    set: Scan table="b"
-   set: Scan table="a"

The final plan has a result:
  LoopJoin kind=Inner"#,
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
        r#"
`filter_twice` (pipes.rules:29) fired once.

Its first application was
- Filter test=On("a")
-   Filter test=On("a") ...
+ Filter test=On("a") ...

Then `drop_filter` (pipes.rules:33) rewrote its result:
  Filter test=On("a")"#,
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
        r#"
`push_filter` (pipes.rules:22) fired once.

Its first application was
- Filter test=On("a")
-   Join kind=Inner
+ Join kind=Inner
+   Filter test=On("a")
      Scan table="a"
-     Scan table="b"
+   Scan table="b"

Then step 2 (pass restart) rebuilt or replaced its result."#,
    );
}

#[test]
fn a_scalar_rule_fired() {
    check(
        &DOUBLE_NEGATION,
        alone(&DOUBLE_NEGATION),
        |cx| negated(cx, 3),
        Reason::Fired,
        r#"
`double_negation` (pipes.rules:35) fired once.

Its first application was
- Not([Not([On("a")])])
+ On("a")"#,
    );
}

#[test]
fn an_enforcer_that_delivers_nothing() {
    check(
        &SORT,
        Planner::builder(search([&MERGE_JOIN, &SORT])),
        inner,
        Reason::Fired,
        r#"
`sort` (pipes.rules:44) fired once.

Its first application was
- set: Scan table="a"
+ Sort key=Key
+   set as Rows: Scan table="a"

The search dropped its results: they lack the traits that were asked for. An enforcer needs `Delivers` metadata."#,
    );
}
