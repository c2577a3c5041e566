//! Sets of characters, as in a UTF-8 locale.

use std::sync::{LazyLock, OnceLock};

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use crate::scalar::letter_case::{lower, upper};

/// Unicode has no letter, digit or space after its fourth plane.
const LAST_LETTER: char = '\u{3ffff}';

type Test = fn(char) -> bool;

const NAMED: [(&str, Test); 14] = [
    ("alnum", char::is_alphanumeric),
    ("alpha", char::is_alphabetic),
    ("ascii", |c| c.is_ascii()),
    ("blank", |c| c == ' ' || c == '\t'),
    ("cntrl", char::is_control),
    ("digit", |c| c.is_ascii_digit()),
    ("graph", is_visible),
    ("lower", char::is_lowercase),
    ("print", |c| !c.is_control()),
    ("punct", |c| is_visible(c) && !c.is_alphanumeric()),
    ("space", is_space),
    ("upper", char::is_uppercase),
    ("word", |c| {
        c == '_' || c.is_alphabetic() || c.is_ascii_digit()
    }),
    ("xdigit", |c| c.is_ascii_hexdigit()),
];

/// A space that does not break a line is none.
fn is_space(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}

fn is_visible(c: char) -> bool {
    !c.is_control() && !is_space(c)
}

pub(super) fn range(first: char, last: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(first, last)])
}

/// The class `[:name:]`.
pub(super) fn named(name: &str) -> Option<ClassUnicode> {
    static BUILT: [OnceLock<ClassUnicode>; NAMED.len()] = [const { OnceLock::new() }; NAMED.len()];
    let position = NAMED.iter().position(|(known, _)| *known == name)?;
    let build = || {
        let members: Vec<_> = ('\0'..=LAST_LETTER)
            .filter(|c| NAMED[position].1(*c))
            .collect();
        let runs = members.chunk_by(|a, b| u32::from(*a) + 1 == u32::from(*b));
        ClassUnicode::new(runs.map(|run| ClassUnicodeRange::new(run[0], run[run.len() - 1])))
    };
    Some(BUILT[position].get_or_init(build).clone())
}

/// The range, and its letters in either case. A single letter in title case, as `ǅ`, is in neither.
pub(super) fn range_in_any_case(first: char, last: char) -> ClassUnicode {
    static CASED: LazyLock<Vec<char>> = LazyLock::new(|| {
        ('\0'..=LAST_LETTER)
            .filter(|c| lower(*c) != upper(*c))
            .collect()
    });
    let letters = if first == last {
        &[first][..]
    } else {
        &CASED[CASED.partition_point(|c| *c < first)..CASED.partition_point(|c| *c <= last)]
    };
    let others = letters.iter().flat_map(|c| [lower(*c), upper(*c)]);
    let ranges = others
        .map(|c| (c, c))
        .chain((first < last).then_some((first, last)));
    ClassUnicode::new(ranges.map(|(first, last)| ClassUnicodeRange::new(first, last)))
}
