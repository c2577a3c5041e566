//! The functions that SQL gives a syntax of their own.

use rules::scalar::Expr;
use sqlparser::ast::{self, CeilFloorKind, DateTimeField, TrimWhereField};

use super::Binder;
use super::call::builtin;
use super::expr::negate_if;
use super::patterns::substring;
use crate::error::Result;

impl<'a> Binder<'a> {
    /// Binds `EXTRACT(.. FROM ..)` and the like, if the expression is one.
    pub(super) fn special_call(&mut self, expr: &'a ast::Expr) -> Result<Option<Expr>> {
        use ast::Expr as E;
        let call = match expr {
            E::Extract {
                field,
                syntax: _,
                expr,
            } => {
                let unit = field.to_string().trim_matches('\'').to_lowercase();
                builtin("extract", vec![Expr::literal(unit), self.expr(expr)?])
            }
            E::Ceil {
                expr,
                field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime),
            } => self.call_builtin("ceil", [&**expr]),
            E::Floor {
                expr,
                field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime),
            } => self.call_builtin("floor", [&**expr]),
            E::Position { expr, r#in } => self.call_builtin("strpos", [&**r#in, &**expr]),
            E::Substring {
                expr,
                substring_from,
                substring_for,
                special: _,
                shorthand,
            } => {
                let mut args = self.exprs(
                    [Some(expr), substring_from.as_ref(), substring_for.as_ref()]
                        .into_iter()
                        .flatten()
                        .map(|arg| &**arg),
                )?;
                if substring_from.is_none() && substring_for.is_some() {
                    args.insert(1, Expr::literal(1));
                }
                match shorthand {
                    true => builtin("substring", args),
                    false => substring(args),
                }
            }
            E::Overlay {
                expr,
                overlay_what,
                overlay_from,
                overlay_for,
            } => {
                let args = [expr, overlay_what, overlay_from]
                    .into_iter()
                    .chain(overlay_for);
                self.call_builtin("overlay", args.map(|arg| &**arg))
            }
            E::SimilarTo {
                negated,
                expr,
                pattern,
                escape_char,
            } => negate_if(
                *negated,
                self.similar_to(expr, pattern, escape_char.as_deref())?,
            ),
            E::Trim {
                trim_where,
                trim_what,
                expr,
                trim_characters,
            } => {
                let name = match trim_where {
                    None | Some(TrimWhereField::Both) => "trim",
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                };
                let characters = trim_what
                    .as_deref()
                    .into_iter()
                    .chain(trim_characters.iter().flatten());
                self.call_builtin(name, [&**expr].into_iter().chain(characters))
            }
            _ => return Ok(None),
        };
        call.map(Some)
    }
}
