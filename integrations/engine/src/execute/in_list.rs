//! Prepares IN lists, so that a row costs a binary search.

use rules::scalar::{Expr, ExprKind};

/// Up to this many items, a list is as quick in any order.
const SHORT: usize = 8;

/// Turns the constant items of each long list into literals, and puts those first and in order,
/// which is where [`Expr::eval`] searches. Neither the result nor an error depends on the order.
pub(super) fn with_sorted_lists(expr: &Expr) -> Expr {
    if expr.size() <= SHORT {
        return expr.clone();
    }
    let expr = expr.map_inputs(with_sorted_lists);
    let (ExprKind::InList, [value, items @ ..]) = (expr.kind(), expr.inputs()) else {
        return expr;
    };
    let (mut literals, others): (Vec<_>, Vec<_>) = items
        .iter()
        .map(folded)
        .partition(|item| item.as_literal().is_some());
    literals.sort_by(|a, b| a.as_literal().cmp(&b.as_literal()));
    expr.with_inputs([value.clone()].into_iter().chain(literals).chain(others))
}

/// An item that fails is left to fail when a row needs it.
fn folded(item: &Expr) -> Expr {
    if item.as_literal().is_some() || !item.is_constant() {
        return item.clone();
    }
    item.eval_constant().map_or_else(
        |_| item.clone(),
        |value| Expr::typed_literal(value, item.data_type()),
    )
}
