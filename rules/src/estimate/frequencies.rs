//! Estimates from common values and histograms.

use std::cmp::Ordering;

use planner_runtime::{Cx, Plan};

use super::profile::{Profile, ProfileOf};
use super::selectivity::{self, stray_row};
use super::stored::{CommonValuesOf, HistogramOf};
use crate::ColumnId;
use crate::catalog::{CommonValues, Histogram};
use crate::scalar::{CompareOp, Expr, ExprKind, IsTest, Value};

/// The rows of a column, in three parts: NULLs, common values, and the rest.
pub(super) struct Frequencies {
    profile: Profile,
    common: Option<CommonValues>,
    histogram: Option<Histogram>,
}

impl Frequencies {
    pub fn of(cx: &Cx, source: Plan, column: ColumnId) -> Self {
        Self {
            profile: cx.ask(source, ProfileOf(column)),
            common: cx.ask(source, CommonValuesOf(column)),
            histogram: cx.ask(source, HistogramOf(column)),
        }
    }

    fn common(&self) -> &[(Value, f64)] {
        self.common.as_ref().map_or(&[], CommonValues::shares)
    }

    fn share_of(&self, value: &Value) -> Option<f64> {
        self.common.as_ref()?.share_of(value)
    }

    fn other_values(&self) -> f64 {
        (self.profile.domain - self.common().len() as f64).max(0.0)
    }

    fn other_rows(&self) -> f64 {
        let common: f64 = self.common().iter().map(|(_, share)| share).sum();
        match self.other_values() > 0.0 {
            true => (1.0 - self.profile.nulls - common).max(0.0),
            false => 0.0,
        }
    }

    /// The share of the rows that pass conditions which read this column alone.
    pub fn selectivity(&self, conditions: &[&Expr]) -> f64 {
        let null = (Value::Null, self.profile.nulls);
        let mut passing = 0.0;
        for (value, share) in self.common().iter().chain([&null]) {
            match holds(conditions, value) {
                Some(holds) => passing += share * f64::from(holds),
                None => {
                    return selectivity::of_all(conditions.iter().copied(), &|_| {
                        Some(self.profile)
                    });
                }
            }
        }
        passing += self.other_rows() * self.of_others(conditions);
        passing.max(stray_row(&self.profile)).min(1.0)
    }

    /// The share that passes, of the rows with neither NULL nor a common value.
    fn of_others(&self, conditions: &[&Expr]) -> f64 {
        let (mut low, mut high, mut is_bounded, mut rest) = (0.0_f64, 1.0_f64, false, 1.0);
        let mut unknown = Vec::new();
        for &condition in conditions {
            match (against_literal(condition), &self.histogram) {
                (Some((op, value)), Some(histogram))
                    if !matches!(op, CompareOp::Eq | CompareOp::NotEq) =>
                {
                    let is_upper = op.holds(Ordering::Less);
                    let below = histogram.share_below(value, op.holds(Ordering::Equal) == is_upper);
                    (low, high) = if is_upper {
                        (low, high.min(below))
                    } else {
                        (low.max(below), high)
                    };
                    is_bounded = true;
                }
                _ => match self.of_picks(condition) {
                    Some(share) => rest *= share,
                    None => unknown.push(condition),
                },
            }
        }
        // A range within the histogram has at least one value.
        let is_inside = is_bounded && low <= high && low < 1.0 && high > 0.0;
        let least = f64::from(is_inside) / self.other_values().max(1.0);
        (high - low).max(least) * rest * self.of_unknown(&unknown)
    }

