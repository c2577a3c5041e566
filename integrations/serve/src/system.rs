//! The catalog that clients see: the database's relations beside `pg_catalog` and `information_schema`.

mod constraints;
mod directory;
mod functions;
pub(crate) mod identifiers;
mod names;
mod rows;
mod source;

use std::sync::Arc;

use ruleplan_engine::Database;
use rules::catalog::{Catalog, CatalogError, CatalogVersion, Relation};
use rules::scalar::Functions;

use crate::context::Context;
use directory::{Directory, Entry, Origin};
pub(crate) use names::quoted;
use source::SystemSource;

const PG_CATALOG: &str = "pg_catalog";
const INFORMATION_SCHEMA: &str = "information_schema";
/// Starts the schema of a view, whose names mean what they do in the database, on any search path.
/// No name from a client has it.
const IN_DATABASE: char = '\0';

pub(crate) struct Served {
    database: Database,
    system: Database,
    functions: Functions,
    directory: Directory,
}

/// The schemas in which a name is looked for. The default has them all, in the database's order.
#[derive(Clone, Default)]
pub(crate) struct SearchPath(Option<Arc<(Vec<usize>, CatalogVersion)>>);

impl SearchPath {
    /// As in PostgreSQL, a schema that does not exist is left out.
    pub fn parse(list: &str) -> Self {
        let Ok(context) = Context::current() else {
            return Self::default();
        };
        let directory = &context.served.directory;
        let mut schemas = Vec::new();
        for name in names::split(list, ',') {
            let name = if name == "$user" {
                &context.user
            } else {
                &name
            };
            schemas.extend(
                directory
                    .namespace_named(name)
                    .filter(|at| !schemas.contains(at)),
            );
        }
        Self(
            (schemas != directory.default_path)
                .then(|| Arc::new((schemas, CatalogVersion::default()))),
        )
    }
}

impl Served {
    pub fn new(database: Database) -> Self {
        let functions = functions::beside(database.functions().clone());
        let system = Database::new()
            .with_source(
                PG_CATALOG,
                SystemSource::new(include_str!("system/pg_catalog.sql"), &functions),
            )
            .with_source(
                INFORMATION_SCHEMA,
                SystemSource::new(include_str!("system/information_schema.sql"), &functions),
            );
        let directory = Directory::new(&system, &database);
        Self {
            database,
            system,
            functions,
            directory,
        }
    }

    pub fn along<'a>(&'a self, path: &'a SearchPath) -> impl Catalog + 'a {
        Along { served: self, path }
    }

    pub fn default_search_path(&self) -> String {
        let names = self
            .directory
            .default_path
            .iter()
            .map(|&at| quoted(&self.directory.namespaces[at].name));
        names.collect::<Vec<_>>().join(", ")
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.database.take_warnings()
    }

    fn schemas_of<'a>(&'a self, path: &'a SearchPath) -> &'a [usize] {
        path.0
            .as_ref()
            .map_or(&self.directory.default_path, |own| &own.0)
    }

    /// The schemas that a name is looked for in, of which `pg_catalog` is always one.
    fn searched<'a>(&'a self, path: &'a SearchPath) -> impl Iterator<Item = usize> + 'a {
        let schemas = self.schemas_of(path);
        let implied = (!schemas.contains(&directory::SYSTEM)).then_some(directory::SYSTEM);
        implied.into_iter().chain(schemas.iter().copied())
    }

    fn visible(&self, path: &SearchPath, name: &str) -> Option<&Entry> {
        self.searched(path)
            .find_map(|namespace| self.directory.find(namespace, name))
    }

    fn relation_of(&self, entry: &Entry) -> Result<Option<Relation>, CatalogError> {
        match &entry.origin {
            Origin::View(_) => self.in_database(&[&entry.name]),
            Origin::System(_) => self
                .system
                .relation(&[&self.directory.schema_of(entry).name, &entry.name]),
            Origin::Source { at, name } => {
                let schema = self
                    .database
                    .sources()
                    .nth(*at)
                    .and_then(|(schema, _)| schema);
                self.in_database(&schema.into_iter().chain([&**name]).collect::<Vec<_>>())
            }
        }
    }

    fn in_database(&self, name: &[&str]) -> Result<Option<Relation>, CatalogError> {
        let mut found = self.database.relation(name)?;
        if let Some(Relation::View(view)) = &mut found {
            let home = view.schema.as_ref().map(|schema| format!(".{schema}"));
            view.schema = Some(format!("{IN_DATABASE}{}", home.unwrap_or_default()).into());
        }
        Ok(found)
    }
}

struct Along<'a> {
    served: &'a Served,
    path: &'a SearchPath,
}

impl Catalog for Along<'_> {
    fn relation(&self, name: &[&str]) -> Result<Option<Relation>, CatalogError> {
        let (served, directory) = (self.served, &self.served.directory);
        let entry = match name {
            [home, rest @ ..] if let Some(home) = home.strip_prefix(IN_DATABASE) => {
                let path: Vec<_> = home
                    .strip_prefix('.')
                    .into_iter()
                    .chain(rest.iter().copied())
                    .collect();
                return served.in_database(&path);
            }
            [name] if self.path.0.is_some() => match served.visible(self.path, name) {
                None => return Ok(None),
                found => found,
            },
            [name] => directory.find(directory::SYSTEM, name),
            [schema, name] => directory
                .namespace_named(schema)
                .and_then(|at| directory.find(at, name)),
            [database, schema, table]
                if Context::current().is_ok_and(|own| own.database == *database) =>
            {
                let own = served.in_database(name)?;
                return own.map_or_else(|| self.relation(&[schema, table]), |own| Ok(Some(own)));
            }
            _ => None,
        };
        entry.map_or_else(
            || served.in_database(name),
            |entry| served.relation_of(entry),
        )
    }

    fn relation_names(&self) -> Vec<String> {
        let mut names = self.served.database.relation_names();
        names.extend(self.served.system.relation_names());
        names
    }

    fn functions(&self) -> &Functions {
        &self.served.functions
    }

    fn version(&self) -> Option<CatalogVersion> {
        self.path
            .0
            .as_ref()
            .map(|own| own.1)
            .or(self.served.database.version())
    }
}
