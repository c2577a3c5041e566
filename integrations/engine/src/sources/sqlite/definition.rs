//! A SQLite table's types and keys, from its declaration and from what it really holds.
//!
//! Foreign keys are left out, because SQLite enforces them only on request.

use rules::catalog::Table;
use rules::scalar::DataType;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::file::SqliteFile;
use super::{cell, select_from};
use crate::error::Result;

pub(super) struct Definition {
    pub table: Table,
    /// For each column, whether SQLite compares its cells as SQL compares their values.
    pub is_regular: Vec<bool>,
}

struct Column {
    name: String,
    /// The type as it is written, in capitals.
    written: String,
    declared: Option<DataType>,
    is_required: bool,
    /// Its place in the primary key from 1, or 0.
    key_rank: u32,
    seen: Seen,
}

/// The kinds of cells in a column.
#[derive(Default)]
struct Seen {
    null: bool,
    integer: bool,
    wide_integer: bool,
    real: bool,
    text: bool,
    irregular: bool,
}

pub(super) fn table_names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let sql = r"SELECT name FROM sqlite_schema
                WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name";
    connection
        .prepare(sql)?
        .query_map([], |row| row.get(0))?
        .collect()
}

impl Definition {
    pub fn read(file: &SqliteFile, name: &str) -> Result<Self> {
        let (columns, unique_keys, is_utf8) = file.with_connection(|connection| {
            let mut columns = declared_columns(connection, name)?;
            survey(connection, name, &mut columns)?;
            let encoding: String =
                connection.pragma_query_value(None, "encoding", |row| row.get(0))?;
            let keys = unique_keys(connection, name, &columns)?;
            Ok((columns, keys, encoding == "UTF-8"))
        })?;
        let is_regular: Vec<_> = columns
            .iter()
            .map(|column| column.is_regular(is_utf8))
            .collect();

        let mut table = columns.iter().fold(Table::builder(name), |table, column| {
            match column.is_required {
                true => table.required_column(&column.name, column.data_type()),
                false => table.column(&column.name, column.data_type()),
            }
        });
        // Irregular cells that differ may hold the same value.
        let holds =
            |key: &Vec<usize>| !key.is_empty() && key.iter().all(|&position| is_regular[position]);
        let mut primary: Vec<_> = (0..columns.len())
            .filter(|&position| columns[position].key_rank > 0)
            .collect();
        primary.sort_by_key(|&position| columns[position].key_rank);
        if holds(&primary) {
            // SQLite lets NULL into a primary key.
            let has_null = primary.iter().any(|&position| columns[position].seen.null);
            table = if has_null {
                table.unique(primary)
            } else {
                table.primary_key(primary)
            };
        }
        let table = unique_keys
            .into_iter()
            .filter(holds)
            .fold(table, |table, key| table.unique(key));
        Ok(Self {
            table: table.build().map_err(|cause| file.fault(cause))?,
            is_regular,
        })
    }
}

impl Column {
    fn data_type(&self) -> DataType {
        let integer = if self.seen.wide_integer {
            DataType::BigInt
        } else {
            DataType::Integer
        };
        match self.declared {
            Some(DataType::SmallInt | DataType::Integer) => integer,
            Some(declared) => declared,
            None if self.seen.text => DataType::TEXT,
            None if self.seen.real => DataType::Double,
            None if self.seen.integer => integer,
            None => DataType::TEXT,
        }
    }

    fn is_regular(&self, is_utf8: bool) -> bool {
        let Seen {
            integer,
            real,
            text,
            irregular,
            ..
        } = self.seen;
        let is_mixed = self.declared.is_none()
            && [integer, real, text].iter().filter(|seen| **seen).count() > 1;
        // Beside a column of any other declared type, SQLite turns the string '1' into a number.
        let keeps_strings =
            self.written.is_empty() || affinity(&self.written) == Some(DataType::TEXT);
        !irregular && !is_mixed && (!self.data_type().is_text() || (is_utf8 && keeps_strings))
    }

    fn see(&mut self, cell: ValueRef<'_>) {
        let seen = &mut self.seen;
        let (flag, own_type) = match cell {
            ValueRef::Null => (&mut seen.null, DataType::Null),
            ValueRef::Integer(value) => {
                seen.wide_integer |= i32::try_from(value).is_err();
                (&mut seen.integer, DataType::BigInt)
            }
            ValueRef::Real(_) => (&mut seen.real, DataType::Double),
            ValueRef::Text(_) | ValueRef::Blob(_) => (&mut seen.text, DataType::TEXT),
        };
        *flag = true;
        let data_type = match self.declared {
            Some(declared) if declared.is_integer() => DataType::BigInt,
            declared => declared.unwrap_or(own_type),
        };
        seen.irregular = seen.irregular || !cell::is_regular(cell, data_type);
    }
}

/// The type that SQLite itself reads into a declaration, if it is one of ours.
fn affinity(written: &str) -> Option<DataType> {
    let has = |parts: &[&str]| parts.iter().any(|part| written.contains(part));
    if has(&["INT"]) {
        Some(DataType::Integer)
    } else if has(&["CHAR", "CLOB", "TEXT"]) {
        Some(DataType::TEXT)
    } else {
        has(&["REAL", "FLOA", "DOUB"]).then_some(DataType::Double)
    }
}

fn declared_columns(connection: &Connection, table: &str) -> rusqlite::Result<Vec<Column>> {
    let sql =
        r#"SELECT name, upper(type), "notnull", pk FROM pragma_table_xinfo(?1) WHERE hidden <> 1"#;
    let column = |row: &rusqlite::Row<'_>| {
        let written: String = row.get(1)?;
        let declared = ruleplan_sql::parse_type(&written)
            .ok()
            .or_else(|| affinity(&written));
        // SQLite enforces no length.
        let declared = declared.map(|declared| {
            if declared.is_text() {
                DataType::TEXT
            } else {
                declared
            }
        });
        Ok(Column {
            name: row.get(0)?,
            written,
            declared,
            is_required: row.get(2)?,
            key_rank: row.get(3)?,
            seen: Seen::default(),
        })
    };
    connection
        .prepare(sql)?
        .query_map([table], column)?
        .collect()
}

fn survey(connection: &Connection, table: &str, columns: &mut [Column]) -> rusqlite::Result<()> {
    let mut statement = connection.prepare(&select_from(
        table,
        columns.iter().map(|column| &*column.name),
    ))?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        for (position, column) in columns.iter_mut().enumerate() {
            column.see(row.get_ref(position)?);
        }
    }
    Ok(())
}

/// The unique indexes over plain columns and all rows, other than the primary key's.
fn unique_keys(
    connection: &Connection,
    table: &str,
    columns: &[Column],
) -> rusqlite::Result<Vec<Vec<usize>>> {
    let mut indexes = connection.prepare(r#"SELECT name FROM pragma_index_list(?1) WHERE "unique" AND NOT partial AND origin <> 'pk'"#)?;
    let mut parts = connection.prepare("SELECT name FROM pragma_index_info(?1) ORDER BY seqno")?;
    let mut keys = Vec::new();
    for index in indexes.query_map([table], |row| row.get::<_, String>(0))? {
        let names = parts
            .query_map([index?], |row| row.get::<_, Option<String>>(0))?
            .collect::<rusqlite::Result<Vec<_>>>()?;
        let position = |name: &Option<String>| {
            columns
                .iter()
                .position(|column| Some(&column.name) == name.as_ref())
        };
        keys.extend(names.iter().map(position).collect::<Option<Vec<_>>>());
    }
    Ok(keys)
}
