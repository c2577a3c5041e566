//! Formats of timestamps and intervals. Names are English.

use chrono::{Datelike, NaiveDateTime};

use super::{Piece, pieces, unsupported};
use crate::scalar::calendar::{signed_year, span_of};
use crate::scalar::interval::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::scalar::{EvalError, Interval};

/// All of PostgreSQL's, so that none is taken for plain text.
const KEYWORDS: &str = "A.D. A.M. AD AM B.C. BC CC D DAY DD DDD DY FF1 FF2 FF3 FF4 FF5 FF6 FM FX \
    HH HH12 HH24 I ID IDDD IW IY IYY IYYY J MI MM MON MONTH MS OF P.M. PM Q RM SS SSSS SSSSS TM TZ \
    TZH TZM US W WW Y Y,YYY YY YYY YYYY";
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];
/// The Julian day before 1 January 1.
const JULIAN_START: i32 = 1_721_425;

/// A part of a time, with the width to which it is padded unless `FM` is before it.
enum Field {
    Number(i64, usize),
    Name(&'static str, usize),
    /// Digits of a second's fraction, which are always padded.
    Fraction(i64, usize),
}

impl Field {
    /// A number whose sign does not count towards the width.
    fn signed(value: impl Into<i64>, digits: usize) -> Self {
        let value = value.into();
        Self::Number(value, digits + usize::from(value < 0))
    }
}

pub(super) fn timestamp(at: NaiveDateTime, format: &str) -> Result<String, EvalError> {
    let micros = at.and_utc().timestamp_micros().rem_euclid(MICROS_PER_DAY);
    write(format, "", |keyword| {
        date_field(keyword, at).or_else(|| clock_field(keyword, micros))
    })
}

pub(super) fn interval(span: Interval, format: &str) -> Result<String, EvalError> {
    write(format, " of an interval", |keyword| match keyword {
        "YYYY" => Some(Field::signed(span.months / 12, 4)),
        "MM" => Some(Field::signed(span.months % 12, 2)),
        "DD" => Some(Field::Number(span.days.into(), 2)),
        _ => clock_field(keyword, span.micros),
    })
}

fn write(
    format: &str,
    of_what: &str,
    field: impl Fn(&str) -> Option<Field>,
) -> Result<String, EvalError> {
    let pieces = pieces(format, KEYWORDS, &["TH", "th", "SP"]);
    let (mut text, mut rest) = (String::new(), &pieces[..]);
    loop {
        let is_padded = !matches!(rest, [Piece::Keyword("FM", _), ..]);
        let Some((piece, after)) = rest[usize::from(!is_padded)..].split_first() else {
            return Ok(text);
        };
        rest = after;
        let (keyword, written) = match *piece {
            Piece::Keyword(keyword, written) => (keyword, written),
            Piece::Text(next) => {
                text.push(next);
                continue;
            }
        };
        let field = field(keyword);
        let field = field.ok_or_else(|| unsupported(&format!("the pattern {written}{of_what}")))?;
        let padded = |width| if is_padded { width } else { 0 };
        text += &match field {
            Field::Number(value, width) => format!("{value:0width$}", width = padded(width)),
            Field::Fraction(value, width) => format!("{value:0width$}"),
            Field::Name(name, width) => format!("{:1$}", in_case_of(written, name), padded(width)),
        };
        if let [Piece::Keyword(suffix @ ("TH" | "th"), _), after @ ..] = rest {
            if let Field::Number(value, _) | Field::Fraction(value, _) = field {
                text += &in_case_of(suffix, ordinal_suffix(value));
            }
            rest = after;
        }
    }
}

fn in_case_of(written: &str, name: &str) -> String {
    if !written.contains(char::is_lowercase) {
        name.to_uppercase()
    } else if !written.contains(char::is_uppercase) {
        name.to_lowercase()
    } else {
        name.to_owned()
    }
}

fn ordinal_suffix(number: i64) -> &'static str {
    match (number.abs() / 10 % 10, number.abs() % 10) {
        (1, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        _ => "rd",
    }
}

fn date_field(keyword: &str, at: NaiveDateTime) -> Option<Field> {
    let number = |value: u32, width| Field::Number(value.into(), width);
    let year = |year| {
        let (year, digits) = (signed_year(year).unsigned_abs(), keyword.len());
        number(
            if digits < 4 {
                year % 10_u32.pow(digits as u32)
            } else {
                year
            },
            digits,
        )
    };
    let era = |after, before| Field::Name(if at.year() > 0 { after } else { before }, 0);
    let weekday = at.weekday().num_days_from_sunday();
    let (month, day) = (MONTHS[at.month0() as usize], DAYS[weekday as usize]);
    Some(match keyword {
        "YYYY" | "YYY" | "YY" | "Y" => year(at.year()),
        "IYYY" | "IYY" | "IY" | "I" => year(at.iso_week().year()),
        "AD" | "BC" => era("AD", "BC"),
        "A.D." | "B.C." => era("A.D.", "B.C."),
        "CC" => Field::signed(span_of(at.year(), 100), 2),
        "Q" => number(at.month0() / 3 + 1, 1),
        "MM" => number(at.month(), 2),
        "MONTH" => Field::Name(month, 9),
        "MON" => Field::Name(&month[..3], 3),
        "WW" => number(at.ordinal0() / 7 + 1, 2),
        "IW" => number(at.iso_week().week(), 2),
        "W" => number(at.day0() / 7 + 1, 1),
        "DDD" => number(at.ordinal(), 3),
        "IDDD" => number(
            at.iso_week().week0() * 7 + at.weekday().number_from_monday(),
            3,
        ),
        "DD" => number(at.day(), 2),
        "D" => number(weekday + 1, 1),
        "ID" => number(at.weekday().number_from_monday(), 1),
        "DAY" => Field::Name(day, 9),
        "DY" => Field::Name(&day[..3], 3),
        "J" => Field::signed(at.num_days_from_ce() + JULIAN_START, 1),
        _ => return None,
    })
}

fn clock_field(keyword: &str, micros: i64) -> Option<Field> {
    let seconds = micros / MICROS_PER_SECOND;
    let hour = seconds / 3600;
    let half = |early, late| Field::Name(if hour % 24 < 12 { early } else { late }, 0);
    let fraction = |digits: u32| {
        Field::Fraction(
            micros % MICROS_PER_SECOND / 10_i64.pow(6 - digits),
            digits as usize,
        )
    };
    Some(match keyword {
        "HH24" => Field::signed(hour, 2),
        "HH" | "HH12" => {
            let on_dial = if hour % 12 == 0 { 12 } else { hour % 12 };
            Field::Number(on_dial, 2 + usize::from(hour < 0))
        }
        "MI" => Field::signed(seconds / 60 % 60, 2),
        "SS" => Field::signed(seconds % 60, 2),
        "SSSS" | "SSSSS" => Field::signed(seconds, 1),
        "MS" => fraction(3),
        "US" => fraction(6),
        "AM" | "PM" => half("AM", "PM"),
        "A.M." | "P.M." => half("A.M.", "P.M."),
        _ => fraction(keyword.strip_prefix("FF")?.parse().ok()?),
    })
}
