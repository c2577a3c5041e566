//! Values that are easy to misread or to round. The expected ones are PostgreSQL 15's.

use ruleplan_engine::Database;

use crate::{assert_fails, run};

fn assert_selects(cases: &[(&str, &str)]) {
    for (sql, expected) in cases {
        let (_, rows) = run(&Database::new(), &format!("select {sql}")).expect(sql);
        assert_eq!(rows, *expected, "{sql}");
    }
}

#[test]
fn functions_of_decimals_are_exact() {
    assert_selects(&[
        (
            "power(1.1, 2) = 1.21, power(10.0, 20) + 1 - power(10.0, 20) = 1",
            "true,true",
        ),
        (
            "power(2, -1), power(1.21, 0.5) = 1.1, power(0.1, 99) < 1e-15",
            "0.5,true,true",
        ),
        (
            "sqrt(0.09) = 0.3, sqrt(1e-16) = 1e-8, log(2.0, 8.0) = 3, log(0.001) = -3",
            "true,true,true,true",
        ),
        (
            "round(ln(2.0), 15), round(sqrt(2.0), 15)",
            "0.693147180559945,1.414213562373095",
        ),
        (
            "var_samp(x) = 1 from (values (9007199254740993), (9007199254740994), (9007199254740995)) t(x)",
            "true",
        ),
    ]);
    for (sql, message) in [
        ("select power(-2.0, 0.5)", "power is undefined"),
        ("select power(0.0, -1)", "power is undefined"),
        ("select ln(0.0)", "ln is undefined"),
        ("select log(1.0, 2.0)", "log is undefined"),
        ("select sqrt(-1.0)", "sqrt is undefined"),
        ("select power(10.0, 40)", "cast it to DOUBLE PRECISION"),
        (
            "select '123456789012345.00000000000000000001'::decimal(38, 20)",
            "more digits than",
        ),
    ] {
        assert_fails(run(&Database::new(), sql), message);
    }
}

#[test]
fn the_variance_of_a_sliding_frame_keeps_the_differences_of_large_values() {
    let rows: Vec<_> = (0..40)
        .map(|n| format!("({})", (1_i64 << 60) + n))
        .collect();
    let sql = format!(
        "count(*) from (select var_samp(x) over (order by x rows 10 preceding) v from (values {}) t(x)) s where v = 11",
        rows.join(", ")
    );
    assert_selects(&[(&sql, "30")]);
}

#[test]
fn times_and_intervals_are_read_in_every_spelling() {
    assert_selects(&[
        (
            "interval '12:34.5' = interval '754.5 seconds', interval '12:34' = interval '754 min'",
            "true,true",
        ),
        (
            "interval 'P1Y2M3DT4H5M6.5S' = interval '1-2 3 4:05:06.5', interval 'P2W' = interval '14d'",
            "true,true",
        ),
        (
            "interval 'P0001-02-03T04:05:06' = interval '@ 14 mons 3 days 4h5m6s'",
            "true",
        ),
        (
            "interval '-1-2' = interval '14 months ago', interval '1 decade' = interval '10y'",
            "true,true",
        ),
        (
            "timestamp '2016-12-31 23:59:60', timestamp '2024-01-31 24:00'",
            "2017-01-01 00:00:00,2024-02-01 00:00:00",
        ),
        (
            "date '2024-01-31 23:59:59.9999999', date '2024-01-31 23:00-05'",
            "2024-01-31,2024-01-31",
        ),
        (
            "timestamp '2024-01-31T08:00:00+05:30', timestamp '2024-01-31 08:00 UTC'",
            "2024-01-31 08:00:00,2024-01-31 08:00:00",
        ),
    ]);
    for sql in [
        "interval '1:60'",
        "interval 'P'",
        "timestamp '2024-01-31 08:00+99'",
        "date '31 Jan 24 08:00+0200'",
    ] {
        assert_fails(
            run(&Database::new(), &format!("select {sql}")),
            "is not a valid",
        );
    }
}

#[test]
fn a_sorted_subquery_feeds_aggregates_and_windows_in_its_order() {
    let sorted = "from (select x from (values ('b'), ('c'), ('a'), ('b')) t(x) order by x desc) s";
    assert_selects(&[
        (
            &format!("string_agg(x, ''), string_agg(distinct x, '') {sorted}"),
            "cbba,abc",
        ),
        (
            &format!(
                "x, row_number() over (), rank() over (), last_value(x) over () {sorted} order by 2"
            ),
            "c,1,1,a; b,2,1,a; b,3,1,a; a,4,1,a",
        ),
    ]);
}
