//! Which of DataFusion's expressions may give another value each time.

use datafusion::common::tree_node::TreeNode;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};

/// Unlike DataFusion's own test, this covers every kind of function, and subqueries.
pub(crate) fn is_volatile(expr: &Expr) -> bool {
    let found = expr.exists(|part| {
        let volatility = match part {
            Expr::ScalarFunction(call) => call.func.signature().volatility,
            Expr::AggregateFunction(call) => call.func.signature().volatility,
            Expr::WindowFunction(call) => call.fun.signature().volatility,
            Expr::HigherOrderFunction(call) => call.func.signature().volatility,
            Expr::ScalarSubquery(scalar) => return has_volatile_node(&scalar.subquery),
            _ => return Ok(false),
        };
        Ok(volatility == Volatility::Volatile)
    });
    found.unwrap_or(true)
}

/// A node that we do not know may be volatile too.
pub(crate) fn has_volatile_node(plan: &LogicalPlan) -> Result<bool> {
    plan.exists(|node| {
        Ok(matches!(node, LogicalPlan::Extension(_)) || node.expressions().iter().any(is_volatile))
    })
}
