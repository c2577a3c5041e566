//! The stored forms of operators' fields.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::KeepError;
use crate::algebra::{Direction, GroupingKey, JoinKind, ScanColumn, SortKey};
use crate::catalog::{Catalog, Index, Relation, Table};
use crate::physical::Spread;
use crate::scalar::Expr;
use crate::{ColumnId, ColumnSet, List};

/// A tree of plain data, which any self-describing format of serde can hold. An operator of your
/// own gets one from a field, or from a tuple of its fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Stored(pub(super) Json);

impl Stored {
    pub(super) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self(items.into_iter().map(|item| item.0).collect())
    }

    /// The entry of a map, or null.
    pub(super) fn get(&self, key: &str) -> Self {
        Self(self.0[key].clone())
    }
}

pub(super) type Result<T> = std::result::Result<T, KeepError>;

/// An operator, or one of its fields, that can be part of a stored plan. Tuples, lists and the field
/// types of the standard operators are.
pub trait Storable: Sized {
    /// Its stored form.
    fn write(&self, writer: &mut Writer) -> Result<Stored>;

    /// The value that has this stored form.
    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self>;
}

/// Collects the expressions and tables that a plan's fields refer to.
pub struct Writer {
    pub(super) expressions: Vec<Stored>,
    pub(super) expression_positions: FxHashMap<Expr, usize>,
    pub(super) tables: Vec<Table>,
}

impl Writer {
    pub(super) fn new() -> Self {
        Self {
            expressions: Vec::new(),
            expression_positions: FxHashMap::default(),
            tables: Vec::new(),
        }
    }
}

/// Has the expressions, tables and functions that a stored plan's fields refer to.
pub struct Reader<'a> {
    pub(super) catalog: &'a dyn Catalog,
    pub(super) column_count: usize,
    pub(super) expressions: Vec<Expr>,
    pub(super) tables: Vec<Table>,
}

pub(super) fn unexpected(what: &str, stored: &Stored) -> KeepError {
    let found: String = stored.0.to_string().chars().take(60).collect();
    KeepError::Damaged(format!("expected {what}, found {found}"))
}

pub(super) fn items(stored: &Stored) -> Result<Vec<Stored>> {
    let items = stored.0.as_array();
    let items = items.ok_or_else(|| unexpected("a list", stored))?;
    Ok(items.iter().cloned().map(Stored).collect())
}

pub(super) fn entry<T: Clone>(known: &[T], what: &str, stored: &Stored) -> Result<T> {
    let position = stored.0.as_u64().and_then(|at| usize::try_from(at).ok());
    let entry = position.and_then(|at| known.get(at));
    entry.cloned().ok_or_else(|| unexpected(what, stored))
}

/// Stores a type as the tuple of its parts.
macro_rules! storable_as_parts {
    ($($type:ty { $($part:ident),* } => $whole:expr;)*) => {$(
        impl $crate::kept::Storable for $type {
            fn write(&self, writer: &mut $crate::kept::Writer) -> Result<$crate::kept::Stored> {
                Ok($crate::kept::Stored::list([$(self.$part.write(writer)?),*]))
            }

            fn read(stored: &$crate::kept::Stored, reader: &$crate::kept::Reader<'_>) -> Result<Self> {
                let ($($part,)*) = $crate::kept::Storable::read(stored, reader)?;
                Ok($whole)
            }
        }
    )*};
}
pub(super) use storable_as_parts;

/// Stores an enum as the names of its variants.
macro_rules! storable_by_name {
    ($($type:ident: $($variant:ident)|*;)*) => {$(
        impl $crate::kept::Storable for $type {
            fn write(&self, _: &mut $crate::kept::Writer) -> Result<$crate::kept::Stored> {
                Ok(Stored(match self { $(Self::$variant => stringify!($variant).into(),)* }))
            }

            fn read(stored: &$crate::kept::Stored, _: &$crate::kept::Reader<'_>) -> Result<Self> {
                match stored.0.as_str() {
                    $(Some(stringify!($variant)) => Ok(Self::$variant),)*
                    _ => Err(unexpected(stringify!($type), stored)),
                }
            }
        }
    )*};
}
pub(super) use storable_by_name;

macro_rules! storable_by_serde {
    ($($type:ty),*) => {$(
        impl Storable for $type {
            fn write(&self, _: &mut Writer) -> Result<Stored> {
                Ok(Stored(json!(self)))
            }

            fn read(stored: &Stored, _: &Reader<'_>) -> Result<Self> {
                let read = Self::deserialize(&stored.0);
                read.map_err(|_| unexpected(stringify!($type), stored))
            }
        }
    )*};
}

storable_by_serde!(bool, u8, u32, u64, usize, i64, String);

macro_rules! storable_tuples {
    ($(($($part:ident $type:ident),*))*) => {$(
        impl<$($type: Storable),*> Storable for ($($type,)*) {
            fn write(&self, writer: &mut Writer) -> Result<Stored> {
                let ($($part,)*) = self;
                Ok(Stored::list([$($part.write(writer)?),*]))
            }

            fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
                match &items(stored)?[..] {
                    [$($part),*] => Ok(($($type::read($part, reader)?,)*)),
                    _ => Err(unexpected("another number of fields", stored)),
                }
            }
        }
    )*};
}

