//! Where providers of `DistinctCount` and `Selectivity` enter the estimates of joins.
//!
//! An answer that equals the standard one changes nothing, so a provider that knows better about
//! one column or condition leaves all other estimates exactly as they were.

use planner_runtime::{Cx, Metadata, Operator, Plan};
use smallvec::SmallVec;

use super::matching;
use super::profile::Profile;
use super::{DistinctCount, Selectivity, Standard};
use crate::algebra::{Join, JoinKind};
use crate::region::{Class, Region};
use crate::scalar::{Conjuncts, Expr};
use crate::{ColumnId, ColumnSet, columns};

/// A correction is divided out again when a stronger one takes its place, so none may be zero.
const LEAST_SELECTIVITY: f64 = 1e-30;

fn unless_standard(cx: &Cx, plan: Plan, question: impl Metadata<Answer = f64>) -> Option<f64> {
    let standard = question.fallback(cx, plan);
    Some(cx.ask(plan, question)).filter(|&answer| answer != standard && answer >= 0.0)
}

/// Whether a provider of [`DistinctCount`] applies to `plan`.
pub(super) fn counts_values(cx: &Cx, plan: Plan) -> bool {
    cx.is_replaced::<DistinctCount, Standard>(cx.original(plan).class())
}

pub(super) fn distinct_count(cx: &Cx, plan: Plan, columns: &ColumnSet) -> Option<f64> {
    counts_values(cx, plan).then(|| unless_standard(cx, plan, DistinctCount(columns.clone())))?
}

/// `derived`, with a provider's count of the column's values.
pub(super) fn profile(cx: &Cx, plan: Plan, column: ColumnId, derived: Profile) -> Profile {
    let Some(count) = distinct_count(cx, plan, &ColumnSet::single(column)) else {
        return derived;
    };
    let distinct = (count - f64::from(derived.nulls > 0.0)).max(0.0);
    let thinning = match derived.measured && derived.distinct >= 1.0 {
        true => derived.domain / derived.distinct,
        false => 1.0,
    };
    Profile {
        distinct,
        domain: (distinct * thinning).max(1.0),
        measured: true,
        ..derived
    }
}

fn judges_joins(cx: &Cx) -> bool {
    cx.is_replaced::<Selectivity, Standard>(Join::class())
}

/// A provider's share of the cross product of `inputs` that passes `conditions`.
pub(super) fn selectivity(
    cx: &Cx,
    inputs: impl Iterator<Item = Plan>,
    conditions: &[Expr],
) -> Option<f64> {
    if conditions.is_empty() || !judges_joins(cx) {
        return None;
    }
    let cross = || Join::new(JoinKind::Inner, Conjuncts::empty());
    let product = inputs.reduce(|left, right| cx.add(cross(), [left, right]))?;
    let question = Selectivity(conditions.iter().cloned().collect());
    Some(unless_standard(cx, product, question)?.min(1.0))
}

/// For pairs of relations in one class of equal columns, a provider's selectivity over the standard
/// one. The greatest deviation comes first.
pub(super) struct Corrections(Vec<([usize; 2], f64)>);

impl Corrections {
    pub fn of(cx: &Cx, region: &Region, class: &Class) -> Option<Self> {
        if !judges_joins(cx) {
            return None;
        }
        let mut pairs = Vec::new();
        for (a, b) in (0..class.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let relations = [class[a].0, class[b].0];
            let [left, right] = [a, b].map(|member| columns(cx).expr(class[member].1));
            let inputs = relations.iter().map(|&at| region.relations[at].plan);
            let sides = [a, b].map(|at| (region.relations[class[at].0].plan, class[at].1));
            let heard = selectivity(cx, inputs, &[Expr::equal(left, right)]);
            pairs.extend(heard.and_then(|heard| {
                let standard = matching::of_equality(cx, sides);
                (standard > 0.0).then(|| (relations, heard.max(LEAST_SELECTIVITY) / standard))
            }));
        }
        let deviation = |factor: f64| factor.ln().abs();
        pairs.sort_by(|a, b| deviation(b.1).total_cmp(&deviation(a.1)));
        (!pairs.is_empty()).then_some(Self(pairs))
    }

    pub fn relations(&self) -> impl Iterator<Item = usize> {
        let mut relations: Vec<_> = self.0.iter().flat_map(|pair| pair.0).collect();
        relations.sort_unstable();
        relations.dedup();
        relations.into_iter()
    }

    /// The correction for a set of relations. An equality that others imply does not count again.
    pub fn within(&self, has: &dyn Fn(usize) -> bool) -> f64 {
        let (mut product, mut merged) = (1.0, SmallVec::<[(usize, usize); 8]>::new());
        for &(pair, factor) in self
            .0
            .iter()
            .filter(|(pair, _)| has(pair[0]) && has(pair[1]))
        {
            let follow = |at, &(from, into): &(usize, usize)| if at == from { into } else { at };
            let [a, b] = pair.map(|relation| merged.iter().fold(relation, follow));
            if a != b {
                merged.push((a, b));
                product *= factor;
            }
        }
        product.clamp(1e-100, 1e100)
    }
}
