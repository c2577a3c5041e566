//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use planner_runtime::{Cx, Plan, Providers};

use crate::algebra::{ColumnList, InputNeeds, NeededColumns, ReadColumns, Scan, Values};
use crate::catalog::Table;
use crate::cost::{BUILD_STEPS, OwnWork, Summary, Work};
use crate::estimate::RowCount;
use crate::print;
use crate::{ColumnId, ColumnSet};

rule_macros::include_rules!("writes.rules");

/// Any source of rows but a scan of another table and constants may.
fn may_read(cx: &Cx, plan: &Plan, table: &Table) -> bool {
    let (mut pending, mut seen) = (vec![*plan], rustc_hash::FxHashSet::default());
    while let Some(plan) = pending.pop() {
        let node = cx.original(plan);
        let is_other = match node.get::<Scan>() {
            Some(scan) => scan.table.name() != table.name(),
            None => node.get::<Values>().is_some() || !node.inputs().is_empty(),
        };
        if !is_other || node.get::<crate::algebra::Opaque>().is_some() {
            return true;
        }
        pending.extend(node.inputs().iter().filter(|input| seen.insert(**input)));
    }
    false
}

fn read_by(write: &Write) -> ColumnSet {
    write.old.to_set().union(&write.new.to_set())
}

pub(crate) fn register_algebra(providers: &mut Providers) {
    providers
        .on::<ReadColumns, Write>(|_, write, _| read_by(&write))
        .on::<ReadColumns, Merge>(|_, merge, _| {
            let mut read = read_by(&merge).union(&merge.identity);
            read.insert(merge.action);
            read
        })
        .on::<NeededColumns, Write>(|cx, write, ask| {
            InputNeeds::AtLeast(ask.0.union(&cx.ask(write.plan(), ReadColumns)))
        });
    print::describe::<Write>(providers, |cx, write| {
        let row = |word: &str, row: &ColumnList| match row.is_empty() {
            true => String::new(),
            false => format!("{word} [{}]", print::names(cx, row.iter().copied())),
        };
        let (old, new) = (row("old", &write.old), row("new", &write.new));
        vec![write.table.to_string(), old, new]
    });
}

pub(crate) fn register(providers: &mut Providers) {
    providers
        .on::<RowCount, Write>(|cx, write, _| cx.ask(write.input(0), RowCount))
        .on::<RowCount, Buffer>(|cx, buffer, _| cx.ask(buffer.input(0), RowCount))
        .on::<OwnWork, Write>(|cx, write, _| {
            let rows = cx.ask(write.input(0), RowCount);
            let stores = 1 + write.table.keys().len() + write.table.indexes().len();
            Work::new(rows, rows * BUILD_STEPS * stores as f64)
        })
        .on::<OwnWork, Buffer>(|cx, buffer, _| {
            let input = Summary::of(cx, buffer.input(0));
            Work::new(input.rows, input.rows * BUILD_STEPS).with_memory(input.bytes())
        });
}
