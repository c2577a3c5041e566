//! Unions, intersections and differences.

use planner_runtime::Plan;
use rules::algebra::{Except, Intersect, SetOp, Union};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stream::flatten;
use super::{Execution, Executor, Layout, Row, Stream};
use crate::error::Result;

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<Union>(|execution, node| {
            let (layout, inputs) = open_inputs(execution, node.inputs(), &node);
            Ok(deduplicated(Stream::new(layout, flatten(inputs)), &node))
        })
        .with_operator::<Intersect>(|execution, node| {
            Ok(thinned(execution, node.inputs(), node.fields(), true))
        })
        .with_operator::<Except>(|execution, node| {
            Ok(thinned(execution, node.inputs(), node.fields(), false))
        })
}

/// Each input is opened only when it is reached, so that a wide union has one file open.
fn open_inputs<'a>(
    execution: &Execution<'a>,
    inputs: &'a [Plan],
    operation: &SetOp,
) -> (Layout, impl Iterator<Item = Result<Stream<'a>>> + use<'a>) {
    let (execution, columns) = (execution.clone(), operation.columns.clone());
    let layout = columns.iter().copied().collect();
    (
        layout,
        inputs
            .iter()
            .map(move |&input| execution.select(execution.open(input)?, columns.iter().copied())),
    )
}

fn deduplicated<'a>(rows: Stream<'a>, operation: &SetOp) -> Stream<'a> {
    if operation.all {
        return rows;
    }
    let mut seen = FxHashSet::default();
    Stream::new(
        rows.layout().clone(),
        rows.filter(move |row| row.as_ref().map_or(true, |row| seen.insert(row.clone()))),
    )
}

/// Keeps the rows of the first input that find, or that do not find, a partner in each other
/// input. No row is a partner twice.
fn thinned<'a>(
    execution: &Execution<'a>,
    inputs: &'a [Plan],
    operation: &'a SetOp,
    keep_partnered: bool,
) -> Stream<'a> {
    let (layout, mut inputs) = open_inputs(execution, inputs, operation);
    Stream::blocking(layout, move || {
        let Some(first) = inputs.next() else {
            return Ok(Vec::new());
        };
        let mut rows: Vec<Row> = deduplicated(first?, operation).collect::<Result<_>>()?;
        for other in inputs {
            let mut partners: FxHashMap<Row, usize> = FxHashMap::default();
            for row in other? {
                *partners.entry(row?).or_default() += 1;
            }
            rows.retain(|row| {
                let partner = partners.get_mut(row).filter(|left| **left > 0);
                partner.map(|left| *left -= 1).is_some() == keep_partnered
            });
        }
        Ok(rows)
    })
}