storable_tuples! {
    (a A) (a A, b B) (a A, b B, c C) (a A, b B, c C, d D) (a A, b B, c C, d D, e E)
    (a A, b B, c C, d D, e E, f F)
}

pub(super) fn write_each<'a, T: Storable + 'a>(
    items: impl IntoIterator<Item = &'a T>,
    writer: &mut Writer,
) -> Result<Stored> {
    let items = items.into_iter().map(|item| Ok(item.write(writer)?.0));
    items.collect::<Result<_>>().map(Stored)
}

pub(super) fn read_each<T: Storable, C: FromIterator<T>>(
    stored: &Stored,
    reader: &Reader<'_>,
) -> Result<C> {
    let items = items(stored)?.into_iter();
    items.map(|item| T::read(&item, reader)).collect()
}

impl<T: Storable> Storable for Vec<T> {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        write_each(self, writer)
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        read_each::<T, _>(stored, reader)
    }
}

impl<T: Storable, const N: usize> Storable for [T; N] {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        write_each(self, writer)
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        let items = Vec::read(stored, reader)?.try_into();
        items.map_err(|_| unexpected("another number of items", stored))
    }
}

impl<T: Storable + Hash> Storable for List<T> {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        write_each(self.iter(), writer)
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        read_each::<T, _>(stored, reader)
    }
}

/// A list of at most one, as a value may itself be stored as null.
impl<T: Storable> Storable for Option<T> {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        write_each(self, writer)
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        match &items(stored)?[..] {
            [] => Ok(None),
            [only] => T::read(only, reader).map(Some),
            _ => Err(unexpected("at most one item", stored)),
        }
    }
}

impl Storable for Arc<str> {
    fn write(&self, _: &mut Writer) -> Result<Stored> {
        Ok(Stored((**self).into()))
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        String::read(stored, reader).map(Into::into)
    }
}

impl Storable for ColumnId {
    fn write(&self, _: &mut Writer) -> Result<Stored> {
        Ok(Stored(self.0.into()))
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        let id = Some(Self(u32::read(stored, reader)?));
        let id = id.filter(|id| id.index() < reader.column_count);
        id.ok_or_else(|| unexpected("a column", stored))
    }
}

impl Storable for ColumnSet {
    fn write(&self, _: &mut Writer) -> Result<Stored> {
        Ok(Stored(self.iter().map(|id| id.0).collect()))
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        read_each::<ColumnId, _>(stored, reader)
    }
}

impl Storable for Spread {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        let name = match self {
            Self::Any => "Any",
            Self::Single => "Single",
            Self::Hash(_) => "Hash",
            Self::Range(_) => "Range",
            Self::Broadcast => "Broadcast",
        };
        Ok(Stored(json!([name, write_each(self.columns(), writer)?])))
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        let (name, columns): (String, _) = Storable::read(stored, reader)?;
        Ok(match &*name {
            "Any" => Self::Any,
            "Single" => Self::Single,
            "Hash" => Self::Hash(columns),
            "Range" => Self::Range(columns),
            "Broadcast" => Self::Broadcast,
            _ => return Err(unexpected("a spread", stored)),
        })
    }
}

storable_by_name! {
    JoinKind: Inner | Left | Right | Full | Semi | Anti | Single;
}

storable_as_parts! {
    Direction { descending, nulls_first } => Self { descending, nulls_first };
    SortKey { column, direction } => Self::new(column, direction);
    ScanColumn { id, position } => Self { id, position };
    GroupingKey { output, input } => Self { output, input };
    Index { name, columns } => Self { name, columns };
}

impl Storable for Table {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        let known = writer.tables.iter().position(|known| known == self);
        let position = known.unwrap_or_else(|| {
            writer.tables.push(self.clone());
            writer.tables.len() - 1
        });
        Ok(Stored(position.into()))
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        entry(&reader.tables, "a table", stored)
    }
}

/// A table's name, and all that is declared of it, on which a plan may rely.
pub(super) fn definition(table: &Table) -> Result<Json> {
    let writer = &mut Writer::new();
    let columns = table.columns().iter();
    let columns = columns.map(|own| json!([*own.name, own.data_type.to_string(), own.nullable]));
    let references = table.foreign_keys().iter();
    let references = references.map(|key| json!([key.columns, *key.table, key.referenced]));
    Ok(json!({
        "schema": table.schema(),
        "name": table.name(),
        "columns": columns.collect::<Json>(),
        "keys": table.keys(),
        "foreign_keys": references.collect::<Json>(),
        "order": write_each(table.order(), writer)?,
        "indexes": write_each(table.indexes(), writer)?,
    }))
}

/// The table of `catalog` that has this [`definition`].
pub(super) fn find_table(catalog: &dyn Catalog, stored: &Stored) -> Result<Table> {
    let name = stored.0["name"].as_str();
    let name = name.ok_or_else(|| unexpected("a table", stored))?;
    let path: Vec<_> = stored.0["schema"]
        .as_str()
        .into_iter()
        .chain([name])
        .collect();
    let outdated = |how| KeepError::Outdated(format!("the table {} {how}", path.join(".")));
    match catalog.relation(&path)? {
        Some(Relation::Table(table)) if definition(&table)? == stored.0 => Ok(table),
        Some(_) => Err(outdated("has changed")),
        None => Err(outdated("is gone")),
    }
}
