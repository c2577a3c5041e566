//! The part of a table that a filter has to read.

use rules::algebra::Direction;
use rules::catalog::Schema;

use crate::fixtures::{plan, shop_with};

fn indexed() -> Schema {
    let ascending = |at| (at, Direction::ASCENDING);
    shop_with(|name, table| match name {
        "customers" => table.index("by_name", [ascending(1)]),
        "orders" => table
            .index("by_day", [2, 0].map(ascending))
            .index("by_customer", [ascending(1)]),
        _ => table,
    })
}

/// The lines of the plan that read a table, without their columns and estimates.
fn reads(sql: &str) -> Vec<String> {
    let text = plan(rules::planner(), &indexed(), sql).text();
    let read = |line: &str| {
        let (scan, rest) = line.trim().split_once(" [")?;
        let how = rest.split_once(']')?.1.split("  (").next()?;
        scan.contains("Scan").then(|| format!("{scan}{how}"))
    };
    text.lines().filter_map(read).collect()
}

#[test]
fn the_first_columns_of_a_key_are_searched() {
    let supplies = |condition| reads(&format!("select cost from supplies where {condition}"));
    assert_eq!(
        supplies("part in (1, 2) and supplier > 90"),
        ["SeekScan supplies on supplies.part IN (1, 2) AND supplies.supplier > 90"]
    );
    assert_eq!(supplies("supplier = 3"), ["TableScan supplies"]);
}

#[test]
fn most_of_a_table_is_scanned() {
    assert_eq!(
        reads("select total from orders where id > 0 or id is null or total = 1"),
        ["TableScan orders"]
    );
}

#[test]
fn a_page_starts_where_the_last_one_ended() {
    for after in ["(day, id) > (7, 500)", "day > 7 or (day = 7 and id > 500)"] {
        assert_eq!(
            reads(&format!(
                "select id from orders where {after} order by day, id limit 5"
            )),
            ["IndexScan orders using by_day on orders.day >= 7"]
        );
    }
}

#[test]
fn a_pattern_is_bounded_by_its_prefix() {
    let first = |test: &str| {
        reads(&format!(
            "select name from customers where name {test} order by name limit 1"
        ))
    };
    let using = "IndexScan customers using by_name";
    let between =
        |low, high| format!("{using} on customers.name >= {low} AND customers.name < {high}");
    assert_eq!(first("like 'Ad_m%'"), [between("'Ad'", "'Ae'")]);
    assert_eq!(first(r"like 'a\%%'"), [between("'a%'", "'a&'")]);
    for unbounded in ["like '%a'", "ilike 'a%'", "not like 'a%'"] {
        assert!(!first(unbounded)[0].contains(" on "), "{unbounded}");
    }
}

#[test]
fn each_branch_of_an_or_searches_its_own_index() {
    assert_eq!(
        reads("select total from orders where day = 7 or customer = 8"),
        [
            "IndexScan orders using by_day on orders.day = 7",
            "IndexScan orders using by_customer on orders.customer = 8"
        ]
    );
}
