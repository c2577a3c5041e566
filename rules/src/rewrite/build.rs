//! Small helpers that the rules of several topics share.

use planner_runtime::{Cx, Node, Operator, Plan};
use rustc_hash::FxHashMap;

use crate::algebra::{ColumnList, Filter, Project, Projection, Scan};
use crate::properties::{Effects, RowBounds, outputs};
use crate::scalar::{Conjuncts, DataType, Equality, Expr};
use crate::{ColumnId, ColumnSet, columns};

/// By how many nodes inlining may enlarge expressions. Without a cap, a stack of projections that
/// each read a column twice would double them at every level.
const MOST_GROWTH: usize = 100;

/// Up to this length, searching a projection is quicker than hashing it.
const SHORT: usize = 24;

/// The top node of `plan`, if its class is `T` itself. A subclass may mean something else.
#[inline]
pub(super) fn plain<T: Operator>(cx: &Cx, plan: Plan) -> Option<Node<'_, T>> {
    let node = cx.original(plan);
    (node.class() == T::class()).then(|| node.get())?
}

/// The scan that `plan` is, or that it filters by the predicate.
#[inline]
pub(super) fn selection(cx: &Cx, plan: Plan) -> Option<(Node<'_, Scan>, Option<&Conjuncts>)> {
    let filter = plain::<Filter>(cx, plan);
    let scan = plain::<Scan>(cx, filter.map_or(plan, |filter| filter.input(0)))?;
    Some((scan, filter.map(|filter| &filter.fields().predicate)))
}

/// The conditions of both predicates.
pub(super) fn and(_: &Cx, first: &Conjuncts, second: &Conjuncts) -> Conjuncts {
    first.and(second)
}

/// `input` under a filter, unless the predicate is empty.
pub(super) fn filtered(cx: &Cx, input: &Plan, predicate: &Conjuncts) -> Plan {
    match predicate.is_empty() {
        true => *input,
        false => cx.add(Filter::new(predicate.clone()), [*input]),
    }
}

/// `input` with only the columns `wanted`.
pub(super) fn restricted(cx: &Cx, input: Plan, wanted: &ColumnSet) -> Plan {
    match outputs(cx, input) == *wanted {
        true => input,
        false => cx.add(Project::new(kept(cx, wanted).collect()), [input]),
    }
}

/// Items that pass these columns on.
pub(super) fn kept<'a>(
    cx: &'a Cx,
    ids: &'a ColumnSet,
) -> impl Iterator<Item = (ColumnId, Expr)> + 'a {
    let known = columns(cx);
    ids.iter().map(|id| known.kept(id))
}

/// The projection that outputs what `plan` does.
pub(super) fn same_columns(cx: &Cx, plan: &Plan) -> Projection {
    kept(cx, &outputs(cx, *plan)).collect()
}

/// The columns of `plan`, with `mark` as a constant.
pub(super) fn with_mark(cx: &Cx, plan: &Plan, mark: &ColumnId, value: &bool) -> Projection {
    kept(cx, &outputs(cx, *plan))
        .chain([(*mark, Expr::boolean(*value))])
        .collect()
}

/// The columns of `plan`, and NULL for those of `absent`.
pub(super) fn with_nulls(cx: &Cx, plan: &Plan, absent: &Plan) -> Projection {
    let (present, absent) = (outputs(cx, *plan), outputs(cx, *absent));
    let nulls = absent
        .iter()
        .map(|id| (id, Expr::null(columns(cx).data_type(id))));
    kept(cx, &present).chain(nulls).collect()
}

/// The columns that `plan` outputs.
pub(super) fn column_list(cx: &Cx, plan: &Plan) -> ColumnList {
    outputs(cx, *plan).iter().collect()
}

/// The columns that `plan` outputs.
pub(super) fn column_set(cx: &Cx, plan: &Plan) -> ColumnSet {
    outputs(cx, *plan)
}

/// Whether a second copy of `plan` gives the same rows.
pub(super) fn is_repeatable(cx: &Cx, plan: &Plan) -> bool {
    cx.ask(*plan, Effects).is_repeatable()
}

/// Whether the columns can be keys. A host engine's types need not have an equality at all.
pub(super) fn can_group_by(cx: &Cx, ids: &ColumnSet) -> bool {
    ids.iter()
        .map(|id| columns(cx).data_type(id))
        .all(|data_type| {
            !matches!(data_type, DataType::Opaque(_)) || Equality::of(cx).is_identity(data_type)
        })
}

/// Whether rows that are equal in the columns `merged` pass or fail each condition together.
pub(super) fn respects_equality(cx: &Cx, predicate: &Conjuncts, merged: &ColumnSet) -> bool {
    Equality::of(cx).is_respected_by(predicate, merged)
}

/// Whether rows that are equal in the columns `merged` give equal items.
pub(super) fn items_respect_equality(cx: &Cx, items: &Projection, merged: &ColumnSet) -> bool {
    Equality::of(cx).is_respected_by(items.iter().map(|(_, expr)| expr), merged)
}

/// Whether `plan` gives a row whatever the tables hold.
pub(super) fn always_has_row(cx: &Cx, plan: &Plan) -> bool {
    cx.ask(*plan, RowBounds).min > 0
}

