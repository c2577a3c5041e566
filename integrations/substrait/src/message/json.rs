//! Protobuf's mapping to JSON.

use std::fmt::Display;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::schema::{self, Field, Kind, MessageType};
use super::{Message, Unknown, Value};
use crate::error::{Error, MAX_NESTING, Result};

pub(crate) fn read(text: &str) -> Result<Message> {
    // A raw value is checked without recursion, however deep it is.
    serde_json::from_str::<&RawValue>(text).map_err(malformed)?;
    Reader { text, rest: text }.message(schema::plan(), 1)
}

pub(crate) fn write(plan: &Message) -> Result<Vec<u8>> {
    let mut out = String::new();
    write_message(plan, schema::plan(), &mut out)?;
    out.push('\n');
    Ok(out.into_bytes())
}

fn malformed(error: serde_json::Error) -> Error {
    Error::Malformed(format!("bad JSON: {error}"))
}

/// Steps through text that is known to be JSON.
struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn message(&mut self, of: &'static MessageType, nesting: usize) -> Result<Message> {
        if nesting > MAX_NESTING {
            return Err(Error::TooDeep);
        }
        // The other keys of an `Any` with `@type` are the fields of a message that we do not know.
        let is_foreign = of.name == "google.protobuf.Any" && self.peek()?.contains("\"@type\"");
        if !self.eat("{") {
            return Err(self.fault(format_args!("a {} must be an object", of.name)));
        }
        let mut message = Message::default();
        while !self.eat("}") {
            let key: String = serde_json::from_str(self.value()?).map_err(malformed)?;
            self.eat(":");
            let is_named = |field: &&Field| field.json_name == key || field.name == key;
            match of.fields.iter().find(is_named) {
                Some(field) if !is_foreign && !self.is_of_other_version(field)? => {
                    self.field(&mut message, of, field, nesting)?;
                }
                _ => {
                    let text = self.value()?.to_owned();
                    message.push_unknown(Unknown::Json { key, text });
                }
            }
            self.eat(",");
        }
        Ok(message)
    }

    /// Names in enums come and go, and `optimization` was once not repeated.
    fn is_of_other_version(&mut self, field: &Field) -> Result<bool> {
        Ok(match field.kind {
            Kind::Enum if self.is_at("\"") => scalar(field, self.peek()?).is_none(),
            _ => field.name == "optimization" && self.is_at("{"),
        })
    }

    fn field(
        &mut self,
        message: &mut Message,
        of: &MessageType,
        field: &'static Field,
        nesting: usize,
    ) -> Result<()> {
        if self.eat("null") {
            return Ok(());
        }
        let name = &field.json_name;
        if let Some(set) = of
            .rivals(field)
            .chain([field])
            .find(|other| message.has(&other.name))
        {
            let set = &set.json_name;
            return Err(self.fault(format_args!("a {} has `{name}` after `{set}`", of.name)));
        }
        let mistyped = |reader: &Self| {
            reader.fault(format_args!(
                "`{name}` of a {} has the wrong type or is out of range",
                of.name
            ))
        };
        let item = |reader: &mut Self| match field.kind {
            Kind::Message => Ok(reader.message(field.message_type(), nesting + 1)?.into()),
            _ => scalar(field, reader.value()?).ok_or_else(|| mistyped(reader)),
        };
        if !field.is_repeated {
            message.set(&field.name, item(self)?);
            return Ok(());
        }
        if !self.eat("[") {
            return Err(mistyped(self));
        }
        while !self.eat("]") {
            message.push(&field.name, item(self)?);
            self.eat(",");
        }
        Ok(())
    }

    fn is_at(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.starts_with(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_there = self.is_at(token);
        if is_there {
            self.rest = &self.rest[token.len()..];
        }
        is_there
    }

    /// The text of the next value.
    fn peek(&mut self) -> Result<&'a str> {
        self.rest = self.rest.trim_ascii_start();
        let mut parser = serde_json::Deserializer::from_str(self.rest);
        Ok(<&RawValue>::deserialize(&mut parser)
            .map_err(malformed)?
            .get())
    }

    fn value(&mut self) -> Result<&'a str> {
        let value = self.peek()?;
        self.rest = &self.rest[value.len()..];
        Ok(value)
    }

    fn fault(&self, reason: impl Display) -> Error {
        let read = &self.text[..self.text.len() - self.rest.len()];
        let line = read.matches('\n').count() + 1;
        let column = read.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Error::Malformed(format!("{reason} at line {line} column {column}"))
    }
}

