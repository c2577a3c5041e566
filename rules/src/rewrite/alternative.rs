//! Other ways to compute a plan, of which the search keeps the cheapest.

use planner_runtime::{Cx, Node, Plan};

use super::build::{
    can_group_by, column_list, column_set, is_repeatable, plain, respects_equality, selection,
};
use super::calls::skips_null;
use super::join::supplier;
use super::phases::Phases;
use super::unused::ignore_repeats;
use crate::ColumnSet;
use crate::algebra::{
    Aggregate, AggregateCalls, ColumnList, GroupingSets, Join, JoinKind, Projection, SortKey,
    SortOrder,
};
use crate::estimate::{DistinctCount, RowCount};
use crate::physical::JoinKey;
use crate::properties::{EffectSet, UniqueKeys, equated_columns, is_null_on, outputs};
use crate::scalar::{AggregateFunction, Conjuncts, Expr, ExprKind, IsTest};

rule_macros::include_rules!("alternative.rules");

/// By what factor an extra operator must cut the rows to have a chance of paying for itself.
const WORTHWHILE: f64 = 4.0;

/// An OR with more branches stays one join: each branch reads both inputs again.
const MOST_BRANCHES: usize = 4;

fn is_far_below(few: f64, many: f64) -> bool {
    few * WORTHWHILE <= many
}

fn has_far_fewer_rows(cx: &Cx, few: Plan, many: Plan) -> bool {
    is_far_below(cx.ask(few, RowCount), cx.ask(many, RowCount))
}

/// Whether grouping by `keys` leaves far fewer rows.
fn shrinks(cx: &Cx, input: Plan, keys: &ColumnSet) -> bool {
    is_far_below(
        cx.ask(input, DistinctCount(keys.clone())),
        cx.ask(input, RowCount),
    ) && !cx.ask(input, UniqueKeys).covers(keys)
        && can_group_by(cx, keys)
}

/// The keys by which to group `side` before `join`. The calls then also see the rows that the join
/// drops, and see each row only once, so they must neither fail nor be volatile.
fn keys_before_join(
    cx: &Cx,
    keys: &ColumnSet,
    calls: &AggregateCalls,
    join: &Node<Join>,
    side: &Plan,
) -> Option<ColumnSet> {
    let (own, effects) = (outputs(cx, *side), EffectSet::of_calls(calls));
    let fine_keys = keys.union(join.on.columns()).intersection(&own);
    let is_valid = calls.columns().is_subset(&own)
        && !effects.may_fail
        && !effects.volatile
        && !join.on.is_volatile();
    // A join that drops most rows does more good first.
    (is_valid
        && !fine_keys.is_empty()
        && !has_far_fewer_rows(cx, join.plan(), *side)
        && shrinks(cx, *side, &fine_keys))
    .then_some(fine_keys)
}

/// `push_semi_join_through_aggregate` moves such a join the other way, and each round trip would
/// stack one more aggregate.
fn is_semi_join_on_keys(_: &Cx, join: &Join, keys: &ColumnSet, fine_keys: &ColumnSet) -> bool {
    !join.kind.outputs_right() && fine_keys == keys
}

fn skips_padding(cx: &Cx, kind: &JoinKind, calls: &AggregateCalls, right: &Plan) -> bool {
    let padded = outputs(cx, *right);
    !kind.pads_right()
        || calls.iter().all(|(_, call)| {
            skips_null(call) && call.args.iter().any(|arg| is_null_on(arg, &padded))
        })
}

/// The calls of both phases, and the projection above them.
type InPhases = (AggregateCalls, AggregateCalls, Projection);

fn in_phases(
    cx: &Cx,
    keys: &ColumnSet,
    calls: &AggregateCalls,
    input: &Plan,
    pads: &bool,
) -> Option<InPhases> {
    let mut scope = outputs(cx, *input);
    cx.original(*input)
        .inputs()
        .iter()
        .for_each(|&below| scope.union_with(&outputs(cx, below)));
    let phases = Phases::of(cx, calls, &scope, *pads || keys.is_empty())?;
    let items = phases.items(cx, keys);
    Some((phases.partial, phases.merging, items))
}

