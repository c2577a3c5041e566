//! PostgreSQL's binary format of values.

use bytes::{Buf, BufMut, BytesMut};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use rules::scalar::types::{Bytea, TimestampTz, Uuid};
use rules::scalar::{DataType, EvalError, Interval, Value};

use super::{FLOAT4, Format, WireType, numeric, utf8, write_text};
use crate::fault::{Fault, Result, state};
use crate::system::identifiers::{Int2Vector, number_of};

/// Dates and times count from here.
const EPOCH: NaiveDateTime = NaiveDate::from_ymd_opt(2000, 1, 1)
    .unwrap()
    .and_time(NaiveTime::MIN);
const JSONB_VERSION: u8 = 1;

pub(super) fn write(wire: WireType, value: &Value, out: &mut BytesMut) -> Result<()> {
    let data_type = wire.data_type();
    let overflow = || EvalError::Overflow(data_type);
    let micros = |at: NaiveDateTime| (at - EPOCH).num_microseconds().ok_or_else(overflow);
    // A branch of a union, say, may have a narrower type than its column.
    let widened = data_type
        .is_numeric()
        .then(|| value.cast(data_type))
        .transpose()?;
    match (wire.scalar.name, widened.as_ref().unwrap_or(value)) {
        (_, Value::Array(elements)) => write_array(
            WireType {
                is_array: false,
                ..wire
            },
            elements,
            1,
            out,
        )?,
        (_, Value::Boolean(value)) => out.put_u8(u8::from(*value)),
        (_, Value::Int(value)) => out.put_int(*value, wire.length() as usize),
        (_, Value::Double(value)) => out.put_f64(*value),
        (_, decimal @ Value::Decimal(_)) => numeric::write(&decimal.to_string(), out),
        (_, Value::Date(date)) => out.put_i32((*date - EPOCH.date()).num_days() as i32),
        (_, Value::Timestamp(at)) => out.put_i64(micros(*at)?),
        (_, Value::Interval(span)) => {
            out.put_i64(span.micros);
            out.put_i32(span.days);
            out.put_i32(span.months);
        }
        ("timestamptz", _) => out.put_i64(micros(value.downcast::<TimestampTz>()?.0)?),
        ("bytea", _) => out.put_slice(&value.downcast::<Bytea>()?.0),
        ("uuid", _) => out.put_u128(value.downcast::<Uuid>()?.0),
        ("int2vector", _) => {
            let elements = value.downcast::<Int2Vector>()?.elements();
            write_array(WireType::of(DataType::SmallInt), &elements, 0, out)?;
        }
        _ if let Some(oid) = number_of(value) => out.put_u32(oid as u32),
        (name, _) => {
            if name == "jsonb" {
                out.put_u8(JSONB_VERSION);
            }
            write_text(value, out)?;
        }
    }
    Ok(())
}

fn write_array(of: WireType, elements: &[Value], first: i32, out: &mut BytesMut) -> Result<()> {
    out.put_i32(i32::from(!elements.is_empty()));
    out.put_i32(i32::from(elements.iter().any(Value::is_null)));
    out.put_u32(of.oid());
    if !elements.is_empty() {
        out.put_u32(elements.len() as u32);
        out.put_i32(first);
    }
    elements
        .iter()
        .try_for_each(|element| of.write(element, Format::Binary, out))
}

fn invalid(wire: WireType) -> Fault {
    let name = wire.spelling(-1);
    Fault::new(
        state::INVALID_BINARY,
        format!("the bytes are no {name} in binary format"),
    )
}

pub(super) fn read(wire: WireType, mut bytes: &[u8]) -> Result<Value> {
    if wire.is_array {
        return read_array(wire, bytes);
    }
    let data_type = wire.data_type();
    if data_type.is_text() {
        return Ok(utf8(bytes)?.into());
    }
    if usize::try_from(wire.length()).is_ok_and(|length| length != bytes.len()) {
        return Err(invalid(wire));
    }
    let overflow = || EvalError::Overflow(data_type);
    let time = |micros| {
        EPOCH
            .checked_add_signed(TimeDelta::microseconds(micros))
            .ok_or_else(overflow)
    };
    Ok(match wire.scalar.name {
        "bool" => (bytes.get_u8() != 0).into(),
        "int2" | "int4" | "int8" => bytes.get_int(bytes.len()).into(),
        // Through its digits, so that 0.1 is what it is in the text format.
        _ if wire.oid() == FLOAT4 => Value::parse(&bytes.get_f32().to_string(), data_type)?,
        "float8" => bytes.get_f64().into(),
        "numeric" => Value::parse(
            &numeric::read(bytes).ok_or_else(|| invalid(wire))?,
            data_type,
        )?,
        "date" => {
            let days = TimeDelta::days(bytes.get_i32().into());
            EPOCH
                .date()
                .checked_add_signed(days)
                .ok_or_else(overflow)?
                .into()
        }
        "timestamp" => time(bytes.get_i64())?.into(),
        "timestamptz" => TimestampTz(time(bytes.get_i64())?).into(),
        "interval" => {
            let mut span = Interval::default();
            (span.micros, span.days, span.months) =
                (bytes.get_i64(), bytes.get_i32(), bytes.get_i32());
            span.into()
        }
        "bytea" => Bytea(bytes.to_vec()).into(),
        "uuid" => Uuid(bytes.get_u128()).into(),
        "json" => Value::parse(utf8(bytes)?, data_type)?,
        "jsonb" => {
            let text = bytes
                .strip_prefix(&[JSONB_VERSION])
                .ok_or_else(|| invalid(wire))?;
            Value::parse(utf8(text)?, data_type)?
        }
        "oid" | "regclass" | "regtype" | "regnamespace" => {
            Value::Int(bytes.get_u32().into()).cast(data_type)?
        }
        name => {
            return Err(Fault::unsupported(format!(
                "a parameter of the type {name} in binary format"
            )));
        }
    })
}

fn read_array(wire: WireType, mut bytes: &[u8]) -> Result<Value> {
    let number = |bytes: &mut &[u8]| bytes.try_get_i32().map_err(|_| invalid(wire));
    let (dimensions, _has_null) = (number(&mut bytes)?, number(&mut bytes)?);
    let of = WireType {
        is_array: false,
        ..wire
    };
    if WireType::numbered(number(&mut bytes)?.into()).map(WireType::data_type)
        != Some(of.data_type())
    {
        return Err(invalid(wire));
    }
    let (count, first) = match dimensions {
        0 => (0, 1),
        1 => (number(&mut bytes)?, number(&mut bytes)?),
        _ => return Err(Fault::unsupported("an array of more than one dimension")),
    };
    if first != 1 {
        return Err(Fault::unsupported("an array with bounds"));
    }
    let mut elements = Vec::new();
    for _ in 0..count {
        let Ok(length) = usize::try_from(number(&mut bytes)?) else {
            elements.push(Value::Null);
            continue;
        };
        elements.push(read(
            of,
            bytes.split_off(..length).ok_or_else(|| invalid(wire))?,
        )?);
    }
    match bytes.is_empty() && count >= 0 {
        true => Ok(Value::array(elements)),
        false => Err(invalid(wire)),
    }
}
