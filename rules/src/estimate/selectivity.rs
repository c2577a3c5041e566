//! The share of rows that pass a predicate.

use smallvec::SmallVec;

use super::profile::{Lookup, Profile, of_expr};
use crate::ColumnId;
use crate::scalar::{CompareOp, Expr, ExprKind, IsTest, Value};

/// For a condition of which nothing is known.
const UNKNOWN: f64 = 0.5;
/// For each bound on a column whose least and greatest values are unknown.
const ONE_BOUND: f64 = 1.0 / 3.0;
/// For `IS NULL` where no statistics say otherwise.
const UNKNOWN_NULLS: f64 = 0.1;
/// What each fixed character of a pattern leaves of the rows.
const PATTERN_CHARACTER: f64 = 0.6;
/// Patterns are written to find something, however long they are.
const LEAST_PATTERN: f64 = 0.01;

/// A bound, and whether it is itself allowed.
type Bound = Option<(f64, bool)>;

/// All the bounds on one expression, which are far from independent.
struct Interval<'a> {
    of: &'a Expr,
    low: Bound,
    high: Bound,
}

impl<'a> Interval<'a> {
    fn of(condition: &'a Expr) -> Option<Self> {
        let (op, left, right) = condition.as_comparison()?;
        let (op, of, bound) = match left.as_literal() {
            Some(bound) => (op.flipped(), right, bound),
            None => (op, left, right.as_literal()?),
        };
        let bound = Some((
            bound.to_f64().filter(|bound| bound.is_finite())?,
            op.holds(std::cmp::Ordering::Equal),
        ));
        match op {
            CompareOp::Gt | CompareOp::GtEq => Some(Self {
                of,
                low: bound,
                high: None,
            }),
            CompareOp::Lt | CompareOp::LtEq => Some(Self {
                of,
                low: None,
                high: bound,
            }),
            CompareOp::Eq | CompareOp::NotEq => None,
        }
    }

    fn narrow(&mut self, other: &Self) {
        let tighter = |own: Bound, other: Bound, sign: f64| match own.zip(other) {
            Some((a, b)) => Some(if (sign * a.0, !a.1) > (sign * b.0, !b.1) {
                a
            } else {
                b
            }),
            None => own.or(other),
        };
        self.low = tighter(self.low, other.low, 1.0);
        self.high = tighter(self.high, other.high, -1.0);
    }

    /// The bounds, within the least and the greatest value.
    fn within(&self, (min, max): (f64, f64)) -> ((f64, bool), (f64, bool)) {
        let low = self.low.filter(|low| low.0 >= min).unwrap_or((min, true));
        (
            low,
            self.high
                .filter(|high| high.0 <= max)
                .unwrap_or((max, true)),
        )
    }

    /// Values are taken to be evenly spaced and equally frequent.
    fn selectivity(&self, lookup: Lookup<'_>) -> f64 {
        let profile = of_expr(self.of, lookup);
        let Some((profile, (min, max))) =
            profile.and_then(|profile| Some((profile, profile.range?)))
        else {
            return ONE_BOUND.powi(i32::from(self.low.is_some()) + i32::from(self.high.is_some()));
        };
        let (low, high) = self.within((min, max));
        if low.0 > high.0 || (low.0 == high.0 && !(low.1 && high.1)) {
            return stray_row(&profile);
        }
        let gaps = if max > min {
            (high.0 - low.0) / (max - min) * (profile.domain - 1.0)
        } else {
            0.0
        };
        let values = gaps + f64::from(low.1) + f64::from(high.1) - 1.0;
        (1.0 - profile.nulls) * super::share(values.max(1.0), profile.domain)
    }
}

/// For a value that the statistics rule out. They may be old.
pub(super) fn stray_row(profile: &Profile) -> f64 {
    0.5 / profile.source_rows.max(profile.domain)
}

/// The values among which an equality picks one.
pub(super) fn values_to_pick_from(profile: &Profile) -> f64 {
    if profile.measured {
        profile.domain
    } else {
        profile.domain.powf(2.0 / 3.0)
    }
}

