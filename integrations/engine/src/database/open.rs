//! Opens a database from a folder, a file, a `model.json` or `tpch:SCALE`.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use rules::catalog::View;
use rules::scalar::Functions;
use serde::Deserialize;

use super::address::{Schemes, may_hold_password, without_addresses};
use super::{Database, Mounted};
use crate::error::{Error, Result};
use crate::sources::{has_extension, read_text};
use crate::{FolderSource, Source, SqliteSource, TpchSource};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `schemas`")]
struct Model {
    schemas: Vec<ModelSchema>,
    #[serde(default)]
    views: Vec<ModelView>,
    #[serde(default)]
    materialized_views: Vec<ModelMaterializedView>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `name` and `source`")]
struct ModelSchema {
    name: String,
    source: String,
    null: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `name` and `sql`")]
struct ModelView {
    name: String,
    sql: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `table` and `sql`")]
struct ModelMaterializedView {
    table: String,
    sql: String,
}

const SQLITE_EXTENSIONS: [&str; 4] = ["db", "db3", "sqlite", "sqlite3"];
const EXPECTED: &str =
    "expected a folder, a .csv, .tsv or .sql file, a SQLite file, a model.json or tpch:SCALE";

/// How to [open](Database::open) a database.
///
/// ```no_run
/// let database = ruleplan_engine::OpenOptions::new().null_marker("NA").open("flights.csv")?;
/// # Ok::<(), ruleplan_engine::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OpenOptions {
    null_marker: Option<String>,
    functions: Option<Functions>,
    schemes: Schemes,
}

impl OpenOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the [cell that stands for NULL](FolderSource::with_null_marker) in CSV files. A schema
    /// of a `model.json` may state its own.
    pub fn null_marker(mut self, marker: &str) -> Self {
        self.null_marker = Some(marker.to_owned());
        self
    }

    /// Sets the types that a `schema.sql` can name, and the functions that queries can call.
    pub fn functions(mut self, functions: Functions) -> Self {
        self.functions = Some(functions);
        self
    }

    /// Opens each location that starts with `scheme://` through `open`, also in a `model.json`. It gets
    /// the whole address, and must keep any password in it out of its errors.
    ///
    /// ```
    /// use ruleplan_engine::{MemorySource, OpenOptions};
    ///
    /// let options = OpenOptions::new().scheme("empty", |_address| Ok(MemorySource::default()));
    /// assert!(options.open("empty://anywhere").is_ok() && options.open("other://anywhere").is_err());
    /// ```
    pub fn scheme<S: Source>(
        mut self,
        scheme: &str,
        open: impl Fn(&str) -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        self.schemes.add(scheme, open);
        self
    }

    /// As [`Database::open`].
    pub fn open(&self, location: impl AsRef<Path>) -> Result<Database> {
        let (location, null) = (location.as_ref(), self.null_marker.as_deref());
        let functions = self
            .functions
            .as_ref()
            .unwrap_or_else(|| Functions::builtin());
        let mut database = Database::default();
        if let Some(source) = self.schemes.open(location) {
            database.schemas = vec![Mounted::new(None, source?, None)];
        } else if has_extension(location, "json") && !location.is_dir() {
            database = open_model(location, null, functions, &self.schemes)?;
        } else {
            database.schemas = vec![open_source(None, Path::new(""), location, null, functions)?];
        }
        database.functions = self.functions.clone();
        Ok(database)
    }
}

impl Database {
    /// Opens a folder of CSV files, one such file, a `schema.sql`, a SQLite file, a `model.json`, or
    /// `tpch:SCALE`.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(location)
    }
}

fn open_model(
    path: &Path,
    default_null: Option<&str>,
    functions: &Functions,
    schemes: &Schemes,
) -> Result<Database> {
    let text = read_text(path)?;
    let model: Model = serde_json::from_str(&text).map_err(|cause| {
        let hint = match text.contains("\"schemas\"") {
            true => "",
            false => " (a .json file must be a model; rows in JSON cannot be read)",
        };
        Error::in_file(path, without_addresses(&cause.to_string()) + hint)
    })?;
    let mut database = Database::new();
    for ModelSchema { name, source, null } in &model.schemas {
        if database
            .schemas
            .iter()
            .any(|known| known.name.as_deref() == Some(name))
        {
            return Err(Error::in_file(
                path,
                format_args!("two schemas are named {name}"),
            ));
        }
        let (base, null) = (
            path.parent().unwrap_or(path),
            null.as_deref().or(default_null),
        );
        let schema = match schemes.open(Path::new(source)) {
            Some(source) => source.map(|source| Mounted::new(Some(name), source, None)),
            None => open_source(Some(name), base, Path::new(source), null, functions),
        };
        database.schemas.push(
            schema.map_err(|cause| Error::in_file(path, format_args!("schema {name}: {cause}")))?,
        );
    }
    for ModelView { name, sql } in &model.views {
        if database.view_names.exact(name).is_some() {
            return Err(Error::in_file(
                path,
                format_args!("two views are named {name}"),
            ));
        }
        database = database.with_view(View::new(name, sql));
    }
    let stored = model.materialized_views.iter();
    Ok(stored.fold(database, |database, view| {
        database.with_materialized_view(&view.table, &view.sql)
    }))
}

fn open_source(
    name: Option<&str>,
    base: &Path,
    location: &Path,
    null: Option<&str>,
    functions: &Functions,
) -> Result<Mounted> {
    if let Some(scale) = location
        .to_str()
        .and_then(|location| location.strip_prefix("tpch:"))
    {
        let scale = scale
            .parse()
            .map_err(|_| Error::in_file(location, "expected a scale, as in tpch:0.1"))?;
        return Ok(Mounted::new(name, Arc::new(TpchSource::new(scale)?), None));
    }
    let path = base.join(location);
    let is_folder = path
        .metadata()
        .map_err(|cause| match may_hold_password(location) {
            true => {
                Error::source_fault("the location is no file, and no address like scheme://host")
            }
            false => Error::in_file(&path, cause),
        })?
        .is_dir();
    let statistics = match path.file_name() {
        _ if is_folder => path.join("stats.json"),
        Some(file) if file == "schema.sql" => path.with_file_name("stats.json"),
        _ => path.with_added_extension("stats.json"),
    };
    if is_folder || !is_sqlite(&path) {
        let extension = path.extension().unwrap_or_default().display();
        if !is_folder
            && !["csv", "tsv", "sql"]
                .iter()
                .any(|known| has_extension(&path, known))
        {
            return Err(Error::in_file(
                &path,
                format_args!(".{extension} files cannot be read; {EXPECTED}"),
            ));
        }
        let source = null.into_iter().fold(
            FolderSource::open_with(&path, functions)?,
            FolderSource::with_null_marker,
        );
        return Ok(Mounted::new(name, Arc::new(source), Some(statistics)));
    }
    let source = SqliteSource::open(&path).map_err(|cause| match has_sqlite_header(&path) {
        true => cause,
        false => Error::source_fault(format_args!("{cause} ({EXPECTED})")),
    })?;
    Ok(Mounted::new(name, Arc::new(source), Some(statistics)))
}

/// Programs give their SQLite files any extension.
fn is_sqlite(path: &Path) -> bool {
    path.extension().is_none()
        || SQLITE_EXTENSIONS
            .iter()
            .any(|known| has_extension(path, known))
        || has_sqlite_header(path)
}

fn has_sqlite_header(path: &Path) -> bool {
    let mut header = [0; 16];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut header));
    read.is_ok() && header == *b"SQLite format 3\0"
}
