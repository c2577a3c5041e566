//! `LIKE` patterns.

use super::EvalError;

fn dangling_escape() -> EvalError {
    EvalError::other("a LIKE pattern must not end with its escape character")
}

/// Whether the text matches the pattern, in time at most the product of their lengths.
pub(super) fn matches(text: &str, pattern: &str) -> Result<bool, EvalError> {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    // Only the last `%` ever needs to take more: the earlier ones have done all they can.
    let mut retry = None;
    loop {
        let matched = match pattern.next() {
            Some('%') if pattern.as_str().is_empty() => return Ok(true),
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some('\\') => Some(pattern.next().ok_or_else(dangling_escape)?) == text.next(),
            None if text.as_str().is_empty() => return Ok(true),
            expected => expected == text.next(),
        };
        if !matched {
            let Some((start, rest)) = &mut retry else {
                return Ok(false);
            };
            if start.next().is_none() {
                return Ok(false);
            }
            (text, pattern) = (start.clone(), rest.clone());
        }
    }
}

/// Respells a pattern that has the given escape character, or none, with backslashes.
pub(super) fn with_backslashes(pattern: &str, escape: Option<char>) -> Result<String, EvalError> {
    let mut respelt = String::new();
    let mut chars = pattern.chars();
    while let Some(next) = chars.next() {
        if Some(next) == escape {
            respelt.extend(['\\', chars.next().ok_or_else(dangling_escape)?]);
        } else if next == '\\' {
            respelt.push_str("\\\\");
        } else {
            respelt.push(next);
        }
    }
    Ok(respelt)
}

/// What every string that matches the pattern starts with.
pub(crate) fn prefix(pattern: &str) -> String {
    let mut chars = pattern.chars();
    let next = || match chars.next()? {
        '%' | '_' => None,
        '\\' => chars.next(),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}
