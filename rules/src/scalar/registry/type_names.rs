//! Finds types by name.

use super::Functions;
use crate::scalar::{CustomValue, DataType};

const PLAIN: [DataType; 11] = [
    DataType::Null,
    DataType::Boolean,
    DataType::SmallInt,
    DataType::Integer,
    DataType::BigInt,
    DataType::DECIMAL,
    DataType::Double,
    DataType::TEXT,
    DataType::Date,
    DataType::Timestamp,
    DataType::Interval,
];

impl Functions {
    /// Lets queries and schemas name a type, in place of any other custom type of its name.
    pub fn add_type<T: CustomValue>(&mut self) {
        self.types
            .insert(T::NAME.to_uppercase(), DataType::of::<T>());
    }

    /// The type that prints as `name`, in any letter case: `DECIMAL(7, 2)`, `uuid` or `INTEGER[]`.
    pub fn data_type(&self, name: &str) -> Option<DataType> {
        let name = name.to_uppercase();
        let element = name.strip_suffix("[]");
        let single = element.unwrap_or(&name);
        let found = standard(single).or_else(|| self.types.get(single).copied())?;
        Some(element.map_or(found, |_| found.array()))
    }

    /// The custom types, in alphabetical order.
    pub fn types(&self) -> impl Iterator<Item = DataType> {
        self.types.values().copied()
    }
}

fn standard(name: &str) -> Option<DataType> {
    let Some((name, size)) = name.strip_suffix(')').and_then(|name| name.split_once('(')) else {
        return PLAIN.into_iter().find(|plain| plain.to_string() == name);
    };
    Some(match name {
        "VARCHAR" => DataType::Text(Some(size.parse().ok()?)),
        "OPAQUE" => DataType::Opaque(size.parse().ok()?),
        "DECIMAL" => {
            let (precision, scale) = size.split_once(',')?;
            DataType::decimal(precision.parse().ok()?, scale.trim().parse().ok()?)
        }
        _ => return None,
    })
}
