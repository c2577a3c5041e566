//! The stored forms of the standard operators: their fields, inherited ones first.

use super::PlanFormat;
use super::fields::{Result, storable_as_parts};
use crate::algebra::*;
use crate::lookup::{LookupJoin, LookupScan};
use crate::ordered::{IndexOrder, PartitionTopN, RangeJoin};
use crate::paging::{ComputedLimit, RowComputedLimit};
use crate::physical::*;
use crate::sharing::{Share, Spool};
use crate::writes::*;

macro_rules! operators {
    ($([$($class:ident),+] $fields:tt)*) => {
        $($(operators!(@one $class $fields);)+)*

        pub(super) fn register(format: PlanFormat) -> PlanFormat {
            format$($(.with_operator::<$class>())+)*.with_operator::<Buffer>()
        }
    };
    (@one $class:ident { $($field:ident),* }) => {
        storable_as_parts! { $class { $($field),* } => Self::new($($field),*); }
    };
}

operators! {
    [Scan, TableScan] { table, columns }
    [IndexScan, SeekScan] { table, columns, index, range }
    [LookupScan] { table, columns, key, index }
    [Values, RowValues] { columns, rows }
    [Filter, RowFilter] { predicate }
    [Project, RowProject, Spool] { items }
    [Share] { items, is_forced }
    [Join, HashJoin, NestedLoopJoin, LookupJoin, RangeJoin, Apply, RowApply] { kind, on }
    [MergeJoin] { kind, on, left_keys, right_keys }
    [MarkJoin, HashMarkJoin, NestedLoopMarkJoin, MarkApply, RowMarkApply] { on, test, mark }
    [Aggregate, HashAggregate, PartialAggregate] { keys, calls }
    [SortedAggregate] { keys, calls, order }
    [GroupingSets, HashGroupingSets] { keys, sets, calls, set_index }
    [Window, RowWindow] { partition, order, calls }
    [Limit, RowLimit, TopN, ComputedLimit, RowComputedLimit] { order, offset, fetch }
    [RowSort, IndexOrder] { order }
    [PartitionTopN] { order, partition, fetch, with_ties }
    [Union, RowUnion, Intersect, HashIntersect, Except, HashExcept] { all, columns }
    [Exchange] { spread }
    [FunctionScan, RowFunctionScan] { call, columns }
    [RecursiveUnion, RowRecursiveUnion] { all, columns, round }
    [WorkingTable, RowWorkingTable] { round, columns, expected_rows }
    [Opaque] { label, handle, reads, columns, volatile }
    [Insert, RowInsert, Update, RowUpdate, Delete, RowDelete] { table, old, new }
    [Merge, RowMerge] { table, old, new, action, identity }
}

impl super::Storable for Buffer {
    fn write(&self, _: &mut super::Writer) -> Result<super::Stored> {
        Ok(super::Stored(serde_json::Value::Null))
    }

    fn read(_: &super::Stored, _: &super::Reader<'_>) -> Result<Self> {
        Ok(Self::new())
    }
}
