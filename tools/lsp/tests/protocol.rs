//! Drives the server through pipes, with framed JSON-RPC messages as an editor sends them.

use std::fs;
use std::io::{BufReader, PipeReader, PipeWriter};
use std::thread::JoinHandle;

use lsp_server::{Message, Notification, Request};
use lsp_types::Url;
use serde_json::{Value, json};
use tempfile::TempDir;

const FILES: [(&str, &str); 6] = [
    (
        "base/Cargo.toml",
        "package = { name = 'base', edition = '2024' }",
    ),
    (
        "base/src/lib.rs",
        "rule_macros::include_rules!(\"base.rules\");",
    ),
    (
        "base/src/base.rules",
        "enum Kind { Inner, Left }\n/// Pairs rows.\nlogical Join(left, right) { kind: Kind, on: On }\nlogical Filter(input)\n",
    ),
    (
        "app/Cargo.toml",
        "package = { name = 'app', edition = '2024' }\ndependencies.base.path = '../base'",
    ),
    (
        "app/src/lib.rs",
        "rule_macros::include_rules!(\"app.rules\");\n\n/// Whether it is cheap.\nfn is_cheap(_: &Cx, _: &Plan) -> bool { true }\n",
    ),
    ("app/src/app.rules", ""),
];

/// The comment is 10 characters and 16 bytes long, but 11 UTF-16 units.
const RULES: &str = "use base\n/* é数🦀 */ rewrite left: Join(l, _) { kind: Left } if is_cheap(l) => l\nset all { left }\n";

struct Editor {
    folder: TempDir,
    to_server: PipeWriter,
    from_server: BufReader<PipeReader>,
    server: JoinHandle<Result<(), ruleplan_lsp::Error>>,
}

impl Editor {
    fn open(text: &str) -> Editor {
        let folder = TempDir::new().unwrap();
        for (name, text) in FILES {
            fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(name), text).unwrap();
        }
        let ((input, to_server), (from_server, output)) =
            (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        let server = std::thread::spawn(|| ruleplan_lsp::serve(BufReader::new(input), output));
        let mut editor = Editor {
            folder,
            to_server,
            from_server: BufReader::new(from_server),
            server,
        };
        assert_eq!(
            editor.ask("initialize", json!({ "capabilities": {} }))["capabilities"]["hoverProvider"],
            true
        );
        editor.tell("initialized", json!({}));
        editor.open_file("app/src/app.rules", text);
        editor
    }

    fn uri(&self, name: &str) -> String {
        Url::from_file_path(self.folder.path().canonicalize().unwrap().join(name))
            .unwrap()
            .into()
    }

    fn open_file(&mut self, name: &str, text: &str) {
        let document =
            json!({ "uri": self.uri(name), "languageId": "rules", "version": 1, "text": text });
        self.tell("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn change(&mut self, text: &str) {
        let document = json!({ "uri": self.uri("app/src/app.rules"), "version": 2 });
        self.tell(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        );
    }

    fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.to_owned(), params))
            .write(&mut self.to_server)
            .unwrap();
    }

    /// The result, or the error's code.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        Message::from(Request::new(1.into(), method.to_owned(), params))
            .write(&mut self.to_server)
            .unwrap();
        loop {
            if let Message::Response(response) =
                Message::read(&mut self.from_server).unwrap().unwrap()
            {
                return response
                    .response_result
                    .unwrap_or_else(|error| error.code.into());
            }
        }
    }

    fn ask_at(&mut self, method: &str, line: u32, character: u32) -> Value {
        let params = json!({
            "textDocument": { "uri": self.uri("app/src/app.rules") },
            "position": { "line": line, "character": character },
            "options": { "tabSize": 4, "insertSpaces": true },
        });
        self.ask(&format!("textDocument/{method}"), params)
    }

    fn diagnostics(&mut self) -> Value {
        loop {
            if let Message::Notification(mut note) =
                Message::read(&mut self.from_server).unwrap().unwrap()
                && note.params["uri"] == self.uri("app/src/app.rules")
            {
                return note.params["diagnostics"].take();
            }
        }
    }
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

#[test]
fn diagnostics_follow_the_typing_in_any_open_file() {
    let mut editor = Editor::open(&RULES.replace("Join", "Jion"));
    let found = editor.diagnostics();
    assert_eq!(
        (&found[0]["range"], &found[0]["code"]),
        (&range(1, 25, 29), &json!("R0002"))
    );
    assert!(
        found[0]["message"]
            .as_str()
            .unwrap()
            .contains("did you mean `Join`?")
    );
    editor.change(RULES);
    assert_eq!(editor.diagnostics(), json!([]));
    editor.open_file("base/src/base.rules", "logical Join(left, right)");
    assert_eq!(editor.diagnostics()[0]["code"], "R0003");
}

#[test]
fn definitions_are_found_in_other_crates_and_in_rust() {
    let mut editor = Editor::open(RULES);
    let expected = [
        ((1, 25), "base/src/base.rules", range(2, 8, 12)),
        ((1, 38), "base/src/base.rules", range(2, 28, 32)),
        ((1, 48), "base/src/base.rules", range(0, 19, 23)),
        ((1, 56), "app/src/lib.rs", range(3, 3, 11)),
        ((2, 11), "app/src/app.rules", range(1, 19, 23)),
    ];
    for ((line, character), file, range) in expected {
        assert_eq!(
            editor.ask_at("definition", line, character),
            json!({ "uri": editor.uri(file), "range": range })
        );
    }
    assert_eq!(editor.ask_at("definition", 1, 24), Value::Null);
    assert_eq!(editor.ask_at("definition", 99, 99), Value::Null);
}

