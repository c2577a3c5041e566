//! Values.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::{AnyValue, DataType, Interval, array, calendar};

/// A SQL value. Integers of every width are `Int`; an expression's type says when they overflow.
///
/// Equality, order and hash are those of `GROUP BY` and `ORDER BY`: NULL equals NULL and is
/// greatest, NaN equals NaN, and `1.0` equals `1.00`. Values of different variants are never equal.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Value {
    /// The NULL of any type.
    #[default]
    Null,
    /// A boolean.
    Boolean(bool),
    /// An integer.
    Int(i64),
    /// An exact number.
    Decimal(Decimal),
    /// A floating-point number.
    Double(f64),
    /// A string.
    Text(Arc<str>),
    /// A day.
    Date(NaiveDate),
    /// A day and a time.
    Timestamp(NaiveDateTime),
    /// A span of time.
    Interval(Interval),
    /// The elements of an array.
    Array(Arc<[Value]>),
    /// A value of a [custom](super::CustomValue) type.
    Custom(AnyValue),
}

const _: () = assert!(size_of::<Value>() <= 24);

impl Value {
    /// Whether this is NULL.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The boolean, if this is one.
    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Boolean(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    /// The integer, if this is one.
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    /// The string, if this is one.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(value) = self {
            Some(value)
        } else {
            None
        }
    }

    /// The value's place on a number line, for estimates. Days are the unit of time.
    pub fn to_f64(&self) -> Option<f64> {
        let day = |date: NaiveDate| f64::from(date.num_days_from_ce());
        match self {
            Self::Null | Self::Text(_) | Self::Array(_) => None,
            Self::Custom(value) => value.to_f64(),
            Self::Boolean(value) => Some(f64::from(*value)),
            Self::Int(value) => Some(*value as f64),
            Self::Decimal(value) => value.to_f64(),
            Self::Double(value) => Some(*value),
            Self::Date(date) => Some(day(*date)),
            Self::Timestamp(at) => {
                Some(day(at.date()) + f64::from(at.num_seconds_from_midnight()) / 86_400.0)
            }
            Self::Interval(span) => Some(span.total_micros() as f64 / 86_400e6),
        }
    }

    /// The type that the value has as a literal. An integer is `INTEGER` if it fits.
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Boolean(_) => DataType::Boolean,
            Self::Int(value) if i32::try_from(*value).is_ok() => DataType::Integer,
            Self::Int(_) => DataType::BigInt,
            Self::Decimal(_) => DataType::DECIMAL,
            Self::Double(_) => DataType::Double,
            Self::Text(_) => DataType::TEXT,
            Self::Date(_) => DataType::Date,
            Self::Timestamp(_) => DataType::Timestamp,
            Self::Interval(_) => DataType::Interval,
            Self::Array(elements) => array::type_of(elements),
            Self::Custom(value) => DataType::Custom(value.custom_type()),
        }
    }

    /// Whether nothing tells the values apart, as printing tells `1.0` from `1.00`.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Decimal(a), Self::Decimal(b)) => a == b && a.scale() == b.scale(),
            (Self::Double(a), Self::Double(b)) => a.to_bits() == b.to_bits(),
            (Self::Interval(a), Self::Interval(b)) => {
                a == b && (a.months, a.days) == (b.months, b.days)
            }
            (Self::Array(a), Self::Array(b)) => {
                a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.is_identical(b))
            }
            (Self::Custom(a), Self::Custom(b)) => {
                self == other && (a.is_identity() || a.to_string() == b.to_string())
            }
            _ => self == other,
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Boolean(_) => 0,
            Self::Int(_) => 1,
            Self::Decimal(_) => 2,
            Self::Double(_) => 3,
            Self::Text(_) => 4,
            Self::Date(_) => 5,
            Self::Timestamp(_) => 6,
            Self::Interval(_) => 7,
            Self::Array(_) => 8,
            Self::Custom(_) => 9,
            Self::Null => 10,
        }
    }

    /// Apart from `cmp`, which could not be inlined if it were recursive.
    #[inline(never)]
    fn cmp_others(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Array(a), Self::Array(b)) => a.cmp(b),
            (Self::Custom(a), Self::Custom(b)) => a.compare(b),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

/// One zero and one NaN, which is greater than every number.
fn canonical(value: f64) -> f64 {
    if value.is_nan() {
        f64::NAN.abs()
    } else {
        value + 0.0
    }
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Decimal(a), Self::Decimal(b)) => a.cmp(b),
            (Self::Double(a), Self::Double(b)) => canonical(*a).total_cmp(&canonical(*b)),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Date(a), Self::Date(b)) => a.cmp(b),
            (Self::Timestamp(a), Self::Timestamp(b)) => a.cmp(b),
            (Self::Interval(a), Self::Interval(b)) => a.cmp(b),
            _ => self.cmp_others(other),
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => state.write_u8(0x9d),
            Self::Boolean(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::Decimal(value) => value.hash(state),
            Self::Double(value) => canonical(*value).to_bits().hash(state),
            Self::Text(value) => value.hash(state),
            Self::Date(value) => value.hash(state),
            Self::Timestamp(value) => value.hash(state),
            Self::Interval(value) => value.hash(state),
            Self::Array(elements) => elements.hash(state),
            Self::Custom(value) => value.feed(state),
        }
    }
}

/// The value as `CAST(value AS VARCHAR)` spells it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Decimal(value) if value.is_zero() => write!(f, "{}", value.abs()),
            Self::Decimal(value) => write!(f, "{value}"),
            Self::Double(value) => write_double(f, *value),
            Self::Text(value) => f.write_str(value),
            Self::Date(date) => calendar::write(f, *date, None),
            Self::Timestamp(at) => calendar::write(f, at.date(), Some(at.time())),
            Self::Interval(value) => write!(f, "{value}"),
            Self::Array(elements) => array::write(f, elements),
            Self::Custom(value) => write!(f, "{value}"),
        }
    }
}

fn write_double(f: &mut fmt::Formatter<'_>, value: f64) -> fmt::Result {
    if value.is_infinite() {
        return f.write_str(if value < 0.0 { "-Infinity" } else { "Infinity" });
    }
    if value.is_nan() || value == 0.0 || (1e-4..1e15).contains(&value.abs()) {
        return write!(f, "{value}");
    }
    let scientific = format!("{value:e}");
    let (digits, exponent) = scientific.split_once('e').ok_or(fmt::Error)?;
    write!(
        f,
        "{digits}e{:+03}",
        exponent.parse::<i32>().map_err(|_| fmt::Error)?
    )
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(
    bool => Boolean, i32 => Int, i64 => Int, Decimal => Decimal, f64 => Double, &str => Text,
    String => Text, NaiveDate => Date, NaiveDateTime => Timestamp, Interval => Interval
);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
