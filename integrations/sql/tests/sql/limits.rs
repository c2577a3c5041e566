//! Large and deep SQL, on the 2 MB stack that a test's thread has.

use ruleplan_sql::bind;

use crate::library;

/// How many operators the plan of a query has.
fn operators(sql: &str) -> Result<usize, String> {
    let cx = rules::new_cx();
    let query = bind(&cx, &library(), sql).map_err(|error| error.message().to_owned())?;
    Ok(cx.post_order(query.plan).len())
}

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn nested(depth: usize, open: &str, inner: &str, close: &str) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn long_chains_are_flat() {
    let ors = joined(10_000, " or ", |n| format!("id = {n}"));
    assert_eq!(
        operators(&format!("select id from book where {ors}")),
        Ok(2)
    );
    let items = joined(10_000, ", ", |n| n.to_string());
    assert_eq!(
        operators(&format!("select id from book where id in ({items})")),
        Ok(2)
    );
    let whens = joined(10_000, " ", |n| format!("when id = {n} then {n}"));
    assert_eq!(
        operators(&format!("select case {whens} end from book")),
        Ok(2)
    );
    let branches = joined(1000, " union ", |_| "select id from book".into());
    assert_eq!(operators(&branches), Ok(2001));
}

#[test]
fn a_chain_past_the_limit_is_refused() {
    for link in [
        " or true",
        " + 1",
        " is null",
        "::int",
        " union select 1",
        " between 1 and 2 is null",
    ] {
        let refusal = operators(&format!("select 1{}", link.repeat(100_000)));
        assert_eq!(
            refusal.unwrap_err(),
            "the SQL chains more than 25000 operators"
        );
    }
}

#[test]
fn a_long_chain_that_is_wrong_gets_its_error() {
    let sum = format!("select 1{}", " + 1".repeat(24_000));
    assert_eq!(
        operators(&sum).unwrap_err(),
        "the expression is nested more than 500 deep"
    );
    assert_eq!(
        operators(&format!("{sum} +")).unwrap_err(),
        "syntax error: expected an expression, found the end of the text"
    );
}

#[test]
fn nesting_binds_up_to_the_limit() {
    let shapes = [
        ("select ", "(", "1", ")"),
        ("select ", "abs(", "1", ")"),
        ("select ", "(select ", "1", ")"),
        ("select ", "case when true then ", "1", " end"),
        ("select ", "true in (select ", "true", ")"),
        ("select * from ", "(select * from ", "book", ") t"),
        ("select * from ", "(", "book cross join author", ")"),
        ("", "(", "select 1", ")"),
    ];
    for (start, open, inner, close) in shapes {
        let at = |depth| operators(&format!("{start}{}", nested(depth, open, inner, close)));
        assert_eq!(at(200).err(), None, "{open}");
        assert_eq!(at(201).unwrap_err(), "the SQL is nested more than 200 deep");
    }
    let nots = format!("select {} true", "not ".repeat(20_000));
    assert_eq!(
        operators(&nots).unwrap_err(),
        "the SQL is nested more than 200 deep"
    );
}

#[test]
fn what_doubles_at_each_step_is_refused() {
    let doubling = |hint: &str| {
        let steps = joined(60, ", ", |n| {
            format!("t{} as {hint} (select a.x from t{n} a, t{n} b)", n + 1)
        });
        operators(&format!(
            "with t0 as (select 1 x), {steps} select * from t60"
        ))
    };
    assert!(doubling("").unwrap() < 10 * 60);
    let refusal = doubling("not materialized");
    assert_eq!(
        refusal.unwrap_err(),
        "the query is too large once its views and WITH queries are expanded"
    );
    let stars = format!(
        "select * from {}",
        nested(60, "(select *, * from ", "book", ") t")
    );
    assert_eq!(
        operators(&stars).unwrap_err(),
        "a query may select at most 10000 columns"
    );
    let cube = format!(
        "select 1 from book group by cube({})",
        joined(60, ", ", |n| format!("id + {n}"))
    );
    assert_eq!(
        operators(&cube).unwrap_err(),
        "a query may have at most 4096 grouping sets"
    );
}

#[test]
fn a_copied_operand_does_not_double_at_each_step() {
    let sql = format!(
        "select {} from book",
        nested(100, "(", "(id > 0)", " between false and true)")
    );
    assert!(crate::plan(&sql).unwrap().len() < 1_000_000);
}
