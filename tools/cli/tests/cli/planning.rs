//! `explain`, `query`, `analyze` and `rules`.

use serde_json::{Value, json};

use crate::{piped, ruleplan};

const JOIN: &str =
    "select n_name from nation join region on n_regionkey = r_regionkey where r_name = 'ASIA'";

#[track_caller]
fn output(command: &str, options: &[&str]) -> String {
    let (status, out, messages) = ruleplan(
        &[&[command, "--catalog", "tpch:0.01"], options].concat(),
        "",
    );
    assert_eq!((status, &*messages), (0, ""));
    out
}

fn explain(options: &[&str]) -> Value {
    serde_json::from_str(&output(
        "explain",
        &[&["--format", "json", JOIN], options].concat(),
    ))
    .unwrap()
}

fn nodes(plan: &Value) -> Vec<&Value> {
    [plan]
        .into_iter()
        .chain(plan["inputs"].as_array().unwrap().iter().flat_map(nodes))
        .collect()
}

fn has_operator(report: &Value, op: &str) -> bool {
    nodes(&report["plan"]).iter().any(|node| node["op"] == op)
}

#[test]
fn query_prints_each_format() {
    let sql = "select 1.50 as n, 'a,b' as s, null as nothing, date '2024-01-31' as d, '=1+1' as f";
    assert_eq!(
        output("query", &["--format", "csv", sql]),
        "n,s,nothing,d,f\n1.50,\"a,b\",,2024-01-31,'=1+1\n"
    );
    assert_eq!(
        serde_json::from_str::<Value>(&output("query", &["--format", "json", sql])).unwrap(),
        json!({"columns": ["n", "s", "nothing", "d", "f"], "rows": [[1.5, "a,b", null, "2024-01-31", "=1+1"]]}),
    );
    let table = output("query", &["select 7 as number, 'x' as s"]);
    assert!(
        table.contains("| number | s |")
            && table.contains("|      7 | x |")
            && table.ends_with("1 row\n"),
        "{table}"
    );
}

#[test]
fn parameters_take_their_values_in_order() {
    let sql = "select $1 + 1 as n, $2::date as d";
    let args = ["--format", "csv", "--param", "-5", "--param", "\\N", sql];
    assert_eq!(output("query", &args), "n,d\n-4,\n");
}

#[test]
fn a_table_aligns_wide_letters_and_cells_of_several_lines() {
    let sql = "select '数é' as s, 1 as \"\" union all select 'a\nb\tc', null";
    let lines = [
        "+------+------+",
        "| s    |      |",
        "+=============+",
        "| 数é  |    1 |",
        "| a    | NULL |",
        "| b\\tc |      |",
        "+------+------+",
        "2 rows\n",
    ];
    assert_eq!(output("query", &[sql]), lines.join("\n"));
}

#[test]
fn sql_comes_from_the_argument_a_file_or_standard_input() {
    assert_eq!(
        output("query", &["-- a comment\nselect 1 as n", "--format", "csv"]),
        "n\n1\n"
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), "\u{feff}-- a comment\r\nselect 1 as n;\r\n").unwrap();
    assert_eq!(
        output(
            "query",
            &["--format", "csv", "--file", file.path().to_str().unwrap()]
        ),
        "n\n1\n"
    );
    assert_eq!(
        ruleplan(
            &["query", "--catalog", "tpch:1", "--format", "csv"],
            "select 2 as n"
        )
        .1,
        "n\n2\n"
    );
}

#[test]
fn explain_reports_the_plan_and_the_search() {
    let report = explain(&[]);
    assert_eq!(report["stop"], "complete");
    assert!(report["cost"].as_f64().unwrap() > 0.0 && report["planning_ms"].is_number());
    assert!(report["rules_fired"]["table_scan"].as_u64().unwrap() >= 2);
    assert!(report["plan"].get("actual_rows").is_none());
    assert_eq!(report["cost"], explain(&["--driver", "iterative"])["cost"]);
    assert_ne!(
        report["cost"],
        explain(&["--cost-model", "calcite"])["cost"]
    );
    assert!(report["cost"].as_f64() < explain(&["--no-optimize"])["cost"].as_f64());
    assert!(has_operator(
        &explain(&["--disable", "hash_join,merge_join"]),
        "NestedLoopJoin"
    ));
    let hurried = explain(&["--timeout-ms", "0"]);
    assert!(hurried["stop"] == "time" && has_operator(&hurried, "HashJoin"));
}

#[test]
fn dot_shows_the_memo_with_its_logical_and_physical_members() {
    let graph = output("explain", &["--format", "dot", JOIN]);
    assert!(graph.starts_with("digraph memo {") && graph.ends_with("}\n"));
    for part in [
        "subgraph cluster_0",
        " Join inner",
        " HashJoin inner",
        " -> ",
    ] {
        assert!(graph.contains(part), "{part} is not in {graph}");
    }
}

