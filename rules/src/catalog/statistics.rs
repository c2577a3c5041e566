//! What is known of the data in a table.

use super::{CommonValues, Histogram, Sample};
use crate::scalar::Value;

/// The statistics of a table. They are estimates: no rewrite's result may depend on them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TableStatistics {
    /// The number of rows.
    pub rows: Option<f64>,
    /// The statistics of the columns, by position. Those at the end may be left out.
    pub columns: Vec<ColumnStatistics>,
    /// Some of its rows.
    pub sample: Option<Sample>,
}

impl TableStatistics {
    /// Statistics from their parts.
    pub fn new(rows: Option<f64>, columns: Vec<ColumnStatistics>) -> Self {
        Self {
            rows,
            columns,
            sample: None,
        }
    }

    /// The statistics of the column at `position`, which are empty if nothing is known.
    pub fn column(&self, position: usize) -> &ColumnStatistics {
        static UNKNOWN: ColumnStatistics = ColumnStatistics {
            distinct: None,
            nulls: None,
            min: None,
            max: None,
            common: None,
            histogram: None,
        };
        self.columns.get(position).unwrap_or(&UNKNOWN)
    }
}

/// The statistics of a column. Start from the default, and set what is known.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ColumnStatistics {
    /// The number of different values, not counting NULL.
    pub distinct: Option<f64>,
    /// The number of rows in which it is NULL.
    pub nulls: Option<f64>,
    /// The least value, of the column's type.
    pub min: Option<Value>,
    /// The greatest value, of the column's type.
    pub max: Option<Value>,
    /// Its most frequent values.
    pub common: Option<CommonValues>,
    /// How the other values are spread.
    pub histogram: Option<Histogram>,
}
