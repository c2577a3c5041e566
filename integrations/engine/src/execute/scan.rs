//! The operators without inputs.

use planner_runtime::Node;
use rules::algebra::{Scan, SortKey, Values};
use rules::physical::IndexScan;
use rules::scalar::{Conjuncts, Expr};
use rules::{ColumnId, columns};

use super::unary::{filtered, sorted};
use super::{Execution, Executor, Layout, Stream};
use crate::error::Result;
use crate::source::ScanRequest;

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<Scan>(|execution, scan| read(execution, &scan, &Conjuncts::empty(), None))
        .with_operator::<IndexScan>(index_scan)
        .with_operator::<Values>(|_, values| {
            let rows = values.fields().rows.iter().map(|row| Ok(row.to_vec()));
            Ok(Stream::new(values.columns.iter().copied().collect(), rows))
        })
}

/// Reads a table, and lets its source skip rows that fail `hint`.
pub(super) fn read<'a>(
    execution: &Execution<'a>,
    scan: &Scan,
    hint: &Conjuncts,
    index: Option<&str>,
) -> Result<Stream<'a>> {
    let layout: Layout = scan.columns.iter().map(|column| column.id).collect();
    let in_table = &mut |at: ColumnId| {
        let column = scan.columns[at.index()];
        Some(Expr::column(
            ColumnId(column.position as u32),
            columns(execution.cx).data_type(column.id),
        ))
    };
    // The caller applies the filter again, so a volatile condition would get two chances to fail.
    let filter = execution.bind_predicate(&hint.filter(|item| !item.is_volatile()), &layout)?;
    let mut request = ScanRequest::new(
        &scan.table,
        scan.columns.iter().map(|column| column.position),
    );
    request.filter = filter.substitute(in_table);
    request.index = index.map(Into::into);
    Ok(Stream::new(
        layout,
        execution.source(&scan.table)?.read(&request)?,
    ))
}

/// A source need not use the index, so the range and the order are enforced here.
fn index_scan<'a>(execution: &Execution<'a>, scan: Node<'a, IndexScan>) -> Result<Stream<'a>> {
    let rows = read(execution, &scan, &scan.range, Some(&scan.index.name))?;
    let keys = scan.index.columns.iter();
    let order = keys.map_while(|&(position, direction)| {
        Some(SortKey::new(scan.columns.id_at(position)?, direction))
    });
    sorted(
        execution,
        filtered(execution, rows, &scan.range)?,
        &order.collect::<Vec<_>>(),
    )
}
