//! Tables, and what is declared of them.

mod builder;

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::TableStatistics;
use crate::scalar::DataType;
use crate::scalar::direction::Direction;

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableColumn {
    /// Its name.
    pub name: Arc<str>,
    /// Its type.
    pub data_type: DataType,
    /// False if it is declared `NOT NULL`.
    pub nullable: bool,
    /// Why no query can use it, if [none can](TableBuilder::unsupported_column).
    pub unsupported: Option<Arc<str>>,
    /// The SQL for its value in a new row that gives none. Without any, that is NULL.
    pub default: Option<Arc<str>>,
}

/// Each row in which none of `columns` is NULL has a partner in another table of the same schema.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ForeignKey {
    /// The positions of the referring columns.
    pub columns: Vec<usize>,
    /// The name of the table that they refer to.
    pub table: Arc<str>,
    /// The positions there of the columns that they refer to, which are a key.
    pub referenced: Vec<usize>,
}

impl ForeignKey {
    /// Whether this key of `own` refers to `other`.
    pub(crate) fn refers_to(&self, own: &Table, other: &Table) -> bool {
        *self.table == *other.name() && own.schema() == other.schema()
    }
}

/// An index, through which the source can read a range of rows in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Index {
    /// Its name.
    pub name: Arc<str>,
    /// The positions of its columns, and how each is ordered.
    pub columns: Vec<(usize, Direction)>,
}

/// How a table's rows are spread over a cluster. Columns are given by position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partitioning {
    /// In no known way.
    #[default]
    Any,
    /// All on one machine.
    Single,
    /// By a hash of these columns.
    Hash(Vec<usize>),
    /// By ranges of these columns.
    Range(Vec<usize>),
    /// All on every machine.
    Broadcast,
}

/// A table. Clones are cheap, and only clones are equal. Columns are given by position.
///
/// ```
/// use rules::catalog::Table;
/// use rules::scalar::DataType;
///
/// let orders = Table::builder("orders")
///     .column("id", DataType::BigInt)
///     .required_column("customer", DataType::BigInt)
///     .primary_key([0])
///     .foreign_key([1], "customers", [0])
///     .rows(1e6)
///     .build()?;
/// assert_eq!(orders.position("customer"), Some(1));
/// # Ok::<(), rules::catalog::CatalogError>(())
/// ```
#[derive(Clone)]
pub struct Table(Arc<TableBuilder>);

/// A [`Table`] in the making. Rules trust the constraints, so the data must obey them.
#[derive(Clone, Default)]
#[must_use]
pub struct TableBuilder {
    name: Arc<str>,
    schema: Option<Arc<str>>,
    columns: Vec<TableColumn>,
    keys: Vec<Vec<usize>>,
    primary_key: Vec<usize>,
    foreign_keys: Vec<ForeignKey>,
    order: Vec<(usize, Direction)>,
    indexes: Vec<Index>,
    partitioning: Partitioning,
    statistics: TableStatistics,
    source: Option<Arc<dyn Any + Send + Sync>>,
    changes: Arc<AtomicU64>,
}

impl Table {
    /// Starts a table without columns.
    pub fn builder(name: &str) -> TableBuilder {
        TableBuilder {
            name: name.into(),
            ..TableBuilder::default()
        }
    }

    /// Starts a table that is like this one.
    pub fn to_builder(&self) -> TableBuilder {
        (*self.0).clone()
    }

    /// Its name, without a schema.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The schema that it is in, if its catalog has several.
    pub fn schema(&self) -> Option<&str> {
        self.0.schema.as_deref()
    }

    /// Its columns.
    pub fn columns(&self) -> &[TableColumn] {
        &self.0.columns
    }

    /// The position of the column with this name, [in any letter case](super::find_named).
    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.position(name)
    }

    /// The primary and the unique keys. Rows may agree on a key only where part of it is NULL.
    pub fn keys(&self) -> &[Vec<usize>] {
        &self.0.keys
    }

    /// The primary key, if there is one.
    pub fn primary_key(&self) -> Option<&[usize]> {
        Some(&self.0.primary_key[..]).filter(|key| !key.is_empty())
    }

    /// Its foreign keys.
    pub fn foreign_keys(&self) -> &[ForeignKey] {
        &self.0.foreign_keys
    }

    /// The order in which a scan returns the rows; empty if none is promised.
    pub fn order(&self) -> &[(usize, Direction)] {
        &self.0.order
    }

    /// Its indexes.
    pub fn indexes(&self) -> &[Index] {
        &self.0.indexes
    }

    /// How its rows are spread over a cluster.
    pub fn partitioning(&self) -> &Partitioning {
        &self.0.partitioning
    }

    /// What is known of its data.
    pub fn statistics(&self) -> &TableStatistics {
        &self.0.statistics
    }

    /// Where its rows come from, if that is a `T`.
    pub fn source<T: Any>(&self) -> Option<&T> {
        self.0.source.as_deref()?.downcast_ref()
    }

    /// Records that its rows are about to change, which makes the materialized views over it stale.
    pub fn note_change(&self) {
        self.0.changes.fetch_add(1, Ordering::SeqCst);
    }

    /// How many changes have been [noted](Self::note_change).
    pub fn changes(&self) -> u64 {
        self.0.changes.load(Ordering::SeqCst)
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

/// `schema.name`, or the name alone.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(schema) = self.schema() {
            write!(f, "{schema}.")?;
        }
        f.write_str(self.name())
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
