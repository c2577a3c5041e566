//! `analyze`, and what `explain` says of estimates.

use std::fs;

use tempfile::TempDir;

use crate::ruleplan;

/// One table, in which `city` decides `land`.
fn catalog() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let rows = (0..2000).map(|n| format!("{},secret{},land{}\n", 70_000 + n, n % 50, n % 50 / 2));
    fs::write(
        folder.path().join("t.csv"),
        format!("n,city,land\n{}", rows.collect::<String>()),
    )
    .unwrap();
    folder
}

fn run(folder: &TempDir, words: &[&str]) -> (i32, String, String) {
    let sql = "select n from t where city = 'secret7' and land = 'land3'";
    ruleplan(
        &[words, &["--catalog", folder.path().to_str().unwrap()]].concat(),
        sql,
    )
}

fn analyzed(folder: &TempDir, options: &[&str]) -> String {
    assert_eq!(run(folder, &[&["analyze"], options].concat()).0, 0);
    fs::read_to_string(folder.path().join("stats.json")).unwrap()
}

#[test]
fn explain_says_where_estimates_come_from() {
    let folder = catalog();
    analyzed(&folder, &[]);
    fs::write(
        folder.path().join("schema.sql"),
        "create table t (n bigint, city text, land text)",
    )
    .unwrap();
    fs::remove_file(folder.path().join("t.csv")).unwrap();
    let text = run(&folder, &["explain", "--sources"]).1;
    assert!(
        text.contains("(rows=40, ") && text.contains("from 40 hits in a sample)"),
        "{text}"
    );
    let json = run(&folder, &["explain", "--sources", "--format", "json"]).1;
    assert!(json.contains(r#""rows_from":"the table's rows""#), "{json}");
}

#[test]
fn the_worst_estimate_is_marked_where_it_arises() {
    let folder = catalog();
    let text = run(&folder, &["explain", "--analyze"]).1;
    let marked: Vec<_> = text.lines().filter(|line| line.contains("worst")).collect();
    assert!(
        matches!(marked[..], [line] if line.contains("Filter") && line.ends_with("worst estimate: 25 times too low)")),
        "{text}"
    );
    let json = run(&folder, &["explain", "--analyze", "--format", "json"]).1;
    assert_eq!(json.matches(r#""worst_estimate":true"#).count(), 1);
    analyzed(&folder, &[]);
    assert!(!run(&folder, &["explain", "--analyze"]).1.contains("worst"));
}

#[test]
fn analysis_is_repeatable() {
    assert_eq!(analyzed(&catalog(), &[]), analyzed(&catalog(), &[]));
}

#[test]
fn without_values_only_counts_are_stored() {
    let folder = catalog();
    analyzed(&folder, &[]);
    let stored: serde_json::Value =
        serde_json::from_str(&analyzed(&folder, &["--no-values"])).unwrap();
    let column = |distinct: u32| serde_json::json!({"distinct": distinct, "nulls": 0});
    let columns = serde_json::json!({"n": column(2000), "city": column(50), "land": column(25)});
    assert_eq!(
        stored,
        serde_json::json!({"version": 2, "tables": {"t": {"rows": 2000, "columns": columns}}})
    );
}

#[test]
fn damage_and_later_versions_are_named_and_analysis_mends_them() {
    let folder = catalog();
    let stored = analyzed(&folder, &[]);
    for (damaged, message) in [
        (
            stored.replace(r#""low": "eJ"#, r#""low": "eJAA"#),
            "`sample` of table t is damaged",
        ),
        (
            stored.replace(r#""common": ""#, r#""common": "?"#),
            "`common` of column t.city is damaged",
        ),
        (stored[..stored.len() / 2].to_owned(), "EOF while parsing"),
        (
            r#"{"version": 3, "tables": []}"#.to_owned(),
            "have version 3, and this release reads up to version 2",
        ),
    ] {
        fs::write(folder.path().join("stats.json"), damaged).unwrap();
        let (status, out, error) = run(&folder, &["query"]);
        assert_eq!((status, &*out), (1, ""));
        assert!(
            error.contains("stats.json") && error.contains(message),
            "{error}"
        );
        assert_eq!(analyzed(&folder, &[]), stored);
    }
}

#[test]
fn wrong_statistics_change_no_row() {
    let folder = catalog();
    analyzed(&folder, &[]);
    fs::write(
        folder.path().join("t.csv"),
        "n,city,land\n1,new,new\n1,new,\n",
    )
    .unwrap();
    let sql = "select count(*) from t a join t b using (n) where a.city = 'new' and b.land is null";
    let words = [
        "query",
        "--format",
        "csv",
        "--catalog",
        folder.path().to_str().unwrap(),
    ];
    assert_eq!(ruleplan(&words, sql).1, "count\n2\n");
}
