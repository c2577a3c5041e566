//! Estimates of the shop's queries.

use planner_runtime::Providers;
use rules::algebra::Scan;
use rules::catalog::{Sample, Schema, TableStatistics};
use rules::estimate::{DistinctCount, OriginalShare, RowCount, RowWidth};

use crate::fixtures::{assert_close, plan, shop};

fn rows(from: &str) -> f64 {
    let planned = plan(rules::planner(), &shop(), &format!("select * from {from}"));
    planned.cx.ask(planned.outcome.plan(), RowCount)
}

#[track_caller]
fn assert_rows(cases: &[(&str, f64)]) {
    for (from, expected) in cases {
        let actual = rows(from);
        assert!(
            (actual / expected - 1.0).abs() < 0.01,
            "{from}: {actual}, not {expected}"
        );
    }
}

#[test]
fn a_table_without_statistics_has_100_rows() {
    assert_rows(&[
        ("emp", 100.0),
        ("emp where id = 3", 1.0),
        ("emp a join emp b on a.mgr = b.id", 100.0),
    ]);
}

#[test]
fn conditions_use_distinct_counts_nulls_and_ranges() {
    assert_rows(&[
        ("parts where size = 7", 40.0),
        ("parts where size <> 7", 1960.0),
        ("parts where size in (1, 2, 3)", 120.0),
        ("parts where size = 1 or size > 40", 440.0),
        ("parts where size < 11", 400.0),
        ("parts where size between 11 and 15", 200.0),
        ("parts where size + 10 > 50", 400.0),
        ("parts where size > 900", 0.5),
        ("customers where city is null", 2000.0),
        ("customers where city = 'x'", 80.0),
        ("customers where city = 'x' and region = 1", 16.0),
    ]);
}

#[test]
fn one_group_has_the_greatest_total() {
    let totals = "(select size, sum(id) as total from parts group by size)";
    let greatest = format!("{totals} a where total = (select max(total) from {totals} b)");
    assert_rows(&[(&greatest, 1.0)]);
}

#[test]
fn a_longer_pattern_matches_fewer_rows() {
    let [short, long, exact] = ["a%", "%abcd%", "abcd"]
        .map(|pattern| rows(&format!("customers where name like '{pattern}'")));
    assert!(10_000.0 > short && short > long && long > exact);
}

#[test]
fn equalities_on_one_table_leave_a_row() {
    assert_rows(&[(
        "customers where name = 'x' and city = 'y' and region = 1",
        1.0,
    )]);
}

#[test]
fn joins_follow_keys() {
    assert_rows(&[
        ("orders o join customers c on c.id = o.customer", 100_000.0),
        (
            "orders o join customers c on c.id = o.customer where region = 1",
            20_000.0,
        ),
        (
            "orders o join items i on i.order_id = o.id where total <= 10 and quantity = 1",
            400.0,
        ),
        (
            "items i join supplies s on s.part = i.part and s.supplier = i.supplier",
            400_000.0,
        ),
        (
            "items i left join supplies s on s.part = i.part and s.supplier = i.supplier",
            400_000.0,
        ),
        (
            "items i, supplies s, parts p where s.part = p.id and i.part = p.id and s.supplier = i.supplier and size = 1",
            8000.0,
        ),
    ]);
}

#[test]
fn a_narrow_filter_on_a_calendar_aims_at_the_days_in_use() {
    assert_rows(&[
        ("orders join days using (day) where year = 2000", 20_000.0),
        ("orders join days using (day) where month = 5", 8333.0),
        (
            "orders join days using (day) where year = 2000 and month = 5",
            1666.0,
        ),
    ]);
}

#[test]
fn outer_semi_and_anti_joins_count_left_rows() {
    assert_rows(&[
        (
            "orders o left join customers c on c.id = o.customer and region = 1",
            100_000.0,
        ),
        (
            "orders o where exists (select 1 from customers c where c.id = o.customer and region = 1)",
            20_000.0,
        ),
        (
            "orders o where not exists (select 1 from customers c where c.id = o.customer and region = 1)",
            80_000.0,
        ),
    ]);
}

