//! Functions of strings. Positions count characters, from one.

use super::{Body, Computed, generic, int, overloaded, string};
use crate::scalar::DataType::{self, BigInt, Boolean, Integer};
use crate::scalar::footprint::check_growth;
use crate::scalar::letter_case::{lower, lowered, upper};
use crate::scalar::{EvalError, Expr, Function, Signature, Value, like};

const TEXT: DataType = DataType::TEXT;
const TRIMS: &[&[DataType]] = &[&[TEXT; 2], &[TEXT; 3]];
const COUNTED: &[&[DataType]] = &[&[TEXT, BigInt, TEXT]];
const PADS: &[&[DataType]] = &[&[TEXT, BigInt, TEXT], &[TEXT, BigInt, TEXT, TEXT]];
/// The most characters that `repeat` and the pads make.
const MAX_LENGTH: usize = 1 << 24;

pub(super) fn all() -> Vec<Function> {
    let total =
        |name, forms: &[&[DataType]], body: Body| overloaded(name, forms, body).never_failing();
    let joining =
        |name, signature, body: Body| generic(name, signature, body).never_failing().growing();
    vec![
        total("upper", &[&[TEXT; 2]], |args, _| {
            Ok(collect(string(args, 0)?.chars().map(upper)))
        }),
        total("lower", &[&[TEXT; 2]], |args, _| {
            Ok(lowered(string(args, 0)?).into())
        }),
        total("initcap", &[&[TEXT; 2]], |args, _| {
            let words = string(args, 0)?.split_inclusive(|next: char| !next.is_alphanumeric());
            Ok(collect(words.flat_map(|word| {
                let mut letters = word.chars();
                let first = letters.next().map(upper).into_iter();
                first.chain(letters.map(lower))
            })))
        }),
        total("translate", &[&[TEXT; 4]], |args, _| {
            let (from, to) = (string(args, 1)?, string(args, 2)?);
            Ok(collect(string(args, 0)?.chars().filter_map(|next| {
                match from.chars().position(|known| known == next) {
                    Some(at) => to.chars().nth(at),
                    None => Some(next),
                }
            })))
        }),
        total("reverse", &[&[TEXT; 2]], |args, _| {
            Ok(collect(string(args, 0)?.chars().rev()))
        }),
        total("length", &[&[TEXT, Integer]], |args, _| {
            Ok(length(string(args, 0)?).into())
        }),
        total("octet_length", &[&[TEXT, Integer]], |args, _| {
            Ok((string(args, 0)?.len() as i64).into())
        }),
        total("ascii", &[&[TEXT, Integer]], |args, _| {
            Ok(string(args, 0)?
                .chars()
                .next()
                .map_or(0, |first| i64::from(u32::from(first)))
                .into())
        }),
        total("trim", TRIMS, |args, _| {
            Ok(string(args, 0)?.trim_matches(trimmed(args)).into())
        }),
        total("ltrim", TRIMS, |args, _| {
            Ok(string(args, 0)?.trim_start_matches(trimmed(args)).into())
        }),
        total("rtrim", TRIMS, |args, _| {
            Ok(string(args, 0)?.trim_end_matches(trimmed(args)).into())
        }),
        total("replace", &[&[TEXT; 4]], |args, _| match string(args, 1)? {
            "" => Ok(string(args, 0)?.into()),
            from => {
                let (text, to) = (string(args, 0)?, string(args, 2)?);
                if to.len() > from.len() {
                    check_growth(1, text.len())?;
                    check_growth(text.matches(from).count(), to.len() - from.len())?;
                }
                Ok(text.replace(from, to).into())
            }
        }),
        total("starts_with", &[&[TEXT, TEXT, Boolean]], |args, _| {
            Ok(string(args, 0)?.starts_with(string(args, 1)?).into())
        }),
        total("strpos", &[&[TEXT, TEXT, Integer]], |args, _| {
            let text = string(args, 0)?;
            Ok(text
                .find(string(args, 1)?)
                .map_or(0, |at| length(&text[..at]) + 1)
                .into())
        }),
        total("left", COUNTED, |args, _| {
            let (text, count) = (string(args, 0)?, int(args, 1)?);
            Ok(slice(
                text,
                0,
                if count < 0 {
                    length(text) + count
                } else {
                    count
                },
            ))
        }),
        total("right", COUNTED, |args, _| {
            let (text, count) = (string(args, 0)?, int(args, 1)?);
            Ok(slice(
                text,
                if count < 0 {
                    count.saturating_neg()
                } else {
                    length(text) - count
                },
                i64::MAX,
            ))
        }),
        overloaded(
            "substring",
            &[&[TEXT, BigInt, TEXT], &[TEXT, BigInt, BigInt, TEXT]],
            substring,
        ),
        overloaded(
            "overlay",
            &[
                &[TEXT, TEXT, BigInt, TEXT],
                &[TEXT, TEXT, BigInt, BigInt, TEXT],
            ],
            overlay,
        )
        .growing(),
        overloaded("split_part", &[&[TEXT, TEXT, BigInt, TEXT]], split_part),
        overloaded("repeat", COUNTED, |args, _| {
            let text = string(args, 0)?;
            let total = bounded(length(text).saturating_mul(int(args, 1)?))?;
            Ok(collect(text.chars().cycle().take(total)))
        }),
        overloaded("lpad", PADS, |args, _| pad(args, true)),
        overloaded("rpad", PADS, |args, _| pad(args, false)),
        overloaded("chr", &[&[BigInt, TEXT]], |args, _| {
            let code = int(args, 0)?;
            let found = u32::try_from(code)
                .ok()
                .filter(|code| *code != 0)
                .and_then(char::from_u32);
            Ok(collect(
                found
                    .ok_or_else(|| EvalError::other(format!("{code} is no character")))?
                    .to_string()
                    .chars(),
            ))
        }),
        overloaded("like_escape", &[&[TEXT; 3]], |args, _| {
            like::with_backslashes(string(args, 0)?, string(args, 1)?.chars().next())
                .map(Value::from)
        }),
        joining("||", two_with_a_string, |args, _| {
            Ok(args.iter().map(Value::to_string).collect::<String>().into())
        }),
        joining("concat", any_types, |args, _| Ok(join(args, ""))).with_strictness(false),
        joining("concat_ws", any_types, |args, _| match args {
            [separator, rest @ ..] if !separator.is_null() => {
                let separator = separator.to_string();
                check_growth(rest.len(), separator.len())?;
                Ok(join(rest, &separator))
            }
            _ => Ok(Value::Null),
        })
        .with_strictness(false),
    ]
}

