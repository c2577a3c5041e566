//! Plans that are read only in part.

use planner_runtime::{Driver, Event, RunOptions};
use rules::algebra::Direction;
use rules::catalog::Schema;

use crate::fixtures::{assert_close, plan, shop, shop_with};

const JOIN: &str = "select * from items join orders o on o.id = order_id";

fn shape(schema: &Schema, sql: &str) -> String {
    plan(rules::planner(), schema, sql).shape()
}

#[test]
fn a_small_limit_prefers_the_join_that_starts_fast() {
    assert_eq!(
        shape(&shop(), &format!("{JOIN} limit 10")),
        "RowLimit(LookupJoin(items, LookupScan(orders)))"
    );
}

#[test]
fn a_large_limit_or_offset_prefers_the_join_that_ends_fast() {
    for rest in ["limit 300000", "limit 10 offset 300000"] {
        let sql = format!("{JOIN} {rest}");
        assert_eq!(shape(&shop(), &sql), "RowLimit(HashJoin(items, orders))");
    }
}

#[test]
fn a_goal_changes_the_order() {
    let sql =
        "select * from orders o join customers c on c.id = customer join items on order_id = o.id";
    assert_eq!(
        shape(&shop(), sql),
        "HashJoin(items, HashJoin(orders, customers))"
    );
    assert_eq!(
        shape(&shop(), &format!("{sql} limit 10")),
        "RowLimit(LookupJoin(LookupJoin(items, LookupScan(orders)), LookupScan(customers)))"
    );
}

#[test]
fn exists_needs_one_row() {
    let sql = format!("select * from emp where exists ({JOIN} where total > quantity)");
    assert!(shape(&shop(), &sql).contains("RowLimit(LookupJoin(items, LookupScan(orders)))"));
}

#[test]
fn a_goal_stops_at_an_operator_that_reads_everything() {
    for sql in [
        format!("{JOIN} order by total + quantity limit 10"),
        format!("select count(*), total + quantity from ({JOIN}) j group by 2 limit 1"),
    ] {
        assert!(
            shape(&shop(), &sql).contains("HashJoin(items, orders)"),
            "{sql}"
        );
    }
}

#[test]
fn an_index_gives_the_first_rows_of_a_join_in_order() {
    let schema = shop_with(|name, table| match name {
        "items" => table.index("by_quantity", [(3, Direction::ASCENDING)]),
        _ => table,
    });
    assert_eq!(
        shape(&schema, &format!("{JOIN} order by quantity limit 10")),
        "RowLimit(LookupJoin(IndexScan(items), LookupScan(orders)))"
    );
}

#[test]
fn the_cost_is_that_of_the_rows_that_are_read() {
    let cost = |sql| plan(rules::planner(), &shop(), sql).cost();
    let limit = 2.0 * 4000.0;
    let (whole, part) = ("select * from items", "select * from items limit 4000");
    assert_close(cost(part), limit + cost(whole) / 100.0, "a hundredth");
}

#[test]
fn every_driver_keeps_a_sound_memo_and_finds_the_same_cost() {
    let sql = format!("select * from ({JOIN} limit 5000) j join parts p on p.id = part limit 7");
    let expected = plan(rules::planner(), &shop(), &sql).cost();
    for driver in [Driver::TopDown, Driver::Iterative, Driver::Importance] {
        let planner = rules::planner().driver(driver).build().unwrap();
        let mut cx = planner.context();
        let query = ruleplan_sql::bind(&cx, &shop(), &sql).unwrap();
        let mut check = |cx: &planner_runtime::Cx, event: &Event<'_>| {
            if let Event::MemoChanged { memo, .. } = event {
                memo.check(cx).unwrap();
            }
        };
        let options = RunOptions::new().listener(&mut check);
        let outcome = rules::optimize_with(&planner, &mut cx, &query, options).unwrap();
        assert_close(
            outcome.cost(&cx).value(),
            expected,
            format_args!("{driver:?}"),
        );
    }
}

#[test]
fn a_limit_passes_a_left_join_that_join_ordering_has_moved_up() {
    let sql = "select * from orders o left join items on order_id = o.id
        join parts p on p.size = o.total and p.id < 30 order by day limit 10";
    let shape = shape(&shop(), sql);
    assert!(shape.contains("TopN(HashJoin(orders, "), "{shape}");
}
