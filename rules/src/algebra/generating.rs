//! The columns of function scans, recursions and working tables.

use planner_runtime::{Cx, Node, Plan, Providers};
use rustc_hash::FxHashSet;

use super::{
    FreeColumns, FunctionScan, InputNeeds, Narrowed, NeededColumns, OutputColumns, ReadColumns,
    RecursiveUnion, WorkingTable,
};
use crate::{ColumnId, ColumnSet};

impl FunctionScan {
    /// The column that numbers the rows, if it is output.
    pub fn ordinality(&self) -> Option<ColumnId> {
        self.columns.id_at(self.call.signature().columns().len())
    }
}

pub(super) fn register(providers: &mut Providers) {
    providers
        .on::<OutputColumns, FunctionScan>(|_, scan, _| scan.columns.outputs())
        .on::<OutputColumns, RecursiveUnion>(|_, union, _| union.columns.to_set())
        .on::<OutputColumns, WorkingTable>(|_, working, _| working.columns.outputs())
        .on::<ReadColumns, FunctionScan>(|_, scan, _| scan.call.columns())
        .on::<ReadColumns, RecursiveUnion>(|_, union, _| union.columns.to_set())
        .on::<ReadColumns, WorkingTable>(|_, working, _| ColumnSet::single(working.round))
        .on::<FreeColumns, RecursiveUnion>(|_, union, ask| {
            ask.delegate().difference(&ColumnSet::single(union.round))
        })
        .on::<Narrowed, FunctionScan>(|_, scan, ask| {
            let read = scan.columns.iter().filter(|own| ask.0.contains(own.id));
            scan.rebuild([], |own| own.columns = read.copied().collect())
        })
        .on::<Narrowed, WorkingTable>(|_, working, ask| {
            let read = working.columns.iter().filter(|(id, _)| ask.0.contains(*id));
            working.rebuild([], |own| own.columns = read.copied().collect())
        })
        .on::<NeededColumns, RecursiveUnion>(|_, union, _| {
            InputNeeds::Exactly(union.columns.to_set())
        });
}

/// Whether `plan` reads the working table of `round`.
pub(crate) fn reads_round(cx: &Cx, plan: Plan, round: ColumnId) -> bool {
    cx.ask(plan, FreeColumns).contains(round)
}

/// The working tables of `round` in `step`.
pub(crate) fn working_tables(cx: &Cx, step: Plan, round: ColumnId) -> Vec<Node<'_, WorkingTable>> {
    let (mut pending, mut seen, mut found) = (vec![step], FxHashSet::default(), Vec::new());
    while let Some(plan) = pending.pop() {
        if reads_round(cx, plan, round) && seen.insert(plan) {
            let node = cx.original(plan);
            found.extend(node.get::<WorkingTable>());
            pending.extend(node.inputs());
        }
    }
    found
}