fn any_types(args: &[Expr]) -> Option<Signature> {
    let types: Vec<_> = args.iter().map(Expr::data_type).collect();
    (!args.is_empty()).then(|| Signature::new(types, TEXT))
}

fn two_with_a_string(args: &[Expr]) -> Option<Signature> {
    let has_string = args.iter().any(|arg| TEXT.includes(arg.data_type()));
    let has_array = args.iter().any(|arg| arg.data_type().element().is_some());
    any_types(args).filter(|_| args.len() == 2 && has_string && !has_array)
}

fn join(args: &[Value], separator: &str) -> Value {
    let parts = args.iter().filter(|arg| !arg.is_null());
    let parts: Vec<_> = parts.map(Value::output_text).collect();
    parts.join(separator).into()
}

fn collect(chars: impl Iterator<Item = char>) -> Value {
    chars.collect::<String>().into()
}

fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

fn trimmed(args: &[Value]) -> impl Fn(char) -> bool {
    let characters = string(args, 1).unwrap_or(" ");
    move |candidate| characters.contains(candidate)
}

/// The characters from `start` up to `end`, counted from zero, as far as there are any.
fn slice(text: &str, start: i64, end: i64) -> Value {
    let clamp = |at: i64| usize::try_from(at.max(0)).unwrap_or(usize::MAX);
    collect(text.chars().take(clamp(end)).skip(clamp(start)))
}

fn substring(args: &[Value], _: DataType) -> Computed {
    let start = int(args, 1)?.saturating_sub(1);
    let end = match args.get(2).and_then(Value::as_int) {
        Some(..0) => {
            return Err(EvalError::other(
                "a substring's length must not be negative",
            ));
        }
        Some(count) => start.saturating_add(count),
        None => i64::MAX,
    };
    Ok(slice(string(args, 0)?, start, end))
}

fn overlay(args: &[Value], _: DataType) -> Computed {
    let (text, new) = (string(args, 0)?, string(args, 1)?);
    let start = int(args, 2)?.saturating_sub(1);
    if start < 0 {
        return Err(EvalError::other("overlay counts characters from 1"));
    }
    let end = start.saturating_add(int(args, 3).unwrap_or_else(|_| length(new)));
    Ok(format!(
        "{}{new}{}",
        slice(text, 0, start),
        slice(text, end, i64::MAX)
    )
    .into())
}

fn split_part(args: &[Value], _: DataType) -> Computed {
    let (text, separator, field) = (string(args, 0)?, string(args, 1)?, int(args, 2)?);
    let parts: Vec<_> = if separator.is_empty() {
        vec![text]
    } else {
        text.split(separator).collect()
    };
    let at = match field {
        0 => {
            return Err(EvalError::other(
                "split_part counts fields from 1, or back from -1",
            ));
        }
        1.. => field - 1,
        _ => field + parts.len() as i64,
    };
    Ok(usize::try_from(at)
        .ok()
        .and_then(|at| parts.get(at).copied())
        .unwrap_or_default()
        .into())
}

pub(super) fn bounded(length: i64) -> Result<usize, EvalError> {
    let length = usize::try_from(length.max(0))
        .ok()
        .filter(|length| *length <= MAX_LENGTH);
    length.ok_or_else(|| EvalError::other(format!("a string would exceed {MAX_LENGTH} characters")))
}

fn pad(args: &[Value], before: bool) -> Computed {
    let width = bounded(int(args, 1)?)?;
    let text = string(args, 0)?.chars().take(width);
    let fill = string(args, 2)
        .unwrap_or(" ")
        .chars()
        .cycle()
        .take(width - text.clone().count());
    Ok(if before {
        collect(fill.chain(text))
    } else {
        collect(text.chain(fill))
    })
}
