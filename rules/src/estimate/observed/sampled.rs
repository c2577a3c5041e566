//! The rows of a member's sample that pass its filter.

use std::rc::Rc;

use super::member::{Key, Member};
use super::topology::Bits;
use crate::catalog::sample::{Odds, SampleRows};
use crate::estimate::selection::Selection;
use crate::estimate::stored::PlanSample;
use crate::estimate::tally::Tally;

/// The sampled rows of a relation that enter joins.
pub(super) struct Sampled {
    pub sample: PlanSample,
    pub selection: Rc<Selection>,
    /// The class that the sample was drawn by, as a bit, or 0.
    pub drawn_by: Bits,
}

impl Sampled {
    /// `None` if the sample lacks a key, or has no rows left to tell anything.
    pub fn new(selection: Rc<Selection>, sample: PlanSample, keys: &[Key]) -> Option<Self> {
        let drawn_by = keys
            .iter()
            .find(|key| sample.is_key(key.column))
            .map_or(0, |key| 1 << key.class);
        let has_keys = keys.iter().all(|key| sample.column(key.column).is_some());
        (has_keys && !selection.rows.is_empty()).then_some(Self {
            sample,
            selection,
            drawn_by,
        })
    }

    pub fn threshold(&self) -> f32 {
        self.selection.threshold
    }

    pub fn tally(&self) -> Tally {
        self.selection.tally
    }

    pub fn rows(&self) -> &[u16] {
        &self.selection.rows
    }

    pub fn odds(&self, place: usize) -> Odds {
        self.stored().odds[usize::from(self.rows()[place])]
    }

    pub fn stored(&self) -> &SampleRows {
        &self.selection.sample.0
    }

    pub fn rank(&self, place: u16) -> f32 {
        self.stored().ranks[usize::from(self.selection.rows[usize::from(place)])]
    }
}

/// Only for members that were checked to have a sample.
pub(super) fn sampled(members: &[Member], at: usize) -> &Sampled {
    members[at]
        .sampled
        .as_ref()
        .expect("every joined member has a sample")
}
