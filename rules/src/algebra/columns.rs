//! Which columns a plan outputs, reads, and takes from outer rows.

use planner_runtime::{AnyNode, Cx, Metadata, Plan, Providers, Scope};

use super::{
    Aggregate, Apply, Filter, GroupingSets, Join, JoinKind, Limit, MarkApply, MarkJoin, Opaque,
    Project, Scan, SetOp, Values, Window,
};
use crate::ColumnSet;

/// The columns that a plan outputs. An operator without a provider passes on those of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OutputColumns;

impl Metadata for OutputColumns {
    type Answer = ColumnSet;

    fn fallback(&self, cx: &Cx, plan: Plan) -> ColumnSet {
        of_inputs(cx, cx.original(plan), Self)
    }
}

/// The columns that the fields of one operator read, from its inputs or from outer rows. Without
/// a provider, it is taken to read all the columns of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReadColumns;

impl Metadata for ReadColumns {
    type Answer = ColumnSet;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> ColumnSet {
        of_inputs(cx, cx.original(plan), OutputColumns)
    }
}

/// The outer references of a plan: the columns that it reads, and that nothing in it supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FreeColumns;

impl Metadata for FreeColumns {
    type Answer = ColumnSet;

    fn fallback(&self, cx: &Cx, plan: Plan) -> ColumnSet {
        let node = cx.original(plan);
        let mut free = of_inputs(cx, node, Self);
        free.union_with(&cx.ask(node.plan(), ReadColumns));
        if free.is_empty() {
            return free;
        }
        free.difference(&of_inputs(cx, node, OutputColumns))
    }
}

fn of_inputs(cx: &Cx, node: AnyNode<'_>, kind: impl Metadata<Answer = ColumnSet>) -> ColumnSet {
    let mut each = node
        .inputs()
        .iter()
        .map(|&input| cx.ask(input, kind.clone()));
    let mut all = each.next().unwrap_or_default();
    each.for_each(|own| all.union_with(&own));
    all
}

pub(super) fn register(providers: &mut Providers) {
    register_outputs(providers);
    register_reads(providers);
}

fn register_outputs(providers: &mut Providers) {
    let joined = |cx: &Cx, node: AnyNode<'_>, kind| match kind {
        JoinKind::Semi | JoinKind::Anti => cx.ask(node.inputs()[0], OutputColumns),
        _ => of_inputs(cx, node, OutputColumns),
    };
    let with = |cx: &Cx, input, added: ColumnSet| cx.ask(input, OutputColumns).union(&added);
    providers
        .on::<OutputColumns, Scan>(|_, scan, _| scan.columns.outputs())
        .on::<OutputColumns, Values>(|_, values, _| values.columns.to_set())
        .on::<OutputColumns, Project>(|_, project, _| project.items.outputs())
        .on::<OutputColumns, Join>(move |cx, join, _| joined(cx, join.erased(), join.kind))
        .on::<OutputColumns, Apply>(move |cx, apply, _| joined(cx, apply.erased(), apply.kind))
        .on::<OutputColumns, MarkJoin>(move |cx, join, _| {
            with(cx, join.input(0), ColumnSet::single(join.mark))
        })
        .on::<OutputColumns, MarkApply>(move |cx, join, _| {
            with(cx, join.input(0), ColumnSet::single(join.mark))
        })
        .on::<OutputColumns, Aggregate>(|_, aggregate, _| {
            aggregate.keys.union(&aggregate.calls.outputs())
        })
        .on::<OutputColumns, GroupingSets>(|_, sets, _| {
            let mut columns = sets.calls.outputs();
            columns.extend(
                sets.keys
                    .iter()
                    .map(|key| key.output)
                    .chain([sets.set_index]),
            );
            columns
        })
        .on::<OutputColumns, Window>(move |cx, window, _| {
            with(cx, window.input(0), window.calls.outputs())
        })
        .on::<OutputColumns, SetOp>(|_, operation, _| operation.columns.to_set())
        .on::<OutputColumns, Opaque>(|_, opaque, _| opaque.columns.to_set());
}

fn register_reads(providers: &mut Providers) {
    providers
        .on::<ReadColumns, Filter>(|_, filter, _| filter.predicate.columns().clone())
        .on::<ReadColumns, Project>(|_, project, _| project.items.columns())
        .on::<ReadColumns, Join>(|_, join, _| join.on.columns().clone())
        .on::<ReadColumns, Apply>(|_, apply, _| apply.on.columns().clone())
        .on::<ReadColumns, MarkJoin>(|_, join, _| join.on.columns().union(join.test.columns()))
        .on::<ReadColumns, MarkApply>(|_, join, _| join.on.columns().union(join.test.columns()))
        .on::<ReadColumns, Aggregate>(|_, aggregate, _| {
            aggregate.keys.union(&aggregate.calls.columns())
        })
        .on::<ReadColumns, GroupingSets>(|_, sets, _| {
            let mut columns = sets.calls.columns();
            columns.extend(sets.keys.iter().map(|key| key.input));
            columns
        })
        .on::<ReadColumns, Window>(|_, window, _| {
            ColumnSet::union_of([
                &window.partition,
                &window.order.columns(),
                &window.calls.columns(),
            ])
        })
        .on::<ReadColumns, Limit>(|_, limit, _| limit.order.columns())
        .on::<ReadColumns, SetOp>(|_, operation, _| operation.columns.to_set())
        .on::<ReadColumns, Opaque>(|_, opaque, _| opaque.reads.clone());
}
