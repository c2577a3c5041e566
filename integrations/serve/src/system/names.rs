//! Identifiers in text.

/// The words that PostgreSQL reserves, and that a name must therefore be quoted to be.
pub(super) const RESERVED: &str = "all analyse analyze and any array as asc asymmetric authorization \
    binary both case cast check collate collation column concurrently constraint create cross \
    current_catalog current_date current_role current_schema current_time current_timestamp \
    current_user default deferrable desc distinct do else end except false fetch for foreign freeze \
    from full grant group having ilike in initially inner intersect into is isnull join lateral \
    leading left like limit localtime localtimestamp natural not notnull null offset on only or order \
    outer overlaps placing primary references returning right select session_user similar some \
    symmetric table tablesample then to trailing true union unique user using variadic verbose when \
    where window with";

/// A name as SQL must spell it.
pub(crate) fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
        && name
            .chars()
            .all(|next| matches!(next, 'a'..='z' | '0'..='9' | '_'))
        && !RESERVED.split(' ').any(|word| word == name);
    match is_plain {
        true => name.to_owned(),
        false => format!("\"{}\"", name.replace('"', "\"\"")),
    }
}

/// The names in a list or a path, each in lower case unless it is quoted.
pub(super) fn split(text: &str, separator: char) -> Vec<String> {
    let (mut names, mut name, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = text.chars().peekable();
    while let Some(next) = characters.next() {
        match next {
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => name.push('"'),
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => name.push(next),
            _ if next == separator => names.push(std::mem::take(&mut name)),
            _ if next.is_whitespace() => {}
            _ => name.push(next.to_ascii_lowercase()),
        }
    }
    names.push(name);
    names
}
