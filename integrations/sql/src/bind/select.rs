//! `SELECT`, clause by clause.

use std::sync::Arc;

use rules::algebra::{Direction, SortKey, SortOrder};
use rules::scalar::Expr;
use sqlparser::ast::{self, SelectItem, SelectItemQualifiedWildcardKind, SetExpr};
use sqlparser::tokenizer::Span;

use super::from::Rows;
use super::order::Tail;
use super::scope::Field;
use super::steps::Condition;
use super::whole_row::whole_row;
use super::{Binder, Bound, Clause};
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
    pub(super) fn select(&mut self, select: &'a ast::Select, tail: &Tail<'a>) -> Result<Bound> {
        let bound = self.in_level(Clause::From, |binder| binder.select_clauses(select, tail));
        bound.map_err(|error| error.at(select.select_token.0.span))
    }

    /// `SELECT * FROM input`, with an order and a limit.
    pub(super) fn select_all(&mut self, input: Bound, tail: &Tail<'a>) -> Result<Bound> {
        self.in_level(Clause::From, |binder| {
            binder.level().scope.fields = binder.fields(&input);
            let items = binder.expand_wildcard(None, Span::empty())?;
            binder.output(
                Rows {
                    plan: input.plan,
                    order: input.order,
                },
                &items,
                Vec::new(),
                None,
                tail,
            )
        })
    }

    fn select_clauses(&mut self, select: &'a ast::Select, tail: &Tail<'a>) -> Result<Bound> {
        let ast::Select {
            select_token: _,
            optimizer_hints: _,
            distinct,
            select_modifiers,
            top,
            top_before_distinct: _,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            window_before_qualify: _,
            value_table_mode,
            flavor,
        } = select;
        refuse([
            (select_modifiers.is_some(), "a modifier after SELECT"),
            (top.is_some(), "TOP"),
            (exclude.is_some(), "EXCLUDE"),
            (into.is_some(), "SELECT INTO"),
            (!lateral_views.is_empty(), "LATERAL VIEW"),
            (prewhere.is_some(), "PREWHERE"),
            (!connect_by.is_empty(), "CONNECT BY"),
            (!cluster_by.is_empty(), "CLUSTER BY"),
            (!distribute_by.is_empty(), "DISTRIBUTE BY"),
            (!sort_by.is_empty(), "SORT BY"),
            (qualify.is_some(), "QUALIFY"),
            (value_table_mode.is_some(), "SELECT AS"),
            (*flavor != ast::SelectFlavor::Standard, "FROM before SELECT"),
        ])?;
        let is_wildcard = |item: &SelectItem| {
            matches!(
                item,
                SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..)
            )
        };
        // A subquery's `t.*` can read this level's tables too.
        self.level().scope.has_wildcard = projection.iter().any(is_wildcard)
            || self.source.has_qualified_wildcard()
            || self.source.has_whole_row();

        let mut rows = self.tables(from)?;
        let conditions = self.conditions(selection.as_ref(), Clause::Where)?;
        rows.plan = self.filter(rows.plan, conditions)?;
        let items = self.items(projection)?;
        self.group_by(group_by, &items, rows.plan)?;
        self.name_windows(named_window)?;
        self.level().grouping.is_grouped |= having.is_some();
        let having = self.conditions(having.as_ref(), Clause::Having)?;
        self.output(rows, &items, having, distinct.as_ref(), tail)
    }

    /// Binds the select list and the order, and builds all that comes after `WHERE`.
    fn output(
        &mut self,
        rows: Rows,
        items: &[Item<'a>],
        mut having: Vec<Condition>,
        distinct: Option<&'a ast::Distinct>,
        tail: &Tail<'a>,
    ) -> Result<Bound> {
        let Rows {
            mut plan,
            mut order,
        } = rows;
        let (mut output, mut steps) = self.in_clause(Clause::Select, |binder| {
            binder.outputs_and_order(items, distinct, tail)
        })?;
        let mut windows = std::mem::take(&mut self.level().windows);
        if self.level().grouping.is_grouped {
            let mut groups = self.groups(plan)?;
            for expr in &mut output.exprs {
                *expr = groups.item(expr)?;
            }
            for condition in &mut having {
                condition.expr = groups.expr(&condition.expr)?;
                groups.steps(&mut condition.steps)?;
            }
            groups.steps(&mut steps)?;
            windows.regroup(&mut groups)?;
            let grouping = groups.finish().fed_in(self.keys_of(&order));
            plan = self.filter(self.aggregate(plan, grouping)?, having)?;
            order = SortOrder::empty();
        }
        if !windows.is_empty() {
            plan = self.run_windows(plan, windows.fed_in(self.keys_of(&order)))?;
            order = SortOrder::empty();
        }
        plan = self.run_steps(plan, steps)?;
        Ok(self.finish(Rows { plan, order }, items, &output, tail))
    }

    fn keys_of(&self, order: &SortOrder) -> Vec<(Expr, Direction)> {
        let key = |key: &SortKey| (self.columns.expr(key.column), key.direction);
        order.iter().map(key).collect()
    }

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

    fn expand_wildcard(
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
