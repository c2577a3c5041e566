//! Computes proposed views into a folder that is a catalog with them.

use std::error::Error;
use std::fs;
use std::path::Path;

use ruleplan_engine::{Database, OpenOptions};
use rules::scalar::Value;
use serde_json::json;

use super::View;
use crate::catalog::CatalogOptions;
use crate::{CommandLine, Failure};

/// The cell for NULL, so that an empty one can be an empty string.
const NULL: &str = "\\N";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(super) fn is_free(folder: &Path) -> bool {
    !folder.exists()
        || folder
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
}

pub(super) fn write(
    folder: &Path,
    catalog: &CatalogOptions,
    setup: &CommandLine,
    database: &Database,
    views: &[View<'_>],
) -> std::result::Result<(), Failure> {
    let write = || -> Result<()> {
        let mut model = model_of(catalog)?;
        let schemas = model["schemas"]
            .as_array_mut()
            .ok_or("the model has no schemas")?;
        let mut names = (1..).map(|number| format!("summaries_{number}"));
        let schema = names
            .find(|name| schemas.iter().all(|own| own["name"] != *name))
            .unwrap_or_default();
        schemas.push(json!({"name": schema, "source": ".", "null": NULL}));
        let mut declared = model["materialized_views"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        let mut script = String::new();
        fs::create_dir_all(folder)?;
        for view in views {
            script += &write_rows(
                &folder.join(format!("{}.csv", view.name)),
                setup,
                database,
                view,
            )?;
            declared.push(json!({"table": format!("{schema}.{}", view.name), "sql": view.sql}));
        }
        model["materialized_views"] = declared.into();
        fs::write(folder.join("schema.sql"), script)?;
        OpenOptions::new()
            .null_marker(NULL)
            .open(folder)?
            .analyze(|_| {})?;
        Ok(fs::write(
            folder.join("model.json"),
            format!("{model:#}\n"),
        )?)
    };
    write().map_err(|cause| Failure::at(folder.display(), cause))
}

/// The catalog as a model that can lie in any folder.
fn model_of(catalog: &CatalogOptions) -> Result<serde_json::Value> {
    let location = &catalog.location;
    let is_model = location.is_file()
        && location
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("json"));
    let (mut model, base) = match is_model {
        true => {
            let text = fs::read_to_string(location)?;
            (
                serde_json::from_str(text.trim_start_matches('\u{feff}'))?,
                location.parent(),
            )
        }
        false => (
            json!({"schemas": [{"name": "base", "source": serde_json::to_value(location)?}]}),
            None,
        ),
    };
    for schema in model["schemas"].as_array_mut().into_iter().flatten() {
        let source = schema["source"].as_str().unwrap_or_default();
        // An address may hold a password, which must not be copied to a file.
        if !is_model && source.contains("://") {
            return Err("--write needs a model.json that names the server".into());
        }
        if let Ok(path) = base.unwrap_or(Path::new("")).join(source).canonicalize() {
            schema["source"] = serde_json::to_value(path)?;
        }
        if let Some(null) = catalog.null.as_deref().filter(|_| schema["null"].is_null()) {
            schema["null"] = null.into();
        }
    }
    Ok(model)
}

/// Returns the statement that declares the file's table.
fn write_rows(
    path: &Path,
    setup: &CommandLine,
    database: &Database,
    view: &View<'_>,
) -> Result<String> {
    let planner = setup.extend_planner(database.planner()?).build()?;
    let mut cx = planner.context();
    let query = view.proposal.definition.open(&cx)?;
    let query = query.with_plan(rules::optimize(&planner, &mut cx, &query)?.plan());
    let mut file = csv::Writer::from_path(path)?;
    file.write_record(query.columns.iter().map(|(_, name)| &**name))?;
    for row in setup
        .extend_executor(database.executor())
        .start(&cx)
        .query(&query)?
    {
        let cell = |value: &Value| match value.to_string() {
            _ if value.is_null() => Ok(NULL.to_owned()),
            text if text == NULL => Err(format!(
                "{} has the string {NULL}, which would be read as NULL",
                view.name
            )),
            text => Ok(text),
        };
        file.write_record(
            row?.iter()
                .map(cell)
                .collect::<std::result::Result<Vec<_>, _>>()?,
        )?;
    }
    file.flush()?;
    let columns = view.proposal.definition.columns();
    let columns: Vec<_> = columns
        .map(|(name, of)| format!("    \"{}\" {of}", name.replace('"', "\"\"")))
        .collect();
    Ok(format!(
        "CREATE TABLE {} (\n{}\n);\n",
        view.name,
        columns.join(",\n")
    ))
}
