//! The statement for a plan that runs on a server, and its rows.

use std::any::Any;
use std::cell::RefCell;

use planner_runtime::{Cx, Node, Plan};
use ruleplan_engine::{Error, Execution, Layout, Rows, ScanRequest, Stream};
use ruleplan_sql::generate::{Dialect, Postgres, SqlWriter, Statement, Unsupported, Written};
use rules::algebra::{Aggregate, Filter, Project, Scan, ScanColumn, SortOrder};
use rules::catalog::Table;
use rules::scalar::{AggregateFunction, Expr, ExprKind, Value, Volatility};
use rules::{ColumnId, ColumnSet, Query};

use crate::convention::{FromPostgres, PostgresSort};
use crate::dialect::ServerDialect;
use crate::exact::{can_fail, is_there};
use crate::server::Server;
use crate::transaction::Transaction;
use crate::types::ResultColumn;
use crate::{PostgresSource, Result};

fn with_writer<T>(cx: &Cx, server: &Server, write: impl FnOnce(SqlWriter<'_>) -> T) -> T {
    let name = |table: &Table| {
        let unknown = || Unsupported::new(format_args!("the table {table}"), Postgres.name());
        Ok(server.definition(table).ok_or_else(unknown)?.sql.clone())
    };
    let dialect = ServerDialect::new(server);
    write(
        SqlWriter::new(cx, &dialect)
            .with_table_names(&name)
            .guarding_errors(),
    )
}

fn write(
    cx: &Cx,
    server: &Server,
    plan: Plan,
    conditions: &[Expr],
    known: &dyn Fn(&Expr) -> Option<Written>,
) -> Written<Statement> {
    let order = cx.get::<PostgresSort>(plan).map(|sort| sort.order.clone());
    with_writer(cx, server, |writer| {
        writer
            .with_known_values(known)
            .rows(plan, conditions, &order.unwrap_or_default())
    })
}

/// The text for a plan's description, where an outer row's column is like `:name`.
pub(crate) fn shown(cx: &Cx, server: &Server, plan: Plan) -> Written {
    let outer = |expr: &Expr| {
        Some(Ok(format!(
            ":{}",
            rules::columns(cx).name(expr.as_column()?).escape_debug()
        )))
    };
    Ok(write(cx, server, plan, &[], &outer)?.sql)
}

pub(crate) fn convert<'a>(
    execution: &Execution<'a>,
    converter: Node<'a, FromPostgres>,
) -> Result<Stream<'a>> {
    run(execution, converter.input(0), &[])
}

/// Those rows of a plan that pass `conditions`, from the execution's snapshot.
pub(crate) fn run<'a>(
    execution: &Execution<'a>,
    plan: Plan,
    conditions: &[Expr],
) -> Result<Stream<'a>> {
    let (cx, transaction) = (execution.cx(), transaction_below(execution, plan)?);
    let failure = RefCell::new(None);
    let value = |expr: &Expr| -> Result<Value> {
        let value = execution.bind(expr, &Layout::default())?.eval_constant()?;
        match is_there(&value) {
            true => Ok(value),
            false => Err(transaction
                .server
                .fault(format_args!("it has no value like {:?}", value.to_string()))),
        }
    };
    let known = |expr: &Expr| {
        let value = value(expr).unwrap_or_else(|error| {
            failure.borrow_mut().get_or_insert(error);
            Value::Null
        });
        let (own, sql) = (expr.data_type(), Postgres.literal(&value, expr.data_type()));
        Some(sql.and_then(|sql| {
            if own.is_text() {
                Postgres.typed(&sql, own)
            } else {
                Ok(sql)
            }
        }))
    };
    let statement =
        write(cx, &transaction.server, plan, conditions, &known).map_err(Error::source_fault)?;
    let layout: Layout = statement.columns.iter().copied().collect();
    if let Some(error) = failure.take() {
        // As with any operator, that is no error unless a row is asked for.
        return Ok(Stream::new(layout, std::iter::once(Err(error))));
    }
    let (columns, computed) = (rules::columns(cx), results_of_arithmetic(cx, plan));
    let column = |&id: &ColumnId| {
        let qualifier = columns.qualifier(id).map(|table| format!("{table}."));
        ResultColumn {
            name: format!("{}{}", qualifier.unwrap_or_default(), columns.name(id)),
            data_type: columns.data_type(id),
            is_computed: computed.contains(id),
        }
    };
    let columns = statement.columns.iter().map(column).collect();
    Ok(Stream::new(
        layout,
        transaction.stream(statement.sql, columns),
    ))
}

