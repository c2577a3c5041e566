//! The facts of function scans and recursions.

use planner_runtime::{Cx, Metadata, Plan, Providers};

use super::{Bounds, Key, NotNullColumns, RowBounds, UniqueKeys};
use crate::algebra::generating::reads_round;
use crate::algebra::shapes::plain;
use crate::algebra::{
    Aggregate, Apply, Filter, FunctionScan, Join, JoinKind, MarkApply, MarkJoin, Project,
    RecursiveUnion, Union, WorkingTable,
};
use crate::scalar::Expr;
use crate::{ColumnId, ColumnSet, List};

pub(super) fn register(providers: &mut Providers) {
    providers
        .on::<UniqueKeys, FunctionScan>(|_, scan, _| {
            let key = scan.ordinality().map(ColumnSet::single);
            key.map(Key::strict).into_iter().collect()
        })
        .on::<UniqueKeys, RecursiveUnion>(|_, union, _| {
            let key = (!union.all).then(|| union.columns.to_set());
            key.map(Key::strict).into_iter().collect()
        })
        .on::<NotNullColumns, FunctionScan>(|_, scan, _| scan.ordinality().into_iter().collect())
        .on::<NotNullColumns, RecursiveUnion>(|cx, union, _| {
            let (seed, step) = (union.input(0), union.input(1));
            let kept = cx.ask(step, NotNullColumns);
            let kept = kept.union(&carried_columns(cx, &step, &union.round));
            kept.intersection(&cx.ask(seed, NotNullColumns))
        })
        .on::<RowBounds, RecursiveUnion>(|cx, union, _| Bounds {
            min: cx.ask(union.input(0), RowBounds).min.min(1),
            max: None,
        });
}

/// The columns that `step` carries: each of its rows has there the values of a working row, and
/// does not depend on the working rows that have other values there.
pub(crate) fn carried_columns(cx: &Cx, step: &Plan, round: &ColumnId) -> ColumnSet {
    let copies = cx.ask(*step, Carried(*round));
    let in_place = copies.iter().filter(|(own, source)| own == source);
    in_place.map(|(own, _)| *own).collect()
}

/// The columns that a part of a step carries, each with the recursion's column that it copies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Carried(ColumnId);

type Copies = List<(ColumnId, ColumnId)>;

impl Metadata for Carried {
    type Answer = Copies;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Copies {
        let carried = reads_round(cx, plan, self.0).then(|| self.through(cx, plan));
        carried.flatten().unwrap_or_default()
    }
}

impl Carried {
    fn through(self, cx: &Cx, plan: Plan) -> Option<Copies> {
        let inputs = cx.original(plan).inputs();
        let of = |at: usize| cx.ask(inputs[at], self);
        let only = |copies: Copies, keep: &dyn Fn(&(ColumnId, ColumnId)) -> bool| -> Copies {
            copies.iter().copied().filter(keep).collect()
        };
        if let Some(working) = cx.get::<WorkingTable>(plan) {
            Some(working.columns.clone())
        } else if plain::<Filter>(cx, plan).is_some() {
            Some(of(0))
        } else if let Some(project) = plain::<Project>(cx, plan) {
            let (below, items) = (of(0), project.items.iter());
            let source = |expr: &Expr| below.definition(expr.as_column()?).copied();
            Some(
                items
                    .filter_map(|(id, expr)| Some((*id, source(expr)?)))
                    .collect(),
            )
        } else if let Some(group) = plain::<Aggregate>(cx, plan) {
            Some(only(of(0), &|(id, _)| group.keys.contains(*id)))
        } else if plain::<Union>(cx, plan).is_some() {
            let each = (0..inputs.len()).map(of);
            each.reduce(|all, next| only(all, &|copy| next.contains(copy)))
        } else {
            let kind = pairing_kind(cx, plan)?;
            match [0, 1].map(|at| reads_round(cx, inputs[at], self.0)) {
                [true, false] if !kind.pads_left() => Some(of(0)),
                [false, true] if kind == JoinKind::Inner => Some(of(1)),
                _ => None,
            }
        }
    }
}

/// A mark keeps each left row, as a left join does.
fn pairing_kind(cx: &Cx, plan: Plan) -> Option<JoinKind> {
    let is_mark = plain::<MarkJoin>(cx, plan).is_some() || plain::<MarkApply>(cx, plan).is_some();
    (plain::<Join>(cx, plan).map(|join| join.kind))
        .or_else(|| plain::<Apply>(cx, plan).map(|apply| apply.kind))
        .or(is_mark.then_some(JoinKind::Left))
}
