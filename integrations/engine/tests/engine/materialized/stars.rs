//! Each kind of match, on a fact table with dimensions, and the reason for each refusal.

use ruleplan_engine::{Database, MemorySource};
use rules::catalog::Table;
use rules::scalar::{DataType, Value};
use rules::views::verdicts;

use super::{assert_uses_in, storing};
use crate::{run, run_bound};

pub(super) fn star() -> MemorySource {
    let table = |name, columns: &[&str]| {
        let table = Table::builder(name)
            .required_column("id", DataType::Integer)
            .primary_key([0]);
        columns.iter().fold(table, |table, column| {
            table.required_column(column, DataType::Integer)
        })
    };
    let sales = table("sales", &["shop", "item", "day", "amount"])
        .column("agent", DataType::Integer)
        .foreign_key([1], "shops", [0])
        .foreign_key([2], "items", [0])
        .foreign_key([5], "shops", [0]);
    let sale = |n: i64| {
        let agent = Value::from((n % 3 > 0).then_some(n % 10));
        [n, n % 10, n % 23, n % 50, n % 97]
            .map(Value::from)
            .into_iter()
            .chain([agent])
            .collect()
    };
    let dimension = |count: i64| (0..count).map(|n| vec![n.into(), (n % 3).into()]).collect();
    let tables = [
        (sales, (0..3000).map(sale).collect()),
        (table("shops", &["region"]), dimension(10)),
        (table("items", &["kind"]), dimension(23)),
    ];
    let add = |source: MemorySource, (table, rows)| source.with_table(table, rows).unwrap();
    tables.into_iter().fold(MemorySource::default(), add)
}

pub(super) fn verdict(database: &Database, sql: &str) -> String {
    let planner = database.planner().unwrap().build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, database, sql).unwrap();
    let best = rules::optimize(&planner, &mut cx, &query).unwrap().plan();
    verdicts(&cx, best)
        .iter()
        .map(ToString::to_string)
        .collect()
}

/// Each case has a part of the verdict on the view.
#[track_caller]
fn assert_verdicts(view: &str, cases: &[(&str, &str)]) {
    let database = storing(star(), view);
    for (sql, expected) in cases {
        let found = verdict(&database, sql);
        assert!(found.contains(expected), "{sql}\n{found}");
        assert_uses_in(&database, &[(sql, *expected == USED)]);
    }
}

const USED: &str = "main.stored is used";

#[test]
fn a_range_within_the_views_gets_a_filter() {
    assert_verdicts(
        "select id, day, amount from sales where day between 10 and 19",
        &[
            (
                "select id from sales where day > 12 and day <= 19 order by 1",
                USED,
            ),
            (
                "select id from sales where day in (10, 15) and amount <> 3 order by 1",
                USED,
            ),
            (
                "select id from sales where day = 11 or day = 18 and amount > 5 order by 1",
                USED,
            ),
            (
                "select id from sales where day > 19 order by 1",
                "only the rows where sales.day <= 19",
            ),
            (
                "select shop from sales where day = 12 order by 1",
                "needs sales.shop, which it does not store",
            ),
        ],
    );
}

#[test]
fn a_column_stands_for_those_that_equal_it() {
    assert_verdicts(
        "select s.id, shop from sales s join shops h on shop = h.id where region = 1",
        &[(
            "select h.id, region, s.id from shops h, sales s where h.id = shop and region = 1 and h.id > 2 order by 3",
            USED,
        )],
    );
}

#[test]
fn a_view_may_join_more_tables_by_foreign_keys() {
    let by_day = "select day, sum(amount) from sales group by day order by 1";
    let view = |join| format!("select day, region, sum(amount) from sales {join} group by 1, 2");
    for (join, expected) in [
        ("join shops h on shop = h.id", USED),
        ("left join shops h on agent = h.id", USED),
        (
            "join shops h on agent = h.id",
            "lacks the rows where that is NULL",
        ),
        (
            "join shops h on day = h.id",
            "it reads main.shops, which the query does not",
        ),
        (
            "join shops h on shop = h.id and region > 0",
            "only the rows where region > 0",
        ),
    ] {
        assert_verdicts(&view(join), &[(by_day, expected)]);
    }
    let with_agent =
        "select day, sum(amount) from sales where agent is not null group by day order by 1";
    assert_verdicts(&view("join shops h on agent = h.id"), &[(with_agent, USED)]);
}

#[test]
fn a_bare_scan_and_a_padded_table_get_true_verdicts() {
    let database = storing(star(), "select id, shop from sales");
    let found = verdict(&database, "select shop from sales");
    assert!(
        found.contains(USED) || found.contains("it matches"),
        "{found}"
    );
    let database = storing(star(), "select shop, count(*) from sales group by shop");
    let sql = "select region, count(*) from shops h left join sales on shop = h.id group by 1";
    assert!(!verdict(&database, sql).contains("which the query does not"));
}

