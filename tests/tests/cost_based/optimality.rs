//! Join ordering against searches that share no code with it.

use std::collections::HashMap;

use fastrand::Rng;
use planner_runtime::{Cost, Driver, Plan, Planner, PlannerBuilder, Stop, Traits, Volcano};
use rules::algebra::{Collation, Enumerable, Join, JoinKind, Scan, ScanColumn, SortKey, SortOrder};
use rules::cost::{CostModel, JoinInputs, JoinMethod, Weights, Work};
use rules::joins::JOIN_TRANSFORMATIONS;
use rules::physical::ENUMERABLE;
use rules::scalar::{DataType, Expr};

use crate::fixtures::{assert_close, plan};
use crate::graphs::Graph;

pub mod own {
    use rules::algebra::Join;

    rule_macros::rules! {
        use rules::algebra

        /// Looks each left row up in a tree of the right rows.
        physical TreeJoin: Join in Enumerable

        implement tree_join: j @ Join(l, r) { kind: Inner } if has_condition(j) => TreeJoin(l, r) { ..j }
    }

    fn has_condition(_: &planner_runtime::Cx, join: &Join) -> bool {
        !join.on.is_empty()
    }
}

fn tree_join(join: &JoinInputs) -> Option<Work> {
    let steps = 0.2 * (join.left.rows + join.right.rows) * (2.0 + join.right.rows).log2();
    (join.kind == JoinKind::Inner && join.has_keys).then(|| Work::new(join.output.rows, steps))
}

fn with_own_join_and_model(planner: PlannerBuilder) -> PlannerBuilder {
    planner
        .program(|program| program.searching(&own::TREE_JOIN))
        .provider(JoinMethod::new::<own::TreeJoin>("tree_join", tree_join).keeping_order())
        .provider(CostModel::new(|_, work| {
            Cost::new(work.cpu + 3.0 * work.rows.sqrt() + 0.001 * work.memory)
        }))
}

fn graphs(count: u64, most_tables: usize) -> impl Iterator<Item = (Graph, Rng)> {
    (0..count).map(move |seed| {
        let mut rng = Rng::with_seed(seed);
        (
            Graph::random(&mut rng, 2 + seed as usize % (most_tables - 1)),
            rng,
        )
    })
}

/// The ways to split a set of tables in two.
fn splits(set: usize) -> impl Iterator<Item = (usize, usize)> {
    (1..set)
        .filter(move |left| left & !set == 0)
        .map(move |left| (left, set - left))
}

/// The cheapest bushy plan of hash joins, from the formulas in `docs/costs.md`.
struct Arithmetic<'a> {
    graph: &'a Graph,
    cheapest: HashMap<usize, Option<f64>>,
}

impl Arithmetic<'_> {
    fn rows(&self, set: usize) -> f64 {
        let tables = (0..self.graph.rows.len()).filter(|table| set >> table & 1 == 1);
        self.graph.classes().iter().fold(
            tables.map(|table| self.graph.rows[table]).product(),
            |rows, class| {
                let members = class.iter().filter(|(table, _)| set >> table & 1 == 1);
                let mut counts: Vec<_> = members
                    .map(|&(table, column)| self.graph.distinct[table][column])
                    .collect();
                counts.sort_by(f64::total_cmp);
                rows / counts.iter().skip(1).product::<f64>()
            },
        )
    }

    fn cost(&mut self, set: usize) -> Option<f64> {
        let bytes = |this: &Self, set: usize| this.rows(set) * 16.0 * f64::from(set.count_ones());
        if set.is_power_of_two() {
            return Some(2.0 * self.rows(set) + 1.0 + 0.01 * bytes(self, set));
        }
        if let Some(&known) = self.cheapest.get(&set) {
            return known;
        }
        let classes = self.graph.classes();
        let linked = splits(set).filter(|&(left, right)| {
            classes
                .iter()
                .any(|class| Graph::links(class, left, right).is_some())
        });
        let costs = linked.filter_map(|(left, right)| {
            let below = self.cost(left)? + self.cost(right)?;
            Some(
                below
                    + self.rows(left)
                    + 2.5 * self.rows(right)
                    + 2.0 * self.rows(set)
                    + 0.01 * bytes(self, right),
            )
        });
        let cheapest = costs.reduce(f64::min);
        self.cheapest.insert(set, cheapest);
        cheapest
    }
}

