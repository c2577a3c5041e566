//! Values as SQLite stores them.

use rules::scalar::{DataType, Value};

/// One of SQLite's own values, other than a blob.
#[derive(Clone, Debug, PartialEq)]
pub enum Stored {
    /// NULL.
    Null,
    /// A 64-bit integer.
    Integer(i64),
    /// A double.
    Real(f64),
    /// A string.
    Text(String),
}

impl Stored {
    /// The form in which SQLite orders values of one type as we do, if this value has one.
    ///
    /// Booleans are 0 and 1, and dates and timestamps ISO 8601 text with a space before the time. A
    /// decimal is the double that prints as it does.
    pub fn of(value: &Value) -> Option<Self> {
        /// Up to here, a double has every integer.
        const EXACT: f64 = 9e15;
        match value {
            Value::Null => Some(Self::Null),
            Value::Boolean(value) => Some(Self::Integer((*value).into())),
            Value::Int(value) => Some(Self::Integer(*value)),
            Value::Double(value) => (!value.is_nan()).then_some(Self::Real(*value)),
            Value::Decimal(_) => {
                let double = value.cast(DataType::Double).ok()?.to_f64()?;
                let printed = Value::parse(&double.to_string(), DataType::DECIMAL).ok()?;
                (double.abs() < EXACT && printed == *value).then_some(Self::Real(double))
            }
            // SQLite's functions end a string at a NUL.
            Value::Text(text) => (!text.contains('\0')).then(|| Self::Text(text.to_string())),
            Value::Date(_) | Value::Timestamp(_) => {
                let text = value.to_string();
                let has_four_digit_year =
                    text.find('-') == Some(4) && text.ends_with(|last: char| last.is_ascii_digit());
                has_four_digit_year.then_some(Self::Text(text))
            }
            _ => None,
        }
    }
}
