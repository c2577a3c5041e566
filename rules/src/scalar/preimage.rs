//! The times that a function which keeps their order takes to one value.

use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use super::builtins::{singular, truncate};
use super::{DataType, Expr, ExprKind, Functions, Value};

/// If `expr` truncates a date or a timestamp, or takes its year: that time, the least for which `expr`
/// is at least `value`, and the least for which it is greater.
pub(crate) fn preimage(expr: &Expr, value: &Value) -> Option<(Expr, Expr, Expr)> {
    let (time, (low, high)) = match (expr.kind(), expr.inputs(), value) {
        (ExprKind::Cast, [time], Value::Date(day)) if time.data_type() == DataType::Timestamp => {
            (time, truncated_to("day", midnight(*day))?)
        }
        (ExprKind::Call(function), [unit, time], _)
            if Functions::builtin().scalar(function.name()) == Some(function) =>
        {
            let unit = singular(unit.as_literal()?.as_text()?);
            match (function.name(), value) {
                ("date_trunc", Value::Timestamp(at)) => (time, truncated_to(&unit, *at)?),
                ("extract" | "date_part", _) if unit == "year" => (time, in_year(value)?),
                _ => return None,
            }
        }
        _ => return None,
    };
    // Other years have no literal that every engine reads.
    let bound = |at: NaiveDateTime| match time.data_type() {
        _ if !(1..=9999).contains(&at.year()) => None,
        DataType::Timestamp => Some(Expr::literal(at)),
        DataType::Date => Some(Expr::literal(at.date())),
        _ => None,
    };
    Some((time.clone(), bound(low)?, bound(high)?))
}

fn midnight(day: NaiveDate) -> NaiveDateTime {
    day.and_time(NaiveTime::MIN)
}

fn truncated_to(unit: &str, at: NaiveDateTime) -> Option<(NaiveDateTime, NaiveDateTime)> {
    let start = truncate(unit, at)?;
    let after_months = |months| start.checked_add_months(Months::new(months));
    let after_seconds = |seconds| start.checked_add_signed(TimeDelta::seconds(seconds));
    let next = match unit {
        "year" => after_months(12),
        "quarter" => after_months(3),
        "month" => after_months(1),
        "week" => after_seconds(7 * 86_400),
        "day" => after_seconds(86_400),
        "hour" => after_seconds(3600),
        "minute" => after_seconds(60),
        "second" => after_seconds(1),
        _ => None,
    }?;
    Some((if start == at { start } else { next }, next))
}

fn in_year(value: &Value) -> Option<(NaiveDateTime, NaiveDateTime)> {
    let whole = value.cast(DataType::SmallInt).ok()?;
    (whole.cast(value.data_type().base()).ok()? == *value).then_some(())?;
    let first = NaiveDate::from_ymd_opt(whole.as_int()?.try_into().ok()?, 1, 1)?;
    truncated_to("year", midnight(first))
}
