//! The `stats.json` format.

mod packed;

use std::collections::BTreeMap;
use std::fmt::Arguments;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value as Json};

use super::{CatalogError, ColumnStatistics, Table, TableStatistics};
use crate::scalar::{DataType, Value};
use packed::{Damage, Packed, StoredSample};

/// The version that is written, and the latest that is read. A file that states none has version 1.
const VERSION: u64 = 2;

/// The statistics of some tables, by name, as in a `stats.json`. Anything may be missing.
///
/// ```
/// use rules::catalog::{StatisticsFile, Table};
/// use rules::scalar::DataType;
///
/// let json = r#"{"tables": {"users": {"rows": 3, "columns": {"age": {"max": 70}}}}}"#;
/// let users = Table::builder("users").column("age", DataType::Integer).build()?;
/// let statistics = StatisticsFile::parse(json)?.for_table(&users);
/// assert_eq!(statistics.column(0).max, Some(70.into()));
/// # Ok::<(), rules::catalog::CatalogError>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(expecting = "an object with `tables`")]
pub struct StatisticsFile {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u64>,
    #[serde(default)]
    tables: BTreeMap<String, StoredTable>,
    #[serde(flatten, skip_serializing)]
    unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(expecting = "an object with `rows` and `columns`")]
struct StoredTable {
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<Count>,
    #[serde(default)]
    columns: BTreeMap<String, StoredColumn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sample: Option<StoredSample>,
    #[serde(flatten, skip_serializing)]
    unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(expecting = "an object with `distinct`, `nulls`, `min` and `max`")]
struct StoredColumn {
    #[serde(skip_serializing_if = "Option::is_none")]
    distinct: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nulls: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    common: Option<Packed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    histogram: Option<Packed>,
    #[serde(flatten, skip_serializing)]
    unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "u64")]
struct Count(f64);

impl TryFrom<f64> for Count {
    type Error = String;

    fn try_from(count: f64) -> Result<Self, String> {
        if count >= 0.0 {
            Ok(Self(count))
        } else {
            Err(format!("the count {count} is negative"))
        }
    }
}

impl From<Count> for u64 {
    fn from(count: Count) -> Self {
        count.0.round() as Self
    }
}

