//! Counts the memory of the rows that operators hold, against a limit.

use std::cell::Cell;
use std::rc::Rc;

use rules::scalar::Value;

use super::stream::flatten;
use super::{Execution, Layout, Row, Stream};
use crate::error::{Error, Result};

/// What a row takes in the list or the table that holds it, which may be half empty.
const ENTRY: usize = 2 * size_of::<Row>();

pub(super) struct Memory {
    limit: usize,
    used: Cell<usize>,
}

/// One operator's part of the memory, which is given back on drop. Without a limit it counts nothing.
pub(super) struct Held {
    memory: Option<Rc<Memory>>,
    bytes: usize,
}

impl Held {
    /// Takes `bytes` more, which are computed only if there is a limit.
    #[inline]
    pub fn grow(&mut self, bytes: impl FnOnce() -> usize) -> Result<()> {
        let Some(memory) = &self.memory else {
            return Ok(());
        };
        let bytes = bytes();
        self.bytes += bytes;
        memory.used.update(|used| used + bytes);
        match memory.used.get() <= memory.limit {
            true => Ok(()),
            false => Err(Error::MemoryLimit(memory.limit)),
        }
    }

    #[inline]
    pub fn add(&mut self, row: &[Value]) -> Result<()> {
        self.grow(|| row_bytes(row))
    }

    /// Gives back what these rows took.
    pub fn remove(&mut self, rows: &[Row]) {
        if self.memory.is_some() {
            self.shrink(rows.iter().map(|row| row_bytes(row)).sum());
        }
    }

    pub fn clear(&mut self) {
        self.shrink(self.bytes);
    }

    pub fn collect(&mut self, rows: impl Iterator<Item = Result<Row>>) -> Result<Vec<Row>> {
        let held = rows.map(|row| row.and_then(|row| self.add(&row).map(|()| row)));
        held.collect()
    }

    /// Another part of the same memory, empty so far.
    pub fn another(&self) -> Self {
        Self {
            memory: self.memory.clone(),
            bytes: 0,
        }
    }

    fn shrink(&mut self, bytes: usize) {
        if let Some(memory) = &self.memory {
            self.bytes -= bytes;
            memory.used.update(|used| used - bytes);
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.clear();
    }
}

fn row_bytes(row: &[Value]) -> usize {
    ENTRY + Value::footprint_of(row)
}

impl<'a> Execution<'a> {
    /// Fails with [`Error::MemoryLimit`] once the standard operators together hold more than `bytes`
    /// of rows, keys and aggregates. Values count by their [footprint](Value::footprint).
    #[must_use]
    pub fn with_memory_limit(self, bytes: usize) -> Self {
        let memory = Memory {
            limit: bytes,
            used: Cell::new(0),
        };
        Self {
            memory: Some(Rc::new(memory)),
            ..self
        }
    }

    /// The bytes that count against the [limit](Self::with_memory_limit) now. Without one, zero.
    pub fn memory_held(&self) -> usize {
        self.memory.as_ref().map_or(0, |memory| memory.used.get())
    }

    pub(super) fn held(&self) -> Held {
        Held {
            memory: self.memory.clone(),
            bytes: 0,
        }
    }

    /// Counts memory for the rest of the run.
    pub(super) fn keep(&self, held: Held) {
        self.state.kept.borrow_mut().push(held);
    }

    /// A stream whose rows are all computed when the first is needed. What `compute` holds counts
    /// until the last is read.
    pub(super) fn blocking(
        &self,
        layout: Layout,
        compute: impl FnOnce(&mut Held) -> Result<Vec<Row>> + 'a,
    ) -> Stream<'a> {
        let mut held = self.held();
        let rows = std::iter::once_with(move || {
            let rows = compute(&mut held)?.into_iter();
            Ok(rows.map(move |row| {
                // This moves it into the iterator.
                let _ = &held;
                Ok(row)
            }))
        });
        Stream::new(layout, flatten(rows))
    }
}
