//! One snapshot of a database, and the cursors that read it side by side.

use std::sync::{Arc, Mutex};

use planner_runtime::Cancellation;
use postgres::SimpleQueryRow;
use ruleplan_engine::{Row, Rows};

use crate::connection::Fault;
use crate::server::{Lease, Server};
use crate::types::ResultColumn;
use crate::{Result, lock};

/// A cursor fetches few rows at first, and then more, as far as their size allows.
const FIRST_BATCH_ROWS: usize = 100;
const MAX_BATCH_ROWS: usize = 10_000;
const MAX_BATCH_BYTES: usize = 2 << 20;

/// It begins with its first statement, and ends when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Transaction {
    pub server: Server,
    cancellation: Option<Cancellation>,
    is_brief: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    lease: Option<Lease>,
    /// After a fault the snapshot is gone, so all that follows fails with it.
    fault: Option<Fault>,
    cursors: usize,
    /// The `CLOSE` statements that go with the next request.
    closing: String,
}

impl Transaction {
    pub fn new(server: &Server, cancellation: Option<&Cancellation>) -> Self {
        Self {
            server: server.clone(),
            cancellation: cancellation.cloned(),
            is_brief: false,
            state: Arc::default(),
        }
    }

    /// One for the server's catalog. Nothing can cancel it, so it does not wait for a connection.
    pub fn brief(server: &Server) -> Self {
        Self {
            is_brief: true,
            ..Self::new(server, None)
        }
    }

    /// All the rows of some statements.
    pub fn run(&self, sql: &str) -> Result<Vec<SimpleQueryRow>> {
        self.try_run(sql).map_err(|fault| self.server.error(fault))
    }

    pub fn try_run(&self, sql: &str) -> Result<Vec<SimpleQueryRow>, Fault> {
        let (state, cancellation) = (&mut *lock(&self.state), self.cancellation.as_ref());
        if let Some(fault) = &state.fault {
            return Err(fault.clone());
        }
        let lease = match &mut state.lease {
            Some(lease) => lease,
            none => none.insert(self.server.begin(cancellation, self.is_brief)?),
        };
        let sql = std::mem::take(&mut state.closing) + sql;
        let connection = lease.connection.as_ref().ok_or(Fault::Cancelled)?;
        connection
            .run(sql, None, cancellation)
            .inspect_err(|fault| {
                state.fault = Some(fault.clone());
                if let Some(mut lease) = state.lease.take()
                    && !matches!(fault, Fault::Statement(..))
                {
                    lease.connection = None;
                }
            })
    }

    /// The rows of a `SELECT`, which is sent when the first is needed.
    pub fn stream(&self, sql: String, columns: Vec<ResultColumn>) -> Rows<'static> {
        let mut state = lock(&self.state);
        state.cursors += 1;
        Box::new(Cursor {
            transaction: self.clone(),
            name: format!("c{}", state.cursors),
            unsent: Some(sql),
            columns,
            batch: Vec::new().into_iter(),
            next_size: Some(FIRST_BATCH_ROWS),
        })
    }
}

struct Cursor {
    transaction: Transaction,
    name: String,
    unsent: Option<String>,
    columns: Vec<ResultColumn>,
    batch: std::vec::IntoIter<SimpleQueryRow>,
    /// `None` once the server has completed a `FETCH` with fewer rows than were asked for, or failed.
    next_size: Option<usize>,
}

impl Cursor {
    fn fetch(&mut self, size: usize) -> Result<()> {
        let name = &self.name;
        let declare = self
            .unsent
            .take()
            .map(|sql| format!("DECLARE {name} NO SCROLL CURSOR FOR {sql}; "));
        let rows = self.transaction.run(&format!(
            "{}FETCH {size} FROM {name}",
            declare.unwrap_or_default()
        ))?;
        if rows.len() == size {
            let cells = rows
                .iter()
                .flat_map(|row| (0..row.len()).filter_map(|at| cell(row, at)));
            let width = cells.map(|text| text.len() + 4).sum::<usize>() / size;
            self.next_size =
                Some((MAX_BATCH_BYTES / width.max(1)).clamp(1, MAX_BATCH_ROWS.min(8 * size)));
        }
        self.batch = rows.into_iter();
        Ok(())
    }

    fn decode(&self, row: &SimpleQueryRow) -> Result<Row> {
        let server = &self.transaction.server;
        let value = |(at, column): (usize, &ResultColumn)| {
            let text = row.try_get(at).map_err(|cause| server.fault(cause))?;
            column
                .value(text)
                .map_err(|cause| server.fault(format_args!("column {}: {cause}", column.name)))
        };
        self.columns.iter().enumerate().map(value).collect()
    }
}

impl Iterator for Cursor {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        loop {
            if let Some(row) = self.batch.next() {
                return Some(self.decode(&row));
            }
            let size = self.next_size.take()?;
            if let Err(error) = self.fetch(size) {
                return Some(Err(error));
            }
        }
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        let mut state = lock(&self.transaction.state);
        if self.unsent.is_none() && state.lease.is_some() {
            state.closing += &format!("CLOSE {}; ", self.name);
        }
    }
}

/// A cell of a catalog's row, unless it is NULL.
pub(crate) fn cell(row: &SimpleQueryRow, at: usize) -> Option<&str> {
    row.try_get(at).ok().flatten()
}
