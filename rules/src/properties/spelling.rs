//! Which plans show how a value is [spelt](Equality).

use planner_runtime::{Cx, Metadata, Operator, Plan, Providers, Scope};
use rustc_hash::FxHashSet;

use crate::algebra::{
    Aggregate, AggregateCalls, Apply, Filter, FreeColumns, GroupingSets, Join, MarkApply, MarkJoin,
    Project, ReadColumns, Window,
};
use crate::scalar::{Equality, Expr};
use crate::{ColumnSet, columns};

/// What one operator evaluates. Without a provider, that is each column that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Expressions;

impl Metadata for Expressions {
    type Answer = Vec<Expr>;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Vec<Expr> {
        let read = cx.ask(plan, ReadColumns);
        read.iter().map(|id| columns(cx).expr(id)).collect()
    }
}

/// Those of the columns in which equal values may be spelt differently.
pub(crate) fn with_spellings(cx: &Cx, ids: &ColumnSet) -> ColumnSet {
    let (equality, known) = (Equality::of(cx), columns(cx));
    let has_spellings = |id: &_| !equality.is_identity(known.data_type(*id));
    ids.iter().filter(has_spellings).collect()
}

/// Whether `subquery` gives identical rows to outer rows that are equal in the columns `outer`.
pub(crate) fn hides_outer_spelling(cx: &Cx, subquery: Plan, outer: &ColumnSet) -> bool {
    let outer = with_spellings(cx, outer);
    let (mut pending, mut seen) = (vec![subquery], FxHashSet::default());
    while let Some(plan) = pending.pop() {
        if cx.ask(plan, FreeColumns).intersects(&outer) && seen.insert(plan) {
            let node = cx.original(plan);
            if !Equality::of(cx).hides_spelling(&cx.ask(node.plan(), Expressions), &outer) {
                return false;
            }
            pending.extend(node.inputs());
        }
    }
    true
}

pub(super) fn register(providers: &mut Providers) {
    fn add<T: Operator>(providers: &mut Providers, own: fn(&Cx, &T) -> Vec<Expr>) {
        providers.on::<Expressions, T>(move |cx, node, _| own(cx, &node));
    }
    fn grouping(cx: &Cx, keys: &ColumnSet, calls: &AggregateCalls) -> Vec<Expr> {
        let args = calls.iter().flat_map(|(_, call)| call.exprs()).cloned();
        args.chain(keys.iter().map(|id| columns(cx).expr(id)))
            .collect()
    }
    add::<Filter>(providers, |_, filter| filter.predicate.to_vec());
    add::<Project>(providers, |_, project| {
        project.items.iter().map(|(_, expr)| expr.clone()).collect()
    });
    add::<Join>(providers, |_, join| join.on.to_vec());
    add::<Apply>(providers, |_, apply| apply.on.to_vec());
    add::<MarkJoin>(providers, |_, join| join.on.and(&join.test).to_vec());
    add::<MarkApply>(providers, |_, apply| apply.on.and(&apply.test).to_vec());
    add::<Aggregate>(providers, |cx, aggregate| {
        grouping(cx, &aggregate.keys, &aggregate.calls)
    });
    add::<GroupingSets>(providers, |cx, sets| {
        let keys = sets.keys.iter().map(|key| key.input).collect();
        grouping(cx, &keys, &sets.calls)
    });
    add::<Window>(providers, |_, window| {
        let args = window.calls.iter().flat_map(|(_, call)| call.exprs());
        args.cloned().collect()
    });
}