    fn of_picks(&self, condition: &Expr) -> Option<f64> {
        let one = |value: &Value| {
            let is_outside = self.profile.range.zip(value.to_f64());
            let is_outside =
                is_outside.is_some_and(|((min, max), value)| value < min || value > max);
            f64::from(!is_outside && !value.is_null() && self.share_of(value).is_none())
                / self.other_values().max(1.0)
        };
        let share = match (
            against_literal(condition),
            condition.kind(),
            condition.inputs(),
        ) {
            (Some((CompareOp::Eq, value)), ..) => one(value),
            (Some((CompareOp::NotEq, value)), ..) => 1.0 - one(value),
            (_, ExprKind::InList, [input, items @ ..]) if input.as_column().is_some() => items
                .iter()
                .map(|item| item.as_literal().map(one))
                .sum::<Option<f64>>()?,
            (_, ExprKind::Is(IsTest::Null), [input]) if input.as_column().is_some() => 0.0,
            (_, ExprKind::Is(IsTest::NotNull), [input]) if input.as_column().is_some() => 1.0,
            (_, ExprKind::Not, [input]) => 1.0 - self.of_others(&[input]),
            (_, ExprKind::Or, inputs) => {
                let parts = inputs.iter().map(|input| Vec::from_iter(input.conjuncts()));
                parts.map(|part| self.of_others(&part)).sum()
            }
            _ => return None,
        };
        Some(share.clamp(0.0, 1.0))
    }

    /// The histogram's bounds serve as a small sample, to which the formula adds one row.
    fn of_unknown(&self, conditions: &[&Expr]) -> f64 {
        if conditions.is_empty() {
            return 1.0;
        }
        let profile = Profile {
            nulls: 0.0,
            ..self.profile
        };
        let formula = selectivity::of_all(conditions.iter().copied(), &|_| Some(profile));
        let bounds = self.histogram.iter().flat_map(Histogram::bounds);
        let tests = bounds.filter_map(|bound| holds(conditions, bound));
        let (hits, tries) = tests.fold((formula, 1.0), |(hits, tries), holds| {
            (hits + f64::from(holds), tries + 1.0)
        });
        hits / tries
    }

    /// The share of the pairs of rows that are equal, if the fewer values are among the more.
    fn equal_pairs(&self, other: &Self) -> f64 {
        let total = |own: &Self| own.common().iter().map(|(_, share)| share).sum::<f64>();
        let (mut pairs, mut shared, mut unmatched) = (0.0, 0.0, [total(self), total(other)]);
        let mut theirs = other.common().iter().peekable();
        for (value, share) in self.common() {
            while theirs.next_if(|other| other.0 < *value).is_some() {}
            if let Some((_, other)) = theirs.next_if(|other| other.0 == *value) {
                (pairs, shared) = (pairs + share * other, shared + 1.0);
                unmatched = [unmatched[0] - share, unmatched[1] - other];
            }
        }
        let one_way = |own: &Self, other: &Self, [own_unmatched, other_unmatched]: [f64; 2]| {
            own_unmatched * other.other_rows() / other.other_values().max(1.0)
                + own.other_rows() * (other.other_rows() + other_unmatched)
                    / (other.profile.domain - shared).max(1.0)
        };
        pairs
            + one_way(self, other, unmatched).min(one_way(
                other,
                self,
                [unmatched[1], unmatched[0]],
            ))
    }

    /// How many times more pairs of two columns are equal than if all values were equally frequent.
    pub fn skew(&self, other: &Self) -> f64 {
        let [a, b] = [&self.profile, &other.profile];
        let even = (1.0 - a.nulls) * (1.0 - b.nulls) / a.domain.max(b.domain);
        let pairs = self
            .equal_pairs(other)
            .max(stray_row(a) * stray_row(b))
            .min(1.0);
        if even > 0.0 { pairs / even } else { 1.0 }
    }
}

/// `None` if a condition cannot be evaluated.
fn holds(conditions: &[&Expr], value: &Value) -> Option<bool> {
    for condition in conditions {
        let result = match against_literal(condition) {
            Some((op, literal)) => op.apply(value, literal),
            None => condition.eval(&|_| value.clone()).ok()?,
        };
        if result.as_bool() != Some(true) {
            return Some(false);
        }
    }
    Some(true)
}

/// A comparison of a column, taken to be on the left, with a literal other than NULL.
pub(super) fn against_literal(condition: &Expr) -> Option<(CompareOp, &Value)> {
    let (op, left, right) = condition.as_comparison()?;
    let (op, column, value) = match left.as_literal() {
        Some(value) => (op.flipped(), right, value),
        None => (op, left, right.as_literal()?),
    };
    (column.as_column().is_some() && !value.is_null()).then_some((op, value))
}
