//! PostgreSQL's SQL for one database, whose columns and collation are known.

use std::cell::RefCell;
use std::collections::HashMap;

use ruleplan_sql::generate::{Dialect, Postgres, Scope, Written};
use rules::catalog::Table;
use rules::scalar::{CompareOp, DataType, Expr, ExprKind};

use crate::server::Server;
use crate::types::Reading;

/// For one statement.
pub(crate) struct ServerDialect<'a> {
    server: &'a Server,
    /// For the SQL that reads a converted string, the column itself and its type.
    converted: RefCell<HashMap<String, (String, &'static str)>>,
}

impl<'a> ServerDialect<'a> {
    pub fn new(server: &'a Server) -> Self {
        Self {
            server,
            converted: RefCell::default(),
        }
    }

    /// A condition that an index on a converted column can serve. It is true wherever the column, as it
    /// is read, equals one of the values.
    fn search(&self, column: &Expr, values: &[Expr], scope: &Scope<'_>) -> Written<Option<String>> {
        if column.as_column().is_none() || values.iter().any(|value| !value.columns().is_empty()) {
            return Ok(None);
        }
        let Some((name, own_type)) = self.converted.borrow().get(&scope.sql(column)?).cloned()
        else {
            return Ok(None);
        };
        let values = values
            .iter()
            .map(|value| Ok(format!("CAST({} AS {own_type})", scope.sql(value)?)));
        Ok(Some(format!(
            "{name} IN ({})",
            values.collect::<Written<Vec<_>>>()?.join(", ")
        )))
    }
}

impl Dialect for ServerDialect<'_> {
    fn name(&self) -> &str {
        Postgres.name()
    }

    /// Every string gets the default collation, under which only the same bytes are equal.
    fn stored_column(&self, name: String, table: &Table, position: usize) -> String {
        let stored = self
            .server
            .definition(table)
            .and_then(|own| own.columns.get(position).copied());
        let (Some(stored), Some(column)) = (stored, table.columns().get(position)) else {
            return name;
        };
        let mut sql = match stored.reading {
            Reading::AsItIs => name.clone(),
            Reading::Unpadded => format!("CAST({name} AS TEXT)"),
            Reading::Widened => format!("CAST(CAST({name} AS TEXT) AS {})", column.data_type),
            Reading::Printed => format!("(CASE num_nulls({name}) WHEN 0 THEN concat({name}) END)"),
        };
        if stored.has_own_collation {
            sql = format!("({sql} COLLATE \"default\")");
        }
        if sql != name && column.data_type.is_text() && stored.reading != Reading::Printed {
            let own_type = if stored.reading == Reading::Unpadded {
                "BPCHAR"
            } else {
                "TEXT"
            };
            self.converted
                .borrow_mut()
                .insert(sql.clone(), (name, own_type));
        }
        sql
    }

    /// To name a collation would keep the server from its indexes.
    fn ordered(&self, sql: String, data_type: DataType) -> String {
        match self.server.strings().sort_by_bytes {
            true => sql,
            false => Postgres.ordered(sql, data_type),
        }
    }

    fn expr(&self, expr: &Expr, scope: &Scope<'_>) -> Written {
        let search = match (expr.kind(), expr.inputs()) {
            (ExprKind::Compare(CompareOp::Eq) | ExprKind::InList, [column, values @ ..])
                if !values.is_empty() =>
            {
                self.search(column, values, scope)?
            }
            _ => None,
        };
        let exact = scope.standard(expr)?;
        Ok(search.map_or_else(|| exact.clone(), |search| format!("({search} AND {exact})")))
    }
}
