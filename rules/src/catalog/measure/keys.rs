//! Chooses the column by which each table is sampled, so that samples join as their tables do.
//!
//! A wrong choice costs accuracy in joins, and biases nothing.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::survey::{ColumnSurvey, Survey};

/// Samples of columns with fewer values match often enough by chance.
const LEAST_VALUES: f64 = 256.0;
/// With more rows per value, a sample would hold too few values to stand for the table.
const MOST_ROWS_PER_VALUE: f64 = 16.0;
/// Columns may be joined if one has this share of the values of the other.
const LEAST_OVERLAP: f64 = 0.5;
/// No key is less likely to be drawn than this share of an average one.
const LEAST_FAVOUR: f64 = 0.5;

/// The column that a table's sample is drawn by.
pub(super) struct SampleKey {
    pub position: usize,
    pub favours: Rc<Favours>,
}

/// For the values of some columns that join each other, how much more than others they weigh in
/// joins. Skewed joins get most of their rows from a few keys, which a sample must not miss.
pub(super) struct Favours {
    by_hash: FxHashMap<u64, f64>,
    others: f64,
}

impl Favours {
    /// A value's mean share of the rows, over that of an average value.
    fn of(columns: &[&ColumnSurvey]) -> Self {
        let values = columns
            .iter()
            .map(|column| column.distinct)
            .fold(1.0, f64::max);
        let (mut by_hash, mut others) = (FxHashMap::<u64, f64>::default(), 0.0);
        for column in columns {
            let unit = values / column.rows / columns.len() as f64;
            let unlisted =
                (column.rows - column.listed.values().sum::<u64>() as f64) / values * unit;
            others += unlisted;
            for (&hash, &count) in &column.listed {
                *by_hash.entry(hash).or_default() += count as f64 * unit - unlisted;
            }
        }
        Self { by_hash, others }
    }

    /// It grows slowly at first, as a frequent value also takes more of a sample's room. The
    /// heaviest values must be drawn at any price.
    pub fn get(&self, hash: u64) -> f64 {
        let weight = self.others + self.by_hash.get(&hash).unwrap_or(&0.0);
        weight.sqrt().max(weight / 4.0).max(LEAST_FAVOUR)
    }
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    table: usize,
    survey: &'a Survey,
    column: &'a ColumnSurvey,
}

impl Candidate<'_> {
    fn name(&self) -> String {
        self.survey.table.columns()[self.column.position]
            .name
            .to_lowercase()
    }

    fn is_unique(&self) -> bool {
        self.column.distinct >= 0.95 * self.column.rows
    }

    fn refers_to(&self, other: &Self) -> bool {
        let keys = self.survey.table.foreign_keys().iter();
        let keys = keys.filter(|key| key.table.eq_ignore_ascii_case(other.survey.table.name()));
        let mut pairs = keys.flat_map(|key| key.columns.iter().zip(&key.referenced));
        pairs.any(|pair| pair == (&self.column.position, &other.column.position))
    }

    /// Strings that overlap mean the same. Numbers overlap by chance, so their names must agree too,
    /// as do `o_orderkey` and `l_orderkey`, or `id` and `movie_id`.
    fn may_mean(&self, other: &Self) -> bool {
        let types =
            [self, other].map(|own| own.survey.table.columns()[own.column.position].data_type);
        if types[0].is_text() || types[1].is_text() {
            return types[0].is_text() && types[1].is_text();
        }
        let names = [self.name(), other.name()];
        let [a, b] = names.each_ref().map(|name| match name.split_once('_') {
            Some((prefix, rest)) if prefix.len() <= 3 => rest,
            _ => name,
        });
        match (self.is_unique(), other.is_unique()) {
            (true, true) => false,
            (true, false) => b.ends_with(a),
            (false, true) => a.ends_with(b),
            (false, false) => a == b,
        }
    }

    /// How many values the two columns share, if they seem to be joined.
    fn shared_values(&self, other: &Self) -> Option<f64> {
        let [few, many] = match self.column.distinct <= other.column.distinct {
            true => [self.column, other.column],
            false => [other.column, self.column],
        };
        if self.refers_to(other) || other.refers_to(self) {
            return Some(few.distinct);
        }
        let overlap = self
            .may_mean(other)
            .then(|| few.least.share_in(&many.least))??;
        (overlap >= LEAST_OVERLAP).then_some(overlap * few.distinct)
    }
}

/// For each table, the column that shares the most values with other tables, if any does.
pub(super) fn choose(surveys: &[Survey]) -> Vec<Option<SampleKey>> {
    let candidates = surveys.iter().enumerate().flat_map(|(table, survey)| {
        survey.columns.iter().map(move |column| Candidate {
            table,
            survey,
            column,
        })
    });
    let candidates: Vec<_> = candidates
        .filter(|own| own.column.distinct >= LEAST_VALUES)
        .collect();
    let partners = |at: usize| {
        let own = candidates[at];
        let others = candidates
            .iter()
            .enumerate()
            .filter(move |(_, other)| other.table != own.table);
        others.filter_map(move |(other_at, other)| Some((other_at, own.shared_values(other)?)))
    };
    let mut best = vec![(None, 0.0); surveys.len()];
    for (at, own) in candidates.iter().enumerate() {
        if own.column.rows <= MOST_ROWS_PER_VALUE * own.column.distinct {
            let shared: f64 = partners(at).map(|(_, shared)| shared).sum();
            if shared > best[own.table].1 {
                best[own.table] = (Some(at), shared);
            }
        }
    }
    // Keys that are linked, directly or not, must agree on the favour of each value.
    let mut groups: Vec<_> = (0..candidates.len()).collect();
    for at in best.iter().filter_map(|best| best.0) {
        for (partner, _) in partners(at) {
            let (from, into) = (groups[partner], groups[at]);
            groups
                .iter_mut()
                .filter(|group| **group == from)
                .for_each(|group| *group = into);
        }
    }
    let mut favours = FxHashMap::default();
    let keys = best.iter().map(|&(at, _)| {
        let (at, group) = at.map(|at| (at, groups[at]))?;
        let favours = favours.entry(group).or_insert_with(|| {
            let members = candidates
                .iter()
                .zip(&groups)
                .filter(|member| *member.1 == group);
            Rc::new(Favours::of(
                &members.map(|(own, _)| own.column).collect::<Vec<_>>(),
            ))
        });
        Some(SampleKey {
            position: candidates[at].column.position,
            favours: Rc::clone(favours),
        })
    });
    keys.collect()
}
