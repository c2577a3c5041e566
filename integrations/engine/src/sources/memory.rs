//! Tables whose rows are in memory.

mod constraints;
mod contents;

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use rules::catalog::{Relation, Table, TableBuilder};
use rules::scalar::Value;

use super::no_table;
use crate::error::{Error, Result};
use crate::source::{attach, check_width};
use crate::{Change, Row, Rows, ScanRequest, Source, WritableSource};
use contents::Contents;

/// Tables whose rows are in memory. They take writes, and enforce `NOT NULL`, lengths, keys, and the
/// foreign keys among them. A scan sees the rows that were there at its start, and so does a clone.
#[derive(Default)]
pub struct MemorySource {
    tables: RwLock<Vec<Arc<Contents>>>,
}

impl Clone for MemorySource {
    fn clone(&self) -> Self {
        let tables = RwLock::new(self.tables().clone());
        Self { tables }
    }
}

impl MemorySource {
    /// Adds a table. Values are cast to their columns' types, and `NOT NULL` is checked; the rows
    /// are trusted to obey the keys and the order.
    pub fn with_table(mut self, table: TableBuilder, mut rows: Vec<Row>) -> Result<Self> {
        let table = table.build()?;
        for row in &mut rows {
            check_width(&table, row.len())?;
            for (value, column) in row.iter_mut().zip(table.columns()) {
                let fault = |cause: &dyn std::fmt::Display| {
                    Error::source_fault(format_args!(
                        "table {table}, column {}: {cause}",
                        column.name
                    ))
                };
                if value.is_null() && !column.nullable {
                    return Err(fault(&"a NULL, but the column is NOT NULL"));
                }
                *value = value
                    .cast(column.data_type)
                    .map_err(|cause| fault(&cause))?;
            }
        }
        let tables = self
            .tables
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        tables.retain(|known| known.table.name() != table.name());
        tables.push(Arc::new(Contents::new(table, rows)));
        Ok(self)
    }

    fn tables(&self) -> RwLockReadGuard<'_, Vec<Arc<Contents>>> {
        self.tables.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, name: &str) -> Result<Arc<Contents>> {
        let tables = self.tables();
        Ok(tables[position(&tables, name)?].clone())
    }
}

fn position(tables: &[Arc<Contents>], name: &str) -> Result<usize> {
    let found = tables.iter().position(|own| own.table.name() == name);
    found.ok_or_else(|| no_table(name))
}

fn selected(row: &Row, columns: &[usize]) -> Result<Row> {
    let missing = || Error::source_fault("a scan asks for a column that its table lacks");
    let value = |&at: &usize| row.get(at).cloned().ok_or_else(missing);
    columns.iter().map(value).collect()
}

impl Source for MemorySource {
    fn names(&self) -> Vec<String> {
        let tables = self.tables();
        tables.iter().map(|own| own.table.name().into()).collect()
    }

    fn relation(&self, name: &str) -> Result<Relation> {
        Ok(Relation::Table(self.find(name)?.table.clone()))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>> {
        self.read(&ScanRequest::all(table))
    }

    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>> {
        if let Some(found) = self.look_up(request, &request.fixed_values())? {
            return Ok(found);
        }
        let (contents, columns) = (self.find(request.table.name())?, request.columns.clone());
        let all = 0..contents.rows.len();
        Ok(Box::new(
            all.map(move |at| selected(&contents.rows[at], &columns)),
        ))
    }

    fn look_up(
        &self,
        request: &ScanRequest,
        key: &[(usize, Value)],
    ) -> Result<Option<Rows<'static>>> {
        let contents = self.find(request.table.name())?;
        Ok(contents.candidate(key).map(|found| {
            let row = found.map(|at| selected(&contents.rows[at], &request.columns));
            Box::new(row.into_iter()) as Rows<'static>
        }))
    }

    fn writable(&self) -> Option<&dyn WritableSource> {
        Some(self)
    }
}

impl WritableSource for MemorySource {
    fn apply(&self, table: &Table, changes: Vec<Change>) -> Result<()> {
        let mut tables = self.tables.write().unwrap_or_else(PoisonError::into_inner);
        let at = position(&tables, table.name())?;
        let edits = constraints::checked(&tables, &tables[at], changes)?;
        Arc::make_mut(&mut tables[at]).edit(edits);
        Ok(())
    }
}

/// One table with its rows, for any catalog. Its statistics are those that `table` declares.
pub fn memory_table(table: TableBuilder, rows: Vec<Row>) -> Result<Table> {
    attach(
        table.clone(),
        Arc::new(MemorySource::default().with_table(table, rows)?),
    )
}
