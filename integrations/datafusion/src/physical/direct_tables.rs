//! Lets joins on an integer index an array by it, in place of hashing it.
//!
//! DataFusion does so only where the build side fills its range of keys densely, which a filtered
//! table does not. But clearing an entry of an array costs far less than hashing a row, so any range
//! pays that is not much wider than the probe side is long.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Statistics;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::config::{ConfigOptions, ExecutionOptions};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::statistics::{ChildStats, StatisticsArgs, StatisticsContext};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties,
};

use super::Plan;
use super::build_sides::Mark;

/// The entries of four bytes that one join may take, over all its partitions.
const MOST_ENTRIES: usize = 16 << 20;

/// Wraps each tree of joins that Ruleplan has made.
pub(super) fn wrap_joins(plan: Plan, config: &ConfigOptions) -> Result<Plan> {
    let (own, default) = (&config.execution, ExecutionOptions::default());
    let usual = default.perfect_hash_join_small_build_threshold;
    let is_users_choice = own.perfect_hash_join_small_build_threshold != usual
        || own.perfect_hash_join_min_key_density != default.perfect_hash_join_min_key_density;
    if is_users_choice {
        return Ok(plan);
    }
    let wrapped = plan.transform_down(|node| {
        if node.downcast_ref::<HashJoinExec>().is_none() || Mark::of(&node).is_none() {
            return Ok(Transformed::no(node));
        }
        let range = widest_range(&node)?;
        let is_wider = range > usual;
        let node = match is_wider {
            true => Arc::new(DirectTablesExec { input: node, range }),
            false => node,
        };
        Ok(Transformed::new(node, is_wider, TreeNodeRecursion::Jump))
    });
    Ok(wrapped?.data)
}

fn widest_range(joins: &Plan) -> Result<usize> {
    let (mut rows, mut copies) = (0, 1);
    joins.apply(|node| {
        if node.children().is_empty() {
            let statistics = StatisticsContext::new().compute(&**node, &StatisticsArgs::new())?;
            rows = rows.max(statistics.num_rows.get_value().copied().unwrap_or(0));
        }
        let join = node.downcast_ref::<HashJoinExec>();
        if join.is_some_and(|join| *join.partition_mode() == PartitionMode::Partitioned) {
            copies = copies.max(node.output_partitioning().partition_count());
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(rows.saturating_add(rows / 4).min(MOST_ENTRIES / copies))
}

/// A join reads this setting when it runs, so it cannot be given to it beforehand.
#[derive(Debug)]
struct DirectTablesExec {
    input: Plan,
    range: usize,
}

impl DisplayAs for DirectTablesExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: range={}", self.name(), self.range)
    }
}

impl ExecutionPlan for DirectTablesExec {
    fn name(&self) -> &str {
        "DirectTablesExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        let input = children.pop().unwrap_or_else(|| self.input.clone());
        Ok(Arc::new(Self {
            input,
            range: self.range,
        }))
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let unknown = || Arc::new(Statistics::new_unknown(&self.schema()));
        Ok(inputs.first().cloned().unwrap_or_else(unknown))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let mut config = context.session_config().clone();
        config
            .options_mut()
            .execution
            .perfect_hash_join_small_build_threshold = self.range;
        let adapted = TaskContext::new(
            context.task_id(),
            context.session_id(),
            config,
            context.scalar_functions().clone(),
            context.higher_order_functions().clone(),
            context.aggregate_functions().clone(),
            context.window_functions().clone(),
            context.runtime_env(),
        );
        self.input.execute(partition, Arc::new(adapted))
    }
}
