//! Reading a part of a table, through an index or a key.

use planner_runtime::{Cx, Delivers, Node, Plan, Providers, Traits};
use smallvec::SmallVec;

use super::available::scan_order;
use super::bounds::{
    as_bound, implied_bounds, is_known, is_row_comparison, is_stable, listed_values,
};
use super::spread::of_table;
use super::{Distribution, IndexScan, RowFilter, SeekScan};
use crate::algebra::{Collation, Scan};
use crate::catalog::{Index, Table};
use crate::estimate::{RowCount, Selectivity};
use crate::scalar::{CompareOp, Conjuncts, Expr};
use crate::{ColumnId, columns, print};

pub(super) fn register(providers: &mut Providers) {
    providers
        .on::<RowCount, IndexScan>(|cx, scan, _| rows_within(cx, &scan, &scan.range))
        .on::<RowCount, SeekScan>(|cx, scan, _| rows_within(cx, &scan, &scan.range))
        .on::<Delivers, IndexScan>(|cx, scan, _| {
            let mut order = scan_order(&scan, &scan.index.columns).to_vec();
            order.retain(|key| !fixes(&scan.range, key.column));
            Traits::of::<Collation>(cx, &order.into()).with::<Distribution>(cx, &of_table(&scan))
        })
        .on::<Delivers, SeekScan>(|cx, scan, _| Traits::of::<Distribution>(cx, &of_table(&scan)));
}

fn rows_within(cx: &Cx, scan: &Scan, range: &Conjuncts) -> f64 {
    let whole = cx.add(scan.clone(), []);
    cx.ask(whole, RowCount) * cx.ask(whole, Selectivity(range.clone()))
}

pub(crate) fn describe_scans(providers: &mut Providers) {
    fn parts(cx: &Cx, scan: &Scan, index: Option<&Index>, range: &Conjuncts) -> Vec<String> {
        let mut parts = print::scan(cx, scan);
        parts.extend(index.map(|index| format!("using {}", index.name)));
        parts.push(print::on_clause(cx, range));
        parts
    }
    print::describe::<IndexScan>(providers, |cx, read| {
        parts(cx, read, Some(&read.index), &read.range)
    });
    print::describe::<SeekScan>(providers, |cx, read| {
        parts(cx, read, read.index.as_ref(), &read.range)
    });
}

pub(super) fn indexes(_: &Cx, table: &Table) -> Vec<Index> {
    table.indexes().to_vec()
}

/// Whether one of `conditions` equates `column` with a literal.
pub(crate) fn fixes(conditions: &[Expr], column: ColumnId) -> bool {
    let bound = |condition| as_bound(condition, column, is_known);
    conditions
        .iter()
        .filter_map(bound)
        .any(|own| is_equality(&own))
}

fn is_equality(condition: &Expr) -> bool {
    matches!(condition.as_comparison(), Some((CompareOp::Eq, ..)))
}

/// The conditions that narrow a search by the columns at `positions`. `usable` gives a condition in
/// the form that the search takes, if it takes it; of the others, it takes the bounds that follow.
fn range_of(
    cx: &Cx,
    scan: &Scan,
    positions: impl Iterator<Item = usize>,
    predicate: &Conjuncts,
    usable: impl Fn(&Expr, ColumnId) -> Option<Expr>,
) -> Conjuncts {
    let mut range = SmallVec::<[Expr; 4]>::new();
    for column in positions.map_while(|position| scan.columns.id_at(position)) {
        let before = range.len();
        for condition in predicate
            .iter()
            .filter(|own| own.columns().contains(column))
        {
            match usable(condition, column) {
                Some(bound) => range.push(bound),
                None => range.extend(implied_bounds(condition, &columns(cx).expr(column))),
            }
        }
        // Later columns are in order only among the rows that agree on this one.
        let is_point = |own: &Expr| is_equality(own) || listed_values(own, column).is_some();
        if !range[before..].iter().any(is_point) {
            break;
        }
    }
    range.into_iter().collect()
}

