//! A `Trace` as text and as a page.

use planner_runtime::{Cx, Hep, Pass, Plan, PlannerBuilder, Program};
use ruleplan_trace::Trace;

use crate::pipes::*;
use crate::{planner, search, watch, without_folders};

fn traced(builder: PlannerBuilder, input: impl Fn(&Cx) -> Plan) -> (Cx, Trace) {
    let mut trace = Trace::new();
    (watch(builder, input, &mut trace).0, trace)
}

#[track_caller]
fn assert_text(text: &str, wanted: &str) {
    let text = without_folders(text);
    assert_eq!(text.trim(), wanted.trim(), "\n{text}");
}

#[test]
fn each_rewrite_is_a_diff_of_the_whole_plan() {
    let input = |cx: &Cx| {
        cx.add(
            Union::new(),
            [filter(cx, "a", join(cx, Kind::Inner)), negated(cx, 2)],
        )
    };
    let (cx, trace) = traced(planner(Hep::new([&PUSH_FILTER, &DOUBLE_NEGATION])), input);
    assert_text(
        &trace.steps(&cx),
        r#"
== Step 1: hep

1. push_filter (pipes.rules:22)
  Union
-   Filter test=On("a")
-     Join kind=Inner
+   Join kind=Inner
+     Filter test=On("a")
        Scan table="a"
-       Scan table="b"
+     Scan table="b"
    Filter test=Not([Not([On("a")])]) ...

2. double_negation (pipes.rules:35)
  double_negation: Not([Not([On("a")])]) => On("a")
  Union
    Join kind=Inner ...
-   Filter test=Not([Not([On("a")])])
-     Scan table="a"
+   Filter test=On("a") ..."#,
    );
}

#[test]
fn a_search_shows_each_match_with_its_alternative() {
    let (cx, trace) = traced(planner(search(&PUSH_FILTER)), |cx| {
        filter(cx, "a", join(cx, Kind::Inner))
    });
    let steps = trace.steps(&cx);
    let (first, last) = (
        steps.split("\n\n").nth(1).unwrap(),
        steps.rsplit("\n\n").next().unwrap(),
    );
    assert_text(
        &format!("{first}\n{last}"),
        r#"
1. push_filter (pipes.rules:22) adds to set 3
- Filter test=On("a")
-   Join kind=Inner
+ Join kind=Inner
+   Filter test=On("a")
      set 0: Scan table="a"
-     set 1: Scan table="b"
+   set 1: Scan table="b"
8. best plan
- Filter test=On("a")
-   Join kind=Inner
-     Scan table="a"
-     Scan table="b"
+ KeepRows test=On("a")
+   LoopJoin kind=Inner
+     ReadRows table="a"
+     ReadRows table="b""#,
    );
}

#[test]
fn chains_of_rules_reach_back_through_passes() {
    let rename = |cx: &Cx, plan| {
        let join = cx.original(plan);
        join.with_inputs([join.inputs()[0], scan(cx, "c")])
    };
    let program = Program::from(Hep::new(&PUSH_FILTER))
        .then(Pass::new("rename", rename))
        .then(search(&SORT));
    let (cx, trace) = traced(planner(program), |cx| {
        filter(cx, "a", join(cx, Kind::Inner))
    });
    assert_text(
        &trace.origins(&cx),
        r#"
LoopJoin kind=Inner  <- push_filter > loop_join
  KeepRows test=On("a")  <- push_filter > keep_rows
    ReadRows table="a"  <- read_rows
  ReadRows table="c"  <- rename > read_rows"#,
    );
}

#[test]
fn a_run_that_finds_no_plan_still_has_its_steps() {
    let (cx, trace) = traced(planner(search(&SORT)).disable("read_rows"), |cx| {
        negated(cx, 0)
    });
    assert!(trace.steps(&cx).contains("1. keep_rows"));
    assert!(trace.to_html(&cx, "").contains(r#""root":1"#));
}

#[test]
fn a_loop_is_recorded_up_to_a_limit() {
    let builder = planner(Hep::new(&COMMUTE));
    let (cx, trace) = traced(builder, |cx| join(cx, Kind::Inner));
    let steps = trace.steps(&cx);
    assert!(steps.contains("\n20000. commute") && !steps.contains("\n20001. commute"));
    assert!(steps.ends_with("more applications were not recorded.\n"));
}

#[test]
fn a_deep_plan_takes_linear_room() {
    let input = |cx: &Cx| (0..20_000).fold(negated(cx, 2), |plan, _| cx.add(Union::new(), [plan]));
    let (cx, trace) = traced(planner(Hep::new(&DOUBLE_NEGATION)), input);
    assert!(trace.steps(&cx).lines().count() < 20);
    assert!(trace.to_html(&cx, "").len() < 20_000 * 200);
}

#[test]
fn names_cannot_end_the_pages_data() {
    let name = "</script><!--<script>";
    let (cx, trace) = traced(planner(search(&SORT)), |cx| scan(cx, name));
    let page = trace.to_html(&cx, name);
    assert_eq!(
        (
            page.matches("</script>").count(),
            page.matches("<!--").count()
        ),
        (2, 0)
    );
}