/// The columns that may have more digits than any stored value. The others only pick among values.
fn results_of_arithmetic(cx: &Cx, plan: Plan) -> ColumnSet {
    fn computes(expr: &Expr, known: &ColumnSet) -> bool {
        matches!(expr.kind(), ExprKind::Arithmetic(_))
            || expr.columns().intersects(known)
            || expr.inputs().iter().any(|input| computes(input, known))
    }
    let mut known = ColumnSet::new();
    for node in cx.post_order(plan) {
        let items = node
            .get::<Project>()
            .into_iter()
            .flat_map(|own| &own.fields().items);
        let items = items
            .filter(|(_, expr)| computes(expr, &known))
            .map(|(id, _)| *id);
        let calls = node
            .get::<Aggregate>()
            .into_iter()
            .flat_map(|own| &own.fields().calls);
        let calls = calls.filter(|(_, call)| {
            matches!(
                call.function,
                AggregateFunction::Sum | AggregateFunction::Avg
            ) || call.args.iter().any(|arg| computes(arg, &known))
        });
        let own: ColumnSet = items.chain(calls.map(|(id, _)| *id)).collect();
        known.union_with(&own);
    }
    known
}

fn transaction_below(execution: &Execution<'_>, plan: Plan) -> Result<Transaction> {
    let cx = execution.cx();
    let mut firsts = std::iter::successors(Some(plan), |plan| {
        cx.original(*plan).inputs().first().copied()
    });
    let malformed = || Error::Unsupported("FromPostgres, without a table of a server");
    let scan = firsts
        .find_map(|plan| cx.original(plan).get::<Scan>())
        .ok_or_else(malformed)?;
    let source = execution.source(&scan.table)?;
    let source: &dyn Any = &*source;
    Ok(source
        .downcast_ref::<PostgresSource>()
        .ok_or_else(malformed)?
        .transaction())
}

/// The rows for a scan outside the convention, with as much of its filter as the server can test.
pub(crate) fn read(transaction: &Transaction, request: &ScanRequest) -> Result<Rows<'static>> {
    let (cx, table, server) = (rules::new_cx(), &request.table, &transaction.server);
    let known = rules::columns(&cx);
    let ids: Vec<_> = table
        .columns()
        .iter()
        .map(|own| known.fresh(own.name.clone(), own.data_type))
        .collect();
    let (all, by_position): (ColumnSet, _) = (ids.iter().copied().collect(), |at: usize| {
        ids.get(at).copied()
    });
    let filter = request
        .filter
        .substitute(&mut |at| Some(known.expr(by_position(at.index())?)));
    let filter = filter.filter(|own| {
        server.is_exact(own, &all) && !can_fail(own) && own.volatility() == Volatility::Immutable
    });
    let columns = ids
        .iter()
        .enumerate()
        .map(|(position, &id)| ScanColumn { id, position });
    let scan = cx.add(Scan::new(table.clone(), columns.collect()), []);
    let wanted = request.columns.iter().map(|&at| (ids[at], "".into()));
    let query = Query::new(
        cx.add(Filter::new(filter), [scan]),
        wanted.collect(),
        SortOrder::empty(),
    );
    let statement =
        with_writer(&cx, server, |writer| writer.query(&query)).map_err(Error::source_fault)?;
    let columns = request.columns.iter().map(|&at| ResultColumn {
        name: format!("{}.{}", table.name(), table.columns()[at].name),
        data_type: table.columns()[at].data_type,
        is_computed: false,
    });
    Ok(transaction.stream(statement.sql, columns.collect()))
}
