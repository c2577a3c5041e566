//! A folder of CSV files, with or without a `schema.sql`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ruleplan_sql::__private::{Paths, read_schema_and_paths};
use rules::__private::NameIndex;
use rules::catalog::{Catalog, Relation, Schema, Table};
use rules::scalar::Functions;

use super::csv::{self, CsvFile};
use super::{has_extension, no_table, read_text};
use crate::error::{Error, Result};
use crate::{Rows, ScanRequest, Source};

/// The CSV and TSV files in a folder, or in its `data` folder, as tables.
///
/// A `schema.sql` in the folder declares the tables and views. Without one, each file is a table,
/// and the types of its columns are inferred when it is first used.
pub struct FolderSource {
    data: PathBuf,
    files: Vec<PathBuf>,
    /// The name of each file, without the extension.
    file_names: NameIndex,
    declared: Option<Declared>,
    null_marker: Option<String>,
}

struct Declared {
    schema: Schema,
    paths: Paths,
}

impl FolderSource {
    /// Reads the folder's listing and its `schema.sql`, but no data. In place of a folder, `path`
    /// may be one `.sql` file, whose rows are beside it, or one file of rows.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, Functions::builtin())
    }

    pub(crate) fn open_with(path: &Path, functions: &Functions) -> Result<Self> {
        let parent = path.parent().filter(|parent| *parent != Path::new(""));
        let parent = parent.unwrap_or(Path::new("."));
        if path.is_file() && !has_extension(path, "sql") {
            return Ok(Self::new(parent.to_owned(), vec![path.to_owned()], None));
        }
        let (folder, schema) = match path.is_file() {
            true => (parent, path.to_owned()),
            false => (path, path.join("schema.sql")),
        };
        let data = Some(folder.join("data"))
            .filter(|data| data.is_dir())
            .unwrap_or_else(|| folder.to_owned());
        let mut files = listing(&data)?;
        if data != folder {
            files.extend(listing(folder)?);
        }
        let holds_rows = |path: &PathBuf| has_extension(path, "csv") || has_extension(path, "tsv");
        let (files, others): (Vec<_>, Vec<_>) = files.into_iter().partition(holds_rows);
        let declared = schema
            .exists()
            .then(|| Declared::read(&schema, functions))
            .transpose()?;
        if declared.is_none() && files.is_empty() {
            return Err(no_tables(folder, &others));
        }
        Ok(Self::new(data, files, declared))
    }

    fn new(data: PathBuf, all_files: Vec<PathBuf>, declared: Option<Declared>) -> Self {
        let (mut files, mut file_names) = (Vec::new(), NameIndex::default());
        for path in all_files {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            if file_names.exact(&name).is_none() {
                file_names.push(name.into_owned());
                files.push(path);
            }
        }
        Self {
            data,
            files,
            file_names,
            declared,
            null_marker: None,
        }
    }

    /// Sets the cell that stands for NULL, such as `NA`. An empty cell is then an empty string, and
    /// NULL only in columns of other types. Without a marker, an empty cell and `\N` are NULL.
    #[must_use]
    pub fn with_null_marker(mut self, marker: &str) -> Self {
        self.null_marker = Some(marker.to_owned());
        self
    }

    fn file(&self, table: &str) -> Result<CsvFile<'_>> {
        let find = |name: &str| self.file_names.find(name);
        let in_full = self.declared.as_ref().and_then(|declared| {
            let full_name = declared.paths.get(table).map(|parts| parts.join("."));
            let full_name = full_name.filter(|full_name| full_name != table);
            find(&full_name.unwrap_or_else(|| format!("public.{table}")))
        });
        let Some(at) = in_full.or_else(|| find(table)) else {
            return Err(Error::in_file(
                &self.data.join(format!("{table}.csv")),
                format_args!("table {table} has no such file of rows"),
            ));
        };
        Ok(CsvFile {
            path: &self.files[at],
            null: self.null_marker.as_deref(),
        })
    }
}

/// The files in a folder that are not hidden, in order.
fn listing(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder
        .read_dir()
        .map_err(|cause| Error::in_file(folder, cause))?
    {
        let entry = entry.map_err(|cause| Error::in_file(folder, cause))?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

fn no_tables(folder: &Path, others: &[PathBuf]) -> Error {
    let extension = |path: &PathBuf| Some(format!(".{}", path.extension()?.display()));
    let found = Vec::from_iter(others.iter().filter_map(extension).collect::<BTreeSet<_>>());
    let mut message = "the folder has neither a schema.sql nor .csv files".to_owned();
    if !found.is_empty() {
        message += &format!("; its {} files are not read as tables", found.join(", "));
    }
    if let Some(model) = others.iter().find(|path| path.ends_with("model.json")) {
        message += &format!("; did you mean {}?", model.display());
    }
    Error::in_file(folder, message)
}

impl Declared {
    fn read(path: &Path, functions: &Functions) -> Result<Self> {
        let sql = read_text(path)?;
        let (schema, paths) = read_schema_and_paths(&sql, Some(functions)).map_err(|error| {
            Error::source_fault(error.render(&path.display().to_string(), &sql))
        })?;
        Ok(Self { schema, paths })
    }

    fn relation(&self, name: &str) -> Result<Relation> {
        self.schema.relation(&[name])?.ok_or_else(|| no_table(name))
    }
}

impl Source for FolderSource {
    fn names(&self) -> Vec<String> {
        match &self.declared {
            Some(declared) => declared.schema.relation_names(),
            None => self.file_names.names().to_vec(),
        }
    }

    fn relation(&self, name: &str) -> Result<Relation> {
        let Some(declared) = &self.declared else {
            return csv::infer_table(name, self.file(name)?).map(Relation::Table);
        };
        match declared.relation(name)? {
            Relation::Table(table) if let Ok(file) = self.file(table.name()) => {
                csv::infer_untyped(&table, file).map(Relation::Table)
            }
            other => Ok(other),
        }
    }

    fn is_view(&self, _name: &str) -> Option<bool> {
        self.declared.is_none().then_some(false)
    }

    fn name_parts(&self, name: &str) -> Vec<String> {
        let declared = self.declared.as_ref().and_then(|own| own.paths.get(name));
        declared.cloned().unwrap_or_else(|| vec![name.to_owned()])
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

    fn file_of(&self, table: &Table) -> Option<PathBuf> {
        Some(self.file(table.name()).ok()?.path.to_owned())
    }

    fn should_analyze(&self, name: &str) -> Result<bool> {
        match self
            .declared
            .as_ref()
            .map(|declared| declared.relation(name))
        {
            Some(Ok(Relation::Table(table))) => self.file(table.name()).map(|_| true),
            _ => Ok(true),
        }
    }
}
