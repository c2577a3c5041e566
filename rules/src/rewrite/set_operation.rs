//! Helpers of the rules for set operations.

use planner_runtime::{Cx, Node, Plan};

use super::build::{items_respect_equality, plain, respects_equality, selection};
use super::nested_unions::innermost_branches;
use crate::algebra::{ColumnList, Project, Projection, Rows, Scan, Values};
use crate::properties::UniqueKeys;
use crate::scalar::{Conjuncts, Expr, IsTest};
use crate::{ColumnId, ColumnSet, columns};

rule_macros::include_rules!("set_operation.rules");

fn implies(_: &Cx, premise: &bool, conclusion: &bool) -> bool {
    !premise || *conclusion
}

fn both(_: &Cx, a: &bool, b: &bool) -> bool {
    *a && *b
}

fn has_no_volatile(_: &Cx, items: &Projection) -> bool {
    !items.iter().any(|(_, expr)| expr.is_volatile())
}

fn defined_by(_: &Cx, items: &Projection) -> ColumnList {
    items.iter().map(|(id, _)| *id).collect()
}

fn only_renames(_: &Cx, items: &Projection, columns: &ColumnList) -> bool {
    items.len() == columns.len()
        && items.iter().all(|(_, expr)| expr.as_column().is_some())
        && items.columns() == columns.to_set()
}

/// The rows of all constant inputs, with the columns in the order of `ids`, and the other inputs.
fn constant_rows(cx: &Cx, inputs: &[Plan], ids: &ColumnList) -> Option<(Rows, Vec<Plan>)> {
    let values = |input| plain::<Values>(cx, input);
    let constant = || inputs.iter().filter_map(|&input| values(input));
    constant().nth(1)?;
    let mut rows = Vec::new();
    for values in constant() {
        let positions: rustc_hash::FxHashMap<_, _> = values.columns.iter().zip(0..).collect();
        let positions: Vec<usize> = ids
            .iter()
            .map(|id| positions.get(id).copied())
            .collect::<Option<_>>()?;
        rows.extend(
            values
                .rows
                .iter()
                .map(|row| positions.iter().map(|&at| row[at].clone()).collect()),
        );
    }
    let others = inputs
        .iter()
        .copied()
        .filter(|&input| values(input).is_none());
    Some((rows.into(), others.collect()))
}

/// Two projections of some rows of one table, both in terms of one scan.
#[derive(Debug)]
struct Selections {
    scan: Plan,
    items: [Projection; 2],
    filters: [Conjuncts; 2],
}

impl Selections {
    fn scan(&self) -> Plan {
        self.scan
    }
}

fn of_one_table(cx: &Cx, a: &Node<'_, Project>, b: &Node<'_, Project>) -> Option<Selections> {
    let safe = |project: &Node<'_, Project>| {
        let (scan, predicate) = selection(cx, &project.input(0))?;
        let is_safe = !predicate.may_fail()
            && !predicate.is_volatile()
            && has_no_volatile(cx, &project.items);
        (is_safe && !project.items.is_empty()).then_some((scan, predicate))
    };
    let ((first, first_filter), (second, second_filter)) = (safe(a)?, safe(b)?);
    if first.table != second.table {
        return None;
    }
    let missing = second
        .columns
        .iter()
        .filter(|column| first.columns.id_at(column.position).is_none());
    let scan = Scan::new(
        first.table.clone(),
        first.columns.iter().chain(missing).copied().collect(),
    );
    let shared =
        &mut |id| Some(columns(cx).expr(first.columns.id_at(second.columns.position_of(id)?)?));
    let second_items = b
        .items
        .iter()
        .map(|(id, expr)| (*id, expr.substitute(shared)))
        .collect();
    let filters = [first_filter, second_filter.substitute(shared)];
    Some(Selections {
        scan: cx.add(scan, []),
        items: [a.items.clone(), second_items],
        filters,
    })
}

fn has_same_items(
    _: &Cx,
    Selections {
        items: [first, second],
        ..
    }: &Selections,
) -> bool {
    first == second || first.iter().all(|item| second.contains(item))
}

fn output_decides_second(cx: &Cx, both: &Selections) -> bool {
    let shown: ColumnSet = both.items[0]
        .iter()
        .filter_map(|(_, expr)| expr.as_column())
        .collect();
    let second = &both.filters[1];
    (second.columns().is_subset(&shown) && respects_equality(cx, second, &shown))
        || cx.ask(both.scan, UniqueKeys).covers(&shown)
}

fn either_filter(_: &Cx, both: &Selections) -> Conjuncts {
    Expr::or(both.filters.iter().map(Conjuncts::to_expr)).into()
}

fn both_filters(_: &Cx, both: &Selections) -> Conjuncts {
    both.filters[0].and(&both.filters[1])
}

fn first_filter_only(_: &Cx, both: &Selections) -> Conjuncts {
    both.filters[0].and(&both.filters[1].to_expr().is(IsTest::NotTrue).into())
}

/// A projection of `ids` onto copies, and the condition that each is not distinct from its copy.
fn matched_copies(cx: &Cx, input: &Plan, ids: &ColumnList) -> Option<(Projection, Conjuncts)> {
    let columns = columns(cx);
    let copy = |&id: &ColumnId| {
        (
            columns.intern_copy(("matched", *input), id),
            columns.expr(id),
        )
    };
    let items: Projection = ids.iter().map(copy).collect();
    let on = items
        .iter()
        .map(|(copy, original)| Expr::not_distinct(original.clone(), columns.expr(*copy)))
        .collect();
    (!ids.is_empty()).then_some((items, on))
}
