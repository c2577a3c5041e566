//! Logins, snapshots, and connections that end.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use planner_runtime::Cancellation;

use crate::server::TestServer;
use crate::{assert_fails, assert_pushed, open, planned, run};

const NUMBERS: &str = "CREATE TABLE t AS SELECT generate_series(1, 30000) AS n; ANALYZE;";
const OURS: &str = "FROM pg_stat_activity WHERE application_name = 'ruleplan'";

fn wait_for(mut has_happened: impl FnMut() -> bool) {
    let pause = |_| std::thread::sleep(Duration::from_millis(50));
    assert!((0..600).map(pause).any(|()| has_happened()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_is_found_and_never_shown() {
    let server = TestServer::start(
        "CREATE USER ann PASSWORD 'top:secret'; CREATE TABLE t (n int); GRANT SELECT ON t TO ann",
    );
    let database = open(&server.address("ann:top%3Asecret", "")).unwrap();
    assert!(!assert_pushed(&database, "select count(*) from t", "0").contains("secret"));
    let refusal = assert_fails(
        open(&server.address("ann:badsecret", "")),
        "password authentication failed",
    );
    assert!(!refusal.contains("secret"), "{refusal}");

    let file = server.path("passwords");
    std::fs::write(
        &file,
        format!("127.0.0.1:{}:*:ann:top\\:secret\r\n", server.port),
    )
    .unwrap();
    let address = server.address("ann", &format!("?passfile={}", file.display()));
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    assert_fails(open(&address), "chmod 600");
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    open(&address).unwrap();
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn tls_follows_the_sslmode() {
    let server = TestServer::start(
        "CREATE VIEW own AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    );
    let is_encrypted = |rest: &str| {
        Ok::<_, crate::Failure>(run(&open(&server.address("postgres", rest))?, "table own")?.1)
    };
    assert_fails(is_encrypted("?sslmode=require"), "does not support TLS");
    let request = |more: &str| {
        let command =
            format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {more}");
        server.command("openssl", &command.split(' ').collect::<Vec<_>>());
    };
    request("-subj /CN=root -keyout root.key -out root.crt");
    request("-subj /CN=other -keyout other.key -out other.crt");
    request(
        "-subj /CN=db -CA root.crt -CAkey root.key -keyout data/server.key -out data/server.crt \
         -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
    );
    server
        .client()
        .batch_execute("ALTER SYSTEM SET ssl = on")
        .unwrap();
    server.control("restart");
    let trusting = |mode, root| {
        format!(
            "?sslmode={mode}&sslrootcert={}",
            server.path(root).display()
        )
    };
    for (rest, expected) in [
        (String::new(), "true"),
        ("?sslmode=disable".into(), "false"),
        ("?sslmode=require".into(), "true"),
        (trusting("verify-ca", "root.crt"), "true"),
        (
            trusting("verify-full", "root.crt") + "&host=localhost",
            "true",
        ),
    ] {
        assert_eq!(is_encrypted(&rest).unwrap(), expected, "{rest}");
    }
    assert_fails(
        is_encrypted(&trusting("verify-full", "root.crt")),
        "not valid for name",
    );
    assert_fails(
        is_encrypted(&trusting("verify-ca", "other.crt")),
        "UnknownIssuer",
    );
    assert_fails(
        is_encrypted(&trusting("require", "other.crt")),
        "UnknownIssuer",
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_stream_from_one_snapshot() {
    let server = TestServer::start(&format!(
        "{NUMBERS} CREATE VIEW risky AS SELECT 1 / (n - 30000) AS q FROM t"
    ));
    let database = server.open();
    let sql = "select n from t where n < 3 union all select n from t where n > 29998";
    let count = planned(&database, sql, |plan, execution, query| {
        assert_eq!(plan.matches("FromPostgres").count(), 2, "{plan}");
        let mut rows = execution.query(query)?;
        rows.next().unwrap()?;
        server
            .client()
            .batch_execute("INSERT INTO t VALUES (0), (40000)")?;
        Ok(1 + rows.collect::<Result<Vec<_>, _>>()?.len())
    });
    assert_eq!(count.unwrap(), 4);
    assert_pushed(&database, "select count(*) from t", "30002");

    // The first rows are here before the server has got to the one that fails.
    let before_the_error = planned(&database, "table risky", |_, execution, query| {
        Ok(execution.query(query)?.take_while(Result::is_ok).count())
    });
    assert!((10_000..30_000).contains(&before_the_error.unwrap()));
    wait_for(|| server.count(&format!("SELECT count(*) {OURS} AND state <> 'idle'")) == 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lost_connection_is_an_error_and_the_next_query_has_a_new_one() {
    let server = TestServer::start(&format!("{NUMBERS} CREATE TABLE later (n int)"));
    let database = server.open();
    let cut_short = planned(&database, "table t", |_, execution, query| {
        let mut rows = execution.query(query)?;
        rows.next().unwrap()?;
        server.count(&format!(
            "SELECT count(pg_terminate_backend(pid, 10000)) {OURS}"
        ));
        Ok(rows.collect::<Result<Vec<_>, _>>()?)
    });
    assert_fails(cut_short, "the connection was lost");
    assert_pushed(&database, "select count(*) from t", "30000");

    server.control("stop");
    assert_fails(run(&database, "table t"), "cannot connect");
    assert_fails(run(&database, "table later"), "cannot connect");
    server.control("start");
    assert_pushed(&database, "table later", "");
    server.control("restart");
    assert_pushed(&database, "table later", "");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn threads_share_a_bounded_pool_and_can_cancel() {
    let server = TestServer::start(&format!(
        "{NUMBERS} CREATE VIEW slow AS SELECT pg_sleep(600)::text AS z"
    ));
    let database = &open(&server.address("postgres", "?max_connections=3")).unwrap();
    std::thread::scope(|scope| {
        for n in 1..=12 {
            scope.spawn(move || {
                assert_pushed(
                    database,
                    &format!("select count(*) from t where n <= {n}"),
                    &n.to_string(),
                )
            });
        }
    });
    assert!(server.count(&format!("SELECT count(*) {OURS}")) <= 3);

    let cancellation = Cancellation::new();
    let sleeping = || {
        server.count(&format!(
            "SELECT count(*) {OURS} AND wait_event = 'PgSleep'"
        ))
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_for(|| sleeping() == 1);
            cancellation.cancel();
        });
        let first = planned(database, "table slow", |_, execution, query| {
            Ok(execution
                .with_cancellation(cancellation.clone())
                .query(query)?
                .next()
                .transpose()?)
        });
        assert_fails(first, "cancelled");
    });
    wait_for(|| sleeping() == 0);
}

#[test]
fn a_server_that_never_answers_is_given_up() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!(
        "postgres://ann:secret@{}/shop?connect_timeout=1",
        silent.local_addr().unwrap()
    );
    assert!(!assert_fails(open(&address), "no answer within").contains("secret"));
}

#[test]
fn a_misspelt_location_does_not_show_its_password() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("model.json");
    std::fs::write(&model, r#"{"schemas": ["postgres://ann:secret@db/shop"]}"#).unwrap();
    for (location, part) in [
        ("postgre://ann:secret@db/shop.json", "postgre:// addresses"),
        (
            "jdbc:postgresql://db/shop?password=secret",
            "no address like",
        ),
        ("postgres:/ann:secret@db/shop", "no address like"),
        ("host=db password=secret", "no address like"),
        (model.to_str().unwrap(), "expected an object"),
    ] {
        assert!(!assert_fails(open(location), part).contains("secret"));
    }
}

#[test]
fn a_password_behind_the_wrong_mark_is_not_shown() {
    for address in [
        "postgres://127.0.0.1/db&password=hush",
        "postgres://127.0.0.1/db?user=ann;password=hush",
    ] {
        assert!(!assert_fails(open(address), "must come after").contains("hush"));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_thread_cannot_hold_every_connection() {
    let server = TestServer::start(NUMBERS);
    let database = &open(&server.address("postgres", "?max_connections=3")).unwrap();
    let (cx, executor) = (rules::new_cx(), database.executor());
    let query = ruleplan_sql::bind(&cx, database, "select n from t").unwrap();
    let mut results = [(); 3].map(|()| executor.start(&cx).query(&query).unwrap());
    let [first, second, third] = results.each_mut().map(|rows| rows.next().unwrap());
    assert!(first.is_ok() && second.is_ok());
    assert_fails(third, "its share of the connections");
    let other = || assert_pushed(database, "select count(*) from t where n <= 1", "1");
    std::thread::scope(|scope| scope.spawn(other).join().unwrap());
}
