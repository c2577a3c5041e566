//! Adding Ruleplan to a session.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::SessionStateBuilder;
use datafusion::optimizer::Optimizer;
use planner_runtime::{Budget, Planner, PlannerBuilder, Rule};
use rules::catalog::StatisticsFile;
use rules::joins::JoinOrdering;
use rules::rewrite::{aggregate, alternative, inference};
use rules::{lookup, ordered, physical};

use crate::hiding::Hide;
use crate::pass::Pass;
use crate::physical::{Finish, adapt};
use crate::query_planner::RuleplanQueryPlanner;
use crate::rule::RuleplanRule;
use crate::statistics::Saved;
use crate::{Report, cost, opaque_rows, rewrite};

/// For each part of a query. The limit on pairs keeps a run far below it.
const PLANNING_TIME: Duration = Duration::from_millis(500);
/// A star of 12 tables or a clique of 9 is searched exhaustively.
const JOIN_PAIRS: u64 = 20_000;
/// The default for [`Ruleplan::keeping_joins_below`].
const TRIVIAL_ROWS: u64 = 250_000;

/// The standard planner, set up for DataFusion. Add rules, providers, a cost model or a budget to
/// it, and pass it to [`Ruleplan::new`]. Its own budget is half a second.
pub fn planner() -> PlannerBuilder {
    let planner = rules::planner()
        .budget(Budget::default().time(PLANNING_TIME))
        .context(JoinOrdering::default().pair_budget(JOIN_PAIRS))
        // Shared subplans are found in DataFusion's plan, across its opaque nodes and subqueries.
        .disable("share_repeats")
        .disable("settle_shares")
        .provider(opaque_rows::providers)
        .provider(cost::hash_join())
        .provider(cost::aggregates)
        .program(|standard| {
            standard.searching(&rewrite::HOST_OPERATOR).beside(
                &rules::rewrite::join::SEMI_TO_INNER_JOIN,
                &rewrite::PULL_GROUP_ITEMS_ABOVE_JOIN,
            )
        });
    without(planner, &NOT_FOR_DATAFUSION)
}

fn without(planner: PlannerBuilder, rules: &[&Rule]) -> PlannerBuilder {
    let names = rules.iter().map(|rule| rule.name());
    names.fold(planner, PlannerBuilder::disable)
}

/// Each asks samples for the groups of many subplans, which takes as long as a light query runs.
static EARLY_GROUPING: [&Rule; 4] = [
    &alternative::PUSH_AGGREGATE_THROUGH_JOIN_LEFT,
    &alternative::PUSH_AGGREGATE_THROUGH_JOIN_RIGHT,
    &alternative::REDUCE_LEFT_AGGREGATE_BY_SEMI_JOIN,
    &alternative::REDUCE_RIGHT_AGGREGATE_BY_SEMI_JOIN,
];

static NOT_FOR_DATAFUSION: [&Rule; 14] = [
    // DataFusion has no index to search.
    &lookup::LOOKUP_JOIN,
    &physical::SEEK_SCAN,
    &alternative::SPLIT_SCAN_ON_OR,
    &ordered::INDEX_ORDER,
    &alternative::SPLIT_EXTREMES,
    // It has no such operators.
    &ordered::RANGE_JOIN,
    &ordered::PARTITION_TOP_N,
    // These count on sorted inputs, which DataFusion would not use.
    &physical::MERGE_JOIN,
    &alternative::EXTREME_TO_LIMIT,
    // It needs no rewrite to build a semi join on its left input.
    &alternative::SWAP_SEMI_JOIN,
    // Where the groups are overrated, it has the join store every row in place of a few groups.
    &alternative::PUSH_SEMI_JOIN_THROUGH_AGGREGATE,
    // Its `any_value` keeps an accumulator for each group, which is slower than one more key.
    &aggregate::REDUCE_GROUP_KEYS,
    // It hashes on `IS NOT DISTINCT FROM` only in a join without any `=`, which this could add.
    &inference::USE_NOT_NULL_IN_JOIN,
    // In `x = 0 AND 1 / x > 0`, the division would then fail on every row.
    &inference::SUBSTITUTE_CONSTANTS,
];

type Observer = Arc<dyn Fn(&Report) + Send + Sync>;

/// What [`with_ruleplan`](SessionStateBuilderExt::with_ruleplan) adds to a session. The default
/// has the standard rules. Clones share their planner.
#[derive(Clone)]
#[must_use]
pub struct Ruleplan {
    pub(crate) planner: Arc<Planner>,
    /// Tried first for a query that may be light.
    pub(crate) quick_planner: Option<Arc<Planner>>,
    pub(crate) statistics: Arc<Saved>,
    pub(crate) trusts_keys: bool,
    pub(crate) trivial_rows: f64,
    pub(crate) observer: Observer,
}

impl Default for Ruleplan {
    fn default() -> Self {
        let built = |builder: PlannerBuilder| {
            let planner = builder.build();
            planner.expect("the standard planner disables only rules that it has")
        };
        Self {
            quick_planner: Some(Arc::new(built(without(planner(), &EARLY_GROUPING)))),
            ..Self::new(built(planner())).keeping_joins_below(TRIVIAL_ROWS)
        }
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
            quick_planner: None,
            statistics: Arc::default(),
            trusts_keys: false,
            trivial_rows: 0.0,
            observer: Arc::new(|_| {}),
        }
    }

    /// Uses these statistics, in preference to what the tables say of themselves.
    pub fn with_statistics(self, statistics: StatisticsFile) -> Self {
        Self {
            statistics: Arc::new(Saved::new(statistics)),
            ..self
        }
    }

    /// Lets the rules rely on primary and unique keys. DataFusion does not enforce those, and with
    /// duplicates in one, a query could then give wrong rows.
    pub fn trusting_keys(self) -> Self {
        Self {
            trusts_keys: true,
            ..self
        }
    }

    /// Leaves a query's joins as DataFusion has them if even the product of their tables has fewer
    /// rows than this, so that no order of them takes long. It is 250,000 for the
    /// [default](Self::default), and 0 for a planner of [your own](Self::new).
    pub fn keeping_joins_below(self, rows: u64) -> Self {
        Self {
            trivial_rows: rows as f64,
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
    /// Call it last: after any call that sets the runtime, the query planner, or the logical or
    /// physical rules.
    #[must_use]
    fn with_ruleplan(self, ruleplan: Ruleplan) -> Self;
}

impl SessionStateBuilderExt for SessionStateBuilder {
    fn with_ruleplan(mut self, ruleplan: Ruleplan) -> Self {
        adapt(self.physical_optimizers().get_or_insert_default());
        let runtime = self.runtime_env().get_or_insert_default().clone();
        let pass = Arc::new(Pass::new(ruleplan, runtime));
        let standard = &mut self.optimizer().get_or_insert_default().rules;
        let mut earlier = standard.clone();
        standard.insert(0, Arc::new(Hide));
        earlier.extend(self.optimizer_rules().iter().flatten().cloned());
        let planner = RuleplanQueryPlanner {
            pass: pass.clone(),
            inner: self.query_planner().take(),
        };
        let earlier = Optimizer::with_rules(earlier);
        self.with_query_planner(Arc::new(planner))
            .with_physical_optimizer_rule(Arc::new(Finish(pass.clone())))
            .with_optimizer_rule(Arc::new(RuleplanRule { pass, earlier }))
    }
}