fn literal_range(cx: &Cx, scan: &Scan, index: &Index, predicate: &Conjuncts) -> Conjuncts {
    let positions = index.columns.iter().map(|column| column.0);
    range_of(cx, scan, positions, predicate, |condition, column| {
        as_bound(condition, column, is_known)
    })
}

/// Each index that `predicate` bounds by literals, with those bounds and what is left to test.
pub(super) fn usable_indexes(
    cx: &Cx,
    scan: &Node<'_, Scan>,
    predicate: &Conjuncts,
) -> Vec<(Index, Conjuncts, Conjuncts)> {
    let usable = scan.table.indexes().iter().filter_map(|index| {
        let range = literal_range(cx, scan, index, predicate);
        let is_applied = |condition: &Expr| {
            let bound = |column| as_bound(condition, column, is_known);
            let mut bounds = condition.columns().iter().filter_map(bound);
            bounds.any(|bound| range.contains(&bound))
        };
        let rest = (!range.is_empty()).then(|| predicate.filter(|own| !is_applied(own)))?;
        Some((index.clone(), range, rest))
    });
    usable.collect()
}

/// Whether `predicate` equates `column` with a value that stays the same while `scan` is read.
pub(crate) fn is_fixed(scan: &Scan, predicate: &Conjuncts, column: ColumnId) -> bool {
    let bound = |condition| as_bound(condition, column, |value| is_stable(value, scan));
    let mut bounds = predicate.iter().filter_map(bound);
    bounds.any(|own| is_equality(&own))
}

/// The range of a [`SeekScan`] by the columns at `positions`.
pub(crate) fn seek_range(
    cx: &Cx,
    scan: &Scan,
    positions: impl Iterator<Item = usize> + Clone,
    predicate: &Conjuncts,
) -> Conjuncts {
    let read = positions.clone().map_while(|at| scan.columns.id_at(at));
    let read: SmallVec<[_; 4]> = read.collect();
    range_of(cx, scan, positions, predicate, |condition, column| {
        let place = read.iter().position(|&own| own == column)?;
        let are_stable = |items: &[Expr]| items.iter().all(|item| is_stable(item, scan));
        let is_usable = listed_values(condition, column).is_some_and(are_stable)
            || is_row_comparison(condition, &read[place..], scan);
        match is_usable {
            true => Some(condition.clone()),
            false => as_bound(condition, column, |value| is_stable(value, scan)),
        }
    })
}

/// The range that `predicate` allows of each key, and of each index where it is narrower than
/// literal bounds can say.
pub(crate) fn seekable_ranges(
    cx: &Cx,
    scan: &Node<'_, Scan>,
    predicate: &Conjuncts,
) -> Vec<(Option<Index>, Conjuncts)> {
    let of_key = |key: &Vec<usize>| (None, seek_range(cx, scan, key.iter().copied(), predicate));
    let of_indexes = scan.table.indexes().iter().filter_map(|index| {
        let positions = index.columns.iter().map(|column| column.0);
        let range = seek_range(cx, scan, positions, predicate);
        let is_narrower = !range.is_empty() && range != literal_range(cx, scan, index, predicate);
        is_narrower.then(|| (Some(index.clone()), range))
    });
    let ranges = scan.table.keys().iter().map(of_key).chain(of_indexes);
    ranges.filter(|(_, range)| !range.is_empty()).collect()
}

/// Whether `predicate` narrows the search of one of the table's keys or indexes.
pub fn is_searchable(cx: &Cx, scan: &Node<'_, Scan>, predicate: &Conjuncts) -> bool {
    !seekable_ranges(cx, scan, predicate).is_empty()
        || !usable_indexes(cx, scan, predicate).is_empty()
}

pub(super) fn row_filtered(cx: &Cx, input: &Plan, predicate: &Conjuncts) -> Plan {
    if predicate.is_empty() {
        *input
    } else {
        cx.add(RowFilter::new(predicate.clone()), [*input])
    }
}
