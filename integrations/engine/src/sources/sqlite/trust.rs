//! Which columns SQLite may look at, given that any of them can hold anything.
//!
//! A column is regular if SQLite compares its cells as SQL compares their values. For a large table
//! it takes a scan to find that out. So it is found out only for an operator that works on a good
//! part of the table anyway, and never for a lookup by key.

use rules::ColumnSet;
use rules::scalar::{AggregateCall, AggregateFunction, CompareOp, DataType, Expr, ExprKind, Value};

use super::SqliteSource;
use super::column::Seen;
use super::definition::Definition;
use crate::pushdown::StoredColumn;
use crate::source_of;

/// An operator pays for a scan if its input has this share of the table's rows.
const SHARE_WORTH_A_SCAN: f64 = 0.01;

/// The columns of a statement's tables. Any others are computed from regular ones.
pub(super) struct StoredColumns<'a>(pub &'a [StoredColumn]);

impl StoredColumns<'_> {
    fn find(&self, expr: &Expr) -> Option<&StoredColumn> {
        let id = expr.as_column()?;
        self.0.iter().find(|column| column.id == id)
    }

    /// Whether an operator with so many `rows` of input may look at the columns.
    pub fn are_regular(&self, columns: &ColumnSet, rows: f64) -> bool {
        let mut wanted = self.0.iter().filter(|column| columns.contains(column.id));
        wanted.all(|column| {
            let known = column
                .definition()
                .and_then(|table| table.is_regular(column.position));
            known.unwrap_or_else(|| column.survey(rows).is_some())
        })
    }

    /// Whether SQLite finds the same rows to pass a condition.
    pub fn can_test(&self, condition: &Expr, rows: f64) -> bool {
        let is_match = match (condition.kind(), condition.inputs()) {
            (ExprKind::Compare(CompareOp::Eq), [a, b]) => self.matches(a, b) || self.matches(b, a),
            (ExprKind::InList, [arg, items @ ..]) => {
                items.iter().all(|item| self.matches(arg, item))
            }
            _ => false,
        };
        is_match || self.are_regular(condition.columns(), rows)
    }

    /// Whether the cells that equal `value` are the right ones, whatever else `column` holds.
    /// SQLite stores an integer or a string in one way only, and what is irregular equals neither.
    fn matches(&self, column: &Expr, value: &Expr) -> bool {
        let Some(stored) = self.find(column) else {
            return false;
        };
        let Some(table) = stored.definition().filter(|table| !table.is_view) else {
            return false;
        };
        let column = &table.columns[stored.position];
        match (column.declared, value.as_literal()) {
            (Some(DataType::BigInt), _) => {
                value.data_type().is_integer() && self.are_regular(value.columns(), 0.0)
            }
            // A blob reads as `\x..`, and a number as its digits.
            (Some(DataType::TEXT), Some(Value::Text(text))) => {
                !text.starts_with("\\x")
                    && (column.has_text_affinity() || text.trim().parse::<f64>().is_err())
            }
            _ => false,
        }
    }

    /// SQLite fails where a sum needs more than 64 bits, which one of 32-bit values never does.
    pub fn cannot_overflow(&self, call: &AggregateCall, rows: f64) -> bool {
        match (&call.function, &call.args[..]) {
            (AggregateFunction::Sum, [arg]) if arg.data_type() == DataType::BigInt => {
                let seen = self.find(arg).and_then(|column| column.survey(rows));
                seen.is_some_and(|seen| !seen.wide_integer)
            }
            _ => true,
        }
    }
}

impl StoredColumn {
    fn definition(&self) -> Option<&Definition> {
        let source = source_of::<SqliteSource>(&self.table)?;
        source.definition(self.table.name()).ok()
    }

    /// Its cells' kinds, if it is regular and they are known or worth a scan.
    fn survey(&self, rows: f64) -> Option<Seen> {
        let (source, definition) = (source_of::<SqliteSource>(&self.table)?, self.definition()?);
        let is_worth = definition.columns[self.position].seen.is_whole
            || rows >= SHARE_WORTH_A_SCAN * self.table.statistics().rows?;
        is_worth.then(|| definition.survey(&source.file, self.position))?
    }
}
