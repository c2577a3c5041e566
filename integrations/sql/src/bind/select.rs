//! `SELECT`, clause by clause.

use rules::algebra::{Direction, SortKey, SortOrder};
use rules::scalar::Expr;
use sqlparser::ast::{self, SelectItem};
use sqlparser::tokenizer::Span;

use super::from::Rows;
use super::order::Tail;
use super::select_list::Item;
use super::steps::{Condition, Step};
use super::{Binder, Bound, Clause};
use crate::error::{Result, refuse};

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
        // PostgreSQL would call them after DISTINCT ON, unless the order needs their rows.
        let expanded = Step::expanded_columns(self.cx, &steps);
        let what = "a table function in the select list, with DISTINCT ON and an ORDER BY that does not read it";
        refuse([(
            !expanded.is_empty() && output.picks_first_without(&expanded),
            what,
        )])?;
        plan = self.run_steps(plan, steps)?;
        Ok(self.finish(Rows { plan, order }, items, &output, tail))
    }

    fn keys_of(&self, order: &SortOrder) -> Vec<(Expr, Direction)> {
        let key = |key: &SortKey| (self.columns.expr(key.column), key.direction);
        order.iter().map(key).collect()
    }
}
