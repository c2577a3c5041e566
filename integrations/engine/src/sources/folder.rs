//! A folder of CSV files, with or without a `schema.sql`.

use std::path::{Path, PathBuf};

use rules::__private::find_named;
use rules::catalog::{Relation, Table};

use super::{csv, no_table, read_text};
use crate::error::{Error, Result};
use crate::{Rows, ScanRequest, Source};

/// The CSV files in a folder, or in its `data` folder, as tables.
///
/// A `schema.sql` in the folder declares the tables and views. Without one, each file is a table,
/// and the types of its columns are inferred when it is first used.
pub struct FolderSource {
    data: PathBuf,
    /// Each file, under its name without the extension.
    files: Vec<(String, PathBuf)>,
    declared: Option<Vec<Relation>>,
}

impl FolderSource {
    /// Reads the folder's listing and its `schema.sql`, but no data.
    pub fn open(folder: &Path) -> Result<Self> {
        let data = Some(folder.join("data"))
            .filter(|data| data.is_dir())
            .unwrap_or_else(|| folder.to_owned());
        let mut files = csv_files(&data)?;
        if data != folder {
            files.extend(csv_files(folder)?);
        }
        let schema = folder.join("schema.sql");
        let declared = schema.exists().then(|| read_schema(&schema)).transpose()?;
        if declared.is_none() && files.is_empty() {
            return Err(Error::in_file(
                folder,
                "the folder has neither a schema.sql nor .csv files",
            ));
        }
        Ok(Self {
            data,
            files,
            declared,
        })
    }

    fn file(&self, table: &str) -> Result<&Path> {
        let found =
            find_named(&self.files, table, |(name, _)| name).map(|at| self.files[at].1.as_path());
        let expected = || self.data.join(format!("{table}.csv"));
        found.ok_or_else(|| {
            Error::in_file(
                &expected(),
                format_args!("table {table} has no such file of rows"),
            )
        })
    }
}

fn csv_files(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in folder
        .read_dir()
        .map_err(|cause| Error::in_file(folder, cause))?
    {
        let path = entry.map_err(|cause| Error::in_file(folder, cause))?.path();
        let is_csv = path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        let name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        if is_csv && !name.starts_with('.') {
            files.push((name, path));
        }
    }
    files.sort();
    Ok(files)
}

fn read_schema(path: &Path) -> Result<Vec<Relation>> {
    let sql = read_text(path)?;
    let schema = ruleplan_sql::read_schema(&sql)
        .map_err(|error| Error::source_fault(error.render(&path.display().to_string(), &sql)))?;
    Ok(schema.relations().to_vec())
}

impl Source for FolderSource {
    fn names(&self) -> Vec<String> {
        match &self.declared {
            Some(declared) => declared
                .iter()
                .map(|relation| relation.name().to_owned())
                .collect(),
            None => self.files.iter().map(|(name, _)| name.clone()).collect(),
        }
    }

    fn relation(&self, name: &str) -> Result<Relation> {
        let Some(declared) = &self.declared else {
            return csv::infer_table(name, self.file(name)?).map(Relation::Table);
        };
        declared
            .iter()
            .find(|relation| relation.name() == name)
            .cloned()
            .ok_or_else(|| no_table(name))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>> {
        self.read(&ScanRequest::all(table))
    }

    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>> {
        csv::read(
            self.file(request.table.name())?,
            request,
            self.declared.is_some(),
        )
    }
}
