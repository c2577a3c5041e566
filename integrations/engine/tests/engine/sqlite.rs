//! What is pushed into SQLite, and what must not be.

use ruleplan_engine::Database;
use rules::catalog::{Catalog, Relation};
use tempfile::TempDir;

use crate::{assert_fails, folder, run};

const SCHOOL: &str = "
    CREATE TABLE student (id INTEGER PRIMARY KEY, name TEXT, num INTEGER, class INTEGER);
    CREATE TABLE class (id INTEGER PRIMARY KEY, room TEXT);
    INSERT INTO student VALUES (1, 'add', 7, 1), (2, 'Add', 8, 1), (3, 'bo', NULL, 2), (4, 'cy', 9, NULL);
    INSERT INTO class VALUES (1, 'north'), (2, 'south');";

pub fn create(folder: &TempDir, script: &str) -> std::path::PathBuf {
    let path = folder.path().join("school.db");
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch(script)
        .unwrap();
    path
}

pub fn open(script: &str) -> (TempDir, Database) {
    let folder = folder(&[]);
    let database = Database::open(create(&folder, script)).unwrap();
    (folder, database)
}

fn operators(plan: &str) -> Vec<&str> {
    plan.lines()
        .filter_map(|line| line.split_whitespace().next())
        .collect()
}

#[test]
fn a_whole_query_runs_under_one_converter() {
    let (_folder, database) = open(SCHOOL);
    let cases = [
        ("select name, num from student where name = 'add'", "add,7"),
        (
            "select name from student order by num desc limit 2 offset 1",
            "cy; Add",
        ),
        ("select name from student where name like 'a%'", "add"),
        (
            "select count(*), sum(num), min(name) from student",
            "4,24,Add",
        ),
        (
            "select room, count(num) from student s join class c on s.class = c.id group by room order by room desc",
            "south,0; north,2",
        ),
        (
            "select s.id, room from student s left join class c on s.class = c.id and room <> 'north' where s.id > 1 order by s.id",
            "2,NULL; 3,south; 4,NULL",
        ),
    ];
    for (sql, expected) in cases {
        let (plan, rows) = run(&database, sql).unwrap();
        let operators = operators(&plan);
        assert!(
            operators[0] == "FromSqlite"
                && operators[1..].iter().all(|name| name.starts_with("Sqlite")),
            "{plan}"
        );
        assert_eq!(rows, expected);
    }
}

#[test]
fn a_condition_that_differs_there_stays_here() {
    let (_folder, database) = open(SCHOOL);
    let (plan, rows) = run(
        &database,
        "select id from student where upper(name) = 'ADD' and num > 7",
    )
    .unwrap();
    assert!(
        plan.contains("RowFilter upper(student.name) = 'ADD'")
            && plan.contains("SqliteFilter student.num > 7"),
        "{plan}"
    );
    assert_eq!(rows, "2");
    assert_fails(
        run(&database, "select num / (id - 1) from student"),
        "division by zero",
    );
    assert_fails(
        run(&database, "select num * 9223372036854775807 from student"),
        "out of range",
    );
}

#[test]
fn a_join_with_a_csv_file_filters_each_side_in_its_source() {
    let model = r#"{"schemas": [{"name": "db", "source": "school.db"}, {"name": "files", "source": "files"}]}"#;
    let folder = folder(&[
        ("model.json", model),
        ("files/mark.csv", "student,points\n1,5\n1,1\n2,4\n4,9\n"),
    ]);
    create(&folder, SCHOOL);
    let database = Database::open(folder.path().join("model.json")).unwrap();
    let sql = "select name, points from db.student join files.mark on id = student where num < 8 and points > 2";
    let (plan, rows) = run(&database, sql).unwrap();
    let operators = operators(&plan).join(" ");
    assert!(
        operators.contains("SqliteFilter SqliteScan") && operators.contains("RowFilter TableScan"),
        "{plan}"
    );
    assert_eq!(rows, "add,5");
}

#[test]
fn two_files_are_never_one_statement() {
    let (one, other) = (folder(&[]), folder(&[]));
    let source =
        |folder, script| ruleplan_engine::SqliteSource::open(&create(folder, script)).unwrap();
    let renamed = format!("{SCHOOL} UPDATE class SET room = 'east'");
    let database = Database::new()
        .with_source("a", source(&one, SCHOOL))
        .with_source("b", source(&other, &renamed));
    let (_, rows) = run(
        &database,
        "select x.room, y.room from a.class x join b.class y using (id) where id = 1",
    )
    .unwrap();
    assert_eq!(rows, "north,east");
}

