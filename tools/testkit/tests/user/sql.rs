//! Cases in SQL.

use ruleplan_testkit::{Sql, Suite};

use rules::scalar::Functions;

use crate::run;

fn suite() -> Suite {
    Suite::new(Sql::new(), rules::planner)
        .update(false)
        .only("")
}

#[test]
fn a_file_adds_to_the_schema_and_statistics_of_a_folder_above_it() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("below")).unwrap();
    write(
        "schema.sql",
        "create table team (id int primary key) -- no semicolon",
    );
    write(
        "stats.json",
        r#"{"tables": {"team": {"rows": 42, "columns": {}}}}"#,
    );
    write(
        "below/t.test",
        "create table player (team int references team);\n=== a\nshow: estimates\nselect id from team\n",
    );
    let failures = suite().run(folder.path()).failures().join("\n");
    assert!(
        failures.contains("TableScan team [id]  (rows=42,"),
        "{failures}"
    );
}

#[test]
fn a_physical_plan_has_the_querys_order() {
    let (_, after) = run(
        &suite().update(true),
        "create table t (a int);\n=== a\nselect a from t order by a\n",
    );
    assert!(after.contains("----\nRowSort"), "{after}");
}

#[test]
fn an_error_in_the_setup_has_the_files_line() {
    let (failures, _) = run(
        &suite(),
        "# A comment.\nrules:\n\ncreate table t (a nothing);\n=== a\nselect 1\n",
    );
    assert!(
        failures.starts_with("t.test:5: a: error: line 4: "),
        "{failures}"
    );
}

#[test]
fn a_suite_can_have_other_functions() {
    let text = "=== a\nselect abs(-1)\n";
    assert_eq!(run(&suite().update(true), text).0, "");
    let without = Suite::new(Sql::new().functions(Functions::default()), rules::planner).only("");
    assert!(run(&without, text).0.contains("no function abs"));
}
