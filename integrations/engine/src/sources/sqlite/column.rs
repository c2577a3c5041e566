//! A SQLite column's type, from its declaration and from the cells that have been seen.

use std::sync::OnceLock;

use ruleplan_sql::__private::sqlite::{affinity, unbounded};
use rules::scalar::DataType;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::{cell, select_from};

pub(super) struct Column {
    pub name: String,
    /// The type as it is written, in capitals.
    pub written: String,
    pub declared: Option<DataType>,
    pub is_required: bool,
    /// Its place in the primary key from 1, or 0.
    pub key_rank: u32,
    /// Whether SQLite lets nothing but numbers of its type in, as for a rowid.
    pub is_enforced: bool,
    /// What was seen when the table was defined.
    pub seen: Seen,
    /// What a later look at all its cells has shown.
    pub surveyed: OnceLock<Seen>,
}

/// The kinds of cells in a column.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    /// Whether these are all its cells.
    pub is_whole: bool,
    pub null: bool,
    pub integer: bool,
    pub wide_integer: bool,
    pub real: bool,
    pub text: bool,
    /// A cell that SQLite does not compare as SQL compares its value.
    pub irregular: bool,
    /// A cell that is no value of the declared type.
    pub misfit: bool,
}

impl Seen {
    fn add(&mut self, cell: ValueRef<'_>, declared: Option<DataType>) {
        let (flag, own_type) = match cell {
            ValueRef::Null => (&mut self.null, DataType::Null),
            ValueRef::Integer(value) => {
                self.wide_integer |= i32::try_from(value).is_err();
                (&mut self.integer, DataType::BigInt)
            }
            ValueRef::Real(_) => (&mut self.real, DataType::Double),
            ValueRef::Text(_) | ValueRef::Blob(_) => (&mut self.text, DataType::TEXT),
        };
        *flag = true;
        let data_type = declared.unwrap_or(own_type);
        if !cell::is_regular(cell, data_type) {
            self.irregular = true;
            self.misfit = self.misfit || cell::decode(cell, data_type).is_err();
        }
    }

    fn is_mixed(&self) -> bool {
        u8::from(self.integer) + u8::from(self.real) + u8::from(self.text) > 1
    }
}

impl Column {
    pub fn all(connection: &Connection, table: &str) -> rusqlite::Result<Vec<Self>> {
        let sql = r#"SELECT name, upper(type), "notnull", pk FROM pragma_table_xinfo(?1) WHERE hidden <> 1"#;
        let column = |row: &rusqlite::Row<'_>| {
            let written: String = row.get(1)?;
            let declared = ruleplan_sql::parse_type(&written).ok();
            // SQLite would compare such cells as what they are stored as, so that is what they are.
            let declared = declared.filter(|declared| !declared.is_extension());
            Ok(Self {
                name: row.get(0)?,
                declared: declared.map(unbounded).or_else(|| affinity(&written)),
                written,
                is_required: row.get(2)?,
                key_rank: row.get(3)?,
                is_enforced: false,
                seen: Seen::default(),
                surveyed: OnceLock::new(),
            })
        };
        let mut statement = connection.prepare(sql)?;
        statement.query_map([table], column)?.collect()
    }

    pub fn data_type(&self) -> DataType {
        match self.declared {
            Some(declared) => declared,
            None if self.seen.text => DataType::TEXT,
            None if self.seen.real => DataType::Double,
            None if self.seen.integer => DataType::BigInt,
            // Without any value, it can be compared with anything.
            None => DataType::Null,
        }
    }

    /// Whether strings that spell numbers stay strings beside it. Beside most columns, SQLite turns
    /// `'1'` into a number.
    pub fn has_text_affinity(&self) -> bool {
        affinity(&self.written) == Some(DataType::TEXT)
    }

    /// Whether SQLite compares the cells that were `seen` as SQL compares their values.
    pub fn is_regular(&self, seen: &Seen, is_utf8: bool) -> bool {
        let is_mixed = self.declared.is_none() && seen.is_mixed();
        let keeps_strings = self.written.is_empty() || self.has_text_affinity();
        !seen.irregular && !is_mixed && (!self.data_type().is_text() || (is_utf8 && keeps_strings))
    }
}

/// Looks at the columns' cells until `is_enough`, which is also told the bytes of each row's strings.
pub(super) fn survey(
    connection: &Connection,
    table: &str,
    columns: &[&Column],
    mut is_enough: impl FnMut(&[Seen], usize) -> bool,
) -> rusqlite::Result<Vec<Seen>> {
    let mut seen = vec![Seen::default(); columns.len()];
    let sql = select_from(table, columns.iter().map(|column| &*column.name));
    let mut statement = connection.prepare(&sql)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let mut bytes = 0;
        for (position, column) in columns.iter().enumerate() {
            let cell = row.get_ref(position)?;
            bytes += cell.as_bytes().map_or(0, <[u8]>::len);
            seen[position].add(cell, column.declared);
        }
        if is_enough(&seen, bytes) {
            return Ok(seen);
        }
    }
    seen.iter_mut().for_each(|seen| seen.is_whole = true);
    Ok(seen)
}
