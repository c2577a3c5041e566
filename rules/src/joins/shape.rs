//! Which sets of a region's relations can be joined, and by what node.

use std::rc::Rc;

use planner_runtime::{Cx, Plan};

use super::enumerator::RelationSet;
use crate::algebra::keys::{equated, ordered};
use crate::algebra::{Filter, Join, JoinKind};
use crate::columns;
use crate::estimate::RegionEstimate;
use crate::region::{Attachment, Region};
use crate::scalar::{Conjuncts, Expr};

/// A set of relations, and the attached one whose join it still waits for.
#[derive(Clone, Copy)]
pub(super) struct Part<const WORDS: usize> {
    pub set: RelationSet<WORDS>,
    pub pending: Option<u32>,
}

/// What the condition of a relation's attachment reads, and what it offers a join method.
#[derive(Clone, Copy)]
pub(super) struct Attached<const WORDS: usize> {
    reads: RelationSet<WORDS>,
    pub has_keys: bool,
    pub has_bounds: bool,
}

pub(super) struct Shape<const WORDS: usize> {
    pub estimate: Rc<RegionEstimate>,
    pub neighbours: Vec<RelationSet<WORDS>>,
    /// By relation, those with which it has a key in common.
    pub keyed: Vec<RelationSet<WORDS>>,
    pub hyperedges: Vec<[RelationSet<WORDS>; 2]>,
    /// The two sides of each key that reads more than two relations.
    pub wide_keys: Vec<[RelationSet<WORDS>; 2]>,
    /// The two sides of each bound.
    pub bounds: Vec<[RelationSet<WORDS>; 2]>,
    /// By relation.
    pub attached: Vec<Attached<WORDS>>,
    pub has_attachments: bool,
    /// By condition, the relations that it needs.
    needs: Vec<RelationSet<WORDS>>,
}

impl<const WORDS: usize> Shape<WORDS> {
    pub fn new(estimate: &Rc<RegionEstimate>) -> Self {
        let region = &estimate.region;
        let none = vec![RelationSet::EMPTY; region.relations.len()];
        let mut shape = Self {
            estimate: Rc::clone(estimate),
            neighbours: none.clone(),
            keyed: none,
            hyperedges: Vec::new(),
            wide_keys: Vec::new(),
            bounds: Vec::new(),
            attached: Vec::with_capacity(region.relations.len()),
            has_attachments: region
                .relations
                .iter()
                .any(|relation| relation.attachment.is_some()),
            needs: region
                .conditions
                .iter()
                .map(|condition| condition.needs.iter().copied().collect())
                .collect(),
        };
        for class in &region.classes {
            let members: RelationSet<WORDS> = class.iter().map(|member| member.0).collect();
            for relation in members.iter() {
                shape.keyed[relation] =
                    shape.keyed[relation] | (members - RelationSet::single(relation));
            }
        }
        shape.neighbours.clone_from(&shape.keyed);
        for condition in &region.conditions {
            shape.add_condition(&condition.expr);
        }
        for (position, relation) in region.relations.iter().enumerate() {
            let (attachment, own) = (relation.attachment.as_ref(), RelationSet::single(position));
            let has_own_side = |sides_of: fn(&Self, &Expr) -> Option<[RelationSet<WORDS>; 2]>| {
                let on = attachment.iter().flat_map(|attachment| &attachment.on);
                on.filter_map(|condition| sides_of(&shape, condition))
                    .any(|sides| sides.contains(&own))
            };
            let reads = attachment.iter().flat_map(|attachment| &attachment.reads);
            let attached = Attached {
                reads: reads.copied().collect(),
                has_keys: has_own_side(Self::key_sides),
                has_bounds: has_own_side(Self::bound_sides),
            };
            if attachment.is_some() {
                shape.add_edge(attached.reads, own);
            }
            shape.attached.push(attached);
        }
        shape
    }

    pub fn region(&self) -> &Region {
        &self.estimate.region
    }

    fn read_by(&self, expr: &Expr) -> RelationSet<WORDS> {
        expr.columns()
            .iter()
            .filter_map(|column| self.region().relation_of(column))
            .collect()
    }

    fn key_sides(&self, condition: &Expr) -> Option<[RelationSet<WORDS>; 2]> {
        let (a, b, _) = equated(condition)?;
        self.sides(a, b)
    }

    fn bound_sides(&self, condition: &Expr) -> Option<[RelationSet<WORDS>; 2]> {
        let (less, greater) = ordered(condition)?;
        self.sides(less, greater)
    }

    fn sides(&self, a: &Expr, b: &Expr) -> Option<[RelationSet<WORDS>; 2]> {
        Some([self.read_by(a), self.read_by(b)])
            .filter(|[a, b]| !a.is_empty() && !b.is_empty() && !a.intersects(*b))
    }

