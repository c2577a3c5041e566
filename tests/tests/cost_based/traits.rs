//! Sort orders: where they come from, and what they make cheaper.

use rules::algebra::Direction;
use rules::catalog::Schema;

use crate::fixtures::{plan, shop, shop_with};

const UP: Direction = Direction::ASCENDING;

/// Orders are stored by id, and items by order and part.
fn stored() -> Schema {
    shop_with(|name, table| match name {
        "orders" => table.order([(0, UP)]),
        "items" => table.order([(0, UP), (1, UP)]),
        _ => table,
    })
}

fn indexed() -> Schema {
    shop_with(|name, table| match name {
        "orders" => table
            .index("by_customer", [(1, UP), (2, UP)])
            .index("by_total", [(3, UP)]),
        _ => table,
    })
}

fn shape(schema: &Schema, sql: &str) -> String {
    plan(rules::planner(), schema, sql).shape()
}

#[test]
fn one_descending_sort_serves_the_aggregate_and_the_limit() {
    let sql = "select mgr, count(*) from emp group by mgr order by mgr desc nulls last limit 5";
    let planned = plan(rules::planner().disable("hash_aggregate"), &shop(), sql);
    assert_eq!(planned.shape(), "RowLimit(SortedAggregate(RowSort(emp)))");
    assert!(
        planned
            .text()
            .contains("RowSort order=[emp.mgr DESC NULLS LAST]"),
        "{}",
        planned.text()
    );
}

#[test]
fn a_limit_over_an_order_is_a_top_n() {
    let sql = "select * from orders order by total limit 10";
    assert_eq!(shape(&shop(), sql), "TopN(orders)");
    assert_eq!(
        plan(rules::planner().disable("top_n"), &shop(), sql).shape(),
        "RowLimit(RowSort(orders))"
    );
}

#[test]
fn a_stored_order_serves_for_its_prefixes_alone() {
    for (order, expected) in [
        ("order_id", "items"),
        ("order_id, part", "items"),
        ("part", "RowSort(items)"),
        ("order_id desc", "RowSort(items)"),
        ("order_id nulls first", "RowSort(items)"),
        ("order_id, part, supplier", "RowSort(items)"),
    ] {
        assert_eq!(
            shape(&stored(), &format!("select * from items order by {order}")),
            expected,
            "{order}"
        );
    }
}

#[test]
fn an_order_passes_filters_renamings_and_equalities() {
    let schema = stored();
    assert_eq!(
        shape(
            &schema,
            "select id as n, total + 1 from orders where total > 5 order by n"
        ),
        "RowFilter(orders)"
    );
    assert_eq!(
        shape(
            &schema,
            "select * from items where order_id = 4 order by part"
        ),
        "RowFilter(items)"
    );
    assert_eq!(
        shape(
            &schema,
            "select * from orders where id = total order by total"
        ),
        "RowFilter(orders)"
    );
    let sql = "select * from orders o join emp e on e.mgr = o.id order by e.mgr";
    assert_eq!(
        plan(rules::planner().disable("lookup_join"), &schema, sql).shape(),
        "HashJoin(orders, emp)"
    );
}

#[test]
fn stored_orders_make_merging_and_streaming_cheapest() {
    let join = "select * from orders o join items i on i.order_id = o.id";
    assert!(
        ["MergeJoin(orders, items)", "MergeJoin(items, orders)"]
            .contains(&&*shape(&stored(), join))
    );
    assert_eq!(shape(&shop(), join), "HashJoin(items, orders)");
    let groups = "select part, order_id, count(*) from items group by part, order_id";
    assert_eq!(shape(&stored(), groups), "SortedAggregate(items)");
    assert_eq!(shape(&shop(), groups), "HashAggregate(items)");
}

#[test]
fn a_join_order_is_chosen_for_its_sort_order() {
    let sql = "select * from parts p join items i on i.part = p.id";
    assert_eq!(shape(&shop(), sql), "HashJoin(items, parts)");
    assert_eq!(
        shape(&shop(), &format!("{sql} order by p.name")),
        "HashJoin(RowSort(parts), items)"
    );
}

