//! Makes a plan choose otherwise among values that are equal but not identical.

use std::hash::BuildHasher;

use planner_runtime::{Cx, Plan};
use ruleplan_engine::{Executor, Row, Stream};
use rustc_hash::FxBuildHasher;

use operator::Shuffle;

mod operator {
    rule_macros::rules! {
        /// Outputs its rows in an order that depends on `seed`, and on how their values are spelt.
        logical Shuffle(input) { seed: u64 }
    }
}

/// `plan`, with the inputs of each logical operator in another order. The executor keeps the first
/// or the last of equal values, so this gives another of the results that SQL allows.
pub(crate) fn shuffled(cx: &Cx, plan: Plan, rng: &mut fastrand::Rng) -> Plan {
    let node = cx.original(plan);
    if node.class().is_physical() {
        return plan;
    }
    let input = |&input: &Plan| cx.add(Shuffle::new(rng.u64(..)), [shuffled(cx, input, rng)]);
    node.with_inputs(node.inputs().iter().map(input))
}

pub(crate) fn register(executor: Executor) -> Executor {
    executor.with_operator::<Shuffle>(|execution, shuffle| {
        let input = execution.open(shuffle.input(0))?;
        let layout = input.layout().clone();
        let mut rows: Vec<Row> = input.collect::<Result<_, _>>()?;
        rows.sort_by_cached_key(|row| {
            let spelt: Vec<_> = row.iter().map(ToString::to_string).collect();
            fastrand::Rng::with_seed(FxBuildHasher.hash_one(spelt) ^ shuffle.seed).u64(..)
        });
        Ok(Stream::new(layout, rows.into_iter().map(Ok)))
    })
}
