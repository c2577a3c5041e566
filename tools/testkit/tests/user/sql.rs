//! Cases in SQL.

use ruleplan_testkit::{Sql, Suite};

use rules::scalar::{DataType, Function, Functions, Signature};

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
        "# A comment.\nrules:\n\ncreate table t (a int, a int);\n=== a\nselect 1\n",
    );
    assert!(
        failures.starts_with("t.test:5: a: error: line 4: "),
        "{failures}"
    );
}

#[test]
fn a_suite_can_have_other_functions() {
    let text = "=== a\nselect answer()\n";
    assert!(run(&suite(), text).0.contains("no function answer"));
    let mut functions = Functions::default();
    let signature = Signature::new([], DataType::Integer);
    functions.add_scalar(Function::new("answer", [signature], |_| Ok(42.into())));
    let with = Suite::new(Sql::new().functions(functions), rules::planner).only("");
    let (failures, updated) = run(&with.update(true), text);
    assert_eq!(failures, "");
    assert!(updated.contains("42"), "{updated}");
}
