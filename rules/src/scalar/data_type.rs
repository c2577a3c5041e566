//! The types of values.

use std::fmt;
use std::ops::RangeInclusive;

use super::{ArrayType, Conversion, CustomType};

/// The digits of a `DECIMAL(precision, scale)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DecimalSize {
    /// The number of digits in all.
    pub precision: u8,
    /// The number of digits after the point.
    pub scale: u8,
}

/// The type of a column or an expression. Every type holds NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataType {
    /// The type of a bare `NULL`, which converts to any other.
    Null,
    /// True or false.
    Boolean,
    /// A 16-bit integer.
    SmallInt,
    /// A 32-bit integer.
    Integer,
    /// A 64-bit integer.
    BigInt,
    /// An exact number of up to 28 digits.
    Decimal(Option<DecimalSize>),
    /// A 64-bit floating-point number.
    Double,
    /// A string of at most so many characters. It is never padded.
    Text(Option<u32>),
    /// A day.
    Date,
    /// A day and a time, to the microsecond, without a zone.
    Timestamp,
    /// Months, days and microseconds.
    Interval,
    /// A type that only a host engine understands, under a number of its choosing.
    Opaque(u32),
    /// An array of one dimension. [`DataType::array`] makes one.
    Array(ArrayType),
    /// A type that a [`CustomValue`](super::CustomValue) defines. [`DataType::of`] makes one.
    Custom(CustomType),
}

impl DataType {
    /// A decimal of any size.
    pub const DECIMAL: Self = Self::Decimal(None);
    /// A string of any length.
    pub const TEXT: Self = Self::Text(None);

    /// `DECIMAL(precision, scale)`.
    pub const fn decimal(precision: u8, scale: u8) -> Self {
        Self::Decimal(Some(DecimalSize { precision, scale }))
    }

    /// The type without its length, precision or scale.
    pub fn base(self) -> Self {
        match self {
            Self::Decimal(_) => Self::DECIMAL,
            Self::Text(_) => Self::TEXT,
            Self::Array(array) => array.element().base().array(),
            other => other,
        }
    }

    /// The values of an integer type.
    pub fn integer_range(self) -> Option<RangeInclusive<i64>> {
        match self {
            Self::SmallInt => Some(i16::MIN.into()..=i16::MAX.into()),
            Self::Integer => Some(i32::MIN.into()..=i32::MAX.into()),
            Self::BigInt => Some(i64::MIN..=i64::MAX),
            _ => None,
        }
    }

    /// Whether this is an integer of any width.
    pub fn is_integer(self) -> bool {
        self.integer_range().is_some()
    }

    /// Whether this is an integer, a decimal or a double.
    pub fn is_numeric(self) -> bool {
        self.numeric_rank().is_some()
    }

    /// Whether this is a string of any length.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text(_))
    }

    /// Whether this is an array or a custom type, whose operators are all
    /// [overloads](super::Functions::add_overload).
    pub fn is_extension(self) -> bool {
        matches!(self, Self::Array(_) | Self::Custom(_))
    }

    /// The type to which both convert implicitly, if there is one.
    pub fn common(self, other: Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self),
            (Self::Null, typed) | (typed, Self::Null) => Some(typed),
            (Self::Text(_), Self::Text(_)) => Some(Self::TEXT),
            (Self::Date, Self::Timestamp) | (Self::Timestamp, Self::Date) => Some(Self::Timestamp),
            (Self::Array(a), Self::Array(b)) => a.element().common(b.element()).map(Self::array),
            (Self::Custom(_), _) | (_, Self::Custom(_)) => {
                let target = |from, to| Conversion::is_implicit(from, to).then_some(to);
                target(self, other.base()).or_else(|| target(other, self.base()))
            }
            _ if self.numeric_rank()? >= other.numeric_rank()? => Some(self.base()),
            _ => Some(other.base()),
        }
    }

    /// Whether every value of `other` is, unchanged, a value of this type.
    pub fn includes(self, other: Self) -> bool {
        self == other
            || self == other.base()
            || other == Self::Null
            || (self.is_integer() && other.is_integer() && self.common(other) == Some(self))
            || matches!((self, other), (Self::Array(a), Self::Array(b)) if a.element().includes(b.element()))
    }

    fn numeric_rank(self) -> Option<u8> {
        match self {
            Self::SmallInt => Some(0),
            Self::Integer => Some(1),
            Self::BigInt => Some(2),
            Self::Decimal(_) => Some(3),
            Self::Double => Some(4),
            _ => None,
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "NULL",
            Self::Boolean => "BOOLEAN",
            Self::SmallInt => "SMALLINT",
            Self::Integer => "INTEGER",
            Self::BigInt => "BIGINT",
            Self::Decimal(None) => "DECIMAL",
            Self::Decimal(Some(size)) => {
                return write!(f, "DECIMAL({}, {})", size.precision, size.scale);
            }
            Self::Double => "DOUBLE PRECISION",
            Self::Text(None) => "VARCHAR",
            Self::Text(Some(length)) => return write!(f, "VARCHAR({length})"),
            Self::Date => "DATE",
            Self::Timestamp => "TIMESTAMP",
            Self::Interval => "INTERVAL",
            Self::Opaque(number) => return write!(f, "OPAQUE({number})"),
            Self::Array(array) => return write!(f, "{}[]", array.element()),
            Self::Custom(custom) => custom.name(),
        })
    }
}
