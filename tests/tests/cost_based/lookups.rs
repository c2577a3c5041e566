//! Joins that fetch their right rows by a key or an index.

use rules::algebra::Direction;
use rules::catalog::Schema;

use crate::fixtures::{plan, shop, shop_with};

fn indexed() -> Schema {
    shop_with(|name, table| match name {
        "items" => table.index("by_order", [0, 1].map(|at| (at, Direction::ASCENDING))),
        _ => table,
    })
}

fn shape(schema: &Schema, sql: &str) -> String {
    plan(rules::planner(), schema, sql).shape()
}

/// An inner, a left, a semi and an anti join.
fn of_each_kind(left: &str, right: &str, on: &str) -> [String; 4] {
    [
        format!("select * from {left} join {right} on {on}"),
        format!("select * from {left} left join {right} on {on}"),
        format!("select * from {left} where exists (select 1 from {right} where {on})"),
        format!("select * from {left} where not exists (select 1 from {right} where {on})"),
    ]
}

#[test]
fn few_rows_look_their_partners_up_by_primary_key() {
    for sql in of_each_kind("emp", "orders", "orders.id = mgr and total > 5") {
        assert_eq!(
            shape(&shop(), &sql),
            "LookupJoin(emp, LookupScan(orders))",
            "{sql}"
        );
    }
}

#[test]
fn few_rows_look_their_partners_up_by_the_first_column_of_an_index() {
    for sql in of_each_kind("emp", "items", "order_id = mgr") {
        let planned = plan(rules::planner(), &indexed(), &sql);
        assert_eq!(
            planned.shape(),
            "LookupJoin(emp, LookupScan(items))",
            "{sql}"
        );
        assert!(planned.text().contains("using by_order by items.order_id"));
    }
}

#[test]
fn many_rows_read_the_table_once() {
    for sql in of_each_kind(
        "items",
        "orders",
        "orders.id = order_id and total > quantity",
    ) {
        assert!(!shape(&indexed(), &sql).contains("Lookup"), "{sql}");
    }
}

#[test]
fn the_first_columns_of_a_key_need_a_left_column_or_a_literal_each() {
    let text = |on| {
        let sql = format!("select * from emp join supplies on {on}");
        plan(rules::planner(), &shop(), &sql).text()
    };
    assert!(!text("supplier = id").contains("Lookup"));
    assert!(text("part = id").contains("by supplies.part"));
    for on in ["part = id and supplier = mgr", "part = id and supplier = 3"] {
        assert!(text(on).contains("by supplies.part, supplies.supplier"));
    }
}

#[test]
fn lookups_change_the_order() {
    let sql = "select * from items join orders o on o.id = order_id join emp on mgr = o.id
        join customers c on c.id = customer";
    let scanning = plan(rules::planner().disable("lookup_join"), &indexed(), sql);
    assert!(scanning.shape().starts_with("HashJoin(items, "));
    assert_eq!(
        shape(&indexed(), sql),
        "LookupJoin(LookupJoin(LookupJoin(emp, LookupScan(orders)), LookupScan(customers)), LookupScan(items))"
    );
}

#[test]
fn a_volatile_filter_is_not_tested_again_for_each_probe() {
    let sql = "select * from emp join (select * from orders where random() < 0.5) o on o.id = mgr";
    assert!(!shape(&shop(), sql).contains("Lookup"));
}
