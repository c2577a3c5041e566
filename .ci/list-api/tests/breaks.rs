//! Edits a small crate, and checks which edits count as breaks.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const RELEASED: &str = "
pub mod plans {
    #[derive(Clone, Debug)]
    pub struct Node(u8);
    impl Node { pub fn new(size: u32) -> Node { todo!() } }
    pub fn count(node: &Node) -> usize { 0 }
}
pub mod scalars {
    pub struct Node;
    impl Node { pub fn new(size: u32) -> Node { Node } }
}
pub use plans::count;
pub enum Side { Left, Right }
#[non_exhaustive] pub enum Stop { Done }
pub struct Point { pub x: u8 }
pub trait Source { fn names(&self); fn rows(&self) {} }
";

fn list_api(folder: &Path, source: &str, options: &[&str]) -> Output {
    fs::write(folder.join("small.rs"), source).unwrap();
    let rustdoc = Command::new("rustdoc")
        .args("small.rs --edition=2024 -Zunstable-options --output-format=json -o .".split(' '))
        .env("RUSTC_BOOTSTRAP", "1")
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(rustdoc.status.success(), "{rustdoc:?}");
    let mut command = Command::new(env!("CARGO_BIN_EXE_list-api"));
    command
        .arg("small.json")
        .args(options)
        .current_dir(folder)
        .output()
        .unwrap()
}

/// Checks each edit's complaint, of which an empty one must pass.
fn check(edits: &[(&str, &str, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let snapshot =
        [&[][..], &["--shapes"]].map(|options| list_api(folder, RELEASED, options).stdout);
    fs::write(folder.join("released.txt"), snapshot.concat()).unwrap();
    for (old, new, complaint) in edits {
        assert!(RELEASED.contains(old), "{old}");
        let output = list_api(
            folder,
            &RELEASED.replacen(old, new, 1),
            &["--keeps", "released.txt"],
        );
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            output.status.success(),
            complaint.is_empty(),
            "{new}: {said}"
        );
        assert!(said.contains(complaint), "{new}: {said}");
    }
}

#[test]
fn what_could_stop_a_users_build_fails() {
    check(&[
        ("pub use plans::count;", "", "fn small::count("),
        ("pub fn new", "fn new", "Node::new"),
        ("-> usize", "-> u64", "count("),
        ("Clone, Debug", "Debug", "impl Clone for"),
        ("Node(u8)", "Node(std::rc::Rc<u8>)", "impl Send for"),
        (
            "pub mod scalars",
            "pub mod values",
            "struct small::scalars::Node",
        ),
        (
            "pub struct Node;",
            "pub struct Node { a: u8 }",
            "Node has only []",
        ),
        ("Left, Right", "Left, Right, Both", "Side has only"),
        (
            "pub enum Side",
            "#[non_exhaustive] pub enum Side",
            "enum small::Side",
        ),
        ("pub x: u8", "pub x: u8, y: u8", "Point has only"),
        (
            "fn rows(&self) {}",
            "fn rows(&self);",
            "Source requires only",
        ),
        (
            "fn names(&self);",
            "fn names(&self); fn all<T>(&self) {}",
            "can be dyn",
        ),
    ]);
}

#[test]
fn moves_additions_and_deprecations_pass() {
    let moved = "pub mod plans { pub use crate::low::nodes::*; } pub mod low { pub mod nodes {";
    let hidden =
        "pub mod plans { pub use crate::low::nodes::{Node, count}; } mod low { pub mod nodes {";
    let plans = &RELEASED[..RELEASED.find("pub mod scalars").unwrap()];
    let [moved, hidden] =
        [moved, hidden].map(|start| plans.replace("pub mod plans {", start) + "}");
    check(&[
        (plans, &moved, ""),
        (plans, &hidden, ""),
        ("pub use plans::count;", "pub use plans::{Node, count};", ""),
        (
            "pub fn count(node",
            "#[deprecated] pub const fn count(plan",
            "",
        ),
        ("Clone, Debug", "Clone, Debug, Default", ""),
        ("Node(u8);", "Node { size: u32 }", ""),
        ("{ Done }", "{ Done, Late }", ""),
        ("#[non_exhaustive] pub enum Stop", "pub enum Stop", ""),
        (
            "fn names(&self);",
            "fn names(&self) {} fn more(&self) {}",
            "",
        ),
    ]);
}
