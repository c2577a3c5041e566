//! A mistyped command loses no file.

use std::fs;
use std::path::Path;

use crate::ruleplan;

const FILES: [(&str, &str); 5] = [
    ("schema.sql", "create table t (a int);"),
    ("stats.json", r#"{"tables": {"t": {"rows": 1000}}}"#),
    ("q.sql", "select a from t"),
    ("q.html", "select a from t"),
    ("notes.txt", "keep me"),
];

fn catalog() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in FILES {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn trace(folder: &Path, page: &str, query: &str) -> (i32, String, String) {
    let [catalog, page, query] =
        ["", page, query].map(|name| folder.join(name).display().to_string());
    ruleplan(
        &[
            "explain",
            "--catalog",
            &catalog,
            "--trace",
            &page,
            "--file",
            &query,
        ],
        "",
    )
}

#[test]
fn a_trace_replaces_no_input_and_nothing_but_a_page() {
    let folder = catalog();
    for (name, text) in FILES {
        let (status, _, error) = trace(folder.path(), name, "./q.html");
        assert!(
            status == 2 && error.contains("would overwrite"),
            "{name}: {error}"
        );
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), text);
    }
}

#[test]
fn a_trace_replaces_a_page_or_an_earlier_trace_of_any_name() {
    let folder = catalog();
    for page in ["q.html", "out", "out"] {
        assert_eq!(trace(folder.path(), page, "q.sql").0, 0);
        assert!(
            fs::read(folder.path().join(page))
                .unwrap()
                .starts_with(b"<!doctype")
        );
    }
}

#[cfg(unix)]
#[test]
fn links_lead_no_trace_into_an_input() {
    let folder = catalog();
    let at = |name| folder.path().join(name);
    std::os::unix::fs::symlink(at("schema.sql"), at("soft.html")).unwrap();
    fs::hard_link(at("schema.sql"), at("hard.html")).unwrap();
    assert_eq!(trace(folder.path(), "soft.html", "q.sql").0, 2);
    assert_eq!(trace(folder.path(), "hard.html", "q.sql").0, 0);
    assert_eq!(fs::read_to_string(at("schema.sql")).unwrap(), FILES[0].1);
}

#[cfg(unix)]
#[test]
fn fmt_keeps_a_link_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["a.rules", "link.rules"].map(|name| folder.path().join(name));
    fs::write(&file, "set  s{}").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    assert_eq!(ruleplan(&["fmt", link.to_str().unwrap()], "").0, 0);
    assert_eq!(fs::read_to_string(&file).unwrap(), "set s {}\n");
    assert!(link.is_symlink() && file.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
}

#[test]
fn analyze_without_data_keeps_the_statistics() {
    let folder = catalog();
    let (status, ..) = ruleplan(
        &["analyze", "--catalog", folder.path().to_str().unwrap()],
        "",
    );
    let statistics = fs::read_to_string(folder.path().join("stats.json")).unwrap();
    assert_eq!((status, &*statistics), (1, FILES[1].1));
}

#[test]
fn new_leaves_a_used_folder_alone() {
    let folder = catalog();
    let (status, _, error) = ruleplan(&["new", folder.path().to_str().unwrap()], "");
    assert!(status == 1 && error.contains("is not empty"), "{error}");
    assert_eq!(folder.path().read_dir().unwrap().count(), FILES.len());
}
