//! Turns the mark and single joins of subqueries into simpler joins.

use planner_runtime::{Cx, Node, Plan};

use super::build::{
    always_has_row, and, kept, new_column, respects_equality, same_columns, split, with_mark,
};
use super::join::drops_padding;
use crate::algebra::{Fetch, FreeColumns, MarkJoin, Projection, Rows, WindowCalls};
use crate::properties::{
    Bounds, Effects, NotNullColumns, RowBounds, matches_at_most_once, outputs,
};
use crate::scalar::{AggregateCall, CompareOp, Conjuncts, DataType, Expr, ExprKind, IsTest};
use crate::{ColumnId, ColumnSet, List, columns};

rule_macros::include_rules!("subquery.rules");

/// The predicate without its condition that `mark` is `value`, if it has one.
fn without_mark(_: &Cx, predicate: &Conjuncts, mark: &ColumnId, value: &bool) -> Option<Conjuncts> {
    let demands = |condition: &Expr| match (condition.kind(), condition.inputs()) {
        (ExprKind::Column(id), _) => *value && id == mark,
        (ExprKind::Is(IsTest::True), [input]) => *value && input.as_column() == Some(*mark),
        (ExprKind::Not | ExprKind::Is(IsTest::False | IsTest::NotTrue), [input]) => {
            !*value && input.as_column() == Some(*mark)
        }
        _ => false,
    };
    split(predicate, demands).map(|(_, rest)| rest)
}

fn is_two_valued(cx: &Cx, join: &Node<MarkJoin>) -> bool {
    join.test.is_empty() || cx.ask(join.plan(), NotNullColumns).contains(join.mark)
}

fn marked_by_one_row(
    cx: &Cx,
    left: &Plan,
    right: &Plan,
    test: &Conjuncts,
    mark: &ColumnId,
) -> Option<Projection> {
    let own = outputs(cx, *left);
    let applies =
        cx.ask(*right, RowBounds) == Bounds::exactly(1) && !cx.ask(*right, Effects).volatile;
    applies.then(|| kept(cx, &own).chain([(*mark, test.to_expr())]).collect())
}

fn has_one_match_at_most(cx: &Cx, right: &Plan, on: &Conjuncts) -> bool {
    matches_at_most_once(cx, *right, on) || cx.ask(*right, RowBounds).is_at_most(1)
}

fn ignores_repeats(cx: &Cx, join: &Plan, on: &Conjuncts, keys: &ColumnSet) -> bool {
    let is_steady =
        |predicate: &Conjuncts| !predicate.is_volatile() && respects_equality(cx, predicate, keys);
    let mark_join = cx.get::<MarkJoin>(*join);
    !keys.is_empty() && is_steady(on) && mark_join.is_none_or(|join| is_steady(&join.test))
}

/// The call that counts all right rows of `join`, and the condition that there are several.
fn right_row_count(cx: &Cx, join: &Plan) -> Option<(WindowCalls, Conjuncts)> {
    let count = new_column(cx, &outputs(cx, *join), "rows", DataType::BigInt);
    let one = Expr::typed_literal(1.into(), DataType::BigInt);
    Some((
        [(count, AggregateCall::count_rows().into())].into(),
        Expr::compare(CompareOp::Gt, columns(cx).expr(count), one).into(),
    ))
}

fn two_empty_rows(_: &Cx) -> Rows {
    [List::empty(), List::empty()].into()
}

fn kept_items(cx: &Cx, ids: &ColumnSet) -> Projection {
    kept(cx, ids).collect()
}

fn keeps_some(_: &Cx, fetch: &Fetch) -> bool {
    *fetch != Some(0)
}

/// A limit over an outer reference would only be in the way of decorrelation.
fn is_worth_limiting(cx: &Cx, input: &Plan) -> bool {
    !cx.ask(*input, RowBounds).is_at_most(1) && cx.ask(*input, FreeColumns).is_empty()
}
