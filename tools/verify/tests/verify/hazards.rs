//! The default run catches faults that ordinary values and functions do not show.

use planner_runtime::{Cx, Plan};
use ruleplan_verify::Verifier;
use rules::algebra::{AggregateCalls, FreeColumns, OutputColumns, Projection, Rows};
use rules::properties::{Effects, rejects_nulls};
use rules::scalar::{CompareOp, Conjuncts, Expr, Value};
use rules::{ColumnSet, List, columns};

use crate::planted::assert_caught;

rule_macros::include_rules!("hazards.rules");

fn outputs(cx: &Cx, plan: &Plan) -> ColumnSet {
    cx.ask(*plan, OutputColumns)
}

fn kept(cx: &Cx, ids: &ColumnSet) -> Projection {
    ids.iter().map(|id| columns(cx).kept(id)).collect()
}

fn reads_only(cx: &Cx, predicate: &Conjuncts, plan: &Plan) -> bool {
    predicate.columns().is_subset(&outputs(cx, plan))
}

fn is_steady_over(_: &Cx, predicate: &Conjuncts, keys: &ColumnSet) -> bool {
    predicate.columns().is_subset(keys) && !predicate.is_volatile()
}

fn keys_before_join(cx: &Cx, keys: &ColumnSet, on: &Conjuncts, side: &Plan) -> Option<ColumnSet> {
    let keys = keys.union(on.columns()).intersection(&outputs(cx, side));
    (!keys.is_empty() && !on.is_volatile()).then_some(keys)
}

/// The outer columns, the items that rename them above the subquery, and the condition that joins
/// it back.
fn domain_of(cx: &Cx, left: &Plan, right: &Plan) -> Option<(ColumnSet, Projection, Conjuncts)> {
    let (known, own) = (columns(cx), kept(cx, &outputs(cx, right)));
    let outer = cx.ask(*right, FreeColumns).intersection(&outputs(cx, left));
    let copy = |id| known.intern_copy(("copy", *right), id);
    let copies = outer.iter().map(|id| (copy(id), known.expr(id)));
    let renamed = own.iter().cloned().chain(copies).collect();
    let same = |id| Expr::not_distinct(known.expr(id), known.expr(copy(id)));
    let same = outer.iter().map(same).collect();
    let effects = cx.ask(*left, Effects) | cx.ask(*right, Effects);
    (!outer.is_empty() && effects.is_repeatable()).then_some((outer, renamed, same))
}

/// The columns of `input` that `predicate` reads, if it equates each with an outer column.
fn tied_keys(
    cx: &Cx,
    predicate: &Conjuncts,
    input: &Plan,
    calls: &AggregateCalls,
) -> Option<ColumnSet> {
    let own = outputs(cx, input);
    let tied = |condition: &Expr| match condition.as_comparison()? {
        (CompareOp::Eq, a, b) if b.columns().is_disjoint(&own) => a.as_column(),
        (CompareOp::Eq, a, b) if a.columns().is_disjoint(&own) => b.as_column(),
        _ => None,
    };
    let keys = ColumnSet::from_iter(predicate.iter().filter_map(tied)).intersection(&own);
    let is_plain = calls.iter().all(|(_, call)| {
        call.function.empty_value() == Some(Value::Null)
            && call
                .exprs()
                .all(|arg| !arg.may_fail() && !arg.is_volatile())
    });
    (is_plain
        && !keys.is_empty()
        && !predicate.is_volatile()
        && !cx.ask(*input, Effects).volatile
        && predicate.columns().intersection(&own) == keys
        && calls.columns().is_subset(&own)
        && cx.ask(*input, FreeColumns).is_empty())
    .then_some(keys)
}

fn inlined(_: &Cx, predicate: &Conjuncts, items: &Projection) -> Conjuncts {
    predicate.substitute(&mut |id| items.definition(id).cloned())
}

fn drops_padding(cx: &Cx, predicate: &Conjuncts, padded: &Plan) -> bool {
    rejects_nulls(predicate, &outputs(cx, padded))
}

fn one_empty_row(_: &Cx) -> Rows {
    [List::empty()].into()
}

/// Where it can, the counterexample must show the hazard, so that no other fault can pass for it.
macro_rules! caught {
    ($($test:ident: $rule:ident => $($shown:literal),+;)*) => {$(
        #[test]
        fn $test() {
            let report = Verifier::new().check_rule(&$rule);
            $(assert_caught(&report, $shown);)+
        }
    )*};
}

caught! {
    a_filter_that_splits_a_group: FILTER_BELOW_GROUPS => "rows differ", "AS VARCHAR";
    a_filter_that_splits_a_partition: FILTER_BELOW_PARTITIONS => "rows differ", "AS VARCHAR";
    a_filter_that_parts_matching_rows: FILTER_INTO_SET_OPERATION => "rows differ", "AS VARCHAR";
    equal_values_merged_before_a_join: GROUPS_BEFORE_JOIN => "rows differ", "AS VARCHAR";
    equal_outer_values_that_share_a_run: ONE_RUN_FOR_EQUAL_VALUES => "rows differ";
    a_lifted_condition_that_splits_a_group: CORRELATION_ABOVE_TOTAL => "rows differ", "AS VARCHAR";
    a_volatile_item_evaluated_twice: VOLATILE_ITEM_REPEATED => "one side alone", "random()";
    a_volatile_condition_shared_by_rows: VOLATILE_CONDITION_SHARED => "one side alone", "random()";
    a_filter_pushed_below_an_opaque_operator: FILTER_BELOW_OPAQUE => "rows differ", "tally";
    a_second_row_found_without_an_outer_row: SECOND_ROW_CHECKED_FIRST => "only the result fails";
}
