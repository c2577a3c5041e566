//! From a query as DataFusion has optimized it to Ruleplan's plan, or to the reason for none.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::config::ConfigOptions;
use datafusion::error::Result as HostResult;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::OptimizerConfig;

use crate::error::{Result, guarded};
use crate::export::Setting;
use crate::nodes::{Roots, has_node, has_part, is_join};
use crate::parts::Parts;
use crate::physical::light;
use crate::scope::{Scope, is_planned, is_premature};
use crate::statistics::StatisticsReader;
use crate::{Report, Ruleplan, kept, nesting, repeats};

pub(crate) struct Pass {
    ruleplan: Ruleplan,
    pub(crate) statistics: StatisticsReader,
    memory_limit: Option<usize>,
    /// A scheduler in this process has a copy of the client's state without Ballista's options, so
    /// it learns from the client that it is one.
    is_on_cluster: AtomicBool,
}

impl Pass {
    pub(crate) fn new(ruleplan: Ruleplan, runtime: Arc<RuntimeEnv>) -> Self {
        let memory_limit = match runtime.memory_pool.memory_limit() {
            MemoryLimit::Finite(bytes) => Some(bytes),
            _ => None,
        };
        Self {
            statistics: StatisticsReader::new(
                runtime,
                ruleplan.statistics.clone(),
                memory_limit.is_some(),
            ),
            ruleplan,
            memory_limit,
            is_on_cluster: AtomicBool::new(false),
        }
    }

    /// Whether the plan is worth a closer look. One with parameters is optimized again with their values.
    pub(crate) fn wants(&self, plan: &LogicalPlan, options: &ConfigOptions) -> HostResult<bool> {
        let mut extensions = options.extensions.iter();
        if extensions.any(|(prefix, _)| prefix == "ballista") {
            self.is_on_cluster.store(true, Ordering::Relaxed);
        }
        let is_barred = |node: &LogicalPlan| {
            is_planned(node)
                || (is_join(node) && !options.optimizer.join_reordering)
                || has_part(node, |part| matches!(part, Expr::Placeholder(_)))
        };
        Ok(!has_node(plan, is_barred)? && Roots::of(plan)?.nodes().scans().next().is_some())
    }

    /// Whether plans may spend memory to save time, in nodes of Ruleplan's own. Those cannot spill,
    /// and cannot be sent to other machines.
    pub(crate) fn may_use_memory(&self) -> bool {
        self.memory_limit.is_none() && !self.is_on_cluster.load(Ordering::Relaxed)
    }

    pub(crate) fn run(
        &self,
        plan: &LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Option<LogicalPlan> {
        let attempt = guarded(|| self.attempt(plan, config));
        let (planned, reports) =
            attempt.unwrap_or_else(|error| (None, vec![Report::FellBack(error)]));
        for report in &reports {
            report.log();
            (self.ruleplan.observer)(report);
        }
        planned
    }

    fn attempt(
        &self,
        plan: &LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<(Option<LogicalPlan>, Vec<Report>)> {
        let roots = Roots::of(plan)?;
        let nodes = roots.nodes();
        let statistics = match is_premature(plan)? {
            true => None,
            false => self.statistics.read(&nodes, &config.options())?,
        };
        let Some(statistics) = statistics else {
            return Ok((None, Vec::new()));
        };
        let is_on_cluster = self.is_on_cluster.load(Ordering::Relaxed);
        let kept = kept::find(&nodes, &statistics, self.ruleplan.trivial_rows)?;
        let can_store = self.may_use_memory();
        let is_measured = statistics.are_measured;
        let repeats = match can_store && !kept.is_trivial {
            true => repeats::find(&roots, &nodes, &kept, is_measured),
            false => Default::default(),
        };
        let scope = Scope { kept, repeats };
        let wants_hash_joins = config.options().optimizer.prefer_hash_join;
        let table_rows = nodes.scans().filter_map(|scan| statistics.of(scan).rows);
        let setting = Setting {
            config,
            memory_limit: self.memory_limit,
            is_measured,
            is_on_cluster,
            may_be_light: can_store
                && is_measured
                && wants_hash_joins
                && table_rows.sum::<f64>() <= light::MOST_ROWS
                && scope.is_one_part(&roots, &nodes),
            may_stage_filters: is_measured && !is_on_cluster && scope.kept.is_empty(),
        };
        let parts = Parts::new(&self.ruleplan, &scope, &statistics, &setting);
        let planned = parts.query(plan)?;
        if is_on_cluster {
            nesting::check(&planned, plan)?;
        }
        let reports = parts.into_reports();
        let is_planned = |report: &Report| matches!(report, Report::Planned(_));
        Ok((reports.iter().any(is_planned).then_some(planned), reports))
    }
}
