//! Tables whose rows are in memory.

use std::sync::Arc;

use rules::catalog::{Relation, Table, TableBuilder};

use super::no_table;
use crate::error::{Error, Result};
use crate::source::{attach, check_width};
use crate::{Row, Rows, Source};

/// Tables whose rows are in memory.
#[derive(Clone, Default)]
pub struct MemorySource {
    tables: Vec<(Table, Arc<[Row]>)>,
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
        self.tables
            .retain(|(known, _)| known.name() != table.name());
        self.tables.push((table, rows.into()));
        Ok(self)
    }

    fn find(&self, name: &str) -> Result<&(Table, Arc<[Row]>)> {
        self.tables
            .iter()
            .find(|(table, _)| table.name() == name)
            .ok_or_else(|| no_table(name))
    }
}

impl Source for MemorySource {
    fn names(&self) -> Vec<String> {
        self.tables
            .iter()
            .map(|(table, _)| table.name().to_owned())
            .collect()
    }

    fn relation(&self, name: &str) -> Result<Relation> {
        Ok(Relation::Table(self.find(name)?.0.clone()))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>> {
        let rows = self.find(table.name())?.1.clone();
        Ok(Box::new(
            (0..rows.len()).map(move |at| Ok(rows[at].clone())),
        ))
    }
}

/// One table with its rows, for any catalog. Its statistics are those that `table` declares.
pub fn memory_table(table: TableBuilder, rows: Vec<Row>) -> Result<Table> {
    attach(
        table.clone(),
        Arc::new(MemorySource::default().with_table(table, rows)?),
    )
}
