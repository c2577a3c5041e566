//! A form of plans that does not depend on the order of joins, or on where filters and projections
//! stand.

use planner_runtime::{AnyNode, Cx, Plan};
use rustc_hash::FxHashMap;

use crate::algebra::{Aggregate, Filter, GroupingSets, Join, JoinKind, Project, Scan};
use crate::properties::{Determined, outputs};
use crate::rewrite::vocabulary::{filtered, plain};
use crate::scalar::{AggregateCall, AggregateFunction, Conjuncts, Expr};
use crate::{ColumnId, ColumnSet};

/// Expanding definitions into each other can double an expression each time.
const MAX_EXPRESSION: usize = Expr::MAX_DEPTH;

/// The cross product of some leaves, then each non-inner join in turn, then a filter and a projection.
#[derive(Default)]
pub(super) struct Block {
    pub leaves: Vec<Leaf>,
    /// The inner joins are in `conditions`.
    pub joins: Vec<NonInnerJoin>,
    /// Over the columns of the leaves and the non-inner joins, like the definitions.
    pub conditions: Vec<Expr>,
    definitions: FxHashMap<ColumnId, Expr>,
    /// Every column that anything in the block outputs.
    pub names: ColumnSet,
}

pub(super) struct Leaf {
    pub plan: Plan,
    pub columns: ColumnSet,
    pub kind: LeafKind,
}

pub(super) enum LeafKind {
    Scan(Scan),
    Grouped(Box<Grouping>),
    FullJoin(Box<[Block; 2]>, Vec<Expr>),
    Other,
}

/// A left, semi, anti or single join of all that precedes it in its block with `right`.
pub(super) struct NonInnerJoin {
    pub kind: JoinKind,
    pub right: Block,
    pub on: Vec<Expr>,
}

/// An aggregate, or grouping sets. Its expressions are over the leaves of its input.
pub(super) struct Grouping {
    pub input: Block,
    pub keys: Vec<(ColumnId, Expr)>,
    pub calls: Vec<(ColumnId, AggregateCall)>,
    /// Whether it gives a row for no input.
    pub has_grand_total: bool,
}

/// Whether the operator becomes part of the block of its inputs.
pub(super) fn dissolves(cx: &Cx, plan: Plan) -> bool {
    plain::<Filter>(cx, plan).is_some_and(|filter| !filter.predicate.is_volatile())
        || plain::<Project>(cx, plan).is_some_and(|project| !project.items.is_volatile())
        || plain::<Join>(cx, plan)
            .is_some_and(|join| join.kind != JoinKind::Full && !join.on.is_volatile())
}

/// The input of a join that becomes the `right` of a [`NonInnerJoin`].
pub(super) fn non_preserved_input(node: AnyNode<'_>) -> Option<usize> {
    match node.get::<Join>()?.kind {
        JoinKind::Inner => None,
        JoinKind::Right => Some(0),
        _ => Some(1),
    }
}

impl Block {
    /// `depth` says how many levels of aggregates and full joins to look into.
    pub fn of(cx: &Cx, plan: Plan, depth: usize) -> Self {
        let dissolved =
            dissolves(cx, plan).then(|| cx.descend(|| Self::dissolved(cx, plan, depth)));
        dissolved
            .flatten()
            .unwrap_or_else(|| Self::leaf(cx, plan, LeafKind::of(cx, plan, depth)))
    }

    fn leaf(cx: &Cx, plan: Plan, kind: LeafKind) -> Self {
        let columns = outputs(cx, plan);
        let names = match &kind {
            LeafKind::FullJoin(sides, _) => sides[0].names.union(&sides[1].names),
            _ => columns.clone(),
        };
        Self {
            leaves: vec![Leaf {
                plan,
                columns,
                kind,
            }],
            names,
            ..Self::default()
        }
    }

