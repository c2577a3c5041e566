//! Distinct counts from samples.

use std::cell::RefCell;
use std::rc::Rc;

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashMap;

use super::RowCount;
use super::profile::{self, ProfileOf};
use super::selection::Selection;
use super::stored::Filtered;
use crate::ColumnSet;
use crate::catalog::hash::mixed;
use crate::catalog::sample::SampleColumn;

/// The most rows of a sample that are grouped.
const MOST_ROWS: usize = 8192;

/// What the rows of a selection show of the combinations of some columns.
#[derive(Clone, Copy)]
struct Grouping {
    groups: f64,
    /// The pairs of a group and a draw that had it.
    sightings: f64,
    /// The groups that one draw alone had, and their weight.
    singles: f64,
    weight: f64,
}

/// By the addresses of a selection and of its columns, which the context keeps alive. Many plans
/// ask about the same ones.
#[derive(Default)]
struct Groupings(RefCell<FxHashMap<(usize, Vec<usize>), Grouping>>);

impl Grouping {
    fn of(selection: &Selection, cells: &[&SampleColumn]) -> Self {
        let sample = &*selection.sample.0;
        // By group: the last draw that had it, and its weight if no other draw did.
        let mut groups = FxHashMap::<u64, (f32, Option<f64>)>::default();
        let mut sightings = 0.0;
        for (row, &weight) in selection
            .rows
            .iter()
            .map(|&row| usize::from(row))
            .zip(&selection.weights)
        {
            let group = cells
                .iter()
                .fold(0, |hash, cells| mixed(hash ^ u64::from(cells.codes[row])));
            let rank = sample.ranks[row];
            let seen = groups.entry(group).or_insert((-1.0, None));
            if seen.0 != rank {
                *seen = (rank, (seen.0 < 0.0).then_some(weight));
                sightings += 1.0;
            }
        }
        let singles = groups.values().filter_map(|group| group.1);
        let (singles, weight) = singles.fold((0.0, 0.0), |(count, sum), weight| {
            (count + 1.0, sum + weight)
        });
        Self {
            groups: groups.len() as f64,
            sightings,
            singles,
            weight,
        }
    }
}

/// `formula`, as samples correct it for columns that are filtered or correlated.
pub(super) fn revise(cx: &Cx, plan: Plan, columns: &ColumnSet, formula: f64) -> f64 {
    let filtered = Filtered::of(cx, plan);
    if let Some(groups) = of_sample(cx, plan, &filtered, columns) {
        return groups;
    }
    let Some(estimate) =
        profile::joined(cx, cx.original(filtered.source)).filter(|estimate| estimate.has_samples())
    else {
        return formula;
    };
    // A join makes no new combinations of one relation's columns.
    let mut parts = FxHashMap::<_, ColumnSet>::default();
    for column in columns {
        parts
            .entry(estimate.region.relation_of(column))
            .or_default()
            .insert(column);
    }
    let most = parts.iter().map(|(relation, columns)| {
        let own =
            profile::combinations(columns.iter().map(|column| cx.ask(plan, ProfileOf(column))));
        let relation = relation.map(|relation| estimate.region.relations[relation].plan);
        let sampled = relation
            .and_then(|relation| of_sample(cx, relation, &Filtered::of(cx, relation), columns));
        sampled.map_or(own, |sampled| sampled.max(1.0).min(own))
    });
    formula.min(most.product())
}

/// The estimator Duj1 of Haas and Stokes (JASA, 1998), over draws in place of rows.
fn of_sample(cx: &Cx, plan: Plan, filtered: &Filtered<'_>, columns: &ColumnSet) -> Option<f64> {
    let known = filtered.sample(cx)?;
    let is_filtered = filtered.conditions().next().is_some();
    let is_counted = |column| cx.ask(filtered.source, ProfileOf(column)).measured;
    if !is_filtered && columns.len() == 1 && columns.iter().all(is_counted) {
        return None;
    }
    let cells: Vec<_> = columns
        .iter()
        .map(|column| known.column(column))
        .collect::<Option<_>>()?;
    let selection = known.rows_of(cx, filtered, MOST_ROWS);
    let key = (
        Rc::as_ptr(&selection).addr(),
        cells
            .iter()
            .map(|&own| std::ptr::from_ref(own).addr())
            .collect(),
    );
    let Groupings(known) = cx.context_or_default();
    let Grouping {
        groups,
        sightings,
        singles,
        weight,
    } = *known
        .borrow_mut()
        .entry(key)
        .or_insert_with(|| Grouping::of(&selection, &cells));
    let unseen = (1.0 - super::share(singles, weight)) * singles / sightings;
    let (rows, sampled) = (cx.ask(plan, RowCount), groups / (1.0 - unseen));
    if selection.rows.is_empty() || !sampled.is_finite() {
        return None;
    }
    // The table may have grown or shrunk since. Groups of one row do so with it.
    let growth = (rows / selection.tally.rows).powf(singles / selection.rows.len() as f64);
    let profiles = columns
        .iter()
        .map(|column| cx.ask(filtered.source, ProfileOf(column)));
    let counted = profiles
        .clone()
        .filter(|profile| profile.measured && !is_filtered);
    let least = counted.map(|profile| profile.distinct).fold(1.0, f64::max);
    let most = match profiles.clone().all(|profile| profile.measured) {
        true => profile::combinations(profiles),
        false => rows,
    };
    Some((sampled * growth).min(most).max(least).min(rows))
}