#[test]
fn names_and_values_stay_text() {
    let (_folder, database) = open(
        r#"CREATE TABLE "a""; --" ("b"" c" TEXT, "true" BOOLEAN); INSERT INTO "a""; --" VALUES ('x'' OR ''1', 0), ('y', 1)"#,
    );
    let (plan, rows) = run(
        &database,
        r#"select "true" is false from "a""; --" where "b"" c" = 'x'' OR ''1'"#,
    )
    .unwrap();
    assert!(
        plan.starts_with("FromSqlite") && !plan.lines().next().unwrap().contains("OR"),
        "{plan}"
    );
    assert_eq!(rows, "true");
}

#[test]
fn cells_are_compared_by_their_values_however_they_are_stored() {
    let (_folder, database) = open(
        "CREATE TABLE t (id INT, word TEXT COLLATE NOCASE, seen DATETIME UNIQUE, flag BOOLEAN, price DECIMAL(5, 1), loose, code STRING);
         INSERT INTO t VALUES (1, 'a', '2024-01-01T10:00:00', 'true', 0.14, 10, '1a'), (2, 'B', '2024-01-01 10:00:00', 1, 0.1, '9', 'b'),
                              (3, 'A', '2024-01-01 11:00:00', 0, 2, x'0a', 'c')",
    );
    let cases = [
        ("select id from t where word = 'a'", "1"),
        ("select id from t where word in ('a', 'b')", "1"),
        ("select word from t group by word order by word", "A; B; a"),
        ("select count(distinct word), max(word) from t", "3,a"),
        (
            "select id from t where seen < '2024-01-01 10:30:00' order by id",
            "1; 2",
        ),
        ("select count(distinct seen) from t", "2"),
        ("select count(*) from t where flag", "2"),
        ("select count(*) from t where price = 0.1", "2"),
        ("select loose from t order by loose", r"10; 9; \x0a"),
        ("select id from t where code < '5'", "1"),
    ];
    for (sql, expected) in cases {
        assert_eq!(run(&database, sql).unwrap().1, expected, "{sql}");
    }
}

#[test]
fn a_bad_cell_fails_only_the_queries_that_read_it() {
    let (_folder, database) =
        open("CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 5), (2, 'many')");
    assert_eq!(run(&database, "select max(id) from t").unwrap().1, "2");
    assert_fails(
        run(&database, "select id from t where n > 7"),
        r#"school.db: column t.n: "many" is not a valid BIGINT"#,
    );
}

#[test]
fn keys_types_and_statistics_follow_the_data() {
    let (_folder, database) = open(
        "CREATE TABLE t (code TEXT PRIMARY KEY, n INT); INSERT INTO t VALUES (NULL, 1), (NULL, 5000000000), ('a', 1)",
    );
    let Some(Relation::Table(table)) = database.relation(&["t"]).unwrap() else {
        panic!("no table")
    };
    assert_eq!((table.primary_key(), table.keys()), (None, &[vec![0]][..]));
    assert_eq!(
        (
            table.statistics().rows,
            table.statistics().column(1).distinct
        ),
        (Some(3.0), Some(2.0))
    );
    assert_eq!(
        run(&database, "select sum(n) from t where code is null")
            .unwrap()
            .1,
        "5000000001"
    );
}

#[test]
fn statements_stay_within_sqlites_limits() {
    let (_folder, database) = open(SCHOOL);
    let list = |count: i32, separator, item: fn(i32) -> String| {
        (1..=count).map(item).collect::<Vec<_>>().join(separator)
    };
    let ors = list(3000, " or ", |n| format!("(id = {n} and num > {n})"));
    assert_eq!(
        run(
            &database,
            &format!("select count(*) from student where {ors}")
        )
        .unwrap()
        .1,
        "3"
    );
    let items = list(40_000, ", ", |n| n.to_string());
    assert_eq!(
        run(
            &database,
            &format!("select count(*) from student where num in ({items})")
        )
        .unwrap()
        .1,
        "3"
    );
    let joins = list(70, " ", |n| {
        format!("left join student s{n} on s{n}.num = s{}.num", n - 1)
    });
    assert_eq!(
        run(
            &database,
            &format!("select count(s70.name) from student s0 {joins}")
        )
        .unwrap()
        .1,
        "3"
    );
}

#[test]
fn a_file_that_is_no_database_is_refused_and_left_alone() {
    let folder = folder(&[(
        "notes.db",
        "These are notes, and long enough to be read as a header.",
    )]);
    let path = folder.path().join("notes.db");
    assert_fails(
        Database::open(&path).map(drop).map_err(Into::into),
        "file is not a database",
    );
    assert!(
        std::fs::read_to_string(path)
            .unwrap()
            .starts_with("These are notes")
    );
}
