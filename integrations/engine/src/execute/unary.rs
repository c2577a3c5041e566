//! Filters, projections, sorts and limits.

use std::cmp::Ordering;

use planner_runtime::{Node, Operator, Plan};
use rules::algebra::{Direction, Filter, FreeColumns, Limit, Project, Projection, Scan, SortKey};
use rules::paging::{ComputedLimit, RowComputedLimit};
use rules::physical::{Exchange, RowLimit, RowSort, TableScan};
use rules::scalar::{Conjuncts, EvalError, Value};
use rules::sharing::{Share, Spool};

use super::{Execution, Executor, Layout, Row, Stream, cells, eval_all, scan};
use crate::error::Result;

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<Filter>(filter)
        .with_operator::<Project>(|execution, project| {
            projected(execution, execution.open(project.input(0))?, &project.items)
        })
        .with_operator::<Share>(|execution, share| shared(execution, share.input(0), &share.items))
        .with_operator::<Spool>(|execution, spool| shared(execution, spool.input(0), &spool.items))
        .with_operator::<RowSort>(|execution, sort| {
            sorted(execution, execution.open(sort.input(0))?, &sort.order)
        })
        .with_operator::<RowLimit>(|execution, limit| {
            Ok(limited(execution.open(limit.input(0))?, &limit))
        })
        .with_operator::<Limit>(|execution, limit| top(execution, limit.input(0), &limit))
        .with_operator::<RowComputedLimit>(|execution, limit| {
            let known = computed(execution, &limit)?;
            Ok(limited(execution.open(limit.input(0))?, &known))
        })
        .with_operator::<ComputedLimit>(|execution, limit| {
            top(execution, limit.input(0), &computed(execution, &limit)?)
        })
        // In one process, every row is already where it is needed.
        .with_operator::<Exchange>(|execution, exchange| execution.open(exchange.input(0)))
}

fn filter<'a>(execution: &Execution<'a>, filter: Node<'a, Filter>) -> Result<Stream<'a>> {
    let input = filter.input(0);
    let is_plain =
        |scan: &Node<'_, Scan>| [TableScan::class(), Scan::class()].contains(&scan.class());
    // Under an apply, the whole table is read once and kept, which beats a read for each row.
    let rows = match execution
        .cx
        .get(input)
        .filter(is_plain)
        .filter(|_| execution.outer.is_none())
    {
        Some(table) => execution.counted(
            input,
            scan::read(execution, &table, &filter.predicate, None)?,
        ),
        None => execution.open(input)?,
    };
    filtered(execution, rows, &filter.predicate)
}

pub(super) fn filtered<'a>(
    execution: &Execution<'a>,
    input: Stream<'a>,
    predicate: &Conjuncts,
) -> Result<Stream<'a>> {
    let layout = input.layout().clone();
    let predicate = execution.bind_predicate(predicate, &layout)?;
    let test = move |row: Result<Row>| -> Result<Option<Row>> {
        let row = row?;
        let passes = predicate.holds(&cells(&row))?;
        Ok(passes.then_some(row))
    };
    Ok(Stream::new(
        layout,
        input.map(test).filter_map(Result::transpose),
    ))
}

/// Rows that depend on an outer row are not kept.
fn shared<'a>(execution: &Execution<'a>, input: Plan, items: &Projection) -> Result<Stream<'a>> {
    let rows = match execution.cx.ask(input, FreeColumns).is_empty() {
        true => execution.open_invariant(input.bare()),
        false => execution.open(input)?,
    };
    projected(execution, rows, items)
}

fn projected<'a>(
    execution: &Execution<'a>,
    input: Stream<'a>,
    items: &Projection,
) -> Result<Stream<'a>> {
    let exprs = execution.bind_all(items.iter().map(|(_, expr)| expr), input.layout())?;
    let layout = items.iter().map(|(id, _)| *id).collect();
    Ok(Stream::new(
        layout,
        input.map(move |row| eval_all(&exprs, &row?)),
    ))
}

/// Compares rows by some of their positions.
pub(super) struct RowOrder(pub Vec<(usize, Direction)>);

impl RowOrder {
    pub fn new(execution: &Execution<'_>, keys: &[SortKey], layout: &Layout) -> Result<Self> {
        let bound = execution.bind_columns(keys.iter().map(|key| key.column), layout)?;
        let keys = bound.iter().zip(keys);
        Ok(Self(
            keys.filter_map(|(at, key)| Some((at.as_column()?.index(), key.direction)))
                .collect(),
        ))
    }

    pub fn compare(&self, a: &[Value], b: &[Value]) -> Ordering {
        let mut orderings = self
            .0
            .iter()
            .map(|&(at, direction)| direction.compare(&a[at], &b[at]));
        orderings
            .find(|ordering| ordering.is_ne())
            .unwrap_or(Ordering::Equal)
    }
}

pub(super) fn sorted<'a>(
    execution: &Execution<'a>,
    input: Stream<'a>,
    order: &[SortKey],
) -> Result<Stream<'a>> {
    first_in_order(execution, input, order, usize::MAX)
}

/// Sorts stably, and drops rows that cannot be among the first `wanted`.
fn first_in_order<'a>(
    execution: &Execution<'a>,
    input: Stream<'a>,
    order: &[SortKey],
    wanted: usize,
) -> Result<Stream<'a>> {
    let order = RowOrder::new(execution, order, input.layout())?;
    if order.0.is_empty() {
        return Ok(input);
    }
    Ok(execution.blocking(input.layout().clone(), move |held| {
        let mut rows: Vec<Row> = Vec::new();
        for row in input {
            let row = row?;
            held.add(&row)?;
            rows.push(row);
            if rows.len() / 2 > wanted {
                rows.sort_by(|a, b| order.compare(a, b));
                held.remove(&rows[wanted..]);
                rows.truncate(wanted);
            }
        }
        rows.sort_by(|a, b| order.compare(a, b));
        Ok(rows)
    }))
}

fn top<'a>(execution: &Execution<'a>, input: Plan, limit: &Limit) -> Result<Stream<'a>> {
    let input = execution.open(input)?;
    let first = first_in_order(execution, input, &limit.order, end_of(limit))?;
    Ok(limited(first, limit))
}

fn computed(execution: &Execution<'_>, limit: &ComputedLimit) -> Result<Limit> {
    let count = |expr| -> Result<_> {
        let value = execution
            .bind(expr, &Layout::from_iter([]))?
            .eval_constant()?;
        let count = value.as_int().map(u64::try_from).transpose();
        Ok(count.map_err(|_| EvalError::other("a count of rows must not be negative"))?)
    };
    let (offset, fetch) = (count(&limit.offset)?, count(&limit.fetch)?);
    Ok(Limit::new(limit.order.clone(), offset.unwrap_or(0), fetch))
}

fn limited<'a>(input: Stream<'a>, limit: &Limit) -> Stream<'a> {
    let (layout, offset) = (input.layout().clone(), limit.offset);
    // An error among the skipped rows must not be skipped with them.
    let rows = input
        .take(end_of(limit))
        .zip(0..)
        .filter(move |(row, at)| row.is_err() || *at >= offset);
    Stream::new(layout, rows.map(|(row, _)| row))
}

fn end_of(limit: &Limit) -> usize {
    let end = limit
        .fetch
        .and_then(|fetch| fetch.checked_add(limit.offset));
    end.and_then(|end| usize::try_from(end).ok())
        .unwrap_or(usize::MAX)
}
