//! The benchmarks do the work that they claim. Their times are not tested.

use std::fs;
use std::process::Command;

use serde_json::Value;

fn only_line<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ruleplan-bench"));
    let output = command.args(arguments).args(["--budget", "0"]).output();
    let line: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert_eq!(line["extra"]["stop"], "complete", "{line}");
    line
}

#[test]
fn both_searches_reach_every_pair_and_the_same_cost() {
    // For n tables: (n^3 - n) / 3, (n - 1) 2^(n - 1) and 3^n - 2^(n + 1) + 1.
    for (shape, pairs) in [("chain", 40), ("star", 64), ("clique", 180)] {
        let run = |options| only_line(format!("joins --n 5 --shape {shape}{options}").split(' '));
        let [enumerated, transformed] = ["", " --transform"].map(run);
        assert_eq!(enumerated["case"], format!("{shape}-5"));
        assert_eq!(enumerated["extra"]["pairs"], pairs);
        assert_eq!(transformed["extra"]["pairs"], pairs);
        let cost = |line: &Value| line["extra"]["cost"].as_f64().unwrap();
        assert!((cost(&enumerated) / cost(&transformed) - 1.0).abs() < 1e-9);
    }
}

#[test]
fn bounds_skip_pairs_and_keep_the_cost() {
    let run = |options| only_line(format!("joins --n 13 --shape snowflake{options}").split(' '));
    let [all, bounded] = ["", " --top-down"].map(|options| run(options)["extra"].clone());
    assert!(bounded["pairs"].as_u64() < all["pairs"].as_u64());
    let cost = |extra: &Value| extra["cost"].as_f64().unwrap();
    assert!((cost(&all) / cost(&bounded) - 1.0).abs() < 1e-9);
}

#[test]
fn hep_reaches_the_fixpoint_in_every_order() {
    for order in ["depth_first", "arbitrary", "top_down", "bottom_up"] {
        for (shape, nodes) in [("chain", 3), ("union", 31)] {
            let line = only_line(["hep", "--n", "10", "--shape", shape, "--order", order]);
            assert_eq!(line["extra"]["nodes"], nodes);
        }
    }
}

#[test]
fn a_folder_of_queries_is_planned_with_and_without_extra_rules() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("queries")).unwrap();
    write("schema.sql", "create table t (a integer, b integer);");
    write(
        "queries/pair.sql",
        "select x.a from t x, t y where x.a = y.b",
    );
    let line = only_line([
        "sql",
        folder.path().to_str().unwrap(),
        "--extra-rules",
        "20",
    ]);
    assert_eq!(line["case"], "pair");
    assert_eq!(line["extra"]["pairs"], 2);
    assert!(line["extra"]["ms_with_extra_rules"].is_number());
}
