//! Cost models.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use planner_runtime::{Cost, OwnCost, Providers};
use rules::cost::{CostModel, Weights};
use rules::estimate::RowCount;
use rules::physical::HashJoin;

use crate::fixtures::{plan, shop};
use crate::graphs::Graph;

fn model(name: &str) -> planner_runtime::PlannerBuilder {
    rules::planner().provider(CostModel::named(name).unwrap())
}

#[test]
fn each_pair_of_models_picks_different_plans_for_some_query() {
    for [a, b] in [
        ["default", "calcite"],
        ["default", "hive"],
        ["calcite", "hive"],
    ] {
        let differs = |seed| {
            let mut rng = Rng::with_seed(seed);
            let graph = Graph::random(&mut rng, 5);
            let (schema, sql) = (graph.schema(), graph.sql(&mut rng));
            plan(model(a), &schema, &sql).shape() != plan(model(b), &schema, &sql).shape()
        };
        assert!((0..60).any(differs), "{a} and {b}");
    }
}

#[test]
fn the_models_order_by_different_numbers() {
    let cost = |name| {
        let planned = plan(model(name), &shop(), "select * from emp");
        planned.outcome.cost(&planned.cx)
    };
    assert_eq!(cost("default"), Cost::new(100.0 + 101.0 + 8.0));
    assert_eq!(cost("calcite"), Cost::with_ties(100.0, 101.0, 800.0));
    assert_eq!(cost("hive"), Cost::with_ties(901.0, 100.0, 0.0));
    assert!(
        CostModel::NAMES
            .iter()
            .all(|name| CostModel::named(name).is_some())
    );
    assert!(CostModel::named("other").is_none());
}

#[test]
fn dear_memory_puts_the_narrow_input_in_the_hash_table() {
    let sql = "select c.*, o.id from customers c join (select id from orders limit 20000) o on o.id = c.id";
    let mut weights = Weights::default();
    weights.memory = 1.0;
    assert_eq!(
        plan(rules::planner(), &shop(), sql).shape(),
        "HashJoin(RowLimit(orders), customers)"
    );
    let frugal = rules::planner().provider(CostModel::weighted(weights));
    assert_eq!(
        plan(frugal, &shop(), sql).shape(),
        "HashJoin(customers, RowLimit(orders))"
    );
}

#[test]
fn a_provider_of_own_cost_can_rule_out_one_operator() {
    let no_hashing = |providers: &mut Providers| {
        providers.on::<OwnCost, HashJoin>(|_, _, _| Cost::INFINITE);
    };
    let planned = plan(
        rules::planner().provider(no_hashing),
        &shop(),
        "select * from items join parts on id = part",
    );
    assert_eq!(planned.shape(), "MergeJoin(RowSort(items), RowSort(parts))");
}

#[test]
fn a_join_is_only_ever_priced_with_the_rows_of_its_set() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (graph, priced) = (Graph::random(&mut rng, 5), Arc::new(Mutex::new(Vec::new())));
        let seen = Arc::clone(&priced);
        let spy = move |providers: &mut Providers| {
            providers.on::<OwnCost, HashJoin>(move |cx, join, ask| {
                seen.lock().unwrap().push(cx.ask(join.plan(), RowCount));
                ask.delegate()
            });
        };
        let planned = plan(
            rules::planner().provider(spy).disable("order_joins"),
            &graph.schema(),
            &graph.sql(&mut rng),
        );
        let nodes = planned.cx.post_order(planned.outcome.plan());
        let rows: Vec<_> = nodes
            .iter()
            .map(|node| planned.cx.ask(node.plan(), RowCount))
            .collect();
        let priced = priced.lock().unwrap();
        assert!(
            !priced.is_empty() && priced.iter().all(|priced| rows.contains(priced)),
            "{priced:?} against {rows:?}"
        );
    }
}

#[test]
fn a_misspelt_rule_name_in_a_method_is_an_error() {
    let method = |rule| rules::cost::JoinMethod::new::<HashJoin>(rule, |_| None);
    assert!(
        rules::planner()
            .provider(method("hash_join"))
            .build()
            .is_ok()
    );
    let error = rules::planner().provider(method("hash_jion")).build().err();
    assert_eq!(
        error.unwrap().to_string(),
        "the program has no rule or pass named `hash_jion`"
    );
}

#[test]
fn a_query_from_another_context_is_an_error() {
    let planner = rules::planner().build().unwrap();
    let bound = |cx: &_, sql| ruleplan_sql::bind(cx, &shop(), sql).unwrap();
    let query = bound(&planner.context(), "select id from parts where size = 1");
    let (empty, used) = (planner.context(), planner.context());
    bound(
        &used,
        "select * from items, orders, days where total > 5 and year = 1",
    );
    for mut other in [empty, used] {
        let error = rules::optimize(&planner, &mut other, &query).unwrap_err();
        assert!(matches!(error, planner_runtime::Error::OtherContext));
    }
}
