//! `ruleplan optimize`.

use serde_json::{Value, json};

use crate::{piped, ruleplan};

/// The cross product of two tables of TPC-H, with the smaller on the left.
fn plan() -> String {
    let read = |table: &str, column: &str| {
        let schema = json!({"names": [column], "struct": {"types": [{"i32": {}}]}});
        json!({"read": {"baseSchema": schema, "namedTable": {"names": [table]}}})
    };
    let cross =
        json!({"left": read("NATION", "N_NATIONKEY"), "right": read("ORDERS", "O_ORDERKEY")});
    json!({"relations": [{"root": {"input": {"cross": cross}, "names": ["n", "o"]}}]}).to_string()
}

fn is_turned(output: &str) -> bool {
    let plan: Value = serde_json::from_str(output).unwrap();
    assert_eq!(plan["relations"][0]["root"]["names"], json!(["n", "o"]));
    output.find("ORDERS").unwrap() < output.find("NATION").unwrap()
}

#[test]
fn a_catalog_gives_the_sizes() {
    for (options, turned) in [
        (&[][..], false),
        (&["--catalog", "tpch:1"], true),
        (&["--catalog", "tpch:1", "--build-side", "left", "-"], false),
    ] {
        let (status, output, error) = ruleplan(&[&["optimize"], options].concat(), &plan());
        assert_eq!(
            (status, &*error, is_turned(&output)),
            (0, "", turned),
            "{options:?}"
        );
    }
}

#[test]
fn protobuf_is_written_and_read() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["plan.json", "plan.bin"].map(|name| folder.path().join(name));
    let [json, protobuf] = paths.each_ref().map(|path| path.to_str().unwrap());
    std::fs::write(json, plan()).unwrap();
    let written = piped(&["optimize", "--file", json, "--format", "protobuf"])
        .output()
        .unwrap();
    assert_eq!(written.stdout[0], 0x1a);
    std::fs::write(protobuf, written.stdout).unwrap();
    let (status, output, _) = ruleplan(
        &[
            "optimize",
            protobuf,
            "--format",
            "json",
            "--catalog",
            "tpch:1",
        ],
        "",
    );
    assert!(status == 0 && is_turned(&output));
}

#[test]
fn faults_are_named() {
    for (options, input, expected, reason) in [
        (
            &[][..],
            "select 1",
            1,
            "error: standard input: not a Substrait plan",
        ),
        (&["no-such-plan"], "", 1, "error: no-such-plan: "),
        (&["--disable", "merge_filter"], "", 2, "merge_filters"),
    ] {
        let (status, output, error) = ruleplan(&[&["optimize"], options].concat(), input);
        assert!(
            status == expected && output.is_empty() && error.contains(reason),
            "{error}"
        );
    }
    let unknown = plan().replace("NATION\"", "STATE\"");
    let (status, _, error) = ruleplan(&["optimize", "--catalog", "tpch:1"], &unknown);
    assert_eq!(
        (status, &*error),
        (0, "warning: the catalog has no table STATE\n")
    );
}
