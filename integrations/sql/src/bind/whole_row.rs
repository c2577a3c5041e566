//! `t.*` as one value, which is NULL where an outer join has padded the row.
//!
//! That differs from a row whose values are all NULL, so `t` gets one more column that never is.

use rules::scalar::{AggregateCall, AggregateFunction, DataType, Expr, Functions, check};
use sqlparser::ast::{self, TableFactor};

use super::Binder;
use super::call::{arguments_of, builtin};
use super::from::Rows;
use super::order::without_parentheses;
use crate::error::{Error, Result};
use crate::name::Name;
use crate::syntax::WHOLE_ROW;

/// The name of `t`, if the expression is `t.*`.
pub(super) fn whole_row(expr: &ast::Expr) -> Option<Vec<Name>> {
    match arguments_of(without_parentheses(expr), WHOLE_ROW)?[..] {
        [ast::Expr::Identifier(name)] => Some(vec![Name::new(name)]),
        [ast::Expr::CompoundIdentifier(path)] => Some(path.iter().map(Name::new).collect()),
        _ => None,
    }
}

/// Counts rows of these values, even if they are NULL.
pub(super) fn count_rows(values: Vec<Expr>) -> Result<AggregateCall> {
    let function = Functions::builtin().aggregate("count_rows");
    Ok(check::aggregate(
        function.expect("the function is built in"),
        values,
    )?)
}

impl<'a> Binder<'a> {
    /// Binds an item of `FROM`, and marks its rows if the query may need that.
    pub(super) fn marked_factor(&mut self, factor: &'a TableFactor) -> Result<Rows> {
        let known = self.level().scope.ranges.len();
        let mut rows = self.table_factor(factor)?;
        // What a padded row of a join is differs between versions of PostgreSQL.
        let is_join = matches!(factor, TableFactor::NestedJoin { .. });
        let columns = self.columns;
        if self.source.has_whole_row()
            && !is_join
            && let Some(range) = self.level().scope.ranges.get_mut(known)
        {
            let mark = columns.fresh_in(range.name.clone(), "*", DataType::Boolean);
            range.presence = Some(columns.expr(mark));
            rows.plan = self.extend(rows.plan, &[(mark, Expr::boolean(true))]);
        }
        Ok(rows)
    }

    /// `count([DISTINCT] t.*)`
    pub(super) fn count_whole_rows(
        &mut self,
        table: &[Name],
        is_distinct: bool,
    ) -> Result<AggregateCall> {
        let (presence, values) = self.read_row(table, is_distinct)?;
        Ok(match is_distinct {
            true => count_rows(values)?.with_filter(Some(presence)),
            false => check::aggregate(AggregateFunction::Count, vec![presence])?,
        })
    }

    /// `CAST(t.* AS target)`
    pub(super) fn cast_whole_row(
        &mut self,
        table: &[Name],
        target: &ast::DataType,
    ) -> Result<Expr> {
        let (presence, values) = self.read_row(table, true)?;
        let text = check::case(vec![(presence, builtin("row_text", values)?)], None)?;
        let cast = check::cast(text, self.cast_target(target)?)?;
        match cast.data_type().is_text() {
            true => Ok(cast),
            false => Err(Error::new("a whole row can only be cast to a string")),
        }
    }

    fn read_row(&mut self, table: &[Name], with_values: bool) -> Result<(Expr, Vec<Expr>)> {
        let (level, range) = self.range(table)?;
        let presence = range.presence.clone();
        let presence = presence.ok_or_else(|| Error::unsupported("the whole row of a join"))?;
        let fields = range.fields.iter().filter(|_| with_values);
        let values: Vec<_> = fields.map(|field| field.expr.clone()).collect();
        self.spend(values.len())?;
        let mut read = |expr| self.read(level, expr, table[0].span);
        Ok((read(presence), values.into_iter().map(read).collect()))
    }
}
