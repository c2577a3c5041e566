//! The first rows of each partition, without a sort of the others.

use planner_runtime::Node;
use rules::ordered::PartitionTopN;
use rustc_hash::FxHashMap;

use super::memory::Held;
use super::unary::RowOrder;
use super::{Execution, Executor, Row, Stream, eval_all};
use crate::error::Result;

pub(super) fn register(executor: Executor) -> Executor {
    executor.with_operator::<PartitionTopN>(first_rows)
}

fn first_rows<'a>(execution: &Execution<'a>, top: Node<'a, PartitionTopN>) -> Result<Stream<'a>> {
    let input = execution.open(top.input(0))?;
    let order = RowOrder::new(execution, &top.order, input.layout())?;
    let keys = execution.bind_columns(&top.partition, input.layout())?;
    let (fetch, with_ties) = (top.fetch.try_into().unwrap_or(usize::MAX), top.with_ties);
    Ok(execution.blocking(input.layout().clone(), move |held| {
        let cut = |rows: &mut Vec<Row>, held: &mut Held| {
            rows.sort_by(|a, b| order.compare(a, b));
            let (kept, later) = rows.split_at(rows.len().min(fetch));
            let last = kept.last().filter(|_| with_ties);
            let ties = |row: &&Row| last.is_some_and(|last| order.compare(last, row).is_eq());
            let end = kept.len() + later.iter().take_while(ties).count();
            held.remove(&rows[end..]);
            rows.truncate(end);
        };
        // With each partition, how many rows its last cut left.
        let mut partitions = FxHashMap::<Row, (Vec<Row>, usize)>::default();
        for row in input {
            let row = row?;
            let (rows, left) = partitions.entry(eval_all(&keys, &row)?).or_default();
            held.add(&row)?;
            rows.push(row);
            if rows.len() / 2 > fetch.max(*left) {
                cut(rows, held);
                *left = rows.len();
            }
        }
        let mut first = Vec::new();
        for (mut rows, _) in partitions.into_values() {
            cut(&mut rows, held);
            first.append(&mut rows);
        }
        first.sort_by(|a, b| order.compare(a, b));
        Ok(first)
    }))
}
