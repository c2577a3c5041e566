//! Simpler kinds of join, and joins that nothing needs.

use planner_runtime::{AnyNode, Cx, Plan};

use super::build::{
    and, filtered, kept, plain, respects_equality, restricted, same_columns, selection, with_nulls,
};
use super::unused::{Unused, replace_unused_join};
use crate::algebra::{Aggregate, Filter, Join, JoinKind, Projection, Scan, ScanColumn};
use crate::catalog::ForeignKey;
use crate::properties::{
    ColumnOrigins, NotNullColumns, RowBounds, equated_columns, matches_at_most_once, null_rejected,
    outputs, rejects_nulls,
};
use crate::scalar::{Conjuncts, ExprKind, IsTest};
use crate::{ColumnId, ColumnSet, columns};

rule_macros::include_rules!("join.rules");

pub(super) fn drops_padding(cx: &Cx, predicate: &Conjuncts, padded: &Plan) -> bool {
    rejects_nulls(predicate, &outputs(cx, *padded))
}

fn keeps_only_padding(cx: &Cx, predicate: &Conjuncts, right: &Plan, on: &Conjuncts) -> bool {
    let tests = predicate
        .iter()
        .filter(|condition| *condition.kind() == ExprKind::Is(IsTest::Null));
    tests
        .filter_map(|test| test.inputs()[0].as_column())
        .any(|column| {
            outputs(cx, *right).contains(column)
                && (cx.ask(*right, NotNullColumns).contains(column)
                    || null_rejected(on).contains(column))
        })
}

fn without_unused_outer_join(cx: &Cx, consumer: &AnyNode) -> Option<Plan> {
    replace_unused_join(cx, *consumer, &|unused: &Unused| {
        let changes_nothing = match unused.kind {
            // With two rows for sure, it is there to fail, as in `single_to_inner_join`.
            JoinKind::Single => cx.ask(unused.input, RowBounds).min < 2,
            JoinKind::Left => {
                unused.repeats_are_ignored || matches_at_most_once(cx, unused.input, unused.on)
            }
            _ => false,
        };
        changes_nothing.then_some(unused.other)
    })
}

fn without_foreign_key_join(cx: &Cx, consumer: &AnyNode) -> Option<Plan> {
    replace_unused_join(cx, *consumer, &|unused: &Unused| {
        let parent = plain::<Scan>(cx, unused.input).filter(|_| unused.kind.needs_match())?;
        let referring = referring_columns(cx, unused.other, &parent, unused.on)?;
        let nullable = referring.difference(&cx.ask(unused.other, NotNullColumns));
        let tests = nullable
            .iter()
            .map(|column| columns(cx).expr(column).is(IsTest::NotNull));
        Some(filtered(cx, &unused.other, &tests.collect()))
    })
}

/// The columns of `child` that `on` equates with those of `parent`, if it says nothing else, and
/// they are a foreign key to just those.
fn referring_columns(cx: &Cx, child: Plan, parent: &Scan, on: &Conjuncts) -> Option<ColumnSet> {
    let link = |condition| {
        let (a, b) = equated_columns(condition)?;
        let oriented = |own, other| Some((own, parent.columns.position_of(other)?));
        oriented(a, b).or_else(|| oriented(b, a))
    };
    let links: Vec<(ColumnId, usize)> = on.iter().map(link).collect::<Option<_>>()?;
    let referring: ColumnSet = links.iter().map(|(column, _)| *column).collect();
    let (table, positions) = match links[..] {
        [(column, _)] => match &cx.ask(child, ColumnOrigins(column))[..] {
            [origin] if !origin.derived => (origin.table.clone(), vec![origin.position]),
            _ => return None,
        },
        // The parts of a longer key must come from one row.
        _ => {
            let parts = std::iter::successors(Some(child), |&plan| supplier(cx, plan, &referring));
            let scan = plain::<Scan>(cx, parts.last()?)?;
            let positions = links
                .iter()
                .map(|(column, _)| scan.columns.position_of(*column));
            (scan.table.clone(), positions.collect::<Option<_>>()?)
        }
    };
    let pairs = || {
        positions
            .iter()
            .zip(links.iter().map(|(_, referenced)| referenced))
    };
    let is_followed = |key: &ForeignKey| {
        let declared = || key.columns.iter().zip(&key.referenced);
        *key.table == *parent.table.name()
            && declared().all(|pair| pairs().any(|other| other == pair))
            && pairs().all(|pair| declared().any(|other| other == pair))
    };
    (table.schema() == parent.table.schema() && table.foreign_keys().iter().any(is_followed))
        .then_some(referring)
}

