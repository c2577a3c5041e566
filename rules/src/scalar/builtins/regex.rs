//! Functions of regular expressions, in PostgreSQL's dialect.

mod classes;
mod parse;
mod pattern;
mod similar;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use super::{Computed, overloaded, string};
use crate::scalar::DataType::{self, Boolean};
use crate::scalar::{EvalError, Function, Value};
use parse::Options;
use pattern::Pattern;

const TEXT: DataType = DataType::TEXT;
/// How many compiled patterns a thread keeps.
const KEPT_PATTERNS: usize = 32;

pub(super) fn all() -> [Function; 4] {
    let tests: &[&[DataType]] = &[&[TEXT, TEXT, Boolean], &[TEXT, TEXT, TEXT, Boolean]];
    [
        overloaded("regexp_like", tests, |args, _| {
            let options = Options::default().with(string(args, 2).unwrap_or_default())?;
            let pattern = compiled(string(args, 1)?, options)?;
            Ok(pattern.is_in(string(args, 0)?)?.into())
        }),
        overloaded("regexp_replace", &[&[TEXT; 4], &[TEXT; 5]], replace),
        overloaded("regexp_substring", &[&[TEXT; 3]], substring),
        overloaded("similar_to_escape", &[&[TEXT; 2], &[TEXT; 3]], |args, _| {
            similar::as_regex(string(args, 0)?, string(args, 1).unwrap_or("\\")).map(Value::from)
        }),
    ]
}

fn invalid(reason: &str) -> EvalError {
    EvalError::other(format!("invalid regular expression: {reason}"))
}

fn unsupported(what: &str) -> EvalError {
    EvalError::other(format!("{what} in a regular expression is not supported"))
}

struct Kept {
    text: Box<str>,
    options: Options,
    pattern: Rc<Pattern>,
}

/// Patterns are kept here and not in the plan, which so stays plain data. That also serves those
/// that come from a parameter or from the outer side of a join.
fn compiled(text: &str, options: Options) -> Result<Rc<Pattern>, EvalError> {
    thread_local! {
        /// The last one used comes first.
        static KEPT: RefCell<Vec<Kept>> = const { RefCell::new(Vec::new()) };
    }
    KEPT.with_borrow_mut(|kept| {
        let is_wanted = |known: &Kept| *known.text == *text && known.options == options;
        if let Some(position) = kept.iter().position(is_wanted) {
            kept[..=position].rotate_right(1);
        } else {
            let (pattern, text) = (Rc::new(parse::parse(text, options)?), text.into());
            kept.truncate(KEPT_PATTERNS - 1);
            kept.insert(
                0,
                Kept {
                    text,
                    options,
                    pattern,
                },
            );
        }
        Ok(kept[0].pattern.clone())
    })
}

/// `substring(text FROM pattern)`: what the first group matches, or without one the whole pattern.
fn substring(args: &[Value], _: DataType) -> Computed {
    let (text, pattern) = (
        string(args, 0)?,
        compiled(string(args, 1)?, Options::default())?,
    );
    let found = match pattern.find(text, 0)? {
        Some(whole) if pattern.has_group(1) => pattern.group(1, text, whole)?,
        whole => whole,
    };
    Ok(found.map(|span| &text[span]).into())
}

fn replace(args: &[Value], _: DataType) -> Computed {
    let (text, flags) = (string(args, 0)?, string(args, 3).unwrap_or_default());
    let options = Options::default().with(&flags.replace('g', ""))?;
    let pattern = compiled(string(args, 1)?, options)?;
    let (mut result, mut copied, mut from) = (String::new(), 0, Some(0));
    while let Some(start) = from
        && let Some(found) = pattern.find(text, start)?
    {
        result.push_str(&text[copied..found.start]);
        expand(string(args, 2)?, &pattern, text, &found, &mut result)?;
        copied = found.end;
        from = match text[copied..].chars().next() {
            _ if !flags.contains('g') => None,
            next if found.is_empty() => next.map(|next| copied + next.len_utf8()),
            _ => Some(copied),
        };
    }
    Ok((result + &text[copied..]).into())
}

/// Appends the replacement, in which `\1` to `\9` are groups and `\&` is the whole match.
fn expand(
    replacement: &str,
    pattern: &Pattern,
    text: &str,
    found: &Range<usize>,
    result: &mut String,
) -> Result<(), EvalError> {
    let mut characters = replacement.chars().peekable();
    while let Some(next) = characters.next() {
        match characters.next_if(|after| next == '\\' && matches!(after, '1'..='9' | '&' | '\\')) {
            None | Some('\\') => result.push(next),
            Some('&') => result.push_str(&text[found.clone()]),
            Some(digit) => {
                let number = u32::from(digit) - u32::from('0');
                let span = pattern.group(number, text, found.clone())?;
                result.push_str(span.map_or("", |span| &text[span]));
            }
        }
        super::text::bounded(result.len().saturating_sub(text.len()) as i64)?;
    }
    Ok(())
}
