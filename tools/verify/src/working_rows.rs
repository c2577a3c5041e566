//! Lets a part of a recursion's step run by itself.

use planner_runtime::{Cx, Plan};
use rules::algebra::{FreeColumns, Values, WorkingTable};
use rules::physical::RowValues;
use rules::scalar::{DataType, Value};
use rules::{ColumnId, ColumnSet, columns};
use rustc_hash::FxHashMap;

const ROWS: usize = 3;

/// The plans with constant rows for each working table whose recursion is outside them. `value`
/// gives a value of a type.
pub(crate) fn with_working_rows<const N: usize>(
    cx: &Cx,
    plans: [Plan; N],
    value: &mut impl FnMut(DataType) -> Value,
) -> [Plan; N] {
    let mut cells = FxHashMap::default();
    let mut cell = |source: ColumnId, row: usize| {
        let made = cells.entry((source, row));
        made.or_insert_with(|| value(columns(cx).data_type(source)))
            .clone()
    };
    plans.map(|plan| filled(cx, plan, &cx.ask(plan, FreeColumns), &mut cell))
}

fn filled(
    cx: &Cx,
    plan: Plan,
    free: &ColumnSet,
    cell: &mut impl FnMut(ColumnId, usize) -> Value,
) -> Plan {
    if cx.ask(plan, FreeColumns).is_disjoint(free) {
        return plan;
    }
    let node = cx.original(plan);
    let whole = if let Some(working) = node.get::<WorkingTable>() {
        let row = |at| working.columns.iter().map(|own| cell(own.1, at)).collect();
        let (ids, rows) = (working.columns.ids(), (0..ROWS).map(row).collect());
        match node.class().is_physical() {
            true => cx.add(RowValues::new(ids, rows), []),
            false => cx.add(Values::new(ids, rows), []),
        }
    } else {
        let inputs = node.inputs().iter();
        node.with_inputs(
            inputs
                .map(|&input| filled(cx, input, free, cell))
                .collect::<Vec<_>>(),
        )
    };
    whole.requiring(plan.request())
}
