//! An engine's own table functions. `queries/table_functions.txt` has `generate_series`.

use std::sync::atomic::{AtomicI64, Ordering};

use ruleplan_engine::Database;
use rules::estimate::RowCount;
use rules::scalar::{DataType, Functions, TableFunction, TableSignature, Value, Volatility};

use crate::{assert_fails, run};

fn database() -> Database {
    let words = TableFunction::new(
        "words",
        |_| {
            let columns = [("word", DataType::TEXT), ("letters", DataType::BigInt)];
            Some(TableSignature::new([DataType::TEXT], columns))
        },
        |args| {
            let row = |word: &str| Ok(vec![word.into(), Value::Int(word.len() as i64)]);
            let text = args[0].as_text().unwrap_or_default();
            Ok(text.split(' ').map(row).collect::<Vec<_>>().into_iter())
        },
    );
    let any = |name| {
        move |types: &[DataType]| Some(TableSignature::new(types, [(name, *types.first()?)]))
    };
    let twice = TableFunction::new("unnest", any("unnest"), |args| {
        Ok(std::iter::repeat_n(Ok(args.to_vec()), 2))
    });
    let next = AtomicI64::new(1);
    let growing = TableFunction::new("growing", any("growing"), move |_| {
        Ok((0..next.fetch_add(1, Ordering::Relaxed)).map(|n| Ok(vec![n.into()])))
    });
    let mut functions = Functions::default();
    functions.add_table(words.with_estimate(|_| Some(7.0)));
    functions.add_table(twice);
    functions.add_table(growing.with_volatility(Volatility::Volatile));
    Database::new().with_functions(functions)
}

fn rows(sql: &str) -> String {
    run(&database(), sql).unwrap().1
}

#[test]
fn several_columns_keep_their_names_and_are_pruned() {
    assert_eq!(
        rows("select * from words('to sea') with ordinality w"),
        "to,2,1; sea,3,2"
    );
    let (plan, rows) = run(&database(), "select w.letters from words('to sea') w").unwrap();
    assert_eq!(plan, "RowFunctionScan words('to sea') [w.letters]\n");
    assert_eq!(rows, "2; 3");
}

#[test]
fn a_column_can_have_the_type_of_an_argument() {
    assert_eq!(
        rows("select u + 1 from unnest(date '2024-02-28') u"),
        "2024-02-29; 2024-02-29"
    );
    assert_eq!(rows("select upper(unnest('a'))"), "A; A");
}

#[test]
fn a_null_argument_gives_no_rows() {
    assert_eq!(rows("select count(*) from words(null)"), "0");
}

#[test]
fn two_volatile_calls_are_never_one() {
    let count = "(select count(*) from growing(0))";
    assert_eq!(rows(&format!("select {count} + {count}")), "3");
}

#[test]
fn wrong_calls_and_wrong_rows_are_errors() {
    for (sql, message) in [
        ("select * from words('a', 'b')", "words is not defined for"),
        ("select * from words(1)", "expected VARCHAR, found INTEGER"),
        ("select words('a')", "of several columns is not supported"),
        (
            "select growing(1)",
            "volatile table function is not supported",
        ),
        ("select * from unnest(1, 2)", "gave a row of 2 values for 1"),
        (
            "select * from generate_series(1e27, 2e27, 0.00001)",
            "out of range",
        ),
    ] {
        assert_fails(run(&database(), sql), message);
    }
}

#[test]
fn estimates_come_from_the_function() {
    let (database, planner) = (database(), rules::planner().build().unwrap());
    for (call, rows) in [
        ("words('a')", 7.0),
        ("unnest(1)", 100.0),
        ("generate_series(1, 10 * 100, 2)", 500.0),
        ("generate_series(3, 1)", 0.0),
        (
            "generate_series(date '2024-01-01', date '2024-01-03', '12 hours')",
            5.0,
        ),
    ] {
        let cx = planner.context();
        let query = ruleplan_sql::bind(&cx, &database, &format!("select * from {call}")).unwrap();
        assert_eq!(cx.ask(query.plan, RowCount), rows, "{call}");
    }
}

#[test]
fn an_array_gives_its_elements() {
    let database = ruleplan_engine::Database::new();
    for (sql, rows) in [
        (
            "select * from unnest(array[1, 2], null::text[], array[true]) t(a, b, c)",
            "1,NULL,true; 2,NULL,NULL",
        ),
        (
            "select z, to_char(z, 'DD HH24'), age(z, '2020-01-01') from generate_series(
                '2020-01-01 03:00+02'::timestamptz, '2020-01-02 01:00', interval '1 day') z",
            "2020-01-01 01:00:00+00,01 01,01:00:00; 2020-01-02 01:00:00+00,02 01,1 day 01:00:00",
        ),
        (
            "select * from unnest(array['a', null]) with ordinality",
            "a,1; NULL,2",
        ),
        (
            "select n, unnest(a) from (values (1, array[5, 6]), (2, null), (3, '{}')) t(n, a)",
            "1,5; 1,6",
        ),
        (
            "select percentile_disc(array[0, null, 1]) within group (order by n),
                percentile_cont(array[0.25]) within group (order by n) from unnest(array[3, 1]) n",
            "{1,NULL,3},{1.5}",
        ),
    ] {
        assert_eq!(crate::run(&database, sql).unwrap().1, rows, "{sql}");
    }
}
