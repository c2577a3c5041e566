//! The syntax that stands for `LIKE` and for functions of regular expressions.

use rules::scalar::{DataType, Expr, check};
use sqlparser::ast::{self, BinaryOperator as B};

use super::Binder;
use super::call::{arguments_of, builtin};
use super::expr::negate_if;
use crate::error::{Error, Result};

/// `substring` takes positions, a regular expression, or a `SIMILAR` pattern and its escape.
pub(super) fn substring(mut args: Vec<Expr>) -> Result<Expr> {
    let is_text = |arg: &Expr| arg.data_type().is_text();
    match &args[..] {
        [_, pattern] if is_text(pattern) => builtin("regexp_substring", args),
        [_, pattern, escape] if is_text(pattern) && DataType::TEXT.includes(escape.data_type()) => {
            let regex = builtin("similar_to_escape", args.split_off(1))?;
            args.push(regex);
            builtin("regexp_substring", args)
        }
        _ => builtin("substring", args),
    }
}

impl<'a> Binder<'a> {
    pub(super) fn like(
        &mut self,
        arg: &'a ast::Expr,
        pattern: &'a ast::Expr,
        ignore_case: bool,
        escape: Option<&'a ast::Expr>,
    ) -> Result<Expr> {
        // PostgreSQL writes `ESCAPE` so in a view.
        let (pattern, escape) = match (arguments_of(pattern, "like_escape").as_deref(), escape) {
            (Some(&[pattern, escape]), None) => (pattern, Some(escape)),
            _ => (pattern, escape),
        };
        let (arg, mut pattern) = (self.expr(arg)?, self.expr(pattern)?);
        let mut character = None;
        if let Some(escape) = escape {
            let escape = self.expr(escape)?;
            let text = escape.as_literal().and_then(|value| value.as_text());
            match text.map(|text| text.chars().collect::<Vec<_>>()).as_deref() {
                Some([only]) => character = Some(*only),
                Some([]) => {
                    pattern = builtin(
                        "replace",
                        vec![pattern, Expr::literal("\\"), Expr::literal("\\\\")],
                    )?
                }
                _ => {
                    return Err(Error::new(
                        "ESCAPE takes a string literal of at most one character",
                    ));
                }
            }
        }
        Ok(check::like(arg, pattern, ignore_case, character)?)
    }

    /// `~`, `~*`, `!~` or `!~*`.
    pub(super) fn regex_match(
        &mut self,
        text: &'a ast::Expr,
        operator: &B,
        pattern: &'a ast::Expr,
    ) -> Result<Expr> {
        let mut args = self.exprs([text, pattern])?;
        if matches!(operator, B::PGRegexIMatch | B::PGRegexNotIMatch) {
            args.push(Expr::literal("i"));
        }
        let negated = matches!(operator, B::PGRegexNotMatch | B::PGRegexNotIMatch);
        negate_if(negated, builtin("regexp_like", args)?)
    }

    pub(super) fn similar_to(
        &mut self,
        text: &'a ast::Expr,
        pattern: &'a ast::Expr,
        escape: Option<&'a ast::Expr>,
    ) -> Result<Expr> {
        let text = self.expr(text)?;
        let regex = self.call_builtin("similar_to_escape", [pattern].into_iter().chain(escape))?;
        builtin("regexp_like", vec![text, regex])
    }
}
