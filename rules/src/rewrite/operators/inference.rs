//! Adds conditions that follow from others, and drops tests whose outcome is known.

use planner_runtime::{Cx, Plan};

use super::implication::implies;
use super::vocabulary::*;
use crate::algebra::{GroupingSets, Join, Project, Projection, SetOp, Values};
use crate::properties::{
    ColumnConditions, ConstantColumns, KnownPredicates, NotNullColumns, RowBounds, WorthRejecting,
    column_condition, equated_columns, is_never_null, outputs,
};
use crate::scalar::{CompareOp, Conjuncts, DataType, Expr, ExprKind, IsTest};
use crate::{ColumnId, ColumnSet, columns};

rule_macros::include_rules!("inference.rules");

/// Longer IN lists are not copied: comparing two takes quadratic time.
const LONGEST_LIST: usize = 200;

/// The conditions on columns of `source`, restated for the equal columns of `target` that lack them.
fn transitive_conditions(
    cx: &Cx,
    on: &Conjuncts,
    source: &Plan,
    target: &Plan,
) -> Option<Conjuncts> {
    let known = cx.ask(*source, ColumnConditions);
    if !known.columns().intersects(on.columns()) {
        return None;
    }
    let (own, mut inferred) = (outputs(cx, *target), Vec::new());
    for (a, b) in on.iter().filter_map(equated_columns) {
        let (from, to) = if own.contains(b) { (a, b) } else { (b, a) };
        let about = known
            .iter()
            .filter(|condition| own.contains(to) && condition.columns().contains(from));
        let restated = about.filter_map(|condition| restated(cx, condition, to));
        inferred.extend(restated.filter(|condition| lacks(cx, *target, condition)));
    }
    (!inferred.is_empty()).then(|| inferred.into_iter().collect())
}

/// A condition on one column, for `column` instead. Those that rarely drop a row are left out, as
/// are those that simplification would put in a form that [`lacks`] does not know again.
fn restated(cx: &Cx, condition: &Expr, column: ColumnId) -> Option<Expr> {
    let column = columns(cx).expr(column);
    let mut literals = condition.inputs().iter().filter_map(Expr::as_literal);
    let is_useful = !matches!(
        condition.kind(),
        ExprKind::Compare(CompareOp::NotEq) | ExprKind::Is(_)
    ) && condition.inputs().len() <= LONGEST_LIST
        && column.data_type() != DataType::Boolean
        && literals.all(|value| {
            !value.is_null()
                && value
                    .cast(column.data_type())
                    .is_ok_and(|cast| cast == *value)
        });
    is_useful.then(|| condition.substitute(&mut |_| Some(column.clone())))
}

/// Whether a condition on one column would be new where pushing it into `plan` takes it. It is never
/// said to be if it would change its form on the way, so inferring it once ends the matter.
fn lacks(cx: &Cx, plan: Plan, condition: &Expr) -> bool {
    let Some(column) = column_condition(condition) else {
        return false;
    };
    // Conditions that contradict each other become FALSE, and leave no other trace.
    if implies(&cx.ask(plan, ColumnConditions), condition) || cx.ask(plan, RowBounds).is_at_most(0)
    {
        return false;
    }
    let node = cx.original(plan);
    let below = |input, condition: &Expr| cx.descend(|| lacks(cx, input, condition));
    if let Some(project) = node.get::<Project>() {
        // A copy of an outer row's column has no input to be tested in.
        let is_passed_on = |source: &&Expr| {
            let own = |column| outputs(cx, project.input(0)).contains(column);
            source.as_column().is_some_and(own)
        };
        let source = project.items.definition(column).filter(is_passed_on);
        source.is_some_and(|source| {
            below(
                project.input(0),
                &condition.substitute(&mut |_| Some(source.clone())),
            )
        })
    } else if node.get::<SetOp>().is_some() {
        node.inputs().iter().any(|&input| below(input, condition))
    } else if node.get::<Values>().is_some() || node.get::<GroupingSets>().is_some() {
        false
    } else {
        let source = node
            .inputs()
            .iter()
            .find(|&&input| outputs(cx, input).contains(column));
        source.is_none_or(|&input| below(input, condition))
    }
}

/// The columns of `input` for which a test for NULL may pay.
fn worth_rejecting(cx: &Cx, input: &Plan) -> ColumnSet {
    cx.ask(*input, WorthRejecting)
}

