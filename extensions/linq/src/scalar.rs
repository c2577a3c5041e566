//! The Rust types that a column can have.

use rules::scalar::{DataType, Decimal, NaiveDate, NaiveDateTime, Value};

/// The type of a field. `Option` makes a column nullable.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be the type of a column")]
pub trait Scalar: Sized + 'static {
    /// The type without its `Option`. Columns can be compared if they agree on it.
    type Base: Scalar<Base = Self::Base>;
    /// The type in SQL.
    const TYPE: DataType;
    /// Whether it has a value for NULL.
    const IS_NULLABLE: bool = false;

    /// Its value in SQL.
    fn to_value(&self) -> Value;

    /// What a value of [`TYPE`](Self::TYPE) stands for, if anything.
    fn from_value(value: &Value) -> Option<Self>;
}

/// A type with arithmetic, which fails on overflow and on division by zero.
pub trait Number: Scalar<Base = Self> + Default {
    /// The type of a sum of many.
    type Sum: Number;
}

macro_rules! scalars {
    ($($rust:ty: $sql:expr, $variant:ident;)*) => {$(
        impl Scalar for $rust {
            type Base = Self;
            const TYPE: DataType = $sql;

            fn to_value(&self) -> Value {
                Value::$variant((*self).into())
            }

            fn from_value(value: &Value) -> Option<Self> {
                let Value::$variant(own) = value else { return None };
                (*own).try_into().ok()
            }
        }
    )*};
}

scalars! {
    bool: DataType::Boolean, Boolean;
    i16: DataType::SmallInt, Int;
    i32: DataType::Integer, Int;
    i64: DataType::BigInt, Int;
    u32: DataType::BigInt, Int;
    f64: DataType::Double, Double;
    Decimal: DataType::DECIMAL, Decimal;
    NaiveDate: DataType::Date, Date;
    NaiveDateTime: DataType::Timestamp, Timestamp;
}

impl Scalar for String {
    type Base = Self;
    const TYPE: DataType = DataType::TEXT;

    fn to_value(&self) -> Value {
        self.as_str().into()
    }

    fn from_value(value: &Value) -> Option<Self> {
        value.as_text().map(Self::from)
    }
}

impl<T: Scalar<Base = T>> Scalar for Option<T> {
    type Base = T;
    const TYPE: DataType = T::TYPE;
    const IS_NULLABLE: bool = true;

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value.is_null() {
            true => Some(None),
            false => T::from_value(value).map(Some),
        }
    }
}

macro_rules! numbers {
    ($($rust:ty => $sum:ty),*) => {$(
        impl Number for $rust {
            type Sum = $sum;
        }
    )*};
}

// SQL has no unsigned type, so arithmetic on a `u32` could go below zero unnoticed.
numbers!(i16 => i64, i32 => i64, i64 => i64, f64 => f64, Decimal => Decimal);
