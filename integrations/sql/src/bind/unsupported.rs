//! Columns that a query may pass along, as through `*` or a view, but not use.
//!
//! Such a column is never scanned. A NULL stands in for it, and the finished plan must not read that.

use planner_runtime::{Cx, Plan};
use rules::algebra::{Project, ReadColumns};
use rules::catalog::{Table, TableColumn};
use rules::scalar::Expr;
use rules::{ColumnId, ColumnSet};
use rustc_hash::FxHashMap;

use super::Bound;
use crate::error::{Error, Result};

/// The error for each stand-in, and for each copy of one.
#[derive(Default)]
pub(super) struct Unsupported(FxHashMap<ColumnId, Error>);

impl Unsupported {
    /// The value that stands in for the column, if it is unsupported.
    pub fn stand_in(&mut self, id: ColumnId, table: &Table, column: &TableColumn) -> Option<Expr> {
        let reason = column.unsupported.as_ref()?;
        let message = format!("the column {}.{} {reason}", table.name(), column.name);
        self.0.insert(id, Error::new(message));
        Some(Expr::null(column.data_type))
    }

    pub fn refuse(&self, columns: &ColumnSet) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let used = columns.iter().find_map(|id| self.0.get(&id));
        used.cloned().map_or(Ok(()), Err)
    }

    /// Fails if the query's result depends on a stand-in.
    pub fn check(mut self, cx: &Cx, query: &Bound) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let nodes: Vec<Plan> = cx
            .post_order(query.plan)
            .iter()
            .map(|node| node.plan())
            .collect();
        for plan in nodes {
            let Some(project) = cx.get::<Project>(plan) else {
                self.refuse(&cx.ask(plan, ReadColumns))?;
                continue;
            };
            for (id, expr) in &project.items {
                match (self.refuse(expr.columns()), expr.as_column()) {
                    (Err(error), Some(_)) => drop(self.0.insert(*id, error)),
                    (checked, _) => checked?,
                }
            }
        }
        let mut result = query.order.columns();
        result.extend(query.columns.iter().map(|(id, _)| *id));
        self.refuse(&result)
    }
}
