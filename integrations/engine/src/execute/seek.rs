//! Reading a range of a key or an index. A source need not have one, so it is made here, once a run.

use std::cmp::Ordering;
use std::rc::Rc;

use planner_runtime::{Node, Plan};
use rules::algebra::{FreeColumns, SortKey};
use rules::ordered::IndexOrder;
use rules::physical::SeekScan;
use rules::scalar::{CompareOp, Conjuncts, Value};

use super::unary::{RowOrder, filtered, sorted};
use super::{Execution, Executor, Layout, Row, Stream, scan};
use crate::error::Result;
use crate::source::ScanRequest;

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<SeekScan>(|execution, scan| seek(execution, scan, &[]))
        .with_operator::<IndexOrder>(|execution, sort| {
            let input = sort.input(0);
            match execution.cx.get::<SeekScan>(input) {
                Some(scan) => Ok(execution.counted(input, seek(execution, scan, &sort.order)?)),
                None => sorted(execution, execution.open(input)?, &sort.order),
            }
        })
}

/// A scan, and the keys by which all its table's rows are sorted.
pub(super) type IndexName = (Plan, Vec<SortKey>);

/// A comparison of the column at a place in the row with a value.
type Bound = (usize, CompareOp, Value);

fn seek<'a>(
    execution: &Execution<'a>,
    scan: Node<'a, SeekScan>,
    order: &[SortKey],
) -> Result<Stream<'a>> {
    let layout: Layout = scan.columns.iter().map(|column| column.id).collect();
    let (mut range, mut bounds) = (Vec::new(), Vec::<Bound>::new());
    for condition in &scan.range {
        let bound = execution.bind(condition, &layout)?;
        let compared = bound.as_comparison();
        let compared = compared.and_then(|(op, own, value)| Some((own.as_column()?, op, value)));
        match compared.map(|(at, op, value)| (at, op, value.eval_constant())) {
            // Whether that is an error is for the filter above to say.
            Some((.., Err(_))) => continue,
            Some((.., Ok(Value::Null))) => return Ok(Stream::new(layout, std::iter::empty())),
            Some((at, op, Ok(value))) => bounds.push((at.index(), op, value)),
            None if condition.may_fail() => continue,
            None => {}
        }
        range.push(condition.clone());
    }
    let range: Conjuncts = range.into_iter().collect();
    let found = if execution.cx.ask(scan.plan(), FreeColumns).is_empty() {
        let index = scan.index.as_ref().map(|index| &*index.name);
        scan::read(execution, &scan, &range, index)?
    } else if let Some(rows) = looked_up(execution, &scan, &layout, &bounds)? {
        rows
    } else {
        let rows = searched(execution, scan, layout, order, &bounds)?;
        return filtered(execution, rows, &range);
    };
    sorted(execution, filtered(execution, found, &range)?, order)
}

/// The rows that have the values which the range fixes, if the source can find them.
fn looked_up<'a>(
    execution: &Execution<'a>,
    scan: &SeekScan,
    layout: &Layout,
    bounds: &[Bound],
) -> Result<Option<Stream<'a>>> {
    let fixed = bounds.iter().filter(|bound| bound.1 == CompareOp::Eq);
    let key = fixed.map(|(at, _, value)| (scan.columns[*at].position, value.clone()));
    let key: Vec<_> = key.collect();
    if key.is_empty() {
        return Ok(None);
    }
    let positions = scan.columns.iter().map(|column| column.position);
    let mut request = ScanRequest::new(&scan.table, positions);
    request.index = scan.index.as_ref().map(|index| index.name.clone());
    let rows = execution.source(&scan.table)?.look_up(&request, &key)?;
    Ok(rows.map(|rows| Stream::new(layout.clone(), rows)))
}

/// At least the rows within the bounds, in `order` if the bounds' equalities hold of them.
fn searched<'a>(
    execution: &Execution<'a>,
    scan: Node<'a, SeekScan>,
    layout: Layout,
    order: &[SortKey],
    bounds: &[Bound],
) -> Result<Stream<'a>> {
    let key = |bound: &Bound| SortKey::ascending(layout.ids()[bound.0]);
    let fixed = bounds.iter().filter(|bound| bound.1 == CompareOp::Eq);
    let keys = fixed.map(key).chain(order.iter().copied());
    let keys: Vec<_> = keys.chain(bounds.iter().map(key)).collect();
    let RowOrder(places) = RowOrder::new(execution, &keys, &layout)?;
    let rows = index(execution, scan, keys)?;

    let (mut start, mut end) = (0, rows.len());
    for (at, direction) in places {
        let mut is_fixed = false;
        for (_, op, value) in bounds.iter().filter(|bound| bound.0 == at) {
            let is_past = |row: &Row| row[at].is_null() == direction.nulls_first;
            let edge = start + rows[start..end].partition_point(is_past);
            *(if direction.nulls_first {
                &mut start
            } else {
                &mut end
            }) = edge;
            let place = |row: &Row| direction.compare(&row[at], value);
            let before = start + rows[start..end].partition_point(|row| place(row).is_lt());
            let after = start + rows[start..end].partition_point(|row| place(row).is_le());
            let passes = |place: Ordering| match direction.descending {
                true => op.holds(place.reverse()),
                false => op.holds(place),
            };
            let with_equal = passes(Ordering::Equal);
            if !passes(Ordering::Less) {
                start = if with_equal { before } else { after };
            }
            if !passes(Ordering::Greater) {
                end = if with_equal { after } else { before };
            }
            is_fixed |= *op == CompareOp::Eq;
        }
        if !is_fixed {
            break;
        }
    }
    let rows = (start..end).map(move |at| Ok(rows[at].clone()));
    Ok(Stream::new(layout, rows))
}

/// All rows of the scan's table, sorted by `keys`.
fn index<'a>(
    execution: &Execution<'a>,
    scan: Node<'a, SeekScan>,
    keys: Vec<SortKey>,
) -> Result<Rc<[Row]>> {
    let (indexes, name) = (&execution.state.indexes, (scan.plan(), keys));
    if let Some(rows) = indexes.borrow().get(&name) {
        return Ok(rows.clone());
    }
    let rows = scan::read(execution, &scan, &Conjuncts::empty(), None)?;
    let rows: Rc<[Row]> = sorted(execution, rows, &name.1)?.collect::<Result<_>>()?;
    let mut held = execution.held();
    rows.iter().try_for_each(|row| held.add(row))?;
    execution.keep(held);
    indexes.borrow_mut().insert(name, rows.clone());
    Ok(rows)
}
