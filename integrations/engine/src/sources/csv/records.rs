//! The records of a CSV file, checked for their shape.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Chain, Read};
use std::path::PathBuf;

use csv::{ByteRecord, Position, Reader, ReaderBuilder};

use super::CsvFile;
use crate::error::{Error, Result};

/// A last line that is added to each file. The csv crate lets a quote that is never closed take
/// the rest of the file without complaint; then it takes this line too, which gives it away.
const END: &[u8] = b"\r\0end of file\0";

pub(super) struct Records {
    path: PathBuf,
    reader: Reader<Chain<File, &'static [u8]>>,
    record: ByteRecord,
    delimiter: u8,
    null: Option<String>,
    /// The number of cells in the header, without empty ones at its end.
    width: usize,
    header: Option<Position>,
    keeps_empty_rows: bool,
}

impl Records {
    pub fn open(CsvFile { path, null }: CsvFile<'_>, delimiter: u8) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::in_file(path, cause))?;
        let mut builder = ReaderBuilder::new();
        let reader = builder
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(file.chain(END));
        Ok(Self {
            path: path.to_owned(),
            reader,
            record: ByteRecord::new(),
            delimiter,
            null: null.map(Into::into),
            width: 0,
            header: None,
            keeps_empty_rows: false,
        })
    }

    /// Spreadsheets write semicolons where the comma is the decimal mark.
    pub fn has_decimal_commas(&self) -> bool {
        self.delimiter == b';'
    }

    pub fn is_null(&self, text: &str) -> bool {
        match &self.null {
            Some(marker) => text == marker,
            None => matches!(text, "" | "\\N"),
        }
    }

    pub fn keep_empty_rows(&mut self, keep: bool) {
        self.keeps_empty_rows = keep;
    }

    /// Moves to the next record of any shape, and tells whether there is one.
    pub fn advance_unchecked(&mut self) -> Result<bool> {
        let found = self.reader.read_byte_record(&mut self.record);
        if !found.map_err(|cause| Error::in_file(&self.path, cause))?
            || self.record.as_slice() == &END[1..]
        {
            return Ok(false);
        }
        if self.record.as_slice().ends_with(END) {
            return Err(self.fault("a quote is opened, and never closed"));
        }
        Ok(true)
    }

    /// The cells of the current record, trimmed, without empty ones at its end.
    pub fn labels(&self) -> Vec<String> {
        let cells = self.record.iter().take(self.filled_width());
        cells
            .map(|cell| String::from_utf8_lossy(cell).trim().to_owned())
            .collect()
    }

    pub fn len(&self) -> usize {
        self.record.len()
    }

    pub fn take_as_header(&mut self) -> Result<()> {
        (self.width, self.header) = (self.filled_width(), self.record.position().cloned());
        (0..self.width).try_for_each(|cell| self.text(cell, "header").map(drop))
    }

    /// Moves to the next row of data, and tells whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            let line_before = self.reader.position().line();
            if !self.advance_unchecked()? {
                return Ok(false);
            }
            if self.width == 1 && self.keeps_empty_rows && self.skipped_a_line(line_before) {
                return Err(self.fault(
                    "the blank line above may be a NULL or a gap; write \"\" for a NULL, or remove the line",
                ));
            }
            let filled = self.filled_width();
            // The csv crate skips blank lines, so this was written as `""`.
            let is_quoted_empty = self.width == 1 && self.len() == 1 && self.record[0].is_empty();
            if filled == 0
                && !is_quoted_empty
                && !(self.keeps_empty_rows && self.len() >= self.width)
            {
                continue;
            }
            if self.len() < self.width || filled > self.width {
                let (cells, width) = (self.len(), self.width);
                let (plural, line) = (
                    if cells == 1 { "" } else { "s" },
                    self.line(self.header.as_ref()),
                );
                return Err(self.fault(format_args!(
                    "the row has {cells} cell{plural}, but the header has {width}; line {line} was taken for the header"
                )));
            }
            return Ok(true);
        }
    }

    pub fn text(&self, cell: usize, name: &str) -> Result<&str> {
        let text = std::str::from_utf8(self.record.get(cell).unwrap_or_default());
        text.map_err(|_| self.fault_in(cell, name, "the text is not UTF-8; save the file as UTF-8"))
    }

    pub fn fault(&self, cause: impl Display) -> Error {
        Error::in_file(
            &self.path,
            format_args!("line {}: {cause}", self.line(self.record.position())),
        )
    }

    pub fn fault_in(&self, cell: usize, name: &str, cause: impl Display) -> Error {
        Error::in_file(
            &self.path,
            format_args!(
                "line {}, column {} ({name}): {cause}",
                self.line(self.record.position()),
                cell + 1
            ),
        )
    }

    fn filled_width(&self) -> usize {
        (0..self.len())
            .rposition(|cell| !self.record[cell].trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    fn skipped_a_line(&self, line_before: u64) -> bool {
        let own_breaks = self
            .record
            .as_slice()
            .iter()
            .filter(|byte| **byte == b'\n')
            .count();
        self.reader.position().line() - line_before > own_breaks as u64 + 1
    }

    /// The line on which a record starts. The csv crate's position is from before the
    /// line breaks that it skipped to get there.
    fn line(&self, position: Option<&Position>) -> u64 {
        let Some(position) = position else {
            return 1;
        };
        let skipped = || -> std::io::Result<usize> {
            let mut file = BufReader::new(File::open(&self.path)?);
            file.seek_relative(position.byte().cast_signed())?;
            let breaks = file
                .fill_buf()?
                .iter()
                .take_while(|byte| matches!(byte, b'\r' | b'\n'));
            Ok(breaks.filter(|byte| **byte == b'\n').count())
        };
        position.line() + skipped().unwrap_or(0) as u64
    }
}
