//! Comparisons of values and of rows. A value is a row of one.

use rules::scalar::{CompareOp, Expr, IsTest, check};
use sqlparser::ast::{self, BinaryOperator, InTarget};

use super::Binder;
use super::call::{arguments_of, builtin};
use super::expr::negate_if;
use super::order::without_parentheses;
use crate::error::{Error, Result};

pub(super) fn comparison(operator: &BinaryOperator) -> Option<CompareOp> {
    Some(match operator {
        BinaryOperator::Eq => CompareOp::Eq,
        BinaryOperator::NotEq => CompareOp::NotEq,
        BinaryOperator::Lt => CompareOp::Lt,
        BinaryOperator::LtEq => CompareOp::LtEq,
        BinaryOperator::Gt => CompareOp::Gt,
        BinaryOperator::GtEq => CompareOp::GtEq,
        _ => return None,
    })
}

/// The values of `(a, b)` or of `ROW(a, b)`.
pub(super) fn row_values(expr: &ast::Expr) -> Option<Vec<&ast::Expr>> {
    match without_parentheses(expr) {
        ast::Expr::Tuple(values) => Some(values.iter().collect()),
        other => arguments_of(other, "row"),
    }
}

pub(super) fn single(row: Vec<Expr>) -> Result<Expr> {
    match <[Expr; 1]>::try_from(row) {
        Ok([only]) => Ok(only),
        Err(row) => Err(Error::new(format!(
            "expected one column, found {}",
            row.len()
        ))),
    }
}

fn pairs(left: &[Expr], right: &[Expr]) -> Result<impl DoubleEndedIterator<Item = (Expr, Expr)>> {
    if left.len() != right.len() || left.is_empty() {
        return Err(Error::new(format!(
            "cannot compare rows of {} and {} columns",
            left.len(),
            right.len()
        )));
    }
    Ok(left.iter().cloned().zip(right.iter().cloned()))
}

/// Rows are ordered by their first pair that is not equal. Every value but the last is used twice.
pub(super) fn compare_rows(op: CompareOp, left: &[Expr], right: &[Expr]) -> Result<Expr> {
    let pairs = pairs(left, right)?;
    let strict = match op {
        CompareOp::Eq | CompareOp::NotEq => {
            let tests = pairs
                .map(|(left, right)| check::compare(op, left, right))
                .collect::<Result<_, _>>()?;
            return Ok(if op == CompareOp::Eq {
                check::and(tests)?
            } else {
                check::or(tests)?
            });
        }
        CompareOp::Lt | CompareOp::LtEq => CompareOp::Lt,
        CompareOp::Gt | CompareOp::GtEq => CompareOp::Gt,
    };
    let mut rest = None;
    for (left, right) in pairs.rev() {
        rest = Some(match rest {
            None => check::compare(op, left, right)?,
            Some(rest) => {
                let tie = check::compare(CompareOp::Eq, left.clone(), right.clone())?;
                check::or(vec![
                    check::compare(strict, left, right)?,
                    check::and(vec![tie, rest])?,
                ])?
            }
        });
    }
    Ok(rest.expect("a row has a value"))
}

impl<'a> Binder<'a> {
    pub(super) fn row(&mut self, expr: &'a ast::Expr) -> Result<Vec<Expr>> {
        match without_parentheses(expr) {
            ast::Expr::Subquery(query) if self.written_key(expr).is_none() => {
                self.row_subquery(query)
            }
            other => self.exprs(row_values(other).unwrap_or_else(|| vec![other])),
        }
    }

    /// A row whose values may be used several times.
    pub(super) fn shared_row(&mut self, expr: &'a ast::Expr) -> Result<Vec<Expr>> {
        let row = self.row(expr)?;
        self.share_all(row)
    }

    fn share_all(&mut self, row: Vec<Expr>) -> Result<Vec<Expr>> {
        row.into_iter().map(|value| self.shared(value)).collect()
    }

    pub(super) fn compare(
        &mut self,
        left: &'a ast::Expr,
        op: CompareOp,
        right: &'a ast::Expr,
    ) -> Result<Expr> {
        let mut left = self.row(left)?;
        if left.len() > 1 {
            left = self.share_all(left)?;
        }
        self.compare_with(&left, op, right)
    }

    fn compare_with(&mut self, left: &[Expr], op: CompareOp, right: &'a ast::Expr) -> Result<Expr> {
        let right = if left.len() > 1 {
            self.shared_row(right)?
        } else {
            self.row(right)?
        };
        compare_rows(op, left, &right)
    }

    /// A row is NULL if all its values are, and NOT NULL if none is.
    pub(super) fn null_test(&mut self, arg: &'a ast::Expr, test: IsTest) -> Result<Expr> {
        let tests = self
            .row(arg)?
            .into_iter()
            .map(|value| check::is(value, test));
        Ok(check::and(tests.collect::<Result<_, _>>()?)?)
    }

