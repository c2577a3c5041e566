//! Takes the conditions that read an outer row out of a subquery.
//!
//! Where this works, a subquery becomes one join and nothing is computed twice. The operators that
//! the conditions pass then also see rows which no outer row asks for, so they must not fail.

use planner_runtime::{AnyNode, Cx, Node, Plan};

use super::vocabulary::*;
use crate::ColumnSet;
use crate::algebra::{
    Aggregate, Filter, FreeColumns, Join, JoinKind, Limit, MarkJoin, Project, ReadColumns, Window,
};
use crate::properties::outputs;
use crate::scalar::{CompareOp, Conjuncts, Expr, ExprKind};

/// An uncorrelated plan and conditions. For each outer row, the rows of the plan that pass them are
/// those of the subquery, maybe with more columns.
type Lifted = (Plan, Conjuncts);

/// `subquery`, the right input of `apply`, without the conditions that read the left row, and those.
pub(super) fn lift_conditions(cx: &Cx, apply: &AnyNode, subquery: &Plan) -> Option<Lifted> {
    Lifter::new(cx, *apply).lift(*subquery)
}

/// The same for the input of an aggregate, with the keys that keep the outer rows' groups apart.
pub(super) fn lift_groups(
    cx: &Cx,
    apply: &AnyNode,
    aggregate: &Node<Aggregate>,
) -> Option<(Plan, ColumnSet, Conjuncts)> {
    Lifter::new(cx, *apply).lift_groups(*aggregate)
}

struct Lifter<'a> {
    cx: &'a Cx,
    outer: ColumnSet,
    /// Columns that mean something else above, so that the subquery must go on hiding its own.
    reserved: ColumnSet,
}

impl<'a> Lifter<'a> {
    fn new(cx: &'a Cx, apply: AnyNode<'_>) -> Self {
        let outer = outputs(cx, apply.inputs()[0]);
        let reserved = ColumnSet::union_of([
            &outer,
            &outputs(cx, apply.plan()),
            &cx.ask(apply.plan(), FreeColumns),
        ]);
        let reserved = reserved.difference(&outputs(cx, apply.inputs()[1]));
        Self {
            cx,
            outer,
            reserved,
        }
    }

    fn lift(&self, plan: Plan) -> Option<Lifted> {
        let cx = self.cx;
        if cx.ask(plan, FreeColumns).is_disjoint(&self.outer) {
            return Some((plan, Conjuncts::empty()));
        }
        let lifted = cx.descend(|| self.lift_node(plan))?;
        let exposed = outputs(cx, lifted.0).difference(&outputs(cx, plan));
        exposed.is_disjoint(&self.reserved).then_some(lifted)
    }

    fn lift_node(&self, plan: Plan) -> Option<Lifted> {
        let cx = self.cx;
        if let Some(filter) = plain::<Filter>(cx, plan) {
            let (input, lifted) = self.lift(filter.input(0))?;
            let (correlated, own) = self.split(&filter.predicate);
            return Some((filtered(cx, &input, &own), lifted.and(&correlated)));
        }
        if let Some(join) = plain::<Join>(cx, plan).filter(|join| join.kind == JoinKind::Inner) {
            let ((left, from_left), (right, from_right)) =
                (self.lift(join.input(0))?, self.lift(join.input(1))?);
            let (correlated, own) = self.split(&join.on);
            let joined = cx.add(Join::new(JoinKind::Inner, own), [left, right]);
            let is_clear = outputs(cx, left).is_disjoint(&outputs(cx, right));
            return is_clear.then(|| (joined, from_left.and(&from_right).and(&correlated)));
        }
        if let Some(project) = plain::<Project>(cx, plan) {
            return self.lift_project(project);
        }
        if let Some(aggregate) =
            plain::<Aggregate>(cx, plan).filter(|aggregate| !aggregate.keys.is_empty())
        {
            let (input, keys, lifted) = self.lift_groups(aggregate)?;
            return Some((
                cx.add(Aggregate::new(keys, aggregate.calls.clone()), [input]),
                lifted,
            ));
        }
        if let Some(window) = plain::<Window>(cx, plan) {
            let can_fail = window
                .calls
                .iter()
                .flat_map(|(_, call)| call.exprs())
                .any(Expr::may_fail);
            let (input, lifted) = self.lift_first(window.erased()).filter(|_| !can_fail)?;
            let partition = self.grouping(&window.partition, &lifted, input)?;
            return Some((
                window.rebuild([input], |window| window.partition = partition),
                lifted,
            ));
        }
        if let Some(limit) = plain::<Limit>(cx, plan) {
            let (input, lifted) = self.lift_first(limit.erased())?;
            let partition = self.grouping(&ColumnSet::new(), &lifted, input)?;
            return Some((limit_per_partition(cx, &input, &limit, &partition), lifted));
        }
        self.lift_left(plan)
    }

