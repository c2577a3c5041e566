//! The types and the text of arrays, which have one dimension and count from one.

use std::fmt::{self, Write};
use std::iter::Peekable;
use std::str::Chars;

use super::{CustomType, DataType, DecimalSize, EvalError, Value};

/// The type of an array. [`DataType::element`] gives that of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayType(Element);

/// A [`DataType`] cannot hold another and stay `Copy`, so those with a payload are repeated here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Element {
    Plain(&'static DataType),
    Decimal(Option<DecimalSize>),
    Text(Option<u32>),
    Opaque(u32),
    Custom(CustomType),
}

impl ArrayType {
    pub(super) const fn element(self) -> DataType {
        match self.0 {
            Element::Plain(plain) => *plain,
            Element::Decimal(size) => DataType::Decimal(size),
            Element::Text(length) => DataType::Text(length),
            Element::Opaque(number) => DataType::Opaque(number),
            Element::Custom(custom) => DataType::Custom(custom),
        }
    }
}

impl DataType {
    /// The type of an array of these. As in PostgreSQL, `INTEGER[][]` is `INTEGER[]`.
    pub const fn array(self) -> Self {
        Self::Array(ArrayType(match self {
            Self::Null => Element::Plain(&Self::Null),
            Self::Boolean => Element::Plain(&Self::Boolean),
            Self::SmallInt => Element::Plain(&Self::SmallInt),
            Self::Integer => Element::Plain(&Self::Integer),
            Self::BigInt => Element::Plain(&Self::BigInt),
            Self::Double => Element::Plain(&Self::Double),
            Self::Date => Element::Plain(&Self::Date),
            Self::Timestamp => Element::Plain(&Self::Timestamp),
            Self::Interval => Element::Plain(&Self::Interval),
            Self::Decimal(size) => Element::Decimal(size),
            Self::Text(length) => Element::Text(length),
            Self::Opaque(number) => Element::Opaque(number),
            Self::Custom(custom) => Element::Custom(custom),
            Self::Array(_) => return self,
        }))
    }

    /// The type of the elements, if this is an array.
    pub const fn element(self) -> Option<Self> {
        match self {
            Self::Array(array) => Some(array.element()),
            _ => None,
        }
    }
}

impl Value {
    /// An array of the values, which must have one type that is no array.
    pub fn array(elements: impl IntoIterator<Item = Self>) -> Self {
        Self::Array(elements.into_iter().collect())
    }

    /// The elements, if this is an array.
    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(elements) = self {
            Some(elements)
        } else {
            None
        }
    }
}

pub(super) fn type_of(elements: &[Value]) -> DataType {
    let types = elements.iter().map(Value::data_type);
    let widest = types.fold(DataType::Null, |a, b| a.common(b).unwrap_or(a));
    widest.array()
}

fn is_space(c: char) -> bool {
    c.is_ascii_whitespace() || c == '\x0b'
}

pub(super) fn write(f: &mut fmt::Formatter<'_>, elements: &[Value]) -> fmt::Result {
    f.write_char('{')?;
    for (at, element) in elements.iter().enumerate() {
        f.write_str(if at == 0 { "" } else { "," })?;
        match element {
            Value::Null => f.write_str("NULL")?,
            other => write_element(f, &other.output_text())?,
        }
    }
    f.write_char('}')
}

fn write_element(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    let is_special = |c| matches!(c, '{' | '}' | ',' | '"' | '\\') || is_space(c);
    if text.is_empty() || text.eq_ignore_ascii_case("null") || text.contains(is_special) {
        write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        f.write_str(text)
    }
}

/// Reads `{1,NULL,"a b"}`.
pub(super) fn parse(text: &str, element: DataType) -> Result<Value, EvalError> {
    let invalid = || EvalError::syntax(text, element.array());
    let unsupported = |what| Err(EvalError::other(format!("{what} is not supported")));
    let trimmed = text.trim_matches(is_space);
    if trimmed.starts_with('[') && trimmed.contains("]=") {
        return unsupported("an array with bounds");
    }
    let inside = trimmed
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    let inside = inside.ok_or_else(invalid)?.trim_start_matches(is_space);
    if inside.starts_with('{') {
        return unsupported("an array of more than one dimension");
    }
    let (mut elements, mut rest) = (Vec::new(), inside.chars().peekable());
    let mut has_more = !inside.is_empty();
    while has_more {
        elements.push(match next_element(&mut rest).ok_or_else(invalid)? {
            Written::Null => Value::Null,
            Written::Text(text) => Value::parse(&text, element)?,
        });
        has_more = rest.next().is_some();
    }
    Ok(Value::array(elements))
}

enum Written {
    Null,
    Text(String),
}

/// Reads up to a comma or the end.
fn next_element(rest: &mut Peekable<Chars<'_>>) -> Option<Written> {
    let skip_space =
        |rest: &mut Peekable<Chars<'_>>| while rest.next_if(|c| is_space(*c)).is_some() {};
    let mut text = String::new();
    skip_space(rest);
    if rest.next_if_eq(&'"').is_some() {
        loop {
            match rest.next()? {
                '"' => break,
                '\\' => text.push(rest.next()?),
                other => text.push(other),
            }
        }
        skip_space(rest);
        let is_over = rest.peek().is_none_or(|next| *next == ',');
        return is_over.then_some(Written::Text(text));
    }
    let (mut length, mut has_escape) = (0, false);
    while let Some(next) = rest.next_if(|next| *next != ',') {
        match next {
            '"' | '{' | '}' => return None,
            '\\' => text.push(rest.next()?),
            other => text.push(other),
        }
        has_escape |= next == '\\';
        if !is_space(next) {
            length = text.len();
        }
    }
    text.truncate(length);
    if !has_escape && text.eq_ignore_ascii_case("null") {
        return Some(Written::Null);
    }
    (!text.is_empty()).then_some(Written::Text(text))
}
