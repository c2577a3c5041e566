//! The right rows of a range join, arranged so that those within a left row's bounds are quick to find.
//! The join still tests its whole condition on each of them.

use rules::ColumnSet;
use rules::ordered::JoinBound;
use rules::scalar::{Conjuncts, Expr, Value};

use super::{Execution, Layout, Row, cells};
use crate::error::Result;

/// What a right row's low end must not exceed, and what its high end must reach: each as an
/// expression of the left row and one of the right. In a band, both ends are one value.
pub(super) struct Ends([Option<[Expr; 2]>; 2]);

impl Ends {
    pub fn new(execution: &Execution<'_>, on: &Conjuncts, layouts: [&Layout; 2]) -> Result<Self> {
        let [left, right] = layouts.map(|own| own.ids().iter().copied().collect::<ColumnSet>());
        let bounds = on
            .iter()
            .filter_map(|own| JoinBound::of(own, &left, &right));
        let (lows, highs): (Vec<_>, Vec<_>) = bounds.partition(|bound| bound.right_is_less);
        // Two bounds on one value are a range, which few rows are within.
        let paired = lows.iter().find_map(|low| {
            let is_pair = |high: &&JoinBound<'_>| high.left == low.left || high.right == low.right;
            Some([Some(low), Some(highs.iter().find(is_pair)?)])
        });
        let [low, high] = paired
            .unwrap_or([lows.first(), highs.first()])
            .map(|bound| {
                let bind = |own: &JoinBound<'_>| -> Result<_> {
                    let left = execution.bind(own.left, layouts[0])?;
                    Ok([left, execution.bind(own.right, layouts[1])?])
                };
                bound.map(bind).transpose()
            });
        Ok(Self([low?, high?]))
    }

    fn of(&self, side: usize, row: &[Value]) -> Span {
        // An absent end is NULL on both sides, which equals itself.
        let (mut ends, mut has_failed) = ([Value::Null, Value::Null], false);
        for (end, sides) in ends.iter_mut().zip(&self.0) {
            match sides.as_ref().map(|sides| sides[side].eval(&cells(row))) {
                Some(Ok(Value::Null)) => return Span::Empty,
                Some(Ok(value)) => *end = value,
                Some(Err(_)) => has_failed = true,
                None => {}
            }
        }
        if has_failed {
            Span::Unknown
        } else {
            Span::Known(ends)
        }
    }
}

enum Span {
    Known([Value; 2]),
    Empty,
    Unknown,
}

/// A search tree by the low ends, in which the root of each stretch is at its middle.
#[derive(Default)]
pub(super) struct Intervals {
    /// The ends and the position of each row.
    sorted: Vec<([Value; 2], usize)>,
    /// For each root, the place in its stretch that has the greatest high end.
    highest: Vec<usize>,
    /// The rows whose ends raise an error, which the condition may then do too.
    unknown: Vec<usize>,
}

impl Intervals {
    pub fn new(ends: &Ends, rows: &[Row]) -> Self {
        let mut tree = Self::default();
        for (at, row) in rows.iter().enumerate() {
            match ends.of(1, row) {
                Span::Known(own) => tree.sorted.push((own, at)),
                Span::Unknown => tree.unknown.push(at),
                Span::Empty => {}
            }
        }
        tree.sorted.sort();
        tree.highest = vec![0; tree.sorted.len()];
        tree.note_highest(0, tree.sorted.len());
        tree
    }

    fn high(&self, place: usize) -> &Value {
        &self.sorted[place].0[1]
    }

    fn note_highest(&mut self, start: usize, end: usize) -> Option<usize> {
        let root = (start < end).then(|| start.midpoint(end))?;
        let below = [
            self.note_highest(start, root),
            self.note_highest(root + 1, end),
        ];
        let places = below.into_iter().flatten().chain([root]);
        self.highest[root] = places.max_by_key(|&place| self.high(place))?;
        Some(self.highest[root])
    }

    /// The positions of the rows that may match `left`, one by one, as a semi join needs few.
    pub fn find<'t>(
        &'t self,
        ends: &Ends,
        left: &[Value],
    ) -> impl Iterator<Item = usize> + use<'t> {
        let (bounds, may_match) = match ends.of(0, left) {
            Span::Known(bounds) => (Some(bounds), true),
            Span::Unknown => (None, true),
            Span::Empty => (None, false),
        };
        let mut pending = Vec::from_iter(may_match.then_some((0_usize, self.sorted.len())));
        let known = std::iter::from_fn(move || {
            let starts = |at: usize| bounds.as_ref().is_none_or(|b| self.sorted[at].0[0] <= b[0]);
            let reaches = |at: usize| bounds.as_ref().is_none_or(|b| *self.high(at) >= b[1]);
            loop {
                let (start, end) = pending.pop()?;
                let root = start.midpoint(end);
                if start == end || !starts(start) || !reaches(self.highest[root]) {
                    continue;
                }
                pending.extend([(root + 1, end), (start, root)]);
                if starts(root) && reaches(root) {
                    return Some(self.sorted[root].1);
                }
            }
        });
        known.chain(self.unknown.iter().copied().filter(move |_| may_match))
    }
}
