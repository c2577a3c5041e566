//! Calls of table functions.

use planner_runtime::Node;
use rules::algebra::FunctionScan;
use rules::scalar::Value;

use super::stream::flatten;
use super::{Execution, Executor, Layout, Stream, eval_all};
use crate::error::Result;

pub(super) fn register(executor: Executor) -> Executor {
    executor.with_operator::<FunctionScan>(function_scan)
}

/// The arguments are evaluated when the first row is needed, so a call that is never read cannot fail.
fn function_scan<'a>(
    execution: &Execution<'a>,
    scan: Node<'a, FunctionScan>,
) -> Result<Stream<'a>> {
    let FunctionScan { call, columns, .. } = scan.fields();
    let args = execution.bind_all(call.args(), &Layout::default())?;
    let rows = std::iter::once_with(move || {
        let numbered = call.invoke(&eval_all(&args, &[])?)?.zip(1..);
        Ok(numbered.map(move |(row, number)| {
            let (row, number) = (row?, Value::Int(number));
            let cells = columns.iter().map(|own| row.get(own.position));
            Ok(cells.map(|cell| cell.unwrap_or(&number).clone()).collect())
        }))
    });
    let layout = columns.iter().map(|column| column.id).collect();
    Ok(Stream::new(layout, flatten(rows)))
}
