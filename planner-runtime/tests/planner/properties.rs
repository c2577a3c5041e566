//! Random plans, rule orders and costs. The harness checks the memo's invariants after every step.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use planner_runtime::{AnyNode, Cost, Cx, Stop};

use crate::harness::*;
use crate::toy::{self, Partitioning, Script, Spread, Weight};

const ORDERS: [&str; 4] = ["", "x", "xy", "y"];

/// Between 0 and 20 in tenths, so that sums round and ties happen.
fn price(seed: u64, label: &str, weights: &[u64]) -> f64 {
    let mut hasher = DefaultHasher::new();
    (seed, label, weights).hash(&mut hasher);
    (hasher.finish() % 200).saturating_sub(10) as f64 / 10.0
}

fn input_weights(cx: &Cx, node: AnyNode<'_>) -> Vec<u64> {
    node.inputs()
        .iter()
        .map(|&input| cx.ask(input, Weight))
        .collect()
}

fn random_plan(rng: &mut Rng, leaves: &[&str], wrappers: &[&str]) -> String {
    let plan = match leaves {
        [leaf] => (*leaf).to_owned(),
        _ => {
            let (left, right) = leaves.split_at(rng.usize(1..leaves.len()));
            format!(
                "J({}, {})",
                random_plan(rng, left, wrappers),
                random_plan(rng, right, wrappers)
            )
        }
    };
    match rng.choice(wrappers).filter(|_| rng.u8(..3) == 0) {
        Some(wrapper) => format!("{wrapper}({plan})"),
        None => plan,
    }
}

fn some<T: Copy>(rng: &mut Rng, items: &[T]) -> Vec<T> {
    items.iter().copied().filter(|_| rng.bool()).collect()
}

fn shuffled(rng: &mut Rng, names: &str) -> String {
    let mut names: Vec<_> = names.split(' ').collect();
    rng.shuffle(&mut names);
    names.join(" ")
}

fn assert_close(found: f64, wanted: f64, context: &str) {
    assert!(
        (found - wanted).abs() <= 1e-9 * wanted,
        "{found} is not {wanted}: {context}"
    );
}

#[test]
fn all_drivers_reach_the_same_cost() {
    let names = "row_leaf disk_leaf row_op row_pair merge_pair sort shuffle pivot unpivot load \
                 commute associate script_leaf script_op";
    let names = names.split_whitespace().collect::<Vec<_>>().join(" ");
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let leaves: Vec<_> = (0..rng.usize(1..=3))
            .filter_map(|_| rng.choice(["a", "a2", "b", "b2", "c"]))
            .collect();
        let plan = random_plan(&mut rng, &leaves, &["F", "G", "Id"]);
        let equal = some(
            &mut rng,
            &[
                ("a", "a2"),
                ("b2", "b"),
                ("F", "G($0)"),
                ("Id", "$0"),
                ("c", "G(c)"),
                ("G", "Id(F($0))"),
            ],
        );
        let orders = some(
            &mut rng,
            &[
                ("a", "x"),
                ("a2", "xy"),
                ("b", "y"),
                ("b2", "x"),
                ("c", "xy"),
            ],
        );
        let (keys, spread) = (ORDERS[rng.usize(..4)], rng.bool());
        let merge = ("J", ORDERS[rng.usize(1..4)], ORDERS[rng.usize(..4)]);

        let costs = DRIVERS.map(|driver| {
            // Variants cost differently from their originals here, which brute force would not model.
            let own_cost = move |cx: &Cx, node: AnyNode<'_>| {
                let requests: String = node
                    .inputs()
                    .iter()
                    .map(|input| input.request().describe(cx))
                    .collect();
                Cost::new(price(
                    seed,
                    &(cx.describe(node.plan()) + &requests),
                    &input_weights(cx, node),
                ))
            };
            let script = Script {
                equal: equal.clone(),
                orders: orders.clone(),
                merges: vec![merge],
                price: Some(Box::new(own_cost)),
                ..Script::default()
            };
            let report = run_prepared(volcano(driver, &shuffled(&mut rng, &names)), script, |cx| {
                let required = sorted_rows(cx, keys);
                (
                    toy::parse(cx, &plan, &[]),
                    if spread {
                        required.with::<Spread>(cx, &Partitioning(1))
                    } else {
                        required
                    },
                )
            });
            assert_eq!(report.outcome().stop(), Stop::Complete, "seed {seed}");
            report.cost()
        });
        for cost in costs {
            assert_close(cost, costs[0], &format!("seed {seed}, {plan}, {costs:?}"));
        }
    }
}

/// Tries every bushy tree, and for each node every operator that gives the order.
struct BruteForce {
    seed: u64,
    orders: Vec<(&'static str, &'static str)>,
    merge_keys: &'static str,
}

impl BruteForce {
    fn best(&self, leaves: u64, keys: &str) -> f64 {
        let mut costs = Vec::new();
        if !keys.is_empty() {
            costs
                .push(price(self.seed, &format!("Sort:{keys}"), &[leaves]) + self.best(leaves, ""));
        }
        if leaves.is_power_of_two() {
            let name = char::from(b'a' + leaves.trailing_zeros() as u8).to_string();
            let stored = self
                .orders
                .iter()
                .filter(|entry| entry.0 == name && entry.1.starts_with(keys));
            costs.extend(
                stored.map(|entry| price(self.seed, &format!("RowLeaf:{name}:{}", entry.1), &[])),
            );
            costs.extend(
                keys.is_empty()
                    .then(|| price(self.seed, &format!("RowLeaf:{name}"), &[])),
            );
        }
        for left in (1..leaves).filter(|left| left & !leaves == 0) {
            let sides = [left, leaves ^ left];
            let over = |label: &str, keys| {
                price(self.seed, label, &sides)
                    + self.best(sides[0], keys)
                    + self.best(sides[1], keys)
            };
            if keys.is_empty() {
                costs.push(over("RowPair:J", ""));
            }
            if self.merge_keys.starts_with(keys) {
                costs.push(over(
                    &format!("MergePair:J:{}", self.merge_keys),
                    self.merge_keys,
                ));
            }
        }
        costs.into_iter().fold(f64::INFINITY, f64::min)
    }
}

#[test]
fn every_driver_finds_the_brute_force_optimum() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let leaves = &["a", "b", "c", "d"][..rng.usize(1..=4)];
        let plan = random_plan(&mut rng, leaves, &[]);
        let orders = some(
            &mut rng,
            &[("a", "x"), ("a", "y"), ("b", "xy"), ("c", "y"), ("d", "x")],
        );
        let (keys, merge_keys) = (ORDERS[rng.usize(..4)], ORDERS[rng.usize(1..4)]);
        let wanted = BruteForce {
            seed,
            orders: orders.clone(),
            merge_keys,
        }
        .best((1 << leaves.len()) - 1, keys);

        for driver in DRIVERS {
            let own_cost = move |cx: &Cx, node: AnyNode<'_>| {
                Cost::new(price(
                    seed,
                    &cx.describe(node.plan()),
                    &input_weights(cx, node),
                ))
            };
            let merges = vec![("J", merge_keys, merge_keys)];
            let script = Script {
                orders: orders.clone(),
                merges,
                price: Some(Box::new(own_cost)),
                ..Script::default()
            };
            let names = shuffled(
                &mut rng,
                "row_leaf row_pair merge_pair sort commute associate",
            );
            let report = run_sorted(volcano(driver, &names), script, &plan, keys);
            assert_close(
                report.cost(),
                wanted,
                &format!("seed {seed}, {driver:?}, {}", report.plan()),
            );
        }
    }
}
