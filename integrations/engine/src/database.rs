//! A catalog over sources of rows.

mod analyze;
mod open;

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use planner_runtime::PlannerBuilder;
use rules::__private::find_named;
use rules::catalog::{Catalog, CatalogError, Relation, StatisticsFile, Table, View};
use rules::scalar::Functions;

pub use analyze::Progress;

use crate::error::{Error, Result};
use crate::materialized::{self, MaterializedView};
use crate::source::attach;
use crate::sources::read_text;
use crate::{Executor, Source};

/// Sources as the schemas of one catalog, with views over them.
///
/// A name without a schema is looked for among the database's own views, and then in each schema
/// in turn. A table is defined, and its statistics are found, when it is first used.
///
/// ```
/// use ruleplan_engine::{Database, MemorySource};
/// use rules::catalog::{Table, View};
/// use rules::scalar::DataType;
///
/// let numbers = Table::builder("numbers").column("n", DataType::Integer);
/// let source = MemorySource::default().with_table(numbers, vec![vec![1.into()], vec![2.into()]])?;
/// let database = Database::new()
///     .with_source("math", source)
///     .with_view(View::new("even", "select n from math.numbers where n % 2 = 0"));
///
/// let cx = rules::new_cx();
/// let query = ruleplan_sql::bind(&cx, &database, "select * from even")?;
/// assert_eq!(database.executor().run(&cx, &query)?, [[2.into()]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Database {
    schemas: Vec<Mounted>,
    views: Vec<View>,
    materialized: Vec<MaterializedView>,
    functions: Option<Functions>,
}

struct Mounted {
    name: Option<Arc<str>>,
    source: Arc<dyn Source>,
    relations: Vec<(String, OnceLock<Result<Relation, CatalogError>>)>,
    /// Where the statistics are kept, if the source has such a place.
    statistics_path: Option<PathBuf>,
    statistics: OnceLock<Result<StatisticsFile, CatalogError>>,
}

impl Database {
    /// A database without tables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source as the schema `name`.
    #[must_use]
    pub fn with_source(mut self, name: &str, source: impl Source) -> Self {
        self.schemas
            .push(Mounted::new(Some(name), Arc::new(source), None));
        self
    }

    /// Adds a view that belongs to no schema.
    #[must_use]
    pub fn with_view(mut self, view: View) -> Self {
        self.views.push(view);
        self
    }

    /// Declares that `table` holds the rows of `sql`, column for column. The planner then reads it
    /// in place of a subplan with those rows, where that is cheaper.
    #[must_use]
    pub fn with_materialized_view(mut self, table: &str, sql: &str) -> Self {
        self.materialized.push(MaterializedView {
            table: table.to_owned(),
            sql: sql.to_owned(),
        });
        self
    }

    /// Sets the functions that queries can call.
    #[must_use]
    pub fn with_functions(self, functions: Functions) -> Self {
        Self {
            functions: Some(functions),
            ..self
        }
    }

    /// The standard planner, with the rules of the sources and the materialized views.
    pub fn planner(&self) -> Result<PlannerBuilder> {
        let planner = materialized::extend_planner(rules::planner(), self, &self.materialized)?;
        Ok(self
            .one_source_a_type()
            .fold(planner, |planner, source| source.extend_planner(planner)))
    }

    /// The standard executor, with the operators of the sources.
    pub fn executor(&self) -> Executor {
        self.one_source_a_type()
            .fold(Executor::new(), |executor, source| {
                source.extend_executor(executor)
            })
    }

    fn one_source_a_type(&self) -> impl Iterator<Item = &dyn Source> {
        let mut seen = rustc_hash::FxHashSet::default();
        let sources = self.schemas.iter().map(|schema| &*schema.source);
        sources.filter(move |source| seen.insert((*source as &dyn Any).type_id()))
    }
}

impl Catalog for Database {
    fn relation(&self, name: &[&str]) -> Result<Option<Relation>, CatalogError> {
        let found = match name {
            [name] => match find_named(&self.views, name, |view| &view.name) {
                Some(at) => Some(Ok(Relation::View(self.views[at].clone()))),
                None => self.schemas.iter().find_map(|schema| schema.relation(name)),
            },
            [schema, name] => {
                let at = find_named(&self.schemas, schema, |schema| {
                    schema.name.as_deref().unwrap_or_default()
                });
                at.and_then(|at| self.schemas[at].relation(name))
            }
            _ => None,
        };
        found.transpose()
    }

    fn relation_names(&self) -> Vec<String> {
        let in_schemas = self
            .schemas
            .iter()
            .flat_map(|schema| &schema.relations)
            .map(|(name, _)| name.clone());
        self.views
            .iter()
            .map(|view| view.name.to_string())
            .chain(in_schemas)
            .collect()
    }

    fn functions(&self) -> &Functions {
        self.functions
            .as_ref()
            .unwrap_or_else(|| Functions::builtin())
    }
}

impl Mounted {
    fn new(name: Option<&str>, source: Arc<dyn Source>, statistics_path: Option<PathBuf>) -> Self {
        let relations = source
            .names()
            .into_iter()
            .map(|name| (name, OnceLock::new()))
            .collect();
        Self {
            name: name.map(Into::into),
            source,
            relations,
            statistics_path,
            statistics: OnceLock::new(),
        }
    }

    fn relation(&self, name: &str) -> Option<Result<Relation, CatalogError>> {
        let (name, relation) =
            &self.relations[find_named(&self.relations, name, |(name, _)| name)?];
        Some(
            relation
                .get_or_init(|| self.define(name).map_err(CatalogError::new))
                .clone(),
        )
    }

    fn define(&self, name: &str) -> Result<Relation> {
        match self.source.relation(name)? {
            Relation::View(mut view) => {
                view.schema.clone_from(&self.name);
                Ok(Relation::View(view))
            }
            Relation::Table(table) => self.mount(&table).map(Relation::Table),
            other => Ok(other),
        }
    }

    fn mount(&self, table: &Table) -> Result<Table> {
        let stored = self
            .statistics
            .get_or_init(|| self.read_statistics().map_err(CatalogError::new));
        let stored = stored.as_ref().map_err(Clone::clone)?;
        let statistics = match table.statistics() {
            _ if stored.has_table(table.name()) => stored.for_table(table),
            declared if declared.rows.is_some() => declared.clone(),
            _ => self.source.statistics(table),
        };
        let table = self
            .name
            .iter()
            .fold(table.to_builder(), |table, name| table.schema(name));
        attach(table.statistics(statistics), self.source.clone())
    }

    fn read_statistics(&self) -> Result<StatisticsFile> {
        match self.statistics_path.as_ref().filter(|path| path.exists()) {
            Some(path) => StatisticsFile::parse(&read_text(path)?)
                .map_err(|cause| Error::in_file(path, cause)),
            None => Ok(StatisticsFile::default()),
        }
    }
}
