//! The optimizer rule.

use std::fmt;
use std::sync::Arc;

use datafusion::common::alias::AliasGenerator;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::registry::FunctionRegistry;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan};
use datafusion::optimizer::{Optimizer, OptimizerConfig, OptimizerRule};

use crate::hiding::reveal;
use crate::nodes::{has_expr, has_node};
use crate::pass::Pass;

pub(crate) const NAME: &str = "ruleplan";

pub(crate) struct RuleplanRule {
    pub(crate) pass: Arc<Pass>,
    /// The rules that come before this one.
    pub(crate) earlier: Optimizer,
}

impl OptimizerRule for RuleplanRule {
    fn name(&self) -> &str {
        NAME
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let plan = reveal(plan)?;
        if !self.pass.wants(&plan.data, &config.options())? {
            return Ok(plan);
        }
        // If one of its rules fails, DataFusion's next pass will say so.
        let settled = self.settled(&plan.data, config).ok();
        let planned = settled.and_then(|settled| self.pass.run(&settled, config));
        Ok(planned.map_or(plan, Transformed::yes))
    }
}

impl RuleplanRule {
    /// The plan after DataFusion's remaining passes. It is this one that must not be made worse,
    /// and they will not see into Ruleplan's.
    fn settled(&self, plan: &LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
        if !has_node(plan, |node| !settles_at_once(node))? {
            return Ok(plan.clone());
        }
        let mut options = Arc::unwrap_or_clone(config.options());
        options.optimizer.max_passes = options.optimizer.max_passes.saturating_sub(1);
        let options = Arc::new(options);
        let remaining = WithOptions { options, config };
        self.earlier.optimize(plan.clone(), &remaining, |_, _| {})
    }
}

/// Whether a second pass has nothing to do for the node but what Ruleplan does too.
fn settles_at_once(node: &LogicalPlan) -> bool {
    let is_plain_kind = match node {
        LogicalPlan::Join(join) => join.join_type == JoinType::Inner,
        LogicalPlan::TableScan(_)
        | LogicalPlan::Filter(_)
        | LogicalPlan::Projection(_)
        | LogicalPlan::Aggregate(_)
        | LogicalPlan::SubqueryAlias(_) => true,
        _ => false,
    };
    let computes = |expr: &Expr| {
        Ok(match expr {
            Expr::BinaryExpr(binary) => {
                !binary.op.is_logic_operator() && binary.op.negate().is_none()
            }
            Expr::Column(_)
            | Expr::Literal(..)
            | Expr::Alias(_)
            | Expr::IsNull(_)
            | Expr::IsNotNull(_)
            | Expr::InList(_)
            | Expr::Like(_)
            | Expr::AggregateFunction(_) => false,
            _ => true,
        })
    };
    is_plain_kind && !has_expr(node, |expr| expr.exists(computes).unwrap_or(true))
}

struct WithOptions<'a> {
    options: Arc<ConfigOptions>,
    config: &'a dyn OptimizerConfig,
}

impl OptimizerConfig for WithOptions<'_> {
    fn query_execution_start_time(&self) -> Option<chrono::DateTime<chrono::Utc>> {
        self.config.query_execution_start_time()
    }

    fn alias_generator(&self) -> &Arc<AliasGenerator> {
        self.config.alias_generator()
    }

    fn options(&self) -> Arc<ConfigOptions> {
        self.options.clone()
    }

    fn function_registry(&self) -> Option<&dyn FunctionRegistry> {
        self.config.function_registry()
    }
}

impl fmt::Debug for RuleplanRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAME)
    }
}
