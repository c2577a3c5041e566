//! Scalar expressions.

use rules::scalar::{DataType, Expr, IsTest, TypeError, check};
use sqlparser::ast::{self, BinaryOperator, CastKind};

use super::array::collected_query;
use super::compare::single;
use super::literal;
use super::{Binder, Clause};
use crate::error::{Error, Result, excerpt};
use crate::name::Name;
use crate::syntax::place_of;
use crate::types::check_collation;

/// The operands of `a op b op ...` from left to right, whatever the parentheses.
pub(super) fn chain<'e>(expr: &'e ast::Expr, operator: &BinaryOperator) -> Vec<&'e ast::Expr> {
    let (mut operands, mut pending) = (Vec::new(), vec![expr]);
    while let Some(next) = pending.pop() {
        match next {
            ast::Expr::Nested(inner) => pending.push(inner),
            ast::Expr::BinaryOp { left, op, right } if op == operator => {
                pending.extend([&**right, &**left])
            }
            operand => operands.push(operand),
        }
    }
    operands
}

pub(super) fn negate_if(negated: bool, expr: Expr) -> Result<Expr> {
    Ok(if negated { check::not(expr)? } else { expr })
}

impl<'a> Binder<'a> {
    pub(super) fn expr(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        if let Some(key) = self.written_key(expr) {
            return Ok(key);
        }
        self.spend(1)?;
        self.expr_depth += 1;
        let bound = match self.expr_depth > Expr::MAX_DEPTH {
            true => Err(TypeError::TooDeep.into()),
            false => self.cx.descend(|| self.expr_by_kind(expr)),
        };
        // Only a select list can pass an unsupported column on. This names it before a type error does.
        let bound = bound.and_then(|bound| {
            if self.expr_depth > 1
                || self
                    .levels
                    .last()
                    .is_none_or(|level| level.clause != Clause::Select)
            {
                self.totals.unsupported.refuse(bound.columns())?;
            }
            Ok(bound)
        });
        let bound = bound.map_err(|error| {
            if error.place().is_some() {
                error
            } else {
                error.at(place_of(expr))
            }
        })?;
        self.expr_depth -= 1;
        Ok(bound)
    }

    pub(super) fn exprs(
        &mut self,
        exprs: impl IntoIterator<Item = &'a ast::Expr>,
    ) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn condition(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        check::condition(self.expr(expr)?).map_err(|error| Error::from(error).at(place_of(expr)))
    }

    fn expr_by_kind(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        use ast::Expr as E;
        match expr {
            E::Nested(inner) => self.expr(inner),
            E::Identifier(ident) => self.column(&[], &Name::new(ident)),
            E::CompoundIdentifier(parts) if let [qualifiers @ .., name] = &parts[..] => self
                .column(
                    &qualifiers.iter().map(Name::new).collect::<Vec<_>>(),
                    &Name::new(name),
                ),
            E::Value(value) if let ast::Value::Placeholder(name) = &value.value => {
                self.parameter(name)
            }
            E::Value(value) => literal::value(&value.value),
            E::TypedString(ast::TypedString {
                data_type,
                value,
                uses_odbc_syntax: _,
            }) => Ok(check::cast(
                literal::value(&value.value)?,
                self.cast_target(data_type)?,
            )?),
            E::Interval(interval) => literal::interval(interval),
            E::UnaryOp { op, expr } => self.unary(op, expr),
            E::BinaryOp { left, op, right } => match op {
                BinaryOperator::And => Ok(check::and(self.chained_conditions(expr, op)?)?),
                BinaryOperator::Or => Ok(check::or(self.chained_conditions(expr, op)?)?),
                _ => self.binary(left, op, right),
            },
            E::IsNull(arg) => self.null_test(arg, IsTest::Null),
            E::IsNotNull(arg) => self.null_test(arg, IsTest::NotNull),
            E::IsTrue(arg) => self.truth_test(arg, IsTest::True),
            E::IsNotTrue(arg) => self.truth_test(arg, IsTest::NotTrue),
            E::IsFalse(arg) => self.truth_test(arg, IsTest::False),
            E::IsNotFalse(arg) => self.truth_test(arg, IsTest::NotFalse),
            E::IsUnknown(arg) => self.truth_test(arg, IsTest::Null),
            E::IsNotUnknown(arg) => self.truth_test(arg, IsTest::NotNull),
            E::IsDistinctFrom(left, right) => self.distinct_from(left, right, false),
            E::IsNotDistinctFrom(left, right) => self.distinct_from(left, right, true),
            E::Between {
                expr,
                negated,
                low,
                high,
            } => self.between(expr, low, high, *negated),
            E::In {
                expr,
                target,
                negated,
                global: false,
            } => negate_if(*negated, self.is_in(expr, target)?),
            E::AnyOp {
                left,
                compare_op,
                right,
                is_some: _,
            } => self.quantified(left, compare_op, right, false),
            E::AllOp {
                left,
                compare_op,
                right,
            } => self.quantified(left, compare_op, right, true),
            E::Like {
                negated,
                any: false,
                expr,
                pattern,
                escape_char,
            } => negate_if(
                *negated,
                self.like(expr, pattern, false, escape_char.as_deref())?,
            ),
            E::ILike {
                negated,
                any: false,
                expr,
                pattern,
                escape_char,
            } => negate_if(
                *negated,
                self.like(expr, pattern, true, escape_char.as_deref())?,
            ),
            E::Cast {
                expr, data_type, ..
            } if let Some(table) = super::whole_row::whole_row(expr) => {
                self.cast_whole_row(&table, data_type)
            }
            E::Cast {
                kind: CastKind::Cast | CastKind::DoubleColon,
                expr,
                data_type,
                format: None,
            } => self.cast(expr, data_type),
            E::Collate { expr, collation } => {
                check_collation(collation)?;
                Ok(check::coerce(self.expr(expr)?, DataType::TEXT)?)
            }
            E::Case {
                case_token: _,
                end_token: _,
                operand,
                conditions,
                else_result,
            } => self.case(operand.as_deref(), conditions, else_result.as_deref()),
            E::Exists { subquery, negated } => negate_if(*negated, self.exists(subquery)?),
            E::Subquery(query) => single(self.row_subquery(query)?),
            E::Function(function) if let Some(query) = collected_query(function) => {
                self.collect_query(query)
            }
            E::Function(function) => self.function(function),
            E::Tuple(_) => Err(Error::unsupported("a row outside a comparison")),
            E::Array(array) => self.array(array, None),
            E::CompoundFieldAccess { root, access_chain } => self.subscripted(root, access_chain),
            E::AtTimeZone {
                timestamp,
                time_zone,
            } => self.call_builtin("timezone", [&**time_zone, &**timestamp]),
            _ => self
                .special_call(expr)?
                .ok_or_else(|| Error::unsupported(format!("the expression {}", excerpt(expr)))),
        }
    }

    fn chained_conditions(
        &mut self,
        expr: &'a ast::Expr,
        operator: &BinaryOperator,
    ) -> Result<Vec<Expr>> {
        chain(expr, operator)
            .into_iter()
            .map(|operand| self.condition(operand))
            .collect()
    }

    fn truth_test(&mut self, arg: &'a ast::Expr, test: IsTest) -> Result<Expr> {
        Ok(check::is(self.condition(arg)?, test)?)
    }
}
