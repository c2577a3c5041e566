//! Keeps DataFusion's join selection from undoing what Ruleplan has chosen.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_optimizer::join_selection::JoinSelection;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_optimizer::{
    ConfigOnlyContext, PhysicalOptimizerContext, PhysicalOptimizerRule,
};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::operator_statistics::StatisticsRegistry;

use crate::export::{SHARED_TABLE, is_exported_name};

type Rule = Arc<dyn PhysicalOptimizerRule + Send + Sync>;

/// Join selection, with `join_reordering` off for Ruleplan's plans alone. Turning it off for the
/// session would also leave the plans that fall back with whatever sides their text gives them.
#[derive(Debug)]
pub(crate) struct KeepBuildSides(Rule);

impl KeepBuildSides {
    pub(crate) fn install(optimizer: &mut PhysicalOptimizer) {
        for rule in &mut optimizer.rules {
            if rule.name() == JoinSelection::new().name() {
                *rule = Arc::new(Self(rule.clone()));
            }
        }
    }
}

impl PhysicalOptimizerRule for KeepBuildSides {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.optimize_with_context(plan, &ConfigOnlyContext::new(config))
    }

    fn optimize_with_context(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        context: &dyn PhysicalOptimizerContext,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if !has_planned_join(&plan)? {
            return self.0.optimize_with_context(plan, context);
        }
        let plan = plan.transform_up(share_table)?.data;
        let mut options = context.config_options().clone();
        options.optimizer.join_reordering = false;
        self.0
            .optimize_with_context(plan, &WithOptions { options, context })
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn schema_check(&self) -> bool {
        self.0.schema_check()
    }
}

/// A physical plan has lost its aliases, so only the names of its columns tell who made a join.
fn has_planned_join(plan: &Arc<dyn ExecutionPlan>) -> Result<bool> {
    let is_exported = |input: &&Arc<dyn ExecutionPlan>| {
        input
            .schema()
            .fields()
            .iter()
            .any(|field| is_exported_name(field.name()))
    };
    plan.exists(|node| {
        Ok(node.name().ends_with("JoinExec") && node.children().iter().any(is_exported))
    })
}

/// Join selection would decide this by its own estimates, which rarely see that a join is selective.
fn share_table(node: Arc<dyn ExecutionPlan>) -> Result<Transformed<Arc<dyn ExecutionPlan>>> {
    let is_marked = |join: &&HashJoinExec| {
        let mut keys = join
            .on()
            .iter()
            .flat_map(|(build, _)| collect_columns(build));
        *join.partition_mode() == PartitionMode::Auto
            && keys.any(|key| key.name().contains(SHARED_TABLE))
    };
    let Some(join) = node.downcast_ref::<HashJoinExec>().filter(is_marked) else {
        return Ok(Transformed::no(node));
    };
    let shared = join
        .builder()
        .with_partition_mode(PartitionMode::CollectLeft)
        .build()?;
    Ok(Transformed::yes(Arc::new(shared)))
}

struct WithOptions<'a> {
    options: ConfigOptions,
    context: &'a dyn PhysicalOptimizerContext,
}

impl PhysicalOptimizerContext for WithOptions<'_> {
    fn config_options(&self) -> &ConfigOptions {
        &self.options
    }

    fn statistics_registry(&self) -> Option<&StatisticsRegistry> {
        self.context.statistics_registry()
    }
}
