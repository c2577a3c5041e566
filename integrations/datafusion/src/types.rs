//! Types and values on both sides.
//!
//! Several Arrow types may share one of ours, as the three kinds of strings do. The way back is
//! therefore told which Arrow type is wanted.

use datafusion::arrow::datatypes::{DataType as Arrow, Date32Type, TimeUnit};
use datafusion::arrow::temporal_conversions::{date32_to_datetime, timestamp_us_to_datetime};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use rules::scalar::{CompareOp, DataType, Decimal, ExprKind, Value};

use crate::error::{Result, unsupported};

/// The most digits that one of our decimals holds.
const DECIMAL_DIGITS: u8 = 28;
const MICROSECONDS: Arrow = Arrow::Timestamp(TimeUnit::Microsecond, None);

/// Our type with the same values in the same order, if there is one.
pub(crate) fn import_type(arrow: &Arrow) -> Option<DataType> {
    Some(match *arrow {
        Arrow::Boolean => DataType::Boolean,
        Arrow::Int16 => DataType::SmallInt,
        Arrow::Int32 => DataType::Integer,
        Arrow::Int64 => DataType::BigInt,
        Arrow::Float64 => DataType::Double,
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => DataType::TEXT,
        Arrow::Date32 => DataType::Date,
        Arrow::Timestamp(_, None) => DataType::Timestamp,
        Arrow::Decimal128(precision @ ..=DECIMAL_DIGITS, scale) => {
            DataType::decimal(precision, scale.try_into().ok()?)
        }
        _ => return None,
    })
}

/// The Arrow type for a value that a rule has made, if ours says enough.
pub(crate) fn export_type(data_type: DataType) -> Option<Arrow> {
    Some(match data_type {
        DataType::Null => Arrow::Null,
        DataType::Boolean => Arrow::Boolean,
        DataType::SmallInt => Arrow::Int16,
        DataType::Integer => Arrow::Int32,
        DataType::BigInt => Arrow::Int64,
        DataType::Double => Arrow::Float64,
        DataType::Text(_) => Arrow::Utf8,
        DataType::Date => Arrow::Date32,
        DataType::Timestamp => MICROSECONDS,
        DataType::Decimal(Some(size)) => {
            Arrow::Decimal128(size.precision, size.scale.try_into().ok()?)
        }
        _ => return None,
    })
}

/// The same value, if we have it exactly.
pub(crate) fn import_value(scalar: &ScalarValue) -> Option<Value> {
    import_type(&scalar.data_type())?;
    Some(match scalar {
        _ if scalar.is_null() => Value::Null,
        ScalarValue::Boolean(Some(value)) => Value::Boolean(*value),
        ScalarValue::Int16(Some(value)) => Value::Int((*value).into()),
        ScalarValue::Int32(Some(value)) => Value::Int((*value).into()),
        ScalarValue::Int64(Some(value)) => Value::Int(*value),
        ScalarValue::Float64(Some(value)) if !value.is_nan() => Value::Double(*value),
        ScalarValue::Date32(Some(days)) => Value::Date(date32_to_datetime(*days)?.date()),
        ScalarValue::Decimal128(Some(digits), _, scale) => {
            let scale = u32::try_from(*scale).ok()?;
            Value::Decimal(Decimal::try_from_i128_with_scale(*digits, scale).ok()?)
        }
        _ if matches!(scalar.data_type(), Arrow::Timestamp(..)) => {
            let ScalarValue::TimestampMicrosecond(micros, _) = cast_exactly(scalar, &MICROSECONDS)?
            else {
                return None;
            };
            Value::Timestamp(timestamp_us_to_datetime(micros?)?)
        }
        _ => Value::Text(scalar.try_as_str()??.into()),
    })
}

/// The value in the widest Arrow type of its kind.
pub(crate) fn export_value(value: &Value) -> Result<ScalarValue> {
    Ok(match value {
        Value::Null => ScalarValue::Null,
        Value::Boolean(value) => (*value).into(),
        Value::Int(value) => (*value).into(),
        Value::Double(value) => (*value).into(),
        Value::Text(text) => (&**text).into(),
        Value::Date(date) => ScalarValue::Date32(Some(Date32Type::from_naive_date(*date))),
        Value::Decimal(value) => {
            ScalarValue::Decimal128(Some(value.mantissa()), 38, value.scale() as i8)
        }
        Value::Timestamp(at) => {
            ScalarValue::TimestampMicrosecond(Some(at.and_utc().timestamp_micros()), None)
        }
        _ => return unsupported(format!("the value {value}")),
    })
}

/// The value in another type, unless that would round it or overflow.
pub(crate) fn cast_exactly(scalar: &ScalarValue, to: &Arrow) -> Option<ScalarValue> {
    if scalar.data_type() == *to {
        return Some(scalar.clone());
    }
    if scalar.is_null() {
        return ScalarValue::try_new_null(to).ok();
    }
    let cast = scalar.cast_to(to).ok()?;
    (cast.cast_to(&scalar.data_type()).ok()? == *scalar).then_some(cast)
}

/// The comparisons, under their names on both sides.
pub(crate) const COMPARISONS: [(Operator, ExprKind); 8] = [
    (Operator::Eq, ExprKind::Compare(CompareOp::Eq)),
    (Operator::NotEq, ExprKind::Compare(CompareOp::NotEq)),
    (Operator::Lt, ExprKind::Compare(CompareOp::Lt)),
    (Operator::LtEq, ExprKind::Compare(CompareOp::LtEq)),
    (Operator::Gt, ExprKind::Compare(CompareOp::Gt)),
    (Operator::GtEq, ExprKind::Compare(CompareOp::GtEq)),
    (Operator::IsDistinctFrom, ExprKind::IsDistinctFrom),
    (Operator::IsNotDistinctFrom, ExprKind::IsNotDistinctFrom),
];
