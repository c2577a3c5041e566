//! PostgreSQL's types as Ruleplan's, and their values from text.

use postgres::types::{Kind, Type};
use rules::scalar::types::{Bytea, Json, Jsonb, TimestampTz, Uuid};
use rules::scalar::{DataType, Decimal, EvalError, Value};

pub(crate) const ZONED: DataType = DataType::of::<TimestampTz>();

/// How a stored value becomes one of Ruleplan's. A statement does this first, so that all which it then
/// computes is from the values that a scan would give.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    AsItIs,
    /// `CHAR(n)`, without its padding.
    Unpadded,
    /// `REAL` as the double with the same digits, and `OID` as a `BIGINT`.
    Widened,
    /// Any type that Ruleplan lacks, as the text that `psql` shows.
    Printed,
}

/// The type of a column, from the oid and the modifier of its base type.
pub(crate) fn of_column(oid: u32, modifier: i32) -> (DataType, Reading) {
    let printed = (DataType::TEXT, Reading::Printed);
    let Some(own) = Type::from_oid(oid) else {
        return printed;
    };
    if let Kind::Array(element) = own.kind() {
        return match of_column(element.oid(), modifier) {
            (element, Reading::AsItIs) if own.name().starts_with('_') => {
                (element.array(), Reading::AsItIs)
            }
            _ => printed,
        };
    }
    let size = modifier
        .checked_sub(4)
        .and_then(|size| u32::try_from(size).ok());
    let data_type = match own {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::SmallInt,
        Type::INT4 => DataType::Integer,
        Type::INT8 | Type::OID => DataType::BigInt,
        Type::NUMERIC => match size.map(|size| (size >> 16, size & 0xffff)) {
            Some((precision @ ..=28, scale)) if scale <= precision => {
                DataType::decimal(precision as u8, scale as u8)
            }
            _ => DataType::DECIMAL,
        },
        Type::FLOAT4 => return (DataType::Double, Reading::Widened),
        Type::FLOAT8 => DataType::Double,
        Type::TEXT => DataType::TEXT,
        Type::VARCHAR => DataType::Text(size),
        Type::BPCHAR => return (DataType::Text(size), Reading::Unpadded),
        Type::DATE => DataType::Date,
        Type::TIMESTAMP => DataType::Timestamp,
        Type::TIMESTAMPTZ => ZONED,
        Type::INTERVAL => DataType::Interval,
        Type::UUID => DataType::of::<Uuid>(),
        Type::BYTEA => DataType::of::<Bytea>(),
        Type::JSON => DataType::of::<Json>(),
        Type::JSONB => DataType::of::<Jsonb>(),
        _ => return printed,
    };
    (
        data_type,
        if own == Type::OID {
            Reading::Widened
        } else {
            Reading::AsItIs
        },
    )
}

/// The type in a message like `integer out of range`.
pub(crate) fn overflowed(message: &str) -> Option<DataType> {
    ruleplan_sql::parse_type(message.strip_suffix(" out of range")?).ok()
}

/// How to read one column of a result, and what to call it if a cell is bad.
pub(crate) struct ResultColumn {
    pub name: String,
    pub data_type: DataType,
    /// A computed decimal is rounded to the digits that fit, as it would be here. To round a stored one
    /// would merge different values.
    pub is_computed: bool,
}

impl ResultColumn {
    pub fn value(&self, text: Option<&str>) -> Result<Value, EvalError> {
        let Some(text) = text else {
            return Ok(Value::Null);
        };
        Value::parse(text, self.data_type).or_else(|cause| match self.data_type {
            DataType::DECIMAL if self.is_computed => {
                text.parse::<Decimal>().map(Value::from).map_err(|_| cause)
            }
            _ => Err(cause),
        })
    }
}