    pub(super) fn distinct_from(
        &mut self,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        negated: bool,
    ) -> Result<Expr> {
        let (left, right) = (self.row(left)?, self.row(right)?);
        let test = if negated {
            check::not_distinct_from
        } else {
            check::distinct_from
        };
        let tests = pairs(&left, &right)?
            .map(|(left, right)| test(left, right))
            .collect::<Result<_, _>>()?;
        Ok(if negated {
            check::and(tests)?
        } else {
            check::or(tests)?
        })
    }

    pub(super) fn between(
        &mut self,
        arg: &'a ast::Expr,
        low: &'a ast::Expr,
        high: &'a ast::Expr,
        negated: bool,
    ) -> Result<Expr> {
        let arg = self.shared_row(arg)?;
        let [above, below] =
            [CompareOp::GtEq, CompareOp::LtEq].map(|op| if negated { op.negated() } else { op });
        let tests = vec![
            self.compare_with(&arg, above, low)?,
            self.compare_with(&arg, below, high)?,
        ];
        Ok(if negated {
            check::or(tests)?
        } else {
            check::and(tests)?
        })
    }

    pub(super) fn is_in(&mut self, arg: &'a ast::Expr, target: &'a InTarget) -> Result<Expr> {
        match target {
            InTarget::Subquery(query) => self.any_row(arg, CompareOp::Eq, query),
            InTarget::List(items) => match &items[..] {
                [only] if let ast::Expr::Subquery(query) = without_parentheses(only) => {
                    self.any_row(arg, CompareOp::Eq, query)
                }
                _ => self.any_item(arg, CompareOp::Eq, items),
            },
            InTarget::Unnest(_) | InTarget::Table { .. } => {
                Err(Error::unsupported("IN without parentheses"))
            }
        }
    }

    /// `left op ANY (right)`, or `ALL`, which holds unless any fails.
    pub(super) fn quantified(
        &mut self,
        left: &'a ast::Expr,
        operator: &BinaryOperator,
        right: &'a ast::Expr,
        all: bool,
    ) -> Result<Expr> {
        let (array, item_type) = match without_parentheses(right) {
            ast::Expr::Cast {
                expr,
                data_type: ast::DataType::Array(ast::ArrayElemTypeDef::SquareBracket(item, _)),
                ..
            } if matches!(without_parentheses(expr), ast::Expr::Array(_)) => {
                (without_parentheses(expr), Some(&**item))
            }
            other => (other, None),
        };
        let unsupported = || Error::unsupported(format!("the operator {operator} with ANY or ALL"));
        let op = comparison(operator).ok_or_else(unsupported)?;
        let op = if all { op.negated() } else { op };
        let any = match array {
            ast::Expr::Subquery(query) => self.any_row(left, op, query)?,
            ast::Expr::Array(array) if let Some(item_type) = item_type => {
                let item_type = self.cast_target(item_type)?;
                let items = self.exprs(&array.elem)?.into_iter();
                let items = items.map(|item| check::cast(item, item_type));
                self.any_value(left, op, items.collect::<Result<_, _>>()?)?
            }
            ast::Expr::Array(array) => self.any_item(left, op, &array.elem)?,
            other => {
                let (left, array) = (self.expr(left)?, self.expr(other)?);
                builtin(
                    &format!("{} ANY", op.symbol()),
                    vec![left, self.elements(array)],
                )?
            }
        };
        negate_if(all, any)
    }

    fn any_row(
        &mut self,
        left: &'a ast::Expr,
        op: CompareOp,
        query: &'a ast::Query,
    ) -> Result<Expr> {
        let left = self.shared_row(left)?;
        self.any(&left, op, query)
    }

    fn any_value(&mut self, left: &'a ast::Expr, op: CompareOp, items: Vec<Expr>) -> Result<Expr> {
        if op == CompareOp::Eq {
            return Ok(check::in_list(self.expr(left)?, items)?);
        }
        let left = self.shared_row(left)?;
        let tests = items
            .into_iter()
            .map(|item| compare_rows(op, &left, &[item]));
        Ok(check::or(tests.collect::<Result<_>>()?)?)
    }

    fn any_item(
        &mut self,
        left: &'a ast::Expr,
        op: CompareOp,
        items: &'a [ast::Expr],
    ) -> Result<Expr> {
        let left = self.row(left)?;
        if left.len() == 1 && op == CompareOp::Eq {
            return Ok(check::in_list(single(left)?, self.exprs(items)?)?);
        }
        let left = self.share_all(left)?;
        let tests = items.iter().map(|item| self.compare_with(&left, op, item));
        Ok(check::or(tests.collect::<Result<_>>()?)?)
    }
}
