//! A SQLite table's types and keys, from its declaration and from its first rows.
//!
//! Foreign keys are left out, because SQLite enforces them only on request.

use ruleplan_sql::__private::sqlite::quote;
use rules::catalog::{Table, TableBuilder};
use rules::scalar::DataType;
use rusqlite::Connection;

use super::column::{Column, Seen, survey};
use super::file::SqliteFile;
use super::size::{Sample, Size};
use crate::error::Result;

/// The most tables that SQLite joins in one statement.
const MAX_JOINED: usize = 64;

pub(super) struct Definition {
    pub table: Table,
    pub columns: Vec<Column>,
    /// Its size, unless it has been read whole.
    pub size: Option<Size>,
    /// At least as many tables as it adds to a join, which for a view can be many.
    pub joined_tables: usize,
    pub is_view: bool,
    is_utf8: bool,
}

/// A table or a view, as the file lists it.
pub(super) struct Listed {
    pub name: String,
    is_view: bool,
    pub is_virtual: bool,
    is_strict: bool,
}

/// `PRAGMA table_list` would compile every view.
pub(super) fn list(connection: &Connection) -> rusqlite::Result<Vec<Listed>> {
    let sql = r"SELECT name, type = 'view', type = 'table' AND rootpage = 0, sql FROM sqlite_schema
                WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name";
    let listed = |row: &rusqlite::Row<'_>| {
        let (is_view, definition): (bool, String) = (row.get(1)?, row.get(3)?);
        let options = definition.rsplit(')').next().unwrap_or_default();
        let is_strict = |option: &str| option.trim().eq_ignore_ascii_case("strict");
        Ok(Listed {
            name: row.get(0)?,
            is_view,
            is_virtual: row.get(2)?,
            is_strict: !is_view && options.split(',').any(is_strict),
        })
    };
    connection.prepare(sql)?.query_map([], listed)?.collect()
}

/// Whether a virtual table, such as a full-text index, keeps its data in this table.
pub(super) fn is_shadow(connection: &Connection, table: &str) -> rusqlite::Result<bool> {
    let sql = "SELECT 1 FROM pragma_table_list(?1) WHERE type = 'shadow'";
    connection.prepare(sql)?.exists([table])
}

impl Definition {
    pub fn read(file: &SqliteFile, listed: &Listed) -> Result<Self> {
        let name = &*listed.name;
        let is_view = listed.is_view;
        let (mut columns, mut size, mut joined_tables) = (Vec::new(), None, 1);
        let (keys, is_utf8) = file.about(name, |connection| {
            columns = Column::all(connection, name)?;
            let keys = Keys::read(connection, listed, &mut columns)?;
            if is_view {
                survey_view(connection, name, &mut columns)?;
                joined_tables = count_joined(connection, name);
            } else if let Some(sample) = sample_table(connection, name, &mut columns)? {
                let rowid = keys
                    .rowid
                    .map(|position| (position, &*columns[position].name));
                size = Some(Size::estimate(connection, name, sample, rowid)?);
            }
            let encoding: String =
                connection.pragma_query_value(None, "encoding", |row| row.get(0))?;
            Ok((keys, encoding == "UTF-8"))
        })?;
        let table = keys.declare(builder(name, &columns), &columns, is_utf8);
        Ok(Self {
            table: table.build().map_err(|cause| file.fault(cause))?,
            columns,
            size,
            joined_tables,
            is_view,
            is_utf8,
        })
    }

    /// Whether SQLite compares the column's cells as SQL compares their values, if that is known
    /// without a look at all of them.
    pub fn is_regular(&self, position: usize) -> Option<bool> {
        let column = &self.columns[position];
        let so_far = column.is_regular(&column.seen, self.is_utf8);
        (column.seen.is_whole || column.is_enforced || !so_far).then_some(so_far)
    }

    /// The kinds of all cells of a regular column. On a large table, the first call reads them.
    pub fn survey(&self, file: &SqliteFile, position: usize) -> Option<Seen> {
        let column = &self.columns[position];
        let is_regular = |seen: &Seen| column.is_regular(seen, self.is_utf8);
        let read = || {
            let is_enough = |seen: &[Seen], _| !is_regular(&seen[0]);
            let name = self.table.name();
            let seen =
                file.with_connection(|connection| survey(connection, name, &[column], is_enough));
            // A fault is for the query that reads the column to report.
            seen.map(|seen| seen[0]).unwrap_or_default()
        };
        let seen = match column.seen.is_whole {
            true => &column.seen,
            false => column.surveyed.get_or_init(read),
        };
        (seen.is_whole && is_regular(seen)).then_some(*seen)
    }
}

fn builder(name: &str, columns: &[Column]) -> TableBuilder {
    columns.iter().fold(Table::builder(name), |table, column| {
        match column.is_required && hides_no_null(column) {
            true => table.required_column(&column.name, column.data_type()),
            false => table.column(&column.name, column.data_type()),
        }
    })
}

/// An empty string among numbers or times is NULL to us, and not to SQLite.
fn hides_no_null(column: &Column) -> bool {
    column.is_enforced
        || column.data_type().is_text()
        || (column.seen.is_whole && !column.seen.irregular)
}

/// A view reports the types of its first branch, which the rows of another need not have.
fn survey_view(
    connection: &Connection,
    name: &str,
    columns: &mut [Column],
) -> rusqlite::Result<()> {
    let seen = survey(connection, name, &Vec::from_iter(&*columns), |_, _| false)?;
    for (column, seen) in columns.iter_mut().zip(seen) {
        column.seen = seen;
        column.declared.take_if(|_| seen.misfit);
    }
    Ok(())
}

