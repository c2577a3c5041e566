//! Regions: trees of joins, taken apart into what does not depend on their order.
//!
//! An inner join's inputs and conditions dissolve into the region. The right input of a left,
//! semi, anti or single join stays whole, as a relation that is *attached* to those that its
//! condition reads. It may be joined any time after them, which covers every valid exchange of
//! such joins with each other and with inner joins but one: a left join may also move into the
//! right input of another, if it rejects the rows that the other pads.

mod reader;

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::algebra::shapes::plain;
use crate::algebra::{Filter, JoinKind};
use crate::properties::EqualColumns;
use crate::scalar::{CompareOp, Conjuncts, Expr};
use crate::{ColumnId, ColumnSet, columns};

/// A larger tree of joins is cut into several regions.
pub(crate) const MAX_RELATIONS: usize = 1024;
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
        let (mut region, conditions) = reader::read(cx, plan, replace)?;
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
        .and_then(|node| plain::<Filter>(cx, node.plan()))
        .filter(|filter| !filter.predicate.is_volatile());
    match filter {
        Some(filter) => cx.add(Filter::new(filter.predicate.and(&more)), [filter.input(0)]),
        None => cx.add(Filter::new(more), [plan]),
    }
}
