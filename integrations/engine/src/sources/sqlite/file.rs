//! Connections to a SQLite file, and the rows of a statement.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use planner_runtime::Cancellation;
use ruleplan_sql::__private::sqlite::Stored;
use rules::scalar::DataType;
use rusqlite::{Connection, params_from_iter};

use super::interrupt::Interrupter;
use super::{cell, connection};
use crate::error::{Error, Result};
use crate::{Row, Rows};

/// How many rows are handed over at a time.
const BATCH_ROWS: usize = 512;

/// Which database an operator runs in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SqliteFile(Arc<Path>);

/// How to read one column of a result, and what to call it if a cell is bad.
pub(super) struct ResultColumn {
    pub name: String,
    pub data_type: DataType,
}

impl SqliteFile {
    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// The path is made absolute, so that SQLite cannot take it for a URI.
    pub(super) fn new(path: &Path) -> Result<Self> {
        let path = path
            .canonicalize()
            .map_err(|cause| Error::in_file(path, cause))?;
        Ok(Self(path.into()))
    }

    pub(super) fn with_connection<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        connection::with(&self.0, work).map_err(|cause| self.fault(cause))
    }

    /// As [`with_connection`](Self::with_connection), with the table's name in the error.
    pub(super) fn about<T>(
        &self,
        table: &str,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        connection::with(&self.0, work)
            .map_err(|cause| self.fault(format_args!("SQLite cannot read {table}: {cause}")))
    }

    pub(super) fn fault(&self, cause: impl fmt::Display) -> Error {
        Error::in_file(&self.0, cause)
    }

    /// A statement borrows its connection, so a thread owns both. It ends when the rows are dropped.
    pub(super) fn query(
        &self,
        sql: String,
        parameters: Vec<Stored>,
        columns: Vec<ResultColumn>,
        flag: Option<&Cancellation>,
    ) -> Result<Rows<'static>> {
        let (sender, batches) = sync_channel(1);
        let file = self.clone();
        let interrupter = Interrupter::default();
        let batches = interrupter.clone().watch(batches, flag.cloned());
        let read = move || {
            let sent = file.with_connection(|connection| {
                interrupter.attach(connection);
                let mut statement = connection.prepare(&sql)?;
                // The last values may be those of a column that was left out in the end.
                let used = parameters.into_iter().take(statement.parameter_count());
                let rows = statement.query(params_from_iter(used.map(cell::parameter)))?;
                file.send(rows, &columns, &sender)
            });
            if let Err(error) = sent {
                sender.send(vec![Err(error)]).ok();
            }
        };
        let reader = std::thread::Builder::new()
            .spawn(read)
            .map_err(|cause| self.fault(cause))?;
        // A reader that died must not look like the end of the rows.
        let file = self.clone();
        let ending = std::iter::once_with(move || {
            reader
                .join()
                .err()
                .map(|_| Err(file.fault("reading stopped early")))
        });
        Ok(Box::new(batches.flatten().chain(ending.flatten())))
    }

    fn send(
        &self,
        mut rows: rusqlite::Rows<'_>,
        columns: &[ResultColumn],
        sender: &SyncSender<Vec<Result<Row>>>,
    ) -> rusqlite::Result<()> {
        loop {
            let mut batch = Vec::new();
            while batch.len() < BATCH_ROWS
                && let Some(row) = rows.next()?
            {
                batch.push(self.decode(row, columns));
            }
            connection::check_collations()?;
            let is_last = batch.len() < BATCH_ROWS;
            if sender.send(batch).is_err() || is_last {
                return Ok(());
            }
        }
    }

    fn decode(&self, row: &rusqlite::Row<'_>, columns: &[ResultColumn]) -> Result<Row> {
        let value = |(position, column): (usize, &ResultColumn)| {
            let stored = row.get_ref(position).map_err(|cause| self.fault(cause))?;
            cell::decode(stored, column.data_type)
                .map_err(|cause| self.fault(format_args!("column {}: {cause}", column.name)))
        };
        columns.iter().enumerate().map(value).collect()
    }
}

/// The file's name.
impl fmt::Display for SqliteFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.file_name().unwrap_or_default().display().fmt(f)
    }
}

impl fmt::Debug for SqliteFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
