//! Which nodes of a DataFusion plan are converted, and which are left alone.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{
    DdlStatement, Expr, LogicalPlan, TableProviderFilterPushDown, TableScan, WriteOp,
};

use crate::hiding::has_node;
use crate::kept::Kept;
use crate::light::LIGHT;
use crate::repeats::Repeats;

/// The alias over a plan that Ruleplan has made. It survives the way to a Ballista
/// scheduler, so that no plan is optimized twice.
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

/// What has been decided for the nodes of one query, which are known by their addresses.
pub(crate) struct Scope<'a> {
    pub(crate) kept: Kept,
    pub(crate) repeats: Repeats<'a>,
}

impl Scope<'_> {
    pub(crate) fn treatment(&self, node: &LogicalPlan) -> Treatment {
        if is_sealed(node) {
            Treatment::Sealed
        } else if can_convert(node) && !self.kept.contains(node) {
            Treatment::Converted
        } else {
            Treatment::Opaque
        }
    }

    /// Whether the query has joins, and will be planned in one part that has them all.
    pub(crate) fn is_one_part(&self, roots: &Roots, nodes: &Nodes) -> bool {
        let is_inside = |node: &LogicalPlan| {
            self.kept.size(node).is_some()
                && self.repeat(node).is_none()
                && (node.inputs().len() < 2 || self.treatment(node) == Treatment::Converted)
        };
        roots.subqueries.is_empty() && nodes.iter().any(is_join) && nodes.iter().all(is_inside)
    }

    /// The class of the subplans that are equal to this one, if there are others.
    pub(crate) fn repeat(&self, node: &LogicalPlan) -> Option<u64> {
        self.repeats.class_of(node)
    }
}

pub(crate) fn address(node: &LogicalPlan) -> usize {
    std::ptr::from_ref(node).addr()
}

pub(crate) fn is_join(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::Join(_))
}

pub(crate) fn is_planned(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::SubqueryAlias(alias) if [PLANNED, LIGHT].contains(&alias.alias.table()))
}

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

fn can_convert(node: &LogicalPlan) -> bool {
    match node {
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

/// Whether it has subqueries that DataFusion has not turned into joins.
pub(crate) fn is_premature(plan: &LogicalPlan) -> Result<bool> {
    let is_open = |expr: &Expr| {
        matches!(
            expr,
            Expr::OuterReferenceColumn(..)
                | Expr::Exists(_)
                | Expr::InSubquery(_)
                | Expr::SetComparison(_)
        )
    };
    has_node(plan, |node| has_part(node, is_open))
}
