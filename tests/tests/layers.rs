//! The modules of `rules` depend on each other in one direction.

use std::path::Path;

/// A module uses only those of its own line and of the lines before it.
const LAYERS: &[&[&str]] = &[
    &["column", "column_set", "list", "scalar"],
    &["catalog"],
    &["algebra"],
    &["print"],
    &["properties", "builder"],
    &["region"],
    &["estimate"],
    &["physical", "cost", "lookup", "ordered", "plan_text"],
    &["rewrite", "sharing", "paging", "writes"],
    &["joins"],
    &["cluster"],
    &["planner", "kept", "views", "lib"],
];

/// Released paths that lead to something later: a function that registers several layers'
/// providers, and the program `search`, which `.rules` files import with the physical operators.
const KEPT_PATHS: &[(&str, &str)] = &[
    (
        "algebra.rs",
        "pub use crate::planner::algebra_providers as providers;",
    ),
    ("physical.rules", "use crate::joins"),
    ("physical.rules", "pass crate::joins::order_joins"),
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// The modules that paths from the crate's root begin with, as in `crate::a` and `crate::{a, b}`.
fn modules_used(code: &str) -> Vec<&str> {
    fn first_word(text: &str) -> &str {
        let mut words = text
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words.next().unwrap_or_default()
    }
    let paths = code.split("crate::").skip(1);
    let used = paths.flat_map(|path| match path.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').collect(),
        None => vec![path],
    });
    used.map(first_word).collect()
}

fn faults(root: &Path, path: &Path) -> Vec<String> {
    if path.is_dir() {
        let entries = path.read_dir().unwrap();
        return entries
            .flat_map(|entry| faults(root, &entry.unwrap().path()))
            .collect();
    }
    let name = path.strip_prefix(root).unwrap().to_str().unwrap();
    if !name.ends_with(".rs") && !name.ends_with(".rules") {
        return Vec::new();
    }
    let module = name.split(['/', '\\', '.']).next().unwrap();
    let own = layer(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
    let text = std::fs::read_to_string(path).unwrap();
    let lines = text.lines().map(str::trim);
    let code = lines.filter(|line| !line.starts_with("//") && !KEPT_PATHS.contains(&(name, line)));
    let code = code.collect::<Vec<_>>().join("\n");
    let later = modules_used(&code).into_iter();
    later
        .filter(|used| layer(used).is_some_and(|used| used > own))
        .map(|used| format!("{name} uses {used}"))
        .collect()
}

#[test]
fn each_module_uses_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../rules/src");
    assert_eq!(faults(&root, &root), [""; 0]);
}

#[test]
fn grouped_imports_are_seen() {
    let code = "use crate::{ColumnSet,\n rewrite};\nlet x = crate::joins::order_joins;";
    assert_eq!(modules_used(code), ["ColumnSet", "rewrite", "joins"]);
}