#[test]
fn merge_joins_on_one_class_sort_each_table_once() {
    let sql = "select * from parts p, items i, supplies s where i.part = p.id and s.part = p.id order by i.part desc";
    let planner = rules::planner().disable("hash_join").disable("lookup_join");
    let shape = plan(planner, &shop(), sql).shape();
    assert_eq!(shape.matches("MergeJoin").count(), 2, "{shape}");
    assert_eq!(shape.matches("RowSort").count(), 3, "{shape}");
    assert!(!shape.contains("RowSort(MergeJoin"), "{shape}");
}

#[test]
fn a_window_sorts_once_for_itself_and_the_query() {
    let sql = "select rank() over (partition by day order by total), day from orders order by day";
    assert_eq!(shape(&shop(), sql), "RowWindow(RowSort(orders))");
}

#[test]
fn an_index_is_used_where_it_leaves_few_rows() {
    for (condition, expected) in [
        ("customer = 7", "IndexScan(orders)"),
        ("7 = customer and day > 3", "IndexScan(orders)"),
        ("total between 5 and 9", "IndexScan(orders)"),
        ("total < 5 and day = 3", "RowFilter(IndexScan(orders))"),
        ("total > 5", "RowFilter(orders)"),
        ("day = 3", "RowFilter(orders)"),
        ("customer <> 7", "RowFilter(orders)"),
    ] {
        assert_eq!(
            shape(
                &indexed(),
                &format!("select * from orders where {condition}")
            ),
            expected,
            "{condition}"
        );
    }
}

#[test]
fn an_index_spares_a_sort() {
    for rest in [
        "order by total",
        "where customer = 7 order by day",
        "where customer = 7 order by customer, day",
    ] {
        assert_eq!(
            shape(&indexed(), &format!("select * from orders {rest}")),
            "IndexScan(orders)",
            "{rest}"
        );
    }
}

#[test]
fn the_required_rules_alone_plan_every_operator() {
    let sql = "select region, rank() over (order by count(*)) from customers c join orders o on o.customer = c.id
        where c.id in (select id from emp) or exists (select 1 from emp where mgr = c.id) or total = (select max(id) from emp where mgr = day)
        group by rollup (region) union (values (1, 2) intersect select distinct id, mgr from emp) except select 1, 1 order by 1 limit 3";
    let planned = plan(rules::planner().required_only(), &shop(), sql);
    let nodes = planned.cx.post_order(planned.outcome.plan());
    assert!(nodes.iter().all(|node| node.class().is_physical()));
    assert!(
        planned
            .outcome
            .rules_fired()
            .all(|(rule, _)| rule.is_required())
    );
}

/// Orders are stored by day.
fn shape_by_day(sql: &str) -> String {
    let schema = shop_with(|name, table| match name {
        "orders" => table.order([(2, UP)]),
        _ => table,
    });
    shape(&schema, sql)
}

const THREE_TABLES: &str =
    "from items join orders o on o.id = order_id join customers c on c.id = customer";

#[test]
fn an_order_that_is_useful_above_shapes_the_join_order() {
    assert_eq!(
        shape_by_day(&format!("select * {THREE_TABLES}")),
        "HashJoin(items, HashJoin(orders, customers))"
    );
    assert_eq!(
        shape_by_day(&format!("select * {THREE_TABLES} order by day")),
        "HashJoin(HashJoin(orders, customers), items)"
    );
    let grouped = format!(
        "select day, count(distinct quantity) {THREE_TABLES} group by day order by day limit 1"
    );
    let grouped = shape_by_day(&grouped);
    assert!(
        grouped.starts_with("RowLimit(SortedAggregate(") && !grouped.contains("RowSort"),
        "{grouped}"
    );
}

#[test]
fn a_few_rows_are_sorted_rather_than_kept_in_order() {
    let shape = shape_by_day(&format!(
        "select * {THREE_TABLES} where total = 1 order by day"
    ));
    assert!(shape.starts_with("RowSort(HashJoin(items, "), "{shape}");
}
