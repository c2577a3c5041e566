//! Taking a tree of joins apart into its relations and conditions.

use planner_runtime::{AnyNode, Cx, Metadata, Node, Operator, Plan};

use super::{Attachment, MAX_RELATIONS, Region, Relation};
use crate::algebra::shapes::plain;
use crate::algebra::{Filter, Join, JoinKind, OutputColumns, Project};
use crate::properties::rejects_nulls;
use crate::scalar::{Conjuncts, Expr};

/// Room for so many spares a small region all rehashing.
const FIRST_COLUMNS: usize = 28;

/// The relations of the region whose top is `plan`, each put through `replace`, and its conditions.
pub(super) fn read<'a>(
    cx: &'a Cx,
    plan: Plan,
    replace: &mut dyn FnMut(Plan) -> Plan,
) -> Option<(Region, Vec<&'a Expr>)> {
    if cx.original(plan).class() == Project::class() || cx.ask(plan, RegionSize) == 0 {
        return None;
    }
    let mut reader = Reader {
        cx,
        replace,
        region: Region::default(),
        conditions: Vec::new(),
    };
    reader.read(plan);
    Some((reader.region, reader.conditions))
}

/// The operators in the region whose top is the plan; none if it is not in a region.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RegionSize;

impl Metadata for RegionSize {
    type Answer = usize;

    fn fallback(&self, cx: &Cx, plan: Plan) -> usize {
        let node = cx.original(plan);
        match (movable(cx, plan).is_some(), node.inputs()) {
            (true, _) => Some(size_below(cx, node) + 1)
                .filter(|&size| size < MAX_RELATIONS)
                .unwrap_or(1),
            (false, [_]) if may_dissolve(cx, plan) => match size_below(cx, node) {
                size if size == 0 || size + 1 >= MAX_RELATIONS => 0,
                size => size + 1,
            },
            _ => 0,
        }
    }
}

fn size_below(cx: &Cx, node: AnyNode<'_>) -> usize {
    node.inputs()
        .iter()
        .map(|&input| cx.ask(input, RegionSize))
        .sum()
}

fn movable(cx: &Cx, plan: Plan) -> Option<Node<'_, Join>> {
    plain::<Join>(cx, plan).filter(|join| join.kind != JoinKind::Full && !join.on.is_volatile())
}

fn may_dissolve(cx: &Cx, plan: Plan) -> bool {
    let only_drops = |project: Node<'_, Project>| {
        project
            .items
            .iter()
            .all(|(id, expr)| expr.as_column() == Some(*id))
    };
    plain::<Filter>(cx, plan).is_some_and(|filter| !filter.predicate.is_volatile())
        || plain(cx, plan).is_some_and(only_drops)
}

/// The preserved input of a join, then the other, with its kind in that order.
fn oriented(join: Node<'_, Join>) -> (Plan, Plan, JoinKind) {
    match join.kind {
        JoinKind::Right => (join.input(1), join.input(0), JoinKind::Left),
        kind => (join.input(0), join.input(1), kind),
    }
}

struct Reader<'a, 'r> {
    cx: &'a Cx,
    replace: &'r mut dyn FnMut(Plan) -> Plan,
    region: Region,
    conditions: Vec<&'a Expr>,
}

impl<'a> Reader<'a, '_> {
    fn read(&mut self, plan: Plan) {
        let (cx, node) = (self.cx, self.cx.original(plan));
        if cx.ask(plan, RegionSize) == 0 {
            self.add_relation(plan);
        } else if let Some(join) = movable(cx, plan) {
            cx.descend(|| self.read_join(join));
        } else if may_dissolve(cx, plan) {
            cx.descend(|| self.read(node.inputs()[0]));
            match node.get::<Filter>() {
                Some(filter) => self.conditions.extend(&filter.fields().predicate),
                None => self.region.hides_columns = true,
            }
        } else {
            self.add_relation(plan);
        }
    }

    fn read_join(&mut self, join: Node<'a, Join>) {
        let ((left, right, kind), first) = (oriented(join), self.region.relations.len());
        let is_cut = size_below(self.cx, join.erased()) + 1 >= MAX_RELATIONS;
        self.region.is_cut |= is_cut;
        let read = if is_cut {
            Self::add_relation
        } else {
            Self::read
        };
        read(self, left);
        if kind == JoinKind::Inner {
            read(self, right);
            self.conditions.extend(&join.fields().on);
        } else {
            self.attach(first, right, kind, &join.on, !is_cut);
        }
    }

    /// Attaches `right` to the relations from `first` on.
    fn attach(
        &mut self,
        first: usize,
        right: Plan,
        kind: JoinKind,
        on: &Conjuncts,
        may_unnest: bool,
    ) {
        let cx = self.cx;
        if let Some(inner) = movable(cx, right).filter(|_| may_unnest && kind == JoinKind::Left)
            && let (preserved, padded, JoinKind::Left) = oriented(inner)
            && on.columns().is_disjoint(&cx.ask(padded, OutputColumns))
            && rejects_nulls(&inner.on, &cx.ask(preserved, OutputColumns))
            && size_below(cx, inner.erased()) + 1 < MAX_RELATIONS
        {
            cx.descend(|| self.attach(first, preserved, kind, on, true));
            return cx.descend(|| self.attach(first, padded, kind, &inner.on, true));
        }
        let region = &self.region;
        let mut reads = region.relations_of(on.columns());
        reads.retain(|relation| *relation >= first);
        // A single join can fail, so it must not see rows that the joins below it drop.
        if reads.is_empty() || kind == JoinKind::Single {
            reads = (first..region.relations.len()).collect();
        }
        let nests = kind == JoinKind::Left
            && matches!(reads[..], [read] if {
                let read = &region.relations[read];
                read.attachment.as_ref().is_some_and(|outer| outer.kind == JoinKind::Left)
                    && rejects_nulls(on, &cx.ask(read.plan, OutputColumns))
            });
        self.add_relation(right);
        if let Some(added) = self.region.relations.last_mut() {
            added.attachment = Some(Attachment {
                kind,
                on: on.clone(),
                reads,
                nests,
            });
        }
    }

    fn add_relation(&mut self, plan: Plan) {
        let (plan, region) = ((self.replace)(plan.bare()), &mut self.region);
        let outputs = self.cx.ask(plan, OutputColumns);
        region.homes.reserve(
            outputs
                .len()
                .max(FIRST_COLUMNS.saturating_sub(region.homes.len())),
        );
        for column in &outputs {
            region.is_ambiguous |= region
                .homes
                .insert(column, (region.relations.len(), None))
                .is_some();
        }
        region.relations.push(Relation {
            plan,
            attachment: None,
        });
    }
}
