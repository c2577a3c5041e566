//! Tables, views and statistics, and the trait through which they are found by name.

mod frequencies;
pub(crate) mod hash;
pub mod measure;
pub(crate) mod name;
pub(crate) mod sample;
mod sampler;
mod statistics;
mod statistics_file;
mod table;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::scalar::Functions;

pub use frequencies::{CommonValues, Histogram};
use name::NameIndex;
pub(crate) use name::find_named;
pub use sample::Sample;
pub use sampler::Sampler;
pub use statistics::{ColumnStatistics, TableStatistics};
pub use statistics_file::StatisticsFile;
pub use table::{ForeignKey, Index, Partitioning, Table, TableBuilder, TableColumn};

/// Finds tables and views by name.
pub trait Catalog: Send + Sync {
    /// The table or view with this name, which is `[table]` or `[schema, table]`.
    fn relation(&self, name: &[&str]) -> Result<Option<Relation>, CatalogError>;

    /// The names of all tables and views, for suggestions.
    fn relation_names(&self) -> Vec<String>;

    /// The functions that queries can call.
    fn functions(&self) -> &Functions {
        Functions::builtin()
    }

    /// What stays the same for as long as plans made for this catalog may be used again. Take a new one
    /// when a definition changes, or the statistics do. Without one, no plan is cached.
    fn version(&self) -> Option<CatalogVersion> {
        None
    }
}

/// One state of one catalog. Each default differs from all others in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CatalogVersion(u64);

impl Default for CatalogVersion {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// What a name in a catalog stands for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Relation {
    /// Stored rows.
    Table(Table),
    /// A named query.
    View(View),
}

impl Relation {
    /// Its name, without a schema.
    pub fn name(&self) -> &str {
        match self {
            Self::Table(table) => table.name(),
            Self::View(view) => &view.name,
        }
    }
}

/// A named query, which is bound anew wherever it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct View {
    /// Its name.
    pub name: Arc<str>,
    /// The query's text.
    pub sql: Arc<str>,
    /// New names for the query's first columns.
    pub columns: Vec<String>,
    /// The schema in which the query's unqualified names are looked for first.
    pub schema: Option<Arc<str>>,
}

impl View {
    /// A view whose columns are named by its query.
    pub fn new(name: &str, sql: &str) -> Self {
        Self {
            name: name.into(),
            sql: sql.into(),
            columns: Vec::new(),
            schema: None,
        }
    }
}

/// A catalog, or a table or statistics for one, is wrong or cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CatalogError(String);

impl CatalogError {
    /// An error whose message names the place and the cause.
    pub fn new(message: impl ToString) -> Self {
        Self(message.to_string())
    }
}

/// A catalog that is a plain list of tables and views.
///
/// ```
/// use rules::catalog::{Schema, Table};
/// use rules::scalar::DataType;
///
/// let users = Table::builder("users")
///     .column("id", DataType::Integer)
///     .column("name", DataType::TEXT)
///     .primary_key([0])
///     .build()?;
/// let schema = Schema::default().with_table(users);
/// assert!(!schema.table("users").unwrap().columns()[0].nullable);
/// # Ok::<(), rules::catalog::CatalogError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Schema {
    relations: Vec<Relation>,
    names: NameIndex,
    functions: Option<Functions>,
    version: CatalogVersion,
}

impl Schema {
    /// Adds a table or a view, in place of any with the same name.
    pub fn add(&mut self, relation: Relation) {
        self.add_as(relation.name().to_owned(), relation);
    }

    /// [Adds](Self::add) a table or a view under a name that may have a schema, as `audit.orders`
    /// does. Queries may leave the schema out, unless another relation has the rest of the name.
    pub fn add_as(&mut self, name: impl Into<String>, relation: Relation) {
        let name = name.into();
        self.version = CatalogVersion::default();
        match self.names.exact(&name) {
            Some(at) => self.relations[at] = relation,
            None => {
                self.names.push(name);
                self.relations.push(relation);
            }
        }
    }

    /// [Adds](Self::add) a table.
    pub fn with_table(mut self, table: Table) -> Self {
        self.add(Relation::Table(table));
        self
    }

    /// [Adds](Self::add) a view.
    pub fn with_view(mut self, view: View) -> Self {
        self.add(Relation::View(view));
        self
    }

    /// Sets the functions that queries can call.
    pub fn with_functions(self, functions: Functions) -> Self {
        Self {
            functions: Some(functions),
            version: CatalogVersion::default(),
            ..self
        }
    }

    /// The tables and views, in the order in which they were added.
    pub fn relations(&self) -> &[Relation] {
        &self.relations
    }

    /// The tables, in the order in which they were added.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.relations.iter().filter_map(|relation| match relation {
            Relation::Table(table) => Some(table),
            Relation::View(_) => None,
        })
    }

    /// The table with this name, in any letter case.
    pub fn table(&self, name: &str) -> Option<&Table> {
        match self.find(name).ok()?? {
            Relation::Table(table) => Some(table),
            Relation::View(_) => None,
        }
    }

    fn find(&self, name: &str) -> Result<Option<&Relation>, CatalogError> {
        let at = self.names.resolve(name).map_err(CatalogError::new)?;
        Ok(at.map(|at| &self.relations[at]))
    }
}

impl Catalog for Schema {
    fn version(&self) -> Option<CatalogVersion> {
        Some(self.version)
    }

    fn functions(&self) -> &Functions {
        self.functions
            .as_ref()
            .unwrap_or_else(|| Functions::builtin())
    }

    fn relation(&self, name: &[&str]) -> Result<Option<Relation>, CatalogError> {
        Ok(self.find(&name.join("."))?.cloned())
    }

    fn relation_names(&self) -> Vec<String> {
        self.names.names().to_vec()
    }
}
