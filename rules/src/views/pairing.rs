//! Pairs the tables of a view with those of a query, which gives its columns the query's ids.

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashMap;

use super::block::{Block, Grouping, Leaf, LeafKind, NonInnerJoin};
use super::definition::Slack;
use super::facts::{Facts, Values};
use super::verdict::Mismatch;
use crate::algebra::Scan;
use crate::catalog::Table;
use crate::scalar::{Equality, Expr};
use crate::{ColumnId, ColumnSet, columns};

/// The most partial pairings of leaves that are followed.
const MAX_PAIRINGS: usize = 128;

#[derive(Clone, Default)]
pub(super) struct Pairing {
    renaming: FxHashMap<ColumnId, ColumnId>,
    /// For each leaf of the view, that of the query, if it has one.
    pub leaves: Vec<Option<usize>>,
    /// The non-inner joins of the query that the view has too.
    pub joins: Vec<usize>,
    /// Conditions on whole groups that the query has inside its paired aggregates, and the view lacks.
    pub hoisted: Vec<Expr>,
}

/// Pairs one view with one part of a query.
pub(super) struct Pairer<'a> {
    pub cx: &'a Cx,
    pub view: &'a Table,
    pub part: Plan,
}

impl Pairer<'_> {
    /// An expression of the view, in the query's columns. Those that the query lacks get new ids.
    pub fn translate(&self, pairing: &Pairing, expr: &Expr) -> Expr {
        let Some(id) = expr.as_column() else {
            return expr.map_inputs(|input| self.translate(pairing, input));
        };
        let known = columns(self.cx);
        let new = || known.intern((self.view.clone(), self.part, id), "?", expr.data_type());
        known.expr(pairing.renaming.get(&id).copied().unwrap_or_else(new))
    }

    pub fn translate_all(&self, pairing: &Pairing, exprs: &[Expr]) -> Vec<Expr> {
        exprs
            .iter()
            .map(|expr| self.translate(pairing, expr))
            .collect()
    }

    /// The ways to find each table of `view` in `query`, or to do without it as `slack` allows.
    pub fn pairings(
        &self,
        query: &Block,
        view: &Block,
        slack: &Slack,
    ) -> Result<Vec<Pairing>, Mismatch> {
        let mut pairings = vec![Pairing::default()];
        for (at, leaf) in view.leaves.iter().enumerate() {
            let mut partners = Vec::new();
            for (position, own) in query.leaves.iter().enumerate() {
                let found = self.of_leaves(own, leaf).into_iter();
                partners.extend(found.map(|found| (Some(position), found)));
            }
            if slack.may_lack(at) {
                partners.push((None, self.of_unpaired(leaf)));
            }
            let longer = pairings.iter().flat_map(|so_far| {
                let is_free = |(position, _): &&(Option<usize>, _)| {
                    position.is_none() || !so_far.leaves.contains(position)
                };
                partners.iter().filter(is_free).map(|(position, found)| {
                    let mut both = so_far.and(found);
                    both.leaves.push(*position);
                    both
                })
            });
            pairings = longer.take(MAX_PAIRINGS).collect();
            if pairings.is_empty() {
                return Err(Mismatch::lacking(leaf, query));
            }
        }
        pairings.retain(|pairing| pairing.leaves.iter().any(Option::is_some));
        let joined = pairings
            .into_iter()
            .filter_map(|pairing| self.pair_joins(pairing, query, view, slack));
        Some(joined.collect::<Vec<_>>())
            .filter(|all| !all.is_empty())
            .ok_or(Mismatch::Operator)
    }

    /// The pairings that leave nothing of either block out.
    fn exact_pairings(&self, query: &Block, view: &Block) -> Vec<Pairing> {
        let sizes = |block: &Block| (block.leaves.len(), block.joins.len());
        match sizes(query) == sizes(view) {
            true => self
                .pairings(query, view, &Slack::default())
                .unwrap_or_default(),
            false => Vec::new(),
        }
    }

    fn pair_joins(
        &self,
        mut pairing: Pairing,
        query: &Block,
        view: &Block,
        slack: &Slack,
    ) -> Option<Pairing> {
        for (at, join) in view.joins.iter().enumerate() {
            let own = query.joins.iter().enumerate();
            let found = own
                .filter(|(position, _)| !pairing.joins.contains(position))
                .find_map(|(position, own)| {
                    Some((position, self.of_joins(&pairing, query, own, join)?))
                });
            match found {
                Some((position, found)) => {
                    pairing.renaming = found.renaming;
                    pairing.joins.push(position);
                }
                None if slack.is_optional.get(at) == Some(&true) => {}
                None => return None,
            }
        }
        Some(pairing)
    }

    /// The rows of `query` that pass its conditions must find the same partners in both.
    fn of_joins(
        &self,
        outer: &Pairing,
        query: &Block,
        own: &NonInnerJoin,
        other: &NonInnerJoin,
    ) -> Option<Pairing> {
        (own.kind == other.kind).then_some(())?;
        let joined = ColumnSet::union_of(query.joins.iter().map(|own| &own.right.names));
        let tests = query.conditions.iter();
        let before: Vec<_> = tests
            .filter(|test| test.columns().is_disjoint(&joined))
            .cloned()
            .collect();
        let inner = self.exact_pairings(&own.right, &other.right).into_iter();
        inner
            .map(|inner| (outer.and(&inner), inner.hoisted))
            .find_map(|(both, hoisted)| {
                let ours = [&before[..], &own.on, &own.right.conditions, &hoisted].concat();
                let theirs =
                    self.translate_all(&both, &[&other.on[..], &other.right.conditions].concat());
                self.are_equivalent(&ours, &[&before[..], &theirs].concat())
                    .then_some(both)
            })
    }

    fn are_equivalent(&self, a: &[Expr], b: &[Expr]) -> bool {
        let implies = |a, b| Facts::new(self.cx, a, &ColumnSet::new()).open(b).is_empty();
        implies(a, b) && implies(b, a)
    }

    fn of_leaves(&self, query: &Leaf, view: &Leaf) -> Vec<Pairing> {
        match (&query.kind, &view.kind) {
            (LeafKind::Scan(query), LeafKind::Scan(view)) if query.table == view.table => {
                vec![self.of_scans(Some(query), view)]
            }
            (LeafKind::Grouped(query), LeafKind::Grouped(view)) => {
                let inputs = self.exact_pairings(&query.input, &view.input).into_iter();
                inputs
                    .filter_map(|inputs| self.of_groups(&inputs, query, view))
                    .collect()
            }
            (LeafKind::FullJoin(query, own), LeafKind::FullJoin(view, other)) => {
                let orders = [[0, 1], [1, 0]].into_iter().filter_map(|[left, right]| {
                    let both = self
                        .of_sides(&query[left], &view[0])?
                        .and(&self.of_sides(&query[right], &view[1])?);
                    self.are_equivalent(own, &self.translate_all(&both, other))
                        .then_some(both)
                });
                orders.collect()
            }
            _ => Vec::new(),
        }
    }

    fn of_unpaired(&self, leaf: &Leaf) -> Pairing {
        leaf.scan()
            .map(|scan| self.of_scans(None, scan))
            .unwrap_or_default()
    }

    fn of_scans(&self, query: Option<&Scan>, view: &Scan) -> Pairing {
        let renaming = view.columns.iter().map(|column| {
            let declared = &view.table.columns()[column.position];
            let (key, name) = (
                (self.view.clone(), self.part, column.id),
                declared.name.clone(),
            );
            let own = query.and_then(|query| query.columns.id_at(column.position));
            (
                column.id,
                own.unwrap_or_else(|| columns(self.cx).intern(key, name, declared.data_type)),
            )
        });
        Pairing {
            renaming: renaming.collect(),
            ..Pairing::default()
        }
    }

    /// Either side of a full join may be padded, so no condition can wait.
    fn of_sides(&self, query: &Block, view: &Block) -> Option<Pairing> {
        let mut pairings = self.exact_pairings(query, view).into_iter();
        let found = pairings.find(|pairing| {
            let own = [&query.conditions[..], &pairing.hoisted].concat();
            self.are_equivalent(&own, &self.translate_all(pairing, &view.conditions))
        })?;
        Some(Pairing {
            renaming: found.renaming,
            ..Pairing::default()
        })
    }

    /// Pairs two aggregates with the same groups. A further condition must read only the keys.
    fn of_groups(&self, inputs: &Pairing, query: &Grouping, view: &Grouping) -> Option<Pairing> {
        let (cx, not_null) = (self.cx, query.input.declared_not_null());
        let ours = [&query.input.conditions[..], &inputs.hoisted].concat();
        let theirs = self.translate_all(inputs, &view.input.conditions);
        let (known, facts) = (
            Facts::new(cx, &ours, &not_null),
            Facts::new(cx, &theirs, &not_null),
        );
        let further = facts.open(&ours);
        // Without keys there is a row even if no input passes, so no condition can wait.
        let is_alike = query.has_grand_total == view.has_grand_total
            && (!query.has_grand_total || further.is_empty());
        (is_alike && known.open(&theirs).is_empty()).then_some(())?;

        let (mut pairing, mut keys) = (Pairing::default(), Vec::new());
        let own_keys: Vec<_> = query
            .keys
            .iter()
            .map(|(id, value)| (*id, facts.canonical(value)))
            .collect();
        for (id, value) in &view.keys {
            let value = facts.canonical(&self.translate(inputs, value));
            match own_keys.iter().find(|(_, own)| *own == value) {
                Some((own, _)) => pairing.renaming.extend([(*id, *own)]),
                None if known.canonical(&value).columns().is_empty() => {}
                None => return None,
            }
            let column = self.translate(&pairing, &Expr::column(*id, value.data_type()));
            keys.push((value, column));
        }
        own_keys
            .iter()
            .all(|(_, own)| keys.iter().any(|(value, _)| value == own))
            .then_some(())?;
        for (id, call) in &view.calls {
            let call = known.canonical_call(&call.map_exprs(|expr| self.translate(inputs, expr)));
            let own = query
                .calls
                .iter()
                .find(|(_, own)| known.canonical_call(own) == call);
            pairing.renaming.extend(own.map(|(own, _)| (*id, *own)));
        }
        let values = Values::new(&facts, ColumnSet::new(), keys.into_iter());
        pairing.hoisted = values.compute_all(&further).ok()?;
        let keeps_groups = |test: &Expr| Equality::of(cx).is_respected_by([test], test.columns());
        pairing.hoisted.iter().all(keeps_groups).then_some(pairing)
    }
}

impl Pairing {
    /// This one, with the columns and conditions of a pairing of some part.
    fn and(&self, part: &Self) -> Self {
        let mut both = self.clone();
        both.renaming.extend(&part.renaming);
        both.hoisted.extend_from_slice(&part.hoisted);
        both
    }

    /// The query's column for one of the view's scans.
    pub fn column(&self, of_view: ColumnId) -> Option<ColumnId> {
        self.renaming.get(&of_view).copied()
    }

    pub fn covers(&self, leaf: usize) -> bool {
        self.leaves.contains(&Some(leaf))
    }
}
