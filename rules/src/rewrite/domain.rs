//! General decorrelation.

use planner_runtime::{AnyNode, Cx, Operator, Plan};
use rustc_hash::FxHashSet;

use super::aggregate::each_set;
use super::build::{
    and, can_group_by, column_list, column_set, is_repeatable, kept, new_version, plain,
    same_columns,
};
use super::decorrelate::{is_correlated, is_guarded, totals_after_padding};
use super::lift::limit_each;
use crate::algebra::{
    Aggregate, Apply, Except, Filter, FreeColumns, GroupingSets, Intersect, Join, JoinKind, Limit,
    MarkApply, MarkJoin, Project, Projection, Union, Window,
};
use crate::properties::{Effects, UniqueKeys, hides_outer_spelling, outputs};
use crate::scalar::{Conjuncts, Expr, ExprKind};
use crate::{ColumnSet, columns};

rule_macros::include_rules!("domain.rules");

fn is_plain_condition(cx: &Cx, on: &Conjuncts, right: &Plan) -> bool {
    !on.is_empty() && !is_guarded(cx, on, *right)
}

/// Whether it makes no difference how often `subquery` runs.
fn is_steady(cx: &Cx, subquery: &Plan) -> bool {
    !cx.ask(*subquery, Effects).volatile
}

/// Whether the rows of `left` are all different, and its columns can be passed into `subquery`.
fn is_domain(cx: &Cx, left: &Plan, subquery: &Plan) -> bool {
    let own = outputs(cx, *left);
    cx.ask(*left, UniqueKeys).covers(&own)
        && can_group_by(cx, &own)
        && can_enter(cx, &own, *subquery)
}

/// Whether each part of `subquery` can get its own copy of `domain`.
fn can_copy_into(cx: &Cx, domain: &Plan, subquery: &Plan) -> bool {
    let effects = cx.ask(*domain, Effects);
    effects.is_repeatable()
        && (!effects.chooses_spelling || hides_outer_spelling(cx, *subquery, &outputs(cx, *domain)))
}

fn can_enter(cx: &Cx, outer: &ColumnSet, subquery: Plan) -> bool {
    let mut inputs = cx.original(subquery).inputs().iter();
    is_steady(cx, &subquery)
        && !outer.is_empty()
        && inputs.all(|&input| outputs(cx, input).is_disjoint(outer))
}

fn is_independent(cx: &Cx, left: &Plan, input: &Plan, join: &Plan) -> bool {
    !is_correlated(cx, left, input) && can_enter(cx, &outputs(cx, *left), *join)
}

fn with_domain(cx: &Cx, keys: &ColumnSet, domain: &Plan) -> ColumnSet {
    keys.union(&outputs(cx, *domain))
}

/// Whether the rules above can take the place of `apply` only with a domain on its left.
fn needs_domain(cx: &Cx, apply: &AnyNode, on: &Conjuncts) -> bool {
    let (left, right) = (apply.inputs()[0], apply.inputs()[1]);
    let has_one = apply
        .get::<Apply>()
        .is_some_and(|apply| apply.kind == JoinKind::Inner)
        && is_domain(cx, &left, &right);
    !has_one && !is_guarded(cx, on, right)
}

/// The columns of `left` that `subquery` reads and a plan that has all their values, if a domain
/// of them would sink all the way, and equal values can share one run.
fn domain_of(cx: &Cx, left: &Plan, subquery: &Plan) -> Option<(Plan, ColumnSet)> {
    let outer = cx
        .ask(*subquery, FreeColumns)
        .intersection(&outputs(cx, *left));
    let (mut pending, mut seen) = (vec![*subquery], FxHashSet::default());
    while let Some(plan) = pending.pop() {
        if cx.ask(plan, FreeColumns).intersects(&outer) && seen.insert(plan) {
            is_passable(cx, plan, &outer).then(|| pending.extend(cx.original(plan).inputs()))?;
        }
    }
    // A subquery that may fail must see no value that it would not have seen.
    let can_widen = !cx.ask(*subquery, Effects).may_fail;
    let below = |&plan: &Plan| can_widen.then(|| with_all_values(cx, plan, &outer))?;
    let sources: Vec<Plan> = std::iter::successors(Some(*left), below).collect();
    // If each of a query's subqueries copied those before it, the plan would double with each.
    let is_apply = |plan| cx.get::<Apply>(plan).is_some() || cx.get::<MarkApply>(plan).is_some();
    let first = sources
        .windows(2)
        .rposition(|pair| is_apply(pair[0]))
        .map_or(0, |at| at + 1);
    let source = *sources[first..]
        .iter()
        .find(|source| is_repeatable(cx, source))?;
    (!outer.is_empty() && can_group_by(cx, &outer) && hides_outer_spelling(cx, *subquery, &outer))
        .then_some((source, outer))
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

fn is_passable(cx: &Cx, plan: Plan, outer: &ColumnSet) -> bool {
    let classes = [
        Filter::class(),
        Project::class(),
        Aggregate::class(),
        GroupingSets::class(),
        Window::class(),
        Limit::class(),
        Union::class(),
        Intersect::class(),
        Except::class(),
        Join::class(),
        MarkJoin::class(),
    ];
    let is_stuck = match (
        plain::<Aggregate>(cx, plan),
        plain::<GroupingSets>(cx, plan),
    ) {
        (Some(total), _) if total.keys.is_empty() => total
            .calls
            .iter()
            .any(|(_, call)| call.function.empty_value().is_none()),
        (_, Some(grouping)) => !is_repeatable(cx, &grouping.input(0)),
        _ => false,
    };
    classes.contains(&cx.original(plan).class()) && !is_stuck && can_enter(cx, outer, plan)
}

/// For a join of two plans that both output `shared`: the items that give those columns of `right`
/// other ids, and the condition that they are the same as on the left.
pub(super) fn joined_back(
    cx: &Cx,
    left: &Plan,
    right: &Plan,
    shared: &ColumnSet,
) -> Option<(Projection, Conjuncts)> {
    let (known, own) = (columns(cx), outputs(cx, *right));
    let scope = own.union(&outputs(cx, *left));
    let copies: Vec<_> = shared
        .iter()
        .map(|id| (new_version(cx, &scope, "copy", id), known.expr(id)))
        .collect();
    let same = copies
        .iter()
        .map(|(copy, original)| Expr::not_distinct(original.clone(), known.expr(*copy)))
        .collect();
    Some((
        kept(cx, &own.difference(shared)).chain(copies).collect(),
        same,
    ))
}

/// The columns of `apply`. Where `join` pads the left, those of the domain come from their copies.
fn from_either_side(cx: &Cx, apply: &Plan, join: &Plan, renamed: &Projection) -> Projection {
    let pads_left = cx
        .get::<Join>(*join)
        .is_some_and(|join| join.kind.pads_left());
    let either = |(id, left): (_, Expr)| match renamed
        .iter()
        .find(|(copy, source)| pads_left && *copy != id && *source == left)
    {
        Some((copy, _)) => (
            id,
            Expr::new(
                ExprKind::Coalesce,
                [left.clone(), columns(cx).expr(*copy)],
                left.data_type(),
            ),
        ),
        None => (id, left),
    };
    kept(cx, &outputs(cx, *apply)).map(either).collect()
}
