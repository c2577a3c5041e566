//! `docs/vocabulary.md` has a row for each public helper, and for nothing else.

use std::collections::BTreeSet;
use std::fs;

const PAGE: &str = include_str!("../../../docs/vocabulary.md");
const FOLDER: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../rules/src/rewrite/vocabulary"
);

fn leading_name(text: &str) -> String {
    text.chars()
        .take_while(|&c| c.is_alphanumeric() || c == '_')
        .collect()
}

fn public_items() -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for file in fs::read_dir(FOLDER).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        let items = source.lines().filter_map(|line| line.strip_prefix("pub "));
        for (kind, rest) in items.filter_map(|item| item.split_once(' ')) {
            match rest.split_once('{').filter(|_| kind == "use") {
                Some((_, list)) => names.extend(list.split(", ").map(leading_name)),
                None => names.extend([leading_name(rest)]),
            }
        }
    }
    names
}

/// The names in code spans in the first column of the page's tables.
fn listed_items() -> BTreeSet<String> {
    let rows = PAGE.lines().filter_map(|line| line.strip_prefix("| "));
    rows.filter_map(|row| row.split(" | ").next())
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .map(leading_name)
        .collect()
}

#[test]
fn the_page_lists_exactly_the_public_helpers() {
    let (public, listed) = (public_items(), listed_items());
    assert!(public.contains("column_list"));
    let unlisted: Vec<_> = public.difference(&listed).collect();
    let unknown: Vec<_> = listed.difference(&public).collect();
    assert!(
        unlisted.is_empty() && unknown.is_empty(),
        "docs/vocabulary.md lacks {unlisted:?}, and has rows for the unknown {unknown:?}"
    );
}
