//! Scalar semantics. The expected values follow PostgreSQL's manual.

use ruleplan_engine::Database;

use crate::{assert_fails, run, run_bound};

#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    for (expr, expected) in cases {
        let (database, sql) = (Database::new(), format!("select {expr}"));
        assert_eq!(run_bound(&database, &sql).expect(expr), *expected, "{expr}");
        assert_eq!(
            run(&database, &sql).expect(expr).1,
            *expected,
            "{expr}, folded"
        );
    }
}

#[test]
fn numbers() {
    assert_values(&[
        ("7 / 2, -7 / 2, -7 % 2, 7 % -2", "3,-3,-1,1"),
        ("0.1 + 0.2 = 0.3, 1.50 * 2.0, 1.0 - 1.00", "true,3.000,0.00"),
        (
            "1.0 / 3, 10 / 4.0",
            "0.33333333333333333333,2.5000000000000000",
        ),
        (
            "2147483648 + 1, cast(2147483647 as bigint) + 1",
            "2147483649,2147483648",
        ),
        (
            "cast(2.5 as int), cast(-2.5 as int), cast(cast(2.5 as float) as int)",
            "3,-3,2",
        ),
        (
            "cast(1.005 as decimal(5, 2)), cast(7 as decimal(5, 2))",
            "1.01,7.00",
        ),
        (
            "round(1234.567, 2), round(1250, -2), trunc(-1.99), ceil(-1.5), sign(-0.2)",
            "1234.57,1300,-1,-1,-1",
        ),
        (
            "power(2, 10), sqrt(9), mod(7, 4), abs(-3), log(100)",
            "1024,3,3,3,2",
        ),
        (
            "cast(1e20 as float), cast('nan' as float) > cast('infinity' as float)",
            "1e+20,true",
        ),
        (
            "greatest(1, null, 2.5), least(null, 3), nullif(1, 1), nullif(1, null)",
            "2.5,3,NULL,1",
        ),
    ]);
}

#[test]
fn three_valued_logic() {
    assert_values(&[
        (
            "null and false, null and true, null or true, null or false, not null",
            "false,NULL,true,NULL,NULL",
        ),
        (
            "1 in (2, null), 1 in (1, null), 1 not in (2, 3), null in (1)",
            "NULL,true,true,NULL",
        ),
        (
            "null is not distinct from null, 1 is distinct from null, null is not true",
            "true,true,true",
        ),
        (
            "case when null then 1 else 2 end, case when false then 1 end",
            "2,NULL",
        ),
        (
            "coalesce(null, 1, 1 / 0), case when true then 1 else 1 / 0 end",
            "1,1",
        ),
    ]);
}

#[test]
fn strings() {
    assert_values(&[
        (
            "'a%c' like 'a\\%c', 'abc' like 'a\\%c', 'é' like '_', 'aXbXc' like '%X_'",
            "true,false,true,true",
        ),
        (
            "'a_' like 'a!_' escape '!', 'ab' like 'a!_' escape '!', 'ABC' ilike 'a%'",
            "true,false,true",
        ),
        (
            "substring('héllo', 2, 3), substring('hello', 0, 2), substring('hello', 9)",
            "éll,h,",
        ),
        (
            "lpad('abc', 5, 'xy'), rpad('abc', 2), repeat('ab', 2), repeat('ab', -1)",
            "xyabc,ab,abab,",
        ),
        (
            "left('hello', -1), right('hello', 2), strpos('héllo', 'l'), length('é')",
            "hell,lo,3,1",
        ),
        (
            "'a' || null, concat('a', null, 1), concat_ws('-', 1, null, 2), 'n' || 1",
            "NULL,a1,1-2,n1",
        ),
        (
            "cast('abcdef' as varchar(3)), 'B' < 'a', split_part('a,b,c', ',', -1)",
            "abc,true,c",
        ),
    ]);
}

#[test]
fn times() {
    assert_values(&[
        (
            "date '2024-01-31' + interval '1 month'",
            "2024-02-29 00:00:00",
        ),
        (
            "date '2024-03-01' - 1, date '2024-03-01' - date '2023-03-01'",
            "2024-02-29,366",
        ),
        (
            "timestamp '2024-01-02 03:00:00.50' - timestamp '2024-01-01 00:00:00'",
            "1 day 03:00:00.5",
        ),
        (
            "interval '1 month' / 2, interval '1 day' = interval '24 hours'",
            "15 days,true",
        ),
        (
            "extract(year from date '2024-05-06'), extract(dow from date '2024-05-05')",
            "2024,0",
        ),
        (
            "date_trunc('quarter', date '2024-05-06'), date '2024-05-06' > '2024-01-01'",
            "2024-04-01 00:00:00,true",
        ),
        ("now() = now()", "true"),
    ]);
}

#[test]
fn failures_name_their_cause() {
    for (expr, message) in [
        ("2147483647 + 1", "out of range for INTEGER"),
        (
            "cast(32767 as smallint) + cast(1 as smallint)",
            "out of range for SMALLINT",
        ),
        ("9223372036854775807 * 2", "out of range for BIGINT"),
        (
            "cast(1000 as decimal(5, 2))",
            "out of range for DECIMAL(5, 2)",
        ),
        ("1 / 0", "division by zero"),
        ("1.5 % 0", "division by zero"),
        ("sqrt(-1)", "sqrt is undefined"),
        ("cast('01/02/2024' as date)", "not a valid DATE"),
        ("1 = 'one'", "not a valid INTEGER"),
        ("true + 1", "+ is not defined for (BOOLEAN, INTEGER)"),
        ("repeat('x', 2000000000)", "would exceed"),
    ] {
        assert_fails(run(&Database::new(), &format!("select {expr}")), message);
    }
}
