//! Two selections from one table.

use planner_runtime::{Cx, Node, Plan};

use super::selection;
use crate::algebra::{Project, Scan};
use crate::columns;
use crate::scalar::Conjuncts;

/// If both compute the same items from some rows of one table: a scan that serves both, and over
/// that scan the predicates of the first and of the second. The first's items can read it.
pub fn same_items_of_one_table(
    cx: &Cx,
    a: &Node<Project>,
    b: &Node<Project>,
) -> Option<(Plan, (Conjuncts, Conjuncts))> {
    let (first, first_filter) = selection(cx, &a.input(0))?;
    let (second, second_filter) = selection(cx, &b.input(0))?;
    (first.table == second.table).then_some(())?;
    let shared =
        &mut |id| Some(columns(cx).expr(first.columns.id_at(second.columns.position_of(id)?)?));
    let items = b
        .items
        .iter()
        .map(|(id, expr)| (*id, expr.substitute(shared)));
    let items: Vec<_> = items.collect();
    (a.items[..] == items || a.items.iter().all(|item| items.contains(item))).then_some(())?;
    let missing = second
        .columns
        .iter()
        .filter(|column| first.columns.id_at(column.position).is_none());
    let scan = Scan::new(
        first.table.clone(),
        first.columns.iter().chain(missing).copied().collect(),
    );
    Some((
        cx.add(scan, []),
        (first_filter, second_filter.substitute(shared)),
    ))
}
