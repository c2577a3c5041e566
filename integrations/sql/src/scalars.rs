//! A walk over the expressions of an operator.

use planner_runtime::AnyNode;
use rules::scalar::Expr;

/// Shows `visit` each part of each expression in the node's fields, from the leaves up.
pub(crate) fn for_each_expr(node: AnyNode<'_>, mut visit: impl FnMut(&Expr)) {
    // A rewrite that changes nothing gives the same node.
    let _ = node.with_scalars(node.inputs().iter().copied(), |expr: &Expr| {
        visit(expr);
        None
    });
}
