//! Materialized views give the parts of a query whose rows they have, and no others.

mod random;
mod staleness;
mod stars;

use ruleplan_engine::{Database, MemorySource, Row};
use rules::catalog::Table;
use rules::scalar::DataType;

use crate::{assert_fails, run, run_bound};

fn sales() -> MemorySource {
    let table = |name, columns: [&str; 3]| {
        columns.iter().fold(Table::builder(name), |table, column| {
            table.column(column, DataType::Integer)
        })
    };
    let sales = (0..300)
        .map(|n| vec![(n % 7).into(), (n % 5).into(), n.into()])
        .collect();
    let shops = (0..5)
        .map(|n| vec![n.into(), (n % 2).into(), (n * n).into()])
        .collect();
    let source =
        MemorySource::default().with_table(table("sales", ["shop", "item", "amount"]), sales);
    source
        .unwrap()
        .with_table(table("shops", ["id", "region", "staff"]), shops)
        .unwrap()
}

/// A database in which the table `stored` holds the rows of `view`.
fn storing(source: MemorySource, view: &str) -> Database {
    let plain = Database::new().with_source("main", source.clone());
    let cx = rules::new_cx();
    let query = ruleplan_sql::bind(&cx, &plain, view).unwrap();
    let rows: Vec<Row> = plain.executor().run(&cx, &query).unwrap();
    let columns = query.columns.iter().enumerate();
    let table = columns.fold(Table::builder("stored"), |table, (at, (id, _))| {
        table.column(&format!("c{at}"), rules::columns(&cx).data_type(*id))
    });
    Database::new()
        .with_source("main", source.with_table(table, rows).unwrap())
        .with_materialized_view("stored", view)
}

#[track_caller]
fn assert_uses(view: &str, cases: &[(&str, bool)]) {
    assert_uses_in(&storing(sales(), view), cases);
}

#[track_caller]
fn assert_uses_in(database: &Database, cases: &[(&str, bool)]) {
    for (sql, expected) in cases {
        let (plan, rows) = run(database, sql).expect(sql);
        assert_eq!(rows, run_bound(database, sql).unwrap(), "{sql}\n{plan}");
        assert_eq!(
            plan.contains("Scan main.stored"),
            *expected,
            "{sql}\n{plan}"
        );
    }
}

#[test]
fn an_aggregate_matches_up_to_renaming() {
    assert_uses(
        "select shop, sum(amount), count(*) from sales where item > 0 group by shop",
        &[
            (
                "select s.shop a, count(*) b, sum(s.amount) c from sales s where 0 < s.item group by 1 order by 1",
                true,
            ),
            (
                "select sum(amount) + 1 from sales where item > 0 and shop > 4 group by shop order by 1",
                true,
            ),
            (
                "select shop, sum(amount) from sales where item < 1 group by shop order by 1",
                false,
            ),
            (
                "select shop, sum(amount) from sales where item > 0 and amount > 9 group by shop order by 1",
                false,
            ),
            (
                "select shop, max(amount) from sales where item > 0 group by shop order by 1",
                false,
            ),
            (
                "select shop, sum(amount) from sales where item > 0 group by shop, item order by 1, 2",
                false,
            ),
        ],
    );
}

#[test]
fn a_join_matches_in_any_order_and_under_more_conditions() {
    assert_uses(
        "select amount, region, id from sales join shops on shop = id where amount < 50",
        &[
            (
                "select shop, amount from shops, sales where id = shop and amount < 50 and region = 1 order by 2",
                true,
            ),
            (
                "select staff, amount from shops, sales where id = shop and amount < 50 order by 2",
                false,
            ),
            (
                "select amount from shops, sales where id = item and amount < 50 order by 1",
                false,
            ),
            (
                "select amount, region from sales left join shops on shop = id where amount < 50 order by 1",
                false,
            ),
        ],
    );
}

#[test]
fn an_outer_join_matches_only_with_the_same_condition() {
    assert_uses(
        "select amount, region from sales left join shops on shop = id where amount < 50",
        &[
            (
                "select region, amount from sales x left join shops y on id = shop where amount < 50 order by 2",
                true,
            ),
            (
                "select region, amount from sales left join shops on id = shop and region = 1 where amount < 50 order by 2",
                false,
            ),
        ],
    );
}

#[test]
fn a_view_that_costs_more_is_left_alone() {
    let view = "select id from shops where region = 1";
    let table = Table::builder("stored")
        .column("id", DataType::Integer)
        .rows(1e9);
    let source = sales()
        .with_table(table, vec![vec![1.into()], vec![3.into()]])
        .unwrap();
    let database = Database::new()
        .with_source("main", source)
        .with_materialized_view("stored", view);
    assert!(!run(&database, view).unwrap().0.contains("stored"));
}

#[test]
fn a_wrong_declaration_is_refused() {
    for (table, sql, message) in [
        (
            "gone",
            "select 1",
            "materialized view gone: there is no such table",
        ),
        (
            "shops",
            "select shop from sales",
            "its query has 1 columns, but the table has 3",
        ),
        (
            "shops",
            "select * from sales limit 3",
            "may only filter, project, join and aggregate",
        ),
        (
            "shops",
            "select shop, item, 'x' from sales",
            "column staff is INTEGER",
        ),
    ] {
        let database = Database::new()
            .with_source("main", sales())
            .with_materialized_view(table, sql);
        assert_fails(run(&database, "select 1"), message);
    }
}

#[test]
fn views_that_are_defined_in_a_circle_are_refused() {
    let own = Database::new().with_materialized_view("shops", "select * from shops");
    let mutual = Database::new()
        .with_materialized_view("shops", "select * from sales")
        .with_materialized_view("sales", "select * from shops");
    for database in [own, mutual] {
        assert_fails(
            run(&database.with_source("main", sales()), "select 1"),
            "materialized view shops: it is defined in terms of itself",
        );
    }
}
