//! Turns a query of streams into plain SQL.
//!
//! `STREAM` is blanked out. SQL lets a select list read only what is grouped by, so
//! `TUMBLE_END(t, size)` becomes `TUMBLE_END(tumble(t, size), size)`, and so on.

use planner_runtime::Cx;
use rules::Query;
use rules::catalog::Catalog;
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::tokenizer::{Location, Tokenizer};

/// Whether the text has `SELECT STREAM` outside of strings and comments.
pub fn says_stream(sql: &str) -> bool {
    let tokens = tokens(sql.trim_start_matches('\u{feff}'));
    (0..tokens.len()).any(|at| is_keyword(&tokens, at))
}

/// Binds the plain spelling. An error has its place in `sql`.
pub(crate) fn bind_respelled(
    cx: &Cx,
    catalog: &dyn Catalog,
    sql: &str,
) -> Result<Query, ruleplan_sql::Error> {
    let sql = sql.trim_start_matches('\u{feff}');
    let pieces = respelled(&tokens(sql));
    let text = pieces.concat();
    ruleplan_sql::bind(cx, catalog, &text).map_err(|error| {
        // A piece that is no slice of `sql` stands where the last one that is began.
        let (mut origins, mut last) = (Vec::new(), 0);
        for piece in pieces {
            if sql.as_bytes().as_ptr_range().contains(&piece.as_ptr()) {
                last = piece.as_ptr().addr() - sql.as_ptr().addr();
                origins.extend(last..last + piece.len());
            } else {
                origins.extend(std::iter::repeat_n(last, piece.len()));
            }
        }
        error.traced_back(&text, sql, |at| {
            origins.get(at).copied().unwrap_or(sql.len())
        })
    })
}

fn respelled<'s>(tokens: &[&'s str]) -> Vec<&'s str> {
    let (mut pieces, mut at) = (Vec::new(), 0);
    while at < tokens.len() {
        at += match bound_call(&tokens[at..]) {
            Some((call, length)) => {
                pieces.extend(call);
                length
            }
            None => {
                pieces.push(if is_keyword(tokens, at) {
                    " "
                } else {
                    tokens[at]
                });
                1
            }
        };
    }
    pieces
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
            let is_word = |word| next.eq_ignore_ascii_case(word);
            is_word("from") || is_word("as") || next.starts_with([',', '.', ')', ':', '=', '|'])
        };
        before.is_some_and(|own| own.eq_ignore_ascii_case("select")) && !after.is_none_or(ends_item)
    }
}

/// If the tokens start with a call for a bound of a window: its new spelling, and how many they are.
fn bound_call<'s>(tokens: &[&'s str]) -> Option<(Vec<&'s str>, usize)> {
    let name = tokens[0].to_ascii_lowercase();
    let (window, bound @ ("start" | "end")) = name.split_once('_')? else {
        return None;
    };
    let window = ["tumble", "hop", "session"]
        .into_iter()
        .find(|own| *own == window)?;
    let open = 1 + tokens[1..].iter().position(|own| !is_blank(own))?;
    (tokens[open] == "(").then_some(())?;
    let (mut args, mut depth) = (vec![Vec::new()], 0);
    for (at, &token) in tokens.iter().enumerate().skip(open + 1) {
        match token {
            "," if depth == 0 => args.push(Vec::new()),
            ")" if depth == 0 => {
                let (time, length) = (args.first()?, args.last()?);
                let mut call = [&[tokens[0], "(", window], &tokens[open..=at]].concat();
                if bound == "end" {
                    if window == "session" {
                        call.extend([&[", max("], &time[..], &[")"]].concat());
                    }
                    call.extend([&[","], &length[..]].concat());
                }
                call.push(")");
                return Some((call, at + 1));
            }
            _ => {
                depth +=
                    i32::from(matches!(token, "(" | "[")) - i32::from(matches!(token, ")" | "]"));
                args.last_mut()?.push(token);
            }
        }
    }
    // It is never closed, which the parser will say.
    Some((tokens.to_vec(), tokens.len()))
}

/// The whole text, cut into tokens. What cannot be read is the last one, for the parser to refuse.
fn tokens(sql: &str) -> Vec<&str> {
    let mut read = Vec::new();
    Tokenizer::new(&PostgreSqlDialect {}, sql)
        .tokenize_with_location_into_buf(&mut read)
        .ok();
    let mut ends = read.iter().map(|token| token.span.end).peekable();
    let (mut tokens, mut start, mut place) = (Vec::new(), 0, Location::new(1, 1));
    for (at, character) in sql.char_indices() {
        if ends.next_if(|end| *end <= place).is_some() {
            tokens.push(&sql[std::mem::replace(&mut start, at)..at]);
        }
        place = match character {
            '\n' => Location::new(place.line + 1, 1),
            _ => Location::new(place.line, place.column + 1),
        };
    }
    tokens.push(&sql[start..]);
    tokens
}
