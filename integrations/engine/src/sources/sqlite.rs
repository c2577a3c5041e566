//! A SQLite file as a source with a convention of its own.

mod cell;
mod column;
mod connection;
mod convention;
mod definition;
mod file;
mod interrupt;
mod size;
mod trust;
mod work;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use planner_runtime::{Cx, Describe, Node, PlannerBuilder, Providers};
use ruleplan_sql::__private::sqlite::{Stored, quote};
use ruleplan_sql::generate::{SqlWriter, Sqlite, Statement, Written};
use rules::__private::NameIndex;
use rules::catalog::{Relation, Table, TableStatistics};
use rules::scalar::{DataType, Value};

use super::no_table;
use crate::error::{Error, Result};
use crate::{Execution, Executor, Rows, ScanRequest, Source, Stream, measure};
use convention::{FromSqlite, SqliteSort};
use definition::{Definition, Listed};
use file::{ResultColumn, SqliteFile};

/// The tables and views of a SQLite file, which is opened read-only and must not change while it
/// is in use. The planner has SQLite run what is cheaper there and means exactly the same.
///
/// SQLite does not enforce types, so the planner looks at a column's cells before it has SQLite
/// compare them. Of a large table, a lookup by key reads only the first rows besides.
pub struct SqliteSource {
    file: SqliteFile,
    names: NameIndex,
    tables: Vec<(Listed, OnceLock<Definition>)>,
}

impl SqliteSource {
    /// Reads the names of the file's tables, but no rows.
    pub fn open(path: &Path) -> Result<Self> {
        let file = SqliteFile::new(path)?;
        let listed = file.with_connection(definition::list)?;
        let names = listed.iter().map(|table| table.name.clone()).collect();
        let tables = listed.into_iter().map(|table| (table, OnceLock::new()));
        Ok(Self {
            file,
            names,
            tables: tables.collect(),
        })
    }

    fn find(&self, name: &str) -> Result<&(Listed, OnceLock<Definition>)> {
        Ok(&self.tables[self.names.exact(name).ok_or_else(|| no_table(name))?])
    }

    fn definition(&self, name: &str) -> Result<&Definition> {
        let (listed, known) = self.find(name)?;
        if let Some(definition) = known.get() {
            return Ok(definition);
        }
        let definition = Definition::read(&self.file, listed)?;
        Ok(known.get_or_init(|| definition))
    }

    /// Whether SQLite finds the right rows by an integer in this column. It stores an integer in
    /// one way only, whatever else the column holds.
    fn is_searchable(&self, table: &Table, position: usize) -> bool {
        self.definition(table.name()).is_ok_and(|definition| {
            !definition.is_view && definition.columns[position].declared == Some(DataType::BigInt)
        })
    }

    /// `ending` follows the table in the statement.
    fn select(
        &self,
        request: &ScanRequest,
        ending: &str,
        parameters: Vec<Stored>,
    ) -> Result<Rows<'static>> {
        let table = &request.table;
        let columns = request
            .columns
            .iter()
            .map(|&position| &table.columns()[position]);
        let sql = select_from(table.name(), columns.clone().map(|column| &*column.name)) + ending;
        let columns = columns.map(|column| ResultColumn {
            name: format!("{}.{}", table.name(), column.name),
            data_type: column.data_type,
        });
        self.file.query(sql, parameters, columns.collect(), None)
    }
}

impl Source for SqliteSource {
    fn names(&self) -> Vec<String> {
        self.names.names().to_vec()
    }

    fn relation(&self, name: &str) -> Result<Relation> {
        Ok(Relation::Table(self.definition(name)?.table.clone()))
    }

    fn name_parts(&self, name: &str) -> Vec<String> {
        vec![name.to_owned()]
    }

