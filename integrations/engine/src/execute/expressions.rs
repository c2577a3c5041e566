//! Prepares expressions for the rows of one run, and evaluates them.

use rules::scalar::{Conjuncts, Expr, ExprKind, Value, Volatility};
use rules::{ColumnId, columns};

use super::{Execution, Layout, Row};
use crate::error::Result;

/// Up to this many items, an `IN` list is as quick in any order.
const SHORT_LIST: usize = 8;

impl Execution<'_> {
    /// Prepares an expression for [`Expr::eval`] on rows with this layout: each column's id
    /// becomes its position, and outer references become literals.
    pub fn bind(&self, expr: &Expr, layout: &Layout) -> Result<Expr> {
        let mut missing = None;
        let bound = self.pin_stable_calls(expr).substitute(&mut |id| {
            let data_type = columns(self.cx).data_type(id);
            if let Some(position) = layout.position(id) {
                return Some(Expr::column(ColumnId(position as u32), data_type));
            }
            let outer = self.outer_value(id);
            missing = missing.or(outer.is_none().then_some(id));
            Some(Expr::typed_literal(outer?.clone(), data_type))
        });
        missing.map_or_else(|| Ok(with_sorted_lists(&bound)), |id| Err(self.missing(id)))
    }

    pub(super) fn bind_all<'e>(
        &self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        layout: &Layout,
    ) -> Result<Vec<Expr>> {
        exprs
            .into_iter()
            .map(|expr| self.bind(expr, layout))
            .collect()
    }

    pub(super) fn bind_predicate(
        &self,
        predicate: &Conjuncts,
        layout: &Layout,
    ) -> Result<Conjuncts> {
        Ok(self.bind_all(predicate, layout)?.into_iter().collect())
    }

    pub(super) fn bind_columns(
        &self,
        ids: impl IntoIterator<Item = ColumnId>,
        layout: &Layout,
    ) -> Result<Vec<Expr>> {
        ids.into_iter()
            .map(|id| self.bind(&columns(self.cx).expr(id), layout))
            .collect()
    }

    /// Gives each parameter, and each stable call on constants such as `now()`, one value for the run.
    fn pin_stable_calls(&self, expr: &Expr) -> Expr {
        if expr.volatility() == Volatility::Immutable {
            return expr.clone();
        }
        if let Some(value) = expr
            .as_parameter()
            .and_then(|at| self.values.as_ref()?.get(at))
        {
            return Expr::typed_literal(value.clone(), expr.data_type());
        }
        let expr = expr.map_inputs(|input| self.pin_stable_calls(input));
        if expr.volatility() != Volatility::Stable || !expr.columns().is_empty() {
            return expr;
        }
        let mut pinned = self.state.stable_calls.borrow_mut();
        pinned.entry(expr).or_insert_with_key(evaluated).clone()
    }
}

/// What bound expressions read their columns from.
pub(super) fn cells(row: &[Value]) -> impl Fn(ColumnId) -> Value {
    |position| row[position.index()].clone()
}

pub(super) fn eval_all(exprs: &[Expr], row: &[Value]) -> Result<Row> {
    let mut values = Row::with_capacity(exprs.len());
    for expr in exprs {
        values.push(expr.eval(&cells(row))?);
    }
    Ok(values)
}

/// Turns the constant items of each long list into literals, and puts those first and in order,
/// which is where [`Expr::eval`] searches. Neither the result nor an error depends on the order.
fn with_sorted_lists(expr: &Expr) -> Expr {
    if expr.size() <= SHORT_LIST {
        return expr.clone();
    }
    let expr = expr.map_inputs(with_sorted_lists);
    let (ExprKind::InList, [value, items @ ..]) = (expr.kind(), expr.inputs()) else {
        return expr;
    };
    let (mut literals, others): (Vec<_>, Vec<_>) = items
        .iter()
        .map(
            |item| match item.as_literal().is_none() && item.is_constant() {
                true => evaluated(item),
                false => item.clone(),
            },
        )
        .partition(|item| item.as_literal().is_some());
    literals.sort_by(|a, b| a.as_literal().cmp(&b.as_literal()));
    expr.with_inputs([value.clone()].into_iter().chain(literals).chain(others))
}

/// An expression that fails is left to fail when a row needs it.
fn evaluated(expr: &Expr) -> Expr {
    expr.eval_constant().map_or_else(
        |_| expr.clone(),
        |value| Expr::typed_literal(value, expr.data_type()),
    )
}
