//! Queries of more tables than can be searched exhaustively.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;
use planner_runtime::{Budget, Cancellation, PlannerBuilder, Stop};
use rules::algebra::Join;
use rules::cost::CostModel;
use rules::estimate::RowCount;
use rules::joins::{JoinOrdering, reached_pairs};

use crate::fixtures::{Planned, plan, shop};
use crate::graphs::Graph;

fn uniform(tables: usize, edges: impl Iterator<Item = [(usize, usize); 2]>) -> Planned {
    let graph = Graph {
        rows: (0..tables).map(|table| 1e6 + table as f64).collect(),
        distinct: (0..tables)
            .map(|table| [10.0, 1e3].repeat(if table == 0 { tables } else { 1 }))
            .collect(),
        stored_by: vec![None; tables],
        edges: edges.collect(),
    };
    let planner = rules::planner().context(JoinOrdering::default().pair_budget(100_000));
    plan(planner, &graph.schema(), &graph.sql(&mut Rng::with_seed(1)))
}

fn conditions(planned: &Planned) -> Vec<usize> {
    let nodes = planned.cx.post_order(planned.outcome.plan());
    nodes
        .iter()
        .filter_map(|node| node.get::<Join>())
        .map(|join| join.on.len())
        .collect()
}

#[test]
fn two_hundred_tables_get_finite_estimates_and_no_cross_product() {
    let chain = uniform(200, (1..200).map(|table| [(table - 1, 0), (table, 1)]));
    let clique = uniform(200, (1..200).map(|table| [(0, 0), (table, 0)]));
    let star = uniform(200, (1..200).map(|table| [(0, table), (table, 1)]));
    for planned in [chain, star, clique] {
        assert_eq!(planned.outcome.stop(), Stop::Limit("join_pairs"));
        assert_eq!(conditions(&planned), [1; 199]);
        assert!(
            planned.cost().is_finite()
                && planned.cx.ask(planned.outcome.plan(), RowCount).is_finite()
        );
        assert!(reached_pairs(&planned.cx) < 3_000_000);
    }
}

#[test]
fn the_fallback_is_close_to_the_optimum() {
    let ratios = (0..25).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let graph = Graph::random(&mut rng, 10 + seed as usize % 5);
        let (schema, sql) = (graph.schema(), graph.sql(&mut rng));
        let exact = plan(rules::planner(), &schema, &sql);
        let greedy = plan(
            rules::planner().context(JoinOrdering::default().pair_budget(0)),
            &schema,
            &sql,
        );
        assert_eq!(
            (exact.outcome.stop(), greedy.outcome.stop()),
            (Stop::Complete, Stop::Limit("join_pairs"))
        );
        greedy.cost() / exact.cost()
    });
    let mut ratios: Vec<_> = ratios.collect();
    ratios.sort_by(f64::total_cmp);
    assert!(
        ratios[0] > 1.0 - 1e-9 && ratios[12] < 1.01 && ratios[22] < 1.1,
        "{ratios:?}"
    );
}

#[test]
fn crossing_components_counts_as_complete() {
    let tables: Vec<_> = (0..30).map(|n| format!("emp e{n}")).collect();
    let sql = format!("select * from {} where e3.id = e17.mgr", tables.join(", "));
    let planned = plan(rules::planner(), &shop(), &sql);
    assert_eq!(planned.outcome.stop(), Stop::Complete);
    assert_eq!(
        conditions(&planned)
            .iter()
            .filter(|&&count| count == 0)
            .count(),
        28
    );
}

#[test]
fn a_condition_on_three_tables_needs_one_cross_product() {
    let sql = "select * from emp a, orders o, emp b where a.id + b.id = o.id";
    assert_eq!(
        plan(rules::planner(), &shop(), sql).shape(),
        "HashJoin(orders, NestedLoopJoin(emp, emp))"
    );
}

#[test]
fn a_cancelled_run_still_gives_a_plan_without_cross_products() {
    let (cancellation, mut rng) = (Cancellation::new(), Rng::with_seed(3));
    cancellation.cancel();
    let graph = Graph::random(&mut rng, 20);
    let planner = rules::planner().budget(Budget::default().cancellation(cancellation));
    let planned = plan(planner, &graph.schema(), &graph.sql(&mut rng));
    assert_eq!(
        (planned.outcome.stop(), conditions(&planned).len()),
        (Stop::Cancelled, 19)
    );
    assert!(!conditions(&planned).contains(&0), "{}", planned.text());
}

/// A star of `tables`, each stored in the order of its key, with the calls of the cost model.
fn sorted_star(tables: usize, planner: PlannerBuilder) -> (Planned, u64) {
    let graph = Graph {
        rows: (0..tables)
            .map(|table| 1e6 / (1 + table * table) as f64)
            .collect(),
        distinct: vec![vec![1e3; tables]; tables],
        stored_by: vec![Some(0); tables],
        edges: (1..tables).map(|table| [(0, table), (table, 0)]).collect(),
    };
    let calls = Arc::new(AtomicU64::new(0));
    let (counter, default) = (Arc::clone(&calls), CostModel::default());
    let planner = planner.provider(CostModel::new(move |class, work| {
        counter.fetch_add(1, Ordering::Relaxed);
        default.cost(class, work)
    }));
    let planned = plan(planner, &graph.schema(), &graph.sql(&mut Rng::with_seed(1)));
    (planned, calls.load(Ordering::Relaxed))
}

#[test]
fn weighing_sort_orders_has_a_budget_too() {
    let merging = |budget| {
        let planner = rules::planner().context(JoinOrdering::default().pair_budget(budget));
        sorted_star(10, planner.disable("hash_join"))
    };
    let ((exact, all_calls), (rough, calls)) = (merging(u64::MAX), merging(2_400));
    assert_eq!(
        (exact.outcome.stop(), rough.outcome.stop()),
        (Stop::Complete, Stop::Limit("join_pairs"))
    );
    assert_eq!(reached_pairs(&rough.cx), reached_pairs(&exact.cx));
    assert!(3 * calls < 2 * all_calls, "{calls} of {all_calls}");
    assert!(rough.cost() < 1.5 * exact.cost(), "{}", rough.text());
}

#[test]
fn aggregates_and_anti_joins_are_not_pushed_through_each_other_for_ever() {
    let sql = "select o.day, i.quantity, sum(o.total) from orders o join items i on o.day = i.supplier
        where not exists (select 1 from supplies where supplier = o.day + i.quantity) group by 1, 2";
    let planner = rules::planner().budget(Budget::default().memo_size(2_000));
    assert_eq!(plan(planner, &shop(), sql).outcome.stop(), Stop::Complete);
}
