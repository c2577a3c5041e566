//! The conditions that hold in every row, and the constant and equal columns that follow.

use std::cmp::Reverse;

use planner_runtime::{Cx, Metadata, Plan, Providers};
use rustc_hash::FxHashMap;
use rustc_hash::FxHashSet;

use super::{Pairing, Renaming, inherit, inherit_through_marks, on_pairings, outputs};
use crate::algebra::{
    Aggregate, Except, Filter, Intersect, JoinKind, Limit, Project, Union, Values, Window,
};
use crate::scalar::{CompareOp, Conjuncts, Equality, Expr, ExprKind, IsTest};
use crate::{ColumnId, ColumnSet, List};

/// Conditions on the output columns that are true in every row. None is volatile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KnownPredicates;

impl Metadata for KnownPredicates {
    type Answer = Conjuncts;

    fn fallback(&self, _: &Cx, _: Plan) -> Conjuncts {
        Conjuncts::empty()
    }
}

/// The [`KnownPredicates`] that compare one column with literals. They are asked for often, and
/// gathering them apart spares copying every join condition up the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ColumnConditions;

impl Metadata for ColumnConditions {
    type Answer = Conjuncts;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Conjuncts {
        cx.ask(plan, KnownPredicates).filter(Self::wants)
    }
}

/// The columns that are identical in every row, each with that value as a literal of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConstantColumns;

impl Metadata for ConstantColumns {
    type Answer = List<(ColumnId, Expr)>;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Self::Answer {
        let (conditions, mut seen) = (cx.ask(plan, ColumnConditions), ColumnSet::new());
        let constants = conditions
            .iter()
            .filter_map(|item| constant_column(cx, item));
        constants
            .filter(|(column, _)| seen.insert(*column))
            .collect()
    }
}

/// The classes of two or more columns that are equal, and not NULL, in every row. Ask [`Equality`]
/// before you put one for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EqualColumns;

impl Metadata for EqualColumns {
    type Answer = List<ColumnSet>;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Self::Answer {
        let known = cx.ask(plan, KnownPredicates);
        equal_classes(known.iter().filter_map(equated_columns)).into()
    }
}

/// The classes that follow from pairs of equal columns.
pub(crate) fn equal_classes(pairs: impl Iterator<Item = (ColumnId, ColumnId)>) -> Vec<ColumnSet> {
    let mut classes: Vec<ColumnSet> = Vec::new();
    let mut class_of = FxHashMap::default();
    for (a, b) in pairs {
        let mut both = [a, b].map(|column| {
            *class_of.entry(column).or_insert_with(|| {
                classes.push(ColumnSet::single(column));
                classes.len() - 1
            })
        });
        if both[0] != both[1] {
            // The smaller class moves, so that no column moves often.
            both.sort_by_key(|&class| Reverse(classes[class].len()));
            let [kept, gone] = both;
            let moved = std::mem::take(&mut classes[gone]);
            class_of.extend(moved.iter().map(|column| (column, kept)));
            classes[kept].union_with(&moved);
        }
    }
    classes.retain(|class| !class.is_empty());
    classes
}

/// The columns of `a = b`, if they are two.
#[inline]
pub(crate) fn equated_columns(condition: &Expr) -> Option<(ColumnId, ColumnId)> {
    let (CompareOp::Eq, a, b) = condition.as_comparison()? else {
        return None;
    };
    a.as_column().zip(b.as_column()).filter(|(a, b)| a != b)
}

/// The column of a condition that compares it with literals, or says that it is NULL.
pub(crate) fn column_condition(condition: &Expr) -> Option<ColumnId> {
    let is_literal = |expr: &Expr| expr.as_literal().is_some();
    match (condition.kind(), condition.inputs()) {
        (ExprKind::Compare(_), [a, b]) if is_literal(a) => b.as_column(),
        (
            ExprKind::Compare(_) | ExprKind::InList | ExprKind::Is(IsTest::Null),
            [value, items @ ..],
        ) => value.as_column().filter(|_| items.iter().all(is_literal)),
        _ => None,
    }
}

/// The column that `condition` makes identical to a literal, and that literal.
pub(crate) fn constant_column(cx: &Cx, condition: &Expr) -> Option<(ColumnId, Expr)> {
    let (column, value) = match (condition.kind(), condition.inputs()) {
        (ExprKind::Is(IsTest::Null), [column]) => {
            return Some((column.as_column()?, Expr::null(column.data_type())));
        }
        (ExprKind::Compare(CompareOp::Eq), [a, b]) if a.as_column().is_some() => {
            (a, b.as_literal()?)
        }
        (ExprKind::Compare(CompareOp::Eq), [a, b]) => (b, a.as_literal()?),
        _ => return None,
    };
    let data_type = column.data_type();
    let typed = value
        .cast(data_type)
        .ok()
        .filter(|typed| typed == value && Equality::of(cx).is_identity(data_type))?;
    Some((column.as_column()?, Expr::typed_literal(typed, data_type)))
}

