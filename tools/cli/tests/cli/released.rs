//! The command line keeps what each release in `api/released` had.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::ruleplan;

const QUERY: &str = "select r_name, r_regionkey from region order by 1";

/// The lines of a file, from all releases.
fn promised(file: &str) -> Vec<String> {
    let releases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../api/released");
    let mut lines = Vec::new();
    for release in releases.read_dir().unwrap() {
        let path = release.unwrap().path().join("command-line").join(file);
        lines.extend(fs::read_to_string(path).unwrap().lines().map(str::to_owned));
    }
    assert!(!lines.is_empty());
    lines
}

#[test]
fn every_call_is_still_understood() {
    // What precedes `--help` is parsed and checked, but not run.
    let is_understood =
        |call: &str| ruleplan(&Vec::from_iter(call.split(' ').chain(["--help"])), "").0 == 0;
    for call in promised("calls.txt") {
        assert!(is_understood(&call), "{call}");
    }
    for call in [
        "explian",
        "explain --step",
        "explain --format xml",
        "rules EXTRA",
    ] {
        assert!(!is_understood(call), "{call}");
    }
}

#[test]
fn every_rule_and_pass_can_still_be_named() {
    // A catalog that brings the rules for SQLite and for materialized views.
    let folder = tempfile::tempdir().unwrap();
    let model = json!({
        "schemas": [{"name": "tpch", "source": "tpch:0.01"}, {"name": "db", "source": "empty.db"}],
        "materialized_views": [{"table": "tpch.region", "sql": "select n_nationkey, n_name, n_comment from tpch.nation"}],
    });
    let catalog = folder.path().join("model.json");
    fs::write(&catalog, model.to_string()).unwrap();
    fs::write(folder.path().join("empty.db"), "").unwrap();
    let explain = |option: &str, names: &str| {
        ruleplan(
            &[
                "explain",
                "--catalog",
                catalog.to_str().unwrap(),
                option,
                names,
                "select 1",
            ],
            "",
        )
    };

    let listed = json_of(&["rules"]);
    let is_listed = |name: &str| {
        listed
            .as_array()
            .unwrap()
            .iter()
            .any(|rule| rule["name"] == name)
    };
    let is_known = |name: &str| {
        is_listed(name) || {
            let (status, _, error) = explain("--why-not", name);
            status == 0 || error.contains("is a pass")
        }
    };
    for name in promised("rules.txt") {
        assert!(is_known(&name), "{name}");
    }
    assert!(!is_known("no_such_rule"));
}

#[test]
fn every_json_key_is_still_there_with_its_type() {
    let mut found = BTreeSet::new();
    for args in [
        &["explain", "--analyze", "--catalog", "tpch:0.01", QUERY][..],
        &["query", "--catalog", "tpch:0.01", QUERY],
        &["rules"],
    ] {
        collect_keys(args[0], &json_of(args), &mut found);
    }
    for key in promised("json-keys.txt") {
        assert!(found.contains(&key), "{key}");
    }
}

fn json_of(args: &[&str]) -> Value {
    serde_json::from_str(&ruleplan(&[args, &["--format", "json"]].concat(), "").1).unwrap()
}

/// Adds a line such as `explain.plan.inputs[].op: string` for each part of the value.
fn collect_keys(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items
                .iter()
                .for_each(|item| collect_keys(&format!("{path}[]"), item, found));
            "array"
        }
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(key, field)| collect_keys(&format!("{path}.{key}"), field, found));
            "object"
        }
    };
    found.insert(format!("{path}: {kind}"));
}
