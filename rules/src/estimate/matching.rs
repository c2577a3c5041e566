//! How the rows of joined inputs match.

use planner_runtime::{Cx, Plan};
use smallvec::SmallVec;

use super::observed::Observed;
use super::profile::{self, Lookup, Profile, ProfileOf, at_least_once, of_expr};
use super::selection::ENOUGH_HITS;
use super::{Evidence, RowCount, heard, selectivity};
use crate::algebra::keys::equated;
use crate::algebra::{Join, JoinKind, OutputColumns};
use crate::properties::{UniqueKeys, equated_columns};
use crate::scalar::Expr;
use crate::{ColumnId, ColumnSet};

/// A column that is equated with those of other inputs.
///
/// Inputs are taken to be filtered independently, and the smaller domain to lie in the larger.
#[derive(Clone, Copy)]
pub(super) struct KeyColumn {
    pub domain: f64,
    /// The share of the rows in which it is not NULL.
    pub present: f64,
    /// Against a domain between these sizes, every value that is left has a partner.
    contained: (f64, f64),
}

impl KeyColumn {
    pub fn new(profile: &Profile) -> Self {
        // Where facts use a small part of a dimension, such as five years of a calendar, a narrow
        // filter on the dimension aims at that part.
        let contained = match profile.measured {
            false => (0.0, profile.domain),
            true if profile.is_key_like() => (profile.distinct, profile.domain / 2.0),
            true => (0.0, 0.0),
        };
        Self {
            domain: profile.domain,
            present: 1.0 - profile.nulls,
            contained,
        }
    }

    /// The values among which its rows are spread, when the smallest equated domain is `least`.
    #[inline]
    pub fn spread(&self, least: f64) -> f64 {
        if self.contained.0 <= least && least < self.contained.1 {
            least
        } else {
            self.domain
        }
    }

    /// The share of the pairs of rows in which the two columns are equal.
    fn selectivity(&self, other: &Self) -> f64 {
        self.chance_with(other) * self.present * other.present
    }

    /// The chance that two values that are not NULL are equal.
    fn chance_with(&self, other: &Self) -> f64 {
        let least = self.domain.min(other.domain);
        least / (self.spread(least) * other.spread(least))
    }
}

/// The selectivity of one equality between the two inputs of a cross product.
pub(super) fn across_inputs(cx: &Cx, plan: Plan, conditions: &[Expr]) -> Option<f64> {
    let [condition] = conditions else {
        return None;
    };
    let join = cx.original(plan).get::<Join>();
    let join = join.filter(|join| join.kind == JoinKind::Inner && join.on.is_empty())?;
    let (a, b) = equated_columns(condition)?;
    let key = |side, column| {
        let input = join.input(side);
        cx.ask(input, OutputColumns)
            .contains(column)
            .then_some((input, column))
    };
    let (a, b) = key(0, a).zip(key(1, b)).or(key(0, b).zip(key(1, a)))?;
    Some(of_equality(cx, [a, b]))
}

/// The share of the pairs of rows of two plans in which two columns are equal.
pub(super) fn of_equality(cx: &Cx, sides: [(Plan, ColumnId); 2]) -> f64 {
    let [a, b] = sides.map(|(plan, column)| KeyColumn::new(&cx.ask(plan, ProfileOf(column))));
    let (formula, plans) = (a.selectivity(&b), sides.map(|side| side.0));
    let observed = Observed::of_pair(cx, plans, &[sides.map(|side| side.1)], ENOUGH_HITS);
    observed.map_or(formula, |observed| {
        let rows = cx.ask(plans[0], RowCount) * cx.ask(plans[1], RowCount) * formula;
        (formula * observed.correction(|_| true, &|_| rows)).min(1.0)
    })
}

/// Several columns of one input that are all equated with those of one other.
pub(super) struct CompositeKey {
    /// Whether `rows` is the number of its values.
    is_counted: bool,
    rows: f64,
    /// The rows of its input, if no two agree on it, and else zero.
    unique_rows: f64,
    profiles: SmallVec<[Profile; 3]>,
}

