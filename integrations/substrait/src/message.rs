//! Protobuf messages as trees that lose nothing.
//!
//! Generated structs drop the fields that they do not know, which are those of both newer and older
//! producers, and refuse more than 100 levels. So only their schema is used.

pub(crate) mod json;
pub(crate) mod protobuf;
mod schema;

use std::rc::Rc;

/// The value of a field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Bool(bool),
    /// Any integer or enum. A `uint64` is kept by its bits.
    Int(i64),
    /// The bits of a `float` or of a `double`.
    Float(u64),
    Text(Rc<str>),
    Bytes(Rc<[u8]>),
    Message(Message),
    List(Rc<Vec<Value>>),
}

/// A field that the schema lacks, as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Unknown {
    Protobuf { number: u32, with_tag: Vec<u8> },
    Json { key: String, text: String },
}

/// A message whose fields go by their names in the `.proto` files. Clones are cheap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Message(Rc<Fields>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Fields {
    /// In the order of their names, so that equality ignores the order of writing.
    known: Vec<(&'static str, Value)>,
    unknown: Vec<Unknown>,
}

impl Message {
    /// A message with one field.
    pub(crate) fn of(name: &'static str, value: impl Into<Value>) -> Self {
        Self::default().with(name, value)
    }

    /// An empty list is no field, as in protobuf.
    pub(crate) fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        let value = value.into();
        if value.items().is_empty() {
            return self.without(name);
        }
        self.set(name, value);
        self
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.take(name);
        self
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.fields()
            .find(|field| field.0 == name)
            .map(|field| field.1)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(crate) fn message(&self, name: &str) -> Option<&Self> {
        self.get(name)?.as_message()
    }

    /// The message at the end of a path of fields.
    pub(crate) fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter()
            .try_fold(self, |outer, name| outer.message(name))
    }

    /// The items of a repeated field, or the one of another.
    pub(crate) fn list(&self, name: &str) -> &[Value] {
        self.get(name).map_or(&[], Value::items)
    }

    pub(crate) fn messages(&self, name: &str) -> impl Iterator<Item = &Self> + use<'_> {
        self.list(name).iter().filter_map(Value::as_message)
    }

    /// Zero if it is absent, as in protobuf.
    pub(crate) fn int(&self, name: &str) -> i64 {
        self.get(name).and_then(Value::as_int).unwrap_or(0)
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.get(name).and_then(Value::as_text).unwrap_or("")
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.0.known.iter().map(|(name, value)| (*name, value))
    }

    /// The one field of a message that is a choice among messages, such as a relation or a type.
    pub(crate) fn choice(&self) -> Option<(&'static str, &Self)> {
        match &self.0.known[..] {
            [(name, Value::Message(chosen))] if !self.has_unknown() => Some((name, chosen)),
            _ => None,
        }
    }

    pub(crate) fn has_unknown(&self) -> bool {
        !self.0.unknown.is_empty()
    }

    /// Whether it has no field but these.
    pub(crate) fn has_only(&self, names: &[&str]) -> bool {
        !self.has_unknown() && self.fields().all(|(name, _)| names.contains(&name))
    }

    /// Whether it, or any message in it, passes the test.
    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// How many messages are inside each other, with this one.
    pub(crate) fn nesting(&self) -> usize {
        1 + self.children().map(Self::nesting).max().unwrap_or(0)
    }

    /// Replaces each message that is directly in this one, given the name of its field.
    pub(crate) fn map_children<E>(
        &self,
        mut map: impl FnMut(&'static str, &Self) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let mut mapped = self.clone();
        for (name, value) in self.fields() {
            let mut items = Vec::new();
            for child in value.items().iter().map_while(Value::as_message) {
                items.push(Value::Message(map(name, child)?));
            }
            let is_same = |(new, old): (&Value, &Value)| matches!((new, old), (Value::Message(a), Value::Message(b)) if Rc::ptr_eq(&a.0, &b.0));
            if !items.iter().zip(value.items()).all(is_same) {
                let value = match value {
                    Value::List(_) => Value::List(items.into()),
                    _ => items.remove(0),
                };
                mapped.set(name, value);
            }
        }
        Ok(mapped)
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        let values = self.fields().flat_map(|(_, value)| value.items());
        values.filter_map(Value::as_message)
    }

    fn set(&mut self, name: &'static str, value: Value) {
        let known = &mut Rc::make_mut(&mut self.0).known;
        match known.binary_search_by_key(&name, |field| field.0) {
            Ok(at) => known[at].1 = value,
            Err(at) => {
                // Most messages have one field, and a plan may have millions of them.
                known.reserve_exact(1);
                known.insert(at, (name, value));
            }
        }
    }

    fn take(&mut self, name: &str) -> Option<Value> {
        let at = self.fields().position(|field| field.0 == name)?;
        Some(Rc::make_mut(&mut self.0).known.remove(at).1)
    }

    /// Adds an item to a repeated field.
    pub(crate) fn push(&mut self, name: &'static str, item: impl Into<Value>) {
        let mut items = match self.take(name) {
            Some(Value::List(items)) => items,
            _ => Rc::default(),
        };
        Rc::make_mut(&mut items).push(item.into());
        self.set(name, Value::List(items));
    }

    fn push_unknown(&mut self, field: Unknown) {
        Rc::make_mut(&mut self.0).unknown.push(field);
    }
}

impl Value {
    pub(crate) fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(Rc::new(items.into_iter().map(Into::into).collect()))
    }

    pub(crate) fn as_message(&self) -> Option<&Message> {
        match self {
            Self::Message(message) => Some(message),
            _ => None,
        }
    }

    pub(crate) fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(int) => Some(*int),
            _ => None,
        }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            single => std::slice::from_ref(single),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        Self::Int(value as i64)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

impl From<Message> for Value {
    fn from(value: Message) -> Self {
        Self::Message(value)
    }
}