#[test]
fn hover_shows_the_declaration_and_its_docs() {
    let mut editor = Editor::open(RULES);
    let join = "```rules\nlogical Join(left, right) { kind: Kind, on: On }\n```\n\nPairs rows.";
    assert_eq!(editor.ask_at("hover", 1, 27)["contents"]["value"], join);
    let helper = "```rust\nfn is_cheap(_: &Cx, _: &Plan) -> bool\n```\n\nWhether it is cheap.";
    assert_eq!(editor.ask_at("hover", 1, 56)["contents"]["value"], helper);
}

#[test]
fn completion_works_in_unfinished_items() {
    let mut editor = Editor::open(RULES);
    let cases: [(&str, &[&str]); 14] = [
        ("rewrite r: Filter(Jo", &["Join", "Filter"]),
        ("rewrite r: Join(Filter(x), _) { ", &["kind", "on"]),
        (
            "rewrite r: Join(l, r) { kind: Inner | L",
            &["Inner", "Left"],
        ),
        (
            "rewrite r: j @ Join(l, r) => j(r, l) { kind: Left, ",
            &["on"],
        ),
        (
            "rewrite r: Join(l, r) { #[profit] kind: ",
            &["Inner", "Left"],
        ),
        (
            "rewrite r: Join(l, r) { kind: by_order(Inner, ",
            &["Inner", "Left"],
        ),
        ("rewrite r: Join(l, r) { on: [a, kind], ", &["kind"]),
        ("rewrite r: Join(either(l, ", &["Join", "Filter"]),
        ("rewrite r: Not(x) in ", &["Join", "Filter"]),
        ("rewrite r: Join(l, r) if f(l) + ", &["Join", "Filter"]),
        ("physical Hash: Join in ", &[]),
        ("implement r: Join(l, r) => Hash(l as Order(o) + ", &[]),
        ("program p { hep { ", &["left", "all"]),
        ("rewrite r: Join(l, r) /* { */ => ", &["Join", "Filter"]),
    ];
    for (typed, expected) in cases {
        let line = format!("/* 🦀🦀 */ {typed}");
        editor.change(&format!("{RULES}{line}"));
        let items = editor.ask_at("completion", 3, line.encode_utf16().count() as u32);
        let labels: Vec<&str> = items
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["label"].as_str().unwrap())
            .collect();
        assert_eq!(labels, expected, "{typed}");
    }
}

#[test]
fn formatting_replaces_the_text_unless_it_is_broken() {
    let mut editor = Editor::open("set  s{} // é");
    assert_eq!(
        editor.ask_at("formatting", 0, 0),
        json!([{ "range": range(0, 0, 13), "newText": "set s {} // é\n" }])
    );
    editor.change("set s {");
    assert_eq!(editor.ask_at("formatting", 0, 0), Value::Null);
}

#[test]
fn bad_requests_get_errors_and_the_server_ends_as_told() {
    for is_orderly in [true, false] {
        let mut editor = Editor::open("");
        assert_eq!(editor.ask("textDocument/rename", json!({})), -32601);
        assert_eq!(editor.ask("textDocument/hover", json!({})), -32602);
        if is_orderly {
            assert_eq!(editor.ask("shutdown", Value::Null), Value::Null);
        }
        editor.tell("exit", Value::Null);
        assert_eq!(editor.server.join().unwrap().is_ok(), is_orderly);
    }
}

#[test]
fn the_server_goes_on_after_a_malformed_message() {
    let framed = |body: &[u8]| {
        [
            format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(),
            body,
        ]
        .concat()
    };
    let cases: [(Vec<u8>, &[&str]); 9] = [
        (framed(b"{not json"), &["-32700", r#""id":null"#]),
        (framed(b"\"\xff\""), &["-32700"]),
        (framed(b"[1]"), &["-32600"]),
        (framed(br#"{"id":7,"method":5}"#), &["-32600", r#""id":7"#]),
        (framed(br#"{"id":null,"error":{}}"#), &[]),
        (
            b"Content-Length: 3\r\n\r\n{\"too\":\"long\"}".to_vec(),
            &["-32700"],
        ),
        (
            b"Content-Length: 99999999999999\r\n\r\n{}".to_vec(),
            &["-32700"],
        ),
        (b"Content-Length: many\n\n".to_vec(), &["-32700"]),
        (b"a stray line\n\n".to_vec(), &[]),
    ];
    for (bad, parts) in cases {
        let input = [bad, framed(br#"{"id":1,"method":"shutdown"}"#)].concat();
        let mut output = Vec::new();
        ruleplan_lsp::serve(std::io::Cursor::new(input), &mut output).unwrap();
        let output = String::from_utf8(output).unwrap();
        assert!(parts.iter().all(|part| output.contains(part)), "{output}");
        assert_eq!(output.contains("error"), !parts.is_empty(), "{output}");
    }
}

#[test]
fn the_textmate_grammar_has_every_keyword() {
    let grammar: Value =
        serde_json::from_str(include_str!("../editors/vscode/rules.tmLanguage.json")).unwrap();
    let words: Vec<String> = grammar
        .to_string()
        .split(|c: char| !c.is_alphabetic())
        .map(str::to_owned)
        .collect();
    let quoted = include_str!("../../../rule-dsl/src/syntax/grammar.pest").split('"');
    for keyword in
        quoted.filter(|word| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_lowercase()))
    {
        assert!(words.iter().any(|word| word == keyword), "{keyword}");
    }
}
