//! Unions, intersections and differences.

use std::collections::hash_map::Entry;

use planner_runtime::Plan;
use rules::algebra::{Except, Intersect, SetOp, Union};
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Held;
use super::stream::flatten;
use super::{Execution, Executor, Layout, Row, Stream};
use crate::error::Result;

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<Union>(|execution, node| {
            let (layout, inputs) = open_inputs(execution, node.inputs(), &node);
            Ok(deduplicated(
                Stream::new(layout, flatten(inputs)),
                &node,
                execution.held(),
            ))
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
    let layout: Layout = operation.columns.iter().copied().collect();
    let (execution, columns) = (execution.clone(), layout.clone());
    let open = move |&input: &Plan| execution.open_as(input, &columns);
    (layout, inputs.iter().map(open))
}

fn deduplicated<'a>(rows: Stream<'a>, operation: &SetOp, mut held: Held) -> Stream<'a> {
    if operation.all {
        return rows;
    }
    let mut seen = FxHashSet::default();
    let if_new = move |row: Result<Row>| match row {
        Ok(row) if !seen.insert(row.clone()) => None,
        row => Some(row.and_then(|row| held.add(&row).map(|()| row))),
    };
    Stream::new(rows.layout().clone(), rows.filter_map(if_new))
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
    execution.blocking(layout, move |held| {
        let Some(first) = inputs.next() else {
            return Ok(Vec::new());
        };
        let first = deduplicated(first?, operation, held.another());
        let mut rows = held.collect(first)?;
        for other in inputs {
            let mut partners: FxHashMap<Row, usize> = FxHashMap::default();
            let mut held = held.another();
            for row in other? {
                let entry = partners.entry(row?);
                if let Entry::Vacant(new) = &entry {
                    held.add(new.key())?;
                }
                *entry.or_default() += 1;
            }
            rows.retain(|row| {
                let partner = partners.get_mut(row).filter(|left| **left > 0);
                partner.map(|left| *left -= 1).is_some() == keep_partnered
            });
        }
        Ok(rows)
    })
}
