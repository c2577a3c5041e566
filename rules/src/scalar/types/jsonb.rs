//! `JSONB`, which keeps what its text means.

mod operators;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::json::access::{self, Document, Kind};
use super::json::{self, Json};
use super::{Computed, TimestampTz};
use crate::scalar::{Conversion, CustomValue, DataType, Decimal, EvalError, Functions, Value};

const JSONB: DataType = DataType::of::<Jsonb>();
const JSON: DataType = DataType::of::<Json>();
/// The most arrays and objects that may be inside each other. Code may recurse this deep.
const MAX_DEPTH: usize = 128;

/// A value of the type `JSONB`, ordered as in PostgreSQL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Jsonb(Node);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Node {
    Null,
    String(Arc<str>),
    Number(Decimal),
    Boolean(bool),
    Array(Arc<[Node]>),
    /// Each key once, in the order of [`by_length`].
    Object(Arc<[Member]>),
}

type Member = (Arc<str>, Node);

fn by_length(a: &str, b: &str) -> Ordering {
    (a.len(), a).cmp(&(b.len(), b))
}

fn too_deep() -> EvalError {
    EvalError::other(format!("JSONB is nested more than {MAX_DEPTH} deep"))
}

impl Node {
    fn footprint(&self) -> usize {
        let member = |(key, node): &Member| key.len() + node.footprint();
        size_of::<Member>()
            + match self {
                Self::String(text) => text.len(),
                Self::Array(items) => items.iter().map(Self::footprint).sum(),
                Self::Object(members) => members.iter().map(member).sum(),
                _ => 0,
            }
    }

    /// Reads valid JSON, which is inside `depth` containers.
    fn read(text: &str, depth: usize) -> Result<Self, EvalError> {
        let inner = |part: &str| Self::read(part, depth + 1);
        Ok(match json::kind_of(text) {
            Kind::Null => Self::Null,
            Kind::String => Self::String(json::unquote(text)?.into()),
            Kind::Number => Self::of(&Value::parse(text, DataType::DECIMAL)?)?,
            Kind::Boolean => Self::Boolean(text.trim() == "true"),
            _ if depth == MAX_DEPTH => return Err(too_deep()),
            Kind::Array => {
                let elements = json::parts(text).into_iter().map(inner);
                Self::Array(elements.collect::<Result<_, _>>()?)
            }
            Kind::Object => {
                let member =
                    |[key, value]: &[&str; 2]| Ok((json::unquote(key)?.into(), inner(value)?));
                let parts = json::parts(text);
                let members = parts.as_chunks().0.iter().map(member);
                Self::object(members.collect::<Result<_, EvalError>>()?)
            }
        })
    }

    /// `to_jsonb(value)`.
    fn of(value: &Value) -> Result<Self, EvalError> {
        let iso = |at: &Value| at.to_string().replacen(' ', "T", 1);
        Ok(match value {
            Value::Null => Self::Null,
            Value::Boolean(value) => Self::Boolean(*value),
            Value::Int(number) => Self::Number((*number).into()),
            Value::Decimal(number) => Self::Number(*number),
            Value::Double(number) if number.is_finite() => Self::read(&value.to_string(), 0)?,
            Value::Array(elements) => {
                Self::Array(elements.iter().map(Self::of).collect::<Result<_, _>>()?)
            }
            Value::Timestamp(_) => Self::String(iso(value).into()),
            _ if value.data_type() == JSONB => value.downcast::<Jsonb>()?.0.clone(),
            _ if value.data_type() == JSON => Self::read(&value.to_string(), 0)?,
            _ if value.data_type() == DataType::of::<TimestampTz>() => {
                Self::String(iso(value).replace("+00", "+00:00").into())
            }
            other => Self::String(other.to_string().into()),
        })
    }

    /// Of several members with one key, the last counts.
    fn object(mut members: Vec<Member>) -> Self {
        members.reverse();
        members.sort_by(|(a, _), (b, _)| by_length(a, b));
        members.dedup_by(|(a, _), (b, _)| a == b);
        Self::Object(members.into())
    }

    fn into_value(self) -> Computed {
        match self.depth() > MAX_DEPTH {
            true => Err(too_deep()),
            false => Ok(Jsonb(self).into()),
        }
    }

    fn depth(&self) -> usize {
        let deepest = match self {
            Self::Array(elements) => elements.iter().map(Self::depth).max(),
            Self::Object(members) => members.iter().map(|(_, value)| value.depth()).max(),
            _ => return 0,
        };
        deepest.unwrap_or(0) + 1
    }

    fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::String(_) => Kind::String,
            Self::Number(_) => Kind::Number,
            Self::Boolean(_) => Kind::Boolean,
            Self::Array(_) => Kind::Array,
            Self::Object(_) => Kind::Object,
        }
    }

    fn is_scalar(&self) -> bool {
        self.kind() < Kind::Array
    }

    fn member(&self, key: &str) -> Option<&Self> {
        let Self::Object(members) = self else {
            return None;
        };
        let at = members.binary_search_by(|(name, _)| by_length(name, key));
        Some(&members[at.ok()?].1)
    }

    /// An array's elements, or else the node alone.
    fn elements(&self) -> &[Self] {
        match self {
            Self::Array(elements) => elements,
            other => std::slice::from_ref(other),
        }
    }
}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::String(a), Self::String(b)) => a.cmp(b),
            (Self::Number(a), Self::Number(b)) => a.cmp(b),
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Array(a), Self::Array(b)) => (a.len(), a).cmp(&(b.len(), b)),
            (Self::Object(a), Self::Object(b)) => (a.len(), a).cmp(&(b.len(), b)),
            _ => self.kind().cmp(&other.kind()),
        }
    }
}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// At the top, PostgreSQL puts the empty array before everything.
impl Ord for Jsonb {
    fn cmp(&self, other: &Self) -> Ordering {
        let has_content = |document: &Self| !document.0.elements().is_empty();
        (has_content(self), &self.0).cmp(&(has_content(other), &other.0))
    }
}

impl PartialOrd for Jsonb {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text);
        let comma = |at| if at == 0 { "" } else { ", " };
        match self {
            Self::Null => f.write_str("null"),
            Self::String(text) => write!(f, "{}", quoted(text)),
            Self::Number(number) => write!(f, "{}", Value::from(*number)),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Array(elements) => {
                f.write_str("[")?;
                for (at, element) in elements.iter().enumerate() {
                    write!(f, "{}{element}", comma(at))?;
                }
                f.write_str("]")
            }
            Self::Object(members) => {
                f.write_str("{")?;
                for (at, (key, value)) in members.iter().enumerate() {
                    write!(f, "{}{}: {value}", comma(at), quoted(key))?;
                }
                f.write_str("}")
            }
        }
    }
}

impl fmt::Display for Jsonb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl CustomValue for Jsonb {
    const NAME: &str = "JSONB";
    const CONVERSIONS: &[Conversion] = &[
        Conversion::explicit(JSON, JSONB, |json| Value::parse(&json.to_string(), JSONB)),
        Conversion::explicit(JSONB, JSON, |jsonb| Value::parse(&jsonb.to_string(), JSON)),
        Conversion::explicit(JSONB, DataType::Boolean, |jsonb| {
            scalar(jsonb, DataType::Boolean)
        }),
        Conversion::explicit(JSONB, DataType::BigInt, |jsonb| {
            scalar(jsonb, DataType::BigInt)
        }),
        Conversion::explicit(JSONB, DataType::DECIMAL, |jsonb| {
            scalar(jsonb, DataType::DECIMAL)
        }),
        Conversion::explicit(JSONB, DataType::Double, |jsonb| {
            scalar(jsonb, DataType::Double)
        }),
    ];

    fn heap_bytes(&self) -> usize {
        self.0.footprint()
    }

    fn parse(text: &str) -> Result<Self, EvalError> {
        match json::is_valid(text) {
            true => Node::read(text, 0).map(Self),
            false => Err(EvalError::syntax(text, JSONB)),
        }
    }
}

fn scalar(jsonb: &Value, target: DataType) -> Computed {
    match &jsonb.downcast::<Jsonb>()?.0 {
        Node::Boolean(value) if target == DataType::Boolean => Ok((*value).into()),
        Node::Number(number) if target.is_numeric() => Value::from(*number).cast(target),
        other => Err(EvalError::other(format!(
            "cannot cast the JSONB {other} to {target}"
        ))),
    }
}

impl Document for Jsonb {
    fn kind(&self) -> Kind {
        self.0.kind()
    }

    fn member(&self, key: &str) -> Option<Self> {
        self.0.member(key).cloned().map(Self)
    }

    fn length(&self) -> Option<usize> {
        (self.kind() == Kind::Array).then(|| self.0.elements().len())
    }

    fn element(&self, at: usize) -> Option<Self> {
        self.0.elements().get(at).cloned().map(Self)
    }

    fn whole(&self) -> Self {
        self.clone()
    }

    fn as_text(&self) -> Result<String, EvalError> {
        Ok(match &self.0 {
            Node::String(text) => text.to_string(),
            other => other.to_string(),
        })
    }

    /// PostgreSQL stores a scalar as an array of one, and that shows here.
    fn indexed(&self, index: i64) -> Option<Self> {
        match self.0.is_scalar() {
            true => self.element(access::position(index, 1)?),
            false => access::element_at(self, index),
        }
    }
}

pub(super) fn register(functions: &mut Functions) {
    functions.add_type::<Jsonb>();
    access::register::<Jsonb>(functions);
    operators::register(functions);
}
