//! The formatter's style, and its properties.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rule_dsl::{Code, Source};

use crate::robustness::mutant;
use crate::{SAMPLE, cases, check};

fn format(text: &str) -> String {
    rule_dsl::format(&Source::new("test.rules", text)).unwrap()
}

/// The syntax tree without its spans, and the text of the comments.
fn meaning(text: &str) -> (String, Vec<String>) {
    let report = check(text);
    let (file, text) = (&report.model().modules[0].file, report.source().text());
    let tree = format!("{:?}", file.items);
    let tree = tree
        .split("Span {")
        .map(|piece| piece.split_once('}').map_or(piece, |(_, rest)| rest))
        .collect();
    (
        tree,
        file.comments
            .iter()
            .map(|comment| text[comment.range()].split_whitespace().collect())
            .collect(),
    )
}

#[test]
fn the_sample_is_in_the_standard_style() {
    assert_eq!(format(SAMPLE), SAMPLE);
    let windows = SAMPLE.replace('\n', "\r\n");
    assert_eq!(format(&format!("\u{feff}{windows}")), windows);
    assert_eq!(format(" \n"), "");
}

#[test]
fn spacing_and_separators_are_normalised() {
    assert_eq!(
        format("use a :: b ;\n\n\n\nrewrite r :F( x , ){a:[ ],}=>x;set s{ }"),
        "use a::b\n\nrewrite r: F(x) { a: [] } => x\nset s {}\n"
    );
    assert_eq!(
        format("rewrite r: F(x) if g(x) => x"),
        "rewrite r:\n    F(x)\n    if g(x)\n    => x\n"
    );
    let (a, b) = ("a".repeat(50), "b".repeat(50));
    assert_eq!(
        format(&format!("set s {{ {a}, {b} }}")),
        format!("set s {{\n    {a},\n    {b},\n}}\n")
    );
}

#[test]
fn a_comment_where_no_line_breaks_moves_to_the_next_break() {
    assert_eq!(
        format("logical /* why */ F(x)"),
        "logical F( /* why */\n    x\n)\n"
    );
}

#[test]
fn a_file_with_a_syntax_error_is_refused() {
    let errors = rule_dsl::format(&Source::new("test.rules", "set a {}\nset b {")).unwrap_err();
    assert_eq!(errors[0].code(), Code::Syntax);
}

/// The sample with blanks and comments put in place of some spaces and after some brackets.
fn respaced() -> impl Strategy<Value = String> {
    let filler = prop::sample::select(
        &[
            " \t ",
            "\n",
            "\n\n\n",
            "\r\n",
            " // one\n",
            "\n// två\n\n",
            " /* three */ ",
            " /* 4\n4 */ // five\n",
        ][..],
    );
    prop::collection::vec((any::<prop::sample::Index>(), filler), 1..40).prop_map(|insertions| {
        let is_code = |line: &&str| !line.contains(['/', '"', '*']);
        // Block comments do not nest, so none may be left open at the end of a line.
        let sample = SAMPLE.replace("and\n", "and");
        let pieces = sample
            .split_inclusive('\n')
            .flat_map(|line| match is_code(&line) {
                true => line.split_inclusive([' ', '(', ')', ',']).collect(),
                false => vec![line],
            });
        let mut pieces: Vec<String> = pieces.map(str::to_owned).collect();
        insertions
            .into_iter()
            .for_each(|(at, filler)| at.get_mut(&mut pieces).push_str(filler));
        pieces.concat()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: cases(32), rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn formatting_keeps_meaning_and_comments_and_is_idempotent(text in respaced()) {
        let formatted = format(&text);
        prop_assert_eq!(meaning(&formatted), meaning(&text));
        prop_assert_eq!(format(&formatted), formatted);
    }

    #[test]
    fn whatever_parses_is_formatted_faithfully(seed: u64) {
        let text = mutant(seed);
        if let Ok(formatted) = rule_dsl::format(&Source::new("test.rules", &text)) {
            prop_assert_eq!(meaning(&formatted), meaning(&text));
            prop_assert_eq!(format(&formatted), formatted);
        }
    }
}
