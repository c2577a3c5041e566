//! The types of the logical operators' fields.

use std::sync::Arc;

use crate::scalar::{AggregateCall, Expr, Value, WindowCall};
use crate::{ColumnId, ColumnSet, List};

/// Columns in a fixed order.
pub type ColumnList = List<ColumnId>;
/// The columns that a scan reads.
pub type ScanColumns = List<ScanColumn>;
/// Output columns, each with the column whose values it has.
pub type ColumnCopies = List<(ColumnId, ColumnId)>;
/// Constant rows.
pub type Rows = List<List<Value>>;
/// Output columns with their definitions.
pub type Projection = List<(ColumnId, Expr)>;
/// Output columns with the aggregate calls that compute them.
pub type AggregateCalls = List<(ColumnId, AggregateCall)>;
/// Output columns with the window calls that compute them.
pub type WindowCalls = List<(ColumnId, WindowCall)>;
/// Every key of some grouping sets.
pub type GroupingKeys = List<GroupingKey>;
/// Grouping sets, each made of the keys' [output](GroupingKey::output) ids.
pub type ColumnSets = List<ColumnSet>;
/// How many rows a limit keeps; `None` keeps all.
pub type Fetch = Option<u64>;
/// What to call an opaque operator when it is printed.
pub type Label = Arc<str>;

/// A column of a table, under the id that one scan gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScanColumn {
    /// The id under which the scan outputs it.
    pub id: ColumnId,
    /// Its position in the table.
    pub position: usize,
}

/// A key of grouping sets. It gets a new id, because it is NULL where its input is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupingKey {
    /// The column that is output.
    pub output: ColumnId,
    /// The column that is grouped by.
    pub input: ColumnId,
}

impl<T> List<(ColumnId, T)> {
    /// The columns that the items define.
    pub fn outputs(&self) -> ColumnSet {
        self.iter().map(|(id, _)| *id).collect()
    }

    /// The columns that the items define, in their order.
    pub fn ids(&self) -> ColumnList {
        self.iter().map(|(id, _)| *id).collect()
    }

    /// The definition of a column. Takes time linear in the number of items.
    pub fn definition(&self, column: ColumnId) -> Option<&T> {
        let (_, definition) = self.iter().find(|(id, _)| *id == column)?;
        Some(definition)
    }
}

impl Projection {
    /// Whether some item [is volatile](Expr::is_volatile).
    pub fn is_volatile(&self) -> bool {
        self.iter().any(|(_, expr)| expr.is_volatile())
    }

    /// The columns that the items read.
    pub fn columns(&self) -> ColumnSet {
        ColumnSet::union_of(self.iter().map(|(_, expr)| expr.columns()))
    }
}

impl AggregateCalls {
    /// Whether some call [is volatile](AggregateCall::is_volatile).
    pub fn is_volatile(&self) -> bool {
        self.iter().any(|(_, call)| call.is_volatile())
    }

    /// The columns that the calls read.
    pub fn columns(&self) -> ColumnSet {
        let exprs = self.iter().flat_map(|(_, call)| call.exprs());
        ColumnSet::union_of(exprs.map(Expr::columns))
    }
}

impl WindowCalls {
    /// The columns that the calls read.
    pub fn columns(&self) -> ColumnSet {
        let exprs = self.iter().flat_map(|(_, call)| call.exprs());
        ColumnSet::union_of(exprs.map(Expr::columns))
    }
}

impl ScanColumns {
    /// The columns that the scan outputs.
    pub fn outputs(&self) -> ColumnSet {
        self.iter().map(|column| column.id).collect()
    }

    /// The id of the table's column at `position`, if the scan reads it.
    pub fn id_at(&self, position: usize) -> Option<ColumnId> {
        Some(self.iter().find(|column| column.position == position)?.id)
    }

    /// The position in the table of a column that the scan outputs.
    pub fn position_of(&self, id: ColumnId) -> Option<usize> {
        Some(self.iter().find(|column| column.id == id)?.position)
    }
}

impl ColumnList {
    /// The same columns, without their order.
    pub fn to_set(&self) -> ColumnSet {
        self.iter().copied().collect()
    }
}
