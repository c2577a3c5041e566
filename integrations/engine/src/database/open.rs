//! Opens a database from a folder, a file, a `model.json` or `tpch:SCALE`.

use std::path::Path;
use std::sync::Arc;

use rules::catalog::View;
use serde::Deserialize;

use super::{Database, Mounted};
use crate::error::{Error, Result};
use crate::sources::read_text;
use crate::{FolderSource, SqliteSource, TpchSource};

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

impl Database {
    /// Opens a folder of CSV files, a SQLite file, a `model.json`, or `tpch:SCALE`.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        let location = location.as_ref();
        if location
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        {
            return open_model(location);
        }
        Ok(Self {
            schemas: vec![open_source(None, Path::new(""), location)?],
            ..Self::default()
        })
    }
}

fn open_model(path: &Path) -> Result<Database> {
    let model: Model =
        serde_json::from_str(&read_text(path)?).map_err(|cause| Error::in_file(path, cause))?;
    let mut database = Database::new();
    for ModelSchema { name, source } in &model.schemas {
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
        let schema = open_source(Some(name), path.parent().unwrap_or(path), Path::new(source));
        database.schemas.push(
            schema.map_err(|cause| Error::in_file(path, format_args!("schema {name}: {cause}")))?,
        );
    }
    for ModelView { name, sql } in &model.views {
        if database.views.iter().any(|known| *known.name == **name) {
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

fn open_source(name: Option<&str>, base: &Path, location: &Path) -> Result<Mounted> {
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
    if path
        .metadata()
        .map_err(|cause| Error::in_file(&path, cause))?
        .is_dir()
    {
        return Ok(Mounted::new(
            name,
            Arc::new(FolderSource::open(&path)?),
            Some(path.join("stats.json")),
        ));
    }
    let source = SqliteSource::open(&path).map_err(|cause| {
        Error::source_fault(format_args!(
            "{cause} (expected a folder, a SQLite file, a model.json or tpch:SCALE)"
        ))
    })?;
    Ok(Mounted::new(
        name,
        Arc::new(source),
        Some(path.with_added_extension("stats.json")),
    ))
}
