//! Measures a database's tables, and saves their statistics.

use std::io::Write;
use std::path::{Path, PathBuf};

use rules::catalog::{Relation, StatisticsFile};

use super::Database;
use crate::error::{Error, Result};
use crate::measure::measure;

/// How often progress is reported.
const ROWS_A_REPORT: u64 = 4096;

/// How far [`Database::analyze`] has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The table that is being read.
    pub table: &'a str,
    /// How many of its rows have been read.
    pub rows: u64,
    /// How many tables and views are done.
    pub done: usize,
    /// How many there are.
    pub total: usize,
}

impl Database {
    /// Reads every table, replaces the statistics file of each source that has one, and returns
    /// their paths. A file is replaced whole or not at all. Open the database again to use them.
    ///
    /// A table whose rows are not there keeps its statistics, with a [warning](Self::take_warnings).
    pub fn analyze(&self, mut report: impl FnMut(Progress<'_>)) -> Result<Vec<PathBuf>> {
        let stored = self
            .schemas
            .iter()
            .filter_map(|schema| Some((schema, schema.statistics_path.as_ref()?)));
        let total = stored
            .clone()
            .map(|(schema, _)| schema.names.names().len())
            .sum();
        let (mut written, mut done) = (Vec::new(), 0);
        for (schema, path) in stored {
            let mut file = StatisticsFile::default();
            let (mut faults, mut measured) = (Vec::new(), 0);
            for name in schema.names.names() {
                let mut progress = Progress {
                    table: name,
                    rows: 0,
                    done,
                    total,
                };
                report(progress);
                done += 1;
                let is_wanted = schema.source.should_analyze(name).unwrap_or_else(|cause| {
                    faults.push((name, cause));
                    false
                });
                if is_wanted && let Relation::Table(table) = schema.source.relation(name)? {
                    measured += 1;
                    let on_row = || {
                        progress.rows += 1;
                        if progress.rows.is_multiple_of(ROWS_A_REPORT) {
                            report(progress);
                        }
                    };
                    file.insert(&table, &measure(&*schema.source, &table, on_row)?);
                }
            }
            for (name, cause) in faults {
                if measured == 0 {
                    return Err(cause);
                }
                schema.warn(format!("{name} is not analyzed: {cause}"));
                if let (Ok(old), Ok(Relation::Table(table))) =
                    (schema.statistics(), schema.source.relation(name))
                    && old.has_table(table.name())
                {
                    file.insert(&table, &old.for_table(&table));
                }
            }
            replace(path, &file.to_json()).map_err(|cause| Error::in_file(path, cause))?;
            written.push(path.clone());
        }
        Ok(written)
    }
}

fn replace(path: &Path, content: &str) -> std::io::Result<()> {
    // A plain new file, for a temporary one would be readable by its owner alone.
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create)?;
    draft.write_all(content.as_bytes())?;
    draft.as_file().sync_all()?;
    draft
        .persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
}
