//! Regions: trees of joins, taken apart into what does not depend on their order.
//!
//! An inner join's inputs and conditions dissolve into the region. The right input of a left,
//! semi, anti or single join stays whole, as a relation that is *attached* to those that its
//! condition reads. It may be joined any time after them, which covers every valid exchange of
//! such joins with each other and with inner joins but one: a left join may also move into the
//! right input of another, if it rejects the rows that the other pads.

use planner_runtime::{AnyNode, Cx, Metadata, Node, Operator, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::algebra::{Filter, Join, JoinKind, OutputColumns, Project};
use crate::properties::{EqualColumns, rejects_nulls};
use crate::scalar::{CompareOp, Conjuncts, Expr};
use crate::{ColumnId, ColumnSet, columns};

/// A larger tree of joins is cut into several regions.
pub(crate) const MAX_RELATIONS: usize = 1024;
/// Room for so many spares a small region all rehashing.
const FIRST_COLUMNS: usize = 28;

/// Relations by their positions in a region, ascending.
pub(crate) type Positions = SmallVec<[usize; 2]>;

/// Equal columns, at most one a relation, by ascending relation.
pub(crate) type Class = SmallVec<[(usize, ColumnId); 2]>;

pub(crate) struct Relation {
    pub plan: Plan,
    pub attachment: Option<Attachment>,
}

/// The join that has a relation as its right input.
pub(crate) struct Attachment {
    pub kind: JoinKind,
    pub on: Conjuncts,
    /// What its left input must hold. Never empty.
    pub reads: Positions,
    /// Whether it may come before the join that attaches the one relation that it reads.
    pub nests: bool,
}

/// A condition of an inner join or a filter, other than an equality within a class.
pub(crate) struct Condition {
    pub expr: Expr,
    /// The relations that it reads, and all that they are attached to.
    pub needs: Positions,
}

#[derive(Default)]
pub(crate) struct Region {
    pub relations: Vec<Relation>,
    pub classes: Vec<Class>,
    pub conditions: Vec<Condition>,
    /// For each column of a relation, that relation and the column's class.
    homes: FxHashMap<ColumnId, (usize, Option<usize>)>,
    /// Whether a projection in the tree drops columns.
    pub hides_columns: bool,
    /// Whether two relations output one column.
    pub is_ambiguous: bool,
    /// Whether joins below were left out for their number.
    pub is_cut: bool,
}

/// The operators in the region whose top is the plan; none if it is not in a region.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RegionSize;

impl Metadata for RegionSize {
    type Answer = usize;

    fn fallback(&self, cx: &Cx, plan: Plan) -> usize {
        let node = cx.original(plan);
        match (movable(node).is_some(), node.inputs()) {
            (true, _) => Some(size_below(cx, node) + 1)
                .filter(|&size| size < MAX_RELATIONS)
                .unwrap_or(1),
            (false, [_]) if may_dissolve(node) => match size_below(cx, node) {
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

/// A subclass may mean something else, so only the class itself is taken apart.
fn exactly<T: Operator>(node: AnyNode<'_>) -> Option<Node<'_, T>> {
    (node.class() == T::class()).then(|| node.get())?
}

fn movable(node: AnyNode<'_>) -> Option<Node<'_, Join>> {
    exactly::<Join>(node).filter(|join| join.kind != JoinKind::Full && !join.on.is_volatile())
}

fn may_dissolve(node: AnyNode<'_>) -> bool {
    let only_drops = |project: Node<'_, Project>| {
        project
            .items
            .iter()
            .all(|(id, expr)| expr.as_column() == Some(*id))
    };
    exactly::<Filter>(node).is_some_and(|filter| !filter.predicate.is_volatile())
        || exactly(node).is_some_and(only_drops)
}

/// The preserved input of a join, then the other, with its kind in that order.
fn oriented(join: Node<'_, Join>) -> (Plan, Plan, JoinKind) {
    match join.kind {
        JoinKind::Right => (join.input(1), join.input(0), JoinKind::Left),
        kind => (join.input(0), join.input(1), kind),
    }
}

impl Region {
    /// The region whose top is `plan`, if that is a join that may move, or a filter over one.
    pub fn at(cx: &Cx, plan: Plan) -> Option<Self> {
        Self::with_relations(cx, plan, &mut |relation| relation)
    }

    /// Like [`Region::at`], with each relation replaced by an equivalent plan.
    pub fn with_relations(
        cx: &Cx,
        plan: Plan,
        replace: &mut dyn FnMut(Plan) -> Plan,
    ) -> Option<Self> {
        if cx.original(plan).class() == Project::class() || cx.ask(plan, RegionSize) == 0 {
            return None;
        }
        let mut reader = Reader {
            cx,
            replace,
            region: Self::default(),
            conditions: Vec::new(),
        };
        reader.read(plan);
        let Reader {
            mut region,
            conditions,
            ..
        } = reader;
        region.sort_out(cx, &conditions);
        Some(region).filter(|region| region.relations.len() > 1)
    }

    pub fn relation_of(&self, column: ColumnId) -> Option<usize> {
        self.homes.get(&column).map(|home| home.0)
    }

    pub fn class_of(&self, column: ColumnId) -> Option<usize> {
        self.homes.get(&column)?.1
    }

    /// The relations that output any of `columns`.
    pub fn relations_of(&self, columns: &ColumnSet) -> Positions {
        sorted(
            columns
                .iter()
                .filter_map(|column| self.relation_of(column))
                .collect(),
        )
    }

    fn is_free(&self, relation: usize) -> bool {
        self.relations[relation].attachment.is_none()
    }

    /// Turns conditions into classes, filters on single relations, and the rest.
    fn sort_out(&mut self, cx: &Cx, conditions: &[&Expr]) {
        let mut filters = Vec::new();
        let mut equal: Vec<Class> = Vec::new();
        for &condition in conditions {
            if let Some((a, b)) = self.equated_columns(condition) {
                self.unite(&mut equal, a, b);
                continue;
            }
            match self.with_attached_to(self.relations_of(condition.columns()))[..] {
                [] => filters.push((0, condition.clone())),
                [relation] => filters.push((relation, condition.clone())),
                ref needs => self.conditions.push(Condition {
                    expr: condition.clone(),
                    needs: needs.into(),
                }),
            }
        }
        for mut class in equal.into_iter().filter(|class| !class.is_empty()) {
            class.sort_unstable();
            for &(relation, column) in &class {
                self.homes
                    .insert(column, (relation, Some(self.classes.len())));
            }
            class.dedup_by(|later, first| {
                let is_repeat = later.0 == first.0;
                if is_repeat && !are_known_equal(cx, self.relations[first.0].plan, first.1, later.1)
                {
                    filters.push((
                        first.0,
                        Expr::equal(columns(cx).expr(first.1), columns(cx).expr(later.1)),
                    ));
                }
                is_repeat
            });
            self.classes.push(class);
        }
        filters.sort_by_key(|filter| filter.0);
        for own in filters.chunk_by(|a, b| a.0 == b.0) {
            let plan = &mut self.relations[own[0].0].plan;
            *plan = filtered(
                cx,
                *plan,
                own.iter().map(|filter| filter.1.clone()).collect(),
            );
        }
    }

    fn equated_columns(&self, condition: &Expr) -> Option<((usize, ColumnId), (usize, ColumnId))> {
        let (CompareOp::Eq, a, b) = condition.as_comparison()? else {
            return None;
        };
        let member = |expr: &Expr| {
            let column = expr.as_column()?;
            Some((
                self.relation_of(column)
                    .filter(|&relation| self.is_free(relation))?,
                column,
            ))
        };
        member(a).zip(member(b)).filter(|(a, b)| a.0 != b.0)
    }

    fn unite(&mut self, classes: &mut Vec<Class>, a: (usize, ColumnId), b: (usize, ColumnId)) {
        let [a, b] = [a, b].map(|member| {
            self.class_of(member.1).unwrap_or_else(|| {
                self.homes.insert(member.1, (member.0, Some(classes.len())));
                classes.push(Class::from_slice(&[member]));
                classes.len() - 1
            })
        });
        if a != b {
            let (kept, gone) = if classes[a].len() >= classes[b].len() {
                (a, b)
            } else {
                (b, a)
            };
            for member in std::mem::take(&mut classes[gone]) {
                self.homes.insert(member.1, (member.0, Some(kept)));
                classes[kept].push(member);
            }
        }
    }

    fn with_attached_to(&self, mut relations: Positions) -> Positions {
        let mut next = 0;
        while let Some(&relation) = relations.get(next) {
            for read in self.relations[relation]
                .attachment
                .iter()
                .flat_map(|attachment| &attachment.reads)
            {
                if !relations.contains(read) {
                    relations.push(*read);
                }
            }
            next += 1;
        }
        sorted(relations)
    }
}

fn sorted(mut relations: Positions) -> Positions {
    relations.sort_unstable();
    relations.dedup();
    relations
}

fn are_known_equal(cx: &Cx, plan: Plan, a: ColumnId, b: ColumnId) -> bool {
    cx.ask(plan, EqualColumns)
        .iter()
        .any(|class| class.contains(a) && class.contains(b))
}

fn filtered(cx: &Cx, plan: Plan, more: Conjuncts) -> Plan {
    let filter = cx
        .node(plan)
        .and_then(exactly::<Filter>)
        .filter(|filter| !filter.predicate.is_volatile());
    match filter {
        Some(filter) => cx.add(Filter::new(filter.predicate.and(&more)), [filter.input(0)]),
        None => cx.add(Filter::new(more), [plan]),
    }
}

struct Reader<'a> {
    cx: &'a Cx,
    replace: &'a mut dyn FnMut(Plan) -> Plan,
    region: Region,
    conditions: Vec<&'a Expr>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, plan: Plan) {
        let (cx, node) = (self.cx, self.cx.original(plan));
        if cx.ask(plan, RegionSize) == 0 {
            self.add_relation(plan);
        } else if let Some(join) = movable(node) {
            cx.descend(|| self.read_join(join));
        } else if may_dissolve(node) {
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
        if let Some(inner) =
            movable(cx.original(right)).filter(|_| may_unnest && kind == JoinKind::Left)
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
