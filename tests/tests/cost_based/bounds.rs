//! Skipping pairs by bounds changes no cost.

use planner_runtime::{Cx, Event, PlannerBuilder, RunOptions, Stop};
use rules::PlanText;
use rules::joins::{JoinOrdering, reached_pairs};

use crate::equation::{on_one_machine, random_query_of};
use crate::fixtures::assert_close;

/// The cost of the best plan for a query of 7 to 12 tables, and the pairs that it took.
fn best(planner: PlannerBuilder, seed: u64) -> (f64, u64) {
    let planner = planner.build().unwrap();
    let mut cx = planner.context();
    let (plan, required) = random_query_of(&cx, seed, 7..=12);
    let outcome = planner.run(&mut cx, plan, required).unwrap();
    assert_eq!(outcome.stop(), Stop::Complete, "seed {seed}");
    (outcome.cost(&cx).value(), reached_pairs(&cx))
}

fn assert_same_costs(first_seed: u64, planner: impl Fn() -> PlannerBuilder) -> [u64; 2] {
    let count = std::env::var("RULEPLAN_SEEDS").map_or(30, |count| count.parse().unwrap());
    (first_seed..first_seed + count).fold([0, 0], |[fewer, all], seed| {
        let unbounded = planner().context(JoinOrdering::default().unbounded());
        let (bounded, unbounded) = (best(planner(), seed), best(unbounded, seed));
        assert_close(bounded.0, unbounded.0, format!("seed {seed}"));
        [fewer + bounded.1, all + unbounded.1]
    })
}

#[test]
fn with_orders_indexes_and_outer_joins() {
    let [fewer, all] = assert_same_costs(0, on_one_machine);
    assert!(fewer < all, "{fewer} of {all} pairs");
}

#[test]
fn where_every_join_merges_or_probes() {
    assert_same_costs(1 << 20, || on_one_machine().disable("hash_join"));
}

#[test]
fn a_listener_gets_the_same_plan_and_the_same_reason_to_stop() {
    for seed in 0..16 {
        let planner = match seed % 4 {
            0 => on_one_machine(),
            _ => (on_one_machine().disable("hash_join"))
                .context(JoinOrdering::default().pair_budget(200 * (seed % 4))),
        };
        let planner = planner.build().unwrap();
        let result = |options: RunOptions<'_>| {
            let mut cx = planner.context();
            let (plan, required) = random_query_of(&cx, seed, 8..=9);
            let outcome = planner.run_with(&mut cx, plan, required, options).unwrap();
            (
                PlanText::new(&cx, outcome.plan()).to_string(),
                outcome.stop(),
            )
        };
        let mut listener = |_: &Cx, _: &Event<'_>| {};
        let watched = result(RunOptions::new().listener(&mut listener));
        assert_eq!(watched, result(RunOptions::new()), "seed {seed}");
    }
}
