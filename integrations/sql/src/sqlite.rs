//! What is known of SQLite's types and values, and which expressions mean exactly the same there.

mod exact;
mod stored;

use rules::scalar::DataType;

pub use exact::{can_aggregate, can_select, can_test};
pub use stored::Stored;

/// With room to spare under SQLite's limit.
const MAX_PATTERN_BYTES: usize = 10_000;

/// A name as a quoted identifier.
pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The type that SQLite itself reads into a declaration in capitals, if it is one of ours.
pub fn affinity(written: &str) -> Option<DataType> {
    let has = |parts: &[&str]| parts.iter().any(|part| written.contains(part));
    if has(&["INT"]) {
        Some(DataType::BigInt)
    } else if has(&["CHAR", "CLOB", "TEXT"]) {
        Some(DataType::TEXT)
    } else {
        has(&["REAL", "FLOA", "DOUB"]).then_some(DataType::Double)
    }
}

/// What a column that is declared so can hold: every integer has 64 bits, and no length is enforced.
pub fn unbounded(declared: DataType) -> DataType {
    match declared {
        DataType::SmallInt | DataType::Integer => DataType::BigInt,
        DataType::Text(_) => DataType::TEXT,
        other => other,
    }
}

/// The `GLOB` pattern that matches what a `LIKE` pattern does.
pub(crate) fn glob(like: &str) -> Option<String> {
    let mut glob = String::new();
    let mut characters = like.chars();
    while let Some(next) = characters.next() {
        match next {
            '%' => glob.push('*'),
            '_' => glob.push('?'),
            _ => match if next == '\\' {
                characters.next()?
            } else {
                next
            } {
                special @ ('*' | '?' | '[') => glob.extend(['[', special, ']']),
                // SQLite reads the last three as one character.
                '\0' | '\u{fffd}' | '\u{fffe}' | '\u{ffff}' => return None,
                plain => glob.push(plain),
            },
        }
    }
    (glob.len() <= MAX_PATTERN_BYTES).then_some(glob)
}