    fn add_condition(&mut self, condition: &Expr) {
        let reads = self.read_by(condition);
        match self.key_sides(condition) {
            Some([a, b]) if reads.len() == 2 => link(&mut self.keyed, a, b),
            Some([a, b]) => {
                self.wide_keys.push([a, b]);
                self.add_edge(a, b);
            }
            None => self.bounds.extend(self.bound_sides(condition)),
        }
        if reads.len() > 1 {
            for last in reads.iter().map(RelationSet::single) {
                self.add_edge(reads - last, last);
            }
        }
    }

    fn add_edge(&mut self, a: RelationSet<WORDS>, b: RelationSet<WORDS>) {
        if (a | b).len() == 2 {
            link(&mut self.neighbours, a, b);
        } else if !self.hyperedges.contains(&[a, b]) && !self.hyperedges.contains(&[b, a]) {
            self.hyperedges.push([a, b]);
        }
    }

    pub fn relation(&self, relation: usize) -> Part<WORDS> {
        let attachment = self.region().relations[relation].attachment.as_ref();
        Part {
            set: RelationSet::single(relation),
            pending: attachment.map(|_| relation as u32),
        }
    }

    /// The join that attaches `right` to `left`, if that is how they are joined.
    #[inline]
    pub fn attachment(&self, left: Part<WORDS>, right: Part<WORDS>) -> Option<&Attachment> {
        let pending = right.pending? as usize;
        let attachment = self.region().relations[pending].attachment.as_ref()?;
        let is_due = self.attached[pending].reads.is_subset(left.set);
        (is_due && (left.pending.is_none() || attachment.nests)).then_some(attachment)
    }

    /// The kind of the join of a left and a right part of which one waits for it, and that relation.
    pub fn outer_join(&self, left: Part<WORDS>, right: Part<WORDS>) -> Option<(JoinKind, usize)> {
        match self.attachment(left, right) {
            Some(attachment) => Some((attachment.kind, right.pending? as usize)),
            None if self.attachment(right, left)?.kind == JoinKind::Left => {
                Some((JoinKind::Right, left.pending? as usize))
            }
            None => None,
        }
    }

    /// The conditions that can first be tested when two sets are joined.
    pub fn conditions_between(
        &self,
        a: RelationSet<WORDS>,
        b: RelationSet<WORDS>,
    ) -> impl Iterator<Item = usize> {
        let is_due = move |needs: RelationSet<WORDS>| {
            needs.is_subset(a | b) && needs.intersects(a) && needs.intersects(b)
        };
        (0..self.needs.len()).filter(move |&condition| is_due(self.needs[condition]))
    }

    /// The logical join of two parts with these plans, if they can be joined in this direction.
    pub fn join(
        &self,
        cx: &Cx,
        [left, right]: [Part<WORDS>; 2],
        inputs: [Plan; 2],
    ) -> Option<Plan> {
        let region = self.region();
        let conditions = self
            .conditions_between(left.set, right.set)
            .map(|condition| region.conditions[condition].expr.clone());
        if left.pending.or(right.pending).is_none() {
            let on = self.equalities(cx, left.set, right.set).chain(conditions);
            return Some(cx.add(Join::new(JoinKind::Inner, on.collect()), inputs));
        }
        let (kind, attached) = self.outer_join(left, right)?;
        let on = &region.relations[attached].attachment.as_ref()?.on;
        let join = cx.add(Join::new(kind, on.clone()), inputs);
        let late: Conjuncts = conditions.collect();
        Some(match late.is_empty() {
            true => join,
            false => cx.add(Filter::new(late), [join]),
        })
    }

    /// One equality for each class with members on both sides. Those within a side are equal already.
    fn equalities(
        &self,
        cx: &Cx,
        left: RelationSet<WORDS>,
        right: RelationSet<WORDS>,
    ) -> impl Iterator<Item = Expr> {
        self.region().classes.iter().filter_map(move |class| {
            let member =
                |side: RelationSet<WORDS>| class.iter().find(|member| side.contains(member.0));
            let (a, b) = (member(left)?, member(right)?);
            Some(Expr::equal(columns(cx).expr(a.1), columns(cx).expr(b.1)))
        })
    }
}

fn link<const WORDS: usize>(
    adjacent: &mut [RelationSet<WORDS>],
    a: RelationSet<WORDS>,
    b: RelationSet<WORDS>,
) {
    for (from, to) in [(a, b), (b, a)] {
        from.iter()
            .for_each(|relation| adjacent[relation] = adjacent[relation] | to);
    }
}
