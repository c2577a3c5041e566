//! A result that reads a column that no input gives is an error that names the rule.

use planner_runtime::{Cx, Hep, Plan, Planner, Rule, Traits};
use ruleplan_verify::Verifier;
use rules::algebra::{ColumnList, OutputColumns, Projection, SortKey, SortOrder, Values};
use rules::physical::Spread;
use rules::scalar::{DataType, Expr, IsTest};
use rules::{ColumnId, columns};

rule_macros::rules! {
    use rules::algebra
    use rules::physical
    use rules::scalar::classes

    explore below_its_definition: f @ Filter(p @ Project(x)) => p(f(x))
    explore from_the_other_side: f @ Filter(j @ Join(l, r) { kind: Inner }) => j(l, f(r))
    explore apply_as_join: Apply(l, r) { kind, on } => Join(l, r) { kind, on }
    explore right_read_by_left: f @ Filter(a @ Apply(l, r) { kind: Inner }) => a(f(l), r)
    explore passed_on_from_nowhere:
        f @ Filter(x)
        => f(Project(Project(x) { items: [] }) { items: passed(x) })
    explore in_one_branch_alone: u @ Union(a, b) => u(a, Project(b) { items: [] })
    explore limit_key: l @ Limit(x) => l(Limit(x) { order: stray_order(), offset: 0, fetch: None })

    implement filter_key: Filter(x) => RowFilter(x) { predicate: [stray_test()] }
    implement apply_as_loop: Apply(l, r) { kind, on } => NestedLoopJoin(l, r) { kind, on }
    implement sort_key: f @ Filter(x) => RowSort(RowFilter(x) { ..f }) { order: stray_order() }
    implement merge_key:
        j @ Join(l, r)
        => MergeJoin(l, r) { left_keys: stray_order(), right_keys: [], ..j }
    implement requested_order: f @ Filter(x) => RowFilter(x as Collation(stray_order())) { ..f }
    implement requested_spread: f @ Filter(x) => RowFilter(x as Distribution(stray_hash())) { ..f }
    enforce other_key: x needs Collation(_) => RowSort(x) { order: stray_order() }

    rewrite in_an_expression: Not(_) => stray_test()
    rewrite in_a_condition: Not(_) in condition of Filter => stray_test()

    /// It has no logical parent to say what it outputs.
    physical Cached() in Enumerable
    implement read_cache: f @ Filter(Values()) => RowFilter(Cached()) { ..f }
}

fn stray(cx: &Cx) -> ColumnId {
    columns(cx).intern("stray", "stray", DataType::Integer)
}

fn stray_test(cx: &Cx) -> Expr {
    columns(cx).expr(stray(cx)).is(IsTest::Null)
}

fn stray_order(cx: &Cx) -> SortOrder {
    [SortKey::ascending(stray(cx))].into()
}

fn stray_hash(cx: &Cx) -> Spread {
    Spread::Hash([stray(cx)].into())
}

fn passed(cx: &Cx, plan: &Plan) -> Projection {
    let ids = cx.ask(*plan, OutputColumns);
    ids.iter().map(|id| columns(cx).kept(id)).collect()
}

#[test]
fn the_verifier_names_the_rule_in_any_build() {
    for rule in RULES.clone().without(&READ_CACHE).iter() {
        // Some of these also give wrong rows, which may be found first.
        let names_it = |seed| {
            let text = Verifier::new().seed(seed).check_rule(rule).to_string();
            text.contains(&format!("rule `{}`", rule.name())) && text.contains("its result reads")
        };
        assert!((0..3).any(names_it), "{}", rule.name());
    }
}

/// Runs `rule` on a filter of the one column of some constant rows.
fn run(rule: &'static Rule) -> Result<(), String> {
    let planner = Planner::builder(Hep::new(rule).limit(1)).provider(rules::providers);
    let planner = planner.build().unwrap();
    let mut cx = planner.context();
    let id = columns(&cx).fresh("n", DataType::Integer);
    let values = cx.add(Values::new(ColumnList::from([id]), [].into()), []);
    let predicate = columns(&cx).expr(id).is(IsTest::Null).into();
    let plan = cx.add(rules::algebra::Filter::new(predicate), [values]);
    let outcome = planner.run(&mut cx, plan, Traits::NONE);
    outcome.map(drop).map_err(|error| error.to_string())
}

#[test]
fn a_debug_build_ends_the_run() {
    let expected = "its result reads stray, which no input outputs there";
    let is_named =
        |error: String| error.starts_with("rule `sort_key`") && error.ends_with(expected);
    assert_eq!(run(&SORT_KEY).is_err_and(is_named), cfg!(debug_assertions));
}

#[test]
fn a_physical_operator_need_not_say_what_it_outputs() {
    assert_eq!(run(&READ_CACHE), Ok(()));
}
