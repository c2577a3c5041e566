//! Ballista sends a plan as nested messages, and refuses more than 100 levels of them.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result as HostResult;
use datafusion::logical_expr::{Expr, LogicalPlan, Operator};

use crate::error::{Result, unsupported};

/// Each node of a plan or an expression takes two levels, and the type of a column a few more.
const MOST_NODES: usize = 47;

/// Fails if `planned` may be too deep to send, and `original` is less so.
pub(crate) fn check(planned: &LogicalPlan, original: &LogicalPlan) -> Result<()> {
    let depth = plan_depth(planned)?;
    match depth > MOST_NODES && depth > plan_depth(original)? {
        true => unsupported("a plan that is nested too deeply for Ballista's messages"),
        false => Ok(()),
    }
}

fn plan_depth(node: &LogicalPlan) -> HostResult<usize> {
    let mut deepest = 0;
    let mut note = |depth: HostResult<usize>| {
        deepest = deepest.max(depth?);
        Ok(TreeNodeRecursion::Continue)
    };
    node.apply_expressions(|expr| note(expr_depth(expr)))?;
    node.apply_children(|input| note(plan_depth(input)))?;
    Ok(deepest + 1)
}

fn expr_depth(expr: &Expr) -> HostResult<usize> {
    let operator = |expr: &Expr| -> Option<Operator> {
        match expr {
            Expr::BinaryExpr(binary) => Some(binary.op),
            _ => None,
        }
    };
    let mut deepest = match expr {
        Expr::ScalarSubquery(scalar) => plan_depth(&scalar.subquery)? + 2,
        _ => 1,
    };
    let mut is_first = true;
    expr.apply_children(|input| {
        // A chain of one operator is sent as a list.
        let is_chained = is_first && operator(expr).is_some() && operator(input) == operator(expr);
        is_first = false;
        deepest = deepest.max(expr_depth(input)? + usize::from(!is_chained));
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(deepest)
}
