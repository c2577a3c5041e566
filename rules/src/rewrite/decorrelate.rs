//! Turns applies into joins where that computes nothing twice.

use planner_runtime::{AnyNode, Cx, Node, Plan};

use super::build::{Inliner, and, kept, new_version, same_columns};
use super::lift::{Lifted, Lifter};
use super::phases::or_zero;
use super::project::{can_expose, items_above, survives_padding};
use crate::algebra::{Aggregate, AggregateCalls, Apply, FreeColumns, Project, Projection};
use crate::properties::{Effects, outputs};
use crate::scalar::{AggregateFunction, Conjuncts, Expr};
use crate::{ColumnSet, columns};

rule_macros::include_rules!("decorrelate.rules");

pub(super) fn is_correlated(cx: &Cx, left: &Plan, right: &Plan) -> bool {
    cx.ask(*right, FreeColumns).intersects(&outputs(cx, *left))
}

/// Whether `right` is a subquery in a branch of a CASE, which must run only for the rows that take
/// that branch. A left column says which they are, and both `on` and the subquery test it.
pub(super) fn is_guarded(cx: &Cx, on: &Conjuncts, right: Plan) -> bool {
    let mut guards = on.iter().filter_map(Expr::as_column);
    guards.any(|guard| cx.ask(right, FreeColumns).contains(guard))
}

/// A condition of `apply`, over the input of the projection on its right.
fn inlined(
    cx: &Cx,
    predicate: &Conjuncts,
    apply: &AnyNode,
    project: &Node<Project>,
) -> Option<Conjuncts> {
    let is_steady = !cx.ask(project.plan(), Effects).volatile;
    (is_steady && can_expose(cx, apply.plan(), project, apply.inputs()[0]))
        .then(|| Inliner::new(&project.items).inline_copies(predicate))?
}

fn items_over_apply(cx: &Cx, apply: &Node<Apply>, project: &Node<Project>) -> Option<Projection> {
    items_above(cx, apply.plan(), project)
}

fn lifted_right(cx: &Cx, apply: &AnyNode, on: &Conjuncts) -> Option<Lifted> {
    let right = apply.inputs()[1];
    Lifter::new(cx, *apply)
        .filter(|_| !is_guarded(cx, on, right))?
        .lift(right)
}

fn lifted_groups(
    cx: &Cx,
    apply: &Node<Apply>,
    total: &Node<Aggregate>,
) -> Option<(Plan, ColumnSet, Conjuncts)> {
    Lifter::new(cx, apply.erased())
        .filter(|_| !is_guarded(cx, &apply.on, total.plan()))?
        .lift_groups(*total)
}

/// The calls of `total` for the right of a left join with `left`, and the items above that join
/// which give each call's value for no rows where it pads.
pub(super) fn totals_after_padding(
    cx: &Cx,
    left: &Plan,
    total: &Node<Aggregate>,
) -> Option<(AggregateCalls, Projection)> {
    let own = outputs(cx, *left);
    let scope = own.union(&total.calls.outputs());
    let (mut calls, mut items) = (Vec::new(), kept(cx, &own).collect::<Vec<_>>());
    for (id, call) in &total.calls {
        let empty = call.function.empty_value()?;
        if empty.is_null() {
            calls.push((*id, call.clone()));
            items.push(columns(cx).kept(*id));
        } else if call.function == AggregateFunction::Count {
            let count = new_version(cx, &scope, "padded", *id);
            calls.push((count, call.clone()));
            items.push((*id, or_zero(columns(cx).expr(count))));
        } else {
            return None;
        }
    }
    Some((calls.into(), items.into()))
}
