//! What Ruleplan has decided, carried into DataFusion's physical plan.

pub(crate) mod build_sides;
mod direct_tables;
pub(crate) mod light;
pub(crate) mod spool;
pub(crate) mod stages;

use std::fmt;
use std::sync::Arc;

use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::ExecutionPlan;

use crate::pass::Pass;
use crate::rule::NAME;

type Rule = Arc<dyn PhysicalOptimizerRule + Send + Sync>;
type Plan = Arc<dyn ExecutionPlan>;

/// Wraps those of DataFusion's rules that must treat Ruleplan's plans differently.
pub(crate) fn adapt(optimizer: &mut PhysicalOptimizer) {
    for rule in &mut optimizer.rules {
        *rule = light::adapt(build_sides::adapt(rule.clone()));
    }
}

/// The last physical rule.
pub(crate) struct Finish(pub(crate) Arc<Pass>);

impl PhysicalOptimizerRule for Finish {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let plan = stages::split_filters(plan)?;
        match self.0.may_use_memory() {
            true => direct_tables::wrap_joins(plan, config),
            false => Ok(plan),
        }
    }

    fn name(&self) -> &str {
        NAME
    }

    fn schema_check(&self) -> bool {
        true
    }
}

impl fmt::Debug for Finish {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAME)
    }
}
