//! Keeps DataFusion's later passes out of the plans that Ruleplan has made.
//!
//! They would take the joins apart, move expressions to rows that can make them fail, and take as
//! long as the first pass again. So the first rule of each pass puts a leaf in the place of each
//! such plan, and Ruleplan's own rule, which is the last, puts the plan back.

use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};

use crate::nodes::has_node;
use crate::rule::NAME;
use crate::scope::is_planned;

#[derive(Debug)]
pub(crate) struct Hide;

impl OptimizerRule for Hide {
    /// With one name, `remove_optimizer_rule` removes both rules or neither.
    fn name(&self) -> &str {
        NAME
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let is_top = |node: &LogicalPlan| match node {
            LogicalPlan::Projection(projection) => is_planned(&projection.input),
            _ => false,
        };
        replace_topmost(plan, is_top, |node| {
            let node = Arc::new(Hidden(node));
            LogicalPlan::Extension(Extension { node })
        })
    }
}

pub(crate) fn reveal(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let is_hidden = |node: &LogicalPlan| hidden_in(node).is_some();
    replace_topmost(plan, is_hidden, |node| {
        hidden_in(&node).cloned().unwrap_or(node)
    })
}

fn replace_topmost(
    plan: LogicalPlan,
    test: impl Fn(&LogicalPlan) -> bool,
    replace: impl Fn(LogicalPlan) -> LogicalPlan,
) -> Result<Transformed<LogicalPlan>> {
    if !has_node(&plan, &test)? {
        return Ok(Transformed::no(plan));
    }
    let replaced = plan.transform_down_with_subqueries(|node| match test(&node) {
        true => Ok(Transformed::new(
            replace(node),
            true,
            TreeNodeRecursion::Jump,
        )),
        false => Ok(Transformed::no(node)),
    });
    Ok(Transformed::yes(replaced?.data))
}

fn hidden_in(node: &LogicalPlan) -> Option<&LogicalPlan> {
    let LogicalPlan::Extension(extension) = node else {
        return None;
    };
    Some(&extension.node.as_any().downcast_ref::<Hidden>()?.0)
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
struct Hidden(LogicalPlan);

impl UserDefinedLogicalNodeCore for Hidden {
    fn name(&self) -> &str {
        "Ruleplan"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        Vec::new()
    }

    fn schema(&self) -> &DFSchemaRef {
        self.0.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ruleplan: as planned")
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, _: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self(self.0.clone()))
    }
}
