//! Queries that take only milliseconds, most of them spent on setting up.
//!
//! Dealing a small table's batches out to the partitions, and building filters from each hash table,
//! cost such a query more than they save. It gains more from reading all its tables at once.

use datafusion::config::ConfigOptions;
use planner_runtime::{Cx, Plan};
use rules::algebra::{Join, Scan};
use rules::estimate::RowCount;
use rules::properties::Effects;

/// The alias over such a plan, in place of [`PLANNED`](crate::scope::PLANNED).
pub(crate) const LIGHT: &str = "__ruleplan_light";

/// The most rows that its scans and joins may give in all.
const MOST_ROWS: f64 = 1e6;
/// How far a probe side is read ahead, while its join builds the table.
const READ_AHEAD_BYTES: usize = 8 << 20;

/// A function of a user's may be dear for any number of rows. It is pinned, and so volatile.
pub(crate) fn is_light(cx: &Cx, plan: Plan) -> bool {
    let nodes = cx.post_order(plan);
    let working = nodes
        .iter()
        .filter(|node| node.get::<Scan>().is_some() || node.get::<Join>().is_some());
    let rows: f64 = working.map(|node| cx.ask(node.plan(), RowCount)).sum();
    rows <= MOST_ROWS && !cx.ask(plan, Effects).volatile
}

pub(crate) fn configure(options: &mut ConfigOptions) {
    let optimizer = &mut options.optimizer;
    optimizer.enable_round_robin_repartition = false;
    optimizer.enable_join_dynamic_filter_pushdown = false;
    // Each join keeps its sides and builds one table, so none needs a mark.
    optimizer.join_reordering = false;
    optimizer.repartition_joins = false;
    options.execution.hash_join_buffering_capacity = READ_AHEAD_BYTES;
}