/// The selectivity of the AND of `conditions`.
pub(super) fn of_all<'a>(
    conditions: impl IntoIterator<Item = &'a Expr>,
    lookup: Lookup<'_>,
) -> f64 {
    let mut intervals = SmallVec::<[Interval<'_>; 4]>::new();
    // By table: the equalities on it, and the least that they can leave.
    let mut picks = SmallVec::<[(ColumnId, f64, f64); 2]>::new();
    let mut others = 1.0;
    for condition in conditions {
        if let Some(interval) = Interval::of(condition) {
            match intervals.iter_mut().find(|known| known.of == interval.of) {
                Some(known) => known.narrow(&interval),
                None => intervals.push(interval),
            }
            continue;
        }
        let selectivity = of_one(condition, lookup);
        let Some((source, rows)) = picked_table(condition, lookup) else {
            others *= selectivity;
            continue;
        };
        // Columns with more combinations than their table has rows must be correlated.
        let least = selectivity.min(1.0 / rows.max(1.0));
        match picks.iter_mut().find(|pick| pick.0 == source) {
            Some(pick) => *pick = (source, pick.1 * selectivity, pick.2.min(least)),
            None => picks.push((source, selectivity, least)),
        }
    }
    let picked = picks.iter().map(|(_, product, least)| product.max(*least));
    let bounded = intervals
        .iter()
        .map(|interval| interval.selectivity(lookup));
    others * picked.chain(bounded).product::<f64>()
}

/// For `column = literal`, the column's table and its rows.
fn picked_table(condition: &Expr, lookup: Lookup<'_>) -> Option<(ColumnId, f64)> {
    let (CompareOp::Eq, column, value) = condition.as_comparison()? else {
        return None;
    };
    value.as_literal()?;
    let profile = lookup(column.as_column()?)?;
    Some((profile.source?, profile.source_rows))
}

fn of_one(condition: &Expr, lookup: Lookup<'_>) -> f64 {
    let present = |expr| of_expr(expr, lookup).map_or(1.0, |profile| 1.0 - profile.nulls);
    let selectivity = match (condition.kind(), condition.inputs()) {
        (ExprKind::Literal(value), _) => f64::from(value.as_bool() == Some(true)),
        (ExprKind::And, inputs) => of_all(inputs, lookup),
        (ExprKind::Or, inputs) => of_any(inputs, lookup),
        (ExprKind::Not, [input]) => complement(of_all([input], lookup)),
        (ExprKind::Compare(CompareOp::Eq) | ExprKind::IsNotDistinctFrom, [a, b]) => {
            of_equality(a, b, lookup)
        }
        (ExprKind::Compare(CompareOp::NotEq), [a, b]) => {
            present(a) * present(b) * complement(of_equality(a, b, lookup))
        }
        (ExprKind::IsDistinctFrom, [a, b]) => complement(of_equality(a, b, lookup)),
        (ExprKind::Compare(_), [a, b]) if a.as_literal().or(b.as_literal()).is_some() => ONE_BOUND,
        (ExprKind::Is(test), [input]) => of_test(*test, input, lookup),
        (ExprKind::InList, [input, items @ ..]) => {
            let profile = of_expr(input, lookup);
            let each = items
                .iter()
                .map(|item| of_pair(profile, of_expr(item, lookup)));
            each.sum::<f64>().min(present(input))
        }
        (ExprKind::Like { .. }, [input, pattern]) => of_pattern(input, pattern, lookup),
        (ExprKind::Call(function), _) => function.selectivity().unwrap_or(UNKNOWN),
        _ => UNKNOWN,
    };
    selectivity.clamp(0.0, 1.0)
}

/// What fails a condition. Estimates are too rough to say that nothing does.
pub(super) fn complement(selectivity: f64) -> f64 {
    (1.0 - selectivity).max(0.05)
}

/// Alternatives on one column exclude each other. Others are independent.
fn of_any(alternatives: &[Expr], lookup: Lookup<'_>) -> f64 {
    let each = alternatives
        .iter()
        .map(|alternative| of_all([alternative], lookup));
    let on_one_column = alternatives
        .iter()
        .all(|other| other.columns().len() == 1 && other.columns() == alternatives[0].columns());
    each.fold(0.0, |any, one| {
        if on_one_column {
            any + one
        } else {
            any + one - any * one
        }
    })
}

fn of_equality(a: &Expr, b: &Expr, lookup: Lookup<'_>) -> f64 {
    of_pair(of_expr(a, lookup), of_expr(b, lookup))
}

fn of_pair(a: Option<Profile>, b: Option<Profile>) -> f64 {
    match (a, b) {
        (Some(a), Some(b)) => {
            let apart = a
                .range
                .zip(b.range)
                .is_some_and(|(a, b)| a.1 < b.0 || b.1 < a.0);
            match apart {
                true => stray_row(&a).min(stray_row(&b)),
                false => {
                    (1.0 - a.nulls) * (1.0 - b.nulls)
                        / values_to_pick_from(&a).max(values_to_pick_from(&b))
                }
            }
        }
        (Some(one), None) | (None, Some(one)) => (1.0 - one.nulls) / values_to_pick_from(&one),
        (None, None) => UNKNOWN,
    }
}

fn of_test(test: IsTest, input: &Expr, lookup: Lookup<'_>) -> f64 {
    let nulls = |unknown: f64| match of_expr(input, lookup) {
        Some(profile) if profile.nulls > 0.0 => profile.nulls,
        Some(profile) if profile.measured => unknown.min(stray_row(&profile)),
        _ => unknown,
    };
    match test {
        IsTest::Null => nulls(UNKNOWN_NULLS),
        IsTest::NotNull => 1.0 - nulls(0.0),
        IsTest::True | IsTest::NotFalse => of_all([input], lookup),
        IsTest::False | IsTest::NotTrue => complement(of_all([input], lookup)),
    }
}

fn of_pattern(input: &Expr, pattern: &Expr, lookup: Lookup<'_>) -> f64 {
    let Some(text) = pattern.as_literal().and_then(Value::as_text) else {
        return ONE_BOUND;
    };
    let profile = of_expr(input, lookup);
    let one_value = of_pair(profile, None);
    if !text.contains(['%', '_']) {
        return one_value;
    }
    let fixed = text
        .chars()
        .filter(|c| !matches!(c, '%' | '_'))
        .take(64)
        .count();
    let matching = PATTERN_CHARACTER.powi(fixed as i32).max(LEAST_PATTERN);
    (matching * profile.map_or(1.0, |profile| 1.0 - profile.nulls)).max(one_value)
}

/// The profile of `column` in the rows that pass those `conditions` that read it alone, and the
/// share of the rows that do.
pub(super) fn narrowed(column: ColumnId, profile: Profile, conditions: &[Expr]) -> (Profile, f64) {
    let is_own =
        |condition: &&Expr| condition.columns().len() == 1 && condition.columns().contains(column);
    let own: SmallVec<[&Expr; 4]> = conditions.iter().filter(is_own).collect();
    if own.is_empty() {
        return (profile, 1.0);
    }
    let rows = of_all(own.iter().copied(), &|_| Some(profile));
    let keeps_nulls = own
        .iter()
        .all(|condition| *condition.kind() == ExprKind::Is(IsTest::Null));
    let values = if keeps_nulls {
        0.0
    } else {
        super::share(rows, 1.0 - profile.nulls)
    };
    let intervals = own.iter().filter_map(|condition| Interval::of(condition));
    let range = intervals
        .filter(|interval| interval.of.as_column().is_some())
        .fold(profile.range, |range, interval| {
            let (low, high) = interval.within(range?);
            Some((low.0.min(high.0), high.0))
        });
    let narrowed = Profile {
        distinct: (profile.distinct * values).max(1.0),
        domain: (profile.domain * values).max(1.0),
        nulls: f64::from(keeps_nulls),
        range,
        live_rows: profile.live_rows * rows,
        ..profile
    };
    (narrowed, rows)
}
