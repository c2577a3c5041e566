//! Declares a table, and checks what is declared.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{ForeignKey, Index, Partitioning, Table, TableBuilder, TableColumn};
use crate::catalog::{CatalogError, TableStatistics, find_named};
use crate::scalar::DataType;
use crate::scalar::direction::Direction;

impl TableColumn {
    fn new(name: &str, data_type: DataType) -> Self {
        Self {
            name: name.into(),
            data_type,
            nullable: true,
            unsupported: None,
            default: None,
        }
    }
}

impl TableBuilder {
    /// Adds a column that may hold NULL.
    pub fn column(mut self, name: &str, data_type: DataType) -> Self {
        self.columns.push(TableColumn::new(name, data_type));
        self
    }

    /// Adds a `NOT NULL` column.
    pub fn required_column(mut self, name: &str, data_type: DataType) -> Self {
        self.columns.push(TableColumn {
            nullable: false,
            ..TableColumn::new(name, data_type)
        });
        self
    }

    /// Adds a column that no query can use. The `reason` follows its name in the error, as in
    /// "has the type `money`, which is not supported".
    pub fn unsupported_column(mut self, name: &str, reason: &str) -> Self {
        self.columns.push(TableColumn {
            unsupported: Some(reason.into()),
            ..TableColumn::new(name, DataType::Opaque(u32::MAX))
        });
        self
    }

    /// Gives the column at `position`, if there is one, a type that queries can use.
    pub fn column_type(mut self, position: usize, data_type: DataType) -> Self {
        if let Some(column) = self.columns.get_mut(position) {
            (column.data_type, column.unsupported) = (data_type, None);
        }
        self
    }

    /// Gives the column at `position`, if there is one, a [default](TableColumn::default).
    pub fn column_default(mut self, position: usize, sql: &str) -> Self {
        if let Some(column) = self.columns.get_mut(position) {
            column.default = Some(sql.into());
        }
        self
    }

    /// The position of a column that has been added, [in any letter case](find_named).
    pub fn position(&self, name: &str) -> Option<usize> {
        find_named(&self.columns, name, |column| &column.name)
    }

    /// Declares a key whose columns are `NOT NULL`.
    pub fn primary_key(mut self, columns: impl Into<Vec<usize>>) -> Self {
        self.primary_key = columns.into();
        self.keys.insert(0, self.primary_key.clone());
        self
    }

    /// Declares a `UNIQUE` key.
    pub fn unique(mut self, columns: impl Into<Vec<usize>>) -> Self {
        self.keys.push(columns.into());
        self
    }

    /// Declares that `columns` refer to the columns `referenced` of `table`.
    pub fn foreign_key(
        mut self,
        columns: impl Into<Vec<usize>>,
        table: &str,
        referenced: impl Into<Vec<usize>>,
    ) -> Self {
        let (columns, referenced) = (columns.into(), referenced.into());
        self.foreign_keys.push(ForeignKey {
            columns,
            table: table.into(),
            referenced,
        });
        self
    }

    /// Declares the order in which a scan returns the rows.
    pub fn order(self, order: impl Into<Vec<(usize, Direction)>>) -> Self {
        Self {
            order: order.into(),
            ..self
        }
    }

    /// Declares an index.
    pub fn index(mut self, name: &str, columns: impl Into<Vec<(usize, Direction)>>) -> Self {
        self.indexes.push(Index {
            name: name.into(),
            columns: columns.into(),
        });
        self
    }

    /// Declares how the rows are spread over a cluster.
    pub fn partitioning(self, partitioning: Partitioning) -> Self {
        Self {
            partitioning,
            ..self
        }
    }

    /// Sets the schema that the table is in.
    pub fn schema(self, schema: &str) -> Self {
        Self {
            schema: Some(schema.into()),
            ..self
        }
    }

    /// Sets the statistics.
    pub fn statistics(self, statistics: TableStatistics) -> Self {
        Self { statistics, ..self }
    }

    /// Sets the estimated number of rows.
    pub fn rows(mut self, rows: f64) -> Self {
        self.statistics.rows = Some(rows);
        self
    }

    /// Attaches where the rows come from, for an executor or a convention's rules to find.
    pub fn source(self, source: impl Any + Send + Sync) -> Self {
        Self {
            source: Some(Arc::new(source)),
            ..self
        }
    }

    /// The table. Fails if two columns share a name, or a declaration names no column.
    pub fn build(mut self) -> Result<Table, CatalogError> {
        if let Some(fault) = self.fault() {
            return Err(CatalogError::new(format!("table {}: {fault}", self.name)));
        }
        for &position in &self.primary_key {
            self.columns[position].nullable = false;
        }
        self.changes = Arc::default();
        Ok(Table(Arc::new(self)))
    }

    fn fault(&self) -> Option<String> {
        let mut names = FxHashSet::default();
        if let Some(repeated) = self
            .columns
            .iter()
            .find(|column| !names.insert(&column.name))
        {
            return Some(format!("two columns are named {}", repeated.name));
        }
        if self
            .foreign_keys
            .iter()
            .any(|key| key.columns.len() != key.referenced.len())
        {
            return Some("a foreign key and the key it refers to differ in length".into());
        }
        let partitioned_by = match &self.partitioning {
            Partitioning::Hash(columns) | Partitioning::Range(columns) => &columns[..],
            _ => &[],
        };
        let ordered = self
            .indexes
            .iter()
            .flat_map(|index| &index.columns)
            .chain(&self.order);
        let beyond = (self.keys.iter().flatten())
            .chain(self.foreign_keys.iter().flat_map(|key| &key.columns))
            .chain(ordered.map(|(position, _)| position))
            .chain(partitioned_by)
            .find(|&&position| position >= self.columns.len())?;
        Some(format!("there is no column at position {beyond}"))
    }
}
