//! The default run catches each planted fault, and shrinks it.

use planner_runtime::{Cx, Plan, Program, Rule};
use ruleplan_engine::Executor;
use ruleplan_verify::{Report, Verifier};
use rules::algebra::{
    AggregateCalls, ColumnList, FreeColumns, OutputColumns, Projection, SortOrder,
};
use rules::physical::Spread;
use rules::properties::UniqueKeys;
use rules::scalar::{CompareOp, Conjuncts, Expr, ExprKind, IsTest};
use rules::{ColumnId, ColumnSet, columns};

rule_macros::include_rules!("planted.rules");

fn outputs(cx: &Cx, plan: &Plan) -> ColumnSet {
    cx.ask(*plan, OutputColumns)
}

fn reads_only(cx: &Cx, predicate: &Conjuncts, plan: &Plan) -> bool {
    reads_only_keys(cx, predicate, &outputs(cx, plan))
}

fn reads_only_keys(_: &Cx, predicate: &Conjuncts, keys: &ColumnSet) -> bool {
    predicate.columns().is_subset(keys)
}

fn orders_only(cx: &Cx, order: &SortOrder, plan: &Plan) -> bool {
    !order.is_empty() && order.columns().is_subset(&outputs(cx, plan))
}

fn is_negated_mark(cx: &Cx, predicate: &Conjuncts, mark: &ColumnId) -> bool {
    predicate[..] == [columns(cx).expr(*mark).negated()]
}

fn and(_: &Cx, a: &Conjuncts, b: &Conjuncts) -> Conjuncts {
    a.and(b)
}

fn kept(cx: &Cx, ids: &ColumnSet) -> Projection {
    ids.iter().map(|id| columns(cx).kept(id)).collect()
}

fn with_item(cx: &Cx, plan: &Plan, item: (ColumnId, Expr)) -> Projection {
    kept(cx, &outputs(cx, plan))
        .iter()
        .cloned()
        .chain([item])
        .collect()
}

fn with_false(cx: &Cx, plan: &Plan, mark: &ColumnId) -> Projection {
    with_item(cx, plan, (*mark, Expr::boolean(false)))
}

fn with_calls(cx: &Cx, plan: &Plan, calls: &AggregateCalls) -> Projection {
    kept(cx, &outputs(cx, plan).union(&calls.outputs()))
}

fn is_unique_but_for_nulls(cx: &Cx, plan: &Plan, keys: &ColumnSet) -> bool {
    !keys.is_empty() && cx.ask(*plan, UniqueKeys).covers_ignoring_nulls(keys)
}

/// The column of `input` that the only correlated condition equates with one of `outer`.
fn equated_keys(
    cx: &Cx,
    predicate: &Conjuncts,
    input: &Plan,
    calls: &AggregateCalls,
    outer: &Plan,
) -> Option<ColumnSet> {
    let [condition] = &predicate[..] else {
        return None;
    };
    let (CompareOp::Eq, a, b) = condition.as_comparison()? else {
        return None;
    };
    let (inner, free) = (outputs(cx, input), cx.ask(*input, FreeColumns));
    let (a, b) = (a.as_column()?, b.as_column()?);
    (inner.contains(a)
        && outputs(cx, outer).contains(b)
        && free.is_empty()
        && calls.columns().is_subset(&inner))
    .then(|| ColumnSet::single(a))
}

fn defined_by(_: &Cx, items: &Projection) -> ColumnList {
    items.iter().map(|(id, _)| *id).collect()
}

fn has_second_conjunct(_: &Cx, predicate: &Conjuncts) -> bool {
    predicate[1].is_volatile()
}

fn never(_: &Cx, _: &Conjuncts) -> bool {
    false
}

fn always(_: &Cx) -> Expr {
    Expr::boolean(true)
}

/// The input's columns, and the first result of a CASE among the items, computed for every row.
fn with_first_results(cx: &Cx, items: &Projection, input: &Plan) -> Option<Projection> {
    let (id, case) = items
        .iter()
        .find(|(_, item)| *item.kind() == ExprKind::Case)?;
    let result = case.inputs().get(1)?.clone();
    Some(with_item(
        cx,
        input,
        (
            columns(cx).intern(*id, "lifted", result.data_type()),
            result,
        ),
    ))
}

#[track_caller]
pub fn assert_caught(report: &Report, cause: &str) {
    let failure = report
        .failure()
        .unwrap_or_else(|| panic!("not caught: {report}"));
    assert!(
        failure.to_string().contains(cause),
        "another cause: {failure}"
    );
    assert!(failure.largest_table() <= 3, "not shrunk: {failure}");
}

