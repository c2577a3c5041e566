//! Which nodes of a DataFusion plan are converted, and which are left alone.

use datafusion::common::JoinType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{
    DdlStatement, Expr, LogicalPlan, TableProviderFilterPushDown, TableScan, WriteOp,
};

/// The alias over a plan that Ruleplan has made. It survives DataFusion's later passes and the way
/// to a Ballista scheduler, so that no plan is optimized twice.
pub(crate) const PLANNED: &str = "__ruleplan";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Treatment {
    /// It becomes operators of the standard algebra.
    Converted,
    /// It stays as it is, and its inputs are optimized.
    Opaque,
    /// It stays as it is, with everything below it.
    Sealed,
}

pub(crate) fn treatment(node: &LogicalPlan) -> Treatment {
    let converted = match node {
        LogicalPlan::SubqueryAlias(alias) if alias.alias.table() == PLANNED => {
            return Treatment::Sealed;
        }
        // DELETE and UPDATE read their conditions off the shape of their input.
        LogicalPlan::Dml(dml) if !matches!(dml.op, WriteOp::Insert(_) | WriteOp::Ctas) => {
            return Treatment::Sealed;
        }
        // A view is optimized with each query that uses it. A recursive term must read its work
        // table exactly once, and nothing is known of that table's size.
        LogicalPlan::Ddl(DdlStatement::CreateView(_)) | LogicalPlan::RecursiveQuery(_) => {
            return Treatment::Sealed;
        }
        LogicalPlan::TableScan(_) => true,
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => {
            !follows_sort(node)
        }
        LogicalPlan::Aggregate(aggregate) => {
            let width = aggregate.group_expr.len() + aggregate.aggr_expr.len();
            let has_sets = aggregate
                .group_expr
                .iter()
                .any(|key| matches!(key, Expr::GroupingSet(_)));
            !has_sets && width == aggregate.schema.fields().len() && !follows_sort(node)
        }
        LogicalPlan::Join(join) => !join.null_aware && join.join_type != JoinType::RightMark,
        LogicalPlan::Union(union) => union.inputs.iter().all(|input| {
            let mut fields = input.schema().fields().iter().zip(union.schema.fields());
            fields.all(|(field, own)| {
                field.data_type() == own.data_type()
                    && field.extension_type_name() == own.extension_type_name()
            })
        }),
        LogicalPlan::EmptyRelation(empty) => {
            !empty.produce_one_row || empty.schema.fields().is_empty()
        }
        _ => false,
    };
    if converted {
        Treatment::Converted
    } else {
        Treatment::Opaque
    }
}

/// Whether the node's input may come in the order of a sort. DataFusion keeps that order for the
/// nodes above, and in our algebra no logical operator has one.
fn follows_sort(mut node: &LogicalPlan) -> bool {
    while let [input] = node.inputs()[..] {
        match input {
            LogicalPlan::Sort(_) | LogicalPlan::Distinct(_) | LogicalPlan::Extension(_) => {
                return true;
            }
            LogicalPlan::Aggregate(_) => return false,
            _ => node = input,
        }
    }
    false
}

/// The scans that converting `plan` would reach.
pub(crate) fn open_scans(plan: &LogicalPlan) -> Result<Vec<&TableScan>> {
    let mut scans = Vec::new();
    plan.apply(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            scans.push(scan);
        }
        Ok(match treatment(node) {
            Treatment::Sealed => TreeNodeRecursion::Jump,
            _ => TreeNodeRecursion::Continue,
        })
    })?;
    Ok(scans)
}

/// The conditions that only the table's provider applies, as it is given them. DataFusion keeps a
/// filter above the scan for the others.
pub(crate) fn exact_filters(scan: &TableScan) -> Result<Vec<Expr>> {
    if scan.filters.is_empty() {
        return Ok(Vec::new());
    }
    let support = scan
        .source
        .supports_filters_pushdown(&Vec::from_iter(&scan.filters))?;
    let exact = scan
        .filters
        .iter()
        .zip(support)
        .filter(|(_, support)| *support == TableProviderFilterPushDown::Exact);
    Ok(exact
        .map(|(filter, _)| unnormalize_col(filter.clone()))
        .collect())
}

/// Whether DataFusion has more to do first: to turn subqueries into joins in a later pass, or to
/// fill in parameters, after which it optimizes again.
pub(crate) fn is_premature(plan: &LogicalPlan) -> Result<bool> {
    let is_open = |expr: &Expr| {
        Ok(matches!(
            expr,
            Expr::OuterReferenceColumn(..)
                | Expr::Exists(_)
                | Expr::InSubquery(_)
                | Expr::SetComparison(_)
                | Expr::Placeholder(_)
        ))
    };
    let walk = plan.apply_with_subqueries(|node| {
        node.apply_expressions(|expr| {
            Ok(if expr.exists(is_open)? {
                TreeNodeRecursion::Stop
            } else {
                TreeNodeRecursion::Continue
            })
        })
    })?;
    Ok(walk == TreeNodeRecursion::Stop)
}