/// A column for a rule's own use, which is none of `scope`. The same arguments give the same one.
pub(super) fn new_column(
    cx: &Cx,
    scope: &ColumnSet,
    name: &'static str,
    data_type: DataType,
) -> ColumnId {
    columns(cx).intern((name, scope.clone(), data_type), name, data_type)
}

/// Like [`new_column`], for another version of `original`.
pub(super) fn new_version(
    cx: &Cx,
    scope: &ColumnSet,
    role: &'static str,
    original: ColumnId,
) -> ColumnId {
    columns(cx).intern_copy((role, scope.clone()), original)
}

/// Whether a condition can be evaluated on rows that have the columns `available`, as often or as
/// seldom as one likes. One that reads an outer row stays where decorrelation can find it.
#[inline]
pub(super) fn is_bound_by(condition: &Expr, available: &ColumnSet) -> bool {
    condition.columns().is_subset(available) && !condition.is_volatile()
}

/// The conditions that pass `test` and the others, if any passes.
pub(super) fn split(
    predicate: &Conjuncts,
    test: impl Fn(&Expr) -> bool,
) -> Option<(Conjuncts, Conjuncts)> {
    predicate
        .iter()
        .any(&test)
        .then(|| predicate.partition(test))
}

/// The conditions that keep or drop whole groups by `keys` and the others, if any does.
pub(super) fn split_over_groups(
    cx: &Cx,
    predicate: &Conjuncts,
    keys: &ColumnSet,
) -> Option<(Conjuncts, Conjuncts)> {
    split(predicate, |condition| {
        is_bound_by(condition, keys) && Equality::of(cx).is_respected_by([condition], keys)
    })
}

/// The conditions that are bound by the columns of `input` and the others, if any is.
pub(super) fn split_bound_by(
    cx: &Cx,
    predicate: &Conjuncts,
    input: &Plan,
) -> Option<(Conjuncts, Conjuncts)> {
    let available = (!predicate.is_empty()).then(|| outputs(cx, *input))?;
    split(predicate, |condition| is_bound_by(condition, &available))
}

/// Rewrites expressions over the outputs of a projection into expressions over its input.
pub(super) struct Inliner<'a> {
    items: &'a Projection,
    /// The items that do not keep a column; only filled for long projections.
    changed: FxHashMap<ColumnId, &'a Expr>,
    /// How many more nodes may be added.
    allowance: usize,
    /// The computed items that have been inlined once, which adds nothing to the plan.
    inlined: ColumnSet,
}

impl<'a> Inliner<'a> {
    pub(super) fn new(items: &'a Projection) -> Self {
        let mut changed = FxHashMap::default();
        if items.len() > SHORT {
            let changes = items
                .iter()
                .filter(|(id, expr)| expr.as_column() != Some(*id));
            changed.extend(changes.map(|(id, expr)| (*id, expr)));
        }
        Self {
            items,
            changed,
            allowance: MOST_GROWTH,
            inlined: ColumnSet::new(),
        }
    }

    fn definition(&self, column: ColumnId) -> Option<&'a Expr> {
        match self.items.len() > SHORT {
            true => self.changed.get(&column).copied(),
            false => self
                .items
                .definition(column)
                .filter(|expr| expr.as_column() != Some(column)),
        }
    }

    /// `None` if the result would be too large, or a volatile item would be evaluated twice.
    pub(super) fn inline(&mut self, expr: &Expr) -> Option<Expr> {
        let mut fits = true;
        let result = expr.substitute(&mut |column| {
            let definition = self.definition(column)?;
            let is_leaf = definition.inputs().is_empty() && !definition.is_volatile();
            if !is_leaf && !self.inlined.insert(column) {
                fits &= !definition.is_volatile() && definition.size() <= self.allowance;
                self.allowance = self.allowance.saturating_sub(definition.size());
            }
            Some(definition.clone())
        });
        (fits && result.depth() <= Expr::MAX_DEPTH).then_some(result)
    }

    /// Like [`Self::inline`], for where the projection stays too, or runs on other rows.
    pub(super) fn inline_copy(&mut self, expr: &Expr) -> Option<Expr> {
        let is_volatile = |column| self.definition(column).is_some_and(Expr::is_volatile);
        (!expr.columns().iter().any(is_volatile)).then(|| self.inline(expr))?
    }

    pub(super) fn inline_copies(&mut self, predicate: &Conjuncts) -> Option<Conjuncts> {
        let mut read = predicate.columns().iter();
        if read.all(|column| self.definition(column).is_none()) {
            return Some(predicate.clone());
        }
        predicate
            .iter()
            .map(|condition| self.inline_copy(condition))
            .collect()
    }
}

/// Whether removing a projection with these items from above `input` would let one of the input's
/// columns stand in for a column of `read` that comes from elsewhere.
pub(super) fn would_capture(cx: &Cx, read: &ColumnSet, items: &Projection, input: Plan) -> bool {
    let foreign = read.difference(&items.outputs());
    !foreign.is_empty() && foreign.intersects(&outputs(cx, input))
}
