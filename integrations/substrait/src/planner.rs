//! The standard planner, for an engine of which nothing is known.

use std::cell::RefCell;

use planner_runtime::{PlannerBuilder, Providers, Rule};
use rules::algebra::Opaque;
use rules::estimate::RowCount;
use rules::rewrite::{aggregate, alternative, inference, subquery};
use rules::{lookup, ordered, physical, sharing};
use rustc_hash::FxHashMap;

mod kept {
    rule_macros::include_rules!("planner.rules");
}

/// The standard planner, set up for Substrait. Add rules, providers or a cost model to it, and pass
/// it to [`Optimizer::new`](crate::Optimizer::new).
pub fn planner() -> PlannerBuilder {
    let planner = rules::planner()
        .provider(providers)
        .program(|standard| standard.searching(&kept::KEPT_RELATION));
    NOT_FOR_HOSTS
        .into_iter()
        .fold(planner, |planner, rule| planner.disable(rule.name()))
}

static NOT_FOR_HOSTS: [&Rule; 18] = [
    // A plan says nothing of indexes or of stored orders.
    &lookup::LOOKUP_JOIN,
    &physical::SEEK_SCAN,
    &alternative::SPLIT_SCAN_ON_OR,
    &ordered::INDEX_ORDER,
    &alternative::SPLIT_EXTREMES,
    &physical::MERGE_JOIN,
    &alternative::EXTREME_TO_LIMIT,
    // The host may lack these operators, and `any_value`.
    &ordered::RANGE_JOIN,
    &ordered::PARTITION_TOP_N,
    &sharing::SPOOL,
    &aggregate::REDUCE_GROUP_KEYS,
    // These make unions of joins, whose fields may repeat a name. DataFusion fails on those.
    &alternative::SPLIT_JOIN_ON_OR,
    &alternative::SPLIT_OUTER_JOIN_ON_OR,
    &alternative::SPLIT_EXISTENCE_TEST_ON_OR,
    // How to run a semi join is up to the host.
    &alternative::SWAP_SEMI_JOIN,
    &subquery::LIMIT_EXISTENCE_TEST,
    // In `x IS NOT NULL AND x > 10 / y`, the test may be what keeps the division from failing.
    &inference::DROP_IMPLIED_NOT_NULL,
    // A host may hash on `IS NOT DISTINCT FROM` only in a join without any `=`, which this could add.
    &inference::USE_NOT_NULL_IN_JOIN,
];

/// The estimated rows of each kept relation, by its handle.
#[derive(Default)]
pub(crate) struct KeptRows(pub(crate) RefCell<FxHashMap<u64, f64>>);

fn providers(providers: &mut Providers) {
    providers.on::<RowCount, Opaque>(|cx, opaque, ask| {
        let KeptRows(rows) = cx.context_or_default();
        let own = rows.borrow().get(&opaque.handle).copied();
        own.unwrap_or_else(|| ask.delegate())
    });
}
