//! A table, as far as the script has defined it.

use std::sync::Arc;

use rules::__private::find_named;
use rules::algebra::Direction;
use rules::catalog::{Table, TableBuilder};
use rules::scalar::DataType;

use super::cursor::Path;
use super::element::Constraint;
use crate::error::Result;
use crate::name::Name;
use crate::sqlite::affinity;

/// Why a column without a type is unsupported. A source may know better from its rows.
pub const UNTYPED: &str = "has no type; give it one in the schema";

#[derive(Default)]
pub(super) struct Draft {
    pub columns: Vec<DraftColumn>,
    primary_key: Vec<usize>,
    unique_keys: Vec<Vec<usize>>,
    pub references: Vec<Reference>,
    indexes: Vec<(Arc<str>, IndexColumns)>,
    /// PostgreSQL counts the heirs' rows among a table's, but does not hold them to its keys.
    pub has_heirs: bool,
}

type IndexColumns = Vec<(usize, Direction)>;

#[derive(Clone)]
pub(super) struct DraftColumn {
    pub name: Name,
    pub column_type: ColumnType,
    pub is_required: bool,
    pub default: Option<Arc<str>>,
}

#[derive(Clone)]
pub(super) enum ColumnType {
    Known(DataType),
    /// With the reason, and with the type that it would have in SQLite.
    Unsupported(Arc<str>, Option<DataType>),
}

impl ColumnType {
    pub fn unknown(written: &str, help: Option<&str>) -> Self {
        let help = help.map(|help| format!(" ({help})")).unwrap_or_default();
        let reason = format!("has the type `{written}`, which is not supported{help}");
        Self::Unsupported(reason.into(), affinity(&written.to_uppercase()))
    }
}

/// A foreign key, whose table may come later in the script.
pub(super) struct Reference {
    pub columns: Vec<usize>,
    pub table: Path,
    referenced: Vec<Name>,
}

impl Draft {
    pub fn position(&self, name: &Name) -> Result<usize> {
        let names = || self.columns.iter().map(|column| &column.name.text);
        find_named(&self.columns, &name.text, |column| &column.name.text)
            .ok_or_else(|| name.unknown("column", names()))
    }

    fn positions(&self, names: &[Name]) -> Result<Vec<usize>> {
        names.iter().map(|name| self.position(name)).collect()
    }

    pub fn constrain(&mut self, own_name: &Name, constraint: Constraint) -> Result<()> {
        match constraint {
            Constraint::NotNull(name) => self.require(&name, true)?,
            Constraint::Default(name, sql) => self.set_default(&name, Some(sql))?,
            Constraint::PrimaryKey(_) if !self.primary_key.is_empty() => {
                return Err(own_name.error(format!("{own_name} has two primary keys")));
            }
            Constraint::PrimaryKey(names) => self.primary_key = self.positions(&names)?,
            Constraint::Unique(names) => self.unique_keys.push(self.positions(&names)?),
            Constraint::ForeignKey {
                columns,
                table,
                referenced,
            } => self.references.push(Reference {
                columns: self.positions(&columns)?,
                table,
                referenced,
            }),
        }
        Ok(())
    }

    pub fn require(&mut self, column: &Name, is_required: bool) -> Result<()> {
        let position = self.position(column)?;
        self.columns[position].is_required = is_required;
        Ok(())
    }

    pub fn set_default(&mut self, column: &Name, sql: Option<Arc<str>>) -> Result<()> {
        let position = self.position(column)?;
        self.columns[position].default = sql;
        Ok(())
    }

    pub fn index_count(&self) -> usize {
        self.indexes.len()
    }

    pub fn add_index(&mut self, name: Arc<str>, columns: &[(Name, Direction)]) -> Result<()> {
        let columns = columns
            .iter()
            .map(|(name, direction)| Ok((self.position(name)?, *direction)));
        self.indexes.push((name, columns.collect::<Result<_>>()?));
        Ok(())
    }

    pub fn referenced_key(&self, reference: &Reference) -> Result<Vec<usize>> {
        let columns = match &reference.referenced[..] {
            [] => self.primary_key.clone(),
            names => self.positions(names)?,
        };
        let mut keys = self.unique_keys.iter().chain([&self.primary_key]);
        if keys.any(|key| !key.is_empty() && key.iter().all(|column| columns.contains(column))) {
            return Ok(columns);
        }
        let table = &reference.table.name;
        Err(table.error(format!(
            "a foreign key must refer to a primary or unique key of {table}"
        )))
    }

    pub fn builder(&self, name: &str, is_sqlite: bool) -> TableBuilder {
        let mut table = Table::builder(name);
        for column in &self.columns {
            let name = &column.name.text;
            let data_type = match &column.column_type {
                ColumnType::Known(known) | ColumnType::Unsupported(_, Some(known)) if is_sqlite => {
                    crate::sqlite::unbounded(*known)
                }
                ColumnType::Known(known) => *known,
                ColumnType::Unsupported(reason, _) => {
                    table = table.unsupported_column(name, reason);
                    continue;
                }
            };
            table = match column.is_required {
                true => table.required_column(name, data_type),
                false => table.column(name, data_type),
            };
        }
        for (position, column) in self.columns.iter().enumerate() {
            if let Some(sql) = &column.default {
                table = table.column_default(position, sql);
            }
        }
        if !self.has_heirs {
            if !self.primary_key.is_empty() {
                table = table.primary_key(&self.primary_key[..]);
            }
            let keys = self.unique_keys.iter();
            table = keys.fold(table, |table, key| table.unique(&key[..]));
        }
        self.indexes.iter().fold(table, |table, (name, columns)| {
            table.index(name, &columns[..])
        })
    }
}
