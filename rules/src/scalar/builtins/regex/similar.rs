//! The patterns of `SIMILAR TO`.

use crate::scalar::EvalError;

/// The regular expression that matches the same strings. What is between two escaped `"` is its
/// only group.
pub(super) fn as_regex(pattern: &str, escape: &str) -> Result<String, EvalError> {
    if escape.chars().count() > 1 {
        return Err(EvalError::other("ESCAPE takes at most one character"));
    }
    let mut regex = String::from("^(?:");
    // What comes before the group is as short as it can be, and the group as long.
    let mut markers = ["){1,1}?(", "){1,1}(?:"].into_iter();
    // How many brackets are open, and where the members of the outermost start in `regex`.
    let (mut brackets, mut members) = (0, 0);
    let mut characters = pattern.chars();
    while let Some(next) = characters.next() {
        match next {
            _ if escape.starts_with(next) => match characters.next() {
                Some('"') if brackets == 0 => regex.push_str(markers.next().ok_or_else(|| {
                    EvalError::other("a SIMILAR pattern may have at most two escaped quotes")
                })?),
                Some(escaped) => regex.extend(['\\', escaped]),
                None => {}
            },
            '\\' => regex.push_str("\\\\"),
            '[' => {
                regex.push('[');
                if brackets == 0 {
                    members = regex.len();
                }
                brackets += 1;
            }
            _ if brackets > 0 => {
                brackets -= usize::from(next == ']' && !matches!(&regex[members..], "" | "^"));
                regex.push(next);
            }
            '%' => regex.push_str(".*"),
            '_' => regex.push('.'),
            '(' => regex.push_str("(?:"),
            '.' | '^' | '$' => regex.extend(['\\', next]),
            _ => regex.push(next),
        }
    }
    Ok(regex + ")$")
}