impl StatisticsFile {
    /// Reads the JSON text. An error has the line and the column, or names a version that is too new.
    pub fn parse(json: &str) -> Result<Self, CatalogError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u64>,
        }
        let parsed = serde_json::from_str::<Self>(json);
        // A later version may have any shape.
        let version = match &parsed {
            Ok(file) => file.version,
            Err(_) => serde_json::from_str::<Versioned>(json)
                .ok()
                .and_then(|file| file.version),
        };
        match version {
            Some(version) if version > VERSION => Err(CatalogError::new(format!(
                "the statistics have version {version}, and this release reads up to version {VERSION}"
            ))),
            _ => parsed.map_err(CatalogError::new),
        }
    }

    /// The JSON text, with tables and columns in alphabetical order.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("maps with string keys are JSON") + "\n"
    }

    /// Whether there is an entry for the table.
    pub fn has_table(&self, name: &str) -> bool {
        named(&self.tables, name).is_some()
    }

    /// The names of the tables that have entries.
    pub fn table_names(&self) -> impl Iterator<Item = &str> {
        self.tables.keys().map(String::as_str)
    }

    /// A message for each key that the format does not have, and that is therefore ignored.
    pub fn unknown_keys(&self) -> Vec<String> {
        let mut messages = Vec::new();
        let mut report = |unknown: &BTreeMap<String, _>, place: Arguments<'_>, known: &str| {
            let message = |key| format!("the key `{key}` {place} is ignored; expected {known}");
            messages.extend(unknown.keys().map(message));
        };
        report(&self.unknown, format_args!("at the top"), "`tables`");
        for (name, table) in &self.tables {
            let known = "`rows` or `columns`";
            report(&table.unknown, format_args!("of table {name}"), known);
            for (column, stored) in &table.columns {
                let known = "`distinct`, `nulls`, `min` or `max`";
                report(
                    &stored.unknown,
                    format_args!("of column {name}.{column}"),
                    known,
                );
            }
        }
        messages
    }

    /// The names in the table's entry that none of its columns has.
    pub fn unknown_columns<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = &'a str> {
        let stored = named(&self.tables, table.name());
        let names = stored.into_iter().flat_map(|stored| stored.columns.keys());
        names
            .map(String::as_str)
            .filter(|name| table.position(name).is_none())
    }

    /// What is known of the table. Values that are not of their column's type are left out, and so
    /// are damaged parts, which [`read_table`](Self::read_table) reports.
    pub fn for_table(&self, table: &Table) -> TableStatistics {
        self.unpack(table, &mut |_, _| {})
    }

    /// Like [`for_table`](Self::for_table), but fails on a damaged part.
    pub fn read_table(&self, table: &Table) -> Result<TableStatistics, CatalogError> {
        let mut fault = None;
        let statistics = self.unpack(table, &mut |part, damage| {
            fault.get_or_insert_with(|| format!("{part} is damaged: {damage}"));
        });
        fault.map_or(Ok(statistics), |fault| Err(CatalogError::new(fault)))
    }

    fn unpack(
        &self,
        table: &Table,
        report: &mut dyn FnMut(Arguments<'_>, Damage),
    ) -> TableStatistics {
        let Some(stored) = named(&self.tables, table.name()) else {
            return TableStatistics::default();
        };
        let columns = table.columns().iter().map(|column| {
            let (name, data_type) = (&column.name, column.data_type);
            let Some(stored) = named(&stored.columns, name) else {
                return ColumnStatistics::default();
            };
            let bound = |json: &Option<Json>| read_bound(json.as_ref()?, data_type);
            let mut damaged =
                |part, damage| report(format_args!("`{part}` of column {table}.{name}"), damage);
            ColumnStatistics {
                distinct: stored.distinct.map(|count| count.0),
                nulls: stored.nulls.map(|count| count.0),
                min: bound(&stored.min),
                max: bound(&stored.max),
                common: stored.common.as_ref().and_then(|packed| {
                    packed
                        .common_values(data_type)
                        .map_err(|damage| damaged("common", damage))
                        .ok()?
                }),
                histogram: stored.histogram.as_ref().and_then(|packed| {
                    packed
                        .histogram(data_type)
                        .map_err(|damage| damaged("histogram", damage))
                        .ok()?
                }),
            }
        });
        let mut statistics =
            TableStatistics::new(stored.rows.map(|count| count.0), columns.collect());
        statistics.sample = stored.sample.as_ref().and_then(|sample| {
            sample
                .read(table)
                .map_err(|damage| report(format_args!("`sample` of table {table}"), damage))
                .ok()?
        });
        statistics
    }

    /// Records the statistics of a table, in place of any that it had.
    pub fn insert(&mut self, table: &Table, statistics: &TableStatistics) {
        let columns = table
            .columns()
            .iter()
            .zip(&statistics.columns)
            .map(|(column, known)| {
                let stored = StoredColumn {
                    distinct: known.distinct.map(Count),
                    nulls: known.nulls.map(Count),
                    min: known.min.as_ref().map(write_bound),
                    max: known.max.as_ref().map(write_bound),
                    common: known.common.as_ref().map(Packed::of_common_values),
                    histogram: known.histogram.as_ref().map(Packed::of_histogram),
                    unknown: BTreeMap::new(),
                };
                (column.name.to_string(), stored)
            });
        let stored = StoredTable {
            rows: statistics.rows.map(Count),
            columns: columns.collect(),
            sample: statistics
                .sample
                .as_ref()
                .map(|sample| StoredSample::new(table, sample)),
            unknown: BTreeMap::new(),
        };
        self.version = Some(VERSION);
        self.tables.insert(table.name().to_owned(), stored);
    }
}

fn named<'a, T>(entries: &'a BTreeMap<String, T>, name: &str) -> Option<&'a T> {
    let in_other_case = || {
        entries
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
    };
    entries.get(name).or_else(|| Some(in_other_case()?.1))
}

fn read_bound(json: &Json, data_type: DataType) -> Option<Value> {
    match json {
        Json::String(text) => Value::parse(text, data_type).ok(),
        Json::Number(_) | Json::Bool(_) => Value::parse(&json.to_string(), data_type).ok(),
        _ => None,
    }
}

fn write_bound(value: &Value) -> Json {
    let text = value.to_string();
    match text.parse::<Number>() {
        Ok(number) if value.data_type().is_numeric() => Json::Number(number),
        _ => Json::String(text),
    }
}