impl CompositeKey {
    pub fn new(
        cx: &Cx,
        plan: Option<Plan>,
        columns: &ColumnSet,
        profiles: SmallVec<[Profile; 3]>,
    ) -> Self {
        let counted = plan.and_then(|plan| heard::distinct_count(cx, plan, columns));
        let unique = plan.filter(|&plan| cx.ask(plan, UniqueKeys).covers_ignoring_nulls(columns));
        let source_rows = profiles.iter().map(|profile| profile.source_rows);
        Self {
            is_counted: counted.is_some() || unique.is_some(),
            unique_rows: unique.map_or(0.0, |plan| cx.ask(plan, RowCount)),
            rows: counted
                .unwrap_or_else(|| source_rows.fold(1.0, f64::max))
                .max(1.0),
            profiles,
        }
    }

    /// The rows of the largest table that the columns come from.
    pub fn rows(&self) -> f64 {
        self.rows
    }

    /// How much likelier a match on all the columns is than if they were independent.
    pub fn correlation(&self, other: &Self) -> f64 {
        let pairs = self.profiles.iter().zip(&other.profiles);
        let independent: f64 = pairs
            .map(|(a, b)| KeyColumn::new(a).chance_with(&KeyColumn::new(b)))
            .product();
        let independent = independent.max(1.0 / super::magnitude::MAX_ROWS);
        let against = |rows: f64| (1.0 / (rows * independent)).max(1.0);
        let likelier = match (self.is_counted, other.is_counted) {
            (true, false) => against(self.rows),
            (false, true) => against(other.rows),
            (true, true) => against(self.rows.max(other.rows)),
            // Without a key, neither side need refer to the other.
            (false, false) => against(self.rows.max(other.rows)).sqrt(),
        };
        // Guessed or stale counts of values must not give a row two partners by a key.
        let unique_rows = self.unique_rows.max(other.unique_rows);
        likelier.min(1.0 / (unique_rows * independent))
    }
}

/// What one left row finds in a right input.
#[derive(Clone, Copy)]
pub(super) struct Matches {
    /// The average number of partners.
    pub partners: f64,
    /// The chance of at least one.
    pub any: f64,
    /// What they rest on, if that is more than counts.
    pub evidence: Option<Evidence>,
}

impl Matches {
    pub fn between(cx: &Cx, left: Plan, right: Plan, on: &[Expr]) -> Self {
        let lookup = |column| profile::in_plan(cx, left, column);
        Self::new(cx, &lookup, &|_| Some(left), right, on).heard(cx, [left, right].into_iter(), on)
    }

    /// These matches, as corrected by a provider of selectivities. The last input is the right one.
    pub fn heard(self, cx: &Cx, inputs: impl Iterator<Item = Plan> + Clone, on: &[Expr]) -> Self {
        let heard = heard::selectivity(cx, inputs.clone(), on).zip(inputs.last());
        heard.map_or(self, |(selectivity, right)| {
            let partners = selectivity * cx.ask(right, RowCount);
            let any = match self.partners > 0.0 {
                true => self.any * (partners / self.partners),
                false => partners,
            };
            Self {
                partners,
                any: any.min(1.0),
                evidence: Some(Evidence::Provider),
            }
        })
    }

