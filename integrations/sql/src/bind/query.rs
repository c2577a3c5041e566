//! Whole queries, and `VALUES`.

use std::sync::Arc;

use planner_runtime::Plan;
use rules::algebra::{Project, SortOrder, Union, Values};
use rules::catalog::TableColumn;
use rules::scalar::{Expr, check};
use rules::{ColumnId, List};
use sqlparser::ast::{self, SetExpr};

use super::order::Tail;
use super::{Binder, Bound, Clause, MAX_QUERY_DEPTH};
use crate::error::{Error, Result, refuse, state};
use crate::syntax::{place_of, place_of_query};

impl<'a> Binder<'a> {
    pub(super) fn query(&mut self, query: &'a ast::Query) -> Result<Bound> {
        self.totals.query_depth += 1;
        let bound = if self.totals.query_depth > MAX_QUERY_DEPTH {
            Err(Error::new(format!(
                "queries, views and WITH queries are nested more than {MAX_QUERY_DEPTH} deep"
            ))
            .with_state(state::TOO_COMPLEX))
        } else {
            self.cx.descend(|| self.query_parts(query))
        };
        self.totals.query_depth -= 1;
        bound.map_err(|error| error.at(place_of_query(query)))
    }

    fn query_parts(&mut self, query: &'a ast::Query) -> Result<Bound> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        refuse([
            (!locks.is_empty(), "locking rows with FOR"),
            (for_clause.is_some(), "FOR XML, FOR JSON or FOR BROWSE"),
            (settings.is_some(), "SETTINGS"),
            (format_clause.is_some(), "FORMAT"),
            (!pipe_operators.is_empty(), "the pipe operator"),
        ])?;
        self.with(with.as_ref(), |binder| {
            let tail = binder.tail(order_by.as_ref(), limit_clause.as_ref(), fetch.as_ref())?;
            match &**body {
                SetExpr::Select(select) => binder.select(select, &tail),
                body if tail.is_empty() => binder.body(body),
                body => {
                    let input = binder.body(body)?;
                    binder.select_all(input, &tail)
                }
            }
        })
    }

    pub(super) fn body(&mut self, body: &'a SetExpr) -> Result<Bound> {
        match body {
            SetExpr::Select(select) => self.select(select, &Tail::default()),
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation { .. } => self.set_operations(body),
            SetExpr::Values(values) => {
                self.in_level(Clause::Values, |binder| binder.values(values, &[]))
            }
            SetExpr::Table(_) => {
                Err(Error::unsupported("TABLE as a query").with_help("write SELECT * FROM"))
            }
            SetExpr::Insert(statement)
            | SetExpr::Update(statement)
            | SetExpr::Delete(statement)
            | SetExpr::Merge(statement) => Err(super::no_query(statement)),
        }
    }

    /// One row without columns.
    pub(super) fn unit(&self) -> Plan {
        self.cx
            .add(Values::new(List::empty(), [List::empty()].into()), [])
    }

    /// Each value is converted for its column of `targets`, unless there are none.
    pub(super) fn values(
        &mut self,
        values: &'a ast::Values,
        targets: &[&TableColumn],
    ) -> Result<Bound> {
        let ast::Values {
            explicit_row: _,
            value_keyword: _,
            rows: written,
        } = values;
        let width = written.first().map_or(0, |row| row.content.len());
        let mut rows = Vec::with_capacity(written.len());
        for row in written {
            if row.content.len() != width {
                let message = format!(
                    "this row of VALUES has {} columns, and the first has {width}",
                    row.content.len()
                );
                return Err(Error::new(message).at(row.opening_token.0.span));
            }
            rows.push(self.in_clause(Clause::Values, |binder| match targets {
                [] => binder.exprs(&row.content),
                _ => {
                    let cells = targets.iter().zip(&row.content);
                    cells
                        .map(|(column, cell)| binder.value_for(column, cell))
                        .collect()
                }
            })?);
        }
        let mut columns: Vec<(ColumnId, Arc<str>)> = Vec::new();
        for position in 0..width {
            let cells: Vec<Expr> = rows.iter().map(|(row, _)| row[position].clone()).collect();
            let data_type = check::common_type(&cells)?;
            for (((row, _), cell), written) in rows.iter_mut().zip(cells).zip(written) {
                let converted = check::coerce(cell, data_type);
                row[position] = converted
                    .map_err(|error| Error::from(error).at(place_of(&written.content[position])))?;
            }
            let name: Arc<str> = format!("column{}", position + 1).into();
            columns.push((self.columns.fresh(name.clone(), data_type), name));
        }

        let ids: List<ColumnId> = columns.iter().map(|(id, _)| *id).collect();
        let mut branches = Vec::new();
        let mut constants = Vec::new();
        let constant_rows =
            |rows: Vec<_>| (!rows.is_empty()).then(|| Values::new(ids.clone(), rows.into()));
        for (row, steps) in rows {
            let constant = |cell: &Expr| cell.is_constant().then(|| cell.eval_constant().ok())?;
            if let Some(row) = row.iter().map(constant).collect::<Option<List<_>>>() {
                constants.push(row);
                continue;
            }
            branches.extend(
                constant_rows(std::mem::take(&mut constants)).map(|rows| self.cx.add(rows, [])),
            );
            let input = self.run_steps(self.unit(), steps)?;
            branches.push(self.cx.add(
                Project::new(ids.iter().copied().zip(row).collect()),
                [input],
            ));
        }
        branches.extend(constant_rows(constants).map(|rows| self.cx.add(rows, [])));
        let plan = match branches[..] {
            [only] => only,
            _ => self.cx.add(Union::new(true, ids), branches),
        };
        Ok(Bound {
            plan,
            columns,
            order: SortOrder::empty(),
        })
    }
}
