//! Simpler kinds of join, and joins that nothing needs.

use planner_runtime::{Cx, Plan};

use super::vocabulary::*;
use crate::algebra::{Projection, Scan, ScanColumn, ScanColumns};
use crate::catalog::ForeignKey;
use crate::properties::{ColumnOrigins, equated_columns};
use crate::scalar::{Conjuncts, IsTest};
use crate::{ColumnId, ColumnSet, columns};

rule_macros::include_rules!("join.rules");

/// The columns of `child` that `on` equates with those of `parent`, if it says nothing else, and
/// they are a foreign key to just those.
fn foreign_key(cx: &Cx, child: &Plan, parent: &Scan, on: &Conjuncts) -> Option<ColumnSet> {
    let link = |condition| {
        let (a, b) = equated_columns(condition)?;
        let oriented = |own, other| Some((own, parent.columns.position_of(other)?));
        oriented(a, b).or_else(|| oriented(b, a))
    };
    let links: Vec<(ColumnId, usize)> = on.iter().map(link).collect::<Option<_>>()?;
    let referring: ColumnSet = links.iter().map(|(column, _)| *column).collect();
    let (table, positions) = match links[..] {
        [(column, _)] => match &cx.ask(*child, ColumnOrigins(column))[..] {
            [origin] if !origin.derived => (origin.table.clone(), vec![origin.position]),
            _ => return None,
        },
        // The parts of a longer key must come from one row.
        _ => {
            let scan = plain::<Scan>(cx, suppliers(cx, *child, &referring).last()?)?;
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

/// Whether `on` equates each column of a key of the table in one scan of it with that in the other.
fn equates_key(_: &Cx, on: &Conjuncts, left: &Scan, right: &Scan) -> bool {
    let is_equated = |&position: &usize| {
        let ids = left
            .columns
            .id_at(position)
            .zip(right.columns.id_at(position));
        let mut pairs = on.iter().filter_map(equated_columns);
        pairs.any(|(a, b)| ids == Some((a, b)) || ids == Some((b, a)))
    };
    let mut keys = left.table.keys().iter();
    keys.any(|key| key.iter().all(is_equated))
}

/// The columns of one scan that serves for two, and the items that give those of `right` from it.
pub(super) fn merged_columns(
    cx: &Cx,
    left: &ScanColumns,
    right: &ScanColumns,
) -> (ScanColumns, Projection) {
    let twin = |column: &ScanColumn| left.id_at(column.position);
    let only_right = right.iter().filter(|column| twin(column).is_none());
    let mut merged: Vec<ScanColumn> = left.iter().chain(only_right).copied().collect();
    merged.sort_by_key(|column| column.position);
    let source = |column: &ScanColumn| columns(cx).expr(twin(column).unwrap_or(column.id));
    let items = right.iter().map(|column| (column.id, source(column)));
    (merged.into(), items.collect())
}
