//! `BYTEA`.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Computed, count, exactly, text};
use crate::scalar::{CustomValue, DataType, EvalError, Function, Functions, Signature, Value};

const BYTEA: DataType = DataType::of::<Bytea>();
const TEXT: DataType = DataType::TEXT;
/// The bytes that make one line of Base64, which has 76 characters.
const BYTES_PER_LINE: usize = 57;

/// A value of the type `BYTEA`: a string of bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytea(pub Vec<u8>);

impl CustomValue for Bytea {
    const NAME: &str = "BYTEA";
    const IS_IDENTITY: bool = true;

    fn heap_bytes(&self) -> usize {
        self.0.len()
    }

    /// Reads `\x4142`, or text in which `\\` is a backslash and `\101` a byte in octal.
    fn parse(text: &str) -> Result<Self, EvalError> {
        let bytes = match text.strip_prefix("\\x") {
            Some(digits) => from_hex(digits),
            None => unescape(text.as_bytes()),
        };
        bytes
            .map(Self)
            .ok_or_else(|| EvalError::syntax(text, BYTEA))
    }
}

impl fmt::Display for Bytea {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\\x{}", hex(&self.0))
    }
}

fn hex(bytes: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}")))
}

fn byte(digits: &[u8], radix: u32) -> Option<u8> {
    let step = |sum, digit: &u8| Some(sum * radix + char::from(*digit).to_digit(radix)?);
    digits.iter().try_fold(0, step)?.try_into().ok()
}

fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let words = digits.split_ascii_whitespace();
    let pairs = words.flat_map(|word| word.as_bytes().chunks(2));
    pairs
        .map(|pair| byte(pair, 16).filter(|_| pair.len() == 2))
        .collect()
}

fn unescape(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (next, length) = match rest {
            [] => return Some(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', digits @ ..] => (byte(digits.get(..3)?, 8)?, 4),
            [plain, ..] => (*plain, 1),
        };
        bytes.push(next);
        rest = &rest[length..];
    }
}

fn bytes(arg: &Value) -> Result<&[u8], EvalError> {
    Ok(&arg.downcast::<Bytea>()?.0)
}

pub(super) fn register(functions: &mut Functions) {
    functions.add_type::<Bytea>();
    let length = |name| {
        Function::new(name, [Signature::new([BYTEA], DataType::Integer)], |args| {
            let [arg] = exactly(args)?;
            Ok(count(bytes(arg)?.len()))
        })
        .never_failing()
    };
    let concatenate = Function::new("||", [Signature::new([BYTEA; 2], BYTEA)], |args| {
        let [left, right] = exactly(args)?;
        Ok(Bytea([bytes(left)?, bytes(right)?].concat()).into())
    });
    for function in [
        length("length"),
        length("octet_length"),
        concatenate.never_failing().growing(),
        Function::new("encode", [Signature::new([BYTEA, TEXT], TEXT)], encode).growing(),
        Function::new("decode", [Signature::new([TEXT; 2], BYTEA)], decode),
    ] {
        functions.add_overload(function);
    }
}

fn encode(args: &[Value]) -> Computed {
    let [data, format] = exactly(args)?;
    let line = |bytes: &[u8]| {
        STANDARD.encode(bytes)
            + if bytes.len() == BYTES_PER_LINE {
                "\n"
            } else {
                ""
            }
    };
    Ok(Value::from(match &*text(format)?.to_lowercase() {
        "hex" => hex(bytes(data)?).to_string(),
        "base64" => bytes(data)?.chunks(BYTES_PER_LINE).map(line).collect(),
        _ => return Err(unknown_encoding(format)),
    }))
}

fn decode(args: &[Value]) -> Computed {
    let [data, format] = exactly(args)?;
    let data = text(data)?;
    let decoded = match &*text(format)?.to_lowercase() {
        "hex" => from_hex(data),
        "base64" => STANDARD
            .decode(data.split_ascii_whitespace().collect::<String>())
            .ok(),
        _ => return Err(unknown_encoding(format)),
    };
    let invalid = || EvalError::other(format!("{data:?} is not valid {format}"));
    Ok(Bytea(decoded.ok_or_else(invalid)?).into())
}

fn unknown_encoding(format: &Value) -> EvalError {
    EvalError::other(format!(
        "the encoding {format} is not supported; use hex or base64"
    ))
}