/// A kind that gathers the known predicates of some form.
trait Gathering: Metadata<Answer = Conjuncts> + Copy {
    const ASK: Self;

    fn wants(condition: &Expr) -> bool;

    fn of(cx: &Cx, plan: Plan) -> Conjuncts {
        cx.ask(plan, Self::ASK)
    }

    /// What `predicate` says of the columns `own`.
    fn learnt(predicate: &Conjuncts, own: impl FnOnce() -> ColumnSet) -> Conjuncts {
        match predicate.filter(Self::wants) {
            wanted if wanted.is_empty() => wanted,
            wanted => within(&wanted, &own()),
        }
    }
}

impl Gathering for KnownPredicates {
    const ASK: Self = Self;

    fn wants(condition: &Expr) -> bool {
        !condition.is_volatile() && !condition.columns().is_empty()
    }
}

impl Gathering for ColumnConditions {
    const ASK: Self = Self;

    fn wants(condition: &Expr) -> bool {
        column_condition(condition).is_some()
    }
}

fn within(predicate: &Conjuncts, columns: &ColumnSet) -> Conjuncts {
    match predicate.columns().is_subset(columns) {
        true => predicate.clone(),
        false => predicate.filter(|item| item.columns().is_subset(columns)),
    }
}

/// `column = literal`, or `column IS NULL`.
fn holds_literal(cx: &Cx, column: ColumnId, literal: Expr) -> Expr {
    let column = crate::columns(cx).expr(column);
    match literal.as_literal() {
        Some(value) if value.is_null() => column.is(IsTest::Null),
        _ => Expr::equal(column, literal),
    }
}

pub(super) fn register(providers: &mut Providers) {
    gather::<KnownPredicates>(providers);
    gather::<ColumnConditions>(providers);
}

fn gather<K: Gathering>(providers: &mut Providers) {
    providers
        .on::<K, Values>(|cx, values, _| {
            let constant = |(at, &column): (usize, &ColumnId)| {
                let value = &values.rows.first()?[at];
                let literal =
                    || Expr::typed_literal(value.clone(), crate::columns(cx).data_type(column));
                values
                    .rows
                    .iter()
                    .all(|row| row[at] == *value)
                    .then(|| holds_literal(cx, column, literal()))
            };
            values
                .columns
                .iter()
                .enumerate()
                .filter_map(constant)
                .collect()
        })
        .on::<K, Filter>(|cx, filter, _| {
            K::of(cx, filter.input(0))
                .and(&K::learnt(&filter.predicate, || outputs(cx, filter.plan())))
        })
        .on::<K, Project>(|cx, project, _| {
            let literals = project
                .items
                .iter()
                .filter(|(_, expr)| expr.as_literal().is_some());
            let literals = literals
                .map(|(id, literal)| holds_literal(cx, *id, literal.clone()))
                .collect();
            let input = K::of(cx, project.input(0));
            if input.is_empty() {
                return literals;
            }
            let renaming = Renaming::of(&project.items);
            let mut rename = |column| Some(crate::columns(cx).expr(renaming.new_id(column)?));
            within(&input, &renaming.passed)
                .substitute(&mut rename)
                .and(&literals)
        })
        .on::<K, Aggregate>(|cx, aggregate, _| match aggregate.keys.is_empty() {
            true => Conjuncts::empty(),
            false => within(&K::of(cx, aggregate.input(0)), &aggregate.keys),
        })
        .on::<K, Union>(|cx, union, _| {
            let mut inputs = union.inputs().iter().map(|&input| K::of(cx, input));
            let mut common = inputs.next().unwrap_or_default();
            while let Some(next) = (!common.is_empty()).then(|| inputs.next()).flatten() {
                let next: FxHashSet<&Expr> = next.iter().collect();
                common = common.filter(|item| next.contains(item));
            }
            common
        });
    inherit::<K, Limit>(providers);
    inherit::<K, Window>(providers);
    inherit::<K, Intersect>(providers);
    inherit::<K, Except>(providers);
    inherit_through_marks::<K>(providers);
    on_pairings::<K>(providers, joined::<K>);
}

fn joined<K: Gathering>(cx: &Cx, join: Pairing<'_>) -> Conjuncts {
    let (left, right) = (join.left, join.right);
    match join.kind {
        JoinKind::Inner => {
            let on = K::learnt(join.on, || outputs(cx, left).union(&outputs(cx, right)));
            K::of(cx, left).and(&K::of(cx, right)).and(&on)
        }
        JoinKind::Semi => K::of(cx, left).and(&K::learnt(join.on, || outputs(cx, left))),
        JoinKind::Left | JoinKind::Anti | JoinKind::Single => K::of(cx, left),
        JoinKind::Right => K::of(cx, right),
        JoinKind::Full => Conjuncts::empty(),
    }
}
