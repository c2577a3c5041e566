//! The orders in which a key or an index can be read.

use planner_runtime::{Cx, Node};
use smallvec::SmallVec;

use crate::algebra::{Direction, Scan, SortKey, SortOrder};
use crate::catalog::Index;
use crate::physical::{is_fixed, seek_range};
use crate::properties::null_rejected;
use crate::scalar::{AggregateCall, AggregateFunction, Conjuncts, Expr, IsTest};
use crate::{ColumnId, columns};

/// An index, or else a key, with its columns. Those of a key ascend.
type Path<'a> = (Option<&'a Index>, SmallVec<[(usize, Direction); 4]>);

fn paths(scan: &Scan) -> impl Iterator<Item = Path<'_>> {
    let ascending = |key: &Vec<usize>| key.iter().map(|&at| (at, Direction::ASCENDING)).collect();
    let keys = scan.table.keys().iter().map(ascending);
    let indexes = scan.table.indexes().iter();
    keys.map(|key| (None, key))
        .chain(indexes.map(|index| (Some(index), index.columns[..].into())))
}

/// The order of a path's rows, without the columns that `predicate` fixes.
fn open_keys<'a>(
    scan: &'a Scan,
    path: &'a [(usize, Direction)],
    predicate: &'a Conjuncts,
) -> impl Iterator<Item = SortKey> + 'a {
    let key = |&(at, direction)| Some(SortKey::new(scan.columns.id_at(at)?, direction));
    let keys = path.iter().map_while(key);
    keys.filter(|key| !is_fixed(scan, predicate, key.column))
}

fn reversed(direction: Direction) -> Direction {
    Direction {
        descending: !direction.descending,
        nulls_first: !direction.nulls_first,
    }
}

/// The directions in which a key or an index has the rows that pass `predicate` ordered by `column`.
pub(crate) fn directions(scan: &Scan, predicate: &Conjuncts, column: ColumnId) -> Vec<Direction> {
    let first = paths(scan).filter_map(|(_, path)| open_keys(scan, &path, predicate).next());
    let own = first.filter(|key| key.column == column);
    own.flat_map(|key| [key.direction, reversed(key.direction)])
        .collect()
}

/// Each index or key that has the rows which pass `predicate` in `order` or in its reverse, and
/// the range of it to read.
pub(crate) fn ranges_in_order(
    cx: &Cx,
    scan: &Node<'_, Scan>,
    predicate: &Conjuncts,
    order: &SortOrder,
) -> Vec<(Option<Index>, Conjuncts)> {
    let wanted = order.iter();
    let wanted: SmallVec<[_; 4]> = wanted
        .filter(|key| !is_fixed(scan, predicate, key.column))
        .collect();
    let Some(first) = wanted.first() else {
        return Vec::new();
    };
    let not_null = columns(cx).expr(first.column).is(IsTest::NotNull);
    let may_be_null = |column| {
        let position = scan.columns.position_of(column);
        position.is_none_or(|at| scan.table.columns()[at].nullable)
            && !null_rejected(predicate).contains(column)
    };
    let serves = |(_, path): &Path<'_>| {
        [|direction| direction, reversed].iter().any(|turned| {
            let mut stored = open_keys(scan, path, predicate);
            wanted.iter().all(|key| {
                stored.next().is_some_and(|own| {
                    let direction = turned(own.direction);
                    own.column == key.column
                        && direction.descending == key.direction.descending
                        && (direction == key.direction || !may_be_null(key.column))
                })
            })
        })
    };
    let with_range = |(index, path): Path<'_>| {
        let range = seek_range(cx, scan, path.iter().map(|key| key.0), predicate);
        // The NULLs are at one end, and there may be many.
        let range = range.and(&predicate.filter(|own| *own == not_null));
        (index.cloned(), range)
    };
    paths(scan).filter(serves).map(with_range).collect()
}

/// The [`ranges_in_order`] that have the result of `call` at one end, if it is a `min` or a `max`.
pub(crate) fn extreme_ranges(
    cx: &Cx,
    scan: &Node<'_, Scan>,
    predicate: &Conjuncts,
    call: &AggregateCall,
) -> Vec<(Option<Index>, Conjuncts)> {
    use AggregateFunction::{Max, Min};
    let is_extreme = matches!(call.function, Min | Max) && call.filter.is_none();
    let column = call.args.first().and_then(Expr::as_column);
    let Some(column) = column.filter(|_| is_extreme) else {
        return Vec::new();
    };
    let not_null = columns(cx).expr(column).is(IsTest::NotNull);
    let predicate = predicate.iter().cloned().chain([not_null]).collect();
    ranges_in_order(cx, scan, &predicate, &[SortKey::ascending(column)].into())
}