/// Reads a table's first rows, and tells of them unless they were all.
fn sample_table(
    connection: &Connection,
    name: &str,
    columns: &mut [Column],
) -> rusqlite::Result<Option<Sample>> {
    let mut sample = Sample::default();
    let seen = survey(connection, name, &Vec::from_iter(&*columns), |_, bytes| {
        sample.add(bytes)
    })?;
    for (column, seen) in columns.iter_mut().zip(seen) {
        column.seen = seen;
    }
    if !sample.is_full() {
        return Ok(None);
    }
    let mut undecided = Vec::new();
    for column in columns
        .iter_mut()
        .filter(|column| column.declared.is_none())
    {
        let holds_strings = ["BLOB", "JSON", "UUID"]
            .iter()
            .any(|word| column.written.contains(word));
        if column.seen.text || (holds_strings && column.data_type() == DataType::Null) {
            column.declared = Some(DataType::TEXT);
            column.seen.irregular |= column.seen.integer || column.seen.real;
        } else {
            undecided.push(column);
        }
    }
    // One string would make such a column one of strings, so all its cells have a say.
    if !undecided.is_empty() {
        let shared: Vec<_> = undecided.iter().map(|column| &**column).collect();
        let seen = survey(connection, name, &shared, |seen, _| {
            seen.iter().all(|seen| seen.text)
        })?;
        for (column, seen) in undecided.into_iter().zip(seen) {
            column.seen = seen;
        }
    }
    Ok(Some(sample))
}

/// SQLite tells how many tables a view has only by refusing to join it with too many others.
fn count_joined(connection: &Connection, view: &str) -> usize {
    let leaves_room = |tables: &usize| {
        let others = " CROSS JOIN sqlite_schema".repeat(MAX_JOINED - tables);
        let sql = format!("SELECT v.* FROM {} AS v{others}", quote(view));
        connection.prepare(&sql).is_ok()
    };
    [2, 8, 16]
        .into_iter()
        .find(leaves_room)
        .unwrap_or(MAX_JOINED)
}

struct Keys {
    primary: Vec<usize>,
    /// The unique indexes over plain columns and all rows, other than the primary key's.
    unique: Vec<Vec<usize>>,
    /// The column that is the rowid under another name.
    rowid: Option<usize>,
}

impl Keys {
    /// Also marks the columns whose type SQLite enforces.
    fn read(
        connection: &Connection,
        listed: &Listed,
        columns: &mut [Column],
    ) -> rusqlite::Result<Self> {
        let mut primary: Vec<_> = (0..columns.len())
            .filter(|&at| columns[at].key_rank > 0)
            .collect();
        primary.sort_by_key(|&at| columns[at].key_rank);
        let sql = r#"SELECT name, origin = 'pk' FROM pragma_index_list(?1) WHERE "unique" AND NOT partial"#;
        let mut indexes = connection.prepare(sql)?;
        let mut parts =
            connection.prepare("SELECT name FROM pragma_index_info(?1) ORDER BY seqno")?;
        let (mut unique, mut has_primary_index) = (Vec::new(), false);
        let mut indexes = indexes.query([&listed.name])?;
        while let Some(index) = indexes.next()? {
            if index.get(1)? {
                has_primary_index = true;
                continue;
            }
            let position = |part: &rusqlite::Row<'_>| {
                let name: Option<String> = part.get(0)?;
                Ok(columns
                    .iter()
                    .position(|column| Some(&column.name) == name.as_ref()))
            };
            let key = parts.query_map([index.get::<_, String>(0)?], position)?;
            unique.extend(key.collect::<rusqlite::Result<Option<Vec<_>>>>()?);
        }
        // Any other primary key has an index.
        let is_rowid = !listed.is_virtual && !has_primary_index;
        let rowid = primary.first().copied().filter(|_| is_rowid);
        for (position, column) in columns.iter_mut().enumerate() {
            let is_number = column.declared.is_some_and(DataType::is_numeric);
            column.is_enforced = Some(position) == rowid || (listed.is_strict && is_number);
            column.is_required |= Some(position) == rowid;
        }
        Ok(Self {
            primary,
            unique,
            rowid,
        })
    }

    fn declare(self, mut table: TableBuilder, columns: &[Column], is_utf8: bool) -> TableBuilder {
        // Irregular cells that differ may hold the same value. Integers and strings have one form.
        let keeps_apart = |position: &usize| {
            let column = &columns[*position];
            let has_one_form = column.data_type().is_integer() || column.has_text_affinity();
            column.is_regular(&column.seen, is_utf8) && (column.seen.is_whole || has_one_form)
        };
        let holds = |key: &Vec<usize>| !key.is_empty() && key.iter().all(keeps_apart);
        // SQLite lets NULL into a primary key.
        let has_no_null = |position: &usize| {
            let column = &columns[*position];
            hides_no_null(column)
                && (column.is_required || (column.seen.is_whole && !column.seen.null))
        };
        if holds(&self.primary) {
            table = match self.primary.iter().all(has_no_null) {
                true => table.primary_key(self.primary),
                false => table.unique(self.primary),
            };
        }
        let unique = self.unique.into_iter().filter(holds);
        unique.fold(table, |table, key| table.unique(key))
    }
}
