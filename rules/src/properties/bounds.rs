//! The least and the greatest number of rows.

use planner_runtime::{Cx, Metadata, Plan, Providers};

use super::{
    Pairing, UniqueKeys, inherit, inherit_through_marks, matches_at_most_once, on_pairings,
};
use crate::ColumnSet;
use crate::algebra::{
    Aggregate, Except, Filter, GroupingSets, Intersect, JoinKind, Limit, Project, Union, Values,
    Window,
};

/// How many rows a plan can give, whatever the tables hold. A minimum above zero marks a plan that
/// gives a row even on empty input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowBounds;

impl Metadata for RowBounds {
    type Answer = Bounds;

    fn fallback(&self, _: &Cx, _: Plan) -> Bounds {
        Bounds::at_most(None)
    }
}

/// A range of row counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// There are at least so many rows.
    pub min: u64,
    /// There are at most so many; `None` if there is no limit.
    pub max: Option<u64>,
}

impl Bounds {
    /// Always `rows` rows.
    pub const fn exactly(rows: u64) -> Self {
        Self {
            min: rows,
            max: Some(rows),
        }
    }

    /// Whether there are never more than `rows` rows.
    pub fn is_at_most(self, rows: u64) -> bool {
        self.max.is_some_and(|max| max <= rows)
    }

    const fn at_most(max: Option<u64>) -> Self {
        Self { min: 0, max }
    }

    fn capped(self, cap: Option<u64>) -> Self {
        Self {
            min: self.min.min(cap.unwrap_or(u64::MAX)),
            max: self.max.into_iter().chain(cap).min(),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            min: self.min.saturating_add(other.min),
            max: self.max.zip(other.max).and_then(|(a, b)| a.checked_add(b)),
        }
    }

    /// The bounds of the groups of these rows.
    fn grouped(self) -> Self {
        Self {
            min: self.min.min(1),
            ..self
        }
    }

    fn grouped_by(self, keys: &ColumnSet) -> Self {
        if keys.is_empty() {
            Self::exactly(1)
        } else {
            self.grouped()
        }
    }
}

fn of(cx: &Cx, plan: Plan) -> Bounds {
    cx.ask(plan, RowBounds)
}

fn capped_by_keys(cx: &Cx, plan: Plan, bounds: Bounds) -> Bounds {
    let is_single = cx.ask(plan, UniqueKeys).covers(&ColumnSet::new());
    bounds.capped(is_single.then_some(1))
}

pub(super) fn register(providers: &mut Providers) {
    providers
        .on::<RowBounds, Values>(|_, values, _| Bounds::exactly(values.rows.len() as u64))
        .on::<RowBounds, Filter>(|cx, filter, _| match of(cx, filter.input(0)) {
            _ if filter.predicate.is_never_true() => Bounds::exactly(0),
            input if filter.predicate.is_empty() => input,
            input => capped_by_keys(cx, filter.plan(), Bounds::at_most(input.max)),
        })
        .on::<RowBounds, Aggregate>(|cx, aggregate, _| match aggregate.keys.is_empty() {
            true => Bounds::exactly(1),
            false => capped_by_keys(cx, aggregate.plan(), of(cx, aggregate.input(0)).grouped()),
        })
        .on::<RowBounds, GroupingSets>(|cx, grouping, _| {
            let input = of(cx, grouping.input(0));
            let sets = grouping.sets.iter().map(|set| input.grouped_by(set));
            sets.fold(Bounds::exactly(0), Bounds::plus)
        })
        .on::<RowBounds, Limit>(|cx, limit, _| {
            let Bounds { min, max } = of(cx, limit.input(0));
            let skip = |rows: u64| rows.saturating_sub(limit.offset);
            Bounds {
                min: skip(min),
                max: max.map(skip),
            }
            .capped(limit.fetch)
        })
        .on::<RowBounds, Union>(|cx, union, _| {
            let inputs = union.inputs().iter().map(|&input| of(cx, input));
            let total = inputs.fold(Bounds::exactly(0), Bounds::plus);
            if union.all { total } else { total.grouped() }
        })
        .on::<RowBounds, Intersect>(|cx, intersect, _| {
            Bounds::at_most(
                intersect
                    .inputs()
                    .iter()
                    .filter_map(|&input| of(cx, input).max)
                    .min(),
            )
        })
        .on::<RowBounds, Except>(|cx, except, _| Bounds::at_most(of(cx, except.input(0)).max));
    inherit::<RowBounds, Project>(providers);
    inherit::<RowBounds, Window>(providers);
    inherit_through_marks::<RowBounds>(providers);
    on_pairings::<RowBounds>(providers, joined);
}

fn joined(cx: &Cx, join: Pairing<'_>) -> Bounds {
    let left = of(cx, join.left);
    match join.kind {
        JoinKind::Inner if join.on.is_never_true() => return Bounds::exactly(0),
        JoinKind::Single => return left,
        JoinKind::Semi | JoinKind::Anti => return Bounds::at_most(left.max),
        _ => {}
    }
    let right = of(cx, join.right);
    let times = |rows: Option<u64>, each: Option<u64>| match (rows, each) {
        (Some(0), _) | (_, Some(0)) => Some(0),
        _ => rows?.checked_mul(each?),
    };
    // Keys only matter where they can make the product finite.
    let matches = |outer: Bounds, inner: Bounds, input| {
        let is_once = outer.max.is_some() && matches_at_most_once(cx, input, join.on);
        inner.capped(is_once.then_some(1)).max
    };
    let mut pairs = Bounds::at_most(times(left.max, matches(left, right, join.right)));
    if !join.is_lateral {
        pairs = pairs.capped(times(right.max, matches(right, left, join.left)));
    }
    if join.on.is_empty() {
        pairs.min = left.min.saturating_mul(right.min);
    }
    let preserving = |outer: Bounds, inner: Bounds, input| Bounds {
        min: pairs.min.max(outer.min),
        max: times(
            outer.max,
            matches(outer, inner, input).map(|rows| rows.max(1)),
        ),
    };
    match join.kind {
        JoinKind::Left => preserving(left, right, join.right),
        JoinKind::Right => preserving(right, left, join.left),
        JoinKind::Full => Bounds {
            min: pairs.min.max(left.min).max(right.min),
            max: preserving(left, right, join.right).plus(right).max,
        },
        _ => pairs,
    }
}
