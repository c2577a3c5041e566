//! Turns a query of streams into plain SQL.
//!
//! `STREAM` is blanked out. SQL lets a select list read only what is grouped by, so
//! `TUMBLE_END(t, size)` becomes `TUMBLE_END(tumble(t, size), size)`, and so on.

/// Whether the text has `SELECT STREAM` outside of strings and comments.
pub fn says_stream(sql: &str) -> bool {
    let tokens = tokens(sql);
    (0..tokens.len()).any(|at| is_keyword(&tokens, at))
}

pub(crate) fn respelled(sql: &str) -> String {
    let (tokens, mut text, mut at) = (tokens(sql), String::new(), 0);
    while let Some(token) = tokens.get(at) {
        match bound_call(&tokens[at..]) {
            Some((call, length)) => {
                text += &call;
                at += length - 1;
            }
            None if is_keyword(&tokens, at) => text += &" ".repeat(token.len()),
            None => text += token,
        }
        at += 1;
    }
    text
}

fn is_blank(token: &str) -> bool {
    token.trim().is_empty() || token.starts_with("--") || token.starts_with("/*")
}

/// In `SELECT stream FROM t`, it is a column.
fn is_keyword(tokens: &[&str], at: usize) -> bool {
    tokens[at].eq_ignore_ascii_case("stream") && {
        let before = tokens[..at].iter().rfind(|own| !is_blank(own));
        let after = tokens[at + 1..].iter().find(|own| !is_blank(own));
        let ends_item = |next: &&str| {
            let ends = ["from", "as", ",", ".", ")", ":", "=", "|"];
            ends.iter().any(|own| next.eq_ignore_ascii_case(own))
        };
        before.is_some_and(|own| own.eq_ignore_ascii_case("select")) && !after.is_none_or(ends_item)
    }
}

/// If the tokens start with a call for a bound of a window: its new spelling, and how many they are.
fn bound_call(tokens: &[&str]) -> Option<(String, usize)> {
    let name = tokens[0].to_ascii_lowercase();
    let (window @ ("tumble" | "hop" | "session"), bound @ ("start" | "end")) =
        name.split_once('_')?
    else {
        return None;
    };
    let open = 1 + tokens[1..].iter().position(|own| !is_blank(own))?;
    (tokens[open] == "(").then_some(())?;
    let (mut args, mut depth) = (vec![String::new()], 0);
    for (at, &token) in tokens.iter().enumerate().skip(open + 1) {
        match token {
            "," if depth == 0 => args.push(String::new()),
            ")" if depth == 0 => {
                let (time, length) = (args.first()?, args.last()?);
                let more = match (window, bound) {
                    (_, "start") => String::new(),
                    ("session", _) => format!(", max({time}),{length}"),
                    _ => format!(",{length}"),
                };
                let call = format!("{}({window}({}){more})", tokens[0], args.join(","));
                return Some((call, at + 1));
            }
            _ => {
                depth +=
                    i32::from(matches!(token, "(" | "[")) - i32::from(matches!(token, ")" | "]"));
                args.last_mut()?.push_str(token);
            }
        }
    }
    // It is never closed, which the parser will say.
    Some((tokens.concat(), tokens.len()))
}

/// The whole text, cut into words, strings, comments and single characters.
fn tokens(mut rest: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let is_word = |own: char| own.is_alphanumeric() || own == '_';
        let word_end = |from: usize| rest[from..].find(|own| !is_word(own)).map(|at| from + at);
        let until = |from: usize, end: &str| rest[from..].find(end).map(|at| from + at + end.len());
        let length = match first {
            '\'' | '"' => until(1, &rest[..1]),
            'e' | 'E' if rest[1..].starts_with('\'') => escaped_string(rest),
            '-' if rest.starts_with("--") => until(2, "\n"),
            '/' if rest.starts_with("/*") => comment(rest),
            '$' => match word_end(1).filter(|end| rest[*end..].starts_with('$')) {
                Some(end) => until(end + 1, &rest[..=end]),
                None => Some(1),
            },
            _ if is_word(first) => word_end(0),
            _ => Some(first.len_utf8()),
        };
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after;
    }
    tokens
}

fn escaped_string(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 2);
    loop {
        at += match (bytes.get(at)?, bytes.get(at + 1)) {
            (b'\\', _) | (b'\'', Some(b'\'')) => 2,
            (b'\'', _) => return Some(at + 1),
            _ => 1,
        };
    }
}

/// Comments nest.
fn comment(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        let (deeper, length) = match text.as_bytes().get(at..at + 2)? {
            b"/*" => (1, 2),
            b"*/" => (-1, 2),
            _ => (0, 1),
        };
        (depth, at) = (depth + deeper, at + length);
    }
    Some(at)
}
