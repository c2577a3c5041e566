//! `INSERT`.

use planner_runtime::Plan;
use rules::algebra::ColumnList;
use rules::catalog::{Relation, Table};
use rules::properties::ConstantColumns;
use rules::scalar::Expr;
use rules::writes::Insert;
use sqlparser::ast::{self, SetExpr, TableObject};

use super::assign::{check_count, converted, positions};
use super::{Operator, no_table};
use crate::bind::scope::{Field, Range};
use crate::bind::{Binder, Bound, Clause};
use crate::error::{Result, excerpt, refuse};
use crate::name::Name;

/// The columns that get `count` values: those named, or else the table's first.
pub(super) fn filled(table: &Table, names: &[ast::ObjectName], count: usize) -> Result<Vec<usize>> {
    let positions = match names {
        [] => (0..count.min(table.columns().len())).collect(),
        _ => positions(table, names)?,
    };
    check_count(count, positions.len())?;
    Ok(positions)
}

impl<'a> Binder<'a> {
    pub(super) fn insert(&mut self, insert: &'a ast::Insert) -> Result<(Operator, Bound)> {
        let ast::Insert {
            insert_token,
            optimizer_hints: _,
            or,
            ignore,
            into: _,
            table,
            table_alias,
            columns,
            by_name,
            overwrite,
            source,
            assignments,
            partitioned,
            after_columns,
            overriding,
            has_table_keyword: _,
            on,
            returning,
            output,
            replace_into,
            priority,
            insert_alias,
            settings,
            format_clause,
            multi_table_insert_type,
            multi_table_into_clauses,
            multi_table_when_clauses,
            multi_table_else_clause,
        } = insert;
        let has_several_tables = multi_table_insert_type.is_some()
            || !multi_table_into_clauses.is_empty()
            || !multi_table_when_clauses.is_empty()
            || multi_table_else_clause.is_some();
        refuse([
            (or.is_some() || *replace_into, "INSERT OR and REPLACE"),
            (*ignore, "INSERT IGNORE"),
            (*by_name, "BY NAME"),
            (*overwrite, "INSERT OVERWRITE"),
            (!assignments.is_empty(), "SET in INSERT"),
            (
                partitioned.is_some() || !after_columns.is_empty(),
                "PARTITION",
            ),
            (overriding.is_some(), "OVERRIDING"),
            (output.is_some(), "OUTPUT"),
            (priority.is_some(), "a priority"),
            (insert_alias.is_some(), "an alias for the new rows"),
            (settings.is_some(), "SETTINGS"),
            (format_clause.is_some(), "FORMAT"),
            (has_several_tables, "INSERT into several tables"),
        ])?;
        refuse([(on.is_some(), "ON CONFLICT")]).map_err(|own| own.with_help("write a MERGE"))?;
        let TableObject::TableName(name) = table else {
            return Err(no_table(excerpt(table)));
        };
        let (qualifiers, name) = Name::path(name)?;
        let Relation::Table(table) = self.relation(&qualifiers, &name)? else {
            return Err(no_table(&name).at(name.span));
        };
        let (plan, given) = match source {
            Some(source) => self.new_rows(&table, columns, source),
            None => Ok((self.unit(), Vec::new())),
        }
        .map_err(|error| error.at(insert_token.0.span))?;
        let values = self.completed(&table, given)?;
        let (plan, new) = self.with_row(plan, &table, &values);

        let field = |(column, id): (&rules::catalog::TableColumn, _)| Field {
            name: column.name.clone(),
            expr: self.columns.expr(id),
        };
        let row = table.columns().iter().zip(new.iter().copied());
        let fields: Vec<_> = row.map(field).collect();
        let alias = table_alias.as_ref().map(|own| Name::new(&own.alias));
        self.level().scope.fields = fields.clone();
        self.level().scope.add_range(Range {
            name: alias.unwrap_or(name).text,
            fields,
            ..Range::default()
        })?;
        let rows = self.returning(plan, returning.as_deref())?;
        let insert = Insert::new(table, ColumnList::empty(), new);
        Ok((Operator::Insert(insert), rows))
    }

    /// The rows of `source`, and the values that they give to columns of `table`.
    fn new_rows(
        &mut self,
        table: &Table,
        names: &[ast::ObjectName],
        source: &'a ast::Query,
    ) -> Result<(Plan, Vec<(usize, Expr)>)> {
        let is_bare = source.with.is_none()
            && source.order_by.is_none()
            && source.limit_clause.is_none()
            && source.fetch.is_none();
        let rows = match &*source.body {
            SetExpr::Values(values) if is_bare => {
                let width = values.rows.first().map_or(0, |row| row.content.len());
                let positions = filled(table, names, width)?.into_iter();
                let columns: Vec<_> = positions.map(|at| &table.columns()[at]).collect();
                self.in_level(Clause::Values, |binder| binder.values(values, &columns))?
            }
            _ => self.query(source)?,
        };
        let constants = self.cx.ask(rows.plan, ConstantColumns);
        let value = |(at, (id, _)): (usize, &(_, _))| {
            // A selected string literal is read as the column's type.
            let literal = constants
                .definition(*id)
                .filter(|own| own.data_type().is_text());
            let (column, selected) = (&table.columns()[at], self.columns.expr(*id));
            let value = converted(selected, column);
            let value = value.or_else(|error| converted(literal.cloned().ok_or(error)?, column));
            Ok((at, value?))
        };
        let positions = filled(table, names, rows.columns.len())?.into_iter();
        let given = positions.zip(&rows.columns).map(value);
        Ok((rows.plan, given.collect::<Result<_>>()?))
    }
}
