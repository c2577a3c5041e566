//! SQL from plans, in a [`Dialect`].
//!
//! ```
//! use ruleplan_sql::generate::{Postgres, SqlWriter};
//!
//! let schema = ruleplan_sql::read_schema("CREATE TABLE users (id INT, age INT)")?;
//! let cx = rules::new_cx();
//! let query = ruleplan_sql::bind(&cx, &schema, "SELECT id FROM users WHERE age > 30")?;
//! let statement = SqlWriter::new(&cx, &Postgres).query(&query)?;
//! assert_eq!(statement.sql, r#"SELECT t1."id" AS "id" FROM "users" AS t1 WHERE (t1."age" > 30)"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compound;
mod dialect;
mod duckdb;
mod grouping;
mod joins;
mod leaves;
mod operators;
mod postgres;
mod scope;
mod select;
mod sqlite;

use std::fmt::Display;

use planner_runtime::{Cx, Metadata, Plan};
use rules::algebra::{OutputColumns, SortKey};
use rules::catalog::Table;
use rules::physical::{Exchange, RowSort};
use rules::scalar::{Expr, Value};
use rules::{ColumnId, ColumnSet, Query};

pub use dialect::{Dialect, Feature};
pub use duckdb::DuckDb;
pub use postgres::Postgres;
pub use scope::Scope;
use select::{Columns, State};
pub use sqlite::Sqlite;

/// A part of a plan that a dialect cannot express.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} cannot be written as SQL for {dialect}")]
pub struct Unsupported {
    what: String,
    dialect: String,
}

impl Unsupported {
    /// `what` is a noun phrase, such as "the function lpad".
    pub fn new(what: impl Display, dialect: &str) -> Self {
        Self {
            what: what.to_string(),
            dialect: dialect.to_owned(),
        }
    }
}

/// A piece of SQL, or why there is none.
pub type Written<T = String> = Result<T, Unsupported>;

/// A `SELECT`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statement {
    /// Its text.
    pub sql: String,
    /// The plan's columns, in the order of the result's. If there are none, it has a filler.
    pub columns: Vec<ColumnId>,
    /// The values of its placeholders, if they [are bound](SqlWriter::binding_values).
    pub values: Vec<Value>,
}

/// A plan of standard operators with the same rows, by which an operator of your own is written as
/// SQL. A physical subclass of a standard operator needs none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StandardForm;

impl Metadata for StandardForm {
    type Answer = Option<Plan>;
    const SCOPE: planner_runtime::Scope = planner_runtime::Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Option<Plan> {
        let node = cx.original(plan);
        let only_moves_rows = node.get::<RowSort>().is_some() || node.get::<Exchange>().is_some();
        only_moves_rows.then(|| node.inputs()[0])
    }
}

type TableNames<'a> = &'a dyn Fn(&Table) -> Written;
type KnownValues<'a> = &'a dyn Fn(&Expr) -> Option<Written>;

/// Writes logical or physical plans as SQL. Names are always quoted, and values escaped or bound.
#[derive(Clone, Copy)]
#[must_use]
pub struct SqlWriter<'a> {
    cx: &'a Cx,
    dialect: &'a dyn Dialect,
    tables: Option<TableNames<'a>>,
    known: Option<KnownValues<'a>>,
    is_indented: bool,
    binds_values: bool,
    guards_errors: bool,
}

impl<'a> SqlWriter<'a> {
    /// A writer of one line for each statement.
    pub fn new(cx: &'a Cx, dialect: &'a dyn Dialect) -> Self {
        Self {
            cx,
            dialect,
            tables: None,
            known: None,
            is_indented: false,
            binds_values: false,
            guards_errors: false,
        }
    }

    /// Puts each clause on a line of its own.
    pub fn indented(mut self) -> Self {
        self.is_indented = true;
        self
    }

    /// Writes placeholders for literals, numbered from one, and returns their [values](Statement::values).
    /// The plan's own parameters then need [known values](Self::with_known_values).
    pub fn binding_values(mut self) -> Self {
        self.binds_values = true;
        self
    }

    /// Keeps the engine from evaluating what can fail on rows that an earlier condition rejects. That
    /// leaves its planner less freedom.
    pub fn guarding_errors(mut self) -> Self {
        self.guards_errors = true;
        self
    }

    /// Sets the SQL for each table's name. By default that is its schema and its name, cut at the dots.
    pub fn with_table_names(mut self, name: TableNames<'a>) -> Self {
        self.tables = Some(name);
        self
    }

    /// Sets the SQL for what is fixed before a statement runs. It is asked about each outer reference,
    /// and each stable expression that reads no column, such as a parameter.
    pub fn with_known_values(mut self, value: KnownValues<'a>) -> Self {
        self.known = Some(value);
        self
    }

    /// The statement that gives the query's rows, with its columns' names and in its order.
    pub fn query(&self, query: &Query) -> Written<Statement> {
        let columns = query.columns.iter().map(|(id, name)| (*id, Some(&**name)));
        self.statement(query.plan, &[], &query.order, columns.collect())
    }

    /// The statement that gives those rows of `plan` that pass `conditions`, in `order`.
    pub fn rows(&self, plan: Plan, conditions: &[Expr], order: &[SortKey]) -> Written<Statement> {
        let columns = self.cx.ask(plan, OutputColumns);
        let columns = columns.iter().map(|id| (id, None));
        self.statement(plan, conditions, order, columns.collect())
    }

    fn statement(
        &self,
        plan: Plan,
        conditions: &[Expr],
        order: &[SortKey],
        columns: Vec<(ColumnId, Option<&str>)>,
    ) -> Written<Statement> {
        let (state, nothing) = (State::new(*self, plan), Columns::new());
        let top = Scope::top(&state, &nothing);
        let shown = columns.iter().map(|(id, _)| *id);
        let needed: ColumnSet = shown.chain(order.iter().map(|key| key.column)).collect();
        let select = top.ordered_by(top.filter(plan, conditions, &needed)?, order)?;
        let item = |(id, name): &(ColumnId, Option<&str>)| {
            let sql = top.with(&select.columns).column(*id)?;
            match name {
                // No engine takes an empty name.
                None | Some("") => Ok(sql),
                Some(name) => Ok(format!("{sql} AS {}", top.identifier(name)?)),
            }
        };
        let items = columns.iter().map(item).collect::<Written<Vec<_>>>()?;
        let (sql, values) = state.finish(&select.text(&items));
        Ok(Statement {
            sql,
            columns: columns.into_iter().map(|(id, _)| id).collect(),
            values,
        })
    }
}
