//! SQLite files as other programs leave them: large, loosely typed, or with their own extensions.

use ruleplan_engine::Database;

use crate::sources::table;
use crate::sqlite::open;
use crate::{assert_fails, folder, run};

/// Only the last row is irregular, so the first ones cannot show it.
const LARGE: &str = "
    CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT UNIQUE, n INT NOT NULL, m INT, at DATETIME, loose);
    WITH RECURSIVE c (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 9999)
    INSERT INTO t SELECT i, 'c' || i, i % 10, (i + 3) / 4, '2024-01-01 12:00:00', i FROM c;
    INSERT INTO t VALUES (10000, x'00', '', 9223372036854775807, '2024-01-01T01:00:00', 0.5);
    CREATE TABLE pair (a INT, b INT, PRIMARY KEY (a, b)) WITHOUT ROWID;
    INSERT INTO pair SELECT id % 2, id FROM t";

#[test]
fn a_lookup_by_key_runs_in_sqlite_without_a_look_at_other_columns() {
    let (_folder, database) = open(LARGE);
    for (sql, pushed, expected) in [
        (
            "select n from t where id = 77 and m > 3",
            "SqliteFilter t.id = 77 file",
            "7",
        ),
        (
            "select id from t where code = 'c5' order by m",
            "SqliteFilter t.code = 'c5'",
            "5",
        ),
        (
            "select b from pair where a = 1 and b in (3, 4)",
            "SqliteFilter pair.a = 1 AND",
            "3",
        ),
        (
            "select b.code from t a join t b on a.m = b.id where a.id = 9",
            "SqliteJoin",
            "c3",
        ),
        (
            "select count(*) from t where m > 2499",
            "SqliteFilter t.m > 2499",
            "4",
        ),
    ] {
        let (plan, rows) = run(&database, sql).unwrap();
        assert!(plan.contains(pushed), "{plan}");
        assert_eq!(rows, expected, "{sql}");
    }
}

#[test]
fn an_irregular_cell_far_down_is_not_missed() {
    let (_folder, database) = open(LARGE);
    for (sql, expected) in [
        ("select count(*) from t where n > 8", "1000"),
        ("select id from t where n is null", "10000"),
        ("select count(n), max(n) from t", "9999,9"),
        (
            "select count(*) from t a join t b using (n) where a.id = 10000",
            "0",
        ),
        ("select id from t order by at limit 1", "10000"),
        (r"select id from t where code = '\x00'", "10000"),
        ("select sum(m) from t", "9223372036867278307"),
        ("select min(loose) from t", "0.5"),
    ] {
        assert_eq!(run(&database, sql).expect(sql).1, expected, "{sql}");
    }
}

#[test]
fn a_large_table_is_estimated_from_its_first_rows() {
    let (_folder, database) = open(LARGE);
    let statistics = table(&database, "t").statistics().clone();
    assert_eq!(statistics.rows, Some(10_000.0));
    let distinct = [0, 2, 3].map(|position| statistics.column(position).distinct);
    assert_eq!(distinct, [10_000.0, 10.0, 2500.0].map(Some));
    assert_eq!(statistics.column(0).max, Some(10_000.into()));
    assert_eq!(statistics.column(3).max, None);
    let rows = table(&database, "pair").statistics().rows.unwrap();
    assert!((5000.0..20_000.0).contains(&rows), "{rows}");
}

#[test]
fn cells_have_the_meaning_that_sqlite_gives_them() {
    let (_folder, database) = open(
        "CREATE TABLE t (a INTEGER, b REAL, at TIMESTAMP, day DATE); CREATE TABLE bare (a);
         INSERT INTO t VALUES (2000000000, 2.5, 1706688000, 20240131), ('', '', '2024-01-31 10:00:00+02:00', 2460340.5),
                              (1, 1, julianday('2024-01-31 08:00:00'), '2024-01-31');
         CREATE VIEW mixed AS SELECT a AS x FROM t WHERE a = 1 UNION ALL SELECT b FROM t WHERE b = 2.5;
         CREATE TABLE late (at TIMESTAMP); INSERT INTO late VALUES (1706688000000)",
    );
    for (sql, expected) in [
        (
            "select max(a + a), count(a), count(b) from t",
            "4000000000,2,2",
        ),
        (
            "select distinct at, day from t",
            "2024-01-31 08:00:00,2024-01-31",
        ),
        ("select sum(x) from mixed", "3.5"),
        ("select count(*) from bare where a > 3 or a like 'x'", "0"),
    ] {
        assert_eq!(run(&database, sql).expect(sql).1, expected, "{sql}");
    }
    assert_fails(
        run(&database, "select at from late"),
        "Unix time in seconds",
    );
}