/// Puts every split of every connected set in one memo, and returns the cost of its best plan.
fn cost_of_every_split(
    planner: PlannerBuilder,
    graph: &Graph,
    order: Option<(usize, usize)>,
) -> f64 {
    let planner = planner.driver(Driver::Iterative).build().unwrap();
    let (mut cx, schema) = (planner.context(), graph.schema());
    let scans: Vec<_> = schema
        .tables()
        .map(|table| {
            let read = table
                .columns()
                .iter()
                .enumerate()
                .map(|(position, column)| ScanColumn {
                    id: rules::columns(&cx).fresh_in(
                        table.name(),
                        column.name.clone(),
                        DataType::Integer,
                    ),
                    position,
                });
            Scan::new(table.clone(), read.collect())
        })
        .collect();
    let id = |(table, column): (usize, usize)| scans[table].columns[column].id;
    let mut plans: HashMap<usize, Plan> = (0..)
        .zip(&scans)
        .map(|(table, scan)| (1 << table, cx.add(scan.clone(), [])))
        .collect();
    let all = (1 << scans.len()) - 1;
    for (left, right) in (1..=all).flat_map(splits) {
        let links = graph
            .classes()
            .into_iter()
            .filter_map(|class| Graph::links(&class, left, right));
        let on: Vec<_> = links
            .map(|ends| ends.map(|end| rules::columns(&cx).expr(id(end))))
            .collect();
        if let (Some(&a), Some(&b), false) = (plans.get(&left), plans.get(&right), on.is_empty()) {
            let on = on.into_iter().map(|[a, b]| Expr::equal(a, b)).collect();
            let join = cx.add(Join::new(JoinKind::Inner, on), [a, b]);
            cx.equate(*plans.entry(left | right).or_insert(join), join);
        }
    }
    let order: SortOrder = order
        .map(|column| SortKey::ascending(id(column)))
        .into_iter()
        .collect();
    let required = Traits::of::<Enumerable>(&cx, &()).with::<Collation>(&cx, &order);
    planner
        .run(&mut cx, plans[&all], required)
        .unwrap()
        .cost(&cx)
        .value()
}

fn without_ordering() -> PlannerBuilder {
    Planner::builder(Volcano::new(&ENUMERABLE)).provider(rules::providers)
}

/// With `is_sorted`, some tables are stored in order and some queries ask for one.
fn assert_optimal(configure: fn(PlannerBuilder) -> PlannerBuilder, is_sorted: bool) {
    for (mut graph, mut rng) in graphs(
        if is_sorted { 40 } else { 30 },
        if is_sorted { 6 } else { 7 },
    ) {
        let (mut sql, mut order) = (graph.sql(&mut rng), None);
        if is_sorted {
            for (table, column) in graph.edges.iter().flatten().filter(|_| rng.u8(..3) == 0) {
                graph.stored_by[*table] = Some(*column);
            }
            order = rng
                .bool()
                .then(|| (rng.usize(..graph.rows.len()), rng.usize(..4)));
            sql.extend(order.map(|(table, column)| format!(" order by t{table}.c{column}")));
        }
        let planned = plan(configure(rules::planner()), &graph.schema(), &sql);
        assert_eq!(planned.outcome.stop(), Stop::Complete);
        let expected = cost_of_every_split(configure(without_ordering()), &graph, order);
        assert_close(
            planned.cost(),
            expected,
            format_args!("{sql}\n{}", planned.text()),
        );
    }
}

#[test]
fn the_cost_is_that_of_a_brute_force_search() {
    for (graph, mut rng) in graphs(120, 7) {
        let sql = graph.sql(&mut rng);
        let mut arithmetic = Arithmetic {
            graph: &graph,
            cheapest: HashMap::new(),
        };
        let expected = arithmetic.cost((1 << graph.rows.len()) - 1).unwrap();
        assert_close(
            plan(rules::planner(), &graph.schema(), &sql).cost(),
            expected,
            sql,
        );
    }
}

