//! Subqueries in expressions, and values that are used several times.

use planner_runtime::Plan;
use rules::ColumnId;
use rules::algebra::Project;
use rules::properties::RowBounds;
use rules::scalar::{CompareOp, Conjuncts, DataType, Expr};
use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::compare::compare_rows;
use super::conditional::may_fail;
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
}
