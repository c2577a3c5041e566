//! Recursions. Each row is output as soon as it is found, so a limit ends an endless one.

use std::rc::Rc;

use planner_runtime::{Node, Plan};
use rules::ColumnId;
use rules::algebra::{RecursiveUnion, WorkingTable};
use rustc_hash::FxHashSet;

use super::memory::Held;
use super::{Execution, Executor, Layout, Row, Stream};
use crate::error::Result;

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<RecursiveUnion>(recursion)
        .with_operator::<WorkingTable>(working_table)
}

/// The rows that the last round of a running recursion added.
pub(super) struct Working {
    round: ColumnId,
    layout: Layout,
    rows: Vec<Row>,
    _held: Held,
    /// That of the recursion in whose step this one runs.
    parent: Option<Rc<Working>>,
}

fn working_table<'a>(
    execution: &Execution<'a>,
    node: Node<'a, WorkingTable>,
) -> Result<Stream<'a>> {
    let mut running = std::iter::successors(execution.working.as_ref(), |own| own.parent.as_ref());
    let working = running.find(|working| working.round == node.round);
    let working = working
        .ok_or_else(|| execution.missing(node.round))?
        .clone();
    let position = |&(_, source): &(_, ColumnId)| {
        let position = working.layout.position(source);
        position.ok_or_else(|| execution.missing(source))
    };
    let positions: Vec<_> = node.columns.iter().map(position).collect::<Result<_>>()?;
    let rows = (0..working.rows.len()).map(move |at| {
        let row = &working.rows[at];
        Ok(positions.iter().map(|&at| row[at].clone()).collect())
    });
    let layout = node.columns.iter().map(|(id, _)| *id).collect();
    Ok(Stream::new(layout, rows))
}

fn recursion<'a>(execution: &Execution<'a>, node: Node<'a, RecursiveUnion>) -> Result<Stream<'a>> {
    let layout: Layout = node.columns.iter().copied().collect();
    let seed = execution.open_as(node.input(0), &layout)?;
    let rounds = Rounds {
        execution: execution.clone(),
        step: node.input(1),
        round: node.round,
        layout: layout.clone(),
        current: Some(seed),
        is_seed: true,
        added: Vec::new(),
        held_by_added: execution.held(),
        held_by_seen: execution.held(),
        seen: (!node.all).then(FxHashSet::default),
    };
    Ok(Stream::new(layout, rounds))
}

struct Rounds<'a> {
    execution: Execution<'a>,
    step: Plan,
    round: ColumnId,
    layout: Layout,
    /// `None` after the last row, or an error.
    current: Option<Stream<'a>>,
    is_seed: bool,
    /// What `current` has added so far.
    added: Vec<Row>,
    held_by_added: Held,
    seen: Option<FxHashSet<Row>>,
    held_by_seen: Held,
}

impl<'a> Rounds<'a> {
    fn next_row(&mut self) -> Result<Option<Row>> {
        while let Some(current) = &mut self.current {
            match current.next().transpose()? {
                Some(row) => {
                    let seen = self.seen.as_mut();
                    if seen.is_none_or(|seen| seen.insert(row.clone())) {
                        if self.seen.is_some() {
                            self.held_by_seen.add(&row)?;
                        }
                        self.held_by_added.add(&row)?;
                        self.added.push(row.clone());
                        return Ok(Some(row));
                    }
                }
                None if self.added.is_empty() && !self.is_seed => self.current = None,
                None => self.current = Some(self.next_round()?),
            }
        }
        Ok(None)
    }

    fn next_round(&mut self) -> Result<Stream<'a>> {
        self.is_seed = false;
        // As under any outer row, the parts of the step that depend on none run only once.
        let mut inside = self.execution.with_outer_row(Layout::default(), Row::new());
        inside.working = Some(Rc::new(Working {
            round: self.round,
            layout: self.layout.clone(),
            rows: std::mem::take(&mut self.added),
            _held: std::mem::replace(&mut self.held_by_added, self.execution.held()),
            parent: inside.working.take(),
        }));
        inside.open_as(self.step, &self.layout)
    }
}

impl Iterator for Rounds<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let row = self.next_row();
        row.inspect_err(|_| self.current = None).transpose()
    }
}
