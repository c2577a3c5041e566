//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.
//!
//! The operator that writes is the root of the plan. `RETURNING` is computed below it, so that it too
//! sees the tables as they were, and so that an error in it changes nothing.

mod assign;
mod insert;
mod merge;

use planner_runtime::Plan;
use rules::algebra::{ColumnList, JoinKind, ReadColumns, SortOrder, Window};
use rules::catalog::Table;
use rules::scalar::{DataType, Expr, WindowCall, WindowFunction};
use rules::writes::{Delete, Insert, Merge, Update};
use rules::{ColumnId, ColumnSet};
use rustc_hash::FxHashMap;
use sqlparser::ast::{self, FromTable, SelectItem, SetExpr, Statement, UpdateTableFromKind};

use super::scope::Mark;
use super::steps::Extension;
use super::{Binder, Bound, Clause};
use crate::error::{Error, Result, excerpt, refuse};

enum Operator {
    Insert(Insert),
    Update(Update),
    Delete(Delete),
    Merge(Merge),
}

/// The table that a statement reads and changes. It is the first in the level's scope.
struct Target {
    table: Table,
    plan: Plan,
    row: ColumnList,
}

/// The write that is the body of `query`, as after `WITH`.
fn write_in(query: &ast::Query) -> Option<&Statement> {
    match &*query.body {
        SetExpr::Insert(statement)
        | SetExpr::Update(statement)
        | SetExpr::Delete(statement)
        | SetExpr::Merge(statement) => Some(statement),
        _ => None,
    }
}

impl<'a> Binder<'a> {
    /// A query or a write.
    pub(super) fn statement(&mut self, statement: &'a Statement) -> Result<Bound> {
        let (with, statement) = match statement {
            Statement::Query(query) => match write_in(query) {
                Some(write) => (query.with.as_ref(), write),
                None => return self.query(query),
            },
            other => (None, other),
        };
        let mut operator = None;
        let mut bound = self.with(with, |binder| {
            let (own, input) = binder.in_level(Clause::From, |binder| binder.write(statement))?;
            operator = Some(own);
            Ok(input)
        })?;
        let (cx, input) = (self.cx, [bound.plan]);
        let write = match operator.expect("`with` has bound its body") {
            Operator::Insert(insert) => cx.add(insert, input),
            Operator::Update(update) => cx.add(update, input),
            Operator::Delete(delete) => cx.add(delete, input),
            Operator::Merge(merge) => cx.add(merge, input),
        };
        let mut needed = cx.ask(write, ReadColumns);
        needed.extend(bound.columns.iter().map(|(id, _)| *id));
        bound.plan = cx
            .original(write)
            .with_inputs([self.project(bound.plan, &needed, &[])]);
        Ok(bound)
    }

    fn write(&mut self, statement: &'a Statement) -> Result<(Operator, Bound)> {
        match statement {
            Statement::Insert(insert) => self.insert(insert),
            Statement::Update(update) => self.update(update),
            Statement::Delete(delete) => self.delete(delete),
            Statement::Merge(merge) => self.merge(merge),
            other => Err(Error::new(format!(
                "only queries, INSERT, UPDATE, DELETE and MERGE are supported, not {}",
                excerpt(other)
            ))),
        }
    }

    fn update(&mut self, update: &'a ast::Update) -> Result<(Operator, Bound)> {
        let ast::Update {
            update_token: _,
            optimizer_hints: _,
            table,
            on_cluster,
            assignments,
            from,
            selection,
            returning,
            output,
            or,
            order_by,
            limit,
            settings,
        } = update;
        refuse([
            (on_cluster.is_some(), "ON CLUSTER"),
            (output.is_some(), "OUTPUT"),
            (or.is_some(), "UPDATE OR"),
            (!order_by.is_empty(), "ORDER BY in UPDATE"),
            (limit.is_some(), "LIMIT in UPDATE"),
            (settings.is_some(), "SETTINGS"),
        ])?;
        let others = match from {
            None => &[][..],
            Some(UpdateTableFromKind::AfterSet(others)) => others,
            Some(UpdateTableFromKind::BeforeSet(_)) => {
                return Err(Error::unsupported("FROM before SET"));
            }
        };
        let target = self.chosen_rows(table, others, selection.as_ref())?;
        let (values, steps) = self.in_clause(Clause::Write, |binder| {
            binder.assigned(&target, assignments)
        })?;
        let (plan, new) =
            self.with_row(self.run_steps(target.plan, steps)?, &target.table, &values);
        self.show_in_place_of(&target.row, &new);
        let rows = self.returning(plan, returning.as_deref())?;
        let update = Update::new(target.table, target.row, new);
        Ok((Operator::Update(update), rows))
    }

