use ruleplan_sql::{parse_type, read_schema};
use rules::algebra::Direction;
use rules::catalog::Relation;
use rules::scalar::DataType;

#[test]
fn constraints_and_indexes_are_read_wherever_they_are_declared() {
    let schema = read_schema(
        "\u{feff}-- A comment.\r\nDROP TABLE IF EXISTS Line;
         CREATE TABLE Line (sale INT REFERENCES sale, n SMALLINT, price NUMERIC(7,2) NOT NULL DEFAULT 0, PRIMARY KEY (sale, n));
         CREATE TABLE sale (id BIGINT, code CHAR(4) UNIQUE, \"Note\" TEXT);
         ALTER TABLE sale ADD CONSTRAINT k PRIMARY KEY (id);
         CREATE UNIQUE INDEX by_note ON sale (\"Note\" DESC, code)",
    )
    .unwrap();
    let (line, sale) = (schema.table("line").unwrap(), schema.table("sale").unwrap());
    assert!(line.columns().iter().all(|column| !column.nullable));
    assert_eq!(line.columns()[2].data_type, DataType::decimal(7, 2));
    assert_eq!(line.foreign_keys()[0].referenced, [0]);
    assert_eq!(sale.keys(), [vec![0], vec![1], vec![2, 1]]);
    assert_eq!(
        sale.indexes()[0].columns,
        [(2, Direction::DESCENDING), (1, Direction::ASCENDING)]
    );
}

#[test]
fn constraints_that_need_not_hold_are_left_out() {
    let schema = read_schema(
        "CREATE TABLE a (id INT PRIMARY KEY, x INT UNIQUE NOT ENFORCED, y INT);
         CREATE UNIQUE INDEX ON a (y) WHERE x > 0;
         CREATE UNIQUE INDEX ON a (y, (x + 1));
         ALTER TABLE a ADD FOREIGN KEY (y) REFERENCES a NOT VALID",
    )
    .unwrap();
    let table = schema.table("a").unwrap();
    assert_eq!(table.keys(), [[0]]);
    assert!(table.foreign_keys().is_empty() && table.indexes().is_empty());
}

#[test]
fn a_view_keeps_its_text() {
    let schema =
        read_schema("CREATE VIEW v (n) AS\n  SELECT - -1 AS é ; CREATE VIEW w AS (SELECT 2)")
            .unwrap();
    let [Relation::View(v), Relation::View(w)] = schema.relations() else {
        panic!("expected two views")
    };
    assert_eq!(
        (&*v.sql, &v.columns[0][..], &*w.sql),
        ("SELECT - -1 AS é", "n", "(SELECT 2)")
    );
}

#[test]
fn a_dump_may_drop_first_quote_everything_and_leave_tables_out() {
    let schema = read_schema(
        r#"ALTER TABLE IF EXISTS ONLY "public"."a" DROP CONSTRAINT IF EXISTS "k";
           CREATE OR REPLACE VIEW v AS SELECT NULL; DROP VIEW v; CREATE VIEW w AS SELECT 1; DROP VIEW w;
           CREATE TABLE "public"."a" ("s" "text", "d" "date"); CREATE VIEW v AS SELECT 2;
           ALTER TABLE ONLY "public"."a" ADD FOREIGN KEY ("s") REFERENCES "other"."a"("s");"#,
    )
    .unwrap();
    let [Relation::Table(table), Relation::View(view)] = schema.relations() else {
        panic!("expected a table and a view")
    };
    let types: Vec<_> = table
        .columns()
        .iter()
        .map(|column| column.data_type)
        .collect();
    assert_eq!(types, [DataType::TEXT, DataType::Date]);
    assert_eq!((table.foreign_keys(), &*view.sql), (&[][..], "SELECT 2"));
}

#[test]
fn faults_are_named() {
    let cases = [
        (
            "CREATE TABLE a (x INT NOT NULL y INT PRIMARY KEY)",
            "line 1, column 32: syntax error: unexpected y",
        ),
        (
            "CREATE TABLE a (x INT DEFAULT 0 y INT UNIQUE)",
            "line 1, column 33: syntax error: unexpected y",
        ),
        (
            "CREATE TABLE a (x INT,)",
            "line 1, column 23: syntax error: expected a name, found nothing",
        ),
        (
            "CREATE TABEL a (x INT)",
            "line 1, column 1: in a schema, `CREATE TABEL a (x INT)` is not supported",
        ),
        (
            "CREATE TABLE a (x INT REFERENCES b)",
            "line 1, column 34: there is no table b (did you mean a?)",
        ),
        (
            "CREATE TABLE a (x INT);\nALTER TABLE a ALTER x TYPE TEXT",
            "line 2, column 15: ALTER TABLE with `ALTER x TYPE TEXT` is not supported",
        ),
        (
            "CREATE TABLE a (x TEXT DEFAULT 'open);",
            "line 1, column 32: syntax error: a quote is never closed",
        ),
        ("\\i other.sql", "line 1, column 1: \\i is not supported"),
        (
            "CREATE TABLE a (x INT, x INT)",
            "line 1, column 14: table a: two columns are named x",
        ),
        (
            "CREATE TABLE a (x INT); CREATE TABLE A (x INT)",
            "line 1, column 38: a is defined twice",
        ),
        (
            "CREATE TABLE a (key1 INT, UNIQUE (key2))",
            "line 1, column 35: there is no column key2 (did you mean key1?)",
        ),
        (
            "CREATE TABLE a (x INT REFERENCES a (x))",
            "line 1, column 34: a foreign key must refer to a primary or unique key of a",
        ),
        (
            "CREATE TABLE a (x INT) CREATE TABLE b (x INT)",
            "line 1, column 24: syntax error: unexpected CREATE",
        ),
        (
            "INSERT INTO a VALUES (1)",
            "line 1, column 1: in a schema, `INSERT INTO a VALUES (1)` is not supported",
        ),
    ];
    for (sql, expected) in cases {
        assert_eq!(read_schema(sql).unwrap_err().to_string(), expected);
    }
}

#[test]
fn types_are_parsed() {
    assert_eq!(
        parse_type("character varying(3)"),
        Ok(DataType::Text(Some(3)))
    );
    assert!(parse_type("time with time zone").is_err());
}
