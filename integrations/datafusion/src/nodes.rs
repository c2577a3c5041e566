//! Walks over the nodes of a DataFusion plan.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{DdlStatement, Expr, LogicalPlan, TableScan, WriteOp};

/// A query and its subqueries, apart from those of sealed nodes.
pub(crate) struct Roots<'a> {
    query: &'a LogicalPlan,
    subqueries: Vec<Arc<LogicalPlan>>,
}

impl<'a> Roots<'a> {
    pub(crate) fn of(query: &'a LogicalPlan) -> Result<Self> {
        let mut subqueries = Vec::<Arc<LogicalPlan>>::new();
        query.apply_with_subqueries(|node| {
            if let LogicalPlan::Subquery(own) = node {
                if subqueries
                    .iter()
                    .any(|known| Arc::ptr_eq(known, &own.subquery))
                {
                    return Ok(TreeNodeRecursion::Jump);
                }
                subqueries.push(own.subquery.clone());
            }
            Ok(match is_sealed(node) {
                true => TreeNodeRecursion::Jump,
                false => TreeNodeRecursion::Continue,
            })
        })?;
        Ok(Self { query, subqueries })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &LogicalPlan> {
        std::iter::once(self.query).chain(self.subqueries.iter().map(|own| &**own))
    }

    pub(crate) fn nodes(&self) -> Nodes<'_> {
        let (mut nodes, mut next) = (Vec::from_iter(self.iter()), 0);
        while let Some(&node) = nodes.get(next) {
            nodes.extend(node.inputs().into_iter().filter(|_| !is_sealed(node)));
            next += 1;
        }
        Nodes(nodes)
    }
}

/// The nodes that are not inside sealed ones, each before its inputs.
pub(crate) struct Nodes<'a>(Vec<&'a LogicalPlan>);

impl<'a> Nodes<'a> {
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &'a LogicalPlan> {
        self.0.iter().copied()
    }

    pub(crate) fn scans(&self) -> impl Iterator<Item = &'a TableScan> {
        self.iter().filter_map(|node| match node {
            LogicalPlan::TableScan(scan) => Some(scan),
            _ => None,
        })
    }
}

pub(crate) fn address(node: &LogicalPlan) -> usize {
    std::ptr::from_ref(node).addr()
}

pub(crate) fn is_join(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::Join(_))
}

/// Whether it stays as it is, with everything below it.
pub(crate) fn is_sealed(node: &LogicalPlan) -> bool {
    match node {
        // DELETE and UPDATE read their conditions off the shape of their input.
        LogicalPlan::Dml(dml) => !matches!(dml.op, WriteOp::Insert(_) | WriteOp::Ctas),
        // A view is optimized with each query that uses it. A recursive term must read its work
        // table exactly once, and nothing is known of that table's size.
        LogicalPlan::Ddl(DdlStatement::CreateView(_)) | LogicalPlan::RecursiveQuery(_) => true,
        _ => false,
    }
}

/// Whether `test` holds for any node, in subqueries too.
pub(crate) fn has_node(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> Result<bool> {
    let walk = plan.apply_with_subqueries(|node| match test(node) {
        true => Ok(TreeNodeRecursion::Stop),
        false => Ok(TreeNodeRecursion::Continue),
    });
    Ok(walk? == TreeNodeRecursion::Stop)
}

/// Whether `test` holds for one of the node's own expressions.
pub(crate) fn has_expr(node: &LogicalPlan, test: impl Fn(&Expr) -> bool) -> bool {
    let walk = node.apply_expressions(|expr| match test(expr) {
        true => Ok(TreeNodeRecursion::Stop),
        false => Ok(TreeNodeRecursion::Continue),
    });
    !matches!(walk, Ok(TreeNodeRecursion::Continue))
}

/// Whether `test` holds for any part of one of them.
pub(crate) fn has_part(node: &LogicalPlan, test: impl Fn(&Expr) -> bool) -> bool {
    has_expr(node, |expr| {
        expr.exists(|part| Ok(test(part))).unwrap_or(true)
    })
}
