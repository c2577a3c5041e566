//! The trait behind every source of rows.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use planner_runtime::{Cancellation, PlannerBuilder};
use ruleplan_sql::generate::Dialect;
use rules::catalog::{Relation, Table, TableBuilder, TableStatistics};
use rules::scalar::{CompareOp, Conjuncts, Value};

use crate::error::{Error, Result};
use crate::{Executor, Row, Rows, measure};

/// Some tables and their rows: one schema of a [`Database`](crate::Database).
///
/// A source can stop at any of three levels:
/// 1. it [scans](Self::scan) whole tables;
/// 2. it [reads](Self::read) only the columns and rows that are wanted;
/// 3. it brings a convention, with [rules](Self::extend_planner) that push operators into it and a
///    [converter](Self::extend_executor) that runs them.
pub trait Source: Any + Send + Sync {
    /// The names of its tables and views. One like `audit.orders` is in a schema of its own.
    fn names(&self) -> Vec<String>;

    /// The definition behind one of its [names](Self::names). It is asked for on first use, and once
    /// more by a server that describes it.
    fn relation(&self, name: &str) -> Result<Relation>;

    /// Whether [`relation`](Self::relation) would give a view, if that is known at less cost.
    fn is_view(&self, _name: &str) -> Option<bool> {
        None
    }

    /// The identifiers that make up one of its [names](Self::names), or the name of one of its tables:
    /// the schema, if there is one, and then the rest. By default the first dot parts them.
    fn name_parts(&self, name: &str) -> Vec<String> {
        name.splitn(2, '.').map(str::to_owned).collect()
    }

    /// If the source is a database: the dialect for one statement that reads its tables there as
    /// they are read here.
    fn dialect(&self) -> Option<Box<dyn Dialect + '_>> {
        None
    }

    /// All rows of a table, with all columns, in the table's declared order.
    fn scan(&self, table: &Table) -> Result<Rows<'static>>;

    /// The requested columns of at least those rows that pass the request's filter.
    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>> {
        let (columns, table) = (request.columns.clone(), request.table.clone());
        Ok(Box::new(self.scan(&table)?.map(move |row| {
            let row = row?;
            check_width(&table, row.len())?;
            Ok(columns
                .iter()
                .map(|&position| row[position].clone())
                .collect())
        })))
    }

    /// The requested columns of at least those rows in which each column of `key` equals its value.
    /// A lookup join asks this for each left row. The default, `None`, has the join read the table
    /// once and index it in memory.
    fn look_up(
        &self,
        _request: &ScanRequest,
        _key: &[(usize, Value)],
    ) -> Result<Option<Rows<'static>>> {
        Ok(None)
    }

    /// A source that shows one state of this one's data. An execution asks for it once, reads
    /// through it, and drops it at its end. While it waits, it should watch `cancellation`.
    fn snapshot(&self, _cancellation: Option<&Cancellation>) -> Option<Arc<dyn Source>> {
        None
    }

    /// The source itself, if it takes writes.
    fn writable(&self) -> Option<&dyn WritableSource> {
        None
    }

    /// The file that holds the rows of a table. A materialized view is stale if its file is
    /// older than that of a table which it reads.
    fn file_of(&self, _table: &Table) -> Option<PathBuf> {
        None
    }

    /// Statistics for a table whose definition has no row count. By default they are measured
    /// from the columns that can be read.
    fn statistics(&self, table: &Table) -> TableStatistics {
        measure::leniently(table, &|request| self.read(request))
    }

    /// Whether [`analyze`](crate::Database::analyze) is to measure one of its [names](Self::names).
    /// An error says why that cannot be done, and becomes a warning.
    fn should_analyze(&self, _name: &str) -> Result<bool> {
        Ok(true)
    }

    /// Adds the rules and providers of the source's convention. It is called once for each type
    /// of source in a database.
    fn extend_planner(&self, planner: PlannerBuilder) -> PlannerBuilder {
        planner
    }

    /// Adds the operators that turn the source's convention into rows.
    fn extend_executor(&self, executor: Executor) -> Executor {
        executor
    }
}

/// A [`Source`] whose tables can be changed.
pub trait WritableSource {
    /// Makes all the changes of one statement, or else none. The table must then obey what it declares,
    /// as rules trust that.
    fn apply(&self, table: &Table, changes: Vec<Change>) -> Result<()>;
}

/// A row to remove, a row to add, or both. Each has all the table's columns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// It stands for any one row that is identical to it.
    pub old: Option<Row>,
    /// Its strings may be longer than their columns allow.
    pub new: Option<Row>,
}

impl Change {
    /// An insertion has no `old` row, and a deletion no `new` one.
    pub fn new(old: Option<Row>, new: Option<Row>) -> Self {
        Self { old, new }
    }
}

/// What a scan wants of a table. Columns are given by their positions in it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScanRequest {
    /// The table.
    pub table: Table,
    /// The columns to return, in this order.
    pub columns: Vec<usize>,
    /// Rows that fail this may be left out. The id of each column in it is its position.
    pub filter: Conjuncts,
    /// The index that the planner chose, which may be ignored.
    pub index: Option<Arc<str>>,
}

impl ScanRequest {
    /// A request for these columns of every row.
    pub fn new(table: &Table, columns: impl IntoIterator<Item = usize>) -> Self {
        let columns = columns.into_iter().collect();
        Self {
            table: table.clone(),
            columns,
            filter: Conjuncts::empty(),
            index: None,
        }
    }

    /// The columns that the filter equates with literals, as a key for [`Source::look_up`].
    pub fn fixed_values(&self) -> Vec<(usize, Value)> {
        let fixed = self.filter.iter().filter_map(|condition| {
            let (op, a, b) = condition.as_comparison()?;
            let mut sides = [(a, b), (b, a)].into_iter().filter(|_| op == CompareOp::Eq);
            sides.find_map(|(a, b)| Some((a.as_column()?.index(), b.as_literal()?.clone())))
        });
        fixed.collect()
    }

    /// A request for the whole table.
    pub fn all(table: &Table) -> Self {
        Self::new(table, 0..table.columns().len())
    }
}

/// The source of a table, if it is an `S`. A convention's rules find their own tables by this.
pub fn source_of<S: Source>(table: &Table) -> Option<&S> {
    let source: &dyn Any = &**attached_source(table).ok()?;
    source.downcast_ref()
}

/// A table whose rows come from `source`, for a catalog that is not a [`Database`](crate::Database).
pub fn attach(table: TableBuilder, source: Arc<dyn Source>) -> Result<Table> {
    Ok(table.source(source).build()?)
}

/// The source that a table was [attached](attach) to, as each table of a [`Database`](crate::Database) is.
pub fn attached_source(table: &Table) -> Result<&Arc<dyn Source>> {
    let source = table.source::<Arc<dyn Source>>();
    source.ok_or_else(|| Error::source_fault(format_args!("table {table} has no source of rows")))
}

pub(crate) fn check_width(table: &Table, values: usize) -> Result<()> {
    match table.columns().len() {
        columns if columns == values => Ok(()),
        columns => Err(Error::source_fault(format_args!(
            "table {table} has {columns} columns, but a row has {values} values"
        ))),
    }
}