#[test]
fn a_programs_own_collation_fails_only_where_it_is_needed() {
    let folder = folder(&[]);
    let path = folder.path().join("app.data");
    let connection = rusqlite::Connection::open(&path).unwrap();
    connection
        .create_collation("backward", |a, b| b.cmp(a))
        .unwrap();
    let script = "CREATE TABLE t (s TEXT COLLATE backward PRIMARY KEY, u TEXT COLLATE backward) WITHOUT ROWID;
        INSERT INTO t VALUES ('a', 'x'), ('b', 'y'); CREATE VIEW top AS SELECT u FROM t ORDER BY u LIMIT 1";
    connection.execute_batch(script).unwrap();
    let database = Database::open(path).unwrap();
    assert_eq!(
        run(&database, "select count(*), max(s) from t").unwrap().1,
        "2,b"
    );
    assert_eq!(
        run(&database, "select u from t where s = 'a'").unwrap().1,
        "x"
    );
    assert_fails(
        run(&database, "select * from top"),
        "needs the collation backward",
    );
}

#[test]
fn views_of_many_tables_are_joined_outside() {
    let joins: String = (1..40)
        .map(|n| format!(" JOIN t t{n} ON t{n}.id = t{}.id", n - 1))
        .collect();
    let (_folder, database) = open(&format!(
        "CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2);
         CREATE VIEW wide AS SELECT t0.id FROM t t0 {joins}; CREATE VIEW narrow AS SELECT id FROM t;
         CREATE VIEW wider AS SELECT a.id FROM wide a, wide b"
    ));
    let join = |view| {
        run(
            &database,
            &format!("select count(*) from {view} a join {view} b using (id)"),
        )
    };
    assert_eq!(join("wide").unwrap().1, "2");
    assert!(join("narrow").unwrap().0.contains("SqliteJoin"));
    assert_fails(join("wider"), "cannot read wider: at most 64 tables");
}

#[test]
fn analysis_passes_over_shadow_tables_and_broken_views() {
    let (_folder, database) = open(
        "CREATE VIRTUAL TABLE f USING fts5(body); INSERT INTO f VALUES ('words'); CREATE TABLE f_notes (a INT);
         CREATE VIEW broken AS SELECT * FROM gone",
    );
    let written = std::fs::read_to_string(&database.analyze(|_| {}).unwrap()[0]).unwrap();
    let statistics = rules::catalog::StatisticsFile::parse(&written).unwrap();
    assert_eq!(
        statistics.table_names().collect::<Vec<_>>(),
        ["f", "f_notes"]
    );
    assert!(database.take_warnings()[0].starts_with("broken is not analyzed"));
}

/// Permissions do not bind every user, so a dangling link keeps SQLite from creating its files.
#[cfg(unix)]
#[test]
fn a_file_in_wal_mode_is_read_where_nothing_can_be_written() {
    let script = "PRAGMA journal_mode = WAL; CREATE TABLE t (a INT); INSERT INTO t VALUES (1)";
    let folder = folder(&[]);
    let path = crate::sqlite::create(&folder, script);
    let beside = |suffix| folder.path().join(format!("school.db-{suffix}"));
    for suffix in ["wal", "shm"] {
        std::os::unix::fs::symlink("missing/file", beside(suffix)).unwrap();
    }
    assert_eq!(
        run(&Database::open(&path).unwrap(), "select a from t")
            .unwrap()
            .1,
        "1"
    );

    std::fs::remove_file(beside("wal")).unwrap();
    std::fs::write(beside("wal"), [1; 64]).unwrap();
    assert_fails(
        Database::open(&path).map(drop).map_err(Into::into),
        "changes wait in",
    );
}