    /// `None` where one id would stand for two things, or an expression would grow too large.
    fn dissolved(cx: &Cx, plan: Plan, depth: usize) -> Option<Self> {
        let node = cx.original(plan);
        let input = |at: usize| Self::of(cx, node.inputs()[at], depth);
        if let Some(filter) = node.get::<Filter>() {
            let mut block = input(0);
            let conditions = block.expand_all(&filter.predicate)?;
            block.conditions.extend(conditions);
            return Some(block);
        }
        if let Some(project) = node.get::<Project>() {
            return input(0).projected(&project);
        }
        let join = node.get::<Join>()?;
        let Some(side) = non_preserved_input(node) else {
            return input(0).joined(input(1), &join.on);
        };
        let mut right = input(side);
        // On a padded side, a computed column is NULL where its definition need not be.
        let computes = right
            .definitions
            .values()
            .any(|value| value.as_column().is_none());
        if computes && join.kind.outputs_right() {
            right = Self::leaf(cx, join.input(side), LeafKind::Other);
        }
        let mut block = input(1 - side);
        let on = block.take_names(&mut right, &join.on)?;
        let kind = match join.kind {
            JoinKind::Right => JoinKind::Left,
            kind => kind,
        };
        block.joins.push(NonInnerJoin { kind, right, on });
        Some(block)
    }

    fn projected(mut self, project: &Project) -> Option<Self> {
        let items = project.items.iter();
        let computed = items.filter(|(id, expr)| expr.as_column() != Some(*id));
        let values = self.expand_all(computed.clone().map(|(_, expr)| expr))?;
        for ((id, _), value) in computed.zip(values) {
            self.names.insert(*id).then_some(())?;
            self.definitions.insert(*id, value);
        }
        let kept = project.items.outputs();
        self.definitions.retain(|id, _| kept.contains(*id));
        Some(self)
    }

    fn joined(mut self, mut right: Self, on: &Conjuncts) -> Option<Self> {
        let on = self.take_names(&mut right, on)?;
        self.leaves.append(&mut right.leaves);
        self.joins.append(&mut right.joins);
        self.conditions.append(&mut right.conditions);
        self.conditions.extend(on);
        Some(self)
    }

    /// Learns the columns of the other input of a join, and expands its condition.
    fn take_names(&mut self, other: &mut Self, on: &Conjuncts) -> Option<Vec<Expr>> {
        self.names.is_disjoint(&other.names).then_some(())?;
        self.names.union_with(&other.names);
        self.definitions.extend(other.definitions.drain());
        self.expand_all(on)
    }

    /// An expression over the block's output, as one over its leaves.
    pub fn expand(&self, expr: &Expr) -> Expr {
        expr.substitute(&mut |id| self.definitions.get(&id).cloned())
    }

    fn expand_all<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<Expr>> {
        let expanded = |expr: &Expr| {
            Some(self.expand(expr)).filter(|new| new.size() <= MAX_EXPRESSION.max(expr.size()))
        };
        exprs.into_iter().map(expanded).collect()
    }

    /// The columns of its leaves that their tables declare `NOT NULL`.
    pub fn declared_not_null(&self) -> ColumnSet {
        let scans = self.leaves.iter().filter_map(Leaf::scan);
        let required = scans.flat_map(|scan| {
            let columns = scan.columns.iter();
            columns.filter(|column| !scan.table.columns()[column.position].nullable)
        });
        required.map(|column| column.id).collect()
    }

    /// Calls `visit` with this block and each one inside it, and with how many aggregates and full
    /// joins lie above that.
    pub fn for_each<'a>(&'a self, depth: usize, visit: &mut impl FnMut(&'a Self, usize)) {
        visit(self, depth);
        for leaf in &self.leaves {
            match &leaf.kind {
                LeafKind::Grouped(grouping) => grouping.input.for_each(depth + 1, visit),
                LeafKind::FullJoin(sides, _) => {
                    sides
                        .iter()
                        .for_each(|side| side.for_each(depth + 1, visit));
                }
                LeafKind::Scan(_) | LeafKind::Other => {}
            }
        }
        for join in &self.joins {
            stacker::maybe_grow(64 << 10, 1 << 20, || join.right.for_each(depth, visit));
        }
    }

    /// The scans in it, at any depth.
    pub fn scans(&self) -> Vec<&Scan> {
        let mut scans = Vec::new();
        self.for_each(0, &mut |block, _| {
            scans.extend(block.leaves.iter().filter_map(Leaf::scan));
        });
        scans
    }

