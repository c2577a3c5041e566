//! Operators that are functions of the catalog, as those of arrays and custom types are.

use rules::scalar::{DataType, Expr, ExprKind, TypeError};
use sqlparser::ast::{self, BinaryOperator};

use super::Binder;
use super::order::without_parentheses;
use crate::error::{Error, Result};

impl<'a> Binder<'a> {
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
    pub(super) fn catalog_operator(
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
