//! `ruleplan new`. Building its crate takes minutes, so `.ci/install` does that.

use std::path::Path;
use std::process::Command;

use ruleplan_testkit::{Sql, Suite};
use serde_json::Value;

use crate::ruleplan;

rule_macros::include_rules!("../../starter/src/own.rules");

#[test]
fn cargo_reads_the_crate_whatever_the_folder_is_called() {
    let parent = tempfile::tempdir().unwrap();
    for (folder, name) in [
        ("my rules (2)", "my-rules-2"),
        ("deep/rules", "own-rules"),
        ("3d", "own-3d"),
        ("test", "own-test"),
    ] {
        let folder = parent.path().join(folder);
        assert_eq!(ruleplan(&["new", folder.to_str().unwrap()], "").0, 0);
        let metadata = Command::new(env!("CARGO"))
            .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
            .current_dir(&folder)
            .output()
            .unwrap();
        let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
        let mut packages = metadata["packages"].as_array().unwrap().iter();
        let package = packages
            .find(|package| package["name"] == name)
            .expect(name);
        for dependency in package["dependencies"].as_array().unwrap() {
            assert!(Path::new(dependency["path"].as_str().unwrap()).is_dir());
        }
    }
}

#[test]
fn the_crates_cases_hold() {
    let planner = || ruleplan::CommandLine::new().with_rules(&RULES).planner();
    Suite::new(Sql::new(), planner)
        .run("starter")
        .assert_passed();
}

#[test]
fn a_wrong_source_is_named_before_anything_is_written() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("mine");
    let (status, _, error) = ruleplan(
        &["new", folder.to_str().unwrap(), "--source", "nowhere"],
        "",
    );
    assert!(
        status == 1 && error.contains("nowhere") && !folder.exists(),
        "{error}"
    );
}
