//! The subplans of which each row of a plan has one row, unchanged and never padded.

use planner_runtime::{AnyNode, Cx, Plan};

use super::vocabulary::*;
use crate::ColumnSet;
use crate::algebra::{
    Apply, Filter, FreeColumns, Join, JoinKind, MarkApply, MarkJoin, Project, ReadColumns,
};
use crate::properties::outputs;
use crate::scalar::Expr;

/// No more are searched, so that a query with many subqueries takes linear time.
const MAX_PARTS: usize = 64;

fn whole_inputs<'a>(cx: &Cx, node: AnyNode<'a>) -> &'a [Plan] {
    let plan = node.plan();
    let count = match plain::<Join>(cx, plan).map(|join| join.kind) {
        Some(JoinKind::Inner) => 2,
        Some(kind) => usize::from(!kind.pads_left()),
        None => usize::from(
            plain::<Project>(cx, plan).is_some()
                || plain::<Filter>(cx, plan).is_some()
                || plain::<Apply>(cx, plan).is_some()
                || plain::<MarkJoin>(cx, plan).is_some()
                || plain::<MarkApply>(cx, plan).is_some(),
        ),
    };
    &node.inputs()[..count]
}

/// Each part, after the place of the one that it is an input of, and its position there.
fn search(cx: &Cx, plan: Plan) -> Vec<(Plan, Option<(usize, usize)>)> {
    let (mut found, mut next) = (vec![(plan, None)], 0);
    while next < found.len().min(MAX_PARTS) {
        let inputs = whole_inputs(cx, cx.original(found[next].0)).iter();
        found.extend((0..).zip(inputs).map(|(at, &own)| (own, Some((next, at)))));
        next += 1;
    }
    found
}

/// `plan` and its parts, the highest first.
pub(super) fn parts(cx: &Cx, plan: Plan) -> impl Iterator<Item = Plan> {
    search(cx, plan).into_iter().map(|(part, _)| part)
}

/// The lowest part from which joins and filters pass on all of `wanted`.
pub(super) fn lowest_part(cx: &Cx, plan: &Plan, wanted: &ColumnSet) -> Plan {
    let below = |&part: &Plan| {
        let passes = plain::<Join>(cx, part).is_some() || plain::<Filter>(cx, part).is_some();
        let mut inputs = whole_inputs(cx, cx.original(part)).iter().copied();
        let is_input = |&own: &Plan| wanted.is_subset(&outputs(cx, own));
        inputs
            .find(is_input)
            .filter(|_| passes && selection(cx, &part).is_none())
    };
    let chain = std::iter::successors(Some(*plan), below);
    chain.take(MAX_PARTS).last().unwrap_or(*plan)
}

/// `plan` with `new` for `part`, and with the columns which that adds. `None` if one of them means
/// something else on the way, or if the columns `unchanged` do not stay so.
pub(super) fn with_part(
    cx: &Cx,
    plan: &Plan,
    part: &Plan,
    new: &Plan,
    unchanged: &ColumnSet,
) -> Option<Plan> {
    let (found, added) = (search(cx, *plan), outputs(cx, *new));
    let added = added.difference(&outputs(cx, *part));
    let is_part = |own: &&(Plan, _)| cx.original(own.0).plan() == cx.original(*part).plan();
    let (mut above, mut result) = (found.iter().find(is_part)?.1, *new);
    while let Some((place, position)) = above {
        let node = cx.original(found[place].0);
        let meets = |&own: &Plan| {
            added.intersects(&outputs(cx, own)) || added.intersects(&cx.ask(own, FreeColumns))
        };
        let mut around = node.inputs().iter().chain([&found[place].0]);
        if around.any(meets) || added.intersects(&cx.ask(node.plan(), ReadColumns)) {
            return None;
        }
        result = match plain::<Project>(cx, node.plan()) {
            Some(project) => {
                let source = |id| project.items.definition(id).and_then(Expr::as_column);
                (unchanged.iter().all(|id| source(id) == Some(id))).then_some(())?;
                let items = project.items.iter().cloned().chain(kept(cx, &added));
                cx.add(Project::new(items.collect()), [result])
            }
            None => {
                let inputs = (0..).zip(node.inputs());
                node.with_inputs(inputs.map(|(at, &own)| if at == position { result } else { own }))
            }
        };
        above = found[place].1;
    }
    Some(result)
}
