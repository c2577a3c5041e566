//! Plans for a cluster.

use rules::catalog::{Partitioning, Schema};
use rules::cluster::Cluster;

use crate::fixtures::{Planned, shop, shop_with};

/// Orders and their items are on the same machines, and each machine has all parts.
fn partitioned() -> Schema {
    shop_with(|name, table| match name {
        "orders" | "items" => table.partitioning(Partitioning::Hash(vec![0])),
        "days" => table.partitioning(Partitioning::Range(vec![1])),
        "parts" => table.partitioning(Partitioning::Broadcast),
        _ => table.partitioning(Partitioning::Single),
    })
}

fn plan(machines: u32, schema: &Schema, sql: &str) -> Planned {
    let planner = Cluster::new(machines).planner().build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, schema, sql).unwrap();
    let required = Cluster::required_traits(&cx, &query);
    let outcome = planner.run(&mut cx, query.plan, required).unwrap();
    Planned { cx, query, outcome }
}

fn shape(schema: &Schema, sql: &str) -> String {
    plan(16, schema, sql).shape()
}

#[test]
fn a_small_input_is_broadcast_and_large_ones_are_shuffled() {
    let small = "select * from orders o join emp e on e.id = o.customer";
    assert_eq!(
        shape(&shop(), small),
        "Exchange(HashJoin(orders, Exchange(emp)))"
    );
    assert!(
        plan(16, &shop(), small)
            .text()
            .contains("Exchange spread=Broadcast")
    );
    let large = "select * from items i join orders o on o.id = i.order_id";
    assert_eq!(
        shape(&shop(), large),
        "Exchange(HashJoin(Exchange(items), Exchange(orders)))"
    );
}

#[test]
fn more_machines_make_broadcasting_dearer() {
    let sql = "select total, region from orders o join customers c on c.id = o.customer";
    assert!(plan(4, &shop(), sql).text().contains("Broadcast"));
    assert!(!plan(100, &shop(), sql).text().contains("Broadcast"));
}

#[test]
fn the_right_input_of_a_full_join_is_never_broadcast() {
    let planned = plan(
        16,
        &shop(),
        "select * from orders o full join emp e on e.id = o.customer",
    );
    assert!(!planned.text().contains("Broadcast"));
}

#[test]
fn inputs_that_are_in_place_are_not_sent() {
    let sql =
        "select * from items i join orders o on o.id = i.order_id join parts p on p.id = i.part";
    assert_eq!(shape(&partitioned(), sql).matches("Exchange").count(), 1);
    assert_eq!(
        shape(&partitioned(), "select * from emp order by mgr"),
        "RowSort(emp)"
    );
    for (sql, expected) in [
        (
            "select order_id, part, count(*) from items group by order_id, part",
            "Exchange(HashAggregate(items))",
        ),
        (
            "select year, count(*) from days group by year",
            "Exchange(HashAggregate(days))",
        ),
    ] {
        assert_eq!(shape(&partitioned(), sql), expected);
    }
}

#[test]
fn few_groups_are_aggregated_in_two_phases() {
    for (sql, expected) in [
        (
            "select supplier, avg(quantity) from items group by supplier",
            "HashAggregate(Exchange(PartialAggregate(items)))",
        ),
        (
            "select count(*) from items",
            "HashAggregate(Exchange(PartialAggregate(items)))",
        ),
        (
            "select order_id, count(*) from items group by order_id",
            "Exchange(HashAggregate(Exchange(items)))",
        ),
    ] {
        assert!(
            shape(&shop(), sql).contains(expected),
            "{sql}: {}",
            shape(&shop(), sql)
        );
    }
}

#[test]
fn sorting_and_limiting_end_on_one_machine() {
    assert_eq!(
        shape(&shop(), "select * from orders order by total"),
        "RowSort(Exchange(orders))"
    );
    assert_eq!(
        shape(&shop(), "select * from orders order by total limit 3"),
        "TopN(Exchange(orders))"
    );
}

#[test]
fn equal_rows_meet_for_windows_and_set_operations() {
    for (sql, expected) in [
        (
            "select rank() over (partition by day order by total) from orders",
            "Exchange(RowWindow(RowSort(Exchange(orders))))",
        ),
        (
            "select id from orders union all select id from emp",
            "Exchange(RowUnion(orders, emp))",
        ),
        (
            "select day from orders except all select mgr from emp",
            "Exchange(HashExcept(Exchange(orders), Exchange(emp)))",
        ),
    ] {
        assert_eq!(shape(&shop(), sql), expected);
    }
}

#[test]
fn tables_that_are_in_the_same_place_join_first() {
    let sql = "select quantity from items join orders o on o.id = order_id
        join parts p on p.id = part where size <= 25";
    let schema = shop_with(|name, table| match name {
        "orders" | "items" => table.partitioning(Partitioning::Hash(vec![0])),
        _ => table,
    });
    let [anywhere, together] = [shop(), schema].map(|schema| plan(5000, &schema, sql).shape());
    assert!(
        anywhere.contains("HashJoin(Exchange(items), Exchange(RowFilter(parts)))"),
        "{anywhere}"
    );
    assert!(together.contains("HashJoin(items, orders)"), "{together}");
}

#[test]
fn a_selective_join_comes_before_one_in_the_same_place() {
    let sql =
        "select * from items i join orders o on o.id = i.order_id join emp e on e.id = o.customer";
    assert_eq!(
        shape(&partitioned(), sql),
        "Exchange(HashJoin(items, HashJoin(orders, Exchange(emp))))"
    );
}

#[test]
fn the_alternative_rules_run() {
    let sql =
        "select region, sum(total) from orders o join customers c on c.id = customer group by 1";
    let planned = plan(16, &shop(), sql);
    let mut fired = planned.outcome.rules_fired();
    let alternatives = planner_runtime::RuleSet::from(&rules::rewrite::alternative::RULES);
    assert!(fired.any(|(rule, _)| alternatives.get(rule.name()).is_some()));
}
