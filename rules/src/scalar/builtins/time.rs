//! Functions of dates, timestamps and intervals. The clock reads UTC.

use chrono::{Datelike, Days, NaiveDate, NaiveDateTime, SubsecRound, Timelike, Utc};
use rust_decimal::Decimal;

use super::{Computed, overloaded, string, wrong_arguments};
use crate::scalar::DataType::{self, Date, Double, Timestamp};
use crate::scalar::calendar::{signed_year, span_of};
use crate::scalar::interval::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::scalar::{EvalError, Function, Interval, Value, Volatility};

const TEXT: DataType = DataType::TEXT;

pub(super) fn all() -> Vec<Function> {
    let field = |name, result| {
        let forms = [Date, Timestamp, DataType::Interval].map(|time| [TEXT, time, result]);
        overloaded(name, &forms.each_ref().map(|form| &form[..]), extract)
    };
    let clock = |name, result| {
        let read =
            |_: &[Value], result| Value::from(Utc::now().naive_utc().trunc_subsecs(6)).cast(result);
        overloaded(name, &[&[result]], read)
            .with_volatility(Volatility::Stable)
            .never_failing()
    };
    vec![
        field("extract", DataType::DECIMAL),
        field("date_part", Double),
        overloaded("date_trunc", &[&[TEXT, Timestamp, Timestamp]], |args, _| {
            let [_, Value::Timestamp(at)] = args else {
                return Err(wrong_arguments());
            };
            let unit = string(args, 0)?;
            truncate(&singular(unit), *at)
                .map(Value::from)
                .ok_or_else(|| no_unit(unit, Timestamp))
        }),
        overloaded(
            "age",
            &[&[Timestamp, Timestamp, DataType::Interval]],
            |args, _| match args {
                [Value::Timestamp(end), Value::Timestamp(start)] => Ok(age(*end, *start).into()),
                _ => Err(wrong_arguments()),
            },
        )
        .never_failing(),
        clock("now", Timestamp),
        clock("current_date", Date),
    ]
}

/// The difference field by field. A borrowed month has as many days as that of the earlier time.
fn age(end: NaiveDateTime, start: NaiveDateTime) -> Interval {
    if end < start {
        let back = age(start, end);
        return Interval::new(-back.months, -back.days, -back.micros);
    }
    let clock = |at: NaiveDateTime| at.and_utc().timestamp_micros().rem_euclid(MICROS_PER_DAY);
    let month = |at: NaiveDateTime| at.year() * 12 + at.month() as i32;
    let micros = clock(end) - clock(start);
    let days = end.day() as i32 - start.day() as i32 - i32::from(micros < 0);
    Interval::new(
        month(end) - month(start) - i32::from(days < 0),
        days + if days < 0 {
            start.num_days_in_month().into()
        } else {
            0
        },
        micros.rem_euclid(MICROS_PER_DAY),
    )
}

pub(in crate::scalar) fn singular(unit: &str) -> String {
    let unit = unit.to_ascii_lowercase();
    unit.strip_suffix('s').unwrap_or(&unit).to_owned()
}

fn no_unit(unit: &str, data_type: DataType) -> EvalError {
    EvalError::other(format!("{unit:?} is not a unit of {data_type}"))
}

fn extract(args: &[Value], result: DataType) -> Computed {
    let (unit, [_, time]) = (string(args, 0)?, args) else {
        return Err(wrong_arguments());
    };
    let field = match (time, time.cast(Timestamp)) {
        (Value::Interval(span), _) => interval_field(&singular(unit), *span),
        (_, Ok(Value::Timestamp(at))) => timestamp_field(&singular(unit), at),
        _ => None,
    };
    Value::Decimal(
        field
            .ok_or_else(|| no_unit(unit, time.data_type()))?
            .normalize(),
    )
    .cast(result)
}

fn timestamp_field(unit: &str, at: NaiveDateTime) -> Option<Decimal> {
    let micros = at.and_utc().timestamp_micros();
    Some(match unit {
        "millennium" => span_of(at.year(), 1000).into(),
        "century" => span_of(at.year(), 100).into(),
        "decade" => at.year().div_euclid(10).into(),
        "year" => signed_year(at.year()).into(),
        "isoyear" => signed_year(at.iso_week().year()).into(),
        "quarter" => (at.month0() / 3 + 1).into(),
        "month" => at.month().into(),
        "week" => at.iso_week().week().into(),
        "day" => at.day().into(),
        "dow" => at.weekday().num_days_from_sunday().into(),
        "isodow" => at.weekday().number_from_monday().into(),
        "doy" => at.ordinal().into(),
        "epoch" => Decimal::new(micros, 6),
        _ => return time_field(unit, micros.rem_euclid(MICROS_PER_DAY)),
    })
}

fn interval_field(unit: &str, span: Interval) -> Option<Decimal> {
    let (years, months) = (i64::from(span.months / 12), i64::from(span.months % 12));
    Some(match unit {
        "year" => years.into(),
        "month" => months.into(),
        "day" => span.days.into(),
        // A year has 365.25 days here.
        "epoch" => {
            let seconds = years * 31_557_600 + (months * 30 + i64::from(span.days)) * 86_400;
            Decimal::from(seconds) + Decimal::new(span.micros, 6)
        }
        _ => return time_field(unit, span.micros),
    })
}

fn time_field(unit: &str, micros: i64) -> Option<Decimal> {
    let minute = 60 * MICROS_PER_SECOND;
    Some(match unit {
        "hour" => (micros / minute / 60).into(),
        "minute" => (micros / minute % 60).into(),
        "second" => Decimal::new(micros % minute, 6),
        "millisecond" => Decimal::new(micros % minute, 3),
        "microsecond" => (micros % minute).into(),
        _ => return None,
    })
}

pub(in crate::scalar) fn truncate(unit: &str, at: NaiveDateTime) -> Option<NaiveDateTime> {
    let first_of = |month| NaiveDate::from_ymd_opt(at.year(), month, 1);
    let day = match unit {
        "year" => first_of(1)?,
        "quarter" => first_of(at.month0() / 3 * 3 + 1)?,
        "month" => first_of(at.month())?,
        "week" => at
            .date()
            .checked_sub_days(Days::new(at.weekday().num_days_from_monday().into()))?,
        "day" => at.date(),
        "hour" => return at.date().and_hms_opt(at.hour(), 0, 0),
        "minute" => return at.date().and_hms_opt(at.hour(), at.minute(), 0),
        "second" => return Some(at.trunc_subsecs(0)),
        _ => return None,
    };
    day.and_hms_opt(0, 0, 0)
}
