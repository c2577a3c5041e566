//! Merges projections, and takes them out of the way of join ordering.

use planner_runtime::{Cx, Node, Plan};

use super::build::{Inliner, kept, would_capture};
use crate::ColumnSet;
use crate::algebra::{FreeColumns, Join, JoinKind, Project, Projection};
use crate::properties::{is_null_on, outputs};
use crate::scalar::{Conjuncts, Expr, ExprKind};

rule_macros::include_rules!("project.rules");

fn keeps_everything(cx: &Cx, items: &Projection, input: &Plan) -> bool {
    items.iter().all(|(id, expr)| expr.as_column() == Some(*id))
        && items.outputs() == outputs(cx, *input)
}

fn compose(cx: &Cx, outer: &Projection, inner: &Projection, input: &Plan) -> Option<Projection> {
    if would_capture(cx, &outer.columns(), inner, input) {
        return None;
    }
    let mut inliner = Inliner::new(inner);
    outer
        .iter()
        .map(|(id, expr)| Some((*id, inliner.inline(expr)?)))
        .collect()
}

/// Whether the items, computed after a join of this kind, give NULL on the rows that it pads.
pub(super) fn survives_padding(cx: &Cx, kind: &JoinKind, project: &Node<Project>) -> bool {
    let padded = outputs(cx, project.input(0));
    !kind.pads_right()
        || project
            .items
            .iter()
            .all(|(_, expr)| is_quietly_null(expr, &padded))
}

/// Whether `expr` is NULL, and does not fail, where all of `padded` are NULL.
fn is_quietly_null(expr: &Expr, padded: &ColumnSet) -> bool {
    is_null_on(expr, padded)
        && (!expr.may_fail()
            || (*expr.kind() != ExprKind::Case
                && expr
                    .inputs()
                    .iter()
                    .all(|input| !input.may_fail() || is_quietly_null(input, padded))))
}

/// Whether the columns that `project` hides can be output beside those of `other`, under `join`.
pub(super) fn can_expose(cx: &Cx, join: &Plan, project: &Node<Project>, other: &Plan) -> bool {
    let exposed = outputs(cx, project.input(0));
    exposed.is_disjoint(&outputs(cx, *other)) && exposed.is_disjoint(&cx.ask(*join, FreeColumns))
}

/// The items that give the columns of `join` when `project` is taken from below it.
fn items_above(cx: &Cx, join: Plan, project: &Node<Project>) -> Option<Projection> {
    let others = outputs(cx, join).difference(&project.items.outputs());
    let is_volatile = project.items.iter().any(|(_, expr)| expr.is_volatile());
    (!is_volatile).then(|| {
        project
            .items
            .iter()
            .cloned()
            .chain(kept(cx, &others))
            .collect()
    })
}

fn pull_above(
    cx: &Cx,
    join: &Node<Join>,
    project: &Node<Project>,
    other: &Plan,
) -> Option<(Conjuncts, Projection)> {
    let mut read = project
        .items
        .iter()
        .filter(|(id, _)| join.on.columns().contains(*id));
    if !read.all(|(_, expr)| expr.inputs().is_empty())
        || !can_expose(cx, &join.plan(), project, other)
    {
        return None;
    }
    let on = Inliner::new(&project.items).inline_copies(&join.on)?;
    Some((on, items_above(cx, join.plan(), project)?))
}
