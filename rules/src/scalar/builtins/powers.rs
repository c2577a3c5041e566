//! Powers, roots and logarithms. As in PostgreSQL, those of decimals are decimals.

use rust_decimal::prelude::{FromPrimitive, ToPrimitive};
use rust_decimal::{Decimal, MathematicalOps};
use smallvec::SmallVec;

use super::math::finite;
use super::{Computed, overloaded, wrong_arguments};
use crate::scalar::DataType::{self, BigInt, Double};
use crate::scalar::{EvalError, Function, Value};

const DECIMAL: DataType = DataType::DECIMAL;
const ONE_NUMBER: [&[DataType]; 3] = [&[BigInt, Double], &[DECIMAL; 2], &[Double; 2]];
const TWO_NUMBERS: [&[DataType]; 3] = [&[BigInt, BigInt, Double], &[DECIMAL; 3], &[Double; 3]];
/// The least number of significant digits in a result that may have no end.
const DIGITS: u32 = 17;

pub(super) fn all() -> Vec<Function> {
    let logarithms = [ONE_NUMBER, TWO_NUMBERS].concat();
    vec![
        overloaded(
            "power",
            &TWO_NUMBERS,
            |args, _| match &normalized(args)[..] {
                [Value::Decimal(base), Value::Decimal(exponent)] => power(*base, *exponent),
                _ => of_two_doubles("power", args, f64::powf),
            },
        ),
        overloaded("sqrt", &ONE_NUMBER, |args, _| match &normalized(args)[..] {
            [Value::Decimal(value)] => rounded("sqrt", *value, square_root(*value)),
            _ => finite("sqrt", &doubles(args)?, f64::sqrt),
        }),
        overloaded("ln", &ONE_NUMBER, |args, _| match &normalized(args)[..] {
            [Value::Decimal(value)] => rounded("ln", *value, value.checked_ln()),
            _ => finite("ln", &doubles(args)?, f64::ln),
        }),
        overloaded("log", &logarithms, |args, _| match &normalized(args)[..] {
            [Value::Decimal(value)] => logarithm(Decimal::TEN, *value),
            [Value::Decimal(base), Value::Decimal(value)] => logarithm(*base, *value),
            [_] => finite("log", &doubles(args)?, f64::log10),
            _ => of_two_doubles("log", args, |base, value| value.log10() / base.log10()),
        }),
    ]
}

/// Without trailing zeros, so that equal arguments give equal results.
fn normalized(args: &[Value]) -> SmallVec<[Value; 2]> {
    let normalized = |arg: &Value| match arg {
        Value::Decimal(value) => value.normalize().into(),
        other => other.clone(),
    };
    args.iter().map(normalized).collect()
}

fn doubles(args: &[Value]) -> Result<SmallVec<[Value; 2]>, EvalError> {
    args.iter().map(|arg| arg.cast(Double)).collect()
}

fn of_two_doubles(name: &str, args: &[Value], function: fn(f64, f64) -> f64) -> Computed {
    let args = doubles(args)?;
    let [_, Value::Double(second)] = args[..] else {
        return Err(wrong_arguments());
    };
    finite(name, &args, |first| function(first, second))
}

fn power(base: Decimal, exponent: Decimal) -> Computed {
    let is_whole = exponent.is_integer();
    if (base.is_zero() && exponent < Decimal::ZERO) || (base < Decimal::ZERO && !is_whole) {
        return rounded("power", base, None);
    }
    let is_tiny = || {
        let doubles = base.to_f64().zip(exponent.to_f64());
        doubles.is_some_and(|(base, exponent)| base.powf(exponent).abs() < 1e-28)
    };
    match base.checked_powd(exponent) {
        Some(result) if is_whole => Ok(result.normalize().into()),
        Some(result) => rounded("power", base, Some(result)),
        None if is_tiny() => Ok(Decimal::ZERO.into()),
        None => Err(EvalError::other(format!(
            "{base} to the power of {exponent} is out of range for DECIMAL; cast it to DOUBLE PRECISION"
        ))),
    }
}

fn logarithm(base: Decimal, value: Decimal) -> Computed {
    let both = value.checked_ln().zip(base.checked_ln());
    rounded("log", value, both.and_then(|(a, b)| a.checked_div(b)))
}

/// Two of Newton's steps from the double's root. rust_decimal's own panics where they never settle.
pub(in crate::scalar) fn square_root(value: Decimal) -> Option<Decimal> {
    if value.is_zero() {
        return Some(Decimal::ZERO);
    }
    let step = |root: Decimal| Some(root.checked_add(value.checked_div(root)?)? / Decimal::TWO);
    step(step(Decimal::from_f64(value.to_f64()?.sqrt())?)?)
}

/// Drops the last digits, which are noise, so that the root of 1.21 is 1.1.
fn rounded(name: &str, argument: Decimal, result: Option<Decimal>) -> Computed {
    let undefined = || format!("{name} is undefined or out of range for {argument}");
    let result = result.ok_or_else(|| EvalError::other(undefined()))?;
    let digits = result.mantissa().unsigned_abs().checked_ilog10();
    let noise = digits.map_or(0, |log| (log + 1).saturating_sub(DIGITS));
    let scale = result.scale().saturating_sub(noise).max(argument.scale());
    Ok(result.round_dp(scale).normalize().into())
}
