//! What is pushed gives what the executor would.

use crate::server::TestServer;
use crate::{assert_fails, assert_pushed, open, run, run_with};

#[test]
#[ignore = "needs PostgreSQL"]
fn strings_compare_by_bytes_under_any_collation() {
    let server = TestServer::start(
        r#"CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
         CREATE TYPE mood AS ENUM ('sad', 'glad');
         CREATE TABLE word (plain text, blind text COLLATE blind, posix text COLLATE "C", padded char(4), mood mood);
         INSERT INTO word SELECT w, w, w, w, m::mood FROM (VALUES ('a', 'sad'), ('A', 'glad'), ('B', NULL), ('é', NULL)) v(w, m);
         CREATE TABLE "x""; --" ("a"" b" text); INSERT INTO "x""; --" VALUES (E'\\'' OR ''1'), ('y');
         ALTER DATABASE postgres SET standard_conforming_strings = off"#,
    );
    let database = server.open();
    for column in ["plain", "blind", "posix", "padded"] {
        for (sql, expected) in [
            ("select # from word order by #", "A; B; a; é"),
            ("select # from word order by # desc limit 2", "é; a"),
            ("select # from word where # = 'a'", "a"),
            ("select count(*) from word where # in ('a ', 'b')", "0"),
            (
                "select count(*) from word where # like '_' and # < 'a'",
                "2",
            ),
            (
                "select min(#), max(#), count(distinct #), max(length(#)) from word",
                "A,é,4,1",
            ),
            (
                "select count(*) from (select # from word group by #) t",
                "4",
            ),
            (
                "select count(*) from word a join word b on a.# = b.blind and a.# >= b.posix",
                "4",
            ),
        ] {
            assert_pushed(&database, &sql.replace('#', column), expected);
        }
    }
    assert_pushed(
        &database,
        "select mood from word where mood <> 'other' order by 1",
        "glad; sad",
    );
    assert_eq!(
        run(&database, "select upper(max(posix)) from word")
            .unwrap()
            .1,
        "É"
    );
    assert_pushed(
        &database,
        r#"select count(*) from "x""; --" where "a"" b" = '\'' OR ''1'"#,
        "1",
    );
    let sql = r#"select count(*) from "x""; --" where "a"" b" = $1"#;
    assert_eq!(
        run_with(&database, sql, &[r"\' OR '1".into()]).unwrap().1,
        "1"
    );

    let create =
        "CREATE DATABASE old ENCODING 'WIN1252' LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0";
    server.client().batch_execute(create).unwrap();
    let address = server.address("postgres", "?dbname=old");
    let mut client = postgres::Client::connect(&address, postgres::NoTls).unwrap();
    client
        .batch_execute("CREATE TABLE t (s text); INSERT INTO t VALUES ('€'), ('é')")
        .unwrap();
    assert_eq!(
        run(
            &open(&address).unwrap(),
            "select s from t where s <> '字' order by s"
        )
        .unwrap()
        .1,
        "é; €"
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn values_do_not_depend_on_the_servers_settings() {
    let server = TestServer::start(
        r#"CREATE TABLE t (at timestamptz, day date, span interval, single real, wide float8, bytes bytea,
                           list int[], doc jsonb, clock time, exact numeric);
         INSERT INTO t VALUES ('2024-03-09 23:30-08', '0044-03-15 BC', '-1 year 2 days -00:00:03.5', 0.1,
                               0.1::float8 + 0.2::float8, '\x00ff', '{1,NULL}', '{"a": 1.0}', '08:00', 1.50);
         CREATE TABLE odd (id int, exact numeric, day date);
         INSERT INTO odd VALUES (1, 'NaN', 'infinity'), (2, 0.1234567890123456789012345678901, NULL);
         ALTER DATABASE postgres SET TimeZone = 'America/Los_Angeles'; ALTER DATABASE postgres SET DateStyle = 'SQL, DMY';
         ALTER DATABASE postgres SET IntervalStyle = 'sql_standard'; ALTER DATABASE postgres SET extra_float_digits = -3;
         ALTER DATABASE postgres SET bytea_output = 'escape'"#,
    );
    let database = server.open();
    let all = r#"2024-03-10 07:30:00+00,0044-03-15 BC,-1 years +2 days -00:00:03.5,0.1,0.30000000000000004,\x00ff,{1,NULL},{"a": 1.0},08:00:00,1.50"#;
    assert_pushed(&database, "select * from t", all);
    let sql = "select count(*) from t where at::date = '2024-03-10' and extract(hour from at) = 7 and single = 0.1
               and at + interval '1 day' = '2024-03-11 07:30Z' and span = '-1 year 2 days -00:00:03.5' and at < now()";
    assert_pushed(&database, sql, "1");
    assert_pushed(
        &database,
        "select sum(exact * 2), avg(exact / 7) from t",
        "3.00,0.21428571428571428571",
    );
    // A column that only the server tests is not sent.
    assert_eq!(
        run(
            &database,
            "select to_char(id, 'FM9') from odd where exact > 0 order by id desc"
        )
        .unwrap()
        .1,
        "2; 1"
    );
    assert_fails(
        run(&database, "select exact from odd where id = 1"),
        "column odd.exact",
    );
    assert_fails(
        run(&database, "select exact from odd where id = 2"),
        "more digits",
    );
    assert_fails(run(&database, "select day from odd"), "column odd.day");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn errors_are_neither_added_nor_lost() {
    let server = TestServer::start(
        "CREATE TABLE t (n int, d int, s text); INSERT INTO t VALUES (6, 0, 'no'), (6, 2, 'ok'), (2147483647, 1, 'ok'); ANALYZE",
    );
    let database = server.open();
    // Unguarded, the server would test the cheaper condition first.
    let costly =
        "length(replace(replace(s, 'x', 'y'), 'o', '')) = 1 and left(s, 1) || right(s, 1) = 'ok'";
    assert_pushed(
        &database,
        &format!("select count(*) from t where n / d > 1 and {costly}"),
        "2",
    );
    for (sql, expected) in [
        (
            "select count(*) from t where n / d > 1 and upper(s) = 'OK'",
            "2",
        ),
        ("select count(*) from t where n / d > 1 or d = 0", "3"),
        ("select count(*) from t where n / d > 1 and d * 2 = 4", "1"),
        ("select count(case when d > 5 then 1 / 0 end) from t", "0"),
    ] {
        assert_eq!(run(&database, sql).unwrap().1, expected, "{sql}");
    }
    assert_eq!(
        assert_fails(run(&database, "select sum(n / d) from t"), ""),
        "division by zero"
    );
    assert_fails(
        run(&database, "select max(n + d) from t"),
        "out of range for INTEGER",
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn picking_among_long_decimals_does_not_round_them() {
    let server = TestServer::start(
        "CREATE TABLE w (p numeric);
         INSERT INTO w VALUES (123456789012.000000000000000001), (123456789012.000000000000000002)",
    );
    for sql in [
        "select distinct coalesce(p, 0) from w",
        "select min(p), max(p) from w",
    ] {
        assert_fails(run(&server.open(), sql), "column");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_dialect_of_a_source_reads_columns_as_it_does() {
    let server = TestServer::start(
        "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE t (r real, c char(4), e mood);
         INSERT INTO t VALUES (0.1, 'a', 'sad'), (0.2, 'a', 'glad')",
    );
    let (database, cx) = (server.open(), rules::new_cx());
    let sql = "select count(*) from t where r = '0.1' and c <> 'a ' and e > 'glad'";
    let query = ruleplan_sql::bind(&cx, &database, sql).unwrap();
    let scan = cx.post_order(query.plan)[0]
        .get::<rules::algebra::Scan>()
        .unwrap();
    let source = ruleplan_engine::attached_source(&scan.fields().table).unwrap();
    let dialect = source.dialect().unwrap();
    let written = ruleplan_sql::generate::SqlWriter::new(&cx, &*dialect).query(&query);
    assert_eq!(server.count(&written.unwrap().sql), 1);
}
