//! Reordering outer, semi and anti joins keeps their rows.

use fastrand::Rng;
use planner_runtime::{Cx, Pass, Plan, Planner, Program, Traits};
use ruleplan_engine::{Executor, Row, memory_table};
use rules::algebra::{
    Direction, Filter, Join, JoinKind, OutputColumns, Project, Scan, ScanColumn, SortKey,
};
use rules::catalog::Table;
use rules::cluster::{CLUSTER_SEARCH, Cluster};
use rules::estimate::RowCount;
use rules::joins::{JoinOrdering, order_joins};
use rules::physical::SEARCH;
use rules::scalar::{CompareOp, Conjuncts, DataType, Expr, IsTest, Value};
use rules::{PlanText, Query, columns};

use crate::fixtures::{assert_close, plan, shop};

/// A tiny table that claims any size, so that every order wins somewhere.
fn random_scan(cx: &Cx, rng: &mut Rng) -> Plan {
    let name = format!("t{}", columns(cx).count() / 2);
    let mut values = || {
        [0, 1]
            .map(|_| Value::from(Some(rng.i32(0..4)).filter(|&value| value < 3)))
            .to_vec()
    };
    let mut rows: Vec<Row> = (0..4).map(|_| values()).collect();
    rows.truncate(rng.usize(..12));
    rows.sort();
    let order: Vec<_> = rng
        .bool()
        .then_some((0, Direction::ASCENDING))
        .into_iter()
        .collect();
    let table = Table::builder(&name)
        .column("a", DataType::Integer)
        .column("b", DataType::Integer);
    let table = memory_table(table.order(order).rows(10f64.powf(6.0 * rng.f64())), rows).unwrap();
    let read = (0..).zip(["a", "b"]).map(|(position, column)| ScanColumn {
        id: columns(cx).fresh_in(&*name, column, DataType::Integer),
        position,
    });
    cx.add(Scan::new(table, read.collect()), [])
}

fn random_condition(cx: &Cx, rng: &mut Rng, left: Plan, right: Plan) -> Expr {
    let [a, b, c] = [left, right, left]
        .map(|input| columns(cx).expr(rng.choice(&cx.ask(input, OutputColumns)).unwrap()));
    match rng.u8(..10) {
        0 => Expr::not_distinct(a, b),
        1 => Expr::compare(CompareOp::LtEq, a, b),
        2 => Expr::or([Expr::equal(a, b), c.is(IsTest::Null)]),
        3 => b.is(IsTest::Null),
        _ => Expr::equal(a, b),
    }
}

fn random_tree(cx: &Cx, rng: &mut Rng, tables: usize) -> Plan {
    use JoinKind::{Anti, Full, Inner, Left, Right, Semi};
    if tables == 1 {
        return random_scan(cx, rng);
    }
    let on_left = rng.usize(1..tables);
    let (left, right) = (
        random_tree(cx, rng, on_left),
        random_tree(cx, rng, tables - on_left),
    );
    let kind = rng
        .choice([
            Inner, Inner, Inner, Left, Left, Left, Left, Right, Full, Semi, Anti,
        ])
        .unwrap();
    let count = rng.choice([0, 1, 1, 1, 1, 1, 1, 2]).unwrap();
    let on: Conjuncts = (0..count)
        .map(|_| random_condition(cx, rng, left, right))
        .collect();
    let join = cx.add(Join::new(kind, on), [left, right]);
    match rng.u8(..8) {
        0 => cx.add(
            Filter::new(random_condition(cx, rng, join, join).into()),
            [join],
        ),
        1 => cx.add(
            Project::new(
                cx.ask(join, OutputColumns)
                    .iter()
                    .skip(1)
                    .map(|id| columns(cx).kept(id))
                    .collect(),
            ),
            [join],
        ),
        _ => join,
    }
}

