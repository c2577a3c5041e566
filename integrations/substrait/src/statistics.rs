//! How many rows a relation has, by a catalog or by the plan's hints.

use rules::catalog::{Catalog, Relation, StatisticsFile, Table, TableStatistics};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::message::{Message, Value};

/// For a relation of unknown size: large, so that those known to be small are joined first.
pub(crate) const UNKNOWN_ROWS: f64 = 1e6;

/// What a catalog knows of the tables of one plan.
pub(crate) struct Statistics<'a> {
    catalog: Option<&'a dyn Catalog>,
    /// By a read's `named_table` and `base_schema`.
    found: FxHashMap<(Message, Option<Message>), Option<TableStatistics>>,
    /// The tables that the catalog lacks.
    pub(crate) missing: Vec<String>,
}

impl<'a> Statistics<'a> {
    pub(crate) fn new(catalog: Option<&'a dyn Catalog>) -> Self {
        Self {
            catalog,
            found: FxHashMap::default(),
            missing: Vec::new(),
        }
    }

    /// The statistics for the columns of `table`, which describes `read`, if its rows are known.
    pub(crate) fn of(&mut self, read: &Message, table: &Table) -> Result<Option<TableStatistics>> {
        let (Some(catalog), Some(named)) = (self.catalog, read.message("named_table")) else {
            return Ok(None);
        };
        let key = (named.clone(), read.message("base_schema").cloned());
        if !self.found.contains_key(&key) {
            let names = Vec::from_iter(named.list("names").iter().filter_map(Value::as_text));
            let stored = find(catalog, &names)?;
            if stored.is_none() {
                self.missing.push(names.join("."));
            }
            let statistics = stored
                .map(|stored| translated(&stored, table))
                .transpose()?;
            self.found
                .insert(key.clone(), statistics.filter(|known| known.rows.is_some()));
        }
        Ok(self.found[&key].clone())
    }
}

/// The table with the last two parts of a name, or else with the last.
fn find(catalog: &dyn Catalog, names: &[&str]) -> Result<Option<Table>> {
    for parts in (1..=names.len().min(2)).rev() {
        if let Some(Relation::Table(table)) = catalog.relation(&names[names.len() - parts..])? {
            return Ok(Some(table));
        }
    }
    Ok(None)
}

/// The statistics of `stored` for the columns of `table`, which may differ in order, letter case and
/// type. A key only tells how many values there are, since the host may not enforce it.
fn translated(stored: &Table, table: &Table) -> Result<TableStatistics> {
    let mut known = stored.statistics().clone();
    known
        .columns
        .resize(stored.columns().len(), Default::default());
    for key in stored.keys() {
        if let [position] = key[..] {
            let distinct = &mut known.columns[position].distinct;
            *distinct = distinct.or(known.rows);
        }
    }
    let mut file = StatisticsFile::default();
    file.insert(stored, &known);
    let renamed = table
        .columns()
        .iter()
        .fold(Table::builder(stored.name()), |all, column| {
            all.column(&column.name, column.data_type)
        });
    Ok(file.for_table(&renamed.build()?))
}

/// The rows that a relation's hint states. Zero is what an absent count reads as.
pub(crate) fn hinted_rows(body: &Message) -> Option<f64> {
    match body.at(&["common", "hint", "stats"])?.get("row_count")? {
        Value::Float(bits) => {
            Some(f64::from_bits(*bits)).filter(|rows| *rows > 0.0 && rows.is_finite())
        }
        _ => None,
    }
}

/// The rows of a relation that is kept as it is, given those of its inputs.
pub(crate) fn kept_rows(kind: &str, body: &Message, inputs: &[Option<f64>]) -> Option<f64> {
    let has_no_key = |grouping: &Message| grouping.has_only(&[]);
    let each = || inputs.iter().copied().collect::<Option<Vec<_>>>();
    let largest = || each()?.into_iter().reduce(f64::max);
    hinted_rows(body).or_else(|| match kind {
        "read" => {
            let table = body.message("virtual_table")?;
            Some(
                table
                    .list("expressions")
                    .len()
                    .max(table.list("values").len()) as f64,
            )
        }
        "fetch" | "top_n" => fetched(body).into_iter().chain(largest()).reduce(f64::min),
        "aggregate" if body.messages("groupings").all(has_no_key) => Some(1.0),
        "set" => Some(each()?.into_iter().sum()),
        "cross" => Some(each()?.into_iter().product::<f64>().min(f64::MAX)),
        _ if kind.starts_with("extension") || kind == "expand" => None,
        _ => largest(),
    })
}

/// The most rows that a fetch keeps.
fn fetched(body: &Message) -> Option<f64> {
    let count = match body.get("count_expr").or(body.get("count"))? {
        Value::Message(expression) => crate::literal::constant(expression)?.1.as_int(),
        count => count.as_int(),
    };
    count.filter(|count| *count >= 0).map(|count| count as f64)
}
