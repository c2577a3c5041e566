//! `to_char(value, format)`.

mod number;
mod time;

use super::{overloaded, string, wrong_arguments};
use crate::scalar::DataType::{self, Double, Interval, Timestamp};
use crate::scalar::{EvalError, Function, Value};

pub(super) fn to_char() -> Function {
    let forms = [DataType::DECIMAL, Double, Timestamp, Interval]
        .map(|value| [value, DataType::TEXT, DataType::TEXT]);
    overloaded(
        "to_char",
        &forms.each_ref().map(|form| &form[..]),
        |args, _| {
            let format = string(args, 1)?;
            Ok(match args[0] {
                Value::Decimal(value) => number::decimal(value, format)?.into(),
                Value::Double(value) => number::double(value, format)?.into(),
                Value::Timestamp(_) | Value::Interval(_) if format.is_empty() => Value::Null,
                Value::Timestamp(at) => time::timestamp(at, format)?.into(),
                Value::Interval(span) => time::interval(span, format)?.into(),
                _ => return Err(wrong_arguments()),
            })
        },
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Piece<'f> {
    /// A keyword in capitals, and as it is written.
    Keyword(&'static str, &'f str),
    Text(char),
}

/// Splits a format at its keywords, which `keywords` lists with spaces between them. The longest
/// wins. Each may also be written in lower case, and a name as in `Month`. A suffix is a keyword
/// only just after another, so `DDTHH` has no `HH`.
fn pieces<'f>(
    format: &'f str,
    keywords: &'static str,
    suffixes: &[&'static str],
) -> Vec<Piece<'f>> {
    let (mut pieces, mut rest, mut is_quoted) = (Vec::new(), format, false);
    while let Some(next) = rest.chars().next() {
        let spelt = |keyword: &'static str| {
            let written = rest.get(..keyword.len())?;
            let is_spelt = written.eq_ignore_ascii_case(keyword)
                && (written == keyword
                    || !written.contains(|c: char| c.is_ascii_uppercase())
                    || matches!(written, "Month" | "Mon" | "Day" | "Dy"));
            (is_spelt && !is_quoted).then_some((keyword, written))
        };
        let found = keywords.split(' ').filter_map(spelt);
        if let Some((keyword, written)) = found.max_by_key(|(keyword, _)| keyword.len()) {
            pieces.push(Piece::Keyword(keyword, written));
            rest = &rest[written.len()..];
            if let Some(suffix) = suffixes
                .iter()
                .find(|suffix| keyword != "FM" && rest.starts_with(**suffix))
            {
                pieces.push(Piece::Keyword(suffix, suffix));
                rest = &rest[suffix.len()..];
            }
            continue;
        }
        rest = &rest[next.len_utf8()..];
        match (next, rest.chars().next()) {
            ('"', _) => is_quoted = !is_quoted,
            ('\\', Some(escaped)) if is_quoted || escaped == '"' => {
                pieces.push(Piece::Text(escaped));
                rest = &rest[escaped.len_utf8()..];
            }
            _ => pieces.push(Piece::Text(next)),
        }
    }
    pieces
}

fn unsupported(what: &str) -> EvalError {
    EvalError::other(format!("{what} is not supported in to_char"))
}