/// What the ORs of `on` imply of each relation that `input` joins, as far as it is not known yet.
/// Going by relation makes the result independent of the order in which they were written.
fn implied_disjunctions(cx: &Cx, on: &Conjuncts, input: &Plan) -> Option<Conjuncts> {
    let mut implied = Vec::new();
    for disjunction in on
        .iter()
        .filter(|condition| *condition.kind() == ExprKind::Or)
    {
        let mut pending = vec![*input];
        while let Some(plan) = pending.pop() {
            let own = outputs(cx, plan);
            if own.is_disjoint(disjunction.columns()) {
                continue;
            }
            match plain::<Join>(cx, plan) {
                Some(join) => {
                    pending.extend(&join.inputs()[..1 + usize::from(join.kind.outputs_right())])
                }
                None => implied.extend(weakened(disjunction, &own)),
            }
        }
    }
    let known = (!implied.is_empty()).then(|| cx.ask(*input, KnownPredicates))?;
    Some(without(cx, &implied.into_iter().collect(), &known)).filter(|new| !new.is_empty())
}

/// A condition on the columns `own` that is true wherever `condition` is. It cannot fail.
fn weakened(condition: &Expr, own: &ColumnSet) -> Option<Expr> {
    if is_bound_by(condition, own) && !condition.may_fail() {
        return Some(condition.clone()).filter(|_| !condition.columns().is_empty());
    }
    let parts = condition.inputs().iter().map(|part| weakened(part, own));
    match condition.kind() {
        ExprKind::Or => parts.collect::<Option<Vec<_>>>().map(Expr::or),
        ExprKind::And => Some(Expr::and(parts.flatten())).filter(|all| all.as_bool().is_none()),
        _ => None,
    }
}

/// A condition that may fail stays as it is: it might then fail on every row. So does one that reads
/// an outer row, which decorrelation makes a join condition.
fn with_constants(
    cx: &Cx,
    predicate: &Conjuncts,
    filter: &Plan,
    input: &Plan,
) -> Option<Conjuncts> {
    let relates_columns = |condition: &Expr| {
        condition.columns().len() > 1
            && !condition.may_fail()
            && is_bound_by(condition, &outputs(cx, *input))
    };
    if predicate.len() < 2 || !predicate.iter().any(relates_columns) {
        return None;
    }
    let constants = cx.ask(*filter, ConstantColumns);
    let simpler = predicate.map(|condition| match relates_columns(condition) {
        true => condition.substitute(&mut |column| constants.definition(column).cloned()),
        false => condition.clone(),
    });
    (simpler != *predicate).then_some(simpler)
}

/// The conditions `column IS NOT NULL` and the others, if there is one.
fn split_not_null_tests(_: &Cx, predicate: &Conjuncts) -> Option<(Conjuncts, Conjuncts)> {
    split(predicate, |test| {
        *test.kind() == ExprKind::Is(IsTest::NotNull) && test.inputs()[0].as_column().is_some()
    })
}

/// Whether [`given_not_null`] could change `expr`.
fn has_null_test(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Is(IsTest::Null | IsTest::NotNull) | ExprKind::Coalesce => true,
        ExprKind::IsDistinctFrom | ExprKind::IsNotDistinctFrom => true,
        _ => expr.inputs().iter().any(has_null_test),
    }
}

fn tests_for_null(_: &Cx, predicate: &Conjuncts) -> bool {
    predicate.iter().any(has_null_test)
}

fn given_not_null(expr: &Expr, not_null: &ColumnSet) -> Expr {
    let expr = expr.map_inputs(|input| given_not_null(input, not_null));
    let is_full = |input: &Expr| is_never_null(input, not_null);
    match (expr.kind(), expr.inputs()) {
        (ExprKind::Is(test @ (IsTest::Null | IsTest::NotNull)), [input]) if is_full(input) => {
            Expr::boolean(*test == IsTest::NotNull)
        }
        (ExprKind::Coalesce, [first, ..]) if is_full(first) => first.clone().cast(expr.data_type()),
        (ExprKind::IsNotDistinctFrom, [a, b]) if is_full(a) && is_full(b) => {
            Expr::equal(a.clone(), b.clone())
        }
        (ExprKind::IsDistinctFrom, [a, b]) if is_full(a) && is_full(b) => {
            Expr::compare(CompareOp::NotEq, a.clone(), b.clone())
        }
        _ => expr,
    }
}

fn predicate_given_not_null(_: &Cx, predicate: &Conjuncts, not_null: &ColumnSet) -> Conjuncts {
    let is_full = |input| is_never_null(input, not_null);
    let simpler = predicate
        .iter()
        .map(|condition| match (condition.kind(), condition.inputs()) {
            // Where NULL drops a row as FALSE does, one side that is never NULL is enough.
            (ExprKind::IsNotDistinctFrom, [a, b]) if is_full(a) || is_full(b) => {
                Expr::equal(a.clone(), b.clone())
            }
            _ => given_not_null(condition, not_null),
        });
    simpler.collect()
}

fn items_given_not_null(cx: &Cx, items: &Projection, input: &Plan) -> Option<Projection> {
    items.iter().find(|(_, expr)| has_null_test(expr))?;
    let not_null = cx.ask(*input, NotNullColumns);
    let simplified = items
        .iter()
        .map(|(id, expr)| (*id, given_not_null(expr, &not_null)))
        .collect();
    (simplified != *items).then_some(simplified)
}
