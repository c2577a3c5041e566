//! PostgreSQL's names and numbers for the types, and values as the protocol carries them.

mod binary;
mod numeric;

use std::fmt::Write;

use bytes::{BufMut, BytesMut};
use rules::scalar::types::{Bytea, Json, Jsonb, TimestampTz, Uuid};
use rules::scalar::{DataType, Value};

use crate::fault::{Fault, Result, state};
use crate::system::identifiers::{Class, Int2Vector, Namespace, Oid, Reference, Type};

/// What a client sends for a parameter whose type it leaves to the server, besides zero.
const UNKNOWN: u32 = 705;
const FLOAT4: u32 = 700;
const VARCHAR: u32 = 1043;
const NUMERIC: u32 = 1700;
/// What a type's modifier has besides the size.
const MODIFIER_BASE: i32 = 4;

/// A type that is no array.
pub(crate) struct Scalar {
    pub oid: u32,
    pub array_oid: u32,
    pub name: &'static str,
    /// As `format_type` spells it.
    pub sql_name: &'static str,
    /// In bytes, or -1 if that varies.
    pub length: i16,
    pub category: &'static str,
    data_type: DataType,
}

const fn scalar(
    [oid, array_oid]: [u32; 2],
    [name, sql_name]: [&'static str; 2],
    length: i16,
    category: &'static str,
    data_type: DataType,
) -> Scalar {
    Scalar {
        oid,
        array_oid,
        name,
        sql_name,
        length,
        category,
        data_type,
    }
}

/// Of those with the same [`DataType`], results have the first.
#[rustfmt::skip]
pub(crate) static SCALARS: [Scalar; 25] = [
    scalar([25, 1009], ["text"; 2], -1, "S", DataType::TEXT),
    scalar([23, 1007], ["int4", "integer"], 4, "N", DataType::Integer),
    scalar([20, 1016], ["int8", "bigint"], 8, "N", DataType::BigInt),
    scalar([21, 1005], ["int2", "smallint"], 2, "N", DataType::SmallInt),
    scalar([16, 1000], ["bool", "boolean"], 1, "B", DataType::Boolean),
    scalar([NUMERIC, 1231], ["numeric"; 2], -1, "N", DataType::DECIMAL),
    scalar([701, 1022], ["float8", "double precision"], 8, "N", DataType::Double),
    scalar([FLOAT4, 1021], ["float4", "real"], 4, "N", DataType::Double),
    scalar([VARCHAR, 1015], ["varchar", "character varying"], -1, "S", DataType::TEXT),
    scalar([1042, 1014], ["bpchar", "character"], -1, "S", DataType::TEXT),
    scalar([19, 1003], ["name"; 2], 64, "S", DataType::TEXT),
    scalar([18, 1002], ["char", "\"char\""], 1, "Z", DataType::TEXT),
    scalar([1082, 1182], ["date"; 2], 4, "D", DataType::Date),
    scalar([1114, 1115], ["timestamp", "timestamp without time zone"], 8, "D", DataType::Timestamp),
    scalar([1184, 1185], ["timestamptz", "timestamp with time zone"], 8, "D", DataType::of::<TimestampTz>()),
    scalar([1186, 1187], ["interval"; 2], 16, "T", DataType::Interval),
    scalar([17, 1001], ["bytea"; 2], -1, "U", DataType::of::<Bytea>()),
    scalar([2950, 2951], ["uuid"; 2], 16, "U", DataType::of::<Uuid>()),
    scalar([114, 199], ["json"; 2], -1, "U", DataType::of::<Json>()),
    scalar([3802, 3807], ["jsonb"; 2], -1, "U", DataType::of::<Jsonb>()),
    scalar([26, 1028], ["oid"; 2], 4, "N", DataType::of::<Oid>()),
    scalar([22, 1006], ["int2vector"; 2], -1, "A", DataType::of::<Int2Vector>()),
    scalar([2205, 2210], ["regclass"; 2], 4, "N", DataType::of::<Reference<Class>>()),
    scalar([2206, 2211], ["regtype"; 2], 4, "N", DataType::of::<Reference<Type>>()),
    scalar([4089, 4090], ["regnamespace"; 2], 4, "N", DataType::of::<Reference<Namespace>>()),
];

/// A type as a client knows it.
#[derive(Clone, Copy)]
pub(crate) struct WireType {
    pub scalar: &'static Scalar,
    pub is_array: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Text,
    Binary,
}

impl WireType {
    /// A type that PostgreSQL lacks travels as `text`.
    pub fn of(data_type: DataType) -> Self {
        let single = data_type.element().unwrap_or(data_type);
        let scalar = SCALARS.iter().find(|scalar| match single {
            DataType::Text(Some(_)) => scalar.oid == VARCHAR,
            _ => scalar.data_type == single.base(),
        });
        Self {
            scalar: scalar.unwrap_or(&SCALARS[0]),
            is_array: data_type.element().is_some(),
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let both = |scalar| [false, true].map(|is_array| Self { scalar, is_array });
        SCALARS.iter().flat_map(both)
    }

    pub fn numbered(oid: i64) -> Option<Self> {
        Self::all().find(|own| i64::from(own.oid()) == oid)
    }

    /// The type that a client has given a parameter, if any.
    pub fn declared(oid: u32) -> Result<Option<Self>> {
        if oid == 0 || oid == UNKNOWN {
            return Ok(None);
        }
        let unsupported =
            || Fault::unsupported(format!("a parameter of the type with the OID {oid}"));
        Self::numbered(oid.into()).ok_or_else(unsupported).map(Some)
    }

    pub fn oid(self) -> u32 {
        if self.is_array {
            self.scalar.array_oid
        } else {
            self.scalar.oid
        }
    }

    pub fn length(self) -> i16 {
        if self.is_array {
            -1
        } else {
            self.scalar.length
        }
    }

    pub fn data_type(self) -> DataType {
        let single = self.scalar.data_type;
        if self.is_array {
            single.array()
        } else {
            single
        }
    }

    /// Its name in SQL, with the size that a [`modifier`] has.
    pub fn spelling(self, modifier: i64) -> String {
        let size = match (
            self.scalar.oid,
            modifier.saturating_sub(MODIFIER_BASE.into()),
        ) {
            (VARCHAR, length @ 0..) => format!("({length})"),
            (NUMERIC, size @ 0..) => format!("({},{})", size >> 16, size & 0xffff),
            _ => String::new(),
        };
        let brackets = if self.is_array { "[]" } else { "" };
        format!("{}{size}{brackets}", self.scalar.sql_name)
    }

    /// Adds a value of this type to a row, behind its length.
    pub fn write(self, value: &Value, format: Format, out: &mut BytesMut) -> Result<()> {
        if value.is_null() {
            out.put_i32(-1);
            return Ok(());
        }
        let start = out.len();
        out.put_i32(0);
        match (format, value) {
            (Format::Binary, _) => binary::write(self, value, out)?,
            (_, Value::Boolean(value)) => out.put_u8(if *value { b't' } else { b'f' }),
            (_, value) => write_text(value, out)?,
        }
        let length = i32::try_from(out.len() - start - 4)
            .map_err(|_| Fault::new(state::LIMIT_EXCEEDED, "a value is too long to send"))?;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
        Ok(())
    }

    /// Reads the value of a parameter that the plan takes as a `target`.
    pub fn read(self, bytes: &[u8], format: Format, target: DataType) -> Result<Value> {
        Ok(match format {
            Format::Text => Value::parse(utf8(bytes)?, target)?,
            Format::Binary => binary::read(self, bytes)?.cast(target)?,
        })
    }
}

fn write_text(value: &Value, out: &mut BytesMut) -> Result<()> {
    write!(out, "{value}").map_err(|_| Fault::new(state::INTERNAL, "a value cannot be printed"))
}

/// PostgreSQL's one number for a type's length, or its precision and scale.
pub(crate) fn modifier(data_type: DataType) -> i32 {
    match data_type.element().unwrap_or(data_type) {
        DataType::Text(Some(length)) => {
            i32::try_from(length).map_or(-1, |length| length.saturating_add(MODIFIER_BASE))
        }
        DataType::Decimal(Some(size)) => {
            (i32::from(size.precision) << 16 | i32::from(size.scale)) + MODIFIER_BASE
        }
        _ => -1,
    }
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str> {
    let text = str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'));
    text.ok_or_else(|| {
        Fault::new(
            state::INVALID_ENCODING,
            "text must be UTF-8, without a zero byte",
        )
    })
}
