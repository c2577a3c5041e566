//! Each test starts a server of its own on a free loopback port, and is its client.

mod catalogs;
mod clients;
mod limits;
mod protocol;
mod raw;
mod sessions;
mod values;

use postgres::error::DbError;
use postgres::{Client, Config, NoTls, SimpleQueryMessage};
use ruleplan_engine::{Database, MemorySource};
use ruleplan_serve::{Limits, Listening, Server};
use rules::catalog::{Catalog, Relation, View};
use rules::scalar::Value;

const SHOP: &str = "
    CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL UNIQUE, joined DATE);
    CREATE TABLE orders (
        customer INTEGER REFERENCES customers, line SMALLINT, total DECIMAL(8, 2) DEFAULT 0, paid BOOLEAN,
        PRIMARY KEY (line, customer)
    );
    CREATE INDEX by_total ON orders (total DESC);";

/// The schemas `shop` and `archive`, which both have `orders`, and the view `spending`.
fn database() -> Database {
    let rows: [&[&str]; 2] = [
        &["1,Ada,2024-01-31", "2,Zoë,", "3,Bob,1999-12-31"],
        &["1,1,12.50,t", "1,2,0.05,f", "2,1,100.00,"],
    ];
    let (schema, mut shop) = (
        ruleplan_sql::read_schema(SHOP).unwrap(),
        MemorySource::default(),
    );
    for (table, rows) in schema.tables().zip(rows) {
        let cell = |text: &str| Value::from(Some(text).filter(|text| !text.is_empty()));
        let rows = rows.iter().map(|row| row.split(',').map(cell).collect());
        shop = shop.with_table(table.to_builder(), rows.collect()).unwrap();
    }
    let old = ruleplan_sql::read_schema("CREATE TABLE orders (note TEXT)").unwrap();
    let Ok(Some(Relation::Table(old))) = old.relation(&["orders"]) else {
        unreachable!()
    };
    let archive = MemorySource::default().with_table(old.to_builder(), vec![vec!["old".into()]]);
    Database::new()
        .with_source("shop", shop)
        .with_source("archive", archive.unwrap())
        .with_view(View::new(
            "spending",
            "select customer, sum(total) as total from orders group by 1",
        ))
}

fn listen(server: Server) -> Listening {
    server.listen("127.0.0.1:0").unwrap()
}

fn start() -> Listening {
    start_with(Limits::default())
}

fn start_with(limits: Limits) -> Listening {
    listen(Server::new(database()).with_limits(limits))
}

fn config(server: &Listening) -> Config {
    let mut config = Config::new();
    config
        .host("127.0.0.1")
        .port(server.address().port())
        .user("ada")
        .dbname("store");
    config
}

fn connect(server: &Listening) -> Client {
    config(server).connect(NoTls).unwrap()
}

/// Each row of a simple query, as `a|b`.
#[track_caller]
fn rows(client: &mut Client, sql: &str) -> Vec<String> {
    let messages = client
        .simple_query(sql)
        .unwrap_or_else(|error| panic!("{sql}: {error:?}"));
    let rows = messages.iter().filter_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(Vec::from_iter(
            (0..row.len()).map(|at| row.get(at).unwrap_or("NULL")),
        )),
        _ => None,
    });
    rows.map(|cells| cells.join("|")).collect()
}

#[track_caller]
fn refusal<T>(outcome: Result<T, postgres::Error>) -> DbError {
    let error = outcome.err().expect("it should fail");
    error
        .as_db_error()
        .unwrap_or_else(|| panic!("{error:?}"))
        .clone()
}

#[track_caller]
fn assert_fails(client: &mut Client, sql: &str, state: &str, part: &str) {
    let error = refusal(client.simple_query(sql));
    assert!(
        error.code().code() == state && error.message().contains(part),
        "{sql:.200}: {error:?}"
    );
}