fn has_shrinking_branches(cx: &Cx, aggregate: &Node<Aggregate>, branches: &[Plan]) -> bool {
    let is_grouped = |&branch: &Plan| cx.ask(branch, UniqueKeys).covers(&aggregate.keys);
    has_far_fewer_rows(cx, aggregate.plan(), aggregate.input(0)) && !branches.iter().any(is_grouped)
}

fn grouped_columns(_: &Cx, keys: &ColumnSet, calls: &AggregateCalls) -> ColumnList {
    keys.union(&calls.outputs()).iter().collect()
}

fn all_grouping_keys(cx: &Cx, grouping: &GroupingSets, input: &Plan) -> Option<ColumnSet> {
    let keys: ColumnSet = grouping.keys.iter().map(|key| key.input).collect();
    (grouping.sets.len() > 1 && !keys.is_empty() && shrinks(cx, *input, &keys)).then_some(keys)
}

fn sets_in_phases(
    cx: &Cx,
    grouping: &Node<GroupingSets>,
    calls: &AggregateCalls,
    input: &Plan,
) -> Option<InPhases> {
    let own = outputs(cx, grouping.plan());
    let phases = Phases::of(
        cx,
        calls,
        &own.union(&outputs(cx, *input)),
        grouping.sets.iter().any(ColumnSet::is_empty),
    )?;
    let items = phases.items(cx, &own.difference(&calls.outputs()));
    Some((phases.partial, phases.merging, items))
}

/// Whether all that `join` does for `aggregate` is to drop rows of `used`, and to repeat many.
fn only_repeats_rows(cx: &Cx, aggregate: &Aggregate, join: &Node<Join>, used: &Plan) -> bool {
    let unused = outputs(cx, join.plan()).difference(&outputs(cx, *used));
    ignore_repeats(&aggregate.calls)
        && aggregate.keys.is_disjoint(&unused)
        && aggregate.calls.columns().is_disjoint(&unused)
        && !join.on.is_volatile()
        && has_far_fewer_rows(cx, *used, join.plan())
}

/// For a lone `min` or `max` of a column that leads an order of its table: the test that the column
/// is not NULL, and that order.
fn ordered_by_argument(
    cx: &Cx,
    calls: &AggregateCalls,
    input: &Plan,
) -> Option<(Conjuncts, SortOrder)> {
    let [(_, call)] = &calls[..] else { return None };
    let descending = match call.function {
        AggregateFunction::Min => false,
        AggregateFunction::Max => true,
        _ => return None,
    };
    let ([arg], None) = (&call.args[..], &call.filter) else {
        return None;
    };
    let (scan, _) = selection(cx, *input)?;
    let column = arg.as_column()?;
    let position = scan.columns.position_of(column)?;
    let orders = scan
        .table
        .indexes()
        .iter()
        .map(|index| &index.columns[..])
        .chain([scan.table.order()]);
    let mut leading = orders.filter_map(<[_]>::first);
    let (_, direction) = leading
        .find(|(leader, direction)| *leader == position && direction.descending == descending)?;
    Some((
        arg.clone().is(IsTest::NotNull).into(),
        [SortKey::new(column, *direction)].into(),
    ))
}

fn has_hash_key(cx: &Cx, conditions: &[Expr], left: Plan, right: Plan) -> bool {
    let (left, right) = (outputs(cx, left), outputs(cx, right));
    conditions
        .iter()
        .any(|condition| JoinKey::of(condition, &left, &right).is_some())
}

/// An inner join tests every pair, where a semi join stops at the first match.
fn is_better_swapped(cx: &Cx, left: &Plan, right: &Plan, on: &Conjuncts) -> bool {
    let own = outputs(cx, *left);
    has_far_fewer_rows(cx, *left, *right)
        && !own.is_empty()
        && !on.is_volatile()
        && !on.may_fail()
        && has_hash_key(cx, on, *left, *right)
        && cx.ask(*left, UniqueKeys).covers(&own)
        && can_group_by(cx, &own)
}