    /// Its rows, without the projection, in no good order.
    pub fn rows(&self, cx: &Cx) -> Option<Plan> {
        let joins = self.joins.iter().map(|own| (own, own.on.clone()));
        let leaves = self.leaves.iter().map(|leaf| leaf.plan);
        assemble(cx, leaves, joins, &self.conditions)
    }
}

/// A plan with the form of a block. Each non-inner join comes with its condition.
pub(super) fn assemble<'a>(
    cx: &Cx,
    leaves: impl Iterator<Item = Plan>,
    joins: impl Iterator<Item = (&'a NonInnerJoin, Vec<Expr>)>,
    conditions: &[Expr],
) -> Option<Plan> {
    let cross = |left, right| {
        cx.add(
            Join::new(JoinKind::Inner, Conjuncts::empty()),
            [left, right],
        )
    };
    let mut plan = leaves.reduce(cross)?;
    for (join, on) in joins {
        let right = cx.descend(|| join.right.rows(cx))?;
        plan = cx.add(
            Join::new(join.kind, on.into_iter().collect()),
            [plan, right],
        );
    }
    Some(filtered(cx, &plan, &conditions.iter().cloned().collect()))
}

impl Leaf {
    pub fn scan(&self) -> Option<&Scan> {
        match &self.kind {
            LeafKind::Scan(scan) => Some(scan),
            _ => None,
        }
    }
}

impl LeafKind {
    fn of(cx: &Cx, plan: Plan, depth: usize) -> Self {
        if let Some(scan) = plain::<Scan>(cx, plan) {
            return Self::Scan(scan.fields().clone());
        }
        let nested = depth.checked_sub(1).and_then(|depth| {
            if plain::<Aggregate>(cx, plan).is_some() {
                return Some(Self::Grouped(Box::new(Grouping::of(cx, plan, depth)?)));
            }
            let join = plain::<Join>(cx, plan)
                .filter(|join| join.kind == JoinKind::Full && !join.on.is_volatile())?;
            let sides = [0, 1].map(|at| Block::of(cx, join.input(at), depth));
            let is_plain = sides.iter().all(|side| side.definitions.is_empty())
                && sides[0].names.is_disjoint(&sides[1].names);
            is_plain.then(|| Self::FullJoin(Box::new(sides), join.on.to_vec()))
        });
        nested.unwrap_or(Self::Other)
    }
}

impl Grouping {
    /// `None` unless the plan is an aggregate or grouping sets, with no volatile call.
    pub fn of(cx: &Cx, plan: Plan, depth: usize) -> Option<Self> {
        let (keys, calls, has_grand_total) = match plain::<Aggregate>(cx, plan) {
            Some(node) => (
                node.keys.clone(),
                &node.fields().calls,
                node.keys.is_empty(),
            ),
            None => {
                let node = plain::<GroupingSets>(cx, plan)?;
                let keys = node.keys.iter().map(|key| key.input).collect();
                (
                    keys,
                    &node.fields().calls,
                    node.sets.iter().any(ColumnSet::is_empty),
                )
            }
        };
        let rows = cx.original(plan).inputs()[0];
        let input = Block::of(cx, rows, depth);
        let value = |key| (key, input.expand(&crate::columns(cx).expr(key)));
        let mut grouping = Self {
            keys: keys.iter().map(value).collect(),
            calls: Vec::new(),
            has_grand_total,
            input,
        };
        let may_add_keys = !has_grand_total && plain::<Aggregate>(cx, plan).is_some();
        for (id, call) in calls {
            grouping.input.expand_all(call.exprs())?;
            (!call.is_volatile() && !grouping.input.names.contains(*id)).then_some(())?;
            let expanded = call.map_exprs(|expr| grouping.input.expand(expr));
            let is_determined = |column| cx.ask(rows, Determined(keys.clone())).contains(column);
            // This undoes `reduce_group_keys`, whose choice of keys differs from query to query.
            match may_add_keys && picked_column(call).is_some_and(is_determined) {
                true => grouping.keys.push((*id, expanded.args[0].clone())),
                false => grouping.calls.push((*id, expanded)),
            }
        }
        Some(grouping)
    }
}

fn picked_column(call: &AggregateCall) -> Option<ColumnId> {
    let is_pick = call.function == AggregateFunction::AnyValue && call.filter.is_none();
    call.args.first().filter(|_| is_pick)?.as_column()
}
