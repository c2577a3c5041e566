//! General decorrelation.

use planner_runtime::{Cx, Operator, Plan};
use rustc_hash::FxHashSet;

use super::vocabulary::*;
use crate::algebra::{
    Aggregate, Apply, Except, Filter, FreeColumns, GroupingSets, Intersect, Join, JoinKind, Limit,
    MarkApply, MarkJoin, Project, Projection, Union, Window,
};
use crate::cost::is_better_repeated;
use crate::properties::{Effects, hides_outer_spelling, outputs};
use crate::scalar::{Expr, ExprKind};
use crate::sharing::{Share, can_share};
use crate::{ColumnSet, columns};

rule_macros::include_rules!("domain.rules");

/// Whether the rows of `left` are all different, and its columns can be passed into `subquery`.
fn is_domain(cx: &Cx, left: &Plan, subquery: &Plan) -> bool {
    is_duplicate_free(cx, left) && can_enter(cx, &outputs(cx, *left), subquery)
}

/// Whether each part of `subquery` can get its own copy of `domain`.
fn can_copy_into(cx: &Cx, domain: &Plan, subquery: &Plan) -> bool {
    let effects = cx.ask(*domain, Effects);
    effects.is_repeatable()
        && (!effects.chooses_spelling || hides_outer_spelling(cx, *subquery, &outputs(cx, *domain)))
}

/// Whether the inputs of the top operator of `subquery` can output `outer` too: they have no such
/// columns of their own, and it makes no difference how often they run.
fn can_enter(cx: &Cx, outer: &ColumnSet, subquery: &Plan) -> bool {
    let mut inputs = cx.original(*subquery).inputs().iter();
    is_stable(cx, subquery)
        && !outer.is_empty()
        && inputs.all(|&input| outputs(cx, input).is_disjoint(outer))
}

/// Whether the rows of `subquery` are the same for outer rows that are equal but not identical.
fn hides_spelling(cx: &Cx, subquery: &Plan, outer: &ColumnSet) -> bool {
    hides_outer_spelling(cx, *subquery, outer)
}

/// Whether a domain of `outer` would pass every operator of `subquery` that has a reader of it below.
fn can_sink(cx: &Cx, outer: &ColumnSet, subquery: &Plan) -> bool {
    let (mut pending, mut seen) = (vec![*subquery], FxHashSet::default());
    while let Some(plan) = pending.pop() {
        if cx.ask(plan, FreeColumns).intersects(outer) && seen.insert(plan) {
            if !is_passable(cx, plan) || !can_enter(cx, outer, &plan) {
                return false;
            }
            pending.extend(cx.original(plan).inputs());
        }
    }
    true
}

/// Whether `plan` has an apply that is not below a share or in a domain. A domain's own apply has
/// only the distinct values on its left.
fn has_subquery(cx: &Cx, plan: &Plan) -> bool {
    let (mut pending, mut seen) = (vec![*plan], FxHashSet::default());
    while let Some(plan) = pending.pop() {
        if cx.get::<Apply>(plan).is_some() || cx.get::<MarkApply>(plan).is_some() {
            return true;
        }
        let is_leaf = cx.get::<Share>(plan).is_some() || as_distinct(cx, &plan).is_some();
        if !is_leaf && seen.insert(plan) {
            pending.extend(cx.original(plan).inputs());
        }
    }
    false
}

/// A repeatable plan that has all values which `left` has in `outer`: `left`, or a part of it.
fn domain_source(cx: &Cx, left: &Plan, outer: &ColumnSet, subquery: &Plan) -> Option<Plan> {
    // A subquery that may fail must see no value that it would not have seen.
    let can_widen = !cx.ask(*subquery, Effects).may_fail;
    let below = |&plan: &Plan| can_widen.then(|| with_all_values(cx, plan, outer))?;
    let sources: Vec<Plan> = std::iter::successors(Some(*left), below).collect();
    // If each of a query's subqueries copied those before it, the plan would double with each.
    let is_apply = |plan| cx.get::<Apply>(plan).is_some() || cx.get::<MarkApply>(plan).is_some();
    let last_apply = sources.windows(2).rposition(|pair| is_apply(pair[0]));
    let mut sources = sources.into_iter().skip(last_apply.map_or(0, |at| at + 1));
    sources.find(|source| is_repeatable(cx, source))
}

/// The input of `plan` that has every combination of values which `plan` has in `ids`.
fn with_all_values(cx: &Cx, plan: Plan, ids: &ColumnSet) -> Option<Plan> {
    let node = cx.original(plan);
    let whole = if let Some(join) = plain::<Join>(cx, plan) {
        [!join.kind.pads_left(), join.kind == JoinKind::Inner]
    } else if let Some(project) = plain::<Project>(cx, plan) {
        [
            ids.iter()
                .all(|id| project.items.definition(id).and_then(Expr::as_column) == Some(id)),
            false,
        ]
    } else if let Some(aggregate) = plain::<Aggregate>(cx, plan) {
        [ids.is_subset(&aggregate.keys), false]
    } else {
        let keepers = [
            Filter::class(),
            Limit::class(),
            Window::class(),
            MarkJoin::class(),
            Apply::class(),
            MarkApply::class(),
        ];
        [keepers.contains(&node.class()), false]
    };
    let mut inputs = node.inputs().iter().zip(whole);
    Some(
        *inputs
            .find(|&(&input, is_whole)| is_whole && ids.is_subset(&outputs(cx, input)))?
            .0,
    )
}

/// Whether a rule pushes a domain through the top operator of `plan`.
fn is_passable(cx: &Cx, plan: Plan) -> bool {
    if let Some(aggregate) = plain::<Aggregate>(cx, plan) {
        let mut functions = aggregate.calls.iter().map(|(_, call)| &call.function);
        return !aggregate.keys.is_empty() || functions.all(|each| each.empty_value().is_some());
    }
    if let Some(grouping) = plain::<GroupingSets>(cx, plan) {
        return is_repeatable(cx, &grouping.input(0));
    }
    let unary = [Filter::class, Project::class, Window::class, Limit::class];
    let joins = [Join::class, MarkJoin::class];
    let set_operations = [Union::class, Intersect::class, Except::class];
    let mut classes = unary.iter().chain(&joins).chain(&set_operations);
    classes.any(|class| class() == cx.original(plan).class())
}

/// The columns of `apply`. Where `join` pads the left, those of the domain come from their copies.
fn from_either_side(cx: &Cx, apply: &Plan, join: &Plan, renamed: &Projection) -> Projection {
    let pads_left = cx
        .get::<Join>(*join)
        .is_some_and(|join| join.kind.pads_left());
    let either = |(id, left): (_, Expr)| {
        let is_copy = |(copy, source): &&(_, Expr)| pads_left && *copy != id && *source == left;
        let Some((copy, _)) = renamed.iter().find(is_copy) else {
            return (id, left);
        };
        let (data_type, copy) = (left.data_type(), columns(cx).expr(*copy));
        (id, Expr::new(ExprKind::Coalesce, [left, copy], data_type))
    };
    kept(cx, &outputs(cx, *apply)).map(either).collect()
}