    fn delete(&mut self, delete: &'a ast::Delete) -> Result<(Operator, Bound)> {
        let ast::Delete {
            delete_token: _,
            optimizer_hints: _,
            tables,
            from: FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from),
            on_cluster,
            using,
            selection,
            returning,
            output,
            order_by,
            limit,
            settings,
        } = delete;
        refuse([
            (on_cluster.is_some(), "ON CLUSTER"),
            (output.is_some(), "OUTPUT"),
            (!order_by.is_empty(), "ORDER BY in DELETE"),
            (limit.is_some(), "LIMIT in DELETE"),
            (settings.is_some(), "SETTINGS"),
        ])?;
        let ([table], []) = (&from[..], &tables[..]) else {
            return Err(Error::unsupported("DELETE from several tables"));
        };
        let others = using.as_deref().unwrap_or_default();
        let target = self.chosen_rows(table, others, selection.as_ref())?;
        let rows = self.returning(target.plan, returning.as_deref())?;
        let delete = Delete::new(target.table, target.row, ColumnList::empty());
        Ok((Operator::Delete(delete), rows))
    }

    /// The rows of `table` that pass `selection`, each once, with one of its partners in `others`.
    fn chosen_rows(
        &mut self,
        table: &'a ast::TableWithJoins,
        others: &'a [ast::TableWithJoins],
        selection: Option<&'a ast::Expr>,
    ) -> Result<Target> {
        if !table.joins.is_empty() {
            let error = Error::unsupported("a join as the table to change");
            return Err(error.with_help("name the others after FROM or USING"));
        }
        let mut target = self.target(&table.relation)?;
        let identity = (!others.is_empty()).then(|| self.identify(&mut target));
        if !others.is_empty() {
            let start = self.level().scope.end();
            let others = self.seeing(start, |binder| binder.tables(others))?.plan;
            target.plan = self.join_in_from(JoinKind::Inner, target.plan, others, Vec::new())?;
        }
        let conditions = self.conditions(selection, Clause::Where)?;
        target.plan = self.filter(target.plan, conditions)?;
        if let Some(identity) = identity {
            let (number, any_order) = (WindowFunction::RowNumber, SortOrder::empty());
            target.plan = self.first_ranks(target.plan, number, identity, any_order, 1);
        }
        Ok(target)
    }

    fn target(&mut self, factor: &'a ast::TableFactor) -> Result<Target> {
        self.level().scope.has_wildcard = true;
        // A `WITH` query of the same name does not hide it.
        let ctes = std::mem::take(&mut self.ctes);
        let rows = self.table_factor(factor);
        self.ctes = ctes;
        let (plan, scope) = (rows?.plan, &self.level().scope);
        let row = scope.fields.iter().filter_map(|own| own.expr.as_column());
        match scope.ranges.first().and_then(|range| range.table.clone()) {
            Some(table) => Ok(Target {
                table,
                plan,
                row: row.collect(),
            }),
            None => Err(no_table(excerpt(factor))),
        }
    }

    /// Columns that tell the table's rows apart and are never NULL: a key, or else a new number.
    fn identify(&self, target: &mut Target) -> ColumnSet {
        let (table, row) = (&target.table, &target.row);
        let is_required = |key: &&Vec<usize>| key.iter().all(|&at| !table.columns()[at].nullable);
        let mut keys = table.keys().iter().filter(|key| !key.is_empty());
        if let Some(key) = keys.find(is_required) {
            return key.iter().map(|&at| row[at]).collect();
        }
        let number = self.columns.fresh("row_number", DataType::BigInt);
        let call = WindowCall::new(WindowFunction::RowNumber, [], DataType::BigInt);
        let window = Window::new(
            ColumnSet::new(),
            SortOrder::empty(),
            [(number, call)].into(),
        );
        target.plan = self.cx.add(window, [target.plan]);
        ColumnSet::single(number)
    }

    /// `plan` with columns for `values`, which are a row of `table`.
    fn with_row(&self, plan: Plan, table: &Table, values: &[Expr]) -> (Plan, ColumnList) {
        let mut extension = Extension::new(self.outputs(plan));
        let named = table.columns().iter().zip(values);
        let row = named.map(|(column, value)| extension.column(self.columns, &column.name, value));
        let row = row.collect();
        (self.extend(plan, extension.computed()), row)
    }

    /// Makes the names of the columns `old` stand for `new`.
    fn show_in_place_of(&mut self, old: &[ColumnId], new: &[ColumnId]) {
        let (columns, pairs) = (self.columns, old.iter().zip(new));
        let new_ids: FxHashMap<_, _> = pairs.map(|(&old, &new)| (old, new)).collect();
        let replacement = |id| Some(columns.expr(*new_ids.get(&id)?));
        self.level().scope.substitute(Mark::default(), replacement);
    }

    /// Without `RETURNING`, each changed row gives a row of no columns.
    fn returning(&mut self, plan: Plan, written: Option<&'a [SelectItem]>) -> Result<Bound> {
        let items = self.items(written.unwrap_or_default())?;
        let (exprs, steps) = self.in_clause(Clause::Write, |binder| {
            let exprs = items.iter().map(|item| binder.item(item));
            exprs.collect::<Result<Vec<_>>>()
        })?;
        let plan = self.run_steps(plan, steps)?;
        let mut extension = Extension::new(self.outputs(plan));
        let columns = items.into_iter().zip(&exprs).map(|(item, expr)| {
            let id = extension.column(self.columns, item.name.trim_matches('?'), expr);
            (id, item.name)
        });
        Ok(Bound {
            columns: columns.collect(),
            plan: self.extend(plan, extension.computed()),
            order: SortOrder::empty(),
        })
    }
}

fn no_table(what: impl std::fmt::Display) -> Error {
    Error::new(format!("only a table can be changed, and {what} is none"))
}
