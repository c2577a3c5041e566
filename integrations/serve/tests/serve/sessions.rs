//! Settings, transactions and cursors.

use postgres::NoTls;

use crate::raw::Raw;
use crate::{assert_fails, config, connect, refusal, rows, start};

#[test]
fn a_setting_is_honoured_or_refused() {
    let server = start();
    let mut client = connect(&server);
    for (set, name, value) in [
        ("set time zone 'Etc/UTC'", "timezone", "UTC"),
        ("set datestyle to iso, dmy", "datestyle", "ISO, DMY"),
        ("set names 'utf-8'", "client_encoding", "UTF8"),
        ("set extra_float_digits = 3", "extra_float_digits", "3"),
        (
            "set session statement_timeout = 120000",
            "statement_timeout",
            "2min",
        ),
        ("reset statement_timeout", "statement_timeout", "5min"),
        (
            "select set_config('app.user', 'Ada', false)",
            "app.user",
            "Ada",
        ),
    ] {
        client.batch_execute(set).unwrap();
        assert_eq!(
            rows(
                &mut client,
                &format!("show {name}; select current_setting('{name}')")
            ),
            [value; 2]
        );
    }
    for (set, state) in [
        ("set time zone 'Europe/Paris'", "0A000"),
        ("set timezone = -10", "0A000"),
        ("set datestyle = German", "0A000"),
        ("set client_encoding = latin1", "0A000"),
        ("set intervalstyle = iso_8601", "0A000"),
        ("set standard_conforming_strings = off", "0A000"),
        ("set extra_float_digits = 0", "0A000"),
        ("begin isolation level serializable", "0A000"),
        ("set statement_timeout = soon", "22023"),
        ("set server_version = '9'", "55P02"),
        ("set nonsense = 1", "42704"),
    ] {
        assert_fails(&mut client, set, state, "");
    }
}

#[test]
fn start_up_parameters_are_settings() {
    let server = start();
    let options = "-c search_path=archive --application-name=a\\ b";
    let mut client = config(&server).options(options).connect(NoTls).unwrap();
    assert_eq!(
        rows(
            &mut client,
            "reset all; table orders; show application_name"
        ),
        ["old", "a b"]
    );
    let error = refusal(
        config(&server)
            .options("-c client_encoding=latin1")
            .connect(NoTls),
    );
    assert_eq!((error.severity(), error.code().code()), ("FATAL", "0A000"));

    let mut raw = Raw::start(&server, 0, "user\0ada\0TimeZone\0Asia/Tokyo\0");
    let answers = raw.answers();
    assert!(
        answers.contains("N(01000)") && answers.contains("S(TimeZone=UTC)"),
        "{answers}"
    );
    assert_eq!(
        raw.query("set application_name = x"),
        "C(SET) S(application_name=x) Z(I)"
    );
}

#[test]
fn sessions_that_share_a_plan_keep_their_own_state() {
    let server = start();
    let (mut ada, mut bob) = (
        connect(&server),
        config(&server).user("bob").connect(NoTls).unwrap(),
    );
    let prepared = bob.prepare("select * from orders").unwrap();
    bob.batch_execute("set search_path = archive, public")
        .unwrap();
    let sql = "select current_user, current_schema, 'orders'::regclass::oid = 'shop.orders'::regclass, count(*) from orders";
    assert_eq!(rows(&mut ada, sql), ["ada|public|t|3"]);
    assert_eq!(rows(&mut bob, sql), ["bob|archive|f|1"]);
    assert_eq!(
        rows(&mut bob, "select count(*) from spending"),
        ["2"],
        "a view keeps its meaning"
    );
    assert_fails(&mut bob, "table customers", "42P01", "customers");
    assert_eq!(refusal(bob.query(&prepared, &[])).code().code(), "0A000");
}

#[test]
fn a_transaction_undoes_settings() {
    let server = start();
    let mut client = connect(&server);
    let mut after = |sql: &str| rows(&mut client, &format!("{sql}; show a.b")).join("");
    assert_eq!(after("begin; set a.b = 1; set local a.b = 2"), "2");
    assert_eq!(after("savepoint s; set a.b = 3; rollback to s"), "2");
    assert_eq!(after("commit"), "1");
    assert_eq!(after("begin; set a.b = 4; rollback"), "1");
    assert_fails(&mut client, "set a.b = 5; select nothing", "42703", "");
    assert_eq!(rows(&mut client, "show a.b"), ["1"]);
}

#[test]
fn a_failed_block_takes_only_its_end() {
    let server = start();
    let mut raw = Raw::log_in(&server);
    assert_eq!(
        raw.query("begin read only; delete from archive.orders"),
        "C(BEGIN) E(25006) Z(E)"
    );
    assert_eq!(raw.query("select 1"), "E(25P02) Z(E)");
    assert_eq!(raw.query("commit"), "C(ROLLBACK) Z(I)");
    assert_eq!(raw.query("rollback"), "N(25P01) C(ROLLBACK) Z(I)");
    assert_eq!(raw.query("delete from archive.orders"), "C(DELETE 1) Z(I)");
}

#[test]
fn no_rollback_claims_to_undo_a_write() {
    let server = start();
    let (mut raw, insert) = (
        Raw::log_in(&server),
        "insert into archive.orders values ('new')",
    );
    assert_eq!(
        raw.query(&format!("begin; {insert}")),
        "C(BEGIN) N(01000) C(INSERT 0 1) Z(T)"
    );
    assert_eq!(
        raw.query("savepoint s; rollback to s"),
        "C(SAVEPOINT) C(ROLLBACK) Z(T)"
    );
    assert_eq!(
        raw.query(&format!("{insert}; rollback to s")),
        "C(INSERT 0 1) E(0A000) Z(E)"
    );
    assert_eq!(raw.query("commit"), "E(0A000) Z(I)");
    assert!(
        raw.query(&format!("begin; explain analyze {insert}; rollback"))
            .ends_with("E(0A000) Z(I)")
    );
    assert!(
        raw.query("begin; delete from archive.orders where note = ''; rollback")
            .ends_with("C(ROLLBACK) Z(I)")
    );

    let mut client = connect(&server);
    assert_fails(
        &mut client,
        &format!("{insert}; select nothing"),
        "42703",
        "remain",
    );
    assert_fails(
        &mut client,
        &format!("{insert} returning note::integer"),
        "22P02",
        "",
    );
    assert_eq!(
        rows(&mut client, "select count(*) from archive.orders"),
        ["5"]
    );
}

#[test]
fn a_cursor_reads_forward() {
    let server = start();
    let mut raw = Raw::log_in(&server);
    let declare = |how| format!("declare c cursor {how} for select * from generate_series(1, 5)");
    assert_eq!(raw.query(&declare("")), "E(25P01) Z(I)");
    raw.query(&format!("begin; {}; commit", declare("with hold")));
    assert_eq!(
        raw.query("fetch 2 from c; move c"),
        "T D(1) D(2) C(FETCH 2) C(MOVE 1) Z(I)"
    );
    assert_eq!(raw.query("fetch backward 1 from c"), "E(0A000) Z(I)");
    assert_eq!(
        raw.query("fetch all c; close c"),
        "T D(4) D(5) C(FETCH 2) C(CLOSE CURSOR) Z(I)"
    );
    assert_eq!(raw.query("fetch c"), "E(34000) Z(I)");
}
