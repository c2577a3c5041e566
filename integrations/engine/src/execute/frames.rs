//! Which rows of a partition are in a row's frame.

use std::ops::Range;

use rules::scalar::{ArithmeticOp, DataType, Frame, FrameBound, FrameExclusion, FrameUnits, Value};

use super::Row;
use super::unary::RowOrder;

/// The rows of a frame: those before what it excludes, the current row if only its peers are
/// excluded, and those after.
pub(super) type Parts = [Range<usize>; 3];

/// The sorted rows of one partition.
pub(super) struct Partition<'r> {
    pub rows: &'r [Row],
    order: &'r RowOrder,
    /// For each row, the number of its group of peers, which tie in the order.
    group_of: Vec<usize>,
    /// Where each group starts, and then the number of rows.
    group_starts: Vec<usize>,
}

impl<'r> Partition<'r> {
    pub fn new(rows: &'r [Row], order: &'r RowOrder) -> Self {
        let (mut group_of, mut group_starts) = (Vec::new(), vec![0]);
        for (group, peers) in rows
            .chunk_by(|a, b| order.compare(a, b).is_eq())
            .enumerate()
        {
            group_of.extend(peers.iter().map(|_| group));
            group_starts.push(group_of.len());
        }
        Self {
            rows,
            order,
            group_of,
            group_starts,
        }
    }

    pub fn group(&self, at: usize) -> usize {
        self.group_of[at]
    }

    pub fn peers(&self, at: usize) -> Range<usize> {
        self.group_starts[self.group(at)]..self.group_starts[self.group(at) + 1]
    }

    pub fn frame(&self, frame: &Frame, at: usize) -> Parts {
        let start = self.boundary(frame.units, &frame.start, at, false);
        let end = self.boundary(frame.units, &frame.end, at, true).max(start);
        let gap = match frame.exclusion {
            FrameExclusion::NoOthers => end..end,
            FrameExclusion::CurrentRow => at..at + 1,
            FrameExclusion::Group | FrameExclusion::Ties => self.peers(at),
        };
        let kept = at..at + usize::from(frame.exclusion == FrameExclusion::Ties);
        [start..gap.start, kept, gap.end..end]
            .map(|part| part.start.clamp(start, end)..part.end.clamp(start, end))
    }

    /// The position of the first row that `bound` names or, if `after`, of the row after the last.
    fn boundary(&self, units: FrameUnits, bound: &FrameBound, at: usize, after: bool) -> usize {
        let (offset, forward) = match bound {
            FrameBound::UnboundedPreceding => return 0,
            FrameBound::UnboundedFollowing => return self.rows.len(),
            FrameBound::CurrentRow => (None, true),
            FrameBound::Preceding(offset) => (Some(offset), false),
            FrameBound::Following(offset) => (Some(offset), true),
        };
        let step = |from: usize, count: Option<&Value>| {
            let count = count
                .and_then(Value::as_int)
                .map_or(0, |count| count.try_into().unwrap_or(usize::MAX));
            let from = from + usize::from(after);
            if forward {
                from.saturating_add(count)
            } else {
                from.saturating_sub(count)
            }
        };
        let by_groups =
            |count| self.group_starts[step(self.group(at), count).min(self.group_starts.len() - 1)];
        match units {
            FrameUnits::Rows => step(at, offset).min(self.rows.len()),
            FrameUnits::Groups => by_groups(offset),
            FrameUnits::Range => {
                let found = offset.and_then(|offset| self.by_distance(at, offset, forward, after));
                found.unwrap_or_else(|| by_groups(None))
            }
        }
    }

    /// `None` if the row's key is NULL, from which only its peers are at any distance.
    fn by_distance(&self, at: usize, offset: &Value, forward: bool, after: bool) -> Option<usize> {
        let &(position, direction) = self.order.0.first()?;
        let key_of = |row: &Row| match &row[position] {
            time @ (Value::Date(_) | Value::Custom(_)) => {
                time.cast(DataType::Timestamp).unwrap_or_default()
            }
            other => other.clone(),
        };
        let key = Some(key_of(&self.rows[at])).filter(|key| !key.is_null())?;
        let op = if forward == direction.descending {
            ArithmeticOp::Subtract
        } else {
            ArithmeticOp::Add
        };
        // An overflow means that the boundary lies beyond every value.
        let target = match (op.apply(&key, offset, DataType::BigInt), &key) {
            // Every number is within an infinite distance of an infinity.
            (Ok(Value::Double(sum)), Value::Double(own)) if sum.is_nan() && own.is_infinite() => {
                let sign = if after == direction.descending {
                    -1.0
                } else {
                    1.0
                };
                Some(Value::Double(sign * f64::INFINITY))
            }
            (target, _) => target.ok(),
        };
        Some(self.rows.partition_point(|row| match &target {
            _ if row[position].is_null() => direction.nulls_first,
            Some(target) if after => direction.compare(&key_of(row), target).is_le(),
            Some(target) => direction.compare(&key_of(row), target).is_lt(),
            None => forward,
        }))
    }
}
