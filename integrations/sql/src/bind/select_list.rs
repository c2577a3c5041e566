//! The items of a select list, and their names.

use std::sync::Arc;

use rules::scalar::Expr;
use sqlparser::ast::{self, SelectItem, SelectItemQualifiedWildcardKind, SetExpr};
use sqlparser::tokenizer::Span;

use super::Binder;
use super::scope::Field;
use super::whole_row::whole_row;
use crate::error::{Error, Result, excerpt, refuse};
use crate::name::Name;

/// The most columns that a query may select.
const MAX_COLUMNS: usize = 10_000;
const UNNAMED: &str = "?column?";

/// A column of the select list, once `*` is expanded.
pub(super) struct Item<'a> {
    pub name: Arc<str>,
    pub source: ItemSource<'a>,
}

pub(super) enum ItemSource<'a> {
    Written(&'a ast::Expr),
    /// A field of the given level, from the `*` at the given place.
    Expanded(usize, Expr, Span),
}

impl<'a> Binder<'a> {
    pub(super) fn item(&mut self, item: &Item<'a>) -> Result<Expr> {
        match &item.source {
            ItemSource::Written(expr) => self.expr(expr),
            ItemSource::Expanded(level, expr, span) => Ok(self.read(*level, expr.clone(), *span)),
        }
    }

    pub(super) fn items(&mut self, projection: &'a [SelectItem]) -> Result<Vec<Item<'a>>> {
        let mut items = Vec::with_capacity(projection.len());
        for item in projection {
            match item {
                SelectItem::UnnamedExpr(expr) => {
                    let name = implied_name(expr).unwrap_or_else(|| UNNAMED.into());
                    items.push(Item {
                        name,
                        source: ItemSource::Written(expr),
                    });
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    items.push(Item {
                        name: Name::new(alias).text,
                        source: ItemSource::Written(expr),
                    });
                }
                SelectItem::Wildcard(options) => {
                    items.extend(self.expand_wildcard(None, plain_wildcard(options)?)?)
                }
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(name),
                    options,
                ) => {
                    items.extend(self.expand_wildcard(Some(name), plain_wildcard(options)?)?);
                }
                SelectItem::QualifiedWildcard(..) | SelectItem::ExprWithAliases { .. } => {
                    return Err(Error::unsupported(excerpt(item)));
                }
            }
            if items.len() > MAX_COLUMNS {
                return Err(Error::new(format!(
                    "a query may select at most {MAX_COLUMNS} columns"
                )));
            }
        }
        Ok(items)
    }

    pub(super) fn expand_wildcard(
        &mut self,
        table: Option<&ast::ObjectName>,
        span: Span,
    ) -> Result<Vec<Item<'a>>> {
        let current = self.levels.len() - 1;
        let (level, fields) = match table {
            None => (current, &self.levels[current].scope.fields),
            Some(table) => {
                let (mut path, name) = Name::path(table)?;
                path.push(name);
                self.range(&path)
                    .map(|(level, range)| (level, &range.fields))?
            }
        };
        if fields.is_empty() && self.levels[level].scope.ranges.is_empty() {
            return Err(Error::new("* needs a table in FROM").at(span));
        }
        let item = |field: &Field| Item {
            name: field.name.clone(),
            source: ItemSource::Expanded(level, field.expr.clone(), span),
        };
        let items: Vec<_> = fields.iter().map(item).collect();
        self.spend(items.len())?;
        Ok(items)
    }
}

/// The place of a `*` that has no options.
fn plain_wildcard(options: &ast::WildcardAdditionalOptions) -> Result<Span> {
    let ast::WildcardAdditionalOptions {
        wildcard_token,
        opt_ilike,
        opt_exclude,
        opt_except,
        opt_replace,
        opt_rename,
        opt_alias,
    } = options;
    refuse([
        (opt_ilike.is_some(), "* ILIKE"),
        (opt_exclude.is_some(), "* EXCLUDE"),
        (opt_except.is_some(), "* EXCEPT"),
        (opt_replace.is_some(), "* REPLACE"),
        (opt_rename.is_some(), "* RENAME"),
        (opt_alias.is_some(), "an alias for *"),
    ])?;
    Ok(wildcard_token.0.span)
}

/// The name that PostgreSQL gives to a column without an alias.
fn implied_name(mut expr: &ast::Expr) -> Option<Arc<str>> {
    use ast::Expr as E;
    loop {
        let name = match expr {
            E::Identifier(ident) => return Some(Name::new(ident).text),
            E::CompoundIdentifier(parts) => return Some(Name::new(parts.last()?).text),
            _ if let Some(mut table) = whole_row(expr) => return Some(table.pop()?.text),
            E::Function(function) => return Some(Name::path(&function.name).ok()?.1.text),
            E::Nested(inner) | E::Cast { expr: inner, .. } | E::Collate { expr: inner, .. } => {
                expr = inner;
                continue;
            }
            E::Subquery(query) => {
                let SetExpr::Select(select) = &*query.body else {
                    return None;
                };
                match select.projection.first()? {
                    SelectItem::UnnamedExpr(inner) => expr = inner,
                    SelectItem::ExprWithAlias { alias, .. } => return Some(Name::new(alias).text),
                    _ => return None,
                }
                continue;
            }
            E::CompoundFieldAccess { root, access_chain } => {
                let mut names = access_chain.iter().filter_map(|access| match access {
                    ast::AccessExpr::Dot(name) => Some(name),
                    ast::AccessExpr::Subscript(_) => None,
                });
                expr = names.next_back().unwrap_or(root);
                continue;
            }
            E::Array(_) => "array",
            E::AtTimeZone { .. } => "timezone",
            E::Case { .. } => "case",
            E::Exists { negated: false, .. } => "exists",
            E::Extract { .. } => "extract",
            E::Substring {
                shorthand: true, ..
            } => "substr",
            E::Substring { .. } => "substring",
            E::Overlay { .. } => "overlay",
            E::Position { .. } => "position",
            E::Trim { .. } => "btrim",
            E::Ceil { .. } => "ceil",
            E::Floor { .. } => "floor",
            E::Interval(_) => "interval",
            _ => return None,
        };
        return Some(name.into());
    }
}
