//! Adding Ruleplan to a session.

use std::fmt;
use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use planner_runtime::{Planner, PlannerBuilder, Rule};
use rules::catalog::StatisticsFile;
use rules::rewrite::{aggregate, alternative, inference};
use rules::{lookup, ordered, physical, sharing};

use crate::build_sides::KeepBuildSides;
use crate::rule::RuleplanRule;
use crate::statistics::StatisticsReader;
use crate::{Report, cost, host, rewrite};

/// The standard planner, set up for DataFusion. Add rules, providers, a cost model or a budget to
/// it, and pass it to [`Ruleplan::new`].
pub fn planner() -> PlannerBuilder {
    let planner = rules::planner()
        .provider(host::providers)
        .provider(cost::hash_join())
        .program(|standard| {
            standard.searching(&rewrite::HOST_OPERATOR).beside(
                &rules::rewrite::join::SEMI_TO_INNER_JOIN,
                &rewrite::PULL_GROUP_ITEMS_ABOVE_JOIN,
            )
        });
    NOT_FOR_DATAFUSION
        .into_iter()
        .fold(planner, |planner, rule| planner.disable(rule.name()))
}

static NOT_FOR_DATAFUSION: [&Rule; 13] = [
    // DataFusion has no index to search.
    &lookup::LOOKUP_JOIN,
    &physical::SEEK_SCAN,
    &alternative::SPLIT_SCAN_ON_OR,
    &ordered::INDEX_ORDER,
    &alternative::SPLIT_EXTREMES,
    // It has no such operators.
    &ordered::RANGE_JOIN,
    &ordered::PARTITION_TOP_N,
    &sharing::SPOOL,
    // These count on sorted inputs, which DataFusion would not use.
    &physical::MERGE_JOIN,
    &alternative::EXTREME_TO_LIMIT,
    // It needs no rewrite to build a semi join on its left input.
    &alternative::SWAP_SEMI_JOIN,
    // Its `any_value` keeps an accumulator for each group, which is slower than one more key.
    &aggregate::REDUCE_GROUP_KEYS,
    // It hashes on `IS NOT DISTINCT FROM` only in a join without any `=`, which this could add.
    &inference::USE_NOT_NULL_IN_JOIN,
];

type Observer = Arc<dyn Fn(&Report) + Send + Sync>;

/// What [`with_ruleplan`](SessionStateBuilderExt::with_ruleplan) adds to a session. The default
/// has the standard rules. Clones share their planner.
#[derive(Clone)]
#[must_use]
pub struct Ruleplan {
    pub(crate) planner: Arc<Planner>,
    statistics: Arc<StatisticsFile>,
    pub(crate) observer: Observer,
}

impl Default for Ruleplan {
    fn default() -> Self {
        Self::new(
            planner()
                .build()
                .expect("the standard planner disables only rules that it has"),
        )
    }
}

impl fmt::Debug for Ruleplan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ruleplan").finish_non_exhaustive()
    }
}

impl Ruleplan {
    /// Plans with `planner`, which is usually built from [`planner()`].
    pub fn new(planner: Planner) -> Self {
        Self {
            planner: Arc::new(planner),
            statistics: Arc::default(),
            observer: Arc::new(|_| {}),
        }
    }

    /// Uses these statistics, in preference to what the tables say of themselves.
    pub fn with_statistics(self, statistics: StatisticsFile) -> Self {
        Self {
            statistics: Arc::new(statistics),
            ..self
        }
    }

    /// Shows each report to `observer`. Reports are also written to the `log`.
    pub fn on_report(self, observer: impl Fn(&Report) + Send + Sync + 'static) -> Self {
        Self {
            observer: Arc::new(observer),
            ..self
        }
    }
}

/// Adds [`with_ruleplan`](Self::with_ruleplan) to DataFusion's [`SessionStateBuilder`].
pub trait SessionStateBuilderExt {
    /// Runs Ruleplan after DataFusion's own logical rules.
    ///
    /// Call it after `with_runtime_env`, as statistics are read through the runtime's object
    /// stores, and after any call that replaces the list of logical or physical rules.
    #[must_use]
    fn with_ruleplan(self, ruleplan: Ruleplan) -> Self;
}

impl SessionStateBuilderExt for SessionStateBuilder {
    fn with_ruleplan(mut self, ruleplan: Ruleplan) -> Self {
        KeepBuildSides::install(self.physical_optimizers().get_or_insert_default());
        let runtime = self.runtime_env().get_or_insert_default().clone();
        let statistics = StatisticsReader::new(runtime, ruleplan.statistics.clone());
        self.with_optimizer_rule(Arc::new(RuleplanRule {
            ruleplan,
            statistics,
        }))
    }
}
