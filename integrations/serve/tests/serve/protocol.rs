//! Messages, portals, errors and logins.

use postgres::NoTls;
use postgres::error::ErrorPosition;
use ruleplan_serve::{Error, Server};

use crate::raw::Raw;
use crate::{assert_fails, config, connect, database, listen, refusal, rows, start};

#[test]
fn a_simple_query_runs_its_statements_until_one_fails() {
    let server = start();
    let mut raw = Raw::log_in(&server);
    assert_eq!(
        raw.query("select ';' /* ; */; -- ;\n select $$;$$"),
        "T D(;) C(SELECT 1) T D(;) C(SELECT 1) Z(I)"
    );
    assert_eq!(
        raw.query("select 1; select nothing; select 3"),
        "T D(1) C(SELECT 1) E(42703) Z(I)"
    );
    assert_eq!(raw.query(" ; -- nothing"), "I Z(I)");
    assert_eq!(raw.query("select $1"), "E(42P02) Z(I)");
    assert_eq!(
        raw.query("insert into archive.orders values ('a'), ('b')"),
        "C(INSERT 0 2) Z(I)"
    );
    assert_eq!(
        raw.query("delete from archive.orders where note = 'a' returning *"),
        "T D(a) C(DELETE 1) Z(I)"
    );
    assert_eq!(
        raw.query("with n as (select 1) update archive.orders set note = 'c'"),
        "C(UPDATE 2) Z(I)"
    );
}

#[test]
fn portals_go_on_where_their_limit_stopped_them() {
    let server = start();
    let mut raw = Raw::log_in(&server);
    raw.query("begin");
    raw.parse("endless", "select * from generate_series(1, 1000000000000)")
        .bind("a", "endless")
        .bind("b", "endless");
    assert_eq!(
        raw.execute("a", 2).execute("b", 1).sync(),
        "1 2 2 D(1) D(2) s D(1) s Z(T)"
    );
    assert_eq!(raw.execute("a", 1).sync(), "D(3) s Z(T)");
    raw.parse("", "values (1), (2), (3)")
        .bind("", "")
        .execute("", 2)
        .execute("", 2)
        .execute("", 2);
    assert_eq!(
        raw.sync(),
        "1 2 D(1) D(2) s D(3) C(SELECT 1) C(SELECT 0) Z(T)"
    );
    raw.query("commit");
    assert_eq!(raw.execute("a", 1).sync(), "E(34000) Z(I)");
}

#[test]
fn an_error_skips_messages_until_the_next_sync() {
    let server = start();
    let mut raw = Raw::log_in(&server);
    assert_eq!(
        raw.parse("", "selec").bind("", "").execute("", 0).sync(),
        "E(42601) Z(I)"
    );
    assert_eq!(raw.parse("", "select 1; select 2").sync(), "E(42601) Z(I)");
    assert_eq!(
        raw.parse("s", "select 1").parse("s", "select 2").sync(),
        "1 E(42P05) Z(I)"
    );
    assert_eq!(raw.bind("", "missing").sync(), "E(26000) Z(I)");
    assert_eq!(
        raw.parse("", "select $1").bind("", "").sync(),
        "1 E(08P01) Z(I)"
    );
    assert_eq!(
        raw.bind("", "s").send(b'D', b"P\0").execute("", 0).sync(),
        "2 T D(1) C(SELECT 1) Z(I)"
    );
    raw.parse("", "insert into archive.orders values ('x')")
        .bind("", "")
        .execute("", 0)
        .execute("", 0);
    assert_eq!(raw.sync(), "1 2 C(INSERT 0 1) E(55000) Z(I)");
}

#[test]
fn errors_have_a_state() {
    let server = start();
    let mut client = connect(&server);
    for (sql, state, part) in [
        ("select * from nowhere", "42P01", "nowhere"),
        ("select nothing()", "42883", "nothing"),
        ("select total from orders, spending", "42702", "total"),
        ("select name, count(*) from customers", "42803", "name"),
        ("select 1 / (id - 2) from customers", "22012", "zero"),
        ("select 'x'::integer", "22P02", "INTEGER"),
        ("select 2147483647 + id from customers", "22003", "range"),
        (
            "select (select id from customers)",
            "21000",
            "more than one row",
        ),
        ("select 1 where 1", "42804", "BOOLEAN"),
        (
            "insert into customers values (1, 'twice')",
            "23000",
            "customers",
        ),
        ("create table t (a int)", "0A000", "CREATE"),
        ("select $1 + true", "42883", "(unknown, BOOLEAN)"),
        ("select $1[1]", "42000", "unknown has no subscripts"),
    ] {
        assert_fails(&mut client, sql, state, part);
    }
}

