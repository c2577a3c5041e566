//! Runs both sides of a rewrite.

use std::cmp::Ordering;

use planner_runtime::{Cx, Node, Plan, Traits};
use ruleplan_engine::{Error, Execution, Executor, Row, Stream};
use rules::algebra::{Collation, Limit, SortKey};
use rules::physical::{Distribution, Exchange, RowSort, Spread};
use rules::scalar::EvalError;
use rules::{ColumnId, List};

use crate::machines::spread;

const UNDETERMINED: &str = "a limit falls between two tied rows";
/// Far more than any generated plan handles, unless a wrong rule has made its recursion endless.
const MAX_ROWS: u64 = 2_000_000;

/// The plan, with a member in place of each set of the memo, and with the sorts and exchanges that
/// the search would have put where an input is asked for what it does not deliver.
pub(crate) fn runnable(cx: &Cx, plan: Plan) -> Plan {
    let (node, request) = (cx.original(plan), plan.request());
    let mut whole = node.with_inputs(node.inputs().iter().map(|&input| runnable(cx, input)));
    let is_logical = plan.is_set() || !node.class().is_physical();
    let wanted = spread(cx, request);
    if *wanted != Spread::Any && (is_logical || spread(cx, cx.delivered(whole)) != wanted) {
        let sent = cx.add(Exchange::new(wanted.clone()), [whole]);
        whole = sent.requiring(Traits::of::<Distribution>(cx, wanted));
    }
    if let Some(order) = request.get::<Collation>(cx).filter(|_| is_logical) {
        whole = cx.add(RowSort::new(order.clone()), [whole]);
    }
    whole.requiring(request)
}

/// An executor that fails where SQL would let a logical limit keep either of two rows.
pub(crate) fn determined(executor: Executor) -> Executor {
    executor.with_operator::<Limit>(|execution, limit| {
        let (layout, rows) = sorted_input(execution, limit)?;
        let ids = layout.ids();
        let [start, end] = kept_range(&limit, rows.len());
        let cuts_ties = |at: usize| {
            let mut tied = rows
                .iter()
                .filter(|row| compare(row, &rows[at], &limit.order, ids).is_eq());
            compare(&rows[at - 1], &rows[at], &limit.order, ids).is_eq()
                && tied.any(|row| *row != rows[at])
        };
        if start < end
            && [start, end]
                .into_iter()
                .any(|at| 0 < at && at < rows.len() && cuts_ties(at))
        {
            return Err(EvalError::other(UNDETERMINED).into());
        }
        Ok(Stream::new(
            layout.clone(),
            rows.into_iter().take(end).skip(start).map(Ok),
        ))
    })
}

/// Whether the error is that of [`determined`].
pub(crate) fn is_undetermined(error: &Error) -> bool {
    matches!(error, Error::Eval(error) if *error == EvalError::other(UNDETERMINED))
}

/// The start and the end of what a limit keeps of so many rows.
pub(crate) fn kept_range(limit: &Limit, rows: usize) -> [usize; 2] {
    let end = limit.offset.saturating_add(limit.fetch.unwrap_or(u64::MAX));
    [limit.offset, end].map(|at| at.min(rows as u64) as usize)
}

/// The rows of `plan`, with the columns `ids`.
pub(crate) fn rows(
    executor: &Executor,
    cx: &Cx,
    plan: Plan,
    ids: &[ColumnId],
) -> Result<Vec<Row>, Error> {
    let stream = executor.start(cx).with_row_budget(MAX_ROWS).open(plan)?;
    let position = |&id| {
        stream
            .layout()
            .position(id)
            .ok_or_else(|| Error::MissingColumn(format!("{id:?}")))
    };
    let positions: List<usize> = ids.iter().map(position).collect::<Result<_, _>>()?;
    stream
        .map(|row| row.map(|row| positions.iter().map(|&at| row[at].clone()).collect()))
        .collect()
}

/// Compares two rows that have the columns `ids`. Other keys are outer references, and constant.
pub(crate) fn compare(a: &Row, b: &Row, order: &[SortKey], ids: &[ColumnId]) -> Ordering {
    let orderings = order.iter().filter_map(|key| {
        let at = ids.iter().position(|&id| id == key.column)?;
        Some(key.direction.compare(&a[at], &b[at]))
    });
    orderings.fold(Ordering::Equal, Ordering::then)
}

fn sorted_input<'a>(
    execution: &Execution<'a>,
    limit: Node<'a, Limit>,
) -> Result<(ruleplan_engine::Layout, Vec<Row>), Error> {
    let input = execution.open(limit.input(0))?;
    let layout = input.layout().clone();
    let mut rows: Vec<_> = input.collect::<Result<_, _>>()?;
    rows.sort_by(|a, b| compare(a, b, &limit.order, layout.ids()));
    Ok((layout, rows))
}
