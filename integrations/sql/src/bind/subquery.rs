//! Subqueries in expressions, and what keeps those under a `CASE` from failing unselected.

use planner_runtime::{AnyNode, Plan};
use rules::ColumnId;
use rules::algebra::{
    Aggregate, Apply, Filter, GroupingSets, Join, JoinKind, MarkApply, MarkJoin, Project, Window,
};
use rules::properties::RowBounds;
use rules::scalar::{CompareOp, Conjuncts, DataType, Expr, check};
use rustc_hash::FxHashMap;
use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::compare::compare_rows;
use super::steps::{Step, Subquery};
use super::{Binder, Bound};
use crate::error::Result;

/// The largest expression that is copied where SQL means it to be used twice.
const MAX_COPIED_SIZE: usize = 1000;

impl<'a> Binder<'a> {
    /// The columns of a subquery's only row.
    pub(super) fn row_subquery(&mut self, query: &'a ast::Query) -> Result<Vec<Expr>> {
        let (bound, volatile_cte) = self.subquery(query)?;
        self.add_subquery(bound.plan, None, volatile_cte)?;
        Ok(self.row_of(&bound))
    }

    pub(super) fn exists(&mut self, query: &'a ast::Query) -> Result<Expr> {
        let (bound, volatile_cte) = self.subquery(query)?;
        // What it selects is never evaluated.
        let plan = self
            .cx
            .get::<Project>(bound.plan)
            .map_or(bound.plan, |project| project.input(0));
        let mark = self.columns.fresh("exists", DataType::Boolean);
        self.add_subquery(plan, Some((mark, Expr::boolean(true))), volatile_cte)?;
        Ok(self.columns.expr(mark))
    }

    /// `left op ANY (query)`.
    pub(super) fn any(
        &mut self,
        left: &[Expr],
        op: CompareOp,
        query: &'a ast::Query,
    ) -> Result<Expr> {
        let (bound, volatile_cte) = self.subquery(query)?;
        let test = compare_rows(op, left, &self.row_of(&bound))?;
        let mark = self.columns.fresh(
            if op == CompareOp::Eq { "in" } else { "any" },
            DataType::Boolean,
        );
        self.add_subquery(bound.plan, Some((mark, test)), volatile_cte)?;
        Ok(self.columns.expr(mark))
    }

    /// An expression that may be used several times, and is still evaluated as if once.
    pub(super) fn shared(&mut self, expr: Expr) -> Result<Expr> {
        if !expr.is_volatile() && expr.size() <= MAX_COPIED_SIZE {
            return Ok(expr);
        }
        let expr = self.unless_skipped(expr)?;
        let id = self.compute("shared", expr);
        Ok(self.columns.expr(id))
    }

    fn row_of(&self, bound: &Bound) -> Vec<Expr> {
        bound
            .columns
            .iter()
            .map(|(id, _)| self.columns.expr(*id))
            .collect()
    }

    pub(super) fn subquery(&mut self, query: &'a ast::Query) -> Result<(Bound, Option<Span>)> {
        let earlier = self.level().volatile_cte.take();
        let outer_depth = std::mem::take(&mut self.expr_depth);
        let bound = self.query(query)?;
        self.expr_depth = outer_depth;
        Ok((
            bound,
            std::mem::replace(&mut self.level().volatile_cte, earlier),
        ))
    }

    fn compute(&mut self, name: &str, expr: Expr) -> ColumnId {
        let id = self.columns.fresh(name, expr.data_type());
        self.level().steps.push(Step::Compute(id, expr));
        id
    }

    /// `expr`, or NULL where an enclosing `CASE` does not select it.
    fn unless_skipped(&mut self, expr: Expr) -> Result<Expr> {
        let null = Expr::null(expr.data_type());
        let skips: Vec<_> = self
            .level()
            .skipped_if
            .iter()
            .map(|skip| (skip.clone(), null.clone()))
            .collect();
        Ok(if skips.is_empty() {
            expr
        } else {
            check::case(skips, Some(expr))?
        })
    }

    pub(super) fn add_subquery(
        &mut self,
        mut plan: Plan,
        mark: Option<(ColumnId, Expr)>,
        volatile_cte: Option<Span>,
    ) -> Result<()> {
        let mut on = Conjuncts::default();
        if !self.level().skipped_if.is_empty() {
            let fails_inside = self.cx.post_order(plan).into_iter().any(may_fail);
            let fails_outside = match &mark {
                Some((_, test)) => test.may_fail(),
                None => self.cx.ask(plan, RowBounds).max.is_none_or(|rows| rows > 1),
            };
            if fails_inside || fails_outside {
                let selected = self.unless_skipped(Expr::boolean(true))?;
                let id = self.compute("selected", selected);
                let selected = self.columns.expr(id);
                on = selected.into();
                plan = self.guard(plan, &on);
            }
        }
        self.level().steps.push(Step::Subquery(Subquery {
            plan,
            on,
            mark,
            volatile_cte,
        }));
        Ok(())
    }

    /// Gives the operators that may fail no rows unless `selected` holds.
    fn guard(&self, plan: Plan, selected: &Conjuncts) -> Plan {
        let mut guarded: FxHashMap<Plan, Plan> = FxHashMap::default();
        for node in self.cx.post_order(plan) {
            let mut inputs: Vec<Plan> = node.inputs().iter().map(|input| guarded[input]).collect();
            if let Some(first) = inputs.first_mut().filter(|_| may_fail(node)) {
                *first = self.keep(*first, selected.clone());
            }
            let call = self.guarded_call(node, selected);
            guarded.insert(
                node.plan(),
                call.unwrap_or_else(|| node.with_inputs(inputs)),
            );
        }
        guarded[&plan]
    }
}

/// Whether the operator itself can raise an error, given rows from its first input.
fn may_fail(node: AnyNode<'_>) -> bool {
    let joins = |kind, on: &Conjuncts| kind == JoinKind::Single || on.may_fail();
    let aggregates = |calls: &rules::algebra::AggregateCalls| {
        calls
            .iter()
            .flat_map(|(_, call)| call.exprs())
            .any(Expr::may_fail)
    };
    node.get::<Filter>()
        .is_some_and(|filter| filter.predicate.may_fail())
        || node.get::<rules::algebra::FunctionScan>().is_some()
        || node.get::<rules::algebra::RecursiveUnion>().is_some()
        || node
            .get::<Project>()
            .is_some_and(|project| project.items.iter().any(|(_, expr)| expr.may_fail()))
        || node
            .get::<Join>()
            .is_some_and(|join| joins(join.kind, &join.on))
        || node
            .get::<Apply>()
            .is_some_and(|apply| joins(apply.kind, &apply.on))
        || node
            .get::<MarkJoin>()
            .is_some_and(|join| join.test.may_fail())
        || node
            .get::<MarkApply>()
            .is_some_and(|apply| apply.test.may_fail())
        || node
            .get::<Aggregate>()
            .is_some_and(|aggregate| aggregates(&aggregate.calls))
        || node
            .get::<GroupingSets>()
            .is_some_and(|sets| aggregates(&sets.calls))
        || node.get::<Window>().is_some_and(|window| {
            window
                .calls
                .iter()
                .flat_map(|(_, call)| call.exprs())
                .any(Expr::may_fail)
        })
}