    /// `holder` finds the one left plan that outputs some columns, if there is one.
    pub fn new(
        cx: &Cx,
        left: Lookup<'_>,
        holder: &dyn Fn(&ColumnSet) -> Option<Plan>,
        right: Plan,
        on: &[Expr],
    ) -> Self {
        let (rows, right_columns) = (cx.ask(right, RowCount), cx.ask(right, OutputColumns));
        let lookup = |column| profile::in_plan(cx, right, column).or_else(|| left(column));
        let mut sides: [(ColumnSet, SmallVec<[Profile; 3]>); 2] = Default::default();
        let mut rest = SmallVec::<[&Expr; 4]>::new();
        let (mut chance, mut pairs) = (1.0, SmallVec::<[_; 3]>::new());
        for condition in on {
            let key = equated(condition).and_then(|(a, b, nulls_match)| {
                let (a, b) = if a.columns().intersects(&right_columns) {
                    (b, a)
                } else {
                    (a, b)
                };
                let is_split = !a.columns().is_empty()
                    && a.columns().is_disjoint(&right_columns)
                    && !b.columns().is_empty()
                    && b.columns().is_subset(&right_columns);
                is_split.then(|| {
                    Some((
                        [(a, of_expr(a, &lookup)?), (b, of_expr(b, &lookup)?)],
                        nulls_match,
                    ))
                })?
            });
            let Some((key, nulls_match)) = key else {
                rest.push(condition);
                continue;
            };
            let [a, b] = key.map(|(expr, _)| expr.as_column().filter(|_| !nulls_match));
            pairs.push(a.zip(b).map(<[_; 2]>::from));
            let [a, b] = key.map(|(_, profile)| KeyColumn::new(&profile));
            chance *= a.chance_with(&b)
                * if nulls_match {
                    1.0
                } else {
                    a.present * b.present
                };
            for ((columns, profiles), (expr, profile)) in sides.iter_mut().zip(key) {
                columns.extend(expr.as_column());
                profiles.push(profile);
            }
        }
        let [(left_keys, left_profiles), (right_keys, right_profiles)] = sides;
        let values = profile::combinations(right_profiles.iter().copied()).min(rows);
        if right_profiles.len() > 1 {
            let own = CompositeKey::new(cx, holder(&left_keys), &left_keys, left_profiles);
            chance *= own.correlation(&CompositeKey::new(
                cx,
                Some(right),
                &right_keys,
                right_profiles,
            ));
        }
        let passing = selectivity::of_all(rest, &lookup);
        let mut rows_a_value = if values > 0.0 { rows / values } else { 0.0 };
        let mut by_keys = Self {
            partners: rows * chance.min(1.0),
            any: (values * chance).min(1.0),
            evidence: None,
        };
        if let Some(pairs) = pairs.into_iter().collect::<Option<SmallVec<[_; 3]>>>()
            && let Some(left) =
                holder(&left_keys).filter(|_| !pairs.is_empty() && by_keys.any > 0.0)
            && let Some(observed) = Observed::of_pair(cx, [left, right], &pairs, usize::MAX)
        {
            by_keys = by_keys.observed(&observed, cx.ask(left, RowCount));
            rows_a_value = by_keys.partners / by_keys.any.max(f64::MIN_POSITIVE);
        }
        Self {
            partners: by_keys.partners * passing,
            any: by_keys.any * at_least_once(passing, rows_a_value),
            ..by_keys
        }
    }

    /// These matches of equal keys, as samples and common values show them.
    fn observed(self, observed: &Observed, left_rows: f64) -> Self {
        let formula = |_: &[usize]| self.partners * left_rows;
        let correction = observed.correction(|_| true, &formula);
        let (partners, any) = (self.partners * correction, self.any * correction.min(1.0));
        let any = match observed.matched_share() {
            Some((share, true)) if share > 0.0 => share,
            Some((least, _)) => any.max(least),
            None => any,
        };
        Self {
            partners,
            any: any.min(partners),
            evidence: Evidence::of_join(observed, observed.hits(&formula)),
        }
    }

    /// The rows that a join outputs for each left row.
    pub fn rows_a_left_row(self, kind: JoinKind) -> f64 {
        match kind {
            JoinKind::Inner | JoinKind::Right => self.partners,
            JoinKind::Left | JoinKind::Full => (self.partners + 1.0 - self.any).max(1.0),
            JoinKind::Semi => self.any,
            JoinKind::Anti => selectivity::complement(self.any),
            JoinKind::Single => 1.0,
        }
    }
}
