//! What one client cannot do to the server or to another.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use postgres::{Client, NoTls};
use ruleplan_serve::{Limits, Listening, Server};
use rules::scalar::{DataType, Function, Functions, Signature, Volatility};

use crate::raw::Raw;
use crate::{assert_fails, config, connect, database, listen, refusal, rows, start, start_with};

const SERIES: &str = "generate_series(1, 1000000000000) as s(n)";

/// A session's place is free once its thread has ended.
fn connect_when_free(server: &Listening) -> Client {
    let attempts = (0..3000).map(|_| {
        thread::sleep(Duration::from_millis(20));
        config(server).connect(NoTls)
    });
    attempts
        .flatten()
        .next()
        .expect("a place should become free")
}

#[test]
fn a_cancel_request_stops_one_statement() {
    let server = start();
    let mut client = connect(&server);
    let (token, (done, is_done)) = (client.cancel_token(), mpsc::channel::<()>());
    let canceller = thread::spawn(move || {
        while is_done.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
            token.cancel_query(NoTls).unwrap();
        }
    });
    assert_fails(
        &mut client,
        &format!("select count(*) from {SERIES}"),
        "57014",
        "request",
    );
    drop(done);
    canceller.join().unwrap();
    // A last request may still be under way.
    assert!((0..5).any(|_| client.simple_query("select 1").is_ok()));
}

#[test]
fn a_cancel_request_needs_the_secret() {
    let server = start();
    let mut raw = Raw::log_in(&server);
    raw.send(b'Q', b"select pg_sleep(0.3)\0");
    for _ in 0..5 {
        let mut other = Raw::open(&server);
        other.write(&[16, 80_877_102, 1, 0].map(u32::to_be_bytes).concat());
        assert_eq!(other.answers(), "");
    }
    assert_eq!(raw.answers(), "T D() C(SELECT 1) Z(I)");
}

#[test]
fn a_statement_has_a_time_that_its_client_can_only_shorten() {
    let server = start_with(Limits::default().statement_time(Duration::from_secs(1)));
    let mut client = connect(&server);
    let endless = format!("select count(*) from {SERIES}");
    assert_fails(
        &mut client,
        &format!("set statement_timeout = 50; {endless}"),
        "57014",
        "50 ms",
    );
    assert_fails(
        &mut client,
        "set statement_timeout = 0; select pg_sleep(1e9)",
        "57014",
        "1000 ms",
    );
}

#[test]
fn an_idle_session_is_closed() {
    let server = start_with(Limits::default().idle_time(Duration::from_millis(50)));
    assert_eq!(Raw::log_in(&server).answers(), "E(57P05)");
}

#[test]
fn held_rows_count_against_the_memory_and_streamed_ones_do_not() {
    let server = start_with(Limits::default().memory_bytes(200_000));
    let mut client = connect(&server);
    for sql in [
        format!("select n from {SERIES} order by -n"),
        format!("select n % 100000, count(*) from {SERIES} group by 1"),
        format!("select count(distinct n) from {SERIES}"),
        format!("select array_agg(n) from {SERIES}"),
        format!("select string_agg(n::text, ',') from {SERIES}"),
        format!("select percentile_disc(0.5) within group (order by n) from {SERIES}"),
        format!("select sum(n) over () from {SERIES}"),
        format!("select count(*) from (select n from {SERIES} union select 1) as u"),
        format!("select n from {SERIES} except all select n + 1 from {SERIES}"),
        format!("select count(*) from {SERIES} join (select n from {SERIES}) as t using (n)"),
        format!("insert into archive.orders select n::text from {SERIES}"),
        "with recursive r(s) as (select 'a'::text union all select s || s from r) select count(s) from r".into(),
        "select repeat('a', 300000)".into(),
    ] {
        assert_fails(&mut client, &sql, "53200", "200000 bytes");
    }
    let many = "generate_series(1, 20000) as s(n)";
    assert_eq!(
        rows(&mut client, &format!("select n from {many}")).len(),
        20_000
    );
    assert_eq!(
        rows(
            &mut client,
            &format!("select n from {many} order by -n limit 1")
        ),
        ["20000"]
    );
    assert_eq!(
        rows(
            &mut client,
            &format!("select count(distinct n % 3) from {many}")
        ),
        ["3"]
    );
    let counting = "with recursive r(n) as (select 1 union all select n + 1 from r where n < 5000)";
    assert_eq!(
        rows(&mut client, &format!("{counting} select max(n) from r")),
        ["5000"]
    );
}

