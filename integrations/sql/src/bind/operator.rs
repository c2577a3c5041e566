//! Unary and binary operators. Those of arrays and custom types are functions of the catalog.

use rules::scalar::{ArithmeticOp, DataType, Expr, ExprKind, TypeError, check};
use sqlparser::ast::{self, BinaryOperator, UnaryOperator};

use super::call::builtin;
use super::compare::comparison;
use super::expr::negate_if;
use super::order::without_parentheses;
use super::system::named_operator;
use super::{Binder, literal};
use crate::error::{Error, Result, refuse};

/// The built-in function that an operator stands for.
fn function_of(operator: &BinaryOperator) -> Option<&'static str> {
    use BinaryOperator as B;
    Some(match operator {
        B::StringConcat => "||",
        B::BitwiseAnd => "bitwise_and",
        B::BitwiseOr => "bitwise_or",
        B::PGBitwiseXor => "bitwise_xor",
        B::PGBitwiseShiftLeft => "shift_left",
        B::PGBitwiseShiftRight => "shift_right",
        B::PGExp => "power",
        B::PGStartsWith => "starts_with",
        _ => return None,
    })
}

impl<'a> Binder<'a> {
    pub(super) fn unary(&mut self, operator: &UnaryOperator, arg: &'a ast::Expr) -> Result<Expr> {
        match operator {
            UnaryOperator::Not => Ok(check::not(self.condition(arg)?)?),
            UnaryOperator::Minus => match literal::digits(arg) {
                Some(digits) => literal::number(&format!("-{digits}")),
                None => self.negated_base(arg),
            },
            UnaryOperator::Plus => {
                let arg = self.expr(arg)?;
                let undefined = |_| TypeError::Arguments {
                    name: "+".into(),
                    arguments: vec![arg.data_type()],
                };
                check::negate(arg.clone()).map_err(undefined)?;
                Ok(arg)
            }
            UnaryOperator::BitwiseNot => self.call_builtin("bitwise_not", [arg]),

            other => Err(Error::unsupported(format!("the operator {other}"))),
        }
    }

    /// PostgreSQL reads `-a ^ b` as `(-a) ^ b`, and sqlparser as `-(a ^ b)`.
    fn negated_base(&mut self, mut base: &'a ast::Expr) -> Result<Expr> {
        let mut exponents = Vec::new();
        while let ast::Expr::BinaryOp {
            left,
            op: BinaryOperator::PGExp,
            right,
        } = base
        {
            exponents.push(&**right);
            base = left;
        }
        let base = self.expr(base)?;
        let base = match base.data_type().is_extension() {
            true => self.overload("-", vec![base])?,
            false => check::negate(base)?,
        };
        exponents.into_iter().try_rfold(base, |base, exponent| {
            builtin("power", vec![base, self.expr(exponent)?])
        })
    }

    pub(super) fn binary(
        &mut self,
        left: &'a ast::Expr,
        operator: &BinaryOperator,
        right: &'a ast::Expr,
    ) -> Result<Expr> {
        use BinaryOperator as B;
        let op = match operator {
            B::Plus => ArithmeticOp::Add,
            B::Minus => ArithmeticOp::Subtract,
            B::Multiply => ArithmeticOp::Multiply,
            B::Divide => ArithmeticOp::Divide,
            B::Modulo => ArithmeticOp::Remainder,
            B::PGCustomBinaryOperator(path) => {
                return self.binary(left, &named_operator(path)?, right);
            }
            _ if let Some(name) = function_of(operator) => {
                return self.operator([left, right], operator, |args| builtin(name, args.into()));
            }
            B::PGLikeMatch | B::PGNotLikeMatch | B::PGILikeMatch | B::PGNotILikeMatch => {
                let ignore_case = matches!(operator, B::PGILikeMatch | B::PGNotILikeMatch);
                let negated = matches!(operator, B::PGNotLikeMatch | B::PGNotILikeMatch);
                return negate_if(negated, self.like(left, right, ignore_case, None)?);
            }
            B::PGRegexMatch | B::PGRegexIMatch | B::PGRegexNotMatch | B::PGRegexNotIMatch => {
                return self.regex_match(left, operator, right);
            }
            _ if let Some(op) = comparison(operator) => return self.compare(left, op, right),
            _ => return self.catalog_operator([left, right], operator),
        };
        // PostgreSQL reads `~a + b` as `~(a + b)`, and sqlparser as `(~a) + b`.
        let last = if let ast::Expr::BinaryOp { right, .. } = left {
            right
        } else {
            left
        };
        let is_unclear = matches!(
            last,
            ast::Expr::UnaryOp {
                op: UnaryOperator::BitwiseNot,
                ..
            }
        );
        refuse([(is_unclear, "~ before arithmetic without parentheses")])?;
        self.operator([left, right], operator, |[left, right]| {
            Ok(check::arithmetic(op, left, right)?)
        })
    }

    /// `left operator right`. For arrays and custom types the catalog has the first say, and
    /// otherwise `standard` has.
    pub(super) fn operator(
        &mut self,
        written: [&'a ast::Expr; 2],
        operator: &BinaryOperator,
        standard: impl FnOnce([Expr; 2]) -> Result<Expr>,
    ) -> Result<Expr> {
        let operands = [self.expr(written[0])?, self.expr(written[1])?];
        if !operands.iter().any(|arg| arg.data_type().is_extension()) {
            return standard(operands);
        }
        let args = written.into_iter().zip(&operands).map(typed).collect();
        self.overload_or(&operator.to_string(), args, || standard(operands))
    }

    /// An operator that has no meaning but the catalog's.
    fn catalog_operator(
        &mut self,
        written: [&'a ast::Expr; 2],
        operator: &BinaryOperator,
    ) -> Result<Expr> {
        let symbol = operator.to_string();
        if self.catalog.functions().scalar(&symbol).is_none() {
            return Err(Error::unsupported(format!("the operator {symbol}")));
        }
        let operands = self.exprs(written)?;
        self.overload(
            &symbol,
            written.into_iter().zip(&operands).map(typed).collect(),
        )
    }

    pub(super) fn overload(&mut self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        let call = self.catalog.functions().call(name, args)?;
        self.totals.volatile_calls += usize::from(call.is_volatile());
        Ok(call)
    }

    /// The catalog's function, or `standard` if none takes such arguments.
    fn overload_or(
        &mut self,
        name: &str,
        args: Vec<Expr>,
        standard: impl FnOnce() -> Result<Expr>,
    ) -> Result<Expr> {
        let call = match self.catalog.functions().call(name, args) {
            Err(TypeError::Arguments { .. }) => return standard(),
            call => call?,
        };
        self.totals.volatile_calls += usize::from(call.is_volatile());
        Ok(call)
    }
}

/// Keeps `'a'::text` from passing for a literal without a type: `tags || '{a}'::text` appends one
/// string, and `tags || '{a}'` an array.
fn typed((written, bound): (&ast::Expr, &Expr)) -> Expr {
    let is_bare = matches!(without_parentheses(written), ast::Expr::Value(_));
    match !is_bare && bound.as_literal().is_some() && bound.data_type() == DataType::TEXT {
        true => Expr::new(ExprKind::Cast, [bound.clone()], DataType::TEXT),
        false => bound.clone(),
    }
}
