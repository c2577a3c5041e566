//! Files as people really save them, and files that nobody should write.

use rule_dsl::{Code, MAX_NESTING, Source};

use crate::{SAMPLE, cases, check};

fn positions(text: &str) -> Vec<(usize, usize)> {
    let report = check(text);
    let starts = report.diagnostics().iter().map(|found| found.span().start);
    starts
        .map(|start| (report.source().line(start), report.source().column(start)))
        .collect()
}

#[test]
fn encodings_and_spacing_do_not_matter() {
    let expected = check(SAMPLE).operands();
    let variants = [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace("    ", "\t"),
        SAMPLE.trim_end().to_owned(),
        SAMPLE
            .replace("right)", "right,)")
            .replace("bool }", "bool, }")
            .replace("_, _)", "_, _,)")
            .replace("sort }", "sort, }"),
    ];
    for text in variants {
        let report = check(&text);
        assert_eq!(
            (report.to_string(), report.operands()),
            (String::new(), expected.clone())
        );
    }
}

#[test]
fn positions_count_lines_and_characters() {
    let text =
        "logical Filter(input)\n/* größe 数 */\trewrite r: Filtr(x) => x\nrewrite s: Filter(x) =>";
    for text in [
        text.to_owned(),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text} // end\n"),
    ] {
        assert_eq!(positions(&text), [(2, 26), (3, 24)]);
        assert!(check(&text).to_string().contains("--> test.rules:2:26"));
    }
    assert_eq!(positions("\u{feff}logical filter(input)"), [(1, 9)]);
}

#[test]
fn nesting_is_accepted_up_to_the_limit() {
    let nested = |depth| {
        format!(
            "logical F(i) explore r: {0}x{1} => {0}x{1}",
            "F(".repeat(depth),
            ")".repeat(depth)
        )
    };
    assert_eq!(check(&nested(MAX_NESTING)).to_string(), "");
    let alternatives = ["F(_) | G(_)"; 20].join(", ");
    let classes: String = (0..70)
        .map(|n| format!("logical C{}: C{n}\n", n + 1))
        .collect();
    let programs: String = (0..40)
        .map(|n| format!("program p{} {{ include p{n} include p{n} }}\n", n + 1))
        .collect();
    let too_large = [
        nested(MAX_NESTING + 1),
        nested(100_000),
        format!("trait T: {}", "Vec<".repeat(100_000)),
        format!("logical F(i) logical G(i) logical U(i..) U({alternatives}) => f"),
        format!("logical C0() {classes}"),
        format!("program p0 {{ pass f }} {programs}"),
        format!(
            "logical F(i) rewrite r: F(x) {} => x",
            "for _ in f() ".repeat(1000)
        ),
    ];
    for text in too_large {
        assert_eq!(check(&text).diagnostics()[0].code(), Code::TooLarge);
    }
}

#[test]
fn long_chains_and_lists_need_no_stack() {
    let sets: String = (0..2_000)
        .map(|n| format!("set s{n} {{ s{} }}\n", n + 1))
        .collect();
    assert_eq!(check(&format!("{sets} set s2000 {{}}")).to_string(), "");
    let wide = format!(
        "logical U(i..)\nrewrite r: U({}) => f(a{})\n",
        "_, ".repeat(5_000),
        ".b".repeat(5_000)
    );
    assert_eq!(check(&wide).diagnostics()[0].code(), Code::UnboundName);
    assert!(rule_dsl::format(&Source::new("wide.rules", &wide)).is_ok());
}

/// Deletes, repeats, swaps and replaces pieces of the sample.
pub fn mutant(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pieces: Vec<&str> = SAMPLE
        .split_inclusive(|c: char| !c.is_alphanumeric())
        .flat_map(split_last)
        .collect();
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
        let is_word = |piece: &str| piece.starts_with(char::is_alphabetic);
        let word = pieces[other..]
            .iter()
            .copied()
            .find(|piece| is_word(piece))
            .unwrap_or("x");
        match random.u8(..8) {
            0 => drop(pieces.remove(at)),
            1 => pieces.insert(at, pieces[other]),
            2 => pieces.swap(at, other),
            3 => pieces.insert(
                at,
                ["é", "\r", "\"", "/*", "..", "_", "///", "\u{feff}", "\0"][random.usize(..9)],
            ),
            // A word for a word mostly still parses, and so reaches the later stages.
            _ => pieces[at..]
                .iter_mut()
                .find(|piece| is_word(piece))
                .into_iter()
                .for_each(|piece| *piece = word),
        }
    }
    pieces.concat()
}

fn split_last(piece: &str) -> [&str; 2] {
    piece
        .split_at(piece.char_indices().last().map_or(0, |(at, _)| at))
        .into()
}

#[test]
fn mutations_get_messages_and_never_a_panic() {
    let mut codes = std::collections::BTreeSet::new();
    for seed in 0..cases(200).into() {
        let report = check(&mutant(seed));
        assert_eq!(
            report.to_string().is_empty(),
            report.diagnostics().is_empty(),
            "seed {seed}"
        );
        assert!(
            report.has_errors() || !report.operands().is_empty(),
            "seed {seed}"
        );
        codes.extend(report.diagnostics().iter().map(|found| found.code()));
    }
    assert!(codes.len() >= 10, "the mutations reach only {codes:?}");
}