#[test]
fn a_position_counts_characters_of_the_whole_text() {
    let server = start();
    let mut client = connect(&server);
    for (before, rest) in [
        ("select 'é';\r\n select 'ü',\n ", "nmae from customers"),
        ("explain analyze select * from ", "nowhere"),
        ("select 'é'; set timezone ", "+ 1"),
        ("select 'é', ", "'open"),
    ] {
        let error = refusal(client.simple_query(&format!("{before}{rest}")));
        let expected = ErrorPosition::Original(before.chars().count() as u32 + 1);
        assert_eq!(error.position(), Some(&expected), "{error:?}");
    }
    let error = refusal(client.prepare("select nmae from customers"));
    assert_eq!(error.hint(), Some("did you mean name?"));
}

#[test]
fn explain_shows_the_plan_and_runs_it_only_to_analyze() {
    let server = start();
    let mut client = connect(&server);
    let plan = rows(&mut client, "explain delete from archive.orders").join("\n");
    assert!(
        plan.contains("Delete") && plan.contains("rows=") && !plan.contains("actual"),
        "{plan}"
    );
    assert_eq!(rows(&mut client, "select * from archive.orders"), ["old"]);

    let lines = client
        .query(
            "explain (analyze, costs off) select * from customers where id > $1",
            &[&1],
        )
        .unwrap();
    let first: &str = lines[0].get("QUERY PLAN");
    assert!(first.ends_with("(actual rows=2)"), "{first}");
    assert_fails(
        &mut client,
        "explain (format xml) select 1",
        "0A000",
        "FORMAT XML",
    );
}

#[test]
fn a_client_can_read_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (served, secret) = (
        folder.path().join("served"),
        folder.path().join("secret.csv"),
    );
    std::fs::create_dir(&served).unwrap();
    std::fs::write(served.join("open.csv"), "a\n1\n").unwrap();
    std::fs::write(&secret, "a\n2\n").unwrap();
    let server = listen(Server::new(
        ruleplan_engine::Database::open(&served).unwrap(),
    ));
    let (mut client, secret) = (connect(&server), secret.display());
    assert_eq!(rows(&mut client, "select * from public.open"), ["1"]);
    for (sql, state) in [
        ("select * from \"../secret\"".to_owned(), "42P01"),
        (format!("select * from \"{secret}\""), "42P01"),
        (format!("select pg_read_file('{secret}')"), "42883"),
        (format!("copy open from '{secret}'"), "0A000"),
        ("delete from open".to_owned(), "25006"),
    ] {
        assert_fails(&mut client, &sql, state, "");
    }
}

#[test]
fn a_password_must_be_proved() {
    let server = listen(Server::new(database()).with_password("pässword").unwrap());
    let mut client = config(&server).password("pässword").connect(NoTls).unwrap();
    assert_eq!(
        rows(&mut client, "select current_user, current_database()"),
        ["ada|store"]
    );
    assert_eq!(
        refusal(config(&server).password("password").connect(NoTls))
            .code()
            .code(),
        "28P01"
    );
    assert_eq!(
        Raw::start(&server, 0, "user\0ada\0").query("select 1"),
        "R E(08P01)"
    );
}

#[test]
fn a_server_does_not_start_unprotected() {
    let server = || Server::new(database());
    assert!(matches!(
        server().listen("0.0.0.0:0"),
        Err(Error::NeedsPassword(_))
    ));
    assert!(matches!(
        server().with_password(""),
        Err(Error::EmptyPassword)
    ));
    assert!(matches!(
        server().with_tls(b"no", b"no"),
        Err(Error::Tls(_))
    ));
    assert!(matches!(
        server().requiring_tls().listen("127.0.0.1:0"),
        Err(Error::Tls(_))
    ));
}

#[test]
fn a_later_protocol_is_negotiated_down() {
    let server = start();
    let answers = Raw::start(&server, 2, "user\0ada\0_pq_.new\0on\0").answers();
    assert!(
        answers.starts_with("v R K") && answers.ends_with("Z(I)"),
        "{answers}"
    );
}

#[test]
fn dropping_the_server_ends_its_sessions() {
    let server = start();
    let mut raw = Raw::log_in(&server);
    drop(server);
    assert_eq!(raw.answers(), "E(57P01)");
}
