//! Window functions.

use planner_runtime::Node;
use rules::algebra::{SortKey, Window};
use rules::scalar::{EvalError, Expr, Value, WindowCall, WindowFunction, check};

use super::aggregate::BoundCall;
use super::frames::Partition;
use super::memory::Held;
use super::sliding::SlidingParts;
use super::unary::RowOrder;
use super::{Execution, Executor, Layout, Row, Stream, eval_all};
use crate::error::{Error, Result};

pub(super) fn register(executor: Executor) -> Executor {
    executor.with_operator::<Window>(window)
}

enum Bound {
    Aggregate(BoundCall),
    Arguments(Vec<Expr>),
}

/// A physical window gets its rows sorted. Rows come out in the order in which they came in.
fn window<'a>(execution: &Execution<'a>, window: Node<'a, Window>) -> Result<Stream<'a>> {
    let input = execution.open(window.input(0))?;
    let layout = input.layout().clone();
    let resolved =
        |(id, call): &(_, WindowCall)| Ok((*id, with_known_frame(execution, call, &window.order)?));
    let calls: Vec<_> = window.calls.iter().map(resolved).collect::<Result<_>>()?;
    let partition_keys: Vec<_> = window.partition.iter().map(SortKey::ascending).collect();
    let partitioning = RowOrder::new(execution, &partition_keys, &layout)?;
    let order = RowOrder::new(execution, &window.order, &layout)?;
    let bind = |call: &WindowCall| match call.as_aggregate() {
        Some(aggregate) => BoundCall::new(execution, aggregate, &layout).map(Bound::Aggregate),
        None => execution
            .bind_all(&call.args, &layout)
            .map(Bound::Arguments),
    };
    let bound: Vec<_> = calls
        .iter()
        .map(|(_, call)| bind(call))
        .collect::<Result<_>>()?;
    let watched = execution.clone();
    Ok(execution.blocking(
        layout.followed_by(calls.iter().map(|(id, _)| *id)),
        move |held| {
            let mut numbered: Vec<_> = held.collect(input)?.into_iter().zip(0_usize..).collect();
            if !window.class().is_physical() {
                numbered.sort_by(|(a, _), (b, _)| {
                    partitioning.compare(a, b).then_with(|| order.compare(a, b))
                });
            }
            let (mut rows, arrival): (Vec<Row>, Vec<usize>) = numbered.into_iter().unzip();
            for rows in rows.chunk_by_mut(|a, b| partitioning.compare(a, b).is_eq()) {
                for ((_, call), bound) in calls.iter().zip(&bound) {
                    let partition = Partition::new(rows, &order);
                    let values = compute(&watched, call, bound, &partition, held)?;
                    rows.iter_mut()
                        .zip(values)
                        .for_each(|(row, value)| row.push(value));
                }
            }
            let mut restored = vec![Row::new(); rows.len()];
            rows.into_iter()
                .zip(arrival)
                .for_each(|(row, at)| restored[at] = row);
            Ok(restored)
        },
    ))
}

fn with_known_frame(
    execution: &Execution<'_>,
    call: &WindowCall,
    order: &[SortKey],
) -> Result<WindowCall> {
    if call.frame.computed.iter().all(Option::is_none) {
        return Ok(call.clone());
    }
    let frame = call.frame.resolved(|offset| {
        let offset = execution.bind(offset, &Layout::from_iter([]))?;
        Ok::<_, Error>(offset.eval_constant()?)
    })?;
    let known = rules::columns(execution.cx);
    let types: Vec<_> = order
        .iter()
        .map(|key| known.data_type(key.column))
        .collect();
    let frame = check::frame(frame, &types).map_err(|cause| EvalError::other(cause.to_string()))?;
    Ok(call.clone().with_frame(frame))
}

fn compute(
    execution: &Execution<'_>,
    call: &WindowCall,
    bound: &Bound,
    partition: &Partition<'_>,
    held: &mut Held,
) -> Result<Vec<Value>> {
    let (rows, mut held_by_args) = (partition.rows.iter(), held.another());
    // A frame may be as long as the partition, and so may its value.
    let mut watched = |value: Value| {
        execution.check_cancellation()?;
        held.grow(|| value.footprint()).map(|()| value)
    };
    match bound {
        Bound::Aggregate(aggregate) => {
            let arguments = |row: &Row| {
                let args = aggregate.arguments(row)?;
                held_by_args.add(args.as_deref().unwrap_or_default())?;
                Ok(args)
            };
            let args: Vec<_> = rows.map(arguments).collect::<Result<_>>()?;
            let mut sliding = SlidingParts::new(&aggregate.call, &args)?;
            (0..args.len())
                .map(|at| watched(sliding.value(partition.frame(&call.frame, at))?))
                .collect()
        }
        Bound::Arguments(args) => {
            let args = held_by_args.collect(rows.map(|row| eval_all(args, row)))?;
            (0..args.len())
                .map(|at| watched(by_position(call, &args, partition, at)?))
                .collect()
        }
    }
}

fn by_position(
    call: &WindowCall,
    args: &[Row],
    partition: &Partition<'_>,
    at: usize,
) -> Result<Value> {
    let (count, peers) = (args.len(), partition.peers(at));
    let number = |position: usize| Value::Int(position as i64 + 1);
    let value_at = |position: Option<usize>| Some(args.get(position?)?.first()?.clone());
    let positive = |value: Option<&Value>| match value.and_then(Value::as_int) {
        Some(..=0) => Err(EvalError::other(format!(
            "{} needs a count above zero",
            call.function.name()
        ))),
        other => Ok(other.map(|count| usize::try_from(count).unwrap_or(usize::MAX))),
    };
    let [before, current, after] = partition.frame(&call.frame, at);
    let mut frame = before.chain(current).chain(after);
    Ok(match call.function {
        WindowFunction::RowNumber => number(at),
        WindowFunction::Rank => number(peers.start),
        WindowFunction::DenseRank => number(partition.group(at)),
        WindowFunction::PercentRank => (peers.start as f64 / (count - 1).max(1) as f64).into(),
        WindowFunction::CumeDist => (peers.end as f64 / count as f64).into(),
        WindowFunction::Ntile => positive(args[0].first())?
            .map(|buckets| number(bucket(at, count, buckets)))
            .into(),
        WindowFunction::Lag | WindowFunction::Lead => {
            let Some(offset) = args[at].get(1).map_or(Some(1), Value::as_int) else {
                return Ok(Value::Null);
            };
            let offset = if call.function == WindowFunction::Lag {
                offset.saturating_neg()
            } else {
                offset
            };
            let position = isize::try_from(offset)
                .ok()
                .and_then(|offset| at.checked_add_signed(offset));
            value_at(position)
                .or_else(|| args[at].get(2).cloned())
                .into()
        }
        WindowFunction::FirstValue => value_at(frame.next()).into(),
        WindowFunction::LastValue => value_at(frame.next_back()).into(),
        WindowFunction::NthValue => {
            value_at(positive(args[at].get(1))?.and_then(|n| frame.nth(n - 1))).into()
        }
        _ => return Err(Error::Unsupported("Window, with this function")),
    })
}

/// The buckets differ in size by at most one row, and the larger ones come first.
fn bucket(at: usize, rows: usize, buckets: usize) -> usize {
    let (size, larger) = (rows / buckets, rows % buckets);
    match at.checked_sub(larger * (size + 1)) {
        Some(beyond) => larger + beyond / size,
        None => at / (size + 1),
    }
}
