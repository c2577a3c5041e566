//! Tests of the schema reader and the binder. The rows that queries give are tested with the engine.

mod errors;
mod generate;
mod limits;
mod plans;
mod schema;

use ruleplan_sql::{Error, bind, read_schema};
use rules::catalog::Schema;

fn library() -> Schema {
    read_schema(
        "CREATE TABLE author (id INT PRIMARY KEY, name TEXT NOT NULL, born DATE);
         CREATE TABLE book (id INT PRIMARY KEY, author INT REFERENCES author, title TEXT, pages INT);
         CREATE VIEW broken AS SELECT nothing FROM book;
         CREATE VIEW ping AS SELECT * FROM pong;
         CREATE VIEW pong AS SELECT * FROM ping;",
    )
    .unwrap()
}

/// The plan of a query, as text.
fn plan(sql: &str) -> Result<String, Error> {
    let cx = rules::new_cx();
    let query = bind(&cx, &library(), sql)?;
    Ok(rules::PlanText::new(&cx, query.plan).to_string())
}
