//! The operators that change a table.

use planner_runtime::{Node, Operator};
use rules::ColumnId;
use rules::scalar::Expr;
use rules::writes::{Buffer, Delete, Insert, Merge, Update, Write};
use rustc_hash::FxHashSet;

use super::{Execution, Executor, Layout, Row, Stream, eval_all};
use crate::error::{Error, Result};
use crate::source::{Change, attached_source};

pub(super) fn register(executor: Executor) -> Executor {
    fn writing<T: Operator>(executor: Executor, action: &'static str) -> Executor {
        executor.with_operator::<T>(move |execution, node| {
            let write = node.erased().get().ok_or(Error::Unsupported(action))?;
            apply(execution, write, |_| Ok(move |_: &Row| Ok(action)))
        })
    }
    let executor = writing::<Insert>(executor, "INSERT");
    let executor = writing::<Update>(executor, "UPDATE");
    writing::<Delete>(executor, "DELETE")
        .with_operator::<Merge>(merge)
        .with_operator::<Buffer>(|execution, buffer| {
            let input = execution.open(buffer.input(0))?;
            Ok(execution.blocking(input.layout().clone(), |held| held.collect(input)))
        })
}

fn merge<'a>(execution: &Execution<'a>, merge: Node<'a, Merge>) -> Result<Stream<'a>> {
    let write = merge.erased().get().ok_or(Error::Unsupported("MERGE"))?;
    apply(execution, write, |layout| {
        let read = [merge.action].into_iter().chain(merge.identity.iter());
        let (read, mut changed) = (execution.bind_columns(read, layout)?, FxHashSet::default());
        Ok(move |row: &Row| {
            let mut identity = eval_all(&read, row)?;
            match identity.remove(0).as_text() {
                Some("INSERT") => Ok("INSERT"),
                _ if !changed.insert(identity) => Err(Error::SecondChange),
                Some("DELETE") => Ok("DELETE"),
                _ => Ok("UPDATE"),
            }
        })
    })
}

/// Reads the whole input, and gives the source all the changes at once. It does so at the start, since
/// nobody need read the rows of a write.
fn apply<'a, A: FnMut(&Row) -> Result<&'static str>>(
    execution: &Execution<'a>,
    write: Node<'a, Write>,
    actions: impl FnOnce(&Layout) -> Result<A>,
) -> Result<Stream<'a>> {
    let target = attached_source(&write.table)?.writable();
    let target = target.ok_or_else(|| Error::ReadOnly(write.table.to_string()))?;
    let input = execution.open(write.input(0))?;
    let layout = input.layout().clone();
    let bind = |ids: &[ColumnId]| execution.bind_columns(ids.iter().copied(), &layout);
    let (old, new): (Vec<Expr>, Vec<Expr>) = (bind(&write.old)?, bind(&write.new)?);
    let mut action = actions(&layout)?;
    let mut held = execution.held();
    let rows = held.collect(input)?;
    execution.keep(held);
    let change = |row: &Row| {
        let action = action(row)?;
        Ok(Change::new(
            (action != "INSERT")
                .then(|| eval_all(&old, row))
                .transpose()?,
            (action != "DELETE")
                .then(|| eval_all(&new, row))
                .transpose()?,
        ))
    };
    let changes: Vec<Change> = rows.iter().map(change).collect::<Result<_>>()?;
    if !changes.is_empty() {
        write.table.note_change();
    }
    target.apply(&write.table, changes)?;
    Ok(Stream::new(layout, rows.into_iter().map(Ok)))
}
