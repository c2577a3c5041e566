//! The rows of one table, and its keys.

use std::sync::OnceLock;

use rules::catalog::Table;
use rules::scalar::Value;
use rustc_hash::FxHashMap;

use crate::Row;

/// The values of some columns, unless one of them is NULL.
pub(super) fn key_of(row: &[Value], columns: &[usize]) -> Option<Row> {
    let value = |&at: &usize| row.get(at).filter(|value| !value.is_null()).cloned();
    columns.iter().map(value).collect()
}

#[derive(Clone)]
pub(super) struct Contents {
    pub table: Table,
    pub rows: Vec<Row>,
    /// For each of the table's keys, the position of each row. They are made when first needed.
    keys: OnceLock<Vec<FxHashMap<Row, usize>>>,
}

impl Contents {
    pub fn new(table: Table, rows: Vec<Row>) -> Self {
        let keys = OnceLock::new();
        Self { table, rows, keys }
    }

    /// The position of the row that has `values` in the table's key number `key`.
    pub fn find(&self, key: usize, values: &[Value]) -> Option<usize> {
        let index = |columns: &Vec<usize>| {
            let rows = self.rows.iter().zip(0..);
            rows.filter_map(|(row, at)| Some((key_of(row, columns)?, at)))
                .collect()
        };
        let all = || self.table.keys().iter().map(index).collect();
        self.keys.get_or_init(all)[key].get(values).copied()
    }

    /// The only row that can have these values in these columns, if they cover a key.
    pub fn candidate(&self, fixed: &[(usize, Value)]) -> Option<Option<usize>> {
        self.table
            .keys()
            .iter()
            .zip(0..)
            .find_map(|(columns, key)| {
                let value = |at: &usize| Some(fixed.iter().find(|own| own.0 == *at)?.1.clone());
                let values: Row = columns.iter().map(value).collect::<Option<_>>()?;
                Some(self.find(key, &values))
            })
    }

    /// Each edit has the position of a row to remove, a row to add, or both.
    pub fn edit(&mut self, edits: Vec<(Option<usize>, Option<Row>)>) {
        for &at in edits.iter().filter_map(|(at, _)| at.as_ref()) {
            self.list(at, false);
        }
        let mut gaps = Vec::new();
        for edit in edits {
            match edit {
                (Some(at), Some(row)) => {
                    self.rows[at] = row;
                    self.list(at, true);
                }
                (None, Some(row)) => {
                    self.rows.push(row);
                    self.list(self.rows.len() - 1, true);
                }
                (gap, None) => gaps.extend(gap),
            }
        }
        gaps.sort_unstable();
        for gap in gaps.into_iter().rev() {
            self.rows.swap_remove(gap);
            if gap < self.rows.len() {
                self.list(gap, true);
            }
        }
        self.restore_order();
    }

    fn list(&mut self, at: usize, is_there: bool) {
        let indexes = self.keys.get_mut().into_iter().flatten();
        for (index, columns) in indexes.zip(self.table.keys()) {
            match key_of(&self.rows[at], columns) {
                Some(key) if is_there => index.insert(key, at),
                Some(key) => index.remove(&key),
                None => None,
            };
        }
    }

    fn restore_order(&mut self) {
        let order = self.table.order();
        let compare = |a: &Row, b: &Row| {
            let mut each = order.iter().map(|(at, way)| way.compare(&a[*at], &b[*at]));
            each.find(|own| own.is_ne())
                .unwrap_or(std::cmp::Ordering::Equal)
        };
        if !order.is_empty() && !self.rows.is_sorted_by(|a, b| compare(a, b).is_le()) {
            self.rows.sort_by(compare);
            self.keys.take();
        }
    }
}
