//! The README's example, as it stands there: psql joins a CSV file with a server's table.

use std::process::Command;

use ruleplan_serve::Server;

use crate::server::TestServer;

#[test]
#[ignore = "needs PostgreSQL and psql"]
fn psql_joins_a_file_with_a_table_of_a_server() {
    let readme = concat!(env!("CARGO_MANIFEST_DIR"), "/../../README.md");
    let readme = std::fs::read_to_string(readme).unwrap();
    let line = |start: &str| {
        readme
            .lines()
            .find(|line| line.starts_with(start))
            .expect(start)
    };
    let sql = line("psql ").split('"').nth(1).unwrap();

    let shop = TestServer::start(
        "CREATE TABLE orders (region text, total int);
         INSERT INTO orders VALUES ('north', 5), ('north', 7), ('south', 1), ('west', 9)",
    );
    let model = line(r#"{"schemas""#);
    let address = model
        .split('"')
        .find(|part| part.starts_with("postgres://"));
    let model = model.replace(address.unwrap(), &shop.address("postgres", ""));
    std::fs::write(shop.path("model.json"), model).unwrap();
    std::fs::write(
        shop.path("targets.csv"),
        "region,goal\nnorth,10\nsouth,20\neast,30\n",
    )
    .unwrap();
    let database = crate::open(shop.path("model.json").to_str().unwrap()).unwrap();
    let served = Server::new(database).listen("127.0.0.1:0").unwrap();

    let port = served.address().port().to_string();
    let options = ["-XAt", "-h", "127.0.0.1", "-p", &port, "-c", sql];
    let output = Command::new("psql").args(options).output().unwrap();
    let mut rows = Vec::from_iter(str::from_utf8(&output.stdout).unwrap().lines());
    rows.sort_unstable();
    assert_eq!(rows, ["north|10|12", "south|20|1"], "{output:?}");
}
