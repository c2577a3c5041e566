//! Column ids, and the names and types behind them.

use std::any::Any;
use std::cell::RefCell;
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use planner_runtime::Cx;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::scalar::{DataType, Expr};

/// A column of one query. It keeps its id wherever rules move the operator that defines it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId(pub u32);

impl ColumnId {
    /// The id as an index. The ids of a query are dense, from zero.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Debug for ColumnId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// The columns of the query that `cx` holds.
#[inline]
pub fn columns(cx: &Cx) -> &Columns {
    cx.context_or_default()
}

#[derive(Clone, Debug)]
struct Entry {
    qualifier: Option<Arc<str>>,
    name: Arc<str>,
    /// Shared by every expression that reads the column.
    reference: Expr,
}

type Interned = SmallVec<[(Arc<dyn Any + Send + Sync>, ColumnId); 1]>;

/// The columns of one query. Methods that take an id panic if it was made for another query.
///
/// ```
/// use rules::{Columns, scalar::DataType};
///
/// let columns = Columns::default();
/// let age = columns.fresh("age", DataType::Integer);
/// let copy = columns.intern(("copy", age), "age", DataType::Integer);
/// assert_ne!(copy, age);
/// assert_eq!(copy, columns.intern(("copy", age), "age", DataType::Integer));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Columns {
    entries: RefCell<Vec<Entry>>,
    interned: RefCell<FxHashMap<u64, Interned>>,
}

/// The columns of a query, apart from its context.
#[derive(Debug)]
pub(crate) struct KeptColumns(Vec<Entry>);

impl KeptColumns {
    pub fn data_type(&self, id: ColumnId) -> DataType {
        self.0[id.index()].reference.data_type()
    }
}

impl Columns {
    /// A new column. Rules use [`intern`](Self::intern) instead.
    pub fn fresh(&self, name: impl Into<Arc<str>>, data_type: DataType) -> ColumnId {
        self.push(None, name.into(), data_type)
    }

    /// A new column of the table or alias `qualifier`.
    pub fn fresh_in(
        &self,
        qualifier: impl Into<Arc<str>>,
        name: impl Into<Arc<str>>,
        data_type: DataType,
    ) -> ColumnId {
        self.push(Some(qualifier.into()), name.into(), data_type)
    }

    /// The column for `key`, made on first use, so that a rule that fires twice builds the same
    /// plan twice. The key must determine the type.
    pub fn intern<K>(&self, key: K, name: impl Into<Arc<str>>, data_type: DataType) -> ColumnId
    where
        K: Hash + Eq + Any + Send + Sync,
    {
        self.intern_with(key, || self.fresh(name, data_type))
    }

    /// The column for `key` that is named and typed like `original`.
    pub fn intern_copy<K>(&self, key: K, original: ColumnId) -> ColumnId
    where
        K: Hash + Eq + Any + Send + Sync,
    {
        self.intern_with((key, original), || self.fresh_copy(original))
    }

    /// A new column that is named and typed like `original`.
    pub fn fresh_copy(&self, original: ColumnId) -> ColumnId {
        self.push(
            self.qualifier(original),
            self.name(original),
            self.data_type(original),
        )
    }

    /// The column's name, which need not be unique.
    pub fn name(&self, id: ColumnId) -> Arc<str> {
        self.entries.borrow()[id.index()].name.clone()
    }

    /// The table or alias that the column came from, if any.
    pub fn qualifier(&self, id: ColumnId) -> Option<Arc<str>> {
        self.entries.borrow()[id.index()].qualifier.clone()
    }

    /// The column's type.
    pub fn data_type(&self, id: ColumnId) -> DataType {
        self.entries.borrow()[id.index()].reference.data_type()
    }

    /// The expression that reads the column. It is shared, so this allocates nothing.
    pub fn expr(&self, id: ColumnId) -> Expr {
        self.entries.borrow()[id.index()].reference.clone()
    }

    /// The item of a projection that passes the column on.
    pub fn kept(&self, id: ColumnId) -> (ColumnId, Expr) {
        (id, self.expr(id))
    }

    /// How many columns have been made.
    pub fn count(&self) -> usize {
        self.entries.borrow().len()
    }

    pub(crate) fn keep(&self) -> KeptColumns {
        KeptColumns(self.entries.borrow().clone())
    }

    /// Makes the kept columns again under their ids, unless there are others.
    pub(crate) fn restore(&self, kept: &KeptColumns) -> bool {
        let is_empty = self.count() == 0;
        if is_empty {
            self.entries.replace(kept.0.clone());
        }
        is_empty
    }

    fn intern_with<K>(&self, key: K, make: impl FnOnce() -> ColumnId) -> ColumnId
    where
        K: Hash + Eq + Any + Send + Sync,
    {
        let mut interned = self.interned.borrow_mut();
        let bucket = interned.entry(FxBuildHasher.hash_one(&key)).or_default();
        if let Some((_, id)) = bucket
            .iter()
            .find(|(known, _)| known.downcast_ref() == Some(&key))
        {
            return *id;
        }
        let id = make();
        bucket.push((Arc::new(key), id));
        id
    }

    fn push(&self, qualifier: Option<Arc<str>>, name: Arc<str>, data_type: DataType) -> ColumnId {
        let mut entries = self.entries.borrow_mut();
        let id = ColumnId(u32::try_from(entries.len()).expect("fewer than 2^32 columns"));
        entries.push(Entry {
            qualifier,
            name,
            reference: Expr::column(id, data_type),
        });
        id
    }
}
