//! A catalog over sources of rows.

mod address;
mod analyze;
mod mounted;
mod open;

use std::any::Any;
use std::sync::Arc;

use planner_runtime::PlannerBuilder;
use rules::__private::{NameIndex, find_named};
use rules::catalog::{Catalog, CatalogError, CatalogVersion, Relation, View};
use rules::scalar::Functions;
use rules::views::MaterializedViews;

pub use analyze::Progress;
use mounted::{Found, Mounted};
pub use open::OpenOptions;

use crate::error::{Error, Result};
use crate::materialized::Declaration;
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
    view_names: NameIndex,
    materialized: Vec<Declaration>,
    functions: Option<Functions>,
    version: CatalogVersion,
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
        self.changed()
    }

    /// Adds a view that belongs to no schema.
    #[must_use]
    pub fn with_view(mut self, view: View) -> Self {
        self.view_names.push(view.name.to_string());
        self.views.push(view);
        self.changed()
    }

    /// Declares that `table` holds the rows of `sql`, column for column. The planner then reads it
    /// in place of the query's tables, where that is cheaper and the view is not stale.
    #[must_use]
    pub fn with_materialized_view(mut self, table: &str, sql: &str) -> Self {
        self.materialized.push(Declaration::new(table, sql));
        self.changed()
    }

    /// Sets the functions that queries can call.
    #[must_use]
    pub fn with_functions(self, functions: Functions) -> Self {
        Self {
            functions: Some(functions),
            ..self.changed()
        }
    }

    /// The materialized views, through which one can be marked fresh or stale.
    pub fn materialized_views(&self) -> Result<MaterializedViews> {
        let views = self.materialized.iter().map(|declared| declared.view(self));
        MaterializedViews::new(views.collect::<Result<Vec<_>>>()?).map_err(Error::source_fault)
    }

    /// The standard planner, with the rules of the sources and the materialized views.
    pub fn planner(&self) -> Result<PlannerBuilder> {
        let planner = match self.materialized.is_empty() {
            true => rules::planner(),
            false => self.materialized_views()?.add_to(rules::planner()),
        };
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

    /// What has been ignored in the files that were read since the last call, such as a misspelt key
    /// of `stats.json`. Files are read when a table is first used.
    pub fn take_warnings(&self) -> Vec<String> {
        self.schemas
            .iter()
            .flat_map(Mounted::take_warnings)
            .collect()
    }

    /// The sources in the order in which they are searched, each with its schema's name, if any.
    pub fn sources(&self) -> impl Iterator<Item = (Option<&str>, &dyn Source)> {
        let schemas = self.schemas.iter();
        schemas.map(|schema| (schema.name.as_deref(), &*schema.source))
    }

    /// The views that belong to no schema.
    pub fn views(&self) -> &[View] {
        &self.views
    }

    /// The relation that a query would find by this name, as its source declares it. No statistics are
    /// measured for it, and a table is [attached](crate::attached_source) to its source.
    pub fn definition(&self, name: &[&str]) -> Result<Option<Relation>> {
        Ok(self.find(name, Mounted::definition)?)
    }

    fn find(&self, name: &[&str], in_schema: fn(&Mounted, &str) -> Found) -> Found {
        if let [name] = name
            && let Some(at) = self.view_names.find(name)
        {
            return Ok(Some(Relation::View(self.views[at].clone())));
        }
        let (schemas, within) = match self.schema_of(name) {
            Some((schema, within)) => (std::slice::from_ref(schema), within),
            None => (&self.schemas[..], name.join(".")),
        };
        let found = schemas
            .iter()
            .find_map(|schema| in_schema(schema, &within).transpose());
        found.transpose()
    }

    fn changed(mut self) -> Self {
        self.version = CatalogVersion::default();
        self
    }

    /// The source that a qualified name starts with, and the rest of the name. A view inside a
    /// source's own schema gives both schemas as one part.
    fn schema_of(&self, name: &[&str]) -> Option<(&Mounted, String)> {
        let (first, rest) = name.split_first().filter(|(_, rest)| !rest.is_empty())?;
        let named = |wanted: &str| {
            let at = find_named(&self.schemas, wanted, |schema| {
                schema.name.as_deref().unwrap_or_default()
            });
            Some(&self.schemas[at?])
        };
        let rest = rest.join(".");
        match named(first) {
            Some(schema) => Some((schema, rest)),
            None => {
                let (outer, inner) = first.rsplit_once('.')?;
                Some((named(outer)?, format!("{inner}.{rest}")))
            }
        }
    }

    fn one_source_a_type(&self) -> impl Iterator<Item = &dyn Source> {
        let mut seen = rustc_hash::FxHashSet::default();
        let sources = self.schemas.iter().map(|schema| &*schema.source);
        sources.filter(move |source| seen.insert((*source as &dyn Any).type_id()))
    }
}

impl Catalog for Database {
    fn version(&self) -> Option<CatalogVersion> {
        Some(self.version)
    }

    fn relation(&self, name: &[&str]) -> Result<Option<Relation>, CatalogError> {
        self.find(name, Mounted::relation)
    }

    fn relation_names(&self) -> Vec<String> {
        let in_schemas = self.schemas.iter().flat_map(|schema| schema.names.names());
        self.view_names
            .names()
            .iter()
            .chain(in_schemas)
            .cloned()
            .collect()
    }

    fn functions(&self) -> &Functions {
        self.functions
            .as_ref()
            .unwrap_or_else(|| Functions::builtin())
    }
}
