//! A form of plans that does not depend on the order of joins, or on where filters and
//! projections stand.

use planner_runtime::{AnyNode, Cx, Node, Operator, Plan};
use rules::algebra::{Aggregate, Filter, Join, JoinKind, Project, Scan};
use rules::scalar::{AggregateCall, Expr, Volatility};
use rules::{ColumnId, columns};
use rustc_hash::FxHashMap;

/// Expanding definitions into each other can double an expression each time.
const MAX_EXPRESSION: usize = Expr::MAX_DEPTH;

/// The cross product of some leaves, filtered and projected.
#[derive(Default)]
pub(super) struct Block {
    pub leaves: Vec<Leaf>,
    /// Over the columns of the leaves, like the definitions.
    pub conditions: Vec<Expr>,
    definitions: FxHashMap<ColumnId, Expr>,
}

pub(super) enum Leaf {
    Scan(Scan),
    /// Each key is its output column, and its value over the input's leaves.
    Aggregate {
        input: Block,
        keys: Vec<(Expr, Expr)>,
        calls: Vec<(ColumnId, AggregateCall)>,
    },
    /// Any join but an inner one. Its right side outputs bare columns of its leaves.
    Join {
        kind: JoinKind,
        sides: [Block; 2],
        on: Vec<Expr>,
    },
}

impl Block {
    /// `None` if the plan has another operator, or more than `tables` scans.
    pub fn of(cx: &Cx, plan: Plan, tables: &mut usize) -> Option<Self> {
        let node = cx.original(plan);
        let mut input = |at: usize| cx.descend(|| Self::of(cx, node.inputs()[at], tables));
        if let Some(filter) = exactly::<Filter>(node) {
            let mut block = input(0)?;
            block
                .conditions
                .extend(block.expand_all(&filter.predicate)?);
            Some(block)
        } else if let Some(project) = exactly::<Project>(node) {
            let mut block = input(0)?;
            let computed = project
                .items
                .iter()
                .filter(|(id, expr)| expr.as_column() != Some(*id));
            let values = block.expand_all(computed.clone().map(|(_, expr)| expr))?;
            block
                .definitions
                .extend(computed.map(|(id, _)| *id).zip(values));
            Some(block)
        } else if let Some(join) = exactly::<Join>(node) {
            Self::joined(&join, [input(0)?, input(1)?])
        } else if let Some(aggregate) = exactly::<Aggregate>(node) {
            Self::aggregated(cx, &aggregate, input(0)?)
        } else {
            *tables = tables.checked_sub(1)?;
            Some(Self {
                leaves: vec![Leaf::Scan(exactly::<Scan>(node)?.fields().clone())],
                ..Self::default()
            })
        }
    }

    /// An expression over the block's output, as one over its leaves.
    pub fn expand(&self, expr: &Expr) -> Expr {
        expr.substitute(&mut |id| self.definitions.get(&id).cloned())
    }

    fn expand_all<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<Expr>> {
        let usable = |expr: &Expr| {
            expr.volatility() == Volatility::Immutable && expr.size() <= MAX_EXPRESSION
        };
        exprs
            .into_iter()
            .map(|expr| Some(self.expand(expr)).filter(usable))
            .collect()
    }

    fn joined(join: &Join, [mut left, mut right]: [Self; 2]) -> Option<Self> {
        // On a padded side, a computed column is NULL where its definition need not be.
        let computes = |side: &Self| {
            side.definitions
                .values()
                .any(|value| value.as_column().is_none())
        };
        match join.kind {
            JoinKind::Inner | JoinKind::Semi | JoinKind::Anti => {}
            JoinKind::Left | JoinKind::Single if !computes(&right) => {}
            _ if computes(&left) || computes(&right) => return None,
            _ => {}
        }
        let mut block = Self {
            definitions: std::mem::take(&mut left.definitions),
            ..Self::default()
        };
        block.definitions.extend(right.definitions.drain());
        let on = block.expand_all(&join.on)?;
        if join.kind == JoinKind::Inner {
            block.conditions = [left.conditions, right.conditions, on].concat();
            block.leaves = left.leaves.into_iter().chain(right.leaves).collect();
        } else {
            block.leaves = vec![Leaf::Join {
                kind: join.kind,
                sides: [left, right],
                on,
            }];
        }
        Some(block)
    }

    fn aggregated(cx: &Cx, aggregate: &Aggregate, input: Self) -> Option<Self> {
        let keys = aggregate.keys.iter().map(|key| columns(cx).expr(key));
        let keys = keys.map(|key| (key.clone(), input.expand(&key))).collect();
        let mut calls = Vec::new();
        for (id, call) in &aggregate.calls {
            input
                .expand_all(call.exprs())
                .filter(|_| !call.is_volatile())?;
            calls.push((*id, call.map_exprs(|expr| input.expand(expr))));
        }
        Some(Self {
            leaves: vec![Leaf::Aggregate { input, keys, calls }],
            ..Self::default()
        })
    }
}

/// A subclass may mean something else.
fn exactly<T: Operator>(node: AnyNode<'_>) -> Option<Node<'_, T>> {
    node.get().filter(|_| node.class() == T::class())
}
