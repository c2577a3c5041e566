//! The binder: resolves names, checks types and builds a logical plan.
//!
//! Each `SELECT` is a [`Level`]. Binding an expression gives a scalar [`Expr`] at once, in which an
//! aggregate, a window call or a subquery is only a column. What computes that column waits in the
//! level until the clause's plan is built.
//!
//! sqlparser's structs are taken apart without `..`, so that a new field cannot pass unnoticed.

mod array;
mod call;
mod cast;
mod compare;
mod conditional;
mod expr;
mod from;
mod grouping;
mod join;
mod limit;
mod literal;
mod named;
mod operator;
mod order;
mod parameters;
mod patterns;
mod query;
mod recursion;
mod scope;
mod select;
mod select_list;
mod set_operation;
mod special_call;
mod steps;
mod subquery;
mod system;
mod table_function;
mod unsupported;
mod whole_row;
mod window;
mod with;
mod within_group;
mod write;

use std::sync::Arc;

use planner_runtime::{Cx, Plan};
use rules::algebra::{OutputColumns, SortOrder};
use rules::catalog::Catalog;
use rules::scalar::{DataType, Expr};
use rules::{ColumnId, ColumnSet, Columns, Query};
use sqlparser::ast::Statement;
use sqlparser::tokenizer::Span;

use crate::error::{Error, Result, excerpt, state};
use crate::syntax::Source;
pub(crate) use parameters::Parameters;

/// The most queries that may be inside each other, counting those of views and `WITH`.
const MAX_QUERY_DEPTH: usize = 500;
/// The most expressions that views and `WITH` queries may expand to. A table counts as many.
const MAX_EXPANSION: usize = 500_000;

/// How often a statement is bound to find the types of its parameters.
const TYPING_ROUNDS: usize = 3;

/// The logical plan of one query, whose nodes and columns live in `cx`. That must come from
/// [`rules::new_cx`]. It refuses a statement that writes.
pub fn bind(cx: &Cx, catalog: &dyn Catalog, sql: &str) -> Result<Query, Error> {
    bind_with(cx, catalog, sql, Parameters::default(), false)
}

/// Like [`bind`], but also for `INSERT`, `UPDATE`, `DELETE` and `MERGE`. Their results have a row for
/// each row that is changed, with the columns of `RETURNING`.
///
/// `parameter_types` are those of `$1`, `$2` and so on. One that is missing or `Null` is inferred.
pub fn bind_statement(
    cx: &Cx,
    catalog: &dyn Catalog,
    sql: &str,
    parameter_types: &[DataType],
) -> Result<Query, Error> {
    let parameters = Parameters {
        types: parameter_types.to_vec(),
        values: None,
    };
    bind_with(cx, catalog, sql, parameters, true)
}

pub(crate) fn bind_with(
    cx: &Cx,
    catalog: &dyn Catalog,
    sql: &str,
    mut parameters: Parameters<'_>,
    may_write: bool,
) -> Result<Query> {
    Source::read(sql, |source| {
        let statement = only_statement(source, may_write)?;
        let bind_in = |cx: &Cx, parameters: &Parameters<'_>| {
            let mut totals = Totals::default();
            let mut binder = Binder::new(cx, catalog, source, None, &mut totals);
            binder.parameters = Some(parameters);
            let bound = match &statement {
                Statement::Query(query) if !may_write => binder.query(query)?,
                statement => binder.statement(statement)?,
            };
            totals.unsupported.check(cx, &bound)?;
            Ok::<_, Error>(bound)
        };
        let count = source.last_parameter().max(parameters.types.len());
        parameters.types.resize(count, DataType::Null);
        for rounds_left in (0..TYPING_ROUNDS).rev() {
            if !parameters.are_typed() {
                let trial = rules::new_cx();
                let plan = bind_in(&trial, &parameters)?.plan;
                parameters.infer(&trial, plan, rounds_left == 0);
            }
        }
        let bound = bind_in(cx, &parameters)?;
        let query = Query::new(bound.plan, bound.columns, bound.order);
        Ok(query.with_parameters(parameters.types).bound_to(cx))
    })
}

/// The query of a view.
fn bind_text(
    cx: &Cx,
    catalog: &dyn Catalog,
    sql: &str,
    schema: Option<&str>,
    totals: &mut Totals,
) -> Result<Bound> {
    Source::read(sql, |source| match only_statement(source, false)? {
        Statement::Query(query) => Binder::new(cx, catalog, source, schema, totals).query(&query),
        other => Err(no_query(&other)),
    })
}

fn no_query(statement: &Statement) -> Error {
    let statement = excerpt(statement);
    Error::new(format!("only queries are supported, not {statement}"))
        .with_state(state::UNSUPPORTED)
}

fn only_statement(source: &mut Source, may_write: bool) -> Result<Statement> {
    let statement = match source.statement()? {
        Some((statement, _)) if may_write || matches!(statement, Statement::Query(_)) => statement,
        Some((other, start)) => return Err(no_query(&other).at(start)),
        None => return Err(Error::new("the SQL is empty")),
    };
    match source.statement()? {
        Some((_, start)) => Err(Error::new("expected one query, found a second statement")
            .with_state(state::SYNTAX)
            .at(start)),
        None => Ok(statement),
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
    ctes: Vec<with::Cte<'a>>,
    expr_depth: usize,
    /// A view and a default have none.
    parameters: Option<&'a Parameters<'a>>,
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
    /// The name by which its `FROM` reads a recursive query that it is a part of.
    self_reference: Option<crate::name::Name>,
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
    Write,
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
            Self::Write => "SET, WHEN or RETURNING",
        };
        Error::new(format!("{what} is not allowed in {place}"))
    }
}

impl<'a> Binder<'a> {
    fn new(
        cx: &'a Cx,
        catalog: &'a dyn Catalog,
        source: &'a Source,
        schema: Option<&'a str>,
        totals: &'a mut Totals,
    ) -> Self {
        Self {
            cx,
            columns: rules::columns(cx),
            catalog,
            source,
            schema,
            levels: Vec::new(),
            ctes: Vec::new(),
            expr_depth: 0,
            parameters: None,
            totals,
        }
    }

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
                Error::new("the query is too large once its views and WITH queries are expanded")
                    .with_state(state::TOO_COMPLEX);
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
