//! The table that maps Calcite's rules to ours says only what is so.

const PAGE: &str = include_str!("../../../../docs/calcite-rules.md");
const CALCITE_RULES: usize = 167;

/// Calcite's name, what we have for it, and a note.
fn rows() -> Vec<[&'static str; 3]> {
    let cells = |line: &'static str| {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        [cells[1], cells[2], cells[3]]
    };
    let rows = PAGE.lines().filter(|line| line.starts_with("| `"));
    rows.map(cells).collect()
}

fn count(prefix: &str) -> usize {
    let rows = rows().into_iter();
    rows.filter(|[_, ours, _]| ours.starts_with(prefix)).count()
}

#[test]
fn each_of_calcites_rules_has_one_row() {
    let rows = rows();
    assert_eq!(rows.len(), CALCITE_RULES);
    assert!(rows.is_sorted_by(|[a, ..], [b, ..]| a.trim_matches('`') < b.trim_matches('`')));
}

#[test]
fn each_rule_named_exists() {
    let (library, program) = (rules::library(), rules::standard());
    let exists = |name| {
        library.get(name).is_some() || program.passes().iter().any(|pass| pass.name() == name)
    };
    let quoted = |text: &'static str| text.split('`').skip(1).step_by(2);
    let is_snake_case = |word: &&str| word.contains('_') && *word == word.to_lowercase();
    for [theirs, ours, note] in rows() {
        for name in quoted(ours).chain(quoted(note).filter(is_snake_case)) {
            assert!(exists(name), "{theirs}: there is no rule {name}");
        }
    }
}

#[test]
fn each_needless_or_missing_rule_is_explained() {
    for [theirs, ours, note] in rows() {
        assert!(ours != "missing" || !note.is_empty(), "{theirs}");
        if let Some(choice) = ours.strip_prefix("Needless: ") {
            assert!(PAGE.contains(&format!("\n| {choice} | ")), "{theirs}");
        }
    }
}

#[test]
fn the_totals_are_those_of_the_table() {
    let [ours, needless, missing] = ["`", "Needless: ", "missing"].map(count);
    assert_eq!(ours + needless + missing, CALCITE_RULES);
    let totals = format!(
        "{ours} have a rule or pass of ours, {needless} are needless, and {missing} are missing"
    );
    assert!(PAGE.replace('\n', " ").contains(&totals), "{totals}");
}
