//! Arithmetic on values.

use chrono::{Months, NaiveDateTime, TimeDelta};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::ArithmeticOp::{self, Add, Divide, Multiply, Remainder, Subtract};
use super::interval::MICROS_PER_DAY;
use super::{DataType, EvalError, Interval, Value, cast};

const SECONDS_PER_DAY: f64 = 86_400.0;

impl ArithmeticOp {
    /// Computes `left op right`, for an expression of the type `result`.
    pub fn apply(self, left: &Value, right: &Value, result: DataType) -> Result<Value, EvalError> {
        if left.is_null() || right.is_null() {
            return Ok(Value::Null);
        }
        if matches!(self, Divide | Remainder) && right.to_f64() == Some(0.0) {
            return Err(EvalError::DivisionByZero);
        }
        let value = match (self, left, right) {
            (_, Value::Int(a), Value::Int(b)) => {
                return cast::integer(self.integers(*a, *b), result);
            }
            (_, Value::Decimal(a), Value::Decimal(b)) => self.decimals(*a, *b).map(Value::Decimal),
            (_, Value::Double(a), Value::Double(b)) => self.doubles(*a, *b).map(Value::Double),
            (Subtract, Value::Date(a), Value::Date(b)) => Some((*a - *b).num_days().into()),
            (Subtract, Value::Timestamp(a), Value::Timestamp(b)) => between(*b, *a).map(Into::into),
            (Subtract, _, _) => return Add.apply(left, &right.negate(DataType::BigInt)?, result),
            (Add, Value::Date(date), Value::Int(days))
            | (Add, Value::Int(days), Value::Date(date)) => {
                let days = TimeDelta::try_days(*days);
                days.and_then(|days| date.checked_add_signed(days))
                    .map(Value::Date)
            }
            (Add, Value::Timestamp(at), Value::Interval(by))
            | (Add, Value::Interval(by), Value::Timestamp(at)) => shift(*at, *by).map(Into::into),
            (Add, Value::Interval(a), Value::Interval(b)) => add_intervals(*a, *b).map(Into::into),
            (Multiply | Divide, Value::Interval(span), Value::Double(by))
            | (Multiply, Value::Double(by), Value::Interval(span)) => {
                self.scale(*span, *by).map(Into::into)
            }
            _ => {
                let (left, right, op) = (left.data_type(), right.data_type(), self.symbol());
                return Err(EvalError::other(format!(
                    "{left} {op} {right} is not defined"
                )));
            }
        };
        value.ok_or(EvalError::Overflow(result))
    }

    fn integers(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Add => a.checked_add(b),
            Subtract => a.checked_sub(b),
            Multiply => a.checked_mul(b),
            Divide => a.checked_div(b),
            Remainder => Some(a.wrapping_rem(b)),
        }
    }

    fn decimals(self, a: Decimal, b: Decimal) -> Option<Decimal> {
        let (value, scale) = match self {
            Add => (a.checked_add(b)?, a.scale().max(b.scale())),
            Subtract => (a.checked_sub(b)?, a.scale().max(b.scale())),
            Multiply => (a.checked_mul(b)?, a.scale() + b.scale()),
            Divide => (a.checked_div(b)?, quotient_scale(a, b)),
            Remainder => (a.checked_rem(b)?, a.scale().max(b.scale())),
        };
        Some(if value.scale() == scale {
            value
        } else {
            cast::round(value, scale)
        })
    }

    fn doubles(self, a: f64, b: f64) -> Option<f64> {
        let value = match self {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            Remainder => a % b,
        };
        (value.is_finite() || !a.is_finite() || !b.is_finite()).then_some(value)
    }

    /// A fraction of a month goes to the days, and one of a day to the time. PostgreSQL rounds the
    /// former to millionths of a day, which makes a third of a month ten days exactly.
    fn scale(self, span: Interval, by: f64) -> Option<Interval> {
        let part = |count: f64| self.doubles(count, by);
        let (months, days) = (part(span.months.into())?, part(span.days.into())?);
        let to_millionths = |count: f64| (count * 1e6).round_ties_even() / 1e6;
        let days_of_month = to_millionths(months.fract() * 30.0);
        let seconds = to_millionths((days.fract() + days_of_month.fract()) * SECONDS_PER_DAY);
        let carried = (seconds / SECONDS_PER_DAY).trunc();
        let micros = part(span.micros as f64)? + (seconds - carried * SECONDS_PER_DAY) * 1e6;
        Some(Interval::new(
            months.to_i32()?,
            (days.trunc() + days_of_month.trunc() + carried).to_i32()?,
            micros.round_ties_even().to_i64()?,
        ))
    }
}

/// The scale that PostgreSQL gives a quotient: enough for 16 significant digits, judging by the
/// operands' leading digits in base 10,000.
fn quotient_scale(dividend: Decimal, divisor: Decimal) -> u32 {
    let leading = |value: Decimal| {
        let (digits, scale) = (value.mantissa().unsigned_abs(), value.scale().cast_signed());
        let Some(log) = digits.checked_ilog10() else {
            return (0, 0);
        };
        let weight = (log.cast_signed() - scale).div_euclid(4);
        let below = scale + 4 * weight;
        let power = 10_u128.pow(below.unsigned_abs());
        (
            weight,
            if below >= 0 {
                digits / power
            } else {
                digits * power
            },
        )
    };
    let ((top_weight, top), (bottom_weight, bottom)) = (leading(dividend), leading(divisor));
    let weight = top_weight - bottom_weight - i32::from(top <= bottom);
    u32::try_from(16 - 4 * weight)
        .unwrap_or(0)
        .max(dividend.scale())
        .max(divisor.scale())
}

fn shift(at: NaiveDateTime, by: Interval) -> Option<NaiveDateTime> {
    let months = Months::new(by.months.unsigned_abs());
    let at = if by.months < 0 {
        at.checked_sub_months(months)
    } else {
        at.checked_add_months(months)
    };
    at?.checked_add_signed(TimeDelta::days(by.days.into()) + TimeDelta::microseconds(by.micros))
}

fn between(from: NaiveDateTime, to: NaiveDateTime) -> Option<Interval> {
    let micros = (to - from).num_microseconds()?;
    Some(Interval::new(
        0,
        (micros / MICROS_PER_DAY).try_into().ok()?,
        micros % MICROS_PER_DAY,
    ))
}

fn add_intervals(a: Interval, b: Interval) -> Option<Interval> {
    let (months, days) = (a.months.checked_add(b.months)?, a.days.checked_add(b.days)?);
    Some(Interval::new(months, days, a.micros.checked_add(b.micros)?))
}

fn negate_interval(span: Interval) -> Option<Interval> {
    let (months, days) = (span.months.checked_neg()?, span.days.checked_neg()?);
    Some(Interval::new(months, days, span.micros.checked_neg()?))
}

impl Value {
    /// Computes `-self`, for an expression of the type `result`.
    pub(super) fn negate(&self, result: DataType) -> Result<Self, EvalError> {
        match self {
            Self::Null => Ok(Self::Null),
            Self::Int(value) => cast::integer(value.checked_neg(), result),
            Self::Decimal(value) => Ok(Self::Decimal(-*value)),
            Self::Double(value) => Ok(Self::Double(-value)),
            Self::Interval(span) => negate_interval(*span)
                .map(Self::Interval)
                .ok_or(EvalError::Overflow(DataType::Interval)),
            _ => Err(EvalError::other(format!("cannot negate {}", self.as_sql()))),
        }
    }
}