/// The input from which a filter or a join passes on all of `wanted`.
pub(super) fn supplier(cx: &Cx, plan: Plan, wanted: &ColumnSet) -> Option<Plan> {
    let passes = plain::<Join>(cx, plan).is_some() || plain::<Filter>(cx, plan).is_some();
    let mut inputs = cx.original(plan).inputs().iter().copied();
    inputs.find(|&input| passes && wanted.is_subset(&outputs(cx, input)))
}

/// For two scans, each maybe filtered: the result of [`merged_scans`], and both filters.
fn merged_selections(
    cx: &Cx,
    left: &Plan,
    right: &Plan,
    on: &Conjuncts,
) -> Option<(Plan, Projection, Conjuncts)> {
    let selections = [selection(cx, *left)?, selection(cx, *right)?];
    let (scan, items) = merged_scans(cx, &selections[0].0, &selections[1].0, on)?;
    let [first, second] = selections.map(|(_, predicate)| predicate.cloned().unwrap_or_default());
    let filters = first.and(&second);
    (!filters.is_volatile()).then_some((scan, items, filters))
}

/// One scan that serves for two, and the items that give the columns of both.
fn merged_scans(cx: &Cx, left: &Scan, right: &Scan, on: &Conjuncts) -> Option<(Plan, Projection)> {
    let is_equated = |&position: &usize| {
        left.columns
            .id_at(position)
            .zip(right.columns.id_at(position))
            .is_some_and(|(a, b)| {
                on.iter()
                    .filter_map(equated_columns)
                    .any(|pair| pair == (a, b) || pair == (b, a))
            })
    };
    if left.table != right.table
        || !left
            .table
            .keys()
            .iter()
            .any(|key| key.iter().all(is_equated))
    {
        return None;
    }
    let only_right = right
        .columns
        .iter()
        .filter(|column| left.columns.id_at(column.position).is_none());
    let mut merged: Vec<ScanColumn> = left.columns.iter().chain(only_right).copied().collect();
    merged.sort_by_key(|column| column.position);
    let source = |column: &ScanColumn| {
        (
            column.id,
            columns(cx).expr(left.columns.id_at(column.position).unwrap_or(column.id)),
        )
    };
    let items = kept(cx, &left.columns.outputs())
        .chain(right.columns.iter().map(source))
        .collect();
    Some((
        cx.add(Scan::new(left.table.clone(), merged.into()), []),
        items,
    ))
}

fn with_semi_join_for_distinct(cx: &Cx, consumer: &AnyNode) -> Option<Plan> {
    replace_unused_join(cx, *consumer, &|unused: &Unused| {
        let distinct = plain::<Aggregate>(cx, unused.input)?;
        let applies = unused.kind == JoinKind::Inner
            && distinct.calls.is_empty()
            && !distinct.keys.is_empty()
            && !unused.on.is_volatile()
            && respects_equality(cx, unused.on, &distinct.keys)
            && matches_at_most_once(cx, unused.input, unused.on);
        let rows = applies.then(|| restricted(cx, distinct.input(0), &distinct.keys))?;
        Some(cx.add(
            Join::new(JoinKind::Semi, unused.on.clone()),
            [unused.other, rows],
        ))
    })
}

/// Whether `on` finds at most one right row. A DISTINCT on the right is better dropped.
fn is_lookup(cx: &Cx, right: &Plan, on: &Conjuncts) -> bool {
    !on.is_empty()
        && plain::<Aggregate>(cx, *right).is_none_or(|aggregate| !aggregate.calls.is_empty())
        && matches_at_most_once(cx, *right, on)
}
