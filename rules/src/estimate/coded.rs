//! Conditions that are tested on a sample's codes, a batch of rows at a time.

use smallvec::{SmallVec, smallvec};

use super::frequencies::against_literal;
use super::stored::PlanSample;
use crate::catalog::sample::SampleColumn;
use crate::scalar::{CompareOp, Expr, ExprKind, IsTest, Value};

/// The rows that are tested at a time.
pub(super) const BATCH: usize = 512;
/// A longer IN list, or a larger tree of ANDs and ORs, is evaluated like any expression.
const MOST_RANGES: usize = 8;
const MOST_NODES: usize = 1024;

pub(super) enum Coded<'a> {
    Column(Codes<'a>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl<'a> Coded<'a> {
    pub fn of(sample: &'a PlanSample, condition: &Expr) -> Option<Self> {
        let parts = || -> Option<Vec<Self>> {
            let parts = (condition.size() <= MOST_NODES).then(|| condition.inputs().iter())?;
            parts.map(|part| Self::of(sample, part)).collect()
        };
        match (condition.kind(), condition.columns()) {
            (ExprKind::And, _) => parts().map(Self::All),
            (ExprKind::Or, _) => parts().map(Self::Any),
            (_, columns) => {
                let column = columns.first().filter(|_| columns.len() == 1)?;
                Codes::of(sample.column(column)?, condition).map(Self::Column)
            }
        }
    }

    /// Clears the flags of those rows from `first` on for which the condition is not TRUE.
    pub fn narrow(&self, first: usize, passes: &mut [bool]) {
        match self {
            Self::Column(codes) => codes.narrow(first, passes),
            Self::All(parts) => parts.iter().for_each(|part| part.narrow(first, passes)),
            Self::Any(parts) => {
                let mut any = [false; BATCH];
                for part in parts {
                    let mut own = [true; BATCH];
                    part.narrow(first, &mut own[..passes.len()]);
                    any.iter_mut().zip(own).for_each(|(any, own)| *any |= own);
                }
                keep_only(passes, any);
            }
        }
    }
}

fn keep_only(passes: &mut [bool], kept: [bool; BATCH]) {
    let pairs = passes.iter_mut().zip(kept);
    pairs.for_each(|(passes, kept)| *passes &= kept);
}

/// The codes of a column that pass a condition, as ranges from a start and of a length.
pub(super) struct Codes<'a> {
    column: &'a SampleColumn,
    ranges: SmallVec<[(u16, u16); 2]>,
}

impl<'a> Codes<'a> {
    /// `None` unless searching the sorted values tells which pass.
    fn of(column: &'a SampleColumn, condition: &Expr) -> Option<Self> {
        let values = &column.values;
        let equal = |value: &Value| {
            let start = values.partition_point(|own| own < value);
            start..start + usize::from(values.get(start) == Some(value))
        };
        let nulls = equal(&Value::Null);
        let ranges: SmallVec<[_; 2]> = match (
            against_literal(condition),
            condition.kind(),
            condition.inputs(),
        ) {
            (Some((op, value)), ..) => match (op, equal(value)) {
                (CompareOp::Eq, equal) => smallvec![equal],
                (CompareOp::NotEq, equal) => smallvec![0..equal.start, equal.end..nulls.start],
                (CompareOp::Lt, equal) => smallvec![0..equal.start],
                (CompareOp::LtEq, equal) => smallvec![0..equal.end],
                (CompareOp::Gt, equal) => smallvec![equal.end..nulls.start],
                (CompareOp::GtEq, equal) => smallvec![equal.start..nulls.start],
            },
            (_, _, [input, ..]) if input.as_column().is_none() => return None,
            (_, ExprKind::InList, [_, items @ ..]) if items.len() <= MOST_RANGES => {
                let values = items
                    .iter()
                    .map(|item| item.as_literal().filter(|value| !value.is_null()));
                values
                    .map(|value| value.map(equal))
                    .collect::<Option<_>>()?
            }
            (_, ExprKind::Is(IsTest::Null), _) => smallvec![nulls],
            (_, ExprKind::Is(IsTest::NotNull), _) => smallvec![0..nulls.start],
            _ => return None,
        };
        let ranges = ranges
            .iter()
            .map(|range| (range.start as u16, range.len() as u16));
        Some(Self {
            column,
            ranges: ranges.collect(),
        })
    }

    /// Clears the flags of those rows from `first` on that fail. These loops become vector code.
    fn narrow(&self, first: usize, passes: &mut [bool]) {
        let (codes, mut any) = (&self.column.codes[first..], [false; BATCH]);
        for &(start, length) in &self.ranges {
            for (any, code) in any.iter_mut().zip(codes) {
                *any |= code.wrapping_sub(start) < length;
            }
        }
        keep_only(passes, any);
    }
}
