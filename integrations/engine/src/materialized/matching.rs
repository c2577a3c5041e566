//! Finds the renamings under which a query's rows are among those of a view.

use rules::ColumnId;
use rules::algebra::JoinKind;
use rules::scalar::{AggregateCall, CompareOp, Equality, Expr};
use rustc_hash::{FxHashMap, FxHashSet};

use super::block::{Block, Leaf};

/// The most partial pairings of leaves that are followed.
const MAX_PAIRINGS: usize = 128;

/// The query's rows are those of the view that pass `residual`.
#[derive(Clone, Default)]
pub(super) struct Match {
    /// For each column of the query's leaves, that of the view's.
    renaming: FxHashMap<ColumnId, ColumnId>,
    pub residual: Vec<Expr>,
    equal: EqualColumns,
}

/// Columns that are identical in every row, each with another that stands for it.
#[derive(Clone, Default)]
struct EqualColumns(FxHashMap<ColumnId, Expr>);

impl EqualColumns {
    fn of(conditions: &[Expr]) -> Self {
        let mut equal = Self::default();
        for (a, b) in conditions.iter().filter_map(column_equality) {
            let (a, b) = (equal.canonical(a), equal.canonical(b));
            equal
                .0
                .values_mut()
                .filter(|known| **known == a)
                .for_each(|known| *known = b.clone());
            equal.0.extend(
                [&a, &b]
                    .into_iter()
                    .filter_map(|column| Some((column.as_column()?, b.clone()))),
            );
        }
        equal
    }

    /// One spelling for expressions that differ in equal columns, or in the sides of a comparison.
    fn canonical(&self, expr: &Expr) -> Expr {
        if let Some(known) = expr.as_column().and_then(|id| self.0.get(&id)) {
            return known.clone();
        }
        let expr = expr.map_inputs(|input| self.canonical(input));
        let place = |side: &Expr| (side.as_literal().is_some(), side.fingerprint());
        match expr.as_comparison() {
            Some((op, a, b)) if place(a) > place(b) => {
                Expr::compare(op.flipped(), b.clone(), a.clone())
            }
            _ => expr,
        }
    }

    fn implies(&self, condition: &Expr) -> bool {
        let is_known = |column: &Expr| {
            column
                .as_column()
                .is_some_and(|id| self.0.contains_key(&id))
        };
        column_equality(condition)
            .is_some_and(|(a, b)| is_known(a) && self.canonical(a) == self.canonical(b))
    }
}

fn column_equality(condition: &Expr) -> Option<(&Expr, &Expr)> {
    let (CompareOp::Eq, a, b) = condition.as_comparison()? else {
        return None;
    };
    let are_identical =
        a.data_type() == b.data_type() && Equality::default().is_identity(a.data_type());
    (a.as_column().is_some() && b.as_column().is_some() && are_identical).then_some((a, b))
}

/// Expressions over the view's leaves whose values are at hand.
pub(super) struct Available<'m> {
    equal: &'m EqualColumns,
    values: FxHashMap<Expr, Expr>,
}

impl Available<'_> {
    pub fn compute(&self, expr: &Expr) -> Option<Expr> {
        if let Some(value) = self.values.get(&self.equal.canonical(expr)) {
            return Some(value.clone());
        }
        let inputs: Vec<_> = expr
            .inputs()
            .iter()
            .map(|input| self.compute(input))
            .collect::<Option<_>>()?;
        expr.as_column().is_none().then(|| expr.with_inputs(inputs))
    }
}

impl Match {
    /// An expression over the query's leaves, as one over the view's.
    pub fn translate(&self, expr: &Expr) -> Option<Expr> {
        if let Some(id) = expr.as_column() {
            return Some(Expr::column(*self.renaming.get(&id)?, expr.data_type()));
        }
        Some(expr.with_inputs(self.translate_all(expr.inputs())?))
    }

    /// Takes pairs of an expression over the view's leaves, and what holds its value.
    pub fn available(&self, values: impl Iterator<Item = (Expr, Expr)>) -> Available<'_> {
        let values = values
            .map(|(expr, value)| (self.equal.canonical(&expr), value))
            .collect();
        Available {
            equal: &self.equal,
            values,
        }
    }

    fn translate_all<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.translate(expr)).collect()
    }

    fn and(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.renaming.extend(&other.renaming);
        both.residual.extend_from_slice(&other.residual);
        both
    }

    /// Requires the query's conditions to imply the view's, and keeps the others.
    fn under(mut self, query: &[Expr], view: &[Expr]) -> Option<Self> {
        self.residual.extend(self.translate_all(query)?);
        if !beyond(view, &self.residual).is_empty() {
            return None;
        }
        Some(Self {
            residual: beyond(&self.residual, view),
            equal: EqualColumns::of(view),
            ..self
        })
    }
}

