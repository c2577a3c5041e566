//! The relations whose statistics say more of a join than their distinct counts do.

use planner_runtime::{Cx, Plan};
use smallvec::SmallVec;

use super::sampled::Sampled;
use super::topology::Bits;
use crate::estimate::frequencies::Frequencies;
use crate::estimate::profile::ProfileOf;
use crate::estimate::stored::Filtered;
use crate::estimate::{RowCount, heard};
use crate::{ColumnId, ColumnSet};

/// A relation with a sample, or with common values in a column that joins it.
pub(super) struct Member {
    /// Its position in the region.
    pub relation: usize,
    pub plan: Plan,
    pub rows: f64,
    pub classes: Bits,
    /// By ascending class.
    pub keys: SmallVec<[Key; 3]>,
    pub sampled: Option<Sampled>,
    pub neighbours: Bits,
    /// The members for whose rows it has one partner at most.
    pub unique_for: Bits,
}

pub(super) struct Key {
    pub class: usize,
    pub column: ColumnId,
    pub domain: f64,
    /// If it has common values.
    pub frequencies: Option<Frequencies>,
}

impl Member {
    pub fn new<C: AsRef<[(usize, ColumnId)]>>(
        cx: &Cx,
        relation: usize,
        plan: Plan,
        classes: &[C],
        most_rows: usize,
    ) -> Option<Self> {
        let filtered = Filtered::of(cx, plan);
        let sample = filtered.sample(cx);
        let columns = classes.iter().enumerate().filter_map(|(class, columns)| {
            Some((
                class,
                columns.as_ref().iter().find(|own| own.0 == relation)?.1,
            ))
        });
        let is_known =
            |(_, column)| sample.is_some() || filtered.common_values(cx, column).is_some();
        let is_overruled =
            |(_, column)| heard::distinct_count(cx, plan, &ColumnSet::single(column)).is_some();
        if !columns.clone().any(is_known) || columns.clone().any(is_overruled) {
            return None;
        }
        let key = |(class, column)| Key {
            class,
            column,
            domain: cx.ask(plan, ProfileOf(column)).domain,
            frequencies: filtered
                .common_values(cx, column)
                .map(|_| Frequencies::of(cx, filtered.source, column)),
        };
        let (keys, rows): (SmallVec<[_; 3]>, _) =
            (columns.map(key).collect(), cx.ask(plan, RowCount));
        if keys.len() > 1
            && heard::distinct_count(cx, plan, &keys.iter().map(|key| key.column).collect())
                .is_some()
        {
            return None;
        }
        Some(Self {
            sampled: sample.and_then(|sample| {
                Sampled::new(sample.rows_of(cx, &filtered, most_rows), sample, &keys)
            }),
            classes: keys.iter().fold(0, |set, key| set | 1 << key.class),
            relation,
            plan,
            rows,
            keys,
            neighbours: 0,
            unique_for: 0,
        })
    }

    pub fn keys_in(&self, classes: Bits) -> impl Iterator<Item = &Key> {
        self.keys
            .iter()
            .filter(move |key| classes >> key.class & 1 == 1)
    }
}
