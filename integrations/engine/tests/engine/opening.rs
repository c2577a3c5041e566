//! What can be opened as a database, and what is said of the rest.

use ruleplan_engine::{Database, OpenOptions};

use crate::{assert_fails, folder, run};

#[test]
fn one_file_is_a_catalog() {
    let folder = folder(&[
        ("a.csv", "n\n1\n"),
        ("b.TSV", "last, first\tn\nKing, Ada\t2\n"),
        ("schema.sql", "create table a (n text)"),
    ]);
    let query =
        |file, sql| run(&Database::open(folder.path().join(file))?, sql).map(|found| found.1);
    assert_eq!(query("a.csv", "select n + 1 from a").unwrap(), "2");
    assert_eq!(query("b.TSV", "select n from b").unwrap(), "2");
    assert_eq!(query("schema.sql", "select length(n) from a").unwrap(), "1");
    assert_fails(query("a.csv", "select n from b"), "there is no table b");
}

#[test]
fn other_formats_are_named() {
    let folder = folder(&[
        ("t.parquet", "PAR1"),
        ("t.xlsx", ""),
        ("t.json", "[{\"n\": 1}]"),
    ]);
    for (file, message) in [
        ("t.parquet", ".parquet files cannot be read"),
        ("t.xlsx", ".xlsx files cannot be read"),
        ("t.json", "rows in JSON cannot be read"),
        ("", "its .json, .parquet, .xlsx files are not read"),
    ] {
        let opened = Database::open(folder.path().join(file));
        assert_fails(opened.map(drop).map_err(Into::into), message);
    }
}

#[test]
fn a_model_is_pointed_to_and_its_faults_are_its_own() {
    let folder = folder(&[("model.json", r#"{"schemas": [],}"#)]);
    let fault = |file| {
        Database::open(folder.path().join(file))
            .err()
            .unwrap()
            .to_string()
    };
    assert!(fault("").ends_with("model.json?"), "{}", fault(""));
    assert!(fault("model.json").ends_with("trailing comma at line 1 column 16"));
}

#[test]
fn a_null_marker_can_be_stated() {
    let model = r#"{"schemas": [{"name": "r", "source": "t.csv", "null": "NA"}]}"#;
    let folder = folder(&[
        ("t.csv", "n,s\n9,NA\nNA,\n10,\\N\n,x\n"),
        ("model.json", model),
    ]);
    let sql = "select max(n), count(n), count(s) from t";
    let stated = OpenOptions::new().null_marker("NA").open(folder.path());
    for database in [stated, Database::open(folder.path().join("model.json"))] {
        assert_eq!(run(&database.unwrap(), sql).unwrap().1, "10,2,3");
    }
    let unstated = Database::open(folder.path()).unwrap();
    assert_fails(
        run(&unstated, sql),
        "if it stands for NULL, say so with --null",
    );
    assert_eq!(run(&unstated, "select count(s) from t").unwrap().1, "2");
}

#[test]
fn misspelt_keys_of_statistics_are_named() {
    let statistics = r#"{"tabels": 1, "tables": {"tt": {},
        "t": {"row": 5, "columns": {"N": {"distinkt": 2}, "m": {}}}}}"#;
    let folder = folder(&[("t.csv", "n\n1\n"), ("stats.json", statistics)]);
    let database = Database::open(folder.path()).unwrap();
    assert_eq!(run(&database, "select n from t").unwrap().1, "1");
    let warnings = database.take_warnings();
    let keys: Vec<_> = warnings
        .iter()
        .filter_map(|warning| warning.split('`').nth(1))
        .collect();
    assert_eq!(
        keys,
        ["tabels", "row", "distinkt", "tt", "m"],
        "{warnings:?}"
    );
}
