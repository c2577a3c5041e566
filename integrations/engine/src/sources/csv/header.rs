//! Finds a CSV file's delimiter, and its header below any titles.

use std::path::Path;

use rules::__private::find_named;
use rules::catalog::TableColumn;

use super::CsvFile;
use super::records::Records;
use crate::error::{Error, Result};
use crate::sources::has_extension;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How many records at the top of a file are looked at.
const SAMPLE: usize = 30;

/// The top of a file, as one delimiter splits it.
struct Sample {
    delimiter: u8,
    /// The labels of each record, and its number of cells.
    records: Vec<(Vec<String>, usize)>,
}

impl Sample {
    fn read(file: CsvFile<'_>, delimiter: u8) -> Result<Self> {
        let (mut reader, mut records) = (Records::open(file, delimiter)?, Vec::new());
        // A fault may come from the wrong delimiter. If not, it is met again with the rows.
        while records.len() < SAMPLE && reader.advance_unchecked().unwrap_or(false) {
            records.push((reader.labels(), reader.len()));
        }
        if records
            .first()
            .is_some_and(|(labels, _)| labels.iter().any(|label| label.contains('\0')))
        {
            return Err(Error::in_file(
                file.path,
                "the file is not UTF-8 text; save it as UTF-8",
            ));
        }
        Ok(Self { delimiter, records })
    }

    fn open_after(&self, file: CsvFile<'_>, header: usize) -> Result<Records> {
        let mut records = Records::open(file, self.delimiter)?;
        for _ in 0..=header {
            records.advance_unchecked()?;
        }
        records.take_as_header()?;
        Ok(records)
    }

    fn filled(&self, at: usize) -> usize {
        self.records[at]
            .0
            .iter()
            .filter(|label| !label.is_empty())
            .count()
    }

    /// The first record with several labels, if it is the top one or most rows below are as wide.
    fn wide_header(&self) -> Option<(usize, bool)> {
        // pandas and R leave the label of their row numbers empty.
        let is_wide = |at: usize| {
            self.filled(at) > 1 || matches!(&self.records[at], (labels, 2) if labels.len() == 2)
        };
        let header = (0..self.records.len()).find(|&at| is_wide(at))?;
        let below = (header + 1..self.records.len()).filter(|&at| self.filled(at) > 0);
        let (alike, unlike): (Vec<_>, Vec<_>) =
            below.partition(|&at| self.records[at].1 == self.records[header].1);
        let is_top = (0..header).all(|at| self.filled(at) == 0);
        (is_top || alike.len() > unlike.len()).then_some((header, alike.len() >= unlike.len()))
    }
}

/// The likeliest first.
fn delimiters(path: &Path) -> [u8; 4] {
    let mut delimiters = DELIMITERS;
    if has_extension(path, "tsv") {
        delimiters.sort_by_key(|delimiter| *delimiter != b'\t');
    }
    delimiters
}

/// Opens a file at its first row, and gives the cell that holds each of the columns. Only one that
/// no query can use may be missing.
pub(super) fn find_declared(
    file: CsvFile<'_>,
    columns: &[TableColumn],
) -> Result<(Records, Vec<Option<usize>>)> {
    let path = file.path;
    let mut fewest_missing: Vec<&str> = columns.iter().map(|column| &*column.name).collect();
    let mut nearest = None;
    for delimiter in delimiters(path) {
        let sample = Sample::read(file, delimiter)?;
        for (at, (labels, _)) in sample.records.iter().enumerate() {
            let cell_of = |column: &TableColumn| find_named(labels, &column.name, |label| label);
            let cells: Vec<_> = columns.iter().map(cell_of).collect();
            let missing = columns.iter().zip(&cells);
            let missing =
                missing.filter(|(column, cell)| cell.is_none() && column.unsupported.is_none());
            let missing: Vec<&str> = missing.map(|(column, _)| &*column.name).collect();
            let found: Vec<_> = cells.iter().flatten().copied().collect();
            if missing.is_empty() && (columns.is_empty() || !found.is_empty()) {
                let records = sample.open_after(file, at)?;
                refuse_repeats(&records, labels, &found)?;
                return Ok((records, cells));
            }
            if nearest.is_none() || missing.len() < fewest_missing.len() {
                (fewest_missing, nearest) = (missing, Some(labels.join(", ")));
            }
        }
    }
    let missing = fewest_missing.join(", ");
    Err(match nearest {
        Some(found) => Error::in_file(
            path,
            format_args!("the header lacks the columns {missing}; it reads: {found}"),
        ),
        None => no_header(path),
    })
}

/// Opens a file at its first row, and gives the labels of its header.
pub(super) fn find_unknown(file: CsvFile<'_>) -> Result<(Records, Vec<String>)> {
    let path = file.path;
    let samples: Vec<_> = delimiters(path)
        .iter()
        .map(|&delimiter| Sample::read(file, delimiter))
        .collect::<Result<_>>()?;
    let wide = samples
        .iter()
        .filter_map(|sample| Some((sample, sample.wide_header()?)));
    // Rows that agree with the header count most, then a header near the top, then its width.
    let best = wide
        .min_by_key(|(sample, (at, agrees))| (!agrees, *at, std::cmp::Reverse(sample.filled(*at))));
    let (sample, at) = match best {
        Some((sample, (at, _))) => (sample, at),
        None => {
            let first = (0..samples[0].records.len()).find(|&at| samples[0].filled(at) > 0);
            (&samples[0], first.ok_or_else(|| no_header(path))?)
        }
    };
    let (records, labels) = (sample.open_after(file, at)?, &sample.records[at].0);
    let named: Vec<_> = (0..labels.len())
        .filter(|&cell| !labels[cell].is_empty())
        .collect();
    refuse_repeats(&records, labels, &named)?;
    Ok((records, labels.clone()))
}

fn refuse_repeats(records: &Records, labels: &[String], used: &[usize]) -> Result<()> {
    let mut counts = rustc_hash::FxHashMap::<&str, usize>::default();
    labels
        .iter()
        .for_each(|label| *counts.entry(label).or_default() += 1);
    match used
        .iter()
        .map(|&cell| &labels[cell])
        .find(|label| counts[label.as_str()] > 1)
    {
        Some(label) => Err(records.fault(format_args!("the header has two columns named {label}"))),
        None => Ok(()),
    }
}

fn no_header(path: &Path) -> Error {
    Error::in_file(path, "the file has no header row")
}
