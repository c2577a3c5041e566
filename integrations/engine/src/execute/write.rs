//! The operators that change a table.

use planner_runtime::{AnyNode, Node, Operator};
use rules::ColumnId;
use rules::scalar::Expr;
use rules::writes::{Buffer, Delete, Insert, Merge, Update, Write};
use rustc_hash::FxHashSet;

use super::{Execution, Executor, Layout, Row, Stream, eval_all};
use crate::error::{Error, Result};
use crate::source::{Change, attached_source};

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Insert,
    Update,
    Delete,
}

pub(super) fn register(executor: Executor) -> Executor {
    fn writing<T: Operator>(executor: Executor, action: Action) -> Executor {
        executor.with_operator::<T>(move |execution, node| {
            apply(execution, node.erased(), |_| Ok(move |_: &Row| Ok(action)))
        })
    }
    let executor = writing::<Insert>(executor, Action::Insert);
    let executor = writing::<Update>(executor, Action::Update);
    writing::<Delete>(executor, Action::Delete)
        .with_operator::<Merge>(merge)
        .with_operator::<Buffer>(|execution, buffer| {
            let input = execution.open(buffer.input(0))?;
            Ok(execution.blocking(input.layout().clone(), |held| held.collect(input)))
        })
}

fn merge<'a>(execution: &Execution<'a>, merge: Node<'a, Merge>) -> Result<Stream<'a>> {
    apply(execution, merge.erased(), |layout| {
        let read = [merge.action].into_iter().chain(merge.identity.iter());
        let (read, mut changed) = (execution.bind_columns(read, layout)?, FxHashSet::default());
        Ok(move |row: &Row| {
            let mut identity = eval_all(&read, row)?;
            match identity.remove(0).as_text() {
                Some("INSERT") => Ok(Action::Insert),
                _ if !changed.insert(identity) => Err(Error::SecondChange),
                Some("DELETE") => Ok(Action::Delete),
                _ => Ok(Action::Update),
            }
        })
    })
}

/// Reads the whole input, and gives the source all the changes at once. It does so at the start, since
/// nobody need read the rows of a write.
fn apply<'a, A: FnMut(&Row) -> Result<Action>>(
    execution: &Execution<'a>,
    node: AnyNode<'a>,
    actions: impl FnOnce(&Layout) -> Result<A>,
) -> Result<Stream<'a>> {
    let write = node
        .get::<Write>()
        .ok_or(Error::Unsupported(node.class().name()))?;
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
            (action != Action::Insert)
                .then(|| eval_all(&old, row))
                .transpose()?,
            (action != Action::Delete)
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
