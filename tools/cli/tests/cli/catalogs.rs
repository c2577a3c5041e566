//! `--catalog` and `--null`.

use crate::ruleplan;

#[test]
fn one_file_is_read_with_its_null_marker_and_its_statistics() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    std::fs::write(&path, "n\n9\nNA\n10\n").unwrap();
    let catalog = ["--catalog", path.to_str().unwrap(), "--null", "NA"];
    let run = |words: &[&str]| ruleplan(&[words, &catalog].concat(), "select max(n) from t");

    let statistics = folder.path().join("t.csv.stats.json");
    assert_eq!(run(&["analyze"]).0, 0);
    let misspelt = std::fs::read_to_string(&statistics)
        .unwrap()
        .replace("nulls", "nuls");
    std::fs::write(&statistics, misspelt).unwrap();

    let (status, out, messages) = run(&["query", "--format", "csv"]);
    assert_eq!((status, &*out), (0, "max\n10\n"));
    assert!(messages.starts_with("warning: "), "{messages}");
    assert!(messages.contains("`nuls` of column t.n"), "{messages}");
}
