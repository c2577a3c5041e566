//! The values that a write gives to columns.

use rules::catalog::{Table, TableColumn};
use rules::scalar::{DataType, Expr, check};
use sqlparser::ast::{self, AssignmentTarget};
use sqlparser::parser::Parser;

use super::Target;
use crate::bind::order::without_parentheses;
use crate::bind::{Binder, Clause};
use crate::error::{Error, Result, state};
use crate::name::Name;
use crate::syntax::{Source, place_of};

/// `value` in the column's type. A string keeps its length, where a cast would cut it.
pub(super) fn converted(value: Expr, column: &TableColumn) -> Result<Expr> {
    let (from, to) = (value.data_type(), column.data_type);
    let is_assignable = to.is_text() || from.common(to).is_some();
    let to = if to.is_text() { DataType::TEXT } else { to };
    let converted = match is_assignable {
        true if from.is_text() && to.is_text() => Ok(value),
        true => check::cast(value, to),
        false => check::coerce(value, to),
    };
    converted.map_err(|cause| Error::new(format!("for the column {}: {cause}", column.name)))
}

/// The positions of the named columns.
pub(super) fn positions<'n>(
    table: &Table,
    names: impl IntoIterator<Item = &'n ast::ObjectName>,
) -> Result<Vec<usize>> {
    let known = || table.columns().iter().map(|column| &*column.name);
    let (mut positions, mut is_named) = (Vec::new(), vec![false; table.columns().len()]);
    for name in names {
        let (qualifiers, name) = Name::path(name)?;
        match name.positions(known())[..] {
            _ if !qualifiers.is_empty() => {
                return Err(name.error("a column to be written takes no table name"));
            }
            [] => {
                return Err(name
                    .unknown("column", known())
                    .with_state(state::UNDEFINED_COLUMN));
            }
            [at] if !std::mem::replace(&mut is_named[at], true) => positions.push(at),
            [_] => return Err(name.error(format!("the column {name} gets two values"))),
            _ => return Err(name.error(format!("the column name {name} is ambiguous"))),
        }
    }
    Ok(positions)
}

pub(super) fn check_count(values: usize, columns: usize) -> Result<()> {
    let message = || format!("there are {values} values for {columns} columns");
    (values == columns)
        .then_some(())
        .ok_or_else(|| Error::new(message()))
}

impl<'a> Binder<'a> {
    /// The row of the target after `SET`.
    pub(super) fn assigned(
        &mut self,
        target: &Target,
        assignments: &'a [ast::Assignment],
    ) -> Result<Vec<Expr>> {
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for ast::Assignment { target, value } in assignments {
            match (target, without_parentheses(value)) {
                (AssignmentTarget::ColumnName(name), _) => {
                    names.push(name);
                    values.push(value);
                }
                (AssignmentTarget::Tuple(several), ast::Expr::Tuple(row)) => {
                    check_count(row.len(), several.len()).map_err(|own| own.at(place_of(value)))?;
                    names.extend(several);
                    values.extend(row);
                }
                (AssignmentTarget::Tuple(_), _) => {
                    let what = "setting several columns to anything but a list of values";
                    return Err(Error::unsupported(what).at(place_of(value)));
                }
            }
        }
        let mut row: Vec<_> = target.row.iter().map(|&id| self.columns.expr(id)).collect();
        for (at, value) in positions(&target.table, names)?.into_iter().zip(values) {
            row[at] = self.value_for(&target.table.columns()[at], value)?;
        }
        Ok(row)
    }

    /// An expression or `DEFAULT`, in the column's type.
    pub(in crate::bind) fn value_for(
        &mut self,
        column: &TableColumn,
        written: &'a ast::Expr,
    ) -> Result<Expr> {
        let is_default = matches!(written, ast::Expr::Identifier(word)
            if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("default"));
        let value = match is_default {
            true => self.default_of(column),
            false => converted(self.expr(written)?, column),
        };
        value.map_err(|error| error.at(place_of(written)))
    }

    /// A row of `table` with the `given` values, and defaults in its other columns.
    pub(super) fn completed(
        &mut self,
        table: &Table,
        given: impl IntoIterator<Item = (usize, Expr)>,
    ) -> Result<Vec<Expr>> {
        let mut row = vec![None; table.columns().len()];
        for (at, value) in given {
            row[at] = Some(value);
        }
        let cells = row.into_iter().zip(table.columns());
        cells
            .map(|(value, column)| value.map_or_else(|| self.default_of(column), Ok))
            .collect()
    }

    fn default_of(&mut self, column: &TableColumn) -> Result<Expr> {
        let Some(sql) = &column.default else {
            return Ok(Expr::null(column.data_type));
        };
        let value = Source::read(sql, |source| {
            let written = source.parse(Parser::parse_expr)?;
            let mut binder = Binder::new(self.cx, self.catalog, source, None, self.totals);
            let (value, steps) = binder.in_level(Clause::Write, |binder| {
                binder.in_clause(Clause::Write, |binder| binder.expr(&written))
            })?;
            let is_plain = steps.is_empty().then_some(value);
            is_plain.ok_or_else(|| Error::unsupported("a subquery"))
        });
        let in_default = |error: Error| {
            let (name, cause) = (&column.name, error.message());
            Error::new(format!("in the default of the column {name}: {cause}"))
        };
        converted(value.map_err(in_default)?, column)
    }
}