macro_rules! caught {
    ($($test:ident: $rule:ident => $cause:literal,)*) => {$(
        #[test]
        fn $test() {
            assert_caught(&Verifier::new().check_rule(&$rule), $cause);
        }
    )*};
}

caught! {
    a_filter_pushed_below_a_limit: FILTER_BELOW_LIMIT => "rows differ",
    a_filter_pushed_into_the_padded_side: FILTER_INTO_PADDED_SIDE => "rows differ",
    a_filter_pushed_below_an_aggregate_without_groups: FILTER_BELOW_TOTAL => "rows after",
    a_condition_pushed_into_the_preserved_side: CONDITION_INTO_PRESERVED_SIDE => "rows differ",
    a_limit_pushed_through_a_full_join: LIMIT_THROUGH_FULL_JOIN => "rows differ",
    not_in_as_a_plain_anti_join: NOT_IN_AS_ANTI_JOIN => "rows differ",
    distinct_dropped_on_a_nullable_unique_column: DISTINCT_ON_NULLABLE_KEY => "rows differ",
    null_taken_for_false_outside_a_condition: TRUTH_TEST_DROPPED_ANYWHERE => "rows differ",
    the_count_bug: COUNT_BUG => "rows differ",
    a_filter_pushed_below_a_window: FILTER_BELOW_WINDOW => "rows differ",
    a_union_merged_into_a_union_all: DISTINCT_UNION_FLATTENED => "rows differ",
    a_semi_join_made_inner: SEMI_JOIN_AS_INNER_JOIN => "rows differ",
    a_projection_pushed_into_an_except: PROJECT_INTO_EXCEPT => "rows differ",
    two_limits_swapped: LIMITS_SWAPPED => "rows differ",
    a_or_not_a_taken_for_true: EXCLUDED_MIDDLE => "rows differ",
    a_equals_a_taken_for_true: NULL_EQUALS_ITSELF => "rows differ",
    a_physical_limit_that_asks_for_no_order: LIMIT_OF_UNSORTED_ROWS => "rows differ",
    an_expression_lifted_out_of_case: LIFTED_OUT_OF_CASE => "only the result fails",
    a_result_with_other_columns: COLUMN_LOST => "its result does not output",
    a_helper_that_panics: HELPER_PANICS => "a panic: index out of bounds",
}

#[test]
fn an_enforcer_that_does_not_sort() {
    let executor =
        Executor::new().with_operator::<IdleSort>(|execution, sort| execution.open(sort.input(0)));
    let report = Verifier::new()
        .with_executor(executor)
        .check_rule(&SORT_FORGOTTEN);
    assert_caught(&report, "not in the promised order");
}

#[test]
fn rules_that_are_right_on_one_machine_alone() {
    for rule in [&BROADCAST_INTO_FULL_JOIN, &GROUPS_LEFT_APART] {
        assert_caught(
            &Verifier::new().on_cluster().check_rule(rule),
            "rows differ",
        );
    }
}

#[test]
fn a_rule_that_never_fires_fails() {
    let report = Verifier::new().cases(1).check_rule(&NEVER_FIRES);
    assert!(!report.passed());
    assert_eq!(
        report.to_string(),
        "FAILED  never_fires: no firings, so nothing was checked"
    );
}

#[test]
fn a_failure_shows_the_tables_the_plans_the_results_and_the_seed() {
    let report = || {
        Verifier::new()
            .seed(7)
            .check_rule(&FILTER_BELOW_LIMIT)
            .to_string()
    };
    let text = report();
    let parts = [
        "(seed 7)",
        "\ntable ",
        "\nbefore:\n  Filter",
        "\nafter:\n  Limit",
        "\nrows before",
        "\nrows after",
    ];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    assert!(text.lines().count() <= 18, "{text}");
    assert_eq!(text, report());
}

fn queries_with(rule: &'static Rule) -> Report {
    let first = move |program| Program::from(planner_runtime::Hep::new(rule)).then(program);
    Verifier::new()
        .cases(5000)
        .with_planner(move || rules::planner().program(first))
        .check_queries()
}

#[test]
fn whole_queries_catch_a_wrong_rule() {
    assert_caught(
        &queries_with(&SEMI_JOIN_AS_INNER_JOIN),
        "semi_join_as_inner_join",
    );
}

#[test]
fn whole_queries_catch_a_loop() {
    assert_caught(&queries_with(&FILTER_DOUBLED), "a loop of filter_doubled");
}
