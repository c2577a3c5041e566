//! The binary format.

use prost::encoding::{
    DecodeContext, WireType, decode_key, decode_varint, encode_key, encode_varint, skip_field,
};

use super::schema::{self, Field, Kind, MessageType};
use super::{Message, Unknown, Value};
use crate::error::{Error, MAX_NESTING, Result};

pub(crate) fn read(bytes: &[u8]) -> Result<Message> {
    merge(Message::default(), schema::plan(), bytes, 1)
}

pub(crate) fn write(plan: &Message) -> Result<Vec<u8>> {
    let mut reversed = Vec::new();
    write_reversed(plan, schema::plan(), &mut reversed)?;
    reversed.reverse();
    Ok(reversed)
}

/// Adds the fields in `bytes` to `message`. A message may come in several pieces.
fn merge(
    mut message: Message,
    of: &'static MessageType,
    mut bytes: &[u8],
    nesting: usize,
) -> Result<Message> {
    if nesting > MAX_NESTING {
        return Err(Error::TooDeep);
    }
    let damaged = || {
        Error::Malformed(format!(
            "the protobuf of a {} is cut off or damaged",
            of.name
        ))
    };
    while !bytes.is_empty() {
        let start = bytes;
        let (number, wire_type) = decode_key(&mut bytes).map_err(|_| damaged())?;
        let mut payload = bytes;
        skip_field(wire_type, number, &mut bytes, DecodeContext::default())
            .map_err(|_| damaged())?;
        payload = &payload[..payload.len() - bytes.len()];
        let Some(field) = of.fields.iter().find(|field| field.number == number) else {
            let with_tag = start[..start.len() - bytes.len()].to_vec();
            message.push_unknown(Unknown::Protobuf { number, with_tag });
            continue;
        };
        if wire_type == WireType::LengthDelimited {
            decode_varint(&mut payload).map_err(|_| damaged())?;
        }
        let mistyped = || {
            Error::Malformed(format!(
                "the field `{}` of a {} has the wrong type",
                field.name, of.name
            ))
        };
        if wire_type == WireType::LengthDelimited && is_packed(field) {
            while !payload.is_empty() {
                let item = scalar(field.kind, &mut payload).ok_or_else(mistyped)?;
                message.push(&field.name, item);
            }
            continue;
        }
        if wire_type != wire_type_of(field.kind) {
            return Err(mistyped());
        }
        let value = if field.kind == Kind::Message {
            let earlier = (!field.is_repeated).then(|| message.take(&field.name));
            let earlier = match earlier.flatten() {
                Some(Value::Message(earlier)) => earlier,
                _ => Message::default(),
            };
            merge(earlier, field.message_type(), payload, nesting + 1)?.into()
        } else {
            scalar(field.kind, &mut payload).ok_or_else(mistyped)?
        };
        if field.is_repeated {
            message.push(&field.name, value);
        } else {
            for rival in of.rivals(field) {
                message.take(&rival.name);
            }
            message.set(&field.name, value);
        }
    }
    Ok(message)
}

fn scalar(kind: Kind, payload: &mut &[u8]) -> Option<Value> {
    let all = *payload;
    Some(match kind {
        Kind::String => std::str::from_utf8(all).ok()?.into(),
        Kind::Bytes => Value::Bytes(all.into()),
        Kind::Float => Value::Float(u32::from_le_bytes(all.try_into().ok()?).into()),
        Kind::Double => Value::Float(u64::from_le_bytes(all.try_into().ok()?)),
        _ => {
            let bits = decode_varint(payload).ok()?;
            match kind {
                Kind::Bool => Value::Bool(bits != 0),
                Kind::Int32 | Kind::Enum => Value::Int((bits as i32).into()),
                Kind::Uint32 => Value::Int((bits as u32).into()),
                _ => Value::Int(bits as i64),
            }
        }
    })
}

fn wire_type_of(kind: Kind) -> WireType {
    match kind {
        Kind::Message | Kind::String | Kind::Bytes => WireType::LengthDelimited,
        Kind::Float => WireType::ThirtyTwoBit,
        Kind::Double => WireType::SixtyFourBit,
        _ => WireType::Varint,
    }
}

fn is_packed(field: &Field) -> bool {
    field.is_repeated && wire_type_of(field.kind) == WireType::Varint
}

/// Writes the last byte first, so that each length is known when its turn comes.
fn write_reversed(message: &Message, of: &MessageType, out: &mut Vec<u8>) -> Result<()> {
    for unknown in message.0.unknown.iter().rev() {
        match unknown {
            Unknown::Protobuf { with_tag, .. } => out.extend(with_tag.iter().rev()),
            // The name may be known, and only an enum's value not.
            Unknown::Json { key, text } if text.starts_with('"') => {
                return Err(Error::Unconvertible(format!(
                    "`{key}: {text:.40}` of a {}",
                    of.name
                )));
            }
            Unknown::Json { key, .. } => {
                return Err(Error::Unconvertible(format!("`{key}` of a {}", of.name)));
            }
        }
    }
    debug_assert!(
        message
            .fields()
            .all(|(name, _)| of.fields.iter().any(|own| own.name == name))
    );
    for field in of.fields.iter().rev() {
        let items = message.list(&field.name);
        let (wire_type, per_tag) = match is_packed(field) {
            true => (WireType::LengthDelimited, items.len().max(1)),
            false => (wire_type_of(field.kind), 1),
        };
        for tagged in items.chunks(per_tag).rev() {
            let start = out.len();
            for item in tagged.iter().rev() {
                write_value_reversed(item, field, out)?;
            }
            let end = out.len();
            encode_key(field.number, wire_type, out);
            if wire_type == WireType::LengthDelimited {
                encode_varint((end - start) as u64, out);
            }
            out[end..].reverse();
        }
    }
    Ok(())
}

fn write_value_reversed(value: &Value, field: &Field, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    match value {
        Value::Message(message) => return write_reversed(message, field.message_type(), out),
        Value::Bool(value) => out.push((*value).into()),
        Value::Int(value) => encode_varint(*value as u64, out),
        Value::Float(bits) if field.kind == Kind::Float => out.extend((*bits as u32).to_le_bytes()),
        Value::Float(bits) => out.extend(bits.to_le_bytes()),
        Value::Text(text) => out.extend(text.as_bytes()),
        Value::Bytes(bytes) => out.extend(&**bytes),
        Value::List(_) => unreachable!("no list holds a list"),
    }
    out[start..].reverse();
    Ok(())
}
