//! `check`, `fmt` and `lsp`.

use std::fs;

use crate::ruleplan;

/// Runs a command on a file with this text, and also returns what the file then holds.
fn on_file(command: &[&str], text: &str) -> (i32, String, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my.rules");
    fs::write(&file, text).unwrap();
    let (status, out, err) = ruleplan(&[command, &[file.to_str().unwrap()]].concat(), "");
    (status, out, err, fs::read_to_string(file).unwrap())
}

#[test]
fn check_fails_on_errors_but_not_on_warnings() {
    let (status, out, err, _) = on_file(
        &["check"],
        "logical Filter(input)\nrewrite r: Filtr(x) => x",
    );
    assert!(
        status == 1 && out.is_empty() && err.contains("my.rules:2:12"),
        "{err}"
    );
    let (status, out, err, _) = on_file(
        &["check", "--operands"],
        "logical Join(l, r)\nrewrite r: Join(Join(a, b), _) => a",
    );
    assert!(
        status == 0 && err.starts_with("warning: [R0101]") && out.contains("from 1: 1 0   ^"),
        "{err}{out}"
    );
    assert_eq!(
        (
            ruleplan(&["check", "nowhere.rules"], "").0,
            ruleplan(&["check"], "").0
        ),
        (1, 2)
    );
}

#[test]
fn check_follows_imports_into_the_standard_rules() {
    let file = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../examples/quickstart/src/quickstart.rules"
    );
    assert_eq!(
        ruleplan(&["check", file], ""),
        (0, String::new(), String::new())
    );
}

#[test]
fn fmt_writes_only_what_parses_and_only_when_asked() {
    let outcome = |command, text| {
        let (status, _, _, text) = on_file(command, text);
        (status, text)
    };
    assert_eq!(outcome(&["fmt"], "set  s{}"), (0, "set s {}\n".to_owned()));
    assert_eq!(outcome(&["fmt"], "set  s{"), (1, "set  s{".to_owned()));
    assert_eq!(
        outcome(&["fmt", "--check"], "set  s{}"),
        (1, "set  s{}".to_owned())
    );
    assert_eq!(outcome(&["fmt", "--check"], "set s {}\n").0, 0);
}

#[test]
fn lsp_speaks_on_standard_input_and_output() {
    let messages = [
        r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}"#,
        r#"{"jsonrpc":"2.0","id":2,"method":"shutdown"}"#,
        r#"{"jsonrpc":"2.0","method":"exit"}"#,
    ];
    let input = messages
        .map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len()))
        .concat();
    let (status, out, _) = ruleplan(&["lsp", "--stdio", "--clientProcessId=7"], &input);
    assert!(
        status == 0 && out.starts_with("Content-Length: ") && out.contains("definitionProvider"),
        "{out}"
    );
    assert_eq!(ruleplan(&["lsp"], "not a message\r\n\r\n").0, 1);
}
