//! Puts the definitions of a projection in place of its columns.

use planner_runtime::{Cx, Node, Plan};
use rustc_hash::FxHashMap;

use crate::algebra::{FreeColumns, JoinKind, Project, Projection};
use crate::properties::{is_null_on, outputs};
use crate::scalar::{Conjuncts, Expr, ExprKind};
use crate::{ColumnId, ColumnSet};

/// By how many nodes inlining may enlarge expressions. Without a cap, a stack of projections that
/// each read a column twice would double them at every level.
const MOST_GROWTH: usize = 100;

/// Up to this length, searching a projection is quicker than hashing it.
const SHORT: usize = 24;

/// Rewrites expressions over the outputs of a projection into expressions over its input.
#[derive(Debug)]
pub struct Inliner<'a> {
    items: &'a Projection,
    /// The items that do not keep a column; only filled for long projections.
    changed: FxHashMap<ColumnId, &'a Expr>,
    /// How many more nodes may be added.
    allowance: usize,
    /// The computed items that have been inlined once, which adds nothing to the plan.
    inlined: ColumnSet,
}

impl<'a> Inliner<'a> {
    /// Inlines the definitions of `items`.
    pub fn new(items: &'a Projection) -> Self {
        let mut changed = FxHashMap::default();
        if items.len() > SHORT {
            let changes = items
                .iter()
                .filter(|(id, expr)| expr.as_column() != Some(*id));
            changed.extend(changes.map(|(id, expr)| (*id, expr)));
        }
        Self {
            items,
            changed,
            allowance: MOST_GROWTH,
            inlined: ColumnSet::new(),
        }
    }

    fn definition(&self, column: ColumnId) -> Option<&'a Expr> {
        match self.items.len() > SHORT {
            true => self.changed.get(&column).copied(),
            false => self
                .items
                .definition(column)
                .filter(|expr| expr.as_column() != Some(column)),
        }
    }

    /// `None` if the result would be too large, or a volatile item would be evaluated twice.
    pub fn inline(&mut self, expr: &Expr) -> Option<Expr> {
        let mut fits = true;
        let result = expr.substitute(&mut |column| {
            let definition = self.definition(column)?;
            let is_leaf = definition.inputs().is_empty() && !definition.is_volatile();
            if !is_leaf && !self.inlined.insert(column) {
                fits &= !definition.is_volatile() && definition.size() <= self.allowance;
                self.allowance = self.allowance.saturating_sub(definition.size());
            }
            Some(definition.clone())
        });
        (fits && result.depth() <= Expr::MAX_DEPTH).then_some(result)
    }

    /// Like [`Self::inline`], for where the projection stays too, or runs on other rows.
    pub fn inline_copy(&mut self, expr: &Expr) -> Option<Expr> {
        let is_volatile = |column| self.definition(column).is_some_and(Expr::is_volatile);
        (!expr.columns().iter().any(is_volatile)).then(|| self.inline(expr))?
    }

    /// [`Self::inline_copy`] for each condition.
    pub fn inline_copies(&mut self, predicate: &Conjuncts) -> Option<Conjuncts> {
        let mut read = predicate.columns().iter();
        if read.all(|column| self.definition(column).is_none()) {
            return Some(predicate.clone());
        }
        predicate
            .iter()
            .map(|condition| self.inline_copy(condition))
            .collect()
    }
}

/// `predicate` over the input of a projection, unless it reads a volatile item or grows too large.
pub fn inlined(_: &Cx, predicate: &Conjuncts, items: &Projection) -> Option<Conjuncts> {
    Inliner::new(items).inline_copies(predicate)
}

/// `outer` over the input of `inner`, unless it reads a volatile item twice or grows too large.
pub fn inlined_items(_: &Cx, outer: &Projection, inner: &Projection) -> Option<Projection> {
    let mut inliner = Inliner::new(inner);
    outer
        .iter()
        .map(|(id, expr)| Some((*id, inliner.inline(expr)?)))
        .collect()
}

/// Whether removing a projection with these items from above `input` would let one of the input's
/// columns stand in for a column of `read` that comes from elsewhere.
pub fn would_capture(cx: &Cx, read: &ColumnSet, items: &Projection, input: &Plan) -> bool {
    let foreign = read.difference(&items.outputs());
    !foreign.is_empty() && foreign.intersects(&outputs(cx, *input))
}

/// Whether the columns that `project` hides can be output beside those of `other`, under `join`.
pub fn can_expose(cx: &Cx, join: &Plan, project: &Node<Project>, other: &Plan) -> bool {
    let exposed = outputs(cx, project.input(0));
    exposed.is_disjoint(&outputs(cx, *other)) && exposed.is_disjoint(&cx.ask(*join, FreeColumns))
}

/// Whether the items, computed after a join of this kind, give NULL on the rows that it pads.
pub fn survives_padding(cx: &Cx, kind: &JoinKind, project: &Node<Project>) -> bool {
    let padded = outputs(cx, project.input(0));
    !kind.pads_right()
        || project
            .items
            .iter()
            .all(|(_, expr)| is_quietly_null(expr, &padded))
}

/// Whether `expr` is NULL, and does not fail, where all of `padded` are NULL.
fn is_quietly_null(expr: &Expr, padded: &ColumnSet) -> bool {
    is_null_on(expr, padded)
        && (!expr.may_fail()
            || (*expr.kind() != ExprKind::Case
                && expr
                    .inputs()
                    .iter()
                    .all(|input| !input.may_fail() || is_quietly_null(input, padded))))
}
