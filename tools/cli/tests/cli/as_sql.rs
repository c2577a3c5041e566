//! `explain --format sql`.

use crate::ruleplan;

fn explain(catalog: &str, more: &[&str], sql: &str) -> (i32, String, String) {
    ruleplan(&[&["explain", "--catalog", catalog], more].concat(), sql)
}

#[test]
fn the_optimized_plan_is_printed_with_the_tables_schemas() {
    let folder = tempfile::tempdir().unwrap();
    let schema = "CREATE TABLE audit.log (id INT PRIMARY KEY, n INT); CREATE TABLE other (id INT PRIMARY KEY)";
    std::fs::write(folder.path().join("schema.sql"), schema).unwrap();
    let sql = "select n / 2 as half from log left join other using (id)";
    let catalog = folder.path().to_str().unwrap();
    for (dialect, operator) in [("postgres", "/"), ("DuckDB", "//")] {
        let (_, output, errors) = explain(catalog, &["--format", "sql", "--dialect", dialect], sql);
        let expected =
            format!("SELECT (t1.\"n\" {operator} 2) AS \"half\"\nFROM \"audit\".\"log\" AS t1;\n");
        assert_eq!(output, expected, "{errors}");
    }
}

#[test]
fn a_refusal_names_its_cause() {
    for (options, status, part) in [
        (
            &["--format", "sql", "--dialect", "sqlite"][..],
            1,
            "to_char cannot be written as SQL for SQLite",
        ),
        (&["--format", "sql", "--analyze"], 2, "--analyze"),
        (&["--dialect", "sqlite"], 2, "needs --format sql"),
    ] {
        let (found, output, errors) = explain(
            "tpch:0.01",
            options,
            "select to_char(r_regionkey, '9') from region",
        );
        assert!(
            found == status && output.is_empty() && errors.contains(part),
            "{errors}"
        );
    }
}

#[test]
fn only_a_dot_after_a_schema_parts_a_name() {
    let (declared, bare) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let schema = r#"CREATE TABLE "a.b" (n INT); CREATE TABLE b (n INT); CREATE TABLE s.b (n INT);
        CREATE TABLE s."c.d" (n INT)"#;
    std::fs::write(declared.path().join("schema.sql"), schema).unwrap();
    std::fs::write(bare.path().join("a.b.csv"), "n\n1\n").unwrap();
    for (folder, name) in [
        (&declared, r#""a.b""#),
        (&declared, r#""b""#),
        (&declared, r#""s"."b""#),
        (&declared, r#""s"."c.d""#),
        (&bare, r#""a.b""#),
    ] {
        let (catalog, sql) = (
            folder.path().to_str().unwrap(),
            format!("select n from {name}"),
        );
        let (_, output, errors) = explain(catalog, &["--format", "sql"], &sql);
        assert!(
            output.ends_with(&format!("FROM {name} AS t1;\n")),
            "{output}{errors}"
        );
    }
}
