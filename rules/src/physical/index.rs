//! Reading a table through an index.

use planner_runtime::{Cx, Delivers, Node, Plan, Providers, Traits};

use super::available::scan_order;
use super::spread::of_table;
use super::{Distribution, IndexScan, RowFilter};
use crate::ColumnId;
use crate::algebra::{Collation, Scan};
use crate::catalog::{Index, Table};
use crate::estimate::{RowCount, Selectivity};
use crate::print;
use crate::scalar::{CompareOp, Conjuncts, Expr};

pub(super) fn register(providers: &mut Providers) {
    providers
        .on::<RowCount, IndexScan>(|cx, scan, _| {
            let whole = cx.add(Scan::clone(&scan), []);
            cx.ask(whole, RowCount) * cx.ask(whole, Selectivity(scan.range.clone()))
        })
        .on::<Delivers, IndexScan>(|cx, scan, _| {
            let mut order = scan_order(&scan, &scan.index.columns).to_vec();
            order.retain(|key| {
                !scan
                    .range
                    .iter()
                    .any(|condition| compares(condition, key.column) == Some(CompareOp::Eq))
            });
            Traits::of::<Collation>(cx, &order.into()).with::<Distribution>(cx, &of_table(&scan))
        });
}

pub(crate) fn describe_scans(providers: &mut Providers) {
    print::describe::<IndexScan>(providers, |cx, read| {
        let mut parts = print::scan(cx, read);
        parts.extend([
            format!("using {}", read.index.name),
            print::on_clause(cx, &read.range),
        ]);
        parts
    });
}

pub(super) fn indexes(_: &Cx, table: &Table) -> Vec<Index> {
    table.indexes().to_vec()
}

/// Each index that can apply some of `predicate`, with those conditions and the others.
pub(super) fn usable_indexes(
    _: &Cx,
    scan: &Node<'_, Scan>,
    predicate: &Conjuncts,
) -> Vec<(Index, Conjuncts, Conjuncts)> {
    let usable = scan.table.indexes().iter().filter_map(|index| {
        let mut used = Vec::new();
        for key in &scan_order(scan, &index.columns) {
            let before = used.len();
            used.extend(
                predicate
                    .iter()
                    .filter(|condition| compares(condition, key.column).is_some()),
            );
            // Later columns are in order only among the rows that agree on this one.
            if !used[before..]
                .iter()
                .any(|condition| compares(condition, key.column) == Some(CompareOp::Eq))
            {
                break;
            }
        }
        let range: Conjuncts = used
            .iter()
            .map(|condition| column_first(condition))
            .collect();
        (!range.is_empty()).then(|| {
            (
                index.clone(),
                range,
                predicate.filter(|condition| !used.contains(&condition)),
            )
        })
    });
    usable.collect()
}

pub(super) fn row_filtered(cx: &Cx, input: &Plan, predicate: &Conjuncts) -> Plan {
    if predicate.is_empty() {
        *input
    } else {
        cx.add(RowFilter::new(predicate.clone()), [*input])
    }
}

/// How `condition` bounds `column` by a literal, if it does.
fn compares(condition: &Expr, column: ColumnId) -> Option<CompareOp> {
    let (op, left, right) = condition.as_comparison()?;
    let bounds = |a: &Expr, b: &Expr| {
        a.as_column() == Some(column) && b.as_literal().is_some_and(|value| !value.is_null())
    };
    (op != CompareOp::NotEq && (bounds(left, right) || bounds(right, left))).then_some(op)
}

fn column_first(condition: &Expr) -> Expr {
    match condition.as_comparison() {
        Some((op, left, right)) if right.as_column().is_some() => {
            Expr::compare(op.flipped(), right.clone(), left.clone())
        }
        _ => condition.clone(),
    }
}
