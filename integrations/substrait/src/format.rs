//! The two encodings of a plan.

use crate::error::{Error, MAX_BYTES, Result};
use crate::message::{Message, json, protobuf};

/// How a plan is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The binary encoding.
    Protobuf,
    /// Protobuf's mapping to JSON, in UTF-8.
    Json,
}

pub(crate) fn read(bytes: &[u8]) -> Result<(Message, Format)> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(Error::Malformed(
            "it is UTF-16 text; save it as UTF-8".into(),
        ));
    }
    let as_protobuf = || protobuf::read(bytes).map(|plan| (plan, Format::Protobuf));
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let (plan, format) = match text.trim_ascii_start().first() {
        None => return Err(Error::Malformed("the input is empty".into())),
        Some(b'{' | b'[') => {
            let text = std::str::from_utf8(text);
            let text = text.map_err(|error| Error::Malformed(format!("bad JSON: {error}")));
            // A first field of 123 bytes starts with a line feed and a brace.
            let plan = text.and_then(json::read).map(|plan| (plan, Format::Json));
            plan.or_else(|error| as_protobuf().map_err(|_| error))?
        }
        Some(_) => as_protobuf().map_err(|error| match is_text(text) {
            true => Error::Malformed("it is text, but not a JSON object".into()),
            false => error,
        })?,
    };
    if !plan.has("relations") {
        return Err(Error::Malformed("it has no `relations`".into()));
    }
    Ok((plan, format))
}

/// As SQL, base64 and protobuf's text format are. The tag of `relations` is a control character.
fn is_text(bytes: &[u8]) -> bool {
    let is_printable = |c: char| c.is_ascii_whitespace() || !c.is_control();
    std::str::from_utf8(bytes).is_ok_and(|text| text.chars().all(is_printable))
}

pub(crate) fn write(plan: &Message, format: Format) -> Result<Vec<u8>> {
    match format {
        Format::Protobuf => protobuf::write(plan),
        Format::Json => json::write(plan),
    }
}