#[test]
fn a_repeated_subplan_has_its_own_count_in_each_place() {
    // Decorrelation reads the outer rows a second time.
    let sql = "select n_regionkey, (select count(*) from region where r_regionkey < n_regionkey) \
               from nation where n_regionkey <> 9";
    let json = output("explain", &["--analyze", "--format=json", sql]);
    let report: Value = serde_json::from_str(&json).unwrap();
    let filters = nodes(&report["plan"])
        .into_iter()
        .filter(|node| node["op"] == "RowFilter");
    assert_eq!(
        filters
            .map(|filter| filter["actual_rows"].clone())
            .collect::<Value>(),
        json!([25, 25])
    );

    let text = output("explain", &["--analyze", sql]);
    assert!(
        text.contains("actual rows=25) over the same inputs"),
        "{text}"
    );
}

#[test]
fn analyze_shows_actual_beside_estimated_rows() {
    let report = explain(&["--analyze"]);
    assert_eq!(report["plan"]["actual_rows"], 5);
    let scans = nodes(&report["plan"])
        .into_iter()
        .filter(|node| node["op"] == "TableScan");
    let mut rows: Vec<_> = scans
        .map(|scan| {
            (
                scan["rows"].as_f64().unwrap() as u64,
                scan["actual_rows"].as_u64().unwrap(),
            )
        })
        .collect();
    rows.sort_unstable();
    assert_eq!(rows, [(5, 5), (25, 25)]);
    assert!(
        output("explain", &["--analyze", JOIN])
            .lines()
            .all(|line| line.contains("cost=") && line.contains("actual rows="))
    );
}

#[test]
fn bad_input_is_status_1_and_a_wrong_call_status_2() {
    for (args, expected, message) in [
        (
            &["query", "--catalog", "tpch:1", "select n_nam from nation"][..],
            1,
            "n_name",
        ),
        (
            &[
                "query",
                "--catalog",
                "tpch:1",
                "--format",
                "json",
                "select 1 / 0",
            ],
            1,
            "division by zero",
        ),
        (
            &["query", "--catalog", "no/such/folder", "select 1"],
            1,
            "no/such/folder",
        ),
        (
            &["explain", "--catalog", "tpch:1", "--file", "no-such.sql"],
            1,
            "no-such.sql",
        ),
        (
            &["analyze", "--catalog", "tpch:1"],
            1,
            "statistics built in",
        ),
        (
            &[
                "explain",
                "--catalog",
                "tpch:1",
                "--disable",
                "hash_joyn",
                "select 1",
            ],
            2,
            "did you mean `hash_join`",
        ),
        (
            &[
                "explain",
                "--catalog",
                "tpch:1",
                "--cost-model",
                "none",
                "select 1",
            ],
            2,
            "calcite",
        ),
        (
            &["explain", "--catalog", "tpch:1", "--analyse"],
            2,
            "--analyse",
        ),
        (&["explain", "select 1"], 2, "--catalog"),
    ] {
        let (status, out, messages) = ruleplan(args, "");
        assert_eq!((status, &*out), (expected, ""), "{args:?}");
        assert!(messages.contains(message), "{messages}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for format in ["table", "csv", "json"] {
        let mut child = piped(&["query", "--catalog", "tpch:0.01", "--format", format])
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        std::io::Write::write_all(
            &mut child.stdin.take().unwrap(),
            b"select c_name from customer",
        )
        .unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), output.stderr),
            (Some(0), Vec::new()),
            "{format}"
        );
    }
}

#[test]
fn analyze_writes_statistics() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), "n\n1\n5\n5\n").unwrap();
    assert_eq!(
        ruleplan(
            &["analyze", "--catalog", folder.path().to_str().unwrap()],
            ""
        )
        .0,
        0
    );
    let mut written: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("stats.json")).unwrap()).unwrap();
    for (place, key) in [("/tables/t", "sample"), ("/tables/t/columns/n", "common")] {
        let object = written.pointer_mut(place).and_then(Value::as_object_mut);
        assert!(object.unwrap().remove(key).is_some(), "{key}");
    }
    let column = json!({"distinct": 2, "nulls": 0, "min": 1, "max": 5});
    assert_eq!(
        written,
        json!({"version": 2, "tables": {"t": {"rows": 3, "columns": {"n": column}}}})
    );
}

#[test]
fn rules_lists_where_each_rule_is() {
    let listed: Vec<Value> =
        serde_json::from_str(&ruleplan(&["rules", "--format", "json"], "").1).unwrap();
    let scan = listed
        .iter()
        .find(|rule| rule["name"] == "table_scan")
        .unwrap();
    assert_eq!(
        (&scan["kind"], &scan["declarative"], &scan["required"]),
        (&json!("implement"), &json!(true), &json!(true))
    );
    let workspace = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let source = std::fs::read_to_string(workspace.join(scan["file"].as_str().unwrap())).unwrap();
    let from_line = source
        .lines()
        .skip(scan["line"].as_u64().unwrap() as usize - 1);
    assert!(from_line.take(3).any(|line| line.contains("table_scan")));
    assert_eq!(ruleplan(&["rules"], "").1.lines().count(), listed.len() + 1);
}