#[test]
fn a_function_cannot_make_a_vast_value() {
    let server = start();
    let (mut client, large) = (connect(&server), "repeat('a', 100000)");
    for sql in [
        format!("select replace({large}, 'a', {large})"),
        format!("select array_to_string(string_to_array({large}, null), {large})"),
        format!(
            "select concat({}) from (select {large} as s offset 0) as t",
            ["s"; 1000].join(", ")
        ),
    ] {
        assert_fails(&mut client, &sql, "22000", "would exceed");
    }
}

#[test]
fn connections_are_counted_from_their_login() {
    let server = start_with(Limits::default().connections(1));
    let hanging: Vec<_> = (0..5).map(|_| Raw::open(&server)).collect();
    let first = connect(&server);
    assert_eq!(
        refusal(config(&server).connect(NoTls)).code().code(),
        "53300"
    );
    drop((first, hanging));
    connect_when_free(&server);
}

#[test]
fn a_client_that_leaves_frees_its_place() {
    let server = start_with(Limits::default().connections(1));
    let mut raw = Raw::log_in(&server);
    raw.send(b'Q', format!("select n from {SERIES}\0").as_bytes());
    assert_eq!(
        [raw.answer().unwrap(), raw.answer().unwrap()],
        ["T", "D(1)"]
    );
    drop(raw);
    connect_when_free(&server);

    let server = start_with(Limits::default().connections(1));
    Raw::log_in(&server).send(b'Q', format!("select count(*) from {SERIES}\0").as_bytes());
    connect_when_free(&server);
}

#[test]
fn a_client_that_says_goodbye_in_mid_statement_frees_its_place() {
    let server = start_with(Limits::default().connections(1));
    let mut raw = Raw::log_in(&server);
    raw.parse("", "select pg_sleep(1e9)").sync();
    // Bind, Flush and Execute in one piece, so that the answer shows that the server has read them.
    raw.write(b"B\0\0\0\x0c\0\0\0\0\0\0\0\0H\0\0\0\x04E\0\0\0\x09\0\0\0\0\0");
    assert_eq!(raw.answer().unwrap(), "2");
    raw.send(b'X', &[]);
    connect_when_free(&server);
}

#[test]
fn work_inside_sqlite_is_stopped_in_time() {
    let file = tempfile::Builder::new().suffix(".db").tempfile().unwrap();
    let script = "create table t (a integer not null);
        insert into t with recursive n(a) as (select 1 union all select a + 1 from n limit 2000) select a from n";
    rusqlite::Connection::open(&file)
        .unwrap()
        .execute_batch(script)
        .unwrap();
    let server = listen(Server::new(ruleplan_engine::Database::open(&file).unwrap()));
    let mut client = connect(&server);
    let endless =
        "select count(*) from t a, t b, t c, t d where a.a < b.a and b.a < c.a and c.a < d.a";
    let plan = rows(&mut client, &format!("explain {endless}"));
    assert!(
        plan.iter()
            .any(|line| line.contains("FromSqlite") && line.contains("JOIN")),
        "{plan:?}"
    );
    assert_fails(
        &mut client,
        &format!("set statement_timeout = 300; {endless}"),
        "57014",
        "300 ms",
    );
}

#[test]
fn a_client_that_stops_reading_holds_up_no_other() {
    let server = start();
    let mut raw = Raw::log_in(&server);
    raw.send(
        b'Q',
        format!("select repeat(name, 9999) from customers, {SERIES}\0").as_bytes(),
    );
    assert_eq!(
        rows(
            &mut connect(&server),
            "update customers set name = 'Cy' where id = 3 returning id"
        ),
        ["3"]
    );
}

