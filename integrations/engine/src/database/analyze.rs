//! Measures a database's tables, and saves their statistics.

use std::io::Write;
use std::path::{Path, PathBuf};

use rules::catalog::{Relation, StatisticsFile, TableStatistics};

use super::{Database, Mounted};
use crate::error::{Error, Result};
use crate::measure::{add_values, survey};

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
    /// How many tables and views are done. Each counts once for each pass over the rows.
    pub done: usize,
    /// How many there are, counted in the same way.
    pub total: usize,
}

impl Progress<'_> {
    fn count_row(&mut self, report: &mut dyn FnMut(Progress<'_>)) {
        self.rows += 1;
        if self.rows.is_multiple_of(ROWS_A_REPORT) {
            report(*self);
        }
    }
}

impl Database {
    /// Reads every table twice, replaces the statistics file of each source that has one, and
    /// returns their paths. A file is replaced whole or not at all. Open the database again to use
    /// them. They hold samples and other values from the rows.
    ///
    /// A table whose rows are not there keeps its statistics, with a [warning](Self::take_warnings).
    pub fn analyze(&self, mut report: impl FnMut(Progress<'_>)) -> Result<Vec<PathBuf>> {
        self.write_statistics(true, &mut report)
    }

    /// Like [`analyze`](Self::analyze), but reads once and stores no value from any row: only the
    /// numbers of rows, distinct values and NULLs.
    pub fn analyze_without_values(
        &self,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<Vec<PathBuf>> {
        self.write_statistics(false, &mut report)
    }

    fn write_statistics(
        &self,
        with_values: bool,
        report: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Vec<PathBuf>> {
        let stored = self
            .schemas
            .iter()
            .filter_map(|schema| Some((schema, schema.statistics_path.as_ref()?)));
        let steps = |schema: &Mounted| schema.names.names().len() * (1 + usize::from(with_values));
        let total = stored.clone().map(|(schema, _)| steps(schema)).sum();
        let (mut written, mut start) = (
            Vec::new(),
            Progress {
                table: "",
                rows: 0,
                done: 0,
                total,
            },
        );
        for (schema, path) in stored {
            let file = measure(schema, with_values, start, report)?;
            replace(path, &file.to_json()).map_err(|cause| Error::in_file(path, cause))?;
            written.push(path.clone());
            start.done += steps(schema);
        }
        Ok(written)
    }
}

fn measure(
    schema: &Mounted,
    with_values: bool,
    start: Progress<'_>,
    report: &mut dyn FnMut(Progress<'_>),
) -> Result<StatisticsFile> {
    let (source, names) = (&*schema.source, schema.names.names());
    let (mut surveys, mut second_pass, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    for (done, name) in (start.done..).zip(names) {
        let mut progress = Progress {
            table: name,
            done,
            ..start
        };
        report(progress);
        let is_wanted = source.should_analyze(name).unwrap_or_else(|cause| {
            faults.push((name, cause));
            false
        });
        if is_wanted && let Relation::Table(table) = source.relation(name)? {
            second_pass.push(Progress {
                done: done + names.len(),
                ..progress
            });
            surveys.push(survey(source, table, || progress.count_row(report))?);
        }
    }
    if with_values {
        add_values(source, &mut surveys, |table| {
            second_pass[table].count_row(report)
        })?;
    }
    let mut tables: Vec<_> = surveys
        .into_iter()
        .map(|survey| (survey.table, survey.statistics))
        .collect();
    let is_any_measured = !tables.is_empty();
    for (name, cause) in faults {
        if !is_any_measured {
            return Err(cause);
        }
        schema.warn(format!("{name} is not analyzed: {cause}"));
        if let (Ok(old), Ok(Relation::Table(table))) = (schema.statistics(), source.relation(name))
            && old.has_table(table.name())
        {
            let statistics = old.for_table(&table);
            tables.push((table, statistics));
        }
    }
    let mut file = StatisticsFile::default();
    for (table, mut statistics) in tables {
        if !with_values {
            forget_values(&mut statistics);
        }
        file.insert(&table, &statistics);
    }
    Ok(file)
}

fn forget_values(statistics: &mut TableStatistics) {
    statistics.sample = None;
    for column in &mut statistics.columns {
        (column.min, column.max, column.common, column.histogram) = (None, None, None, None);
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
