//! Functional dependencies: the columns whose values follow from those of others.

use std::rc::Rc;

use planner_runtime::{Cx, Metadata, Plan, Providers};

use super::{
    NotNullColumns, Pairing, Renaming, UniqueKeys, inherit, inherit_through_marks, on_pairings,
    outputs,
};
use crate::ColumnSet;
use crate::algebra::{Aggregate, Except, Filter, Intersect, Limit, Project, Window};
use crate::scalar::{CompareOp, Conjuncts, Equality, Expr, ExprKind, IsTest};

/// A plan keeps no more dependencies than this, so that wide joins stay cheap to ask.
const MOST_DEPENDENCIES: usize = 128;

/// The columns on which two rows agree whenever they agree on these, where NULL agrees with NULL.
/// The answer includes the given columns. To agree is to be equal, and [no more](Equality).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Determined(pub ColumnSet);

impl Metadata for Determined {
    type Answer = ColumnSet;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> ColumnSet {
        closure(&of(cx, plan), self.0.clone())
    }
}

#[derive(Clone, Debug)]
struct Dependency {
    from: ColumnSet,
    to: ColumnSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Dependencies;

impl Metadata for Dependencies {
    type Answer = Rc<[Dependency]>;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Rc<[Dependency]> {
        let keys = cx.ask(plan, UniqueKeys);
        let strict = keys.iter().filter(|key| key.is_strict);
        strict
            .map(|key| Dependency {
                from: key.columns.clone(),
                to: outputs(cx, plan),
            })
            .collect()
    }
}

fn of(cx: &Cx, plan: Plan) -> Rc<[Dependency]> {
    cx.ask(plan, Dependencies)
}

fn shared(dependencies: Vec<Dependency>) -> Rc<[Dependency]> {
    dependencies.into_iter().take(MOST_DEPENDENCIES).collect()
}

fn closure(dependencies: &[Dependency], mut known: ColumnSet) -> ColumnSet {
    loop {
        let before = known.len();
        for Dependency { from, to } in dependencies {
            if from.is_subset(&known) {
                known.union_with(to);
            }
        }
        if known.len() == before {
            return known;
        }
    }
}

/// That `to` follows from the columns of `input` that `expr` reads.
fn computed(cx: &Cx, expr: &Expr, to: ColumnSet, input: &ColumnSet) -> Option<Dependency> {
    let from = expr.columns().intersection(input);
    (!expr.is_volatile() && Equality::of(cx).is_respected_by([expr], &from))
        .then_some(Dependency { from, to })
}

/// Adds what holds among the rows of `input` that pass `predicate`.
fn add_equalities(cx: &Cx, predicate: &Conjuncts, input: &ColumnSet, found: &mut Vec<Dependency>) {
    let is_own = |side: &Expr| {
        side.as_column()
            .is_some_and(|column| input.contains(column))
    };
    for condition in predicate {
        match (condition.kind(), condition.inputs()) {
            (ExprKind::Compare(CompareOp::Eq) | ExprKind::IsNotDistinctFrom, [a, b]) => {
                let sides = [(a, b), (b, a)]
                    .into_iter()
                    .filter(|(side, _)| is_own(side));
                found.extend(sides.filter_map(|(side, other)| {
                    computed(cx, other, side.columns().clone(), input)
                }));
            }
            (ExprKind::Is(IsTest::Null), [side]) if is_own(side) => {
                found.push(Dependency {
                    from: ColumnSet::new(),
                    to: side.columns().clone(),
                });
            }
            _ => {}
        }
    }
}

/// The dependencies among the columns `kept` alone.
fn among(dependencies: &[Dependency], kept: &ColumnSet) -> Vec<Dependency> {
    let usable = dependencies
        .iter()
        .filter(|dependency| dependency.from.is_subset(kept));
    let widen = |dependency: &Dependency| Dependency {
        from: dependency.from.clone(),
        to: closure(dependencies, dependency.from.clone()).intersection(kept),
    };
    usable
        .map(widen)
        .filter(|dependency| dependency.to != dependency.from)
        .collect()
}

pub(super) fn register(providers: &mut Providers) {
    providers
        .on::<Dependencies, Filter>(|cx, filter, _| {
            let mut found = of(cx, filter.input(0)).to_vec();
            add_equalities(
                cx,
                &filter.predicate,
                &outputs(cx, filter.plan()),
                &mut found,
            );
            shared(found)
        })
        .on::<Dependencies, Project>(|cx, project, _| {
            let (renaming, input) = (Renaming::of(&project.items), outputs(cx, project.input(0)));
            let mut found = among(&of(cx, project.input(0)), &renaming.passed);
            for Dependency { from, to } in &mut found {
                (*from, *to) = (renaming.apply(from), renaming.apply(to));
            }
            for (id, expr) in project
                .items
                .iter()
                .filter(|(id, expr)| expr.as_column() != Some(*id))
            {
                let item = computed(cx, expr, ColumnSet::single(*id), &input);
                let item = item.filter(|item| item.from.is_subset(&renaming.passed));
                found.extend(item.map(|item| Dependency {
                    from: renaming.apply(&item.from),
                    ..item
                }));
            }
            shared(found)
        })
        .on::<Dependencies, Aggregate>(|cx, aggregate, ask| {
            let mut found = ask.delegate().to_vec();
            if aggregate.keys.len() > 1 {
                found.extend(among(&of(cx, aggregate.input(0)), &aggregate.keys));
            }
            shared(found)
        });
    inherit::<Dependencies, Limit>(providers);
    inherit::<Dependencies, Window>(providers);
    inherit::<Dependencies, Intersect>(providers);
    inherit::<Dependencies, Except>(providers);
    inherit_through_marks::<Dependencies>(providers);
    on_pairings::<Dependencies>(providers, joined);
}

fn joined(cx: &Cx, join: Pairing<'_>) -> Rc<[Dependency]> {
    if !join.kind.outputs_right() {
        return of(cx, join.left);
    }
    let mut found = Vec::new();
    let mut add_side = |input, is_padded: bool| {
        // A padded row could otherwise agree with a real one on `from`, and not on `to`.
        let not_null = is_padded.then(|| cx.ask(input, NotNullColumns));
        let survives = |dependency: &&Dependency| {
            not_null
                .as_ref()
                .is_none_or(|not_null| dependency.from.intersects(not_null))
        };
        found.extend(of(cx, input).iter().filter(survives).cloned());
    };
    add_side(join.left, join.kind.pads_left());
    if !join.is_lateral {
        add_side(join.right, join.kind.pads_right());
    }
    if join.kind.needs_match() {
        let both = outputs(cx, join.left).union(&outputs(cx, join.right));
        add_equalities(cx, join.on, &both, &mut found);
    }
    shared(found)
}
