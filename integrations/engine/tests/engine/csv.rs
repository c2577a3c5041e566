//! CSV files as people save them.

use ruleplan_engine::Database;

use crate::{Failure, assert_fails, folder, run};

const SCHEMA: &str = "create table t (id int not null, name varchar(20), born date)";
const ALL: &str = "select id, name, born from t order by id";
const ROWS: &str = "1,Ada,1815-12-10; 2,NULL,NULL";

fn query(schema: Option<&str>, csv: &str, sql: &str) -> Result<String, Failure> {
    let files: Vec<_> = schema
        .map(|schema| ("schema.sql", schema))
        .into_iter()
        .chain([("t.csv", csv)])
        .collect();
    let folder = folder(&files);
    Ok(run(&Database::open(folder.path())?, sql)?.1)
}

#[test]
fn saved_forms_give_the_clean_rows() {
    for csv in [
        "id,name,born\n1,Ada,1815-12-10\n2,,\n",
        "id,name,born\n1,Ada,1815-12-10\n2,,",
        "\u{feff}id,name,born\r\n1,Ada,1815-12-10\r\n2,,\r\n",
        "id,name,born\r1,Ada,1815-12-10\r2,,\r",
        "id;name;born\n1;Ada;1815-12-10\n2;;\n",
        "sep=\t\nid\tname\tborn\n1\tAda\t1815-12-10\n2\t\t\n",
        "Born, NAME ,Id\n1815/12/10,Ada, 1\n,,2\n",
        "\nid,name,born\n\n1,Ada,10 Dec 1815\n,,\n2,,\n\n\n",
        "People,,\n,,\nid,name,born\n1,Ada,1815-12-10\n2,,\n",
        "People, sorted\nid;name;born\n1;Ada;1815-12-10\n2;;\n",
        "\"id\",\"name\",\"born\",\n\"1\",\"Ada\",\"1815-12-10\",\n\"2\",\"\",\"\",\n",
    ] {
        assert_eq!(query(Some(SCHEMA), csv, ALL).expect(csv), ROWS, "{csv:?}");
        assert_eq!(
            query(None, csv, ALL).expect(csv),
            ROWS,
            "{csv:?} without a schema"
        );
    }
}

#[test]
fn strings_keep_their_spaces_quotes_and_line_breaks() {
    let csv = "id,name,born\n1,\" a,\"\"b\"\"\nc \",\n";
    assert_eq!(
        query(Some(SCHEMA), csv, "select name from t").unwrap(),
        " a,\"b\"\nc "
    );
}

#[test]
fn faults_name_the_place_and_the_cause() {
    for (csv, message) in [
        (
            "id,name,born\r\n1,a,\r\n\r\nx,b,\r\n",
            "t.csv: line 4, column 1 (id): \"x\" is not a valid INTEGER",
        ),
        (
            "id,name,born\n1,\"a\nb\",\n2,b,01/02/2024\n",
            "line 4, column 3 (born): \"01/02/2024\" is not a valid DATE",
        ),
        (
            "id,name,born\n,a,\n",
            "line 2, column 1 (id): the cell is empty, but the column is NOT NULL",
        ),
        (
            "id,name,born\n1,Lovelace, Ada,1815-12-10\n",
            "line 2: the row has 4 cells, but the header has 3",
        ),
        ("id,name,born\n1,a\n", "line 2: the row has 2 cells"),
        (
            "id,born,name\n1,,\"Ada\n2,,Bob\n",
            "line 2: a quote is opened, and never closed",
        ),
        ("id,nome,born\n1,a,\n", "the header lacks the columns name"),
        ("id,name,born,name\n1,a,,b\n", "two columns named name"),
        ("i\0d\0,\0", "not UTF-8"),
        ("", "no header row"),
    ] {
        assert_fails(query(Some(SCHEMA), csv, ALL), message);
    }
    assert_fails(
        query(None, "1,2\n3,4\n", "select * from t"),
        "expected a header row",
    );
}

#[test]
fn only_the_columns_in_use_are_read() {
    assert_eq!(
        query(
            Some(SCHEMA),
            "id,name,born\n1,Ada,yesterday\n",
            "select name from t"
        )
        .unwrap(),
        "Ada"
    );
}

#[test]
fn only_the_tables_in_use_are_read() {
    let folder = folder(&[("good.csv", "n\n1\n"), ("bad.csv", "a,b\n1,2,3\n")]);
    assert_eq!(
        run(
            &Database::open(folder.path()).unwrap(),
            "select n from good"
        )
        .unwrap()
        .1,
        "1"
    );
}

#[test]
fn a_row_of_empty_cells_is_null_where_the_schema_allows() {
    let count = "select count(*) from t";
    assert_eq!(
        query(
            Some("create table t (a int, b int)"),
            "a,b\n1,2\n,\n\n",
            count
        )
        .unwrap(),
        "2"
    );
    let one_column = Some("create table t (a int)");
    assert_eq!(
        query(one_column, "a\r\n1\r\n\"\"\r\n2", count).unwrap(),
        "3"
    );
    assert_fails(
        query(one_column, "a\n1\n\n2\n", count),
        "line 4: the blank line above may be a NULL",
    );
}

#[test]
fn types_are_inferred_from_every_row() {
    let csv = "n,price,zip,ok,at\n1,2,01234,TRUE,2024-01-01\n2,2.5,99999,false,2024-01-01 12:00\n";
    let sql = "select sum(n), sum(price), min(zip), bool_or(ok), max(at) from t";
    assert_eq!(
        query(None, csv, sql).unwrap(),
        "3,4.5,01234,true,2024-01-01 12:00:00"
    );
}

