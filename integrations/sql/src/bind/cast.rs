//! Casts, and the types that they name.

use rules::scalar::{DataType, Expr, check};
use sqlparser::ast;

use super::Binder;
use super::order::without_parentheses;
use super::system::string_type;
use crate::error::{Result, refuse};
use crate::types::{data_type, element_of};

impl<'a> Binder<'a> {
    /// The type that a cast names.
    pub(super) fn cast_target(&self, target: &ast::DataType) -> Result<DataType> {
        let rounds = matches!(
            element_of(target).unwrap_or(target),
            ast::DataType::Timestamp(Some(0..6), _) | ast::DataType::Datetime(Some(0..6))
        );
        refuse([(
            rounds,
            "a cast to a timestamp of fewer than 6 fractional digits",
        )])?;
        data_type(target, self.catalog.functions()).or_else(|error| match element_of(target) {
            Some(element) => string_type(element).map(DataType::array).ok_or(error),
            None => string_type(target).ok_or(error),
        })
    }

    pub(super) fn cast(&mut self, arg: &'a ast::Expr, target: &ast::DataType) -> Result<Expr> {
        let target = self.cast_target(target)?;
        let arg = match without_parentheses(arg) {
            ast::Expr::Array(array) if self.written_key(arg).is_none() => {
                self.array(array, target.element())?
            }
            _ => self.expr(arg)?,
        };
        Ok(check::cast(arg, target)?)
    }
}
