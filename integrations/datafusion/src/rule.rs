//! The optimizer rule.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result as HostResult;
use datafusion::logical_expr::logical_plan::InvariantLevel;
use datafusion::logical_expr::{LogicalPlan, TableScan};
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};
use planner_runtime::Outcome;
use rules::Query;

use crate::error::{Error, Result};
use crate::export::export;
use crate::import::import;
use crate::scope::{Treatment, is_premature, open_scans, treatment};
use crate::statistics::StatisticsReader;
use crate::{Report, Ruleplan};

pub(crate) struct RuleplanRule {
    pub(crate) ruleplan: Ruleplan,
    pub(crate) statistics: StatisticsReader,
}

impl OptimizerRule for RuleplanRule {
    fn name(&self) -> &str {
        "ruleplan"
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> HostResult<Transformed<LogicalPlan>> {
        if is_premature(&plan)? {
            return Ok(Transformed::no(plan));
        }
        self.rewrite_query(plan, config)
    }
}

impl RuleplanRule {
    /// Plans each scalar subquery by itself, and then what is below the opaque nodes at the top.
    fn rewrite_query(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> HostResult<Transformed<LogicalPlan>> {
        let plan = transform_open(plan, |node| {
            let node = node.map_subqueries(|subquery| self.rewrite_query(subquery, config))?;
            Ok((node, true))
        })?;
        plan.transform_data(|plan| {
            transform_open(plan, |node| match treatment(&node) {
                Treatment::Converted => Ok((self.replace(node, config)?, false)),
                _ => Ok((Transformed::no(node), true)),
            })
        })
    }

    fn replace(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> HostResult<Transformed<LogicalPlan>> {
        let scans = open_scans(&plan)?;
        if scans.is_empty() {
            return Ok(Transformed::no(plan));
        }
        // Nothing that a panic could leave half changed outlives the attempt.
        let attempt = catch_unwind(AssertUnwindSafe(|| self.optimize(&plan, &scans, config)));
        let (result, report) = match attempt.unwrap_or_else(|panic| Err(panic_error(&*panic))) {
            Ok((optimized, outcome)) => (Transformed::yes(optimized), Report::Planned(outcome)),
            Err(error) => (Transformed::no(plan), Report::FellBack(error)),
        };
        report.log();
        (self.ruleplan.observer)(&report);
        Ok(result)
    }

    fn optimize(
        &self,
        plan: &LogicalPlan,
        scans: &[&TableScan],
        config: &dyn OptimizerConfig,
    ) -> Result<(LogicalPlan, Outcome)> {
        let planner = &self.ruleplan.planner;
        let mut cx = planner.context();
        let statistics = self.statistics.read(plan, scans, &config.options())?;
        let (imported, host) = import(&cx, plan, &statistics)?;
        cx.set_context(host);

        let named = imported
            .columns
            .iter()
            .map(|&id| (id, rules::columns(&cx).name(id)));
        let query = Query::new(imported.plan, named.collect(), Default::default());
        let outcome = rules::optimize(planner, &mut cx, &query)?;

        let optimized = export(
            &cx,
            outcome.plan(),
            (&imported.columns, plan.schema()),
            config,
        )?;
        optimized.check_invariants(InvariantLevel::Executable)?;
        Ok((optimized, outcome))
    }
}

/// Applies `visit` from the top down, outside sealed nodes. It also says whether to go deeper.
fn transform_open(
    plan: LogicalPlan,
    mut visit: impl FnMut(LogicalPlan) -> HostResult<(Transformed<LogicalPlan>, bool)>,
) -> HostResult<Transformed<LogicalPlan>> {
    let visited = plan.transform_down(|node| {
        let (mut node, descend) = match treatment(&node) {
            Treatment::Sealed => (Transformed::no(node), false),
            _ => visit(node)?,
        };
        node.tnr = if descend {
            TreeNodeRecursion::Continue
        } else {
            TreeNodeRecursion::Jump
        };
        Ok(node)
    })?;
    Ok(Transformed::new_transformed(
        visited.data,
        visited.transformed,
    ))
}

fn panic_error(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    Error::Panic(
        text.or_else(|| payload.downcast_ref().copied())
            .unwrap_or_default()
            .to_owned(),
    )
}

impl fmt::Debug for RuleplanRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