/// Whether `swap_semi_join` could have made the aggregate. To push another semi join through it only
/// reorders the two, and in a chain each would pass every one below it.
fn is_swapped_semi_join(cx: &Cx, aggregate: &Node<Aggregate>) -> bool {
    let join = plain::<Join>(cx, aggregate.input(0)).filter(|join| join.kind == JoinKind::Inner);
    let is_grouped = |&side: &Plan| {
        outputs(cx, side) == aggregate.keys && cx.ask(side, UniqueKeys).covers(&aggregate.keys)
    };
    aggregate.calls.is_empty() && join.is_some_and(|join| join.inputs().iter().any(is_grouped))
}

fn drops_most_groups(
    cx: &Cx,
    join: &Node<Join>,
    aggregate: &Node<Aggregate>,
    right: &Plan,
) -> bool {
    let below = outputs(cx, aggregate.input(0));
    !aggregate.keys.is_empty()
        && join
            .on
            .columns()
            .is_subset(&aggregate.keys.union(&outputs(cx, *right)))
        && !join.on.is_volatile()
        && below.is_disjoint(&outputs(cx, *right))
        && has_far_fewer_rows(cx, join.plan(), aggregate.plan())
}

/// The smallest part of `other` that has the columns which `join` equates with the keys of
/// `aggregate`, and those equalities.
fn reducer(
    cx: &Cx,
    join: &Join,
    aggregate: &Node<Aggregate>,
    other: &Plan,
) -> Option<(Plan, Conjuncts)> {
    let own = outputs(cx, *other);
    let links = |a, b| aggregate.keys.contains(a) && own.contains(b);
    let on = join.on.filter(|condition| {
        equated_columns(condition).is_some_and(|(a, b)| links(a, b) || links(b, a))
    });
    let wanted = Some(on.columns().intersection(&own)).filter(|wanted| !wanted.is_empty())?;
    let parts = std::iter::successors(Some(*other), |&plan| supplier(cx, plan, &wanted));
    let source = parts.min_by(|&a, &b| cx.ask(a, RowCount).total_cmp(&cx.ask(b, RowCount)))?;
    let input = aggregate.input(0);
    let is_reduced = plain::<Join>(cx, input).is_some_and(|below| below.kind == JoinKind::Semi);
    let applies = !is_reduced
        && has_far_fewer_rows(cx, source, aggregate.plan())
        && outputs(cx, source).is_disjoint(&outputs(cx, input))
        && is_repeatable(cx, &source);
    applies.then_some((source, on))
}

/// The joins that together give the pairs of one that has no key to hash on, but an OR in which
/// each branch has. No branch may fail: in the OR, one that is true hides the errors of the others.
fn one_join_a_branch(cx: &Cx, join: &Node<Join>) -> Option<Vec<Plan>> {
    let has_key = |conditions: &[Expr]| has_hash_key(cx, conditions, join.input(0), join.input(1));
    let can_split = |condition: &&Expr| {
        *condition.kind() == ExprKind::Or
            && condition.inputs().len() <= MOST_BRANCHES
            && !condition.may_fail()
            && condition
                .inputs()
                .iter()
                .all(|branch| has_key(branch.conjuncts()))
    };
    let disjunction = join
        .on
        .iter()
        .find(can_split)
        .filter(|_| !has_key(&join.on) && is_repeatable(cx, &join.plan()))?;
    let (others, branches) = (
        join.on.filter(|condition| condition != disjunction),
        disjunction.inputs(),
    );
    let branch = |at: usize| {
        let earlier = branches[..at]
            .iter()
            .map(|branch| branch.clone().is(IsTest::NotTrue));
        let on = others.and(&earlier.chain([branches[at].clone()]).collect());
        cx.add(
            Join::new(JoinKind::Inner, on),
            join.inputs().iter().copied(),
        )
    };
    Some((0..branches.len()).map(branch).collect())
}
