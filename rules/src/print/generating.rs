//! One line about function scans, recursions and working tables.

use planner_runtime::Providers;

use super::Labels;
use super::describe::{describe, names};
use crate::algebra::{FunctionScan, RecursiveUnion, WorkingTable};
use crate::columns;

pub(super) fn register(providers: &mut Providers) {
    describe::<FunctionScan>(providers, |cx, scan| {
        let args = scan.call.args().iter();
        let args: Vec<_> = args
            .map(|arg| arg.display(&Labels(cx)).to_string())
            .collect();
        vec![
            format!("{}({})", scan.call.function().name(), args.join(", ")),
            format!("[{}]", names(cx, scan.columns.iter().map(|own| own.id))),
        ]
    });
    describe::<RecursiveUnion>(providers, |cx, union| {
        vec![
            columns(cx).name(union.round).to_string(),
            if union.all { "all" } else { "distinct" }.to_owned(),
            format!("[{}]", names(cx, union.columns.iter().copied())),
        ]
    });
    describe::<WorkingTable>(providers, |cx, working| {
        vec![
            columns(cx).name(working.round).to_string(),
            format!("[{}]", names(cx, working.columns.iter().map(|own| own.0))),
        ]
    });
}
