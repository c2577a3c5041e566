//! Between SQLite's values and ours.

use ruleplan_sql::__private::sqlite::Stored;
use rules::scalar::{DataType, EvalError, Value};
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
    match cell {
        ValueRef::Null => Ok(Value::Null),
        ValueRef::Integer(value) if data_type.is_numeric() => Value::Int(value).cast(data_type),
        ValueRef::Integer(value) => Value::parse(&value.to_string(), data_type),
        ValueRef::Real(value) if data_type == DataType::Double => Ok(value.into()),
        ValueRef::Real(value) => Value::parse(&value.to_string(), data_type),
        ValueRef::Text(bytes) => {
            let text =
                str::from_utf8(bytes).map_err(|_| EvalError::other("the text is not UTF-8"))?;
            Value::parse(text, data_type)
        }
        ValueRef::Blob(bytes) => {
            let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            Value::parse(&format!("\\x{digits}"), data_type)
        }
    }
}

/// Whether a cell holds its value in the form that the generated SQL assumes.
pub(super) fn is_regular(cell: ValueRef<'_>, data_type: DataType) -> bool {
    let Some(expected) = decode(cell, data_type).ok().as_ref().and_then(Stored::of) else {
        return false;
    };
    match (cell, expected) {
        (ValueRef::Null, Stored::Null) => true,
        (ValueRef::Integer(found), Stored::Integer(expected)) => found == expected,
        (ValueRef::Integer(found), Stored::Real(expected)) => {
            expected.fract() == 0.0 && i128::from(found) == expected as i128
        }
        (ValueRef::Real(found), Stored::Real(expected)) => found == expected,
        (ValueRef::Text(found), Stored::Text(expected)) => found == expected.as_bytes(),
        _ => false,
    }
}
