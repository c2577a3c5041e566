//! The selectivity of a predicate, from the best statistics that there are for each condition.

use planner_runtime::{Cx, Plan};

use super::frequencies::Frequencies;
use super::profile::{self, Lookup};
use super::selection::ENOUGH_HITS;
use super::stored::{Filtered, PlanSample};
use super::tally::Tally;
use super::{RowCount, selectivity};
use crate::ColumnSet;
use crate::properties::UniqueKeys;
use crate::scalar::{CompareOp, Conjuncts, Expr, ExprKind};

/// The share of the rows of `plan` that pass.
pub(super) fn selectivity(cx: &Cx, plan: Plan, conditions: &[&Expr]) -> f64 {
    let share = by_statistics(cx, plan, conditions);
    let fixed = |condition: &&Expr| match condition.as_comparison()? {
        (CompareOp::Eq, column, value) if value.as_literal().is_some() => column.as_column(),
        _ => None,
    };
    let fixed: ColumnSet = conditions.iter().filter_map(fixed).collect();
    // The values of a composite key may each be common, yet they meet in one row at most.
    match fixed.len() > 1 && cx.ask(plan, UniqueKeys).covers_ignoring_nulls(&fixed) {
        true => share.min(1.0 / cx.ask(plan, RowCount)),
        false => share,
    }
}

fn by_statistics(cx: &Cx, plan: Plan, conditions: &[&Expr]) -> f64 {
    let filtered = Filtered::of(cx, plan);
    let Some(sample) = filtered.sample(cx) else {
        return without_sample(cx, plan, &filtered, conditions);
    };
    let (tested, others): (Vec<_>, Vec<_>) = conditions
        .iter()
        .partition(|condition| sample.can_test(condition));
    let before = sample.testable(filtered.conditions());
    let after = before.iter().chain(tested).cloned().collect();
    let [before, after] =
        [before, after].map(|predicate| of_source(cx, filtered.source, &sample, &predicate));
    super::share(after, before) * without_sample(cx, plan, &filtered, &others)
}

fn of_source(cx: &Cx, source: Plan, sample: &PlanSample, predicate: &Conjuncts) -> f64 {
    if predicate.is_empty() {
        return 1.0;
    }
    let selection = sample.select(cx, predicate, ENOUGH_HITS);
    let tally = Tally {
        rows: selection.share,
        noise: selection.tally.noise * (1.0 - selection.share),
        ..selection.tally
    };
    if tally.is_close() {
        return tally.rows;
    }
    let conditions: Vec<_> = predicate.iter().collect();
    let prior = without_sample(cx, source, &Filtered::of(cx, source), &conditions);
    tally.revise(prior, prior * sample.sample.len() as f64)
}

fn without_sample(cx: &Cx, plan: Plan, filtered: &Filtered<'_>, conditions: &[&Expr]) -> f64 {
    let lookup = |column| profile::in_plan(cx, plan, column);
    let is_known = |column| filtered.has_frequencies(cx, column);
    if !conditions
        .iter()
        .flat_map(|condition| condition.columns())
        .any(is_known)
    {
        return selectivity::of_all(conditions.iter().copied(), &lookup);
    }
    let column_of = |condition: &Expr| {
        let columns = condition.columns();
        columns
            .first()
            .filter(|&column| columns.len() == 1 && !condition.is_volatile() && is_known(column))
    };
    let of_column = |column, conditions: &[&Expr]| {
        let frequencies = Frequencies::of(cx, filtered.source, column);
        let before: Vec<_> = filtered
            .conditions()
            .filter(|condition| column_of(condition) == Some(column))
            .collect();
        let after = frequencies.selectivity(&[&before[..], conditions].concat());
        match before.is_empty() {
            true => after,
            false => super::share(after, frequencies.selectivity(&before)),
        }
    };
    Parts {
        part_of: &column_of,
        of_part: &of_column,
        lookup: &lookup,
    }
    .of_all(conditions)
}

/// Takes a predicate apart into independent parts, such as columns or tables.
pub(super) struct Parts<'a, P> {
    /// The part that can judge a condition alone.
    pub part_of: &'a dyn Fn(&Expr) -> Option<P>,
    pub of_part: &'a dyn Fn(P, &[&Expr]) -> f64,
    /// For conditions that no part can judge.
    pub lookup: Lookup<'a>,
}

impl<P: Copy + PartialEq> Parts<'_, P> {
    pub fn of_all(&self, conditions: &[&Expr]) -> f64 {
        let (mut parts, mut others, mut product) = (Vec::<(P, Vec<_>)>::new(), Vec::new(), 1.0);
        let of_one = |condition: &Expr| self.of_all(&Vec::from_iter(condition.conjuncts()));
        for &condition in conditions {
            match (
                (self.part_of)(condition),
                condition.kind(),
                condition.inputs(),
            ) {
                (Some(part), ..) => match parts.iter_mut().find(|known| known.0 == part) {
                    Some(known) => known.1.push(condition),
                    None => parts.push((part, vec![condition])),
                },
                (_, ExprKind::Or, inputs) => {
                    product *= inputs
                        .iter()
                        .map(of_one)
                        .fold(0.0, |any, one| any + one - any * one);
                }
                (_, ExprKind::Not, [input]) => product *= selectivity::complement(of_one(input)),
                _ => others.push(condition),
            }
        }
        let parts = parts
            .iter()
            .map(|(part, conditions)| (self.of_part)(*part, conditions));
        product * parts.product::<f64>() * selectivity::of_all(others, self.lookup)
    }
}
