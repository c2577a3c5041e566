//! Where queries start: slices, iterators and the tables of a catalog.

use std::collections::HashMap;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use ruleplan_engine::{Rows, ScanRequest, Source, attach};
use rules::catalog::{Catalog, ColumnStatistics, Relation, Table, TableStatistics};
use rules::scalar::{Value, check};

use crate::{Error, Query, Record};

/// How many records of a slice its statistics are drawn from.
const SAMPLE: usize = 1024;

/// The records of a slice.
pub fn from<T: Record>(records: &[T]) -> Query<'_, T::Columns> {
    scan(records)
}

/// The records of an iterator. It is read to its end here, as the optimizer needs their number.
pub fn from_iter<'a, T: Record + 'a>(
    records: impl IntoIterator<Item = T>,
) -> Query<'a, T::Columns> {
    scan(records.into_iter().collect::<Rc<[T]>>())
}

/// The rows of a catalog's table `name` or `schema.name`, as `T`s. When the query is run, each field
/// needs a column of its name, whose type converts to the field's implicitly.
pub fn table<'a, T: Record>(catalog: &'a dyn Catalog, name: &str) -> Query<'a, T::Columns> {
    let name = name.to_owned();
    Query::new(move |to| {
        let found = catalog.relation(&name.split('.').collect::<Vec<_>>());
        let Some(Relation::Table(table)) = found.map_err(rules::BuildError::from)? else {
            return Err(Error::Mismatch(format!("there is no table named {name}")));
        };
        let columns = to.plans.scan_table(&table).fields()?;
        let mut wanted = Vec::new();
        for field in T::FIELDS {
            let unfit =
                |cause: String| Error::Mismatch(format!("{}.{} {cause}", T::NAME, field.name));
            let at = table.position(field.name);
            let at = at.ok_or_else(|| unfit(format!("is no column of {table}")))?;
            if let Some(reason) = &table.columns()[at].unsupported {
                return Err(unfit(reason.to_string()));
            }
            let column = check::coerce(columns[at].clone(), field.data_type);
            wanted.push(column.map_err(|cause| unfit(format!("does not fit {table}: {cause}")))?);
        }
        to.plans.project(wanted)?;
        Ok(())
    })
}

fn scan<'a, T: Record + 'a>(
    records: impl Deref<Target = [T]> + Clone + 'a,
) -> Query<'a, T::Columns> {
    Query::new(move |to| {
        let definition = T::FIELDS
            .iter()
            .fold(Table::builder(T::NAME), |table, field| {
                match field.is_nullable {
                    true => table.column(field.name, field.data_type),
                    false => table.required_column(field.name, field.data_type),
                }
            });
        let copy = Arc::new(Converted {
            rows: records.len(),
            columns: T::FIELDS.iter().map(|_| OnceLock::new()).collect(),
        });
        let table = attach(definition.statistics(statistics(&records)), copy.clone())?;
        to.plans.scan_table(&table);
        let records = records.clone();
        let load = move |field: usize| {
            copy.columns[field]
                .get_or_init(|| records.iter().map(|own| own.value(field)).collect());
        };
        to.slices.borrow_mut().push((table, Box::new(load)));
        Ok(())
    })
}

fn statistics<T: Record>(records: &[T]) -> TableStatistics {
    // A fixed stride could fall in step with a pattern in the records, so each draw has its own offset.
    let (rows, drawn) = (records.len(), records.len().min(SAMPLE));
    let draw = |at: usize| {
        let (start, end) = (at * rows / drawn, (at + 1) * rows / drawn);
        let scattered = (at as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        &records[start + scattered as usize % (end - start)]
    };
    let share = drawn.max(1) as f64 / rows.max(1) as f64;
    let column = |field: usize| {
        let mut counts = HashMap::<Value, f64>::new();
        for at in 0..drawn {
            *counts.entry(draw(at).value(field)).or_default() += 1.0;
        }
        let nulls = counts.remove(&Value::Null).unwrap_or(0.0);
        let seen_once = counts.values().filter(|count| **count == 1.0).count() as f64;
        let mut column = ColumnStatistics::default();
        // The more values were seen only once, the more were missed.
        let coverage = 1.0 - (1.0 - share) * seen_once / (drawn as f64 - nulls).max(1.0);
        column.distinct = Some(counts.len() as f64 / coverage);
        column.nulls = Some(nulls / share);
        (column.min, column.max) = (counts.keys().min().cloned(), counts.keys().max().cloned());
        column
    };
    TableStatistics::new(
        Some(rows as f64),
        (0..T::FIELDS.len()).map(column).collect(),
    )
}

/// A source cannot borrow, so it holds a copy of each field that is read.
struct Converted {
    rows: usize,
    columns: Vec<OnceLock<Arc<[Value]>>>,
}

impl Source for Converted {
    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn relation(&self, name: &str) -> Result<Relation, ruleplan_engine::Error> {
        Err(ruleplan_engine::Error::source_fault(format_args!(
            "there is no table {name}"
        )))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>, ruleplan_engine::Error> {
        self.read(&ScanRequest::all(table))
    }

    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>, ruleplan_engine::Error> {
        let columns = request
            .columns
            .iter()
            .map(|at| self.columns.get(*at)?.get().cloned());
        let columns: Vec<_> = columns.collect::<Option<_>>().ok_or_else(|| {
            ruleplan_engine::Error::source_fault("a slice is read by an operator that is no scan")
        })?;
        let row = move |at: usize| Ok(columns.iter().map(|own| own[at].clone()).collect());
        Ok(Box::new((0..self.rows).map(row)))
    }
}
