//! Keeps DataFusion's join selection from undoing what Ruleplan has chosen.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::join_selection::JoinSelection;
use datafusion::physical_optimizer::{
    ConfigOnlyContext, PhysicalOptimizerContext, PhysicalOptimizerRule,
};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode,
};
use datafusion::physical_plan::operator_statistics::StatisticsRegistry;

use super::{Plan, Rule};

/// What an input is to its join. A physical plan has lost its aliases, so the name of one of the
/// input's columns says so, as in `id#4#shared2`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) role: Role,
    /// Greater than that of any join below, whose marks the columns may still have.
    pub(crate) join: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The build side, with one table for all partitions.
    Shared,
    /// The build side. DataFusion decides whether to partition it.
    Build,
    /// The other side, for a build side without columns.
    Probe,
}

impl Role {
    fn word(self) -> &'static str {
        match self {
            Self::Shared => "shared",
            Self::Build => "build",
            Self::Probe => "probe",
        }
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}{}", self.role.word(), self.join)
    }
}

impl Mark {
    fn parse(name: &str) -> Option<Self> {
        let (_, last) = name.rsplit_once('#')?;
        [Role::Shared, Role::Build, Role::Probe]
            .into_iter()
            .find_map(|role| {
                let join = last.strip_prefix(role.word())?.parse().ok()?;
                Some(Self { role, join })
            })
    }

    /// The mark of a join that Ruleplan has made, and whether it is on the left input.
    pub(crate) fn of(join: &Plan) -> Option<(Self, bool)> {
        let marks =
            join.children()
                .into_iter()
                .zip([true, false])
                .filter_map(|(input, is_left)| {
                    let schema = input.schema();
                    let own = schema
                        .fields()
                        .iter()
                        .filter_map(|field| Self::parse(field.name()));
                    Some((own.max_by_key(|mark| mark.join)?, is_left))
                });
        marks.max_by_key(|(mark, _)| mark.join)
    }
}

/// Join selection, for all joins but Ruleplan's.
#[derive(Debug)]
struct KeepBuildSides(Rule);

pub(super) fn adapt(rule: Rule) -> Rule {
    match rule.name() == JoinSelection::new().name() {
        true => Arc::new(KeepBuildSides(rule)),
        false => rule,
    }
}

impl PhysicalOptimizerRule for KeepBuildSides {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        self.optimize_with_context(plan, &ConfigOnlyContext::new(config))
    }

    fn optimize_with_context(
        &self,
        plan: Plan,
        context: &dyn PhysicalOptimizerContext,
    ) -> Result<Plan> {
        let (mut has_ours, mut has_others, mut is_unbounded) = (false, false, false);
        plan.apply(|node| {
            is_unbounded |= node.boundedness().is_unbounded();
            if node.name().ends_with("JoinExec") {
                let is_ours = Mark::of(node).is_some();
                (has_ours, has_others) = (has_ours || is_ours, has_others || !is_ours);
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        if !has_ours || is_unbounded {
            return self.0.optimize_with_context(plan, context);
        }
        let plan = plan.transform_up(share_table)?.data;
        let mut options = context.config_options().clone();
        if has_others {
            let selected = self.0.optimize_with_context(plan, context)?;
            return Ok(selected
                .transform_up(|node| swap_back(node, &options))?
                .data);
        }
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

/// Join selection would decide this by its own estimates, which rarely see that a join is selective.
fn share_table(node: Plan) -> Result<Transformed<Plan>> {
    let is_marked = |join: &&HashJoinExec| {
        *join.partition_mode() == PartitionMode::Auto
            && Mark::of(&node).is_some_and(|(mark, _)| mark.role == Role::Shared)
    };
    let Some(join) = node.downcast_ref::<HashJoinExec>().filter(is_marked) else {
        return Ok(Transformed::no(node));
    };
    let shared = join
        .builder()
        .with_partition_mode(PartitionMode::CollectLeft);
    shared.build_exec().map(Transformed::yes)
}

fn swap_back(node: Plan, options: &ConfigOptions) -> Result<Transformed<Plan>> {
    let is_swapped = |(mark, is_left): &(Mark, bool)| *is_left == (mark.role == Role::Probe);
    let Some((mark, _)) = Mark::of(&node).filter(is_swapped) else {
        return Ok(Transformed::no(node));
    };
    let swapped = if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        let can_split =
            options.optimizer.repartition_joins && options.execution.target_partitions > 1;
        join.swap_inputs(match can_split && mark.role != Role::Shared {
            true => PartitionMode::Partitioned,
            false => PartitionMode::CollectLeft,
        })
    } else if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>() {
        join.swap_inputs()
    } else if let Some(join) = node.downcast_ref::<CrossJoinExec>() {
        join.swap_inputs()
    } else {
        return Ok(Transformed::no(node));
    };
    swapped.map(Transformed::yes)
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
