//! The types by which PostgreSQL's catalogs refer to things.

use std::fmt::{self, Display};
use std::hash::Hash;
use std::marker::PhantomData;

use rules::scalar::{Conversion, CustomValue, DataType, EvalError, Value};

use super::constraints::Part;
use super::{names, quoted};
use crate::context::Context;
use crate::types::WireType;

pub(super) const OID: DataType = DataType::of::<Oid>();
pub(super) const REGCLASS: DataType = DataType::of::<Reference<Class>>();
pub(super) const REGTYPE: DataType = DataType::of::<Reference<Type>>();
pub(super) const VECTOR: DataType = DataType::of::<Int2Vector>();

/// The number in an integer, an `oid` or a reference.
pub(crate) fn number_of(value: &Value) -> Option<i64> {
    fn of<K: Kind>(value: &Value) -> Option<i64> {
        Some(value.downcast::<Reference<K>>().ok()?.0)
    }
    let Value::Custom(_) = value else {
        return value.as_int();
    };
    let plain = value.downcast::<Oid>().ok().map(|oid| oid.0);
    plain
        .or_else(|| of::<Class>(value))
        .or_else(|| of::<Type>(value))
        .or_else(|| of::<Namespace>(value))
}

/// It is as wide as any integer, which then converts to it without fail.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Oid(pub i64);

impl Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl CustomValue for Oid {
    const NAME: &str = "OID";
    const IS_IDENTITY: bool = true;
    const CONVERSIONS: &[Conversion] = &[
        Conversion::implicit(DataType::BigInt, OID, |value| {
            Ok(number_of(value).map(Oid).into())
        }),
        Conversion::explicit(OID, DataType::BigInt, |value| Ok(number_of(value).into())),
    ];

    fn parse(text: &str) -> Result<Self, EvalError> {
        let number = text
            .trim()
            .parse::<u32>()
            .map_err(|_| EvalError::syntax(text, OID))?;
        Ok(Self(number.into()))
    }

    fn to_f64(&self) -> Option<f64> {
        Some(self.0 as f64)
    }
}

/// What a [`Reference`] can stand for.
pub(crate) trait Kind: Ord + Hash + Send + Sync + 'static {
    const TYPE_NAME: &str;
    const NOUN: &str;

    fn find(context: &Context, name: &str) -> Option<i64>;
    fn name(context: &Context, oid: i64) -> Option<String>;
}

/// An `oid` that is read and printed as a name, like `regclass`.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Reference<K>(i64, PhantomData<K>);

impl<K: Kind> Reference<K> {
    pub fn to(oid: i64) -> Self {
        Self(oid, PhantomData)
    }

    fn convert(value: &Value) -> Result<Value, EvalError> {
        Ok(number_of(value).map(Self::to).into())
    }
}

impl<K: Kind> Display for Reference<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Context::current()
            .ok()
            .and_then(|context| K::name(&context, self.0))
        {
            Some(name) => f.write_str(&name),
            None if self.0 == 0 => f.write_str("-"),
            None => self.0.fmt(f),
        }
    }
}

impl<K: Kind> CustomValue for Reference<K> {
    const NAME: &str = K::TYPE_NAME;
    const IS_IDENTITY: bool = true;
    const CONVERSIONS: &[Conversion] = &[
        Conversion::implicit(DataType::of::<Self>(), OID, |value| {
            Ok(number_of(value).map(Oid).into())
        }),
        Conversion::implicit(DataType::BigInt, DataType::of::<Self>(), Self::convert),
        Conversion::explicit(OID, DataType::of::<Self>(), Self::convert),
        Conversion::explicit(DataType::of::<Self>(), DataType::BigInt, |value| {
            Ok(number_of(value).into())
        }),
    ];

