//! Which nodes of a DataFusion plan are converted, and which are left alone.

use datafusion::common::JoinType;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::kept::Kept;
use crate::nodes::{Nodes, Roots, has_node, has_part, is_join, is_sealed};
use crate::repeats::Repeats;
use crate::rollup;

/// The alias over a plan that Ruleplan has made. It survives the way to a Ballista
/// scheduler, so that no plan is optimized twice.
pub(crate) const PLANNED: &str = "__ruleplan";
/// The alias over a [light](crate::physical::light) one.
pub(crate) const LIGHT: &str = "__ruleplan_light";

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
                && self.repeats.class_of(node).is_none()
                && (node.inputs().len() < 2 || self.treatment(node) == Treatment::Converted)
        };
        roots.iter().count() == 1 && nodes.iter().any(is_join) && nodes.iter().all(is_inside)
    }
}

/// The names of its columns tell it from a subquery that a user has given the same alias.
pub(crate) fn is_planned(node: &LogicalPlan) -> bool {
    let LogicalPlan::SubqueryAlias(alias) = node else {
        return false;
    };
    let mut names = alias.schema.fields().iter().map(|field| field.name());
    [PLANNED, LIGHT].contains(&alias.alias.table()) && names.all(|name| name.contains('#'))
}

pub(crate) fn is_light(node: &LogicalPlan) -> bool {
    is_planned(node)
        && matches!(node, LogicalPlan::SubqueryAlias(own) if own.alias.table() == LIGHT)
}

fn can_convert(node: &LogicalPlan) -> bool {
    match node {
        LogicalPlan::TableScan(_) => true,
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => {
            !follows_sort(node)
        }
        LogicalPlan::Aggregate(aggregate) => {
            let width = aggregate.group_expr.len() + aggregate.aggr_expr.len();
            let is_known = match rollup::has_sets(aggregate) {
                true => rollup::in_phases(aggregate).is_some(),
                false => width == aggregate.schema.fields().len(),
            };
            is_known && !follows_sort(node)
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
