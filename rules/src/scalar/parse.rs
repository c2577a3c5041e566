//! Reads values from text.

mod interval;
mod time;

use std::num::IntErrorKind;

use rust_decimal::Decimal;

use super::{DataType, DecimalSize, EvalError, Value, array, cast};
use interval::interval;
use time::Written;

impl Value {
    /// Reads a value of the type. Only a string keeps the space around it, and its whole length.
    ///
    /// A date is written year first, as `2024-01-31` or `2024/1/31`, or with the month's name, as
    /// `31 Jan 2024`. Other spellings are refused, as the day and the month could be mixed up.
    /// `BC` or `AD` may end a date or a timestamp. As in PostgreSQL, a zone after a time is dropped.
    pub fn parse(text: &str, data_type: DataType) -> Result<Self, EvalError> {
        let invalid = || EvalError::syntax(text, data_type);
        let trimmed = text.trim();
        let value = match data_type {
            DataType::Text(_) => Some(text.into()),
            DataType::Boolean => boolean(trimmed).map(Self::Boolean),
            DataType::SmallInt | DataType::Integer | DataType::BigInt => {
                let parsed = trimmed.parse::<i64>().map_err(|error| *error.kind());
                if let Err(IntErrorKind::Empty | IntErrorKind::InvalidDigit) = parsed {
                    return Err(invalid());
                }
                return cast::integer(parsed.ok(), data_type);
            }
            DataType::Decimal(size) => return decimal(trimmed, size),
            DataType::Double => match trimmed.parse::<f64>() {
                Ok(value) if value.is_infinite() && trimmed.ends_with(|c: char| c.is_numeric()) => {
                    return Err(EvalError::Overflow(data_type));
                }
                parsed => parsed.ok().map(Self::Double),
            },
            DataType::Date => Written::parse(trimmed).map(|at| at.date.into()),
            DataType::Timestamp => Written::parse(trimmed)
                .and_then(|at| at.local())
                .map(Self::Timestamp),
            DataType::Interval => interval(trimmed).map(Self::Interval),
            DataType::Array(of) => return array::parse(text, of.element()),
            DataType::Custom(custom) => return custom.parse(text),
            DataType::Null | DataType::Opaque(_) => None,
        };
        value.ok_or_else(invalid)
    }

    /// Reads a timestamp as [`parse`](Self::parse) does, but moves one that has a zone to UTC.
    pub fn parse_in_utc(text: &str) -> Result<Self, EvalError> {
        let at = Written::parse(text.trim()).and_then(|at| at.utc());
        at.map(Self::Timestamp)
            .ok_or_else(|| EvalError::syntax(text, DataType::Timestamp))
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// Fails where digits that the type keeps do not fit, as rounding them would merge different values.
fn decimal(text: &str, size: Option<DecimalSize>) -> Result<Value, EvalError> {
    let data_type = DataType::Decimal(size);
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, ""));
    let parsed = match digits.len() < text.len() {
        true => Decimal::from_scientific(text),
        false => text.parse(),
    };
    let Ok(value) = parsed else {
        return Err(match text.parse().is_ok_and(f64::is_finite) {
            true => EvalError::Overflow(data_type),
            false => EvalError::syntax(text, data_type),
        });
    };
    let fraction = digits.split_once('.').map_or("", |(_, fraction)| fraction);
    let places = fraction.trim_end_matches('0').bytes();
    let places = places.filter(u8::is_ascii_digit).count() as i64;
    let places = places.saturating_sub(exponent.parse().unwrap_or(0));
    let kept = size.map_or(places, |size| places.min(size.scale.into()));
    if kept > value.scale().into() {
        return Err(EvalError::other(format!(
            "{text} has more digits than the 28 of a DECIMAL"
        )));
    }
    cast::decimal(value, size)
}

impl EvalError {
    /// The failure to read `text` as a value of the type.
    pub fn syntax(text: &str, data_type: DataType) -> Self {
        Self::Syntax {
            text: text.into(),
            data_type,
        }
    }
}