#[test]
fn a_long_or_misspelt_message_is_refused_and_the_session_goes_on() {
    let server = start_with(Limits::default().message_bytes(1000));
    let mut raw = Raw::log_in(&server);
    let long = format!("select '{}'", "a".repeat(100_000));
    assert_eq!(raw.query(&long), "E(54000) Z(I)");
    assert_eq!(raw.parse("", &long).bind("", "").sync(), "E(54000) Z(I)");
    assert_eq!(
        raw.send(b'Q', b"select '\xff'\0").answers(),
        "E(22021) Z(I)"
    );
    assert_eq!(
        raw.query("delete from archive.orders\0 where false"),
        "E(08P01) Z(I)"
    );
    assert_eq!(
        raw.query("table archive.orders"),
        "T D(old) C(SELECT 1) Z(I)"
    );
}

#[test]
fn garbage_ends_its_own_connection_alone() {
    let server = start();
    let mut bystander = connect(&server);
    let mut raw = Raw::open(&server);
    raw.write(b"GET / HTTP/1.1\r\n\r\n");
    assert_eq!(raw.answers(), "E(08P01)");

    let mut random = fastrand::Rng::with_seed(18);
    for _ in 0..300 {
        let mut raw = Raw::log_in(&server);
        raw.parse("", "select $1::integer[], $2::numeric").sync();
        let body: Vec<_> = (0..random.usize(..24))
            .map(|_| random.choice(*b"\0\0\0\0\x01\x02\xffSP").unwrap())
            .collect();
        raw.send(random.choice(*b"QPBBBDECHdcfp!").unwrap(), &body);
        raw.0.write_all(b"S\0\0\0\x04").ok();
        let answers = raw.answers();
        assert!(!answers.contains("XX000"), "{body:?}: {answers}");
    }
    assert_eq!(
        rows(&mut bystander, "select count(*) from customers"),
        ["3"]
    );
}

#[test]
fn a_panic_ends_its_own_session_alone() {
    let mut functions = Functions::default();
    let broken = Function::new("broken", [Signature::new([], DataType::Integer)], |_| {
        panic!("as intended")
    });
    functions.add_scalar(broken.with_volatility(Volatility::Volatile));
    let server = Server::new(database().with_functions(functions));
    let server = listen(server.with_limits(Limits::default().connections(1)));
    assert_eq!(Raw::log_in(&server).query("select broken()"), "T E(XX000)");
    assert_eq!(rows(&mut connect_when_free(&server), "select 1"), ["1"]);
}

#[test]
fn a_deep_query_runs_or_is_refused() {
    let server = start();
    let mut client = connect(&server);
    let nested = |depth| {
        format!(
            "select {}id{} from customers where id = 1",
            "abs(".repeat(depth),
            ")".repeat(depth)
        )
    };
    assert_eq!(rows(&mut client, &nested(195)), ["1"]);
    assert_fails(&mut client, &nested(100_000), "54001", "nested");
    let sum = |terms| {
        format!(
            "select id{} from customers where id = 1",
            " + id".repeat(terms)
        )
    };
    assert_eq!(rows(&mut client, &sum(490)), ["491"]);
    assert_fails(&mut client, &sum(10_000), "54001", "nested");
    assert_fails(&mut client, &sum(100_000), "54001", "chains");
    let branches = format!(
        "select count(*) from (select 1{}) as u",
        " union all select 1".repeat(3000)
    );
    assert_eq!(rows(&mut client, &branches), ["3001"]);
    assert_fails(
        &mut client,
        &format!("{}select 1", "explain ".repeat(5000)),
        "54001",
        "nested",
    );
    let joins = format!(
        "select 1 from orders{}{}",
        " join orders".repeat(5000),
        " on true".repeat(5000)
    );
    assert_fails(&mut client, &joins, "54001", "nested");
    let writes = format!(
        "{}values (1)",
        "with a as (select 1) insert into orders ".repeat(1000)
    );
    assert_fails(&mut client, &writes, "54001", "nested");
}
