//! The binder: resolves names, checks types and builds a logical plan.
//!
//! Each `SELECT` is a [`Level`]. Binding an expression gives a scalar [`Expr`] at once, in which an
//! aggregate, a window call or a subquery is only a column. What computes that column waits in the
//! level until the clause's plan is built.
//!
//! sqlparser's structs are taken apart without `..`, so that a new field cannot pass unnoticed.

mod array;
mod call;
mod compare;
mod custom;
mod expr;
mod from;
mod grouping;
mod join;
mod literal;
mod named;
mod operator;
mod order;

mod query;
mod scope;
mod select;
mod set_operation;
mod steps;
mod subquery;
mod unsupported;
mod window;

use std::sync::Arc;

use planner_runtime::{Cx, Plan};
use rules::algebra::{OutputColumns, SortOrder};
use rules::catalog::Catalog;
use rules::scalar::Expr;
use rules::{ColumnId, ColumnSet, Columns, Query};
use sqlparser::ast::{self, Statement};
use sqlparser::tokenizer::Span;

use crate::error::{Error, Result, excerpt};
use crate::syntax::Source;

/// The most queries that may be inside each other, counting those of views and `WITH`.
const MAX_QUERY_DEPTH: usize = 500;
/// The most expressions that views and `WITH` queries may expand to. A table counts as many.
const MAX_EXPANSION: usize = 500_000;

/// The logical plan of one query, whose nodes and columns live in `cx`. That must come from
/// [`rules::new_cx`].
pub fn bind(cx: &Cx, catalog: &dyn Catalog, sql: &str) -> Result<Query, Error> {
    let mut totals = Totals::default();
    let bound = bind_text(cx, catalog, sql, None, &mut totals)?;
    totals.unsupported.check(cx, &bound)?;
    Ok(Query::new(bound.plan, bound.columns, bound.order).built_in(cx))
}

fn bind_text(
    cx: &Cx,
    catalog: &dyn Catalog,
    sql: &str,
    schema: Option<&str>,
    totals: &mut Totals,
) -> Result<Bound> {
    Source::read(sql, |source| {
        let query = only_query(source)?;
        let mut binder = Binder {
            cx,
            columns: rules::columns(cx),
            catalog,
            source,
            schema,
            levels: Vec::new(),
            ctes: Vec::new(),
            expr_depth: 0,
            totals,
        };
        binder.query(&query)
    })
}

fn only_query(source: &mut Source) -> Result<Box<ast::Query>> {
    let query = match source.statement()? {
        Some((Statement::Query(query), _)) => query,
        Some((other, start)) => {
            let message = format!("only queries are supported, not {}", excerpt(&other));
            return Err(Error::new(message).at(start));
        }
        None => return Err(Error::new("the SQL is empty")),
    };
    match source.statement()? {
        Some((_, start)) => {
            Err(Error::new("expected one query, found a second statement").at(start))
        }
        None => Ok(query),
    }
}

struct Binder<'a> {
    cx: &'a Cx,
    columns: &'a Columns,
    catalog: &'a dyn Catalog,
    source: &'a Source,
    /// Where tables are looked for first.
    schema: Option<&'a str>,
    /// The outermost first.
    levels: Vec<Level<'a>>,
    ctes: Vec<named::Cte<'a>>,
    expr_depth: usize,
    totals: &'a mut Totals,
}

/// What is counted across a query and the views that it uses.
#[derive(Default)]
struct Totals {
    query_depth: usize,
    /// Expressions bound, with a weight for each table.
    work: usize,
    /// The part of `work` that repeats SQL which was bound before.
    repeated_work: usize,
    is_repeating: bool,
    volatile_calls: usize,
    /// The views met so far, each with whether it is being bound.
    views: Vec<(rules::catalog::View, bool)>,
    unsupported: unsupported::Unsupported,
}

/// A bound query. Its plan outputs the columns and those of the order, and may output more.
struct Bound {
    plan: Plan,
    columns: Vec<(ColumnId, Arc<str>)>,
    order: SortOrder,
}

/// The state of one `SELECT` or `VALUES`.
#[derive(Default)]
struct Level<'a> {
    scope: scope::Scope,
    clause: Clause,
    /// How often its columns have been read, which shows whose aggregate a call is.
    reads: usize,
    /// What must run before the expressions that were just bound.
    steps: Vec<steps::Step>,
    /// If any is true, an enclosing `CASE` does not evaluate the expression being bound.
    skipped_if: Vec<Expr>,
    grouping: grouping::Grouping<'a>,
    windows: window::Windows<'a>,
    /// Where a query inside has read a volatile `WITH` query from outside this level.
    volatile_cte: Option<Span>,
}

/// Where an expression is, which decides what it may contain.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Clause {
    #[default]
    From,
    Where,
    GroupBy,
    AggregateArgument,
    Having,
    WindowArgument,
    Select,
    Values,
    Constant,
}

impl Clause {
    fn is_after_grouping(self) -> bool {
        matches!(self, Self::Having | Self::WindowArgument | Self::Select)
    }

    fn forbids(self, what: &str) -> Error {
        let place = match self {
            Self::From => "FROM",
            Self::Where => "WHERE",
            Self::GroupBy => "GROUP BY",
            Self::AggregateArgument => "an aggregate's arguments",
            Self::Having => "HAVING",
            Self::WindowArgument => "another window function",
            Self::Select => "SELECT",
            Self::Values => "VALUES",
            Self::Constant => "a count of rows",
        };
        Error::new(format!("{what} is not allowed in {place}"))
    }
}

impl<'a> Binder<'a> {
    fn level(&mut self) -> &mut Level<'a> {
        self.levels
            .last_mut()
            .expect("expressions are bound inside a level")
    }

    fn in_level<T>(
        &mut self,
        clause: Clause,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.levels.push(Level {
            clause,
            ..Level::default()
        });
        let bound = bind(self);
        self.levels.pop();
        bound
    }

    /// Binds expressions that are evaluated on their own, and gives the steps that they need.
    fn in_clause<T>(
        &mut self,
        clause: Clause,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<steps::Step>)> {
        let level = self.level();
        let outer_clause = std::mem::replace(&mut level.clause, clause);
        let outer_steps = std::mem::take(&mut level.steps);
        let outer_skips = std::mem::take(&mut level.skipped_if);
        let bound = bind(self)?;
        let level = self.level();
        (level.clause, level.skipped_if) = (outer_clause, outer_skips);
        Ok((bound, std::mem::replace(&mut level.steps, outer_steps)))
    }

    fn outputs(&self, plan: Plan) -> ColumnSet {
        self.cx.ask(plan, OutputColumns)
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.totals.work += work;
        if self.totals.is_repeating {
            self.totals.repeated_work += work;
        }
        if self.totals.repeated_work > MAX_EXPANSION {
            let error =
                Error::new("the query is too large once its views and WITH queries are expanded");
            return Err(error.with_help("each use of one is a copy of it"));
        }
        Ok(())
    }

    /// Binds SQL that may have been bound before, which is how a short text gets a vast plan.
    fn repeating<T>(&mut self, is_repeat: bool, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.totals.is_repeating;
        self.totals.is_repeating |= is_repeat;
        let bound = bind(self);
        self.totals.is_repeating = outer;
        bound
    }
}
