//! Finding the factors of a region's estimate.

use planner_runtime::Cx;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Factor, RegionEstimate};
use crate::estimate::filter::{self, Parts};
use crate::estimate::heard::Corrections;
use crate::estimate::matching::{CompositeKey, KeyColumn, Matches};
use crate::estimate::profile::ProfileOf;
use crate::estimate::stored::Filtered;
use crate::estimate::{heard, selectivity, share};
use crate::scalar::Expr;
use crate::{ColumnId, ColumnSet};

/// An empty relation that pads or filters others counts as this many rows, so that it divides out.
const NEARLY_EMPTY: f64 = 1e-9;

impl RegionEstimate {
    pub(super) fn add_attachments(&mut self, cx: &Cx) {
        let mut padding = Vec::new();
        for (position, relation) in self.region.relations.iter().enumerate() {
            let Some(attachment) = &relation.attachment else {
                continue;
            };
            let lookup = |column| self.unjoined(cx, column).map(|(_, profile)| profile);
            let holder = |columns: &ColumnSet| {
                let first = self.region.relation_of(columns.first()?)?;
                let is_alone = columns
                    .iter()
                    .all(|column| self.region.relation_of(column) == Some(first));
                is_alone.then(|| self.region.relations[first].plan)
            };
            let inputs = attachment.reads.iter().copied().chain([position]);
            let inputs = inputs.map(|input| self.region.relations[input].plan);
            let matches = Matches::new(cx, &lookup, &holder, relation.plan, &attachment.on).heard(
                cx,
                inputs,
                &attachment.on,
            );
            self.last_evidence = matches
                .evidence
                .filter(|_| position + 1 == self.relations.len());
            let rows = self.relations[position].rows.max(NEARLY_EMPTY);
            self.relations[position].rows = rows;
            let needs = attachment.reads.iter().copied().chain([position]).collect();
            let output = matches.rows_a_left_row(attachment.kind);
            self.factors.push(Factor::Fixed {
                needs,
                value: output / rows,
            });
            padding.push((
                position,
                share(selectivity::complement(matches.any), output),
            ));
        }
        // Only now, as a join may move below the one that pads the columns it reads.
        for (position, padded) in padding {
            self.relations[position].padded = padded;
        }
    }

    pub(super) fn add_classes(&mut self, cx: &Cx) {
        for class in &self.region.classes {
            let members = class.iter().map(|&(relation, column)| {
                (
                    relation,
                    KeyColumn::new(
                        &cx.ask(self.region.relations[relation].plan, ProfileOf(column)),
                    ),
                )
            });
            let members: SmallVec<[_; 2]> = members.collect();
            let corrections = Corrections::of(cx, &self.region, class);
            self.factors.push(Factor::Equal(members));
            self.factors.extend(corrections.map(Factor::Heard));
        }
    }

    /// Each relation is corrected against one larger partner at most, so that nothing counts twice.
    pub(super) fn add_composite_keys(&mut self, cx: &Cx) {
        let region = &self.region;
        let mut shared =
            FxHashMap::<(usize, usize), SmallVec<[(ColumnId, ColumnId); 1]>>::default();
        let mut class_counts = SmallVec::<[u32; 32]>::from_elem(0, region.relations.len());
        region
            .classes
            .iter()
            .flatten()
            .for_each(|member| class_counts[member.0] += 1);
        for class in &region.classes {
            let members = || class.iter().filter(|member| class_counts[member.0] > 1);
            for (skipped, a) in members().enumerate() {
                for b in members().skip(skipped + 1) {
                    shared.entry((a.0, b.0)).or_default().push((a.1, b.1));
                }
            }
        }
        let key = |relation: usize, columns: &mut dyn Iterator<Item = ColumnId>| {
            let (plan, columns): (_, SmallVec<[_; 3]>) =
                (region.relations[relation].plan, columns.collect());
            let profiles = columns
                .iter()
                .map(|&column| cx.ask(plan, ProfileOf(column)))
                .collect();
            CompositeKey::new(cx, Some(plan), &columns.into_iter().collect(), profiles)
        };
        let mut pairs = Vec::new();
        for (&(a, b), columns) in shared.iter().filter(|(_, columns)| columns.len() > 1) {
            let keys = (
                key(a, &mut columns.iter().map(|pair| pair.0)),
                key(b, &mut columns.iter().map(|pair| pair.1)),
            );
            let is_smaller =
                (keys.0.rows(), self.relations[a].rows) < (keys.1.rows(), self.relations[b].rows);
            let (smaller, larger) = if is_smaller { (a, b) } else { (b, a) };
            pairs.push((smaller, keys.0.correlation(&keys.1), larger));
        }
        pairs.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(&b.2)));
        for own in pairs.chunk_by(|a, b| a.0 == b.0) {
            let partners = own.iter().map(|pair| (pair.2, pair.1)).collect();
            self.factors.push(Factor::Composite {
                relation: own[0].0,
                partners,
            });
        }
    }

    /// Of a condition on several relations. Each judges those parts of it that read nothing else.
    fn selectivity(&self, cx: &Cx, condition: &Expr) -> f64 {
        let lookup = |column| self.unjoined(cx, column).map(|(_, profile)| profile);
        let holder = |column| {
            let relation = &self.region.relations[self.region.relation_of(column)?];
            let filtered = Filtered::of(cx, relation.plan);
            let is_known = filtered.sample(cx).is_some() || filtered.has_frequencies(cx, column);
            (is_known && relation.attachment.is_none()).then_some(relation.plan)
        };
        if condition
            .columns()
            .iter()
            .all(|column| holder(column).is_none())
        {
            return selectivity::of_all([condition], &lookup);
        }
        let parts = Parts {
            part_of: &|part| {
                let mut holders = part.columns().iter().map(holder);
                holders
                    .next()?
                    .filter(|&first| holders.all(|other| other == Some(first)))
            },
            of_part: &|plan, conditions| filter::selectivity(cx, plan, conditions),
            lookup: &lookup,
        };
        parts.of_all(&[condition])
    }

    pub(super) fn add_conditions(&mut self, cx: &Cx) {
        for condition in &self.region.conditions {
            let reads = self.region.relations_of(condition.expr.columns());
            let inputs = reads.iter().map(|&read| self.region.relations[read].plan);
            let value = heard::selectivity(cx, inputs, std::slice::from_ref(&condition.expr))
                .unwrap_or_else(|| self.selectivity(cx, &condition.expr));
            self.factors.push(Factor::Fixed {
                needs: condition.needs.clone(),
                value,
            });
        }
    }
}