    fn file_of(&self, _table: &Table) -> Option<PathBuf> {
        Some(self.file.path().to_owned())
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>> {
        self.read(&ScanRequest::all(table))
    }

    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>> {
        self.select(request, "", Vec::new())
    }

    fn look_up(
        &self,
        request: &ScanRequest,
        key: &[(usize, Value)],
    ) -> Result<Option<Rows<'static>>> {
        let (mut conditions, mut parameters) = (Vec::new(), Vec::new());
        for (position, value) in key {
            let (Value::Int(value), true) = (value, self.is_searchable(&request.table, *position))
            else {
                return Ok(None);
            };
            conditions.push(format!(
                "t.{} = ?",
                quote(&request.table.columns()[*position].name)
            ));
            parameters.push(Stored::Integer(*value));
        }
        let ending = format!(" WHERE {}", conditions.join(" AND "));
        self.select(request, &ending, parameters).map(Some)
    }

    fn statistics(&self, table: &Table) -> TableStatistics {
        let of_first = |rows: Option<usize>| {
            let limit = rows.map_or(String::new(), |rows| format!(" LIMIT {rows}"));
            measure::leniently(table, &|request| self.select(request, &limit, Vec::new()))
        };
        let definition = self.definition(table.name()).ok();
        let Some(size) = definition.and_then(|definition| definition.size.as_ref()) else {
            return of_first(None);
        };
        let [half, whole] = [2, 1].map(|part| of_first(Some(size.sample.rows.div_ceil(part))));
        let mut statistics = measure::extrapolate(&half, &whole, size.rows);
        size.refine(table, &mut statistics);
        statistics
    }

    fn should_analyze(&self, name: &str) -> Result<bool> {
        let is_virtual = |owner: &str| self.find(owner).is_ok_and(|(owner, _)| owner.is_virtual);
        if name
            .rsplit_once('_')
            .is_some_and(|(owner, _)| is_virtual(owner))
            && self
                .file
                .about(name, |connection| definition::is_shadow(connection, name))?
        {
            return Ok(false);
        }
        self.definition(name).map(|_| true)
    }

    fn extend_planner(&self, planner: PlannerBuilder) -> PlannerBuilder {
        let planner = planner.program(|program| program.searching(&convention::RULES));
        planner
            .provider(convention::providers)
            .provider(work::providers)
            .provider(describe)
    }

    fn extend_executor(&self, executor: Executor) -> Executor {
        executor.with_operator::<FromSqlite>(run)
    }
}

fn select_from<'n>(table: &str, columns: impl Iterator<Item = &'n str>) -> String {
    let columns: Vec<_> = columns.map(|name| format!("t.{}", quote(name))).collect();
    let items = if columns.is_empty() {
        "1".to_owned()
    } else {
        columns.join(", ")
    };
    format!("SELECT {items} FROM {} AS t", quote(table))
}

/// The one statement for all that is below a converter.
fn statement(cx: &Cx, converter: Node<'_, FromSqlite>) -> Written<Statement> {
    let plan = converter.input(0);
    let order = cx.get::<SqliteSort>(plan).map(|sort| sort.order.clone());
    let name = |table: &Table| Ok(quote(table.name()));
    let writer = SqlWriter::new(cx, &Sqlite).with_table_names(&name);
    writer
        .binding_values()
        .rows(plan, &[], &order.unwrap_or_default())
}

fn describe(providers: &mut Providers) {
    providers.on::<Describe, FromSqlite>(|cx, converter, ask| match statement(cx, converter) {
        Ok(statement) => format!("FromSqlite {}: {}", converter.file, statement.sql),
        Err(_) => ask.delegate(),
    });
}

fn run<'a>(execution: &Execution<'a>, converter: Node<'a, FromSqlite>) -> Result<Stream<'a>> {
    let cx = execution.cx();
    let statement = statement(cx, converter).map_err(Error::source_fault)?;
    let values: Option<_> = statement.values.iter().map(Stored::of).collect();
    let values = values.ok_or(Error::Unsupported("FromSqlite"))?;
    let known = rules::columns(cx);
    let columns = statement.columns.iter().map(|&id| {
        let qualifier = known.qualifier(id).map(|table| format!("{table}."));
        ResultColumn {
            name: format!("{}{}", qualifier.unwrap_or_default(), known.name(id)),
            data_type: known.data_type(id),
        }
    });
    let rows = converter.file.query(
        statement.sql,
        values,
        columns.collect(),
        execution.cancellation(),
    )?;
    Ok(Stream::new(statement.columns.into_iter().collect(), rows))
}
