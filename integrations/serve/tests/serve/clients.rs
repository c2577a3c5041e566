//! Other programs as clients. `.ci/serve` installs them and runs these tests.

use std::path::Path;
use std::process::Command;

use ruleplan_serve::{Listening, Server};

use crate::{database, listen, start};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");

/// What the program has written to standard output and to standard error.
fn run(command: &mut Command) -> (bool, String, String) {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.success(),
        text(output.stdout),
        text(output.stderr),
    )
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let (succeeded, out, errors) = run(command);
    assert!(succeeded, "{command:?}\n{out}\n{errors}");
    out
}

fn address(server: &Listening) -> String {
    format!("postgresql://ada@{}/store", server.address())
}

fn psql(address: &str, commands: &[&str]) -> Command {
    let mut psql = Command::new("psql");
    psql.args([
        "--no-psqlrc",
        "--no-password",
        "--set=ON_ERROR_STOP=1",
        address,
    ]);
    psql.args(commands.iter().flat_map(|command| ["--command", command]));
    psql.env("LC_ALL", "C.UTF-8");
    psql
}

#[test]
#[ignore = "needs psql"]
fn psql_describes_the_catalog() {
    let server = start();
    for (command, lines) in [
        (
            "\\dt",
            &[
                "shop | customers | table | ada",
                "shop | orders | table | ada",
                "(2 rows)",
            ][..],
        ),
        (
            "\\dt+ archive.*",
            &[
                "archive | orders | table | ada | permanent | heap | |",
                "(1 row)",
            ],
        ),
        ("\\d", &["public | spending | view | ada", "(3 rows)"]),
        (
            "\\dn",
            &["archive | ada", "public | ada", "shop | ada", "(3 rows)"],
        ),
        ("\\l", &["store | ada | UTF8 | C | C | | libc |"]),
        (
            "\\di",
            &["shop | by_total | index | ada | orders", "(4 rows)"],
        ),
        ("\\du", &["ada | | {}"]),
        ("\\df", &["(0 rows)"]),
        (
            "\\d orders",
            &[
                "Table \"shop.orders\"",
                "line | smallint | | not null |",
                "total | numeric(8,2) | | | 0",
                "\"orders_pkey\" PRIMARY KEY, btree (line, customer)",
                "\"by_total\" btree (total DESC)",
                "\"orders_customer_fkey\" FOREIGN KEY (customer) REFERENCES customers(id)",
            ],
        ),
        (
            "\\d+ shop.customers",
            &[
                "\"customers_name_key\" UNIQUE CONSTRAINT, btree (name)",
                "TABLE \"orders\" CONSTRAINT \"orders_customer_fkey\" FOREIGN KEY (customer) REFERENCES customers(id)",
            ],
        ),
        ("\\d by_total", &["btree, for table \"shop.orders\""]),
        (
            "\\d+ spending",
            &["select customer, sum(total) as total from orders group by 1"],
        ),
        ("select name from customers where id = 2", &["Zoë"]),
    ] {
        let out = succeed(&mut psql(&address(&server), &[command]));
        let printed: Vec<_> = out
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace()).join(" "))
            .collect();
        for line in lines {
            assert!(
                printed.iter().any(|own| own == line),
                "{command} lacks {line}:\n{out}"
            );
        }
    }
}

#[test]
#[ignore = "needs psql and openssl"]
fn psql_logs_in_over_tls_with_channel_binding() {
    let folder = tempfile::tempdir().unwrap();
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1";
    succeed(
        Command::new("openssl")
            .args(request.split(' '))
            .current_dir(&folder),
    );
    let read = |name| std::fs::read(folder.path().join(name)).unwrap();
    let server = Server::new(database())
        .with_password("secret")
        .unwrap()
        .requiring_tls();
    let server = listen(server.with_tls(&read("certificate"), &read("key")).unwrap());
    let try_with = |options: &str, password| {
        let mut psql = psql(
            &format!("{}?{options}", address(&server)),
            &["select * from generate_series(1, 50000)"],
        );
        run(psql.env("PGPASSWORD", password).current_dir(&folder))
    };
    let verified = "sslmode=verify-full&sslrootcert=certificate&channel_binding=require";
    let (_, out, errors) = try_with(verified, "secret");
    assert!(out.contains("(50000 rows)"), "{errors}");
    assert!(
        try_with(verified, "wrong")
            .2
            .contains("password authentication failed")
    );
    assert!(
        try_with("sslmode=disable", "secret")
            .2
            .contains("only connections with TLS")
    );
}

#[test]
#[ignore = "needs Python with tests/clients/requirements.txt, as PYTHON or python3"]
fn psycopg_and_pandas_work() {
    let (server, python) = (
        start(),
        std::env::var_os("PYTHON").unwrap_or("python3".into()),
    );
    succeed(
        Command::new(python)
            .arg(Path::new(PROGRAMS).join("python_client.py"))
            .arg(address(&server)),
    );
}

#[test]
#[ignore = "needs a JDK and libpostgresql-jdbc-java"]
fn jdbc_works() {
    let server = start();
    let mut java = Command::new("java");
    java.args([
        "-cp",
        "/usr/share/java/postgresql.jar",
        "-Duser.timezone=Asia/Tokyo",
    ]);
    java.arg(Path::new(PROGRAMS).join("JdbcClient.java"));
    succeed(java.arg(format!(
        "jdbc:postgresql://{}/store?user=ada",
        server.address()
    )));
}
