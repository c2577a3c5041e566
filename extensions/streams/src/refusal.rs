//! Refuses the plans that could never output a row, or whose state would grow without bound.

use planner_runtime::{AnyNode, Cx, Plan};
use rules::algebra::{
    Aggregate, Apply, Filter, GroupingSets, Join, Limit, MarkApply, MarkJoin, Project, SetOp,
    Window,
};
use rules::columns;

use crate::operators::{
    Hop, Interleave, Reorder, Sessions, TableJoin, TimedAggregate, TimedJoin, deadline,
};
use crate::{Error, IsStream, Monotonic};

/// It runs after the rules have replaced every operator that they can.
pub(crate) fn check_streams(cx: &Cx, plan: Plan) -> Result<Plan, Error> {
    let reads_stream = |node: &AnyNode<'_>| node.inputs().iter().any(|it| cx.ask(*it, IsStream));
    let mut nodes = cx.post_order(plan).into_iter().filter(reads_stream);
    match nodes.find_map(|node| reason(cx, node)) {
        Some(reason) => Err(Error::Invalid(reason)),
        None => Ok(plan),
    }
}

fn reason(cx: &Cx, node: AnyNode<'_>) -> Option<String> {
    macro_rules! is {
        ($($class:ty),+) => { $(node.get::<$class>().is_some())||+ };
    }
    let is_monotonic = |column| cx.ask(node.inputs()[0], Monotonic(column));
    if is!(
        Filter,
        Project,
        Hop,
        TimedAggregate,
        TableJoin,
        TimedJoin,
        Interleave
    ) {
        return None;
    }
    let reason = if let Some(sessions) = node.get::<Sessions>() {
        (!is_monotonic(sessions.time)).then_some(
            "a SESSION would never end, as its time is not monotonic; use the stream's event time",
        )?
    } else if let Some(sort) = node.get::<Reorder>() {
        let first = sort.order.first()?;
        (first.direction.descending || !is_monotonic(first.column)).then_some(
            "ORDER BY would never output a row, as a later one could always come first; \
             its first key must be monotonic and ascend",
        )?
    } else if let Some(limit) = node.get::<Limit>() {
        (limit.fetch.is_none()).then_some("OFFSET without LIMIT is not supported on a stream")?
    } else if let Some(aggregate) = node.get::<Aggregate>() {
        return Some(endless_groups(cx, &aggregate));
    } else if let Some(join) = node.get::<Join>() {
        return Some(endless_join(cx, &join, [join.input(0), join.input(1)]));
    } else if is!(SetOp) {
        "UNION, INTERSECT and EXCEPT would keep every row of a stream; only UNION ALL keeps none"
    } else if is!(Window) {
        "a window function with OVER is not supported on a stream; group by TUMBLE, HOP or SESSION"
    } else if is!(GroupingSets) {
        "GROUPING SETS, ROLLUP and CUBE are not supported on a stream"
    } else if is!(Apply, MarkApply, MarkJoin) {
        "this subquery is not supported on a stream; write it as a join, or as a plain EXISTS"
    } else {
        let class = node.class().name();
        return Some(format!("the operator {class} is not supported on a stream"));
    };
    Some(reason.to_owned())
}

fn endless_groups(cx: &Cx, aggregate: &Aggregate) -> String {
    let keys: Vec<_> = aggregate
        .keys
        .iter()
        .map(|key| columns(cx).name(key))
        .collect();
    let keys = keys.join(", ");
    let problem = match (aggregate.keys.is_empty(), aggregate.calls.is_empty()) {
        (true, _) => "an aggregate of a whole stream would never output its row".to_owned(),
        (_, true) => format!("DISTINCT would keep every row, as none of ({keys}) is monotonic"),
        _ => format!("GROUP BY would never output a group, as none of ({keys}) is monotonic"),
    };
    format!("{problem}; group by TUMBLE, HOP or SESSION of the stream's event time")
}

fn endless_join(cx: &Cx, join: &Join, inputs: [Plan; 2]) -> String {
    if !inputs.iter().all(|input| cx.ask(*input, IsStream)) {
        return "this join of a table to a stream would never output the table's rows, which wait \
                for the end of the stream; only the stream's rows can be kept without a partner"
            .to_owned();
    }
    let side = match [0, 1].map(|side| deadline(cx, &join.on, inputs, side).is_some()) {
        [true, _] => "its right input",
        [_, true] => "its left input",
        _ => "both inputs",
    };
    format!(
        "a join of two streams would keep every row of {side}; bound one event time by the other \
         both ways, as in b.time BETWEEN a.time AND a.time + INTERVAL '1 hour'"
    )
}
