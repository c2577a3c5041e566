//! SQL from plans. `.ci/postgres` runs it on the real engines.

use ruleplan_sql::generate::{Dialect, DuckDb, Postgres, SqlWriter, Sqlite, StandardForm, Written};
use ruleplan_sql::{bind, bind_statement, read_schema};
use rules::algebra::Opaque;
use rules::scalar::{DataType, Function, Functions, Signature, Value};

use crate::library;

fn write(dialect: &dyn Dialect, sql: &str) -> Written {
    let cx = rules::new_cx();
    let query = bind_statement(&cx, &library(), sql, &[]).unwrap();
    Ok(SqlWriter::new(&cx, dialect).query(&query)?.sql)
}

#[test]
fn each_dialect_has_its_spelling() {
    let sql =
        "select pages / $1 as n from book where title like 'a\\_%' order by title desc limit 2";
    let spelt = |n, title, condition| {
        format!(
            r#"SELECT {n} AS "n" FROM "book" AS t1 WHERE {condition} ORDER BY {title} DESC NULLS FIRST LIMIT 2"#
        )
    };
    assert_eq!(
        write(&Postgres, sql).unwrap(),
        spelt(
            r#"(t1."pages" / CAST($1 AS INTEGER))"#,
            r#"(t1."title" COLLATE "C")"#,
            r#"(t1."title" LIKE E'a\\_%')"#
        )
    );
    assert_eq!(
        write(&DuckDb, sql).unwrap(),
        spelt(
            r#"(t1."pages" // CAST($1 AS INTEGER))"#,
            r#"t1."title""#,
            r#"(t1."title" LIKE 'a\_%' ESCAPE '\')"#
        )
    );
    assert_eq!(
        write(&Sqlite, sql).unwrap(),
        spelt(
            r#"(t1."pages" / ?1)"#,
            r#"t1."title" COLLATE BINARY"#,
            r#"(t1."title" GLOB 'a_*')"#
        )
    );
}

#[test]
fn a_key_that_matches_null_can_be_hashed_by_postgres() {
    let sql = "select 1 from book a join book b on a.pages is not distinct from b.author";
    let key = r#"(CAST(ARRAY[t1."pages"] AS INTEGER[]) = CAST(ARRAY[t2."author"] AS INTEGER[]))"#;
    assert!(write(&Postgres, sql).unwrap().ends_with(key));
}

#[test]
fn names_and_values_stay_text() {
    let schema = read_schema(r#"CREATE TABLE "t1" ("a""; --" TEXT)"#).unwrap();
    let cx = rules::new_cx();
    let sql = "select * from t1 where \"a\"\"; --\" = 'x''\n--'";
    let query = bind(&cx, &schema, sql).unwrap();
    let start = r#"SELECT t2."a""; --" AS "a""; --""#;
    let indented = SqlWriter::new(&cx, &Postgres)
        .indented()
        .query(&query)
        .unwrap();
    assert_eq!(
        indented.sql,
        format!("{start}\nFROM \"t1\" AS t2\nWHERE (t2.\"a\"\"; --\" = 'x''\n--')")
    );
    let bound = SqlWriter::new(&cx, &Sqlite)
        .binding_values()
        .query(&query)
        .unwrap();
    assert!(bound.sql.ends_with("= ?1)"), "{}", bound.sql);
    assert_eq!(bound.values, [Value::from("x'\n--")]);
}

#[test]
fn what_cannot_be_written_is_named() {
    let cases: [(&dyn Dialect, _, _); 5] = [
        (&Postgres, "delete from book", "the operator Delete"),
        (&Postgres, "select 'a\0b'", "a string with a NUL character"),
        (
            &DuckDb,
            "select to_char(born, 'YYYY') from author",
            "this call of the function to_char",
        ),
        (
            &Sqlite,
            "select id from book except all select id from author",
            "EXCEPT ALL",
        ),
        (
            &Sqlite,
            "select * from author a, lateral (select id from book where author = a.id limit 2) b",
            "a lateral join",
        ),
    ];
    for (dialect, sql, what) in cases {
        let expected = format!("{what} cannot be written as SQL for {}", dialect.name());
        assert_eq!(write(dialect, sql).unwrap_err().to_string(), expected);
    }
}

#[test]
fn a_function_of_the_users_is_not_taken_for_the_engines() {
    let mut functions = Functions::default();
    let signature = Signature::new([DataType::TEXT], DataType::TEXT);
    functions.add_scalar(Function::new("upper", [signature], |args| {
        Ok(args[0].clone())
    }));
    let cx = rules::new_cx();
    let query = bind(
        &cx,
        &library().with_functions(functions),
        "select upper(name) from author",
    )
    .unwrap();
    let error = SqlWriter::new(&cx, &Postgres).query(&query).unwrap_err();
    assert!(
        error.to_string().starts_with("the function upper"),
        "{error}"
    );
}

#[test]
fn an_operator_of_the_users_is_written_by_its_standard_form() {
    let mut providers = planner_runtime::Providers::new();
    providers.register(rules::algebra::providers);
    providers.on::<StandardForm, Opaque>(|_, node, _| (node.handle == 1).then(|| node.input(0)));
    let cx = planner_runtime::Cx::with_providers(providers);
    let query = bind(&cx, &library(), "select id from book").unwrap();
    let written = |handle| {
        let (id, label) = (query.columns[0].0, "own".into());
        let own = Opaque::new(
            label,
            handle,
            rules::ColumnSet::single(id),
            [id].into_iter().collect(),
            false,
        );
        SqlWriter::new(&cx, &Postgres).query(&query.with_plan(cx.add(own, [query.plan])))
    };
    assert_eq!(
        written(1).unwrap().sql,
        r#"SELECT t1."id" AS "id" FROM "book" AS t1"#
    );
    assert!(
        written(2)
            .unwrap_err()
            .to_string()
            .starts_with("the operator Opaque")
    );
}

#[test]
fn the_text_grows_with_the_plan() {
    let steps = |count| {
        let step = |inner, _| format!("select n + n as n from ({inner}) t where n > 0");
        write(
            &Postgres,
            &(0..count).fold("select id as n from book".to_owned(), step),
        )
        .unwrap()
        .len()
    };
    assert!(steps(100) < 3 * steps(50));
}