fn scalar(field: &Field, json: &str) -> Option<Value> {
    let string = serde_json::from_str::<String>(json).ok();
    // A number may be in quotes.
    let bare = string.as_deref().unwrap_or(json);
    Some(match field.kind {
        Kind::Bool => Value::Bool(json.parse().ok()?),
        Kind::String => string?.as_str().into(),
        Kind::Bytes => {
            let standard = string?
                .trim_end_matches('=')
                .replace('-', "+")
                .replace('_', "/");
            Value::Bytes(BASE64_STANDARD_NO_PAD.decode(standard).ok()?.into())
        }
        Kind::Float => Value::Float(bare.parse::<f32>().ok()?.to_bits().into()),
        Kind::Double => Value::Float(bare.parse::<f64>().ok()?.to_bits()),
        Kind::Enum if string.is_some() => {
            Value::Int(field.enum_values().iter().find(|value| value.0 == bare)?.1)
        }
        Kind::Int32 | Kind::Enum => Value::Int(i32::try_from(integer(bare)?).ok()?.into()),
        Kind::Uint32 => Value::Int(u32::try_from(integer(bare)?).ok()?.into()),
        Kind::Uint64 => Value::Int(u64::try_from(integer(bare)?).ok()? as i64),
        _ => Value::Int(integer(bare)?.try_into().ok()?),
    })
}

/// `1.0` and `1e3` count, as far as a double holds every integer.
fn integer(text: &str) -> Option<i128> {
    let is_exact = |x: &f64| x.fract() == 0.0 && x.abs() < 2_f64.powi(53);
    let from_double = || text.parse().ok().filter(is_exact).map(|x| x as i128);
    text.parse().ok().or_else(from_double)
}

fn write_message(message: &Message, of: &MessageType, out: &mut String) -> Result<()> {
    out.push('{');
    for field in &of.fields {
        if let Some(value) = message.get(&field.name) {
            out.extend(["\"", &field.json_name, "\":"]);
            write_value(value, field, out)?;
            out.push(',');
        }
    }
    for unknown in &message.0.unknown {
        match unknown {
            Unknown::Json { key, text } => out.extend([&*quoted(key), ":", text, ","]),
            Unknown::Protobuf { number, .. } => {
                return Err(Error::Unconvertible(format!("{number} of a {}", of.name)));
            }
        }
    }
    close(out, '}');
    Ok(())
}

fn write_value(value: &Value, field: &Field, out: &mut String) -> Result<()> {
    let text = match (value, field.kind) {
        (Value::Message(message), _) => return write_message(message, field.message_type(), out),
        (Value::List(items), _) => {
            out.push('[');
            for item in items.iter() {
                write_value(item, field, out)?;
                out.push(',');
            }
            close(out, ']');
            return Ok(());
        }
        (Value::Bool(value), _) => value.to_string(),
        (Value::Text(text), _) => quoted(text),
        (Value::Bytes(bytes), _) => quoted(&BASE64_STANDARD.encode(bytes)),
        (Value::Float(bits), Kind::Float) => float(format!("{:?}", f32::from_bits(*bits as u32))),
        (Value::Float(bits), _) => float(format!("{:?}", f64::from_bits(*bits))),
        (Value::Int(number), Kind::Enum) => {
            let named = field.enum_values().iter().find(|value| value.1 == *number);
            named.map_or_else(|| number.to_string(), |value| quoted(&value.0))
        }
        (Value::Int(number), Kind::Int64) => format!("\"{number}\""),
        (Value::Int(bits), Kind::Uint64) => format!("\"{}\"", *bits as u64),
        (Value::Int(number), _) => number.to_string(),
    };
    out.push_str(&text);
    Ok(())
}

fn close(out: &mut String, bracket: char) {
    if out.ends_with(',') {
        out.pop();
    }
    out.push(bracket);
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// JSON has no numbers for three of Rust's spellings.
fn float(text: String) -> String {
    match &*text {
        "NaN" => quoted("NaN"),
        "inf" => quoted("Infinity"),
        "-inf" => quoted("-Infinity"),
        _ => text,
    }
}
