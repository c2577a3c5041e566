//! Definitions and statistics.

use ruleplan_engine::Database;
use rules::catalog::{Catalog, Relation, Table};
use rules::scalar::{DataType, Value};

use crate::server::TestServer;
use crate::{assert_fails, assert_pushed, open, run};

fn table(database: &Database, name: &[&str]) -> Table {
    match database.relation(name).unwrap() {
        Some(Relation::Table(table)) => table,
        other => panic!("{other:?}"),
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn keys_indexes_and_statistics_come_from_the_server() {
    let server = TestServer::start(
        "CREATE SCHEMA audit; CREATE DOMAIN price AS numeric(6, 2);
         CREATE TABLE audit.team (gone int, name text, id int PRIMARY KEY); ALTER TABLE audit.team DROP gone;
         CREATE TABLE player (id bigint PRIMARY KEY, team int REFERENCES audit.team, fee price NOT NULL, tag char(4));
         CREATE UNIQUE INDEX partial ON player (fee) WHERE id < 0;
         CREATE UNIQUE INDEX computed ON player (team, (id + 1));
         CREATE UNIQUE INDEX covering ON player (tag DESC, id) INCLUDE (fee);
         INSERT INTO audit.team VALUES ('a', 1), ('b', 2);
         INSERT INTO player SELECT n, nullif(n % 4 / 3 + 1, 2), n, 'x' FROM generate_series(1, 1000) n;
         CREATE VIEW cheap AS SELECT id FROM player WHERE fee < 3; ANALYZE",
    );
    let database = server.open();
    let player = table(&database, &["player"]);
    assert_eq!(player.keys(), [vec![0], vec![3, 0]]);
    let indexes: Vec<_> = player
        .indexes()
        .iter()
        .map(|own| (&*own.name, own.columns.len()))
        .collect();
    assert_eq!(
        indexes,
        [("computed", 1), ("covering", 2), ("player_pkey", 1)]
    );
    let key = &player.foreign_keys()[0];
    assert_eq!(
        (&*key.table, &key.columns, &key.referenced),
        ("audit.team", &vec![1], &vec![1])
    );
    let fee = &player.columns()[2];
    assert_eq!(
        (fee.data_type, fee.nullable),
        (DataType::decimal(6, 2), false)
    );

    let statistics = player.statistics();
    assert_eq!(
        (statistics.rows, statistics.column(1).nulls),
        (Some(1000.0), Some(250.0))
    );
    let share = |at, value: Value| {
        statistics
            .column(at)
            .common
            .as_ref()
            .unwrap()
            .share_of(&value)
    };
    assert_eq!(
        (share(1, 1.into()), share(3, "x".into())),
        (Some(0.75), Some(1.0))
    );
    let id = statistics.column(0);
    assert_eq!((id.distinct, &id.max), (Some(1000.0), &Some(1000.into())));
    assert_eq!(id.histogram.as_ref().unwrap().bounds().len(), 101);

    assert_pushed(
        &database,
        "select cheap.id, team.name from cheap join audit.team using (id) order by 1",
        "1,a; 2,b",
    );
    let model = server.path("model.json");
    let source = server.address("postgres", "");
    std::fs::write(
        &model,
        format!(r#"{{"schemas": [{{"name": "pg", "source": "{source}"}}]}}"#),
    )
    .unwrap();
    let sql = "select count(*) from pg.public.player p, pg.audit.team t, pg.cheap c where p.id = t.id and c.id = t.id";
    assert_pushed(&open(model.to_str().unwrap()).unwrap(), sql, "2");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn constraints_that_visible_rows_break_are_not_trusted() {
    let server = TestServer::start(
        "CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (parent);
         INSERT INTO parent VALUES (1); INSERT INTO heir VALUES (1);
         CREATE TABLE hidden (id int PRIMARY KEY); INSERT INTO hidden VALUES (1), (2);
         CREATE TABLE seen (id int NOT NULL REFERENCES hidden); INSERT INTO seen VALUES (1), (2);
         ALTER TABLE hidden ENABLE ROW LEVEL SECURITY; CREATE POLICY odd ON hidden USING (id = 1);
         CREATE TABLE plain (id int PRIMARY KEY); CREATE TABLE stray (id int NOT NULL); INSERT INTO stray VALUES (9);
         ALTER TABLE stray ADD FOREIGN KEY (id) REFERENCES plain NOT VALID;
         CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (5);
         CREATE TABLE high PARTITION OF parted FOR VALUES FROM (5) TO (9); INSERT INTO parted VALUES (1), (6);
         CREATE TABLE pointer (id int NOT NULL REFERENCES parted); INSERT INTO pointer VALUES (1), (6);
         CREATE USER ann PASSWORD 'a'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO ann;
         CREATE TABLE secret (id int)",
    );
    let database = open(&server.address("ann:a", "")).unwrap();
    for (sql, expected) in [
        ("select distinct id from parent", "1"),
        ("select count(*) from seen join hidden using (id)", "1"),
        ("select count(*) from stray join plain using (id)", "0"),
        ("select count(*) from pointer join low using (id)", "1"),
    ] {
        assert_eq!(run(&database, sql).unwrap().1, expected, "{sql}");
    }
    assert_eq!(table(&database, &["parted"]).keys(), [[0]]);
    assert_fails(
        run(&database, "select * from secret"),
        "permission denied for table secret",
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn opening_takes_the_same_statements_for_any_number_of_tables() {
    let server = TestServer::start("ALTER SYSTEM SET log_statement = 'all'");
    server.control("restart");
    let statements_to_open = |expected: usize| {
        let logged = || {
            std::fs::read_to_string(server.path("log"))
                .unwrap()
                .matches("statement: SELECT")
                .count()
        };
        let before = logged();
        assert_eq!(server.open().relation_names().len(), expected);
        logged() - before
    };
    assert_eq!(statements_to_open(0), 2);
    let script =
        "DO $$ BEGIN FOR n IN 1..10000 LOOP EXECUTE format('CREATE TABLE t%s (id int)', n);
                  IF n % 500 = 0 THEN COMMIT; END IF; END LOOP; END $$";
    server.client().batch_execute(script).unwrap();
    assert_eq!(statements_to_open(10_000), 2);
    assert_pushed(&server.open(), "select count(*) from t9999", "0");
}
