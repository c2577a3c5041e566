//! A SQLite file as a source with a convention of its own.

mod cell;
mod convention;
mod definition;
mod file;
mod work;

use std::path::Path;
use std::sync::OnceLock;

use planner_runtime::{Cx, Describe, Node, Plan, PlannerBuilder, Providers};
use ruleplan_sql::__private::sqlite::{self, Statement, quote};
use rules::catalog::{Relation, Table};

use super::no_table;
use crate::error::{Error, Result};
use crate::{Execution, Executor, Rows, ScanRequest, Source, Stream};
use convention::{FromSqlite, SqliteSort};
use definition::Definition;
use file::{ResultColumn, SqliteFile};

/// The tables and views of a SQLite file, which is opened read-only and must not change while it
/// is in use. The planner has SQLite run what is cheaper there and means exactly the same.
///
/// SQLite does not enforce types, so a table is read once when it is first used, to see which of
/// its columns SQLite would compare as SQL does.
pub struct SqliteSource {
    file: SqliteFile,
    tables: Vec<(String, OnceLock<Definition>)>,
}

impl SqliteSource {
    /// Reads the names of the file's tables, but no rows.
    pub fn open(path: &Path) -> Result<Self> {
        let file = SqliteFile::new(path)?;
        let names = file.with_connection(definition::table_names)?;
        let tables = names
            .into_iter()
            .map(|name| (name, OnceLock::new()))
            .collect();
        Ok(Self { file, tables })
    }

    fn definition(&self, name: &str) -> Result<&Definition> {
        let (_, known) = self
            .tables
            .iter()
            .find(|(known, _)| known == name)
            .ok_or_else(|| no_table(name))?;
        if let Some(definition) = known.get() {
            return Ok(definition);
        }
        let definition = Definition::read(&self.file, name)?;
        Ok(known.get_or_init(|| definition))
    }
}

impl Source for SqliteSource {
    fn names(&self) -> Vec<String> {
        self.tables.iter().map(|(name, _)| name.clone()).collect()
    }

    fn relation(&self, name: &str) -> Result<Relation> {
        Ok(Relation::Table(self.definition(name)?.table.clone()))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>> {
        self.read(&ScanRequest::all(table))
    }

    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>> {
        let table = &request.table;
        let columns = request
            .columns
            .iter()
            .map(|&position| &table.columns()[position]);
        let sql = select_from(table.name(), columns.clone().map(|column| &*column.name));
        let columns = columns.map(|column| ResultColumn {
            name: format!("{}.{}", table.name(), column.name),
            data_type: column.data_type,
        });
        self.file.query(sql, Vec::new(), columns.collect())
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
fn statement(cx: &Cx, converter: Node<'_, FromSqlite>) -> Option<Statement> {
    let mut plan: Plan = converter.input(0);
    let order = cx.get::<SqliteSort>(plan).map(|sort| sort.order.clone());
    while let Some(sort) = cx.get::<SqliteSort>(plan) {
        plan = sort.input(0);
    }
    sqlite::write(cx, plan, &order.unwrap_or_default())
}

fn describe(providers: &mut Providers) {
    providers.on::<Describe, FromSqlite>(|cx, converter, ask| match statement(cx, converter) {
        Some(statement) => format!("FromSqlite {}: {}", converter.file, statement.sql),
        None => ask.delegate(),
    });
}

fn run<'a>(execution: &Execution<'a>, converter: Node<'a, FromSqlite>) -> Result<Stream<'a>> {
    let cx = execution.cx();
    let statement = statement(cx, converter).ok_or(Error::Unsupported("FromSqlite"))?;
    let known = rules::columns(cx);
    let columns = statement.columns.iter().map(|&id| {
        let qualifier = known.qualifier(id).map(|table| format!("{table}."));
        ResultColumn {
            name: format!("{}{}", qualifier.unwrap_or_default(), known.name(id)),
            data_type: known.data_type(id),
        }
    });
    let rows = converter
        .file
        .query(statement.sql, statement.parameters, columns.collect())?;
    Ok(Stream::new(statement.columns.into_iter().collect(), rows))
}
