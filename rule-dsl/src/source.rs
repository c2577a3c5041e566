//! Source text, and places in it.

use std::ops::Range;
use std::sync::Arc;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The offset of the first byte.
    pub start: usize,
    /// The offset just past the last byte.
    pub end: usize,
}

impl Span {
    /// The span as a range, for slicing.
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// From the start of this span to the end of `last`.
    pub(crate) fn to(self, last: Span) -> Span {
        Span {
            start: self.start,
            end: last.end,
        }
    }
}

/// The text of a `.rules` file or of an inline `rules!` block. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Source {
    path: Arc<str>,
    text: Arc<str>,
    first_line: usize,
    line_starts: Arc<[usize]>,
}

impl Source {
    /// A whole file, which messages will call `path`. A byte-order mark is dropped.
    pub fn new(path: &str, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Source {
            path: path.into(),
            text: text.into(),
            first_line: 1,
            line_starts,
        }
    }

    /// Says that the text is a part of its file, and begins on `line`.
    pub fn starting_at_line(mut self, line: usize) -> Self {
        self.first_line = line;
        self
    }

    /// What messages call the file.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The text that spans index.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line that holds a byte, counting from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_index(offset) + self.first_line
    }

    /// The column of a byte in characters, counting from 1.
    pub fn column(&self, offset: usize) -> usize {
        let start = self.line_starts[self.line_index(offset)];
        self.text[start..offset].chars().count() + 1
    }

    /// The whole lines that `span` touches.
    pub(crate) fn lines_around(&self, span: Span) -> Span {
        let next = self.line_starts.get(self.line_index(span.end) + 1);
        Span {
            start: self.line_starts[self.line_index(span.start)],
            end: next.copied().unwrap_or(self.text.len()),
        }
    }

    fn line_index(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }
}
