//! What an engine may hold against an expression, though the reference executor lets it pass.

use planner_runtime::{Cx, Plan};
use rules::algebra::Project;
use rules::scalar::{CompareOp, DataType, Expr, ExprKind, IsTest};

/// If `plan` is a projection: the same, on an engine that evaluates every operand of an AND or an OR.
/// SQL promises only that CASE and COALESCE skip theirs.
pub(crate) fn eagerly(cx: &Cx, plan: Plan) -> Option<Plan> {
    let project = cx.get::<Project>(plan)?;
    let items = project.items.iter().map(|(id, expr)| (*id, eager(expr)));
    Some(cx.add(Project::new(items.collect()), [project.input(0)]))
}

fn eager(expr: &Expr) -> Expr {
    let expr = expr.map_inputs(eager);
    if !matches!(expr.kind(), ExprKind::And | ExprKind::Or) || !expr.may_fail() {
        return expr;
    }
    let never_taken = |operand: &Expr| {
        let is_null = operand.clone().is(IsTest::Null);
        let condition = Expr::compare(CompareOp::Gt, is_null, Expr::boolean(true));
        [condition, Expr::null(DataType::Boolean)]
    };
    let branches = expr.inputs().iter().flat_map(never_taken);
    Expr::new(
        ExprKind::Case,
        branches.chain([expr.clone()]),
        DataType::Boolean,
    )
}

/// If `plan` is a projection: a part of an item that SQL has no text for.
pub(crate) fn malformed(cx: &Cx, plan: Plan) -> Option<&'static str> {
    let project = cx.get::<Project>(plan)?;
    project.items.iter().find_map(|(_, expr)| flaw(expr))
}

fn flaw(expr: &Expr) -> Option<&'static str> {
    match (expr.kind(), expr.inputs()) {
        (ExprKind::InList, [] | [_]) => Some("an IN list without items"),
        (ExprKind::Coalesce, []) => Some("a COALESCE without inputs"),
        (_, inputs) => inputs.iter().find_map(flaw),
    }
}
