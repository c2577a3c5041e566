//! Ends an execution that runs too long.

use std::cell::Cell;
use std::rc::Rc;

use planner_runtime::Cancellation;

use super::{Execution, Stream};
use crate::error::{Error, Result};

/// What may end an execution early.
#[derive(Clone, Default)]
pub(super) struct Stopping {
    cancellation: Option<Cancellation>,
    row_budget: Option<u64>,
    rows: Cell<u64>,
}

impl Stopping {
    fn check_cancellation(&self) -> Result<()> {
        match self.cancellation.iter().any(Cancellation::is_cancelled) {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }

    fn count_row(&self) -> Result<()> {
        self.rows.update(|rows| rows + 1);
        self.check_cancellation()?;
        let spent = self.row_budget.filter(|&budget| self.rows.get() > budget);
        spent.map_or(Ok(()), |budget| Err(Error::RowBudget(budget)))
    }
}

impl<'a> Execution<'a> {
    /// Fails with [`Error::Cancelled`] at the next row of any operator, once the flag is raised.
    /// Any thread may raise it.
    #[must_use]
    pub fn with_cancellation(self, cancellation: Cancellation) -> Self {
        self.stopped(|stopping| stopping.cancellation = Some(cancellation))
    }

    /// Fails with [`Error::RowBudget`] once all operators together output more than `rows` rows.
    #[must_use]
    pub fn with_row_budget(self, rows: u64) -> Self {
        self.stopped(|stopping| stopping.row_budget = Some(rows))
    }

    fn stopped(mut self, change: impl FnOnce(&mut Stopping)) -> Self {
        change(Rc::make_mut(self.stopping.get_or_insert_default()));
        self
    }

    /// The flag that [stops](Self::with_cancellation) the run, for an operator that waits for another thread.
    pub fn cancellation(&self) -> Option<&Cancellation> {
        self.stopping.as_ref()?.cancellation.as_ref()
    }

    /// For an operator that works long between two rows.
    pub(super) fn check_cancellation(&self) -> Result<()> {
        let stopping = self.stopping.as_ref();
        stopping.map_or(Ok(()), |stopping| stopping.check_cancellation())
    }

    /// `stream`, with an error in place of each row from when the execution is to end.
    pub(super) fn stoppable(&self, stream: Stream<'a>) -> Stream<'a> {
        let Some(stopping) = self.stopping.clone() else {
            return stream;
        };
        let layout = stream.layout().clone();
        Stream::new(layout, stream.map(move |row| stopping.count_row().and(row)))
    }
}
