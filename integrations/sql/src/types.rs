//! The names of types.

use rules::scalar::types::TimestampTz;
use rules::scalar::{DataType, Decimal, Functions};
use sqlparser::ast::{self, ArrayElemTypeDef, CharacterLength, ExactNumberInfo, TimezoneInfo};
use sqlparser::parser::Parser;

use crate::error::{Error, Result, excerpt};
use crate::name::Name;
use crate::syntax::Source;

/// The type that SQL spells so, such as `DECIMAL(7, 2)`.
pub fn parse_type(text: &str) -> Result<DataType, Error> {
    parse_type_in(text, Functions::builtin())
}

pub(crate) fn parse_type_in(text: &str, functions: &Functions) -> Result<DataType> {
    Source::read(text, |source| {
        data_type(&source.parse(Parser::parse_data_type)?, functions)
    })
}

/// The innermost type of `type[]` or `type ARRAY`. PostgreSQL ignores sizes and dimensions.
pub(crate) fn element_of(written: &ast::DataType) -> Option<&ast::DataType> {
    use ArrayElemTypeDef::{Qualified, SquareBracket};
    let inside = |outer| match outer {
        &ast::DataType::Array(SquareBracket(ref inner, _) | Qualified(ref inner, _)) => {
            Some(&**inner)
        }
        _ => None,
    };
    std::iter::successors(inside(written), |inner| inside(inner)).last()
}

pub(crate) fn data_type(written: &ast::DataType, functions: &Functions) -> Result<DataType> {
    use ast::DataType as T;
    if let Some(element) = element_of(written) {
        return data_type(element, functions).map(DataType::array);
    }
    let custom = |name: &str| {
        functions
            .data_type(name)
            .filter(|found| found.is_extension())
    };
    let known = match written {
        T::Bool | T::Boolean => Some(DataType::Boolean),
        T::TinyInt(_) | T::SmallInt(_) | T::Int2(_) => Some(DataType::SmallInt),
        T::Int(_) | T::Integer(_) | T::Int4(_) | T::MediumInt(_) => Some(DataType::Integer),
        T::BigInt(_) | T::Int8(_) => Some(DataType::BigInt),
        T::Numeric(size) | T::Decimal(size) | T::Dec(size) => decimal(size),
        T::Real
        | T::Float4
        | T::Float8
        | T::Float(_)
        | T::DoublePrecision
        | T::Double(ExactNumberInfo::None) => Some(DataType::Double),
        T::Char(None) | T::Character(None) => Some(DataType::Text(Some(1))),
        T::Char(length)
        | T::Character(length)
        | T::Varchar(length)
        | T::Nvarchar(length)
        | T::CharVarying(length)
        | T::CharacterVarying(length) => text(length.as_ref()),
        T::Text | T::String(None) | T::Clob(None) => Some(DataType::TEXT),
        T::Date => Some(DataType::Date),
        T::Timestamp(_, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) | T::Datetime(_) => {
            Some(DataType::Timestamp)
        }
        T::Timestamp(..) => Some(DataType::of::<TimestampTz>()),
        T::Interval {
            fields: None,
            precision: None,
        } => Some(DataType::Interval),
        T::Custom(name, modifiers) if modifiers.is_empty() => match &*Name::path(name)?.1.text {
            "smallserial" => Some(DataType::SmallInt),
            "serial" => Some(DataType::Integer),
            "bigserial" => Some(DataType::BigInt),
            // sqlparser knows these only without quotes and without `pg_catalog`.
            "text" | "bpchar" => Some(DataType::TEXT),
            "date" => Some(DataType::Date),
            name => custom(name),
        },
        // Only the type itself would know what `geometry(Point, 4326)` asks of a value.
        T::Custom(name, _) => custom(&name.to_string()),
        other => custom(&other.to_string()),
    };
    known.ok_or_else(|| {
        let names = [
            "BOOLEAN",
            "SMALLINT",
            "INTEGER",
            "BIGINT",
            "DECIMAL",
            "DOUBLE",
            "VARCHAR",
            "TEXT",
            "DATE",
            "TIMESTAMP",
            "INTERVAL",
        ];
        let custom = functions.types().map(|custom| custom.to_string());
        let names = names.map(String::from).into_iter().chain(custom);
        Error::unsupported(format!("the type {}", excerpt(written)))
            .suggesting(&written.to_string(), names)
    })
}

fn decimal(size: &ExactNumberInfo) -> Option<DataType> {
    let (precision, scale) = match *size {
        ExactNumberInfo::None => return Some(DataType::DECIMAL),
        ExactNumberInfo::Precision(precision) => (precision, 0),
        ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
    };
    let (precision, scale) = (u8::try_from(precision).ok()?, u8::try_from(scale).ok()?);
    let is_valid = precision > 0 && scale <= precision && u32::from(scale) <= Decimal::MAX_SCALE;
    is_valid.then_some(DataType::decimal(precision, scale))
}

fn text(length: Option<&CharacterLength>) -> Option<DataType> {
    match length {
        None | Some(CharacterLength::Max) => Some(DataType::TEXT),
        Some(CharacterLength::IntegerLength { length: 0, .. }) => None,
        Some(CharacterLength::IntegerLength {
            unit: Some(ast::CharLengthUnits::Octets),
            ..
        }) => None,
        Some(CharacterLength::IntegerLength { length, .. }) => {
            Some(DataType::Text(Some(u32::try_from(*length).ok()?)))
        }
    }
}

/// Strings compare by bytes, so only the collations that do the same are accepted.
pub(crate) fn check_collation(name: &ast::ObjectName) -> Result<()> {
    let (_, name) = Name::path(name)?;
    match compares_bytes(&name) {
        true => Ok(()),
        false => Err(Error::unsupported(format!("the collation {name}")).at(name.span)),
    }
}

pub(crate) fn compares_bytes(collation: &Name) -> bool {
    let name = collation.text.to_lowercase();
    matches!(&*name, "c" | "posix" | "binary" | "ucs_basic" | "default")
}