    fn parse(text: &str) -> Result<Self, EvalError> {
        let found = match Oid::parse(text) {
            Ok(Oid(oid)) => Some(oid),
            Err(_) if text == "-" => Some(0),
            Err(_) => K::find(&*Context::current()?, text),
        };
        found
            .map(Self::to)
            .ok_or_else(|| EvalError::other(format!("there is no {} {text}", K::NOUN)))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Class;

impl Kind for Class {
    const TYPE_NAME: &str = "REGCLASS";
    const NOUN: &str = "relation";

    fn find(context: &Context, name: &str) -> Option<i64> {
        let (served, directory) = (&context.served, &context.served.directory);
        let (mut path, settings) = (names::split(name, '.'), context.settings.borrow());
        let name = path.pop()?;
        let namespaces: Vec<_> = match path.is_empty() {
            true => served.searched(settings.search_path()).collect(),
            false => vec![directory.namespace_named(&path.join("."))?],
        };
        let relation = namespaces
            .iter()
            .find_map(|&namespace| directory.find(namespace, &name));
        relation.map(|entry| entry.oid).or_else(|| {
            let tables = directory
                .entries
                .iter()
                .filter(|entry| namespaces.contains(&entry.namespace));
            let tables = tables.take_while(|_| context.check_interruption().is_ok());
            let mut parts = tables.flat_map(|entry| served.parts(entry));
            Some(parts.find(|part| part.is_index() && part.name == name)?.oid)
        })
    }

    fn name(context: &Context, oid: i64) -> Option<String> {
        let found = context.served.numbered(oid);
        let (entry, part) = found.filter(|(_, part)| part.is_none_or(Part::is_index))?;
        Some(
            context
                .served
                .spelling(context.settings.borrow().search_path(), entry, part),
        )
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Type;

impl Kind for Type {
    const TYPE_NAME: &str = "REGTYPE";
    const NOUN: &str = "type";

    fn find(_: &Context, name: &str) -> Option<i64> {
        let name = name.trim().to_lowercase();
        let name = name.strip_prefix("pg_catalog.").unwrap_or(&name);
        let element = name.strip_suffix("[]").or(name.strip_prefix('_'));
        let single = element.unwrap_or(name);
        let named = WireType::all().find(|own| {
            own.is_array == element.is_some()
                && [own.scalar.name, own.scalar.sql_name].contains(&single)
        });
        let found = named.or_else(|| ruleplan_sql::parse_type(name).ok().map(WireType::of));
        Some(found?.oid().into())
    }

    fn name(_: &Context, oid: i64) -> Option<String> {
        Some(WireType::numbered(oid)?.spelling(-1))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Namespace;

impl Kind for Namespace {
    const TYPE_NAME: &str = "REGNAMESPACE";
    const NOUN: &str = "schema";

    fn find(context: &Context, name: &str) -> Option<i64> {
        let directory = &context.served.directory;
        let at = directory.namespace_named(&names::split(name, '.').join("."))?;
        Some(directory.namespaces[at].oid)
    }

    fn name(context: &Context, oid: i64) -> Option<String> {
        let mut namespaces = context.served.directory.namespaces.iter();
        Some(quoted(&namespaces.find(|own| own.oid == oid)?.name))
    }
}

/// `regproc`. Functions have no numbers here, so it is just the name.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Procedure(pub String);

impl Display for Procedure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl CustomValue for Procedure {
    const NAME: &str = "REGPROC";

    fn parse(text: &str) -> Result<Self, EvalError> {
        Ok(Self(
            text.strip_prefix("pg_catalog.").unwrap_or(text).to_owned(),
        ))
    }
}

/// The columns of an index. Unlike an array, it counts from zero and prints with spaces.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Int2Vector(pub Vec<i16>);

impl Int2Vector {
    pub fn elements(&self) -> Vec<Value> {
        self.0
            .iter()
            .map(|element| Value::Int((*element).into()))
            .collect()
    }
}

impl Display for Int2Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elements: Vec<_> = self.0.iter().map(i16::to_string).collect();
        f.write_str(&elements.join(" "))
    }
}

impl CustomValue for Int2Vector {
    const NAME: &str = "INT2VECTOR";

    fn parse(text: &str) -> Result<Self, EvalError> {
        let elements: Result<_, _> = text.split_whitespace().map(str::parse).collect();
        elements
            .map(Self)
            .map_err(|_| EvalError::syntax(text, VECTOR))
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// A row of `information_schema._pg_expandarray`: an element `x`, and its place `n` from one.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Numbered {
    pub x: i64,
    pub n: i64,
}

impl Display for Numbered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({},{})", self.x, self.n)
    }
}

impl CustomValue for Numbered {
    const NAME: &str = "RECORD";

    fn parse(text: &str) -> Result<Self, EvalError> {
        let read = || {
            let (x, n) = text.strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
            Some(Self {
                x: x.parse().ok()?,
                n: n.parse().ok()?,
            })
        };
        read().ok_or_else(|| EvalError::syntax(text, DataType::of::<Self>()))
    }
}
