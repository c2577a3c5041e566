//! `JSON`, which keeps its text as it was written.

pub(super) mod access;

use std::fmt;

use serde::de::IgnoredAny;

use crate::scalar::{CustomValue, DataType, EvalError, Functions};
use access::{Document, Kind};

/// A value of the type `JSON`. It is ordered as its text is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Json(Box<str>);

impl CustomValue for Json {
    const NAME: &str = "JSON";
    const IS_IDENTITY: bool = true;

    fn heap_bytes(&self) -> usize {
        self.0.len()
    }

    fn parse(text: &str) -> Result<Self, EvalError> {
        match is_valid(text) {
            true => Ok(Self(text.into())),
            false => Err(EvalError::syntax(text, DataType::of::<Self>())),
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn register(functions: &mut Functions) {
    functions.add_type::<Json>();
    access::register::<Json>(functions);
}

pub(super) fn is_valid(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// What valid JSON is, by its first character.
pub(super) fn kind_of(text: &str) -> Kind {
    match text.trim_start().bytes().next() {
        Some(b'{') => Kind::Object,
        Some(b'[') => Kind::Array,
        Some(b'"') => Kind::String,
        Some(b't' | b'f') => Kind::Boolean,
        Some(b'n') => Kind::Null,
        _ => Kind::Number,
    }
}

/// The texts of a valid array's elements, or of an object's keys and values in turn.
pub(super) fn parts(container: &str) -> Vec<&str> {
    let (mut parts, mut rest) = (Vec::new(), container.trim_start());
    // Each part follows a bracket, a comma or a colon.
    while let Some(next) = rest.get(1..) {
        let mut values = serde_json::Deserializer::from_str(next).into_iter::<IgnoredAny>();
        let Some(Ok(_)) = values.next() else { break };
        let (part, after) = next.split_at(values.byte_offset());
        parts.push(part.trim_start());
        rest = after.trim_start();
    }
    parts
}

/// The characters of a string in quotes.
pub(super) fn unquote(quoted: &str) -> Result<String, EvalError> {
    let text = serde_json::from_str::<String>(quoted).ok();
    text.filter(|text| !text.contains('\0'))
        .ok_or_else(|| EvalError::other(format!("{quoted} has an unsupported Unicode escape")))
}

impl Document for Json {
    fn kind(&self) -> Kind {
        kind_of(&self.0)
    }

    /// Of several with one key, the last counts.
    fn member(&self, key: &str) -> Option<Self> {
        let parts = (self.kind() == Kind::Object).then(|| parts(&self.0))?;
        let mut members = parts.as_chunks().0.iter();
        let [_, value] = members.rfind(|[name, _]| unquote(name).is_ok_and(|name| name == key))?;
        Some(Self((*value).into()))
    }

    fn length(&self) -> Option<usize> {
        (self.kind() == Kind::Array).then(|| parts(&self.0).len())
    }

    fn element(&self, at: usize) -> Option<Self> {
        Some(Self((*parts(&self.0).get(at)?).into()))
    }

    /// PostgreSQL keeps the space before a scalar.
    fn whole(&self) -> Self {
        match self.kind() {
            Kind::Array | Kind::Object => Self(self.0.trim().into()),
            _ => Self(self.0.trim_end().into()),
        }
    }

    fn as_text(&self) -> Result<String, EvalError> {
        match self.kind() {
            Kind::String => unquote(&self.0),
            _ => Ok(self.to_string()),
        }
    }
}