#[test]
fn it_is_optimal_with_stored_and_required_orders() {
    assert_optimal(|planner| planner, true);
}

#[test]
fn it_is_optimal_without_hash_joins() {
    assert_optimal(|planner| planner.disable("hash_join"), false);
    assert_optimal(|planner| planner.disable("hash_join"), true);
}

#[test]
fn it_is_optimal_with_nested_loops_alone() {
    assert_optimal(
        |planner| planner.disable("hash_join").disable("merge_join"),
        false,
    );
}

#[test]
fn it_is_optimal_under_the_other_cost_models() {
    assert_optimal(|planner| planner.provider(CostModel::calcite()), false);
    assert_optimal(|planner| planner.provider(CostModel::hive()), true);
}

#[test]
fn it_is_optimal_with_other_weights() {
    fn weighted(planner: PlannerBuilder, rows: f64, cpu: f64) -> PlannerBuilder {
        let mut weights = Weights::default();
        (weights.rows, weights.cpu, weights.memory) = (rows, cpu, 0.0);
        planner.provider(CostModel::weighted(weights))
    }
    assert_optimal(|planner| weighted(planner, 0.0, 7.0), true);
    assert_optimal(|planner| weighted(planner, 5.0, 0.01), false);
}

#[test]
fn it_is_optimal_with_a_join_that_is_cheaper_than_reading_its_inputs() {
    fn look_up(join: &JoinInputs) -> Option<Work> {
        let steps = 0.01 * join.left.rows + join.right.rows.sqrt();
        (join.kind == JoinKind::Inner && join.has_keys).then(|| Work::new(join.output.rows, steps))
    }
    assert_optimal(
        |planner| {
            planner
                .program(|program| program.searching(&own::TREE_JOIN))
                .provider(JoinMethod::new::<own::TreeJoin>("tree_join", look_up))
        },
        false,
    );
}

#[test]
fn it_is_optimal_with_a_join_and_a_cost_model_from_another_crate() {
    assert_optimal(with_own_join_and_model, false);
    assert_optimal(with_own_join_and_model, true);
    let texts: String = graphs(20, 5)
        .map(|(graph, mut rng)| {
            plan(
                with_own_join_and_model(rules::planner()),
                &graph.schema(),
                &graph.sql(&mut rng),
            )
            .text()
        })
        .collect();
    assert!(texts.contains("TreeJoin") && texts.contains("HashJoin"));
}

#[test]
fn shuffling_from_and_where_does_not_change_the_cost() {
    for (mut graph, mut rng) in graphs(40, 10) {
        // Any edges at all: composite keys, and equal columns within a table.
        for _ in 0..3 {
            graph
                .edges
                .push([0, 1].map(|_| (rng.usize(..graph.rows.len()), rng.usize(..4))));
        }
        let schema = graph.schema();
        let mut cost = || plan(rules::planner(), &schema, &graph.sql(&mut rng)).cost();
        assert_close(cost(), cost(), format_args!("{:?}", graph.edges));
    }
}

#[test]
fn commute_and_associate_reach_the_same_cost_where_no_equality_is_implied() {
    let plain =
        graphs(60, 6).filter(|(graph, _)| graph.classes().iter().all(|class| class.len() == 2));
    for (graph, mut rng) in plain {
        let (schema, sql) = (graph.schema(), graph.sql(&mut rng));
        let explored = rules::planner().program(|program| program.searching(&JOIN_TRANSFORMATIONS));
        assert_close(
            plan(explored, &schema, &sql).cost(),
            plan(rules::planner(), &schema, &sql).cost(),
            sql,
        );
    }
}

#[test]
fn without_join_ordering_the_joins_stay_as_written() {
    let sql = "select * from parts, items, orders where parts.id = part and orders.id = order_id";
    let planned = plan(
        rules::planner().disable("order_joins"),
        &crate::fixtures::shop(),
        sql,
    );
    assert_eq!(planned.shape(), "HashJoin(HashJoin(parts, items), orders)");
}
