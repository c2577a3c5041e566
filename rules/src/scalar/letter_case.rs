//! Letter case, one character for another as in PostgreSQL. Rust's own conversions may change a
//! string's length, and depend on the place in a word.

pub(super) fn upper(letter: char) -> char {
    let mut capitals = letter.to_uppercase();
    match (capitals.next(), capitals.next()) {
        (Some(capital), None) => capital,
        _ => letter,
    }
}

pub(super) fn lower(letter: char) -> char {
    // Only `İ` gives more than one: an `i` and a combining dot.
    letter.to_lowercase().next().unwrap_or(letter)
}

pub(super) fn lowered(text: &str) -> String {
    text.chars().map(lower).collect()
}