/// The conditions that do not plainly follow from those that are `given`.
fn beyond(conditions: &[Expr], given: &[Expr]) -> Vec<Expr> {
    let equal = EqualColumns::of(given);
    let given: FxHashSet<_> = given
        .iter()
        .map(|condition| equal.canonical(condition))
        .collect();
    let is_new = |condition: &&Expr| {
        !equal.implies(condition) && !given.contains(&equal.canonical(condition))
    };
    conditions.iter().filter(is_new).cloned().collect()
}

pub(super) fn matches(query: &Block, view: &Block) -> Vec<Match> {
    if query.leaves.len() != view.leaves.len() {
        return Vec::new();
    }
    let mut pairings = vec![(Match::default(), Vec::new())];
    for leaf in &query.leaves {
        let partners = view.leaves.iter().enumerate();
        let partners: Vec<_> = partners
            .flat_map(|(at, other)| {
                leaf_matches(leaf, other)
                    .into_iter()
                    .map(move |found| (at, found))
            })
            .collect();
        let longer = pairings
            .iter()
            .flat_map(|(so_far, taken): &(Match, Vec<usize>)| {
                let free = partners.iter().filter(|(at, _)| !taken.contains(at));
                free.map(|(at, found)| (so_far.and(found), [&taken[..], &[*at]].concat()))
            });
        pairings = longer.take(MAX_PAIRINGS).collect();
    }
    pairings
        .into_iter()
        .filter_map(|(found, _)| found.under(&query.conditions, &view.conditions))
        .collect()
}

fn leaf_matches(query: &Leaf, view: &Leaf) -> Vec<Match> {
    match (query, view) {
        (Leaf::Scan(query), Leaf::Scan(view)) if query.table == view.table => {
            let shared = query
                .columns
                .iter()
                .filter_map(|column| Some((column.id, view.columns.id_at(column.position)?)));
            vec![Match {
                renaming: shared.collect(),
                ..Match::default()
            }]
        }
        (
            Leaf::Aggregate { input, keys, calls },
            Leaf::Aggregate {
                input: stored,
                keys: stored_keys,
                calls: stored_calls,
            },
        ) => {
            let found = matches(input, stored).into_iter();
            found
                .filter_map(|found| same_groups(&found, [keys, stored_keys], [calls, stored_calls]))
                .collect()
        }
        (
            Leaf::Join { kind, sides, on },
            Leaf::Join {
                kind: stored_kind,
                sides: stored,
                on: stored_on,
            },
        ) if kind == stored_kind => {
            // A further condition can wait until after the join only on a side that is never padded.
            let keeps_left = !matches!(kind, JoinKind::Right | JoinKind::Full);
            let lefts = matches(&sides[0], &stored[0])
                .into_iter()
                .filter(|left| keeps_left || left.residual.is_empty());
            let mut rights = matches(&sides[1], &stored[1]);
            rights.retain(|right| right.residual.is_empty());
            let same_condition = |both: &Match| {
                both.translate_all(on).is_some_and(|on| {
                    beyond(&on, stored_on).is_empty() && beyond(stored_on, &on).is_empty()
                })
            };
            let pairs = lefts.flat_map(|left| rights.iter().map(move |right| left.and(right)));
            pairs.filter(same_condition).take(MAX_PAIRINGS).collect()
        }
        _ => Vec::new(),
    }
}

/// Matches two aggregates over matching inputs. A further condition must read only the keys.
fn same_groups(
    input: &Match,
    keys: [&[(Expr, Expr)]; 2],
    calls: [&[(ColumnId, AggregateCall)]; 2],
) -> Option<Match> {
    let stored_keys = input.available(
        keys[1]
            .iter()
            .map(|(column, value)| (value.clone(), column.clone())),
    );
    let mut renaming = FxHashMap::default();
    for (column, value) in keys[0] {
        renaming.insert(
            column.as_column()?,
            stored_keys.compute(&input.translate(value)?)?.as_column()?,
        );
    }
    let covered = renaming.values().collect::<FxHashSet<_>>().len() == stored_keys.values.len();
    // Without keys there is a row even if no input passes, so no condition can wait.
    if !covered || (keys[0].is_empty() && !input.residual.is_empty()) {
        return None;
    }
    let canonical = |call: &AggregateCall| call.map_exprs(|expr| input.equal.canonical(expr));
    for (id, call) in calls[0] {
        let mut exprs = input.translate_all(call.exprs())?.into_iter();
        let wanted =
            canonical(&call.map_exprs(|expr| exprs.next().unwrap_or_else(|| expr.clone())));
        renaming.insert(
            *id,
            calls[1]
                .iter()
                .find(|(_, stored)| canonical(stored) == wanted)?
                .0,
        );
    }
    let residual = input
        .residual
        .iter()
        .map(|condition| stored_keys.compute(condition))
        .collect::<Option<Vec<_>>>()?;
    let keeps_groups =
        |condition: &Expr| Equality::default().is_respected_by([condition], condition.columns());
    residual.iter().all(keeps_groups).then(|| Match {
        renaming,
        residual,
        equal: EqualColumns::default(),
    })
}
