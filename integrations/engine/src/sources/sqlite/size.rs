//! The size of a table that is too large to read for each query.

use ruleplan_sql::__private::sqlite::quote;
use rules::catalog::{Table, TableStatistics};
use rusqlite::Connection;

/// A table is read whole if it is below both of these.
const SAMPLE_ROWS: usize = 2048;
const SAMPLE_BYTES: usize = 1 << 20;

/// How much has been read of a table.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    pub rows: usize,
    bytes: usize,
}

impl Sample {
    /// Counts a row, and tells whether that is enough.
    pub fn add(&mut self, bytes: usize) -> bool {
        self.rows += 1;
        self.bytes += bytes;
        self.is_full()
    }

    pub fn is_full(&self) -> bool {
        self.rows >= SAMPLE_ROWS || self.bytes >= SAMPLE_BYTES
    }
}

pub(super) struct Size {
    pub sample: Sample,
    pub rows: f64,
    /// The position of the column that is the rowid, and its least and greatest values.
    rowid: Option<(usize, [i64; 2])>,
}

impl Size {
    /// The span of the rowids is exact if they have no gaps. Else the shape of the tree serves.
    pub fn estimate(
        connection: &Connection,
        table: &str,
        sample: Sample,
        rowid: Option<(usize, &str)>,
    ) -> rusqlite::Result<Self> {
        let column = rowid.map_or("_rowid_".into(), |(_, name)| format!("t.{}", quote(name)));
        let bound = |function| {
            let sql = format!("SELECT {function}({column}) FROM {} AS t", quote(table));
            connection
                .query_row(&sql, [], |row| row.get::<_, i64>(0))
                .ok()
        };
        let bounds = bound("min").zip(bound("max")).map(<[i64; 2]>::from);
        let span = bounds.map(|[min, max]| max as f64 - min as f64 + 1.0);
        let in_tree = rows_in_tree(connection, table)?;
        let is_dense = |span: &f64| in_tree.is_none_or(|rows| *span <= 1.5 * rows);
        let rows = span.filter(is_dense).or(in_tree).unwrap_or_default();
        Ok(Self {
            sample,
            rows: rows.max(sample.rows as f64).round(),
            rowid: rowid.map(|(position, _)| position).zip(bounds),
        })
    }

    /// Adds what the keys tell to statistics that were scaled up from the sample.
    pub fn refine(&self, table: &Table, statistics: &mut TableStatistics) {
        for (position, column) in statistics.columns.iter_mut().enumerate() {
            if table.keys().iter().any(|key| *key == [position]) {
                column.distinct = Some(self.rows - column.nulls.unwrap_or(0.0));
            }
            if let Some((_, [min, max])) = self.rowid.filter(|(at, _)| *at == position) {
                (column.min, column.max) = (Some(min.into()), Some(max.into()));
            }
        }
    }
}

/// The rows of a tree whose pages are all like those on the way to its first leaf.
fn rows_in_tree(connection: &Connection, table: &str) -> rusqlite::Result<Option<f64>> {
    let mut statement = connection.prepare("SELECT pagetype, ncell FROM dbstat WHERE name = ?1")?;
    let (mut pages, mut leaves) = (statement.query([table])?, 1.0);
    while let Some(page) = pages.next()? {
        let cells: f64 = page.get(1)?;
        match page.get_ref(0)?.as_str()? {
            "internal" => leaves *= cells + 1.0,
            "leaf" => return Ok(Some(leaves * cells)),
            _ => {}
        }
    }
    Ok(None)
}
