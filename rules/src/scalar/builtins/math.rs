//! Functions of numbers.

use rust_decimal::prelude::{Signed, ToPrimitive};
use rust_decimal::{Decimal, MathematicalOps};

use super::{Body, Computed, int, overloaded, wrong_arguments};
use crate::scalar::DataType::{self, BigInt, Double, Integer, SmallInt};
use crate::scalar::{ArithmeticOp, EvalError, Function, Value, Volatility, cast};

const DECIMAL: DataType = DataType::DECIMAL;
const ANY_NUMBER: &[&[DataType]] = &[
    &[SmallInt; 2],
    &[Integer; 2],
    &[BigInt; 2],
    &[DECIMAL; 2],
    &[Double; 2],
];
const TWO_NUMBERS: &[&[DataType]] = &[
    &[SmallInt; 3],
    &[Integer; 3],
    &[BigInt; 3],
    &[DECIMAL; 3],
    &[Double; 3],
];
/// PostgreSQL takes an integer as a double here. A decimal loses no digits.
const FRACTION: &[&[DataType]] = &[&[DECIMAL; 2], &[Double; 2]];
const TO_PLACES: &[&[DataType]] = &[
    &[DECIMAL; 2],
    &[Double; 2],
    &[DECIMAL, BigInt, DECIMAL],
    &[Double, BigInt, Double],
];

pub(super) fn all() -> Vec<Function> {
    let real = |name, body: Body| overloaded(name, &[&[Double; 2]], body);
    vec![
        overloaded("abs", ANY_NUMBER, |args, result| match args {
            [Value::Int(value)] => cast::integer(value.checked_abs(), result),
            _ => either(args, |value| value.abs(), f64::abs),
        }),
        overloaded("sign", FRACTION, |args, _| {
            either(
                args,
                |value| value.signum(),
                |value| f64::from(value > 0.0) - f64::from(value < 0.0),
            )
        })
        .never_failing(),
        overloaded("floor", FRACTION, |args, _| {
            either(args, |value| value.floor(), f64::floor)
        }),
        overloaded("ceil", FRACTION, |args, _| {
            either(args, |value| value.ceil(), f64::ceil)
        }),
        overloaded("round", TO_PLACES, |args, _| {
            to_places(args, cast::round, f64::round_ties_even)
        }),
        overloaded("trunc", TO_PLACES, |args, _| {
            to_places(
                args,
                |value, scale| value.trunc_with_scale(scale),
                f64::trunc,
            )
        }),
        overloaded("mod", TWO_NUMBERS, |args, result| match args {
            [a, b] => ArithmeticOp::Remainder.apply(a, b, result),
            _ => Err(wrong_arguments()),
        }),
        real("exp", |args, _| finite("exp", args, f64::exp)),
        real("sin", |args, _| finite("sin", args, f64::sin)),
        real("cos", |args, _| finite("cos", args, f64::cos)),
        real("tan", |args, _| finite("tan", args, f64::tan)),
        overloaded("pi", &[&[Double]], |_, _| Ok(std::f64::consts::PI.into())).never_failing(),
        overloaded("random", &[&[Double]], |_, _| Ok(fastrand::f64().into()))
            .with_volatility(Volatility::Volatile)
            .never_failing(),
    ]
}

fn either(args: &[Value], exact: fn(Decimal) -> Decimal, inexact: fn(f64) -> f64) -> Computed {
    match args {
        [Value::Decimal(value)] => Ok(exact(*value).into()),
        [Value::Double(value)] => Ok(inexact(*value).into()),
        _ => Err(wrong_arguments()),
    }
}

/// Rounds to so many places after the point, or before it if they are negative.
fn to_places(
    args: &[Value],
    exact: fn(Decimal, u32) -> Decimal,
    inexact: fn(f64) -> f64,
) -> Computed {
    let places = if args.len() == 1 { 0 } else { int(args, 1)? };
    match args.first() {
        Some(Value::Decimal(value)) if places >= 0 => Ok(exact(
            *value,
            places.to_u32().unwrap_or(u32::MAX).min(Decimal::MAX_SCALE),
        )
        .into()),
        Some(Value::Decimal(value)) => {
            let Some(unit) = Decimal::TEN.checked_powu(places.unsigned_abs()) else {
                return Ok(Decimal::ZERO.into());
            };
            let rounded = exact(value / unit, 0).checked_mul(unit);
            rounded
                .map(Value::Decimal)
                .ok_or(EvalError::Overflow(DECIMAL))
        }
        Some(Value::Double(value)) => {
            let factor = 10_f64.powf(places.clamp(-300, 300) as f64);
            let rounded = inexact(value * factor) / factor;
            Ok(if rounded.is_finite() { rounded } else { *value }.into())
        }
        _ => Err(wrong_arguments()),
    }
}

/// A function of the first argument, which must be finite for finite arguments.
pub(super) fn finite(name: &str, args: &[Value], function: impl Fn(f64) -> f64) -> Computed {
    let Some(Value::Double(first)) = args.first() else {
        return Err(wrong_arguments());
    };
    let result = function(*first);
    if !result.is_finite() && args.iter().filter_map(Value::to_f64).all(f64::is_finite) {
        return Err(EvalError::other(format!(
            "{name} is undefined or out of range for {first}"
        )));
    }
    Ok(result.into())
}