#[test]
fn local_spellings_are_read_or_refused_but_never_taken_for_strings() {
    let max = "select max(x) from t";
    assert_eq!(
        query(None, "n;x\n1;9,5\n2;10,25\n3;0,125\n", max).unwrap(),
        "10.25"
    );
    for (csv, message) in [
        ("n,x\n1,$9\n2,$10\n", "write numbers as 1234.5"),
        ("n;x\n1;1\u{a0}234,5\n2;7\n", "write numbers as 1234.5"),
        ("n;x\n1;1,234\n", "write numbers as 1234.5"),
        ("n,x\n1,\"1,234.5\"\n2,7\n", "write numbers as 1234.5"),
        (
            "n,x\n1,9\n2,N/A\n3,10\n",
            "line 3, column 2 (x): \"N/A\" is not a valid BIGINT",
        ),
        ("n,x\n1,01/02/2024\n", "write dates as 2024-01-31"),
        ("n,x\n1,1/31/24\n2,12/1/23\n", "write dates as 2024-01-31"),
        ("n,x\n1,1/31/24 8:00\n", "write times as"),
        (
            "n,x\n1,31 January 2024\n2,1 SEPT 2024\n",
            "line 3, column 2",
        ),
        (
            "n,x\n1,31-Jan-24\n2,1-Feb-24\n",
            "write dates as 2024-01-31",
        ),
        ("n,x\n1,2024-01-31\n2,2024-02-30\n", "line 3, column 2"),
        ("n,x\n1,2024-01-31\n2,0000-00-00\n", "say so with --null"),
        ("n,x\n1,9%\n2,10%\n", "write numbers as 1234.5"),
        ("n,x\n1,9\n2,\u{2212}5\n", "write numbers as 1234.5"),
        ("n,x\n1,9\n2,-\n", "say so with --null"),
        ("n,x\n1,9\n2,(10)\n", "write whole numbers as 1234"),
        ("n,x\n1,9.5\n2,1 234.5\n", "write numbers as 1234.5"),
        ("n;x\n1;1.234\n2;2,50\n", "may set off thousands"),
        ("n;x\n1;2,50\n2;1.234\n", "may set off thousands"),
    ] {
        assert_fails(query(None, csv, max), message);
        assert_eq!(query(None, csv, "select min(n) from t").unwrap(), "1");
    }
}

#[test]
fn codes_that_only_resemble_numbers_or_dates_are_strings() {
    for code in [
        "1.2.10",
        "12-34-56",
        "1234-56-78",
        "030 123 456",
        "(10)",
        "-",
        "3 Marks 20",
    ] {
        let csv = format!("n,x\n1,{code}\n");
        assert_eq!(query(None, &csv, "select x || '' from t").unwrap(), code);
    }
    let points = "n;x\n1;1.234\n2;2.5\n";
    assert_eq!(
        query(None, points, "select sum(x) from t").unwrap(),
        "3.734"
    );
}

#[test]
fn a_title_of_several_cells_is_named_as_the_cause() {
    assert_fails(
        query(None, "\nSales, 2024\nid,name,born\n1,Ada,\n", ALL),
        "line 3: the row has 3 cells, but the header has 2; line 2 was taken for the header",
    );
}

#[test]
fn a_last_row_of_totals_is_not_taken_for_data() {
    let sum = "select sum(\"Unit Price\") from t";
    assert_eq!(
        query(None, "firm,Unit Price\nTotal,2\nShell,3\n", sum).unwrap(),
        "5"
    );
    assert_fails(
        query(None, "firm,Unit Price\nShell,3\nTotal,3\n", sum),
        "line 3: the last row looks like a total",
    );
}

#[test]
fn files_of_pandas_and_r_keep_their_rows() {
    let pair = Some("create table t (id int, x int)");
    let required = Some("create table t (id int, x text not null)");
    for (schema, csv, items, expected) in [
        (None, ",x\n0,5\n1,6\n", "count(*), sum(x)", "2,11"),
        (None, "\"\",\"x\"\n\"a\",\"b\"\n", "count(*), min(x)", "1,b"),
        (None, ",0,1\n0,5,6\n", "count(*), sum(\"1\")", "1,6"),
        (None, "x\n1.0\n\"\"\n3.0\n", "count(*), count(x)", "3,2"),
        (None, "id,x\n1,9\n2,10\n3,\\N\n", "max(x), count(x)", "10,2"),
        (
            None,
            "id,x\n1,9.0\n2,10.0\n3,Inf\n",
            "min(x), max(x)",
            "9,Infinity",
        ),
        (None, "id,x\n", "count(*) filter (where x > 3)", "0"),
        (
            None,
            "id,x\n1,2024-01-31 08:00:00+02:00\n",
            "x",
            "2024-01-31 06:00:00",
        ),
        (None, "team,1,2,3\nReds,5,6,7\n", "\"2\"", "6"),
        (None, "land,2023,2024\nMali,5,6\n", "\"2024\"", "6"),
        (pair, "id,x\n1,1.0\n2,\n3,1e+05\n", "sum(x)", "100001"),
        (required, "id,x\n1,\"\"\n", "length(x)", "0"),
    ] {
        let rows = query(schema, csv, &format!("select {items} from t"));
        assert_eq!(rows.expect(csv), expected, "{csv:?}");
    }
    for (schema, csv, message) in [
        (None, "1,Ada,10\n2,Bob,20\n", "expected a header row"),
        (None, "Ada,1990\nBob,1985\n", "expected a header row"),
        (
            None,
            "id,x\n1,123456789012345.00000000000000000001\n",
            "more digits than",
        ),
        (pair, "id,x\n1,1.5\n", "not a valid INTEGER"),
        (pair, "id,x\n1,1.000\n", "not a valid INTEGER"),
    ] {
        assert_fails(query(schema, csv, "select * from t"), message);
    }
}