#[test]
fn groups_roll_up() {
    assert_verdicts(
        "select shop, item, count(*), sum(amount), max(amount), count(distinct day) from sales group by 1, 2",
        &[
            (
                "select shop, avg(amount), max(amount), count(*) from sales group by 1 order by 1",
                USED,
            ),
            (
                "select count(*), sum(amount), sum(item), count(distinct item) from sales where shop = 99",
                USED,
            ),
            (
                "select shop % 2, sum(case when item > 5 then amount end) from sales group by 1 order by 1",
                USED,
            ),
            (
                "select shop, item, sum(amount) from sales group by rollup (shop, item) order by 1, 2",
                USED,
            ),
            (
                "select item, count(distinct day) from sales where shop = 3 group by 1 order by 1",
                USED,
            ),
            (
                "select region, kind, avg(amount) from sales, shops h, items i where shop = h.id and item = i.id group by 1, 2 order by 1, 2",
                USED,
            ),
            (
                "select shop, sum(amount) from sales where item in (select kind from items) group by 1 having count(*) > 3 order by 1",
                USED,
            ),
            (
                "select shop, min(amount) from sales group by 1 order by 1",
                "min(sales.amount) cannot be computed",
            ),
            (
                "select shop, count(distinct day) from sales group by 1 order by 1",
                "cannot be computed",
            ),
            (
                "select shop, sum(amount) from sales where day = 1 group by 1 order by 1",
                "needs sales.day",
            ),
            (
                "select shop from sales where item = 1 order by 1",
                "it holds groups",
            ),
        ],
    );
}

#[test]
fn the_tables_give_the_rows_that_a_view_lacks() {
    let joined = "from sales, shops h, items i where shop = h.id and item = i.id";
    let database = storing(
        star(),
        &format!("select region, kind, count(*), sum(amount) {joined} and day < 45 group by 1, 2"),
    );
    let sql = format!("select region, kind, avg(amount) {joined} group by 1, 2 order by 1, 2");
    let (plan, rows) = run(&database, &sql).unwrap();
    assert_eq!(rows, run_bound(&database, &sql).unwrap());
    assert!(
        ["Union", "main.stored", "day >= 45"]
            .iter()
            .all(|part| plan.contains(part)),
        "{plan}"
    );
}

#[test]
fn a_view_changes_the_order_of_joins() {
    // Without the view, the one item is joined to the sales first.
    let sql = "select s.id, amount from sales s, shops h, items i
               where shop = h.id and item = i.id and region > 0 and i.id + kind = 4 and amount + region = 9 order by 1 limit 50";
    let view = "select s.id, item, amount from sales s join shops h on shop = h.id where amount + region = 9 and region > 0";
    assert_verdicts(view, &[(sql, USED)]);
}

#[test]
fn two_views_serve_one_join() {
    let [first, second] =
        ["day = 1", "day = 2"].map(|test| format!("select id, shop from sales where {test}"));
    let rows = |day: i64| {
        (0..3000)
            .filter(|n| n % 50 == day)
            .map(|n: i64| vec![n.into(), (n % 10).into()])
            .collect()
    };
    let table = |name| {
        Table::builder(name)
            .column("id", DataType::Integer)
            .column("shop", DataType::Integer)
    };
    let source = star()
        .with_table(table("first"), rows(1))
        .unwrap()
        .with_table(table("second"), rows(2));
    let database = Database::new()
        .with_source("main", source.unwrap())
        .with_materialized_view("first", &first)
        .with_materialized_view("second", &second);
    let sql = "select count(*) from sales a join sales b on a.shop + 1 = b.shop where a.day = 1 and b.day = 2";
    let (plan, rows) = run(&database, sql).unwrap();
    assert_eq!(rows, "3600");
    assert!(!plan.contains("sales"), "{plan}");
}

#[test]
fn views_that_cannot_apply_are_not_tried() {
    let table = Table::builder("none").column("id", DataType::Integer);
    let plain = || {
        Database::new().with_source(
            "main",
            star().with_table(table.clone(), Vec::new()).unwrap(),
        )
    };
    let views = (0..50).map(|day| format!("select id from sales where day = {day}"));
    let database = views.fold(plain(), |database, sql| {
        database.with_materialized_view("none", &sql)
    });
    // Trying a view makes columns for what it reads or stores.
    let columns_made = |database: &Database, sql| {
        let planner = database.planner().unwrap().build().unwrap();
        let mut cx = planner.context();
        let query = ruleplan_sql::bind(&cx, database, sql).unwrap();
        rules::optimize(&planner, &mut cx, &query).unwrap();
        rules::columns(&cx).count()
    };
    for (sql, more) in [
        ("select amount from sales where day = 1", 0),
        ("select id from sales where id > 5", 0),
        ("select id from sales where day = 7 and id > 5", 1),
    ] {
        assert_eq!(
            columns_made(&database, sql),
            columns_made(&plain(), sql) + more,
            "{sql}"
        );
    }
}
