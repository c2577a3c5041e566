//! Reads values from text.

use std::num::IntErrorKind;

use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, SubsecRound};
use rust_decimal::Decimal;

use super::interval::{MICROS_PER_DAY, MICROS_PER_SECOND};
use super::{DataType, EvalError, Interval, Value, cast};

impl Value {
    /// Reads a value of the type. Only a string keeps the space around it, and its whole length.
    ///
    /// A date is written year first, as `2024-01-31` or `2024/1/31`, or with the month's name, as
    /// `31 Jan 2024`. Other spellings are refused, as the day and the month could be mixed up.
    /// `BC` or `AD` may end a date or a timestamp.
    pub fn parse(text: &str, data_type: DataType) -> Result<Self, EvalError> {
        let invalid = || EvalError::Syntax {
            text: text.into(),
            data_type,
        };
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
            DataType::Decimal(size) => {
                let value = match trimmed.contains(['e', 'E']) {
                    true => Decimal::from_scientific(trimmed),
                    false => trimmed.parse(),
                };
                return match value {
                    Ok(value) => cast::decimal(value, size),
                    Err(_) if trimmed.parse().is_ok_and(f64::is_finite) => {
                        Err(EvalError::Overflow(data_type))
                    }
                    Err(_) => Err(invalid()),
                };
            }
            DataType::Double => match trimmed.parse::<f64>() {
                Ok(value) if value.is_infinite() && trimmed.ends_with(|c: char| c.is_numeric()) => {
                    return Err(EvalError::Overflow(data_type));
                }
                parsed => parsed.ok().map(Self::Double),
            },
            DataType::Date => timestamp(trimmed).map(|at| at.date().into()),
            DataType::Timestamp => timestamp(trimmed).map(Self::Timestamp),
            DataType::Interval => interval(trimmed).map(Self::Interval),
            DataType::Null | DataType::Opaque(_) => None,
        };
        value.ok_or_else(invalid)
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn timestamp(text: &str) -> Option<NaiveDateTime> {
    // chrono takes a year of any length, and would read 01-02-03 as a day of the year 1.
    if !text
        .as_bytes()
        .windows(4)
        .any(|digits| digits.iter().all(u8::is_ascii_digit))
    {
        return None;
    }
    let (text, is_before_christ) = match text.rsplit_once(' ') {
        Some((text, era)) if era.eq_ignore_ascii_case("bc") => (text.trim_end(), true),
        Some((text, era)) if era.eq_ignore_ascii_case("ad") => (text.trim_end(), false),
        _ => (text, false),
    };
    let signed;
    let (text, formats): (_, &[&str]) = match text.bytes().take_while(u8::is_ascii_digit).count() {
        // chrono reads more than four digits as a year only after a sign.
        digits @ 5.. if text[digits..].starts_with('-') => {
            signed = format!("+{text}");
            (&*signed, &["%Y-%m-%d"])
        }
        4.. => (text, &["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"]),
        _ => (text, &["%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"]),
    };
    let (date, rest) = formats
        .iter()
        .find_map(|format| date(text, format, is_before_christ))?;
    if rest.is_empty() {
        return Some(date.and_time(NaiveTime::MIN));
    }
    let time = rest.strip_prefix([' ', 'T'])?.trim_end_matches('Z');
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    let time = formats
        .iter()
        .find_map(|format| NaiveTime::parse_from_str(time, format).ok())?;
    Some(date.and_time(time).round_subsecs(6))
}

/// The date that `text` starts with, and the rest. The era decides which years have a leap day.
fn date<'t>(text: &'t str, format: &str, is_before_christ: bool) -> Option<(NaiveDate, &'t str)> {
    let mut parsed = Parsed::new();
    let rest = parse_and_remainder(&mut parsed, text, StrftimeItems::new(format)).ok()?;
    let year = match parsed.year()? {
        ..=0 if is_before_christ => return None,
        year if is_before_christ => 1 - year,
        year => year,
    };
    Some((
        NaiveDate::from_ymd_opt(year, parsed.month()?, parsed.day()?)?,
        rest,
    ))
}

/// Reads `1 year 2.5 days 04:05:06` and the like. A last number without a unit counts seconds.
fn interval(text: &str) -> Option<Interval> {
    let text = text.to_ascii_lowercase();
    let (text, direction) = text
        .strip_suffix(" ago")
        .map_or((&*text, 1.0), |text| (text, -1.0));
    let mut words = text.split_whitespace().peekable();
    words.peek()?;
    let (mut months, mut days, mut micros) = (0.0, 0.0, 0.0);
    let second = MICROS_PER_SECOND as f64;
    while let Some(word) = words.next() {
        if word.contains(':') {
            let sign = if word.starts_with('-') { -1.0 } else { 1.0 };
            for (part, seconds) in word.splitn(3, ':').zip([3600.0, 60.0, 1.0]) {
                micros += sign * part.parse::<f64>().ok()?.abs() * seconds * second;
            }
            continue;
        }
        let (count, unit) = match word.find(char::is_alphabetic) {
            Some(at) => word.split_at(at),
            None => (word, words.next().unwrap_or("second")),
        };
        let count: f64 = count.parse().ok()?;
        match unit {
            "y" | "yr" | "yrs" | "year" | "years" => months += (count * 12.0).round(),
            "quarter" | "quarters" => months += count * 3.0,
            "mon" | "mons" | "month" | "months" => months += count,
            "w" | "week" | "weeks" => days += count * 7.0,
            "d" | "day" | "days" => days += count,
            "h" | "hr" | "hrs" | "hour" | "hours" => micros += count * 3600.0 * second,
            "m" | "min" | "mins" | "minute" | "minutes" => micros += count * 60.0 * second,
            "s" | "sec" | "secs" | "second" | "seconds" => micros += count * second,
            "ms" | "millisecond" | "milliseconds" => micros += count * 1000.0,
            "us" | "microsecond" | "microseconds" => micros += count,
            _ => return None,
        }
    }
    interval_from_fractions(months * direction, days * direction, micros * direction)
}

/// Hands a fraction of a month down to the days, and of a day to the microseconds.
pub(super) fn interval_from_fractions(months: f64, days: f64, micros: f64) -> Option<Interval> {
    use rust_decimal::prelude::ToPrimitive;
    // Rounding first keeps a third of three months from being just under a month.
    let settle = |count: f64| (count * 1e12).round() / 1e12;
    let months = settle(months);
    let days = settle(days + months.fract() * 30.0);
    let micros = micros + days.fract() * MICROS_PER_DAY as f64;
    Some(Interval::new(
        months.to_i32()?,
        days.to_i32()?,
        micros.round().to_i64()?,
    ))
}