fn random_query(cx: &Cx, seed: u64) -> Query {
    let mut rng = Rng::with_seed(seed);
    let plan = random_tree(cx, &mut rng, 2 + seed as usize % 5);
    let outputs = cx.ask(plan, OutputColumns);
    let order = outputs
        .first()
        .filter(|_| rng.bool())
        .map(SortKey::ascending);
    Query::new(
        plan,
        outputs.iter().map(|id| (id, "c".into())).collect(),
        order.into_iter().collect(),
    )
}

fn sorted_rows(cx: &Cx, query: &Query) -> Vec<Row> {
    let mut rows = Executor::new().run(cx, query).unwrap();
    assert!(query.order.is_empty() || rows.is_sorted_by_key(|row| row[0].clone()));
    rows.sort();
    rows
}

#[test]
fn random_trees_keep_their_rows() {
    let search = || Planner::builder(&SEARCH).provider(rules::providers);
    let cluster = Planner::builder(&CLUSTER_SEARCH)
        .provider(rules::providers)
        .provider(Cluster::new(4));
    let greedy = search().context(JoinOrdering::default().pair_budget(0));
    let planners = [search(), search().disable("hash_join"), greedy, cluster]
        .map(|planner| planner.build().unwrap());
    let mut with_rows = 0;
    for seed in 0..2400 {
        let mut cx = rules::new_cx();
        let query = random_query(&cx, seed);
        let expected = sorted_rows(&cx, &query);
        let best = rules::optimize(&planners[seed as usize % 4], &mut cx, &query)
            .unwrap()
            .plan();
        let texts = [query.plan, best].map(|plan| PlanText::new(&cx, plan));
        assert_eq!(
            sorted_rows(&cx, &query.with_plan(best)),
            expected,
            "seed {seed}\n{}\n{}",
            texts[0],
            texts[1]
        );
        with_rows += usize::from(!expected.is_empty());
    }
    assert!(with_rows > 1200);
}

#[test]
fn reordering_keeps_the_estimate() {
    let program = Program::from(Pass::new("order_joins", order_joins));
    let planner = Planner::builder(program)
        .provider(rules::providers)
        .build()
        .unwrap();
    for seed in 0..400 {
        let mut cx = planner.context();
        let plan = random_query(&cx, seed).plan;
        let reordered = planner.run(&mut cx, plan, Traits::NONE).unwrap().plan();
        assert_close(
            cx.ask(reordered, RowCount),
            cx.ask(plan, RowCount),
            PlanText::new(&cx, plan),
        );
    }
}

fn shape(sql: &str) -> String {
    plan(rules::planner(), &shop(), sql).shape()
}

#[test]
fn a_selective_inner_join_goes_below_a_left_join() {
    let sql = "select * from items i left join orders o on o.id = i.order_id join parts p on p.id = i.part where p.size = 1";
    assert_eq!(
        shape(sql),
        "HashJoin(orders, HashJoin(items, RowFilter(parts)))"
    );
}

#[test]
fn a_selective_semi_join_goes_below_an_inner_join() {
    let sql = "select * from items i join orders o on o.id = i.order_id where o.customer in (select id from customers where name = 'x')";
    assert_eq!(
        shape(sql),
        "HashJoin(items, HashJoin(orders, RowFilter(customers)))"
    );
}

#[test]
fn a_left_join_nests_only_if_it_rejects_padded_rows() {
    let sql = |on: &str| {
        format!(
            "select * from items i left join supplies s on s.part = i.part left join parts p on {on}"
        )
    };
    assert_eq!(
        shape(&sql("p.id = s.cost")),
        "HashJoin(items, HashJoin(supplies, parts))"
    );
    assert_eq!(
        shape(&sql("p.id = coalesce(s.cost, 1)")),
        "HashJoin(HashJoin(items, supplies), parts)"
    );
}

#[test]
fn a_scalar_subquery_does_not_see_rows_that_a_join_drops() {
    let sql = "select (select mgr from emp where mgr = c.region) from customers c join orders o on o.customer = c.id";
    assert_eq!(shape(sql), "HashJoin(HashJoin(orders, customers), emp)");
}
