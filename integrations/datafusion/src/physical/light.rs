//! Queries that take only milliseconds, most of them spent on setting up.
//!
//! Dealing a small table's batches out to the partitions, building filters from each hash table, and
//! looking for parts of a small file to skip cost such a query more than they save. It gains more
//! from reading all its tables at once.

use std::sync::Arc;

use datafusion::common::extensions_options;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::config::{ConfigExtension, ConfigOptions};
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::physical_optimizer::aggregate_statistics::AggregateStatistics;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_optimizer::{
    ConfigOnlyContext, PhysicalOptimizerContext, PhysicalOptimizerRule,
};
use datafusion::physical_plan::filter::FilterExec;
use planner_runtime::{Cx, Operator, Plan};
use rules::algebra::{Join, Scan};
use rules::estimate::RowCount;
use rules::properties::Effects;

use super::{Plan as HostPlan, Rule};

/// The most rows that its scans and joins may give in all.
pub(crate) const MOST_ROWS: f64 = 1e6;
/// How far a probe side is read ahead, while its join builds the table.
const READ_AHEAD_BYTES: usize = 8 << 20;

/// A function of a user's may be dear for any number of rows. It is pinned, and so volatile.
pub(crate) fn is_light(cx: &Cx, plan: Plan) -> bool {
    rows_of::<Scan>(cx, plan) + rows_of::<Join>(cx, plan) <= MOST_ROWS
        && !cx.ask(plan, Effects).volatile
}

/// Whether its joins give more rows than its tables have, so that to group rows early may pay.
pub(crate) fn multiplies_rows(cx: &Cx, plan: Plan) -> bool {
    rows_of::<Join>(cx, plan) > rows_of::<Scan>(cx, plan)
}

fn rows_of<T: Operator>(cx: &Cx, plan: Plan) -> f64 {
    let nodes = cx.post_order(plan).into_iter();
    let own = nodes.filter(|node| node.get::<T>().is_some());
    own.map(|node| cx.ask(node.plan(), RowCount)).sum()
}

pub(crate) fn configure(options: &mut ConfigOptions) {
    let optimizer = &mut options.optimizer;
    optimizer.enable_round_robin_repartition = false;
    optimizer.enable_join_dynamic_filter_pushdown = false;
    // Each join keeps its sides and builds one table, so none needs a mark.
    optimizer.join_reordering = false;
    optimizer.repartition_joins = false;
    options.execution.hash_join_buffering_capacity = READ_AHEAD_BYTES;
    options.extensions.insert(IsLight::default());
}

extensions_options! {
    /// Only in the copy of the session that plans a light query.
    struct IsLight {
        is_light: bool, default = true
    }
}

impl ConfigExtension for IsLight {
    const PREFIX: &'static str = "ruleplan";
}

/// One of DataFusion's rules, of which a light plan needs little or nothing.
#[derive(Debug)]
struct Lightened {
    rule: Rule,
    /// Whether it still runs on each filter that may spare its input much work.
    runs_on_filters: bool,
}

pub(super) fn adapt(rule: Rule) -> Rule {
    let runs_on_filters = rule.name() == FilterPushdown::new().name();
    let is_needless = rule.name() == FilterPushdown::new_post_optimization().name()
        || rule.name() == AggregateStatistics::new().name();
    match runs_on_filters || is_needless {
        true => Arc::new(Lightened {
            rule,
            runs_on_filters,
        }),
        false => rule,
    }
}

impl PhysicalOptimizerRule for Lightened {
    fn optimize(&self, plan: HostPlan, config: &ConfigOptions) -> Result<HostPlan> {
        self.optimize_with_context(plan, &ConfigOnlyContext::new(config))
    }

    fn optimize_with_context(
        &self,
        plan: HostPlan,
        context: &dyn PhysicalOptimizerContext,
    ) -> Result<HostPlan> {
        let options = context.config_options();
        if options.extensions.get::<IsLight>().is_none() {
            return self.rule.optimize_with_context(plan, context);
        }
        if !self.runs_on_filters {
            return Ok(plan);
        }
        let pushed = plan.transform_down(|node| match node.downcast_ref::<FilterExec>() {
            Some(filter) if !reads_small_files(filter.input(), options) => {
                let pushed = self.rule.optimize_with_context(node, context)?;
                Ok(Transformed::new(pushed, true, TreeNodeRecursion::Jump))
            }
            _ => Ok(Transformed::no(node)),
        });
        Ok(pushed?.data)
    }

    fn name(&self) -> &str {
        self.rule.name()
    }

    fn schema_check(&self) -> bool {
        self.rule.schema_check()
    }
}

/// Whether it is a scan of less than DataFusion would divide among partitions.
fn reads_small_files(plan: &HostPlan, options: &ConfigOptions) -> bool {
    let scan = plan.downcast_ref::<DataSourceExec>();
    let files = scan.and_then(|scan| scan.data_source().downcast_ref::<FileScanConfig>());
    files.is_some_and(|files| {
        let all = files.file_groups.iter().flat_map(|group| group.iter());
        let bytes: u64 = all.map(|file| file.object_meta.size).sum();
        bytes < options.optimizer.repartition_file_min_size as u64
    })
}
