//! Between SQLite's values and ours.

use ruleplan_sql::__private::sqlite::Stored;
use rules::scalar::{ArithmeticOp, DataType, EvalError, Interval, Value};
use rusqlite::types::{self, ValueRef};

pub(super) fn parameter(value: Stored) -> types::Value {
    match value {
        Stored::Null => types::Value::Null,
        Stored::Integer(value) => value.into(),
        Stored::Real(value) => value.into(),
        Stored::Text(value) => value.into(),
    }
}

/// A cell means what its text would in a CSV file. A blob's text is `\x` and its bytes in hex.
pub(super) fn decode(cell: ValueRef<'_>, data_type: DataType) -> Result<Value, EvalError> {
    let is_time = matches!(data_type, DataType::Date | DataType::Timestamp);
    match cell {
        ValueRef::Null => Ok(Value::Null),
        ValueRef::Integer(value) if data_type.is_numeric() => Value::Int(value).cast(data_type),
        ValueRef::Integer(value) if is_time => time(value as f64, data_type),
        ValueRef::Integer(value) => Value::parse(&value.to_string(), data_type),
        ValueRef::Real(value) if is_time => time(value, data_type),
        ValueRef::Real(value) if data_type == DataType::Double => Ok(value.into()),
        // The last digits of a tiny double fit no decimal, and mean nothing.
        ValueRef::Real(value) if data_type == DataType::DECIMAL && value.abs() < 1e-10 => {
            Value::Double(value).cast(data_type)
        }
        ValueRef::Real(value) => Value::parse(&value.to_string(), data_type),
        ValueRef::Text(bytes) => {
            let text =
                str::from_utf8(bytes).map_err(|_| EvalError::other("the text is not UTF-8"))?;
            match data_type {
                // What sqlite3's `.import` makes of an empty cell.
                _ if !data_type.is_text() && text.trim().is_empty() => Ok(Value::Null),
                DataType::Timestamp => Value::parse_in_utc(text),
                _ => Value::parse(text, data_type),
            }
        }
        ValueRef::Blob(bytes) => {
            let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            Value::parse(&format!("\\x{digits}"), data_type)
        }
    }
}

/// A time as a number: a Julian day or Unix seconds, as in SQLite's functions, or `20240131`.
fn time(number: f64, data_type: DataType) -> Result<Value, EvalError> {
    const UNIX_EPOCH_AS_JULIAN_DAY: f64 = 2_440_587.5;
    let micros = match number {
        // A double holds a Julian day only to the millisecond.
        1_721_425.5..5_373_484.5 => ((number - UNIX_EPOCH_AS_JULIAN_DAY) * 86_400e3).round() * 1e3,
        1e7..1e8 => return Value::parse(&number.to_string(), data_type),
        // Smaller numbers are more likely years, and greater ones milliseconds.
        _ if number == 0.0 || (1e8..1e11).contains(&number.abs()) => (number * 1e6).round(),
        _ => {
            return Err(EvalError::other(format!(
                "{number} is not a valid {data_type}: it is neither a Julian day nor, beyond doubt, \
                 a Unix time in seconds"
            )));
        }
    };
    let since = Value::from(Interval::new(0, 0, micros as i64));
    let epoch = Value::parse("1970-01-01", DataType::Timestamp)?;
    ArithmeticOp::Add
        .apply(&epoch, &since, DataType::Timestamp)?
        .cast(data_type)
}

/// Whether a cell holds its value in the form that the generated SQL assumes.
pub(super) fn is_regular(cell: ValueRef<'_>, data_type: DataType) -> bool {
    match (cell, data_type) {
        (ValueRef::Integer(_), DataType::BigInt) | (ValueRef::Null, _) => return true,
        (ValueRef::Text(bytes), DataType::TEXT) => {
            return !bytes.contains(&0) && str::from_utf8(bytes).is_ok();
        }
        (ValueRef::Blob(_), _) => return false,
        _ => {}
    }
    let Some(expected) = decode(cell, data_type).ok().as_ref().and_then(Stored::of) else {
        return false;
    };
    match (cell, expected) {
        (ValueRef::Integer(found), Stored::Integer(expected)) => found == expected,
        (ValueRef::Integer(found), Stored::Real(expected)) => {
            expected.fract() == 0.0 && i128::from(found) == expected as i128
        }
        (ValueRef::Real(found), Stored::Real(expected)) => found == expected,
        (ValueRef::Text(found), Stored::Text(expected)) => found == expected.as_bytes(),
        _ => false,
    }
}
