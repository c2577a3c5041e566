//! `TIMESTAMP WITH TIME ZONE`, in a session whose zone is UTC.

use std::fmt;

use super::{Computed, exactly, text, wrong_arguments};
use crate::scalar::DataType::{self, Date, Double, Interval, Timestamp};
use crate::scalar::{
    ArithmeticOp, Conversion, CustomValue, EvalError, Function, Functions, NaiveDateTime,
    Signature, Value,
};

const ZONED: DataType = DataType::of::<TimestampTz>();
const TEXT: DataType = DataType::TEXT;

/// A value of the type `TIMESTAMPTZ`: a moment, as the time in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimestampTz(pub NaiveDateTime);

impl CustomValue for TimestampTz {
    const NAME: &str = "TIMESTAMPTZ";
    const IS_IDENTITY: bool = true;
    const CONVERSIONS: &[Conversion] = &[
        Conversion::implicit(Timestamp, ZONED, |at| Ok(zoned(at.clone()))),
        Conversion::implicit(Date, ZONED, |day| day.cast(Timestamp).map(zoned)),
        Conversion::explicit(ZONED, Timestamp, |at| Ok(local(at))),
        Conversion::explicit(ZONED, Date, |at| local(at).cast(Date)),
    ];

    fn parse(text: &str) -> Result<Self, EvalError> {
        match Value::parse_in_utc(text) {
            Ok(Value::Timestamp(at)) => Ok(Self(at)),
            _ => Err(EvalError::syntax(text, ZONED)),
        }
    }

    fn to_f64(&self) -> Option<f64> {
        Value::from(self.0).to_f64()
    }
}

impl fmt::Display for TimestampTz {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let local = Value::from(self.0).to_string();
        match local.strip_suffix(" BC") {
            Some(local) => write!(f, "{local}+00 BC"),
            None => write!(f, "{local}+00"),
        }
    }
}

/// Gives a timestamp its zone, and leaves any other value alone.
fn zoned(value: Value) -> Value {
    match value {
        Value::Timestamp(at) => TimestampTz(at).into(),
        other => other,
    }
}

/// The reverse of [`zoned`].
fn local(value: &Value) -> Value {
    match value {
        Value::Custom(_) if let Ok(TimestampTz(at)) = value.downcast() => (*at).into(),
        other => other.clone(),
    }
}

pub(super) fn register(functions: &mut Functions) {
    functions.add_type::<TimestampTz>();
    let form = |left, right, result| Signature::new([left, right], result);
    let sums = [form(ZONED, Interval, ZONED), form(Interval, ZONED, ZONED)];
    let differences = [form(ZONED, ZONED, Interval), form(ZONED, Interval, ZONED)];
    for (op, forms) in [
        (ArithmeticOp::Add, sums),
        (ArithmeticOp::Subtract, differences),
    ] {
        functions.add_overload(Function::new(op.symbol(), forms, move |args| {
            let [left, right] = exactly(args)?;
            op.apply(&local(left), &local(right), Timestamp).map(zoned)
        }));
    }
    for (name, left, right, result) in [
        ("extract", TEXT, ZONED, DataType::DECIMAL),
        ("date_part", TEXT, ZONED, Double),
        ("date_trunc", TEXT, ZONED, ZONED),
        ("to_char", ZONED, TEXT, TEXT),
        ("age", ZONED, ZONED, Interval),
    ] {
        let plain = functions.scalar(name).expect("it is built in").clone();
        let plain_result = if result == ZONED { Timestamp } else { result };
        let body = move |args: &[Value]| {
            let args = exactly::<2>(args)?.each_ref().map(local);
            plain.invoke(&args, plain_result).map(zoned)
        };
        functions.add_overload(Function::new(name, [form(left, right, result)], body));
    }
    // A date converts to either. PostgreSQL then prefers the one with a zone.
    for (from, to) in [(ZONED, Timestamp), (Timestamp, ZONED)] {
        functions.add_overload(Function::new("timezone", [form(TEXT, from, to)], at_zone));
    }
}

fn at_zone(args: &[Value]) -> Computed {
    let [zone, at] = exactly(args)?;
    let zone = text(zone)?;
    if !matches!(&*zone.to_lowercase(), "utc" | "gmt" | "z" | "etc/utc") {
        return Err(EvalError::other(format!(
            "the time zone {zone:?} is not supported; only UTC is"
        )));
    }
    match at {
        Value::Timestamp(_) => Ok(zoned(at.clone())),
        Value::Custom(_) => Ok(local(at)),
        _ => Err(wrong_arguments()),
    }
}