#[test]
fn groups_limits_and_unions() {
    assert_rows(&[
        ("(select count(*) from items) t", 1.0),
        ("(select distinct part, quantity from items) t", 20_000.0),
        ("(select distinct city from customers) t", 101.0),
        (
            "(select distinct name, city from customers join orders on customer = customers.id) t",
            10_000.0,
        ),
        ("(select distinct size from parts where size < 6) t", 5.0),
        (
            "(select 1 from items group by rollup (supplier, quantity)) t",
            1101.0,
        ),
        ("(select * from parts limit 30 offset 1990) t", 10.0),
        (
            "(select id from parts union all select id from emp) t",
            2100.0,
        ),
    ]);
}

#[test]
fn width_share_and_distinct_count() {
    let sql = "select c.name, region, total from orders o join customers c on c.id = o.customer where region = 1 and total <= 500";
    let planned = plan(rules::planner(), &shop(), sql);
    let (cx, best) = (&planned.cx, planned.outcome.plan());
    assert_close(cx.ask(best, RowWidth), 38.0, "width");
    assert_close(cx.ask(best, OriginalShare), 0.1, "share");
    let region = rules::ColumnSet::single(planned.query.columns[1].0);
    assert_close(cx.ask(best, DistinctCount(region)), 1.0, "regions");
}

#[test]
fn a_users_row_count_changes_the_join_order() {
    let many_employees = |providers: &mut Providers| {
        providers.on::<RowCount, Scan>(|_, scan, ask| {
            if scan.table.name() == "emp" {
                1e7
            } else {
                ask.delegate()
            }
        });
    };
    let sql = "select * from emp join parts using (id)";
    assert_eq!(
        plan(rules::planner(), &shop(), sql).shape(),
        "HashJoin(parts, emp)"
    );
    assert_eq!(
        plan(rules::planner().provider(many_employees), &shop(), sql).shape(),
        "LookupJoin(parts, LookupScan(emp))"
    );
}

/// Five rows, and many that are skewed, with or without a sample of them.
fn rows_with_composite_key(from: &str, is_sampled: bool) -> f64 {
    let plain = "create table few (a int, b int);
        create table many (a int, b int, c int, primary key (a, b))";
    let mut many = TableStatistics::new(Some(1e7), Vec::new());
    let row = |n: i64| {
        [n % 2 * n, (1 - n % 2) * n, n * n % 7]
            .map(Into::into)
            .to_vec()
    };
    many.sample = is_sampled.then(|| Sample::uniform((1..500).map(row), 1e7));
    let plain = ruleplan_sql::read_schema(plain).unwrap();
    let schema = plain.tables().fold(Schema::default(), |schema, table| {
        let table = match table.name() {
            "few" => table.to_builder().rows(5.0),
            _ => table.to_builder().statistics(many.clone()),
        };
        schema.with_table(table.build().unwrap())
    });
    let planned = plan(rules::planner(), &schema, &format!("select * from {from}"));
    planned.cx.ask(planned.outcome.plan(), RowCount)
}

#[test]
fn a_composite_key_allows_one_row_whatever_is_known_of_its_columns() {
    for from in [
        "few join many using (a, b)",
        "few left join many using (a, b)",
    ] {
        assert_close(rows_with_composite_key(from, false), 5.0, from);
    }
    for is_sampled in [false, true] {
        assert!(rows_with_composite_key("many where a = 0 and b = 2", is_sampled) < 1.001);
    }
}

#[test]
fn the_order_of_from_does_not_settle_a_tie_between_samples() {
    let [one, other] = ["many x, many y", "many y, many x"].map(|from| {
        rows_with_composite_key(&format!("{from} where y.b = x.c and x.a = y.c"), true)
    });
    assert_close(one, other, "a self-join");
}
