//! Tiny tables whose rows can be swapped under a plan.

use std::sync::{Arc, Mutex, PoisonError};

use fastrand::Rng;
use ruleplan_engine::{Error, Row, Rows, Source};
use rules::algebra::Direction;
use rules::catalog::{
    ColumnStatistics, Partitioning, Relation, Table, TableBuilder, TableColumn, TableStatistics,
};
use rules::scalar::{DataType, Value};

use crate::domain;

const MAX_ROWS: usize = 5;

/// The rows of each table.
pub(crate) type Data = Vec<Vec<Row>>;

/// Tables with each kind of constraint that rules rely on, one with none, and one with values that
/// are equal but not identical.
pub(crate) fn standard_tables() -> Vec<TableBuilder> {
    use DataType::{BigInt, Boolean, Date, Double, Integer, SmallInt};
    let (up, down) = (Direction::ASCENDING, Direction::DESCENDING);
    let integers = |name, columns: &[&str]| {
        columns.iter().fold(Table::builder(name), |table, name| {
            table.column(name, Integer)
        })
    };
    vec![
        integers("heap", &["a", "b"])
            .column("s", DataType::Text(Some(3)))
            .column("ratio", Double)
            .column("day", Date),
        integers("parent", &["id", "code"])
            .column("name", DataType::TEXT)
            .column("flag", Boolean)
            .primary_key([0])
            .unique([1])
            .order([(0, up)])
            .index("by_code", [(1, up)])
            .partitioning(Partitioning::Hash(vec![0])),
        Table::builder("child")
            .required_column("parent_id", Integer)
            .column("parent_code", Integer)
            .column("id", Integer)
            .column("amount", DataType::decimal(6, 2))
            .column("sold", DataType::Timestamp)
            .primary_key([2])
            .foreign_key([0], "parent", [0])
            .foreign_key([1], "parent", [1])
            .index("by_parent", [(0, up), (2, down)])
            .partitioning(Partitioning::Hash(vec![0])),
        integers("pair", &["x", "y"])
            .column("big", BigInt)
            .required_column("small", SmallInt)
            .primary_key([0, 1])
            .order([(0, down), (1, up)])
            .index("by_big", [(2, down)])
            .partitioning(Partitioning::Broadcast),
        Table::builder("measure")
            .column("rate", DataType::DECIMAL)
            .column("n", Integer)
            .column("span", DataType::Interval)
            .column("tilt", Double)
            .index("by_rate", [(0, up)]),
    ]
}

/// Figures that have nothing to do with the rows. Several rules fire only where they look promising.
fn random_statistics(table: &Table, rng: &mut Rng) -> TableStatistics {
    let rows = f64::from(rng.u32(1..10)).powi(rng.i32(1..7));
    let column = |column: &TableColumn| {
        let mut statistics = ColumnStatistics::default();
        statistics.distinct = (rng.u8(..4) > 0).then(|| rows.powf(rng.f64()).ceil());
        statistics.nulls = (column.nullable && rng.u8(..4) == 0).then(|| rows * rng.f64());
        statistics
    };
    TableStatistics::new(Some(rows), table.columns().iter().map(column).collect())
}

#[derive(Default)]
struct Store {
    tables: Vec<Table>,
    data: Mutex<Data>,
}

impl Store {
    fn position(&self, name: &str) -> Result<usize, Error> {
        let position = self.tables.iter().position(|table| table.name() == name);
        position.ok_or_else(|| Error::source_fault(format_args!("there is no table {name}")))
    }
}

impl Source for Store {
    fn names(&self) -> Vec<String> {
        self.tables
            .iter()
            .map(|table| table.name().to_owned())
            .collect()
    }

    fn relation(&self, name: &str) -> Result<Relation, Error> {
        Ok(Relation::Table(self.tables[self.position(name)?].clone()))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>, Error> {
        let data = self.data.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Box::new(
            data[self.position(table.name())?]
                .clone()
                .into_iter()
                .map(Ok),
        ))
    }
}

pub(crate) struct Database {
    store: Arc<Store>,
    /// Their statistics are random, so that searches differ.
    pub tables: Vec<Table>,
}

impl Database {
    pub fn new(tables: &[Table], rng: &mut Rng) -> Self {
        let store = Arc::new(Store {
            tables: tables.to_vec(),
            data: Mutex::default(),
        });
        let attached = |table: &Table| {
            let sized = table.to_builder().statistics(random_statistics(table, rng));
            ruleplan_engine::attach(sized, store.clone()).expect("the table was built before")
        };
        let tables = tables.iter().map(attached).collect();
        Self { store, tables }
    }

    /// Makes scans read `data`.
    pub fn load(&self, data: &Data) {
        self.store
            .data
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone_from(data);
    }

    /// Rows that obey every constraint.
    pub fn random_data(&self, rng: &mut Rng) -> Data {
        let mut data = vec![Vec::new(); self.tables.len()];
        for (at, table) in self.tables.iter().enumerate() {
            let wanted = if rng.u8(..10) == 0 {
                0
            } else {
                rng.usize(1..=MAX_ROWS)
            };
            for _ in 0..4 * wanted {
                let row = self.random_row(at, &data, rng);
                if data[at].len() < wanted && self.admits(table, &row, &data[at], &data) {
                    data[at].push(row);
                }
            }
            data[at].sort_by(|a, b| {
                let keys = table.order().iter();
                let mut orderings = keys.map(|&(at, direction)| direction.compare(&a[at], &b[at]));
                orderings
                    .find(|ordering| ordering.is_ne())
                    .unwrap_or(std::cmp::Ordering::Equal)
            });
        }
        data
    }

    /// `data` without one row, and without the rows that then refer to nothing.
    pub fn without_row(&self, data: &Data, table: usize, row: usize) -> Data {
        let mut data = data.clone();
        data[table].remove(row);
        for (at, table) in self.tables.iter().enumerate() {
            let kept = data[at]
                .iter()
                .filter(|row| self.admits(table, row, &[], &data));
            data[at] = kept.cloned().collect();
        }
        data
    }

    fn random_row(&self, at: usize, data: &Data, rng: &mut Rng) -> Row {
        let table = &self.tables[at];
        let columns = table.columns().iter();
        let mut row: Row = columns
            .map(|column| domain::random(column.data_type, column.nullable, rng))
            .collect();
        // Whole rows rarely repeat by chance.
        if let Some(earlier) = rng.choice(&data[at]).filter(|_| rng.u8(..4) == 0) {
            row.clone_from(earlier);
        }
        row
    }

    fn admits(&self, table: &Table, row: &Row, others: &[Row], data: &Data) -> bool {
        let key_of = |row: &Row, positions: &[usize]| -> Option<Vec<Value>> {
            positions
                .iter()
                .map(|&at| Some(row[at].clone()).filter(|value| !value.is_null()))
                .collect()
        };
        let occurs = |key: &Vec<Value>, rows: &[Row], positions| {
            rows.iter()
                .any(|other| key_of(other, positions).as_ref() == Some(key))
        };
        let mut cells = row.iter().zip(table.columns());
        cells.all(|(value, column)| column.nullable || !value.is_null())
            && table
                .keys()
                .iter()
                .all(|unique| key_of(row, unique).is_none_or(|key| !occurs(&key, others, unique)))
            && table.foreign_keys().iter().all(|foreign| {
                let parents = self
                    .store
                    .position(&foreign.table)
                    .map_or(&[][..], |at| &data[at]);
                key_of(row, &foreign.columns)
                    .is_none_or(|key| occurs(&key, parents, &foreign.referenced))
            })
    }
}