    fn split(&self, predicate: &Conjuncts) -> (Conjuncts, Conjuncts) {
        predicate.partition(|condition| condition.columns().intersects(&self.outer))
    }

    /// Lifts from the first input of an operator that does not itself read the outer row.
    fn lift_first(&self, node: AnyNode<'_>) -> Option<Lifted> {
        let (cx, first) = (self.cx, node.inputs()[0]);
        let outer_reads = cx
            .ask(node.plan(), ReadColumns)
            .difference(&outputs(cx, first));
        let (input, lifted) = outer_reads
            .is_disjoint(&self.outer)
            .then(|| self.lift(first))??;
        let exposed = outputs(cx, input).difference(&outputs(cx, first));
        exposed
            .is_disjoint(&outputs(cx, node.plan()))
            .then_some((input, lifted))
    }

    /// Lifts from the left of a join in which each left row fares the same without the others.
    fn lift_left(&self, plan: Plan) -> Option<Lifted> {
        let (cx, node) = (self.cx, self.cx.original(plan));
        let is_by_row = match plain::<Join>(cx, plan) {
            Some(join) => matches!(join.kind, JoinKind::Left | JoinKind::Semi | JoinKind::Anti),
            None => plain::<MarkJoin>(cx, plan).is_some_and(|join| !join.test.may_fail()),
        };
        let right = *node.inputs().get(1).filter(|_| is_by_row)?;
        let (left, lifted) = cx
            .ask(right, FreeColumns)
            .is_disjoint(&self.outer)
            .then(|| self.lift_first(node))??;
        let is_clear = outputs(cx, left).is_disjoint(&outputs(cx, right));
        is_clear.then(|| (node.with_inputs([left, right]), lifted))
    }

    fn lift_project(&self, project: Node<'_, Project>) -> Option<Lifted> {
        let cx = self.cx;
        let can_fail = project.items.iter().any(|(_, expr)| expr.may_fail());
        let (input, lifted) = self.lift_first(project.erased()).filter(|_| !can_fail)?;
        let needed = lifted.columns().intersection(&outputs(cx, input));
        if project
            .items
            .iter()
            .any(|(id, expr)| needed.contains(*id) && expr.as_column() != Some(*id))
        {
            return None;
        }
        let more = needed.difference(&project.items.outputs());
        let items = project
            .items
            .iter()
            .cloned()
            .chain(kept(cx, &more))
            .collect();
        Some((cx.add(Project::new(items), [input]), lifted))
    }

    fn lift_groups(&self, aggregate: Node<'_, Aggregate>) -> Option<(Plan, ColumnSet, Conjuncts)> {
        let can_fail = calls_may_fail(self.cx, &aggregate.calls);
        let (input, lifted) = self.lift_first(aggregate.erased()).filter(|_| !can_fail)?;
        let keys = self.grouping(&aggregate.keys, &lifted, input)?;
        let is_clear = keys.is_disjoint(&aggregate.calls.outputs())
            && keys.difference(&aggregate.keys).is_disjoint(&self.reserved);
        is_clear.then_some((input, keys, lifted))
    }

    /// `keys`, and the columns that `lifted` ties to one value for each outer row. Grouping by
    /// these splits no group of the subquery, and the conditions then keep or drop whole groups.
    fn grouping(&self, keys: &ColumnSet, lifted: &Conjuncts, input: Plan) -> Option<ColumnSet> {
        let (own, mut keys) = (outputs(self.cx, input), keys.clone());
        for condition in lifted {
            if let (ExprKind::Compare(CompareOp::Eq) | ExprKind::IsNotDistinctFrom, [a, b]) =
                (condition.kind(), condition.inputs())
            {
                let tied = [(a, b), (b, a)]
                    .into_iter()
                    .filter(|(_, value)| value.columns().is_disjoint(&own));
                keys.extend(
                    tied.filter_map(|(side, _)| side.as_column())
                        .filter(|&column| own.contains(column)),
                );
            }
        }
        let read = lifted.columns().intersection(&own);
        (read.is_subset(&keys) && respects_equality(self.cx, lifted, &read)).then_some(keys)
    }
}
