//! The rows that flow between operators.

use std::cell::Cell;
use std::rc::Rc;

use planner_runtime::Cx;
use rules::ColumnId;
use rules::scalar::Value;
use rustc_hash::FxHashMap;

use crate::error::Result;

/// One value a column.
pub type Row = Vec<Value>;

/// Rows, one by one. Nothing after an error means anything.
pub type Rows<'a> = Box<dyn Iterator<Item = Result<Row>> + 'a>;

/// Which column is where in a row. Collect one from column ids.
#[derive(Clone, Debug, Default)]
pub struct Layout(Rc<(Vec<ColumnId>, FxHashMap<ColumnId, usize>)>);

impl Layout {
    /// The columns, in order.
    pub fn ids(&self) -> &[ColumnId] {
        &self.0.0
    }

    /// Where a column is.
    pub fn position(&self, id: ColumnId) -> Option<usize> {
        self.0.1.get(&id).copied()
    }

    pub(super) fn followed_by(&self, more: impl IntoIterator<Item = ColumnId>) -> Self {
        self.ids().iter().copied().chain(more).collect()
    }
}

impl FromIterator<ColumnId> for Layout {
    fn from_iter<I: IntoIterator<Item = ColumnId>>(ids: I) -> Self {
        let ids: Vec<_> = ids.into_iter().collect();
        let positions = ids.iter().copied().zip(0..).collect();
        Self(Rc::new((ids, positions)))
    }
}

/// An iterator over the rows of one operator, and their layout.
pub struct Stream<'a> {
    layout: Layout,
    rows: Rows<'a>,
}

impl<'a> Stream<'a> {
    /// A stream of rows that each have one value for each column of `layout`.
    pub fn new(layout: Layout, rows: impl Iterator<Item = Result<Row>> + 'a) -> Self {
        Self {
            layout,
            rows: Box::new(rows),
        }
    }

    /// Which column is where in each row.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(super) fn watched(self, cx: &'a Cx, counts: Counts) -> Self {
        Self::new(
            self.layout,
            Watched {
                cx,
                counts,
                rows: Some(self.rows),
            },
        )
    }
}

impl Iterator for Stream<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        self.rows.next()
    }
}

/// The rows of one batch after another, with an error in place of a batch that failed.
pub(super) fn flatten<B: Iterator<Item = Result<Row>>>(
    batches: impl Iterator<Item = Result<B>>,
) -> impl Iterator<Item = Result<Row>> {
    batches.flat_map(|batch| {
        let (rows, error) = match batch {
            Ok(rows) => (Some(rows), None),
            Err(error) => (None, Some(Err(error))),
        };
        rows.into_iter().flatten().chain(error)
    })
}

/// The rows of a plan, and of its place.
type Counts = [Option<Rc<Cell<u64>>>; 2];

/// Counts an operator's rows, and keeps a deep plan from overflowing the stack.
struct Watched<'a> {
    cx: &'a Cx,
    counts: Counts,
    rows: Option<Rows<'a>>,
}

impl Iterator for Watched<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let rows = self.rows.as_mut()?;
        let row = self.cx.descend(|| rows.next())?;
        for count in self.counts.iter().flatten() {
            count.update(|count| count + 1);
        }
        Some(row)
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        self.cx.descend(|| self.rows = None);
    }
}
