//! The few values that tables and literals share, so that comparisons often tie.

use fastrand::Rng;
use rules::scalar::{DataType, Value};

/// How many values there are of each type.
pub(crate) const SIZE: usize = 8;

/// A position for [`value`]. The first four are common.
pub(crate) fn draw(rng: &mut Rng) -> usize {
    match rng.u8(..24) {
        0 => rng.usize(..SIZE),
        1 | 2 => rng.usize(4..6),
        _ => rng.usize(..4).min(rng.usize(..6)),
    }
}

/// One of the values of a type, or NULL if the type has none that fits.
pub(crate) fn value(data_type: DataType, position: usize) -> Value {
    let spellings: [&str; SIZE] = match data_type {
        DataType::Boolean => return Value::Boolean(position.is_multiple_of(2)),
        DataType::SmallInt => ["1", "2", "0", "3", "-1", "4", "32767", "-32768"],
        DataType::Integer => ["1", "2", "0", "3", "-1", "4", "2147483647", "-2147483648"],
        DataType::BigInt => ["1", "2", "0", "3", "-1", "4", "2147483648", "-2147483649"],
        // Sums of these are exact in any order. Where a type has equal values that are not
        // identical, the commonest two are such.
        DataType::Decimal(Some(_)) => ["1", "2", "0", "1.5", "-1", "0.5", "-2.5", "1024"],
        DataType::Decimal(None) => ["1", "1.00", "2", "1.5", "0", "-1", "1.50", "1024"],
        DataType::Double => ["0", "-0", "1", "1.5", "-1", "2", "-2.5", "1024"],
        DataType::Interval => [
            "1 month", "30 days", "1 day", "24 hours", "0 days", "-1 day", "1 year", "360 days",
        ],
        DataType::Text(_) => ["a", "b", "ab", "1", "", "A", "a%", "abcd"],
        DataType::Date => [
            "2024-01-31",
            "2024-02-01",
            "2023-12-31",
            "2024-01-01",
            "2024-02-29",
            "2025-01-01",
            "1970-01-01",
            "2024-12-31",
        ],
        DataType::Timestamp => [
            "2024-01-31 00:00:00",
            "2024-02-01 00:00:00",
            "2024-01-31 12:00:00",
            "2023-12-31 23:59:59",
            "2024-01-01 00:00:00",
            "2025-01-01 00:00:00",
            "1970-01-01 00:00:00",
            "2024-12-31 00:00:01",
        ],
        _ => return Value::Null,
    };
    Value::from(spellings[position])
        .cast(data_type)
        .unwrap_or_default()
}

/// A value of a type, which is often NULL if it may be.
pub(crate) fn random(data_type: DataType, nullable: bool, rng: &mut Rng) -> Value {
    if nullable && rng.u8(..4) == 0 {
        Value::Null
    } else {
        value(data_type, draw(rng))
    }
}
