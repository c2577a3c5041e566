//! Conversions between types.

use chrono::NaiveTime;
use rust_decimal::prelude::{FromPrimitive, ToPrimitive};
use rust_decimal::{Decimal, RoundingStrategy};

use super::{Conversion, DataType, DecimalSize, EvalError, Value};

/// Whether SQL has a cast between the types.
pub(super) fn is_castable(from: DataType, to: DataType) -> bool {
    match (from, to) {
        (DataType::Opaque(_), _) | (_, DataType::Opaque(_)) => from == to || from == DataType::Null,
        (DataType::Text(_), _) | (_, DataType::Text(_)) => true,
        (DataType::Boolean, other) | (other, DataType::Boolean) if other.is_integer() => true,
        (DataType::Array(from), DataType::Array(to)) => is_castable(from.element(), to.element()),
        (DataType::Custom(_), _) | (_, DataType::Custom(_)) => {
            to.includes(from) || Conversion::find(from, to).is_some()
        }
        _ => from.common(to).is_some(),
    }
}

impl Value {
    /// `CAST(self AS target)`: numbers are rounded, and strings cut, to fit.
    pub fn cast(&self, target: DataType) -> Result<Self, EvalError> {
        let overflow = || EvalError::Overflow(target);
        Ok(match (self, target) {
            (Self::Null, _) => Self::Null,
            (Self::Text(text), DataType::Text(length)) => {
                match length.and_then(|length| text.char_indices().nth(length as usize)) {
                    Some((end, _)) => text[..end].into(),
                    None => self.clone(),
                }
            }
            (Self::Text(text), DataType::Array(_)) => Self::parse(text, target)?.cast(target)?,
            (Self::Text(text), _) => Self::parse(text, target)?,
            (_, DataType::Text(_)) => Self::from(self.to_string()).cast(target)?,
            (Self::Boolean(value), _) if target.is_integer() => Self::Int(i64::from(*value)),
            (Self::Int(value), DataType::Boolean) => Self::Boolean(*value != 0),
            (Self::Int(value), _) if target.is_integer() => integer(Some(*value), target)?,
            (Self::Decimal(value), _) if target.is_integer() => {
                integer(round(*value, 0).to_i64(), target)?
            }
            (Self::Double(value), _) if target.is_integer() => {
                integer(value.round_ties_even().to_i64(), target)?
            }
            (Self::Int(value), DataType::Decimal(size)) => decimal(Decimal::from(*value), size)?,
            (Self::Decimal(value), DataType::Decimal(size)) => decimal(*value, size)?,
            (Self::Double(value), DataType::Decimal(size)) => {
                // PostgreSQL keeps the 15 digits that are free of binary noise.
                let certain = Decimal::from_scientific(&format!("{value:.14e}")).ok();
                // The last digits of a tiny number do not fit, and are rounded away.
                let nearest = certain.or_else(|| Decimal::from_f64(*value));
                decimal(nearest.ok_or_else(overflow)?.normalize(), size)?
            }
            (Self::Int(value), DataType::Double) => Self::Double(*value as f64),
            // Through its digits, so that the result is the nearest double.
            (Self::Decimal(_), DataType::Double) => Self::parse(&self.to_string(), target)?,
            (Self::Date(date), DataType::Timestamp) => date.and_time(NaiveTime::MIN).into(),
            (Self::Timestamp(at), DataType::Date) => at.date().into(),
            (Self::Array(elements), DataType::Array(array)) => {
                let elements = elements.iter().map(|value| value.cast(array.element()));
                Self::Array(elements.collect::<Result<_, _>>()?)
            }
            _ if self.data_type() == target => self.clone(),
            _ if let Some(conversion) = Conversion::find(self.data_type(), target) => {
                conversion.apply(self, target)?
            }
            _ => {
                return Err(EvalError::other(format!(
                    "cannot cast {} to {target}",
                    self.as_sql()
                )));
            }
        })
    }
}

/// The integer, if there is one and it fits the type.
#[inline]
pub(super) fn integer(value: Option<i64>, data_type: DataType) -> Result<Value, EvalError> {
    let fits = |value: &i64| {
        data_type
            .integer_range()
            .is_some_and(|range| range.contains(value))
    };
    value
        .filter(fits)
        .map(Value::Int)
        .ok_or(EvalError::Overflow(data_type))
}

/// The decimal, rounded to the size if there is one.
pub(super) fn decimal(value: Decimal, size: Option<DecimalSize>) -> Result<Value, EvalError> {
    let Some(DecimalSize { precision, scale }) = size else {
        return Ok(value.into());
    };
    let value = round(value, scale.into());
    let digits = value
        .mantissa()
        .unsigned_abs()
        .checked_ilog10()
        .map(|log| i64::from(log) + 1);
    let whole_digits = i64::from(precision) - i64::from(scale);
    if digits.is_some_and(|digits| digits - i64::from(value.scale()) > whole_digits) {
        return Err(EvalError::Overflow(DataType::Decimal(size)));
    }
    Ok(value.into())
}

/// Rounds halves away from zero, and pads with zeros as far as they fit.
pub(super) fn round(value: Decimal, scale: u32) -> Decimal {
    let mut rounded = value.round_dp_with_strategy(scale, RoundingStrategy::MidpointAwayFromZero);
    rounded.rescale(scale.min(Decimal::MAX_SCALE));
    rounded
}
