//! A source as a part of a database: its relations, with their statistics.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rules::__private::NameIndex;
use rules::catalog::{CatalogError, Relation, StatisticsFile, Table, TableStatistics};

use crate::Source;
use crate::error::{Error, Result};
use crate::source::attach;
use crate::sources::read_text;

pub(super) type Found = Result<Option<Relation>, CatalogError>;

pub(super) struct Mounted {
    pub name: Option<Arc<str>>,
    pub source: Arc<dyn Source>,
    pub names: NameIndex,
    /// One for each of the names. A failure is not kept, as a server may come back.
    relations: Vec<Mutex<Option<Relation>>>,
    /// Where the statistics are kept, if the source has such a place.
    pub statistics_path: Option<PathBuf>,
    statistics: OnceLock<Result<StatisticsFile, CatalogError>>,
    warnings: Mutex<Vec<String>>,
}

impl Mounted {
    pub fn new(
        name: Option<&str>,
        source: Arc<dyn Source>,
        statistics_path: Option<PathBuf>,
    ) -> Self {
        let names: NameIndex = source.names().into_iter().collect();
        Self {
            name: name.map(Into::into),
            source,
            relations: names.names().iter().map(|_| Mutex::default()).collect(),
            names,
            statistics_path,
            statistics: OnceLock::new(),
            warnings: Mutex::default(),
        }
    }

    fn position(&self, name: &str) -> Result<Option<usize>, CatalogError> {
        let found = self.names.resolve(name).map_err(CatalogError::new)?;
        // The binder drops `public` only from the start of a name, not from behind a source's.
        let in_public = || {
            self.name
                .as_ref()
                .and(self.names.find(name.strip_prefix("public.")?))
        };
        Ok(found.or_else(in_public))
    }

    pub fn definition(&self, name: &str) -> Found {
        let unmeasured = |table: &Table| Ok(table.statistics().clone());
        self.position(name)?
            .map(|at| self.define(at, unmeasured))
            .transpose()
            .map_err(CatalogError::new)
    }

    pub fn relation(&self, name: &str) -> Found {
        let Some(at) = self.position(name)? else {
            return Ok(None);
        };
        let mut known = self.relations[at]
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if known.is_none() {
            let defined = self.define(at, |table| self.statistics_of(table));
            *known = Some(defined.map_err(CatalogError::new)?);
        }
        Ok(known.clone())
    }

    fn define(
        &self,
        at: usize,
        statistics: impl FnOnce(&Table) -> Result<TableStatistics>,
    ) -> Result<Relation> {
        match self.source.relation(&self.names.names()[at])? {
            Relation::View(mut view) => {
                view.schema = match (&self.name, view.schema) {
                    (Some(outer), Some(inner)) => Some(format!("{outer}.{inner}").into()),
                    (outer, inner) => outer.clone().or(inner),
                };
                Ok(Relation::View(view))
            }
            Relation::Table(table) => {
                let table = table.to_builder().statistics(statistics(&table)?);
                let table = self
                    .name
                    .iter()
                    .fold(table, |table, name| table.schema(name));
                attach(table, self.source.clone()).map(Relation::Table)
            }
            other => Ok(other),
        }
    }

    fn statistics_of(&self, table: &Table) -> Result<TableStatistics> {
        let stored = self.statistics()?;
        for column in stored.unknown_columns(table) {
            self.warn_of_statistics(format!(
                "table {table} has no column `{column}`, so its entry is ignored"
            ));
        }
        Ok(match table.statistics() {
            _ if stored.has_table(table.name()) => stored.read_table(table).map_err(|cause| {
                let path = self.statistics_path.clone().unwrap_or_default();
                Error::in_file(&path, format_args!("{cause}; analyze the catalog again"))
            })?,
            declared if declared.rows.is_some() => declared.clone(),
            _ => self.source.statistics(table),
        })
    }

    pub fn statistics(&self) -> Result<&StatisticsFile, CatalogError> {
        let read = || self.read_statistics().map_err(CatalogError::new);
        self.statistics
            .get_or_init(read)
            .as_ref()
            .map_err(Clone::clone)
    }

    fn read_statistics(&self) -> Result<StatisticsFile> {
        let Some(path) = self.statistics_path.as_ref().filter(|path| path.exists()) else {
            return Ok(StatisticsFile::default());
        };
        let file = StatisticsFile::parse(&read_text(path)?)
            .map_err(|cause| Error::in_file(path, cause))?;
        let strays = file
            .table_names()
            .filter(|name| self.names.resolve(name) == Ok(None));
        let strays =
            strays.map(|name| format!("there is no table `{name}`, so its entry is ignored"));
        for message in file.unknown_keys().into_iter().chain(strays) {
            self.warn_of_statistics(message);
        }
        Ok(file)
    }

    fn warn_of_statistics(&self, message: String) {
        if let Some(path) = &self.statistics_path {
            self.warn(format!("{}: {message}", path.display()));
        }
    }

    pub fn warn(&self, message: String) {
        self.warnings
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(message);
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
