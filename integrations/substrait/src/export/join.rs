//! Joins, and which input goes on which side.

use planner_runtime::{Node, Plan};
use rules::ColumnSet;
use rules::algebra::{Join, JoinKind};
use rules::estimate::RowCount;
use rules::scalar::{CompareOp, Conjuncts, Expr, ExprKind};

use super::{Exported, Exporter, Result, Row};
use crate::BuildSide;
use crate::error::inexpressible;
use crate::host::is_stay_mark;
use crate::message::Message;
use crate::shape::{join_columns, join_type};

impl Exporter<'_> {
    pub(super) fn join(&mut self, join: Node<'_, Join>, needed: &ColumnSet) -> Result<Exported> {
        let (own, turned) = match join.kind {
            JoinKind::Inner => (join_type::INNER, Some(join_type::INNER)),
            JoinKind::Left => (join_type::LEFT, Some(join_type::RIGHT)),
            JoinKind::Right => (join_type::RIGHT, Some(join_type::LEFT)),
            JoinKind::Full => (join_type::OUTER, Some(join_type::OUTER)),
            // Fewer hosts have the right semi and anti joins.
            JoinKind::Semi => (join_type::LEFT_SEMI, None),
            JoinKind::Anti => (join_type::LEFT_ANTI, None),
            JoinKind::Single => return inexpressible("a single join"),
        };
        let (outputs_both, read) = (turned.is_some(), needed.union(join.on.columns()));
        let mut left = self.side(join.input(0), &read)?;
        let mut right = self.side(
            join.input(1),
            if outputs_both {
                &read
            } else {
                join.on.columns()
            },
        )?;
        let kind = match turned.filter(|_| self.should_turn(&join, &left, &right)) {
            Some(turned) => {
                std::mem::swap(&mut left, &mut right);
                turned
            }
            None => own,
        };

        let mut pair = Row {
            types: [&*left.row.types, &*right.row.types].concat(),
            positions: left.row.positions.clone(),
        };
        let shifted = right
            .row
            .positions
            .iter()
            .map(|(&id, at)| (id, left.row.types.len() + at));
        pair.positions
            .extend(shifted.filter(|(id, _)| outputs_both || join.on.columns().contains(*id)));
        let (after, on) = Self::split_null_keys(&join);
        let body = Message::of("left", left.rel).with("right", right.rel);
        let rel = if kind == join_type::INNER && join.on.is_empty() {
            Message::of("cross", body)
        } else {
            let on = Expr::and(
                self.in_safe_order(&on)
                    .into_iter()
                    .map(|(_, condition)| left_first(condition, &left.row)),
            );
            Message::of(
                "join",
                body.with("type", kind)
                    .with("expression", self.condition(&on, &pair)?),
            )
        };
        let row = Row {
            types: join_columns(kind, &left.row.types, &right.row.types).unwrap_or_default(),
            positions: if outputs_both {
                pair.positions
            } else {
                left.row.positions
            },
        };
        let leaves = left.leaves.and(right.leaves);
        self.filtered(Exported { rel, row, leaves }, &after)
    }

    /// The conditions for a filter above the join, and those for the join. If a join's only keys of
    /// plain fields let NULLs match, DataFusion lets them match in its `=` keys too.
    fn split_null_keys(join: &Join) -> (Conjuncts, Conjuncts) {
        let is_equality = |one: &Expr| *one.kind() == ExprKind::Compare(CompareOp::Eq);
        // A condition that may fail must not lose a guard.
        let is_safe = join
            .on
            .iter()
            .all(|one| !one.is_volatile() || is_stay_mark(one));
        let can_split = join.kind == JoinKind::Inner && is_safe && join.on.iter().any(is_equality);
        join.on
            .partition(|one| can_split && *one.kind() == ExprKind::IsNotDistinctFrom)
    }

    /// An input, without the fields that the join would only carry along.
    fn side(&mut self, plan: Plan, needed: &ColumnSet) -> Result<Exported> {
        let input = self.plan(plan, needed)?;
        let mut used = Vec::from_iter(
            needed
                .iter()
                .filter_map(|id| Some((*input.row.positions.get(&id)?, id))),
        );
        if !self.narrows_joins || used.is_empty() || used.len() >= input.row.types.len() {
            return Ok(input);
        }
        used.sort_unstable();
        let items = Vec::from_iter(
            used.into_iter()
                .map(|(_, id)| rules::columns(self.cx).kept(id)),
        );
        self.with_items(input, &items, None)
    }

    /// The smaller input goes on the build side. A guess must not put a huge one there, so without
    /// both sizes, the input with the earlier table stays on the left.
    fn should_turn(&self, join: &Node<'_, Join>, left: &Exported, right: &Exported) -> bool {
        let [left_rows, right_rows] = [0, 1].map(|at| self.cx.ask(join.input(at), RowCount));
        let is_known = left.leaves.are_sized && right.leaves.are_sized;
        // Some hosts lack right joins, and DataFusion has misplaced filters over them.
        let may_choose = is_known && join.kind == JoinKind::Inner && !self.is_as_written;
        match self.build_side {
            _ if !may_choose || left_rows == right_rows => right.leaves.first < left.leaves.first,
            BuildSide::Right => left_rows < right_rows,
            BuildSide::Left => right_rows < left_rows,
        }
    }
}

/// Some hosts only take an equality for a key if its left operand is of the left input.
fn left_first(condition: Expr, left: &Row) -> Expr {
    let is_left = |operand: &Expr| {
        operand
            .columns()
            .first()
            .map(|id| left.positions.contains_key(&id))
    };
    match condition.as_comparison() {
        Some((CompareOp::Eq, a, b)) if (is_left(a), is_left(b)) == (Some(false), Some(true)) => {
            Expr::equal(b.clone(), a.clone())
        }
        _ => condition,
    }
}
