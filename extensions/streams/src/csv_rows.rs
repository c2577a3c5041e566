//! Reads a stream's rows from a pipe, or from a CSV file that may still grow.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::PathBuf;
use std::time::Duration;

use ruleplan_engine::{Error, Row, Rows};
use rules::catalog::{Table, TableColumn};
use rules::scalar::{DataType, Value};

/// How long a followed file rests before it is looked at again.
const POLL: Duration = Duration::from_millis(50);

/// CSV text whose first line names the columns, in any order and letter case.
#[derive(Clone, Debug)]
#[must_use]
pub struct CsvRows {
    /// Without one, standard input.
    path: Option<PathBuf>,
    follows: bool,
    null_marker: Option<String>,
}

impl CsvRows {
    /// The rows of standard input, until it is closed.
    pub fn standard_input() -> Self {
        Self {
            path: None,
            follows: false,
            null_marker: None,
        }
    }

    /// The rows of a file or a named pipe, until its end.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = Some(path.into());
        Self {
            path,
            ..Self::standard_input()
        }
    }

    /// Waits for more at the end of a file, as `tail -f` does. A line counts once it is complete.
    pub fn following(self) -> Self {
        Self {
            follows: true,
            ..self
        }
    }

    /// Sets the cell that stands for NULL, in place of an empty one and `\N`.
    pub fn with_null_marker(self, marker: &str) -> Self {
        let null_marker = Some(marker.to_owned());
        Self {
            null_marker,
            ..self
        }
    }

    /// Waits for the header, and then gives each row as it arrives.
    pub fn open(&self, table: &Table) -> Result<Rows<'static>, Error> {
        let mut reader = self.reader().map_err(|cause| self.fault(cause))?;
        let header = reader.headers().map_err(|cause| self.fault(cause))?;
        if header.is_empty() {
            return Ok(Box::new(std::iter::empty()));
        }
        let place = |column: &TableColumn| {
            let names = || header.iter().map(str::trim);
            let exact = names().position(|name| name == &*column.name);
            let at = exact.or_else(|| names().position(|it| it.eq_ignore_ascii_case(&column.name)));
            let lacking = || self.fault(format_args!("the header has no column {}", column.name));
            Ok((at.ok_or_else(lacking)?, column.clone()))
        };
        let places = table.columns().iter().map(place);
        let places: Vec<_> = places.collect::<Result<_, Error>>()?;
        let (this, mut record) = (self.clone(), csv::StringRecord::new());
        Ok(Box::new(std::iter::from_fn(move || {
            match reader.read_record(&mut record) {
                Ok(has_row) => has_row.then(|| this.row(&record, &places)),
                Err(cause) => Some(Err(this.fault(cause))),
            }
        })))
    }

    fn reader(&self) -> io::Result<csv::Reader<impl Read + use<>>> {
        let bytes: Box<dyn Read> = match &self.path {
            None => Box::new(io::stdin()),
            Some(path) if self.follows => Box::new(Followed(File::open(path)?)),
            Some(path) => Box::new(File::open(path)?),
        };
        let (mut bytes, mut header) = (BufReader::new(bytes), String::new());
        bytes.read_line(&mut header)?;
        let count = |delimiter: &u8| header.bytes().filter(|own| own == delimiter).count();
        let delimiter = [b';', b'\t', b','].into_iter().max_by_key(count);
        let header = header.trim_start_matches('\u{feff}').to_owned();
        Ok(csv::ReaderBuilder::new()
            .delimiter(delimiter.unwrap_or(b','))
            .from_reader(Cursor::new(header).chain(bytes)))
    }

    fn row(
        &self,
        record: &csv::StringRecord,
        places: &[(usize, TableColumn)],
    ) -> Result<Row, Error> {
        let value = |(at, column): &(usize, TableColumn)| {
            let (cell, is_text) = (&record[*at], column.data_type.is_text());
            let is_null = match &self.null_marker {
                Some(marker) => cell == marker,
                None => cell.is_empty() || cell == "\\N",
            };
            let parsed = match column.data_type {
                _ if column.unsupported.is_some() => Ok(Value::Null),
                // A string that cannot be NULL can only be empty.
                _ if is_text && cell.is_empty() && !column.nullable => Ok(cell.into()),
                _ if is_null || (!is_text && cell.trim().is_empty()) => Ok(Value::Null),
                DataType::Timestamp => Value::parse_in_utc(cell),
                data_type => Value::parse(cell, data_type),
            };
            parsed.map_err(|cause| {
                let row = record.position().map_or(0, csv::Position::record);
                self.fault(format_args!("row {row}, column {}: {cause}", column.name))
            })
        };
        places.iter().map(value).collect()
    }

    fn fault(&self, cause: impl Display) -> Error {
        match &self.path {
            Some(path) => Error::source_fault(format_args!("{}: {cause}", path.display())),
            None => Error::source_fault(format_args!("standard input: {cause}")),
        }
    }
}

/// A file that has no end.
struct Followed(File);

impl Read for Followed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let facts = self.0.metadata()?;
            if facts.is_file() && facts.len() < self.0.stream_position()? {
                return Err(io::Error::other(
                    "the file has shrunk while it was followed",
                ));
            }
            std::thread::sleep(POLL);
        }
    }
}
