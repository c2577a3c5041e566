//! The work of operators inside a database. Most of a row's cost is to bring it out.

use planner_runtime::{Operator, Providers};
use rules::algebra::{Filter, Project, Scan};
use rules::cost::{OwnWork, Work};
use rules::estimate::RowCount;

/// What a step inside a database takes, beside one of an iterator.
const INSIDE: f64 = 0.1;

/// The work of an operator that outputs `rows` in so many `steps` inside a database.
pub fn work_inside(rows: f64, steps: f64) -> Work {
    Work::new(INSIDE * rows, INSIDE * steps)
}

/// The steps to put `rows` into a tree that holds `kept`.
pub fn sort_steps(rows: f64, kept: f64) -> f64 {
    rows * (kept + 2.0).log2()
}

/// Registers the work of `T`, which is a scan, a filter, a projection, an aggregate, a sort or a limit
/// inside a database.
pub fn register_work<T: Operator>(providers: &mut Providers) {
    let row_by_row = [Scan::class(), Filter::class(), Project::class()];
    let is_row_by_row = row_by_row.iter().any(|class| T::class().is_a(class));
    providers.on::<OwnWork, T>(move |cx, node, _| {
        let output = cx.ask(node.plan(), RowCount);
        let input = node
            .inputs()
            .first()
            .map_or(output, |input| cx.ask(*input, RowCount));
        work_inside(
            output,
            if is_row_by_row {
                input
            } else {
                sort_steps(input, output)
            },
        )
    });
}
