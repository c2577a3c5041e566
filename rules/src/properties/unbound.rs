//! Checks that the result of a rule reads only columns that are there.
//!
//! [`FreeColumns`] cannot tell, since it takes a plan to be valid: it lets one side of a join read
//! the other's columns, and a projection pass on a column that its input lacks.

use planner_runtime::{AnyNode, Cx, Metadata, Operator, Plan, Providers, Scope, Traits, Unbound};

use super::outputs;
use crate::ColumnSet;
use crate::algebra::{
    Apply, Collation, FreeColumns, Join, MarkApply, MarkJoin, OutputColumns, ReadColumns,
    RecursiveUnion, SetOp,
};
use crate::print::names;

/// Ends a run with an error that names the rule, if a result reads a column that no input gives.
/// Debug builds and the verifier have this provider already.
pub fn check_columns(providers: &mut Providers) {
    providers.on_any::<Unbound>(|cx, result, ask| {
        let mut unbound = cx.ask(result.plan(), Unsupplied);
        if unbound.is_empty() {
            return None;
        }
        // The matched node may have an outer reference that others of its set have lost.
        let excused = [
            cx.ask(ask.matched, Unsupplied),
            FreeColumns.fallback(cx, ask.matched),
            cx.ask(result.plan(), TraitColumns(ask.needed)),
        ];
        unbound = unbound.difference(&ColumnSet::union_of(&excused));
        (!unbound.is_empty() && !hides_columns(cx, result.plan(), ask.matched)).then(|| {
            let names = names(cx, &unbound);
            format!("its result reads {names}, which no input outputs there")
        })
    });
}

pub(super) fn register(providers: &mut Providers) {
    let of_left = |cx: &Cx, left, position| match position {
        0 => ColumnSet::new(),
        _ => outputs(cx, left),
    };
    providers
        .on::<Lent, Apply>(move |cx, apply, ask| of_left(cx, apply.input(0), ask.0))
        .on::<Lent, MarkApply>(move |cx, apply, ask| of_left(cx, apply.input(0), ask.0))
        .on::<Lent, RecursiveUnion>(|_, _, _| ColumnSet::new())
        .on::<Lent, SetOp>(|_, _, _| ColumnSet::new());
    has_independent_inputs::<Join>(providers);
    has_independent_inputs::<MarkJoin>(providers);
    if cfg!(debug_assertions) {
        check_columns(providers);
    }
}

/// A subclass may run one input for each row of the other, so it does not inherit this.
pub(crate) fn has_independent_inputs<T: Operator>(providers: &mut Providers) {
    providers.on::<Lent, T>(|cx, node, ask| match node.class() == T::class() {
        true => ColumnSet::new(),
        false => ask.fallback(cx, node.plan()),
    });
}

/// The columns of an operator's other inputs that the input at this position may read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Lent(usize);

impl Metadata for Lent {
    type Answer = ColumnSet;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> ColumnSet {
        let inputs = cx.original(plan).inputs().iter().enumerate();
        let others = inputs.filter(|(position, _)| *position != self.0);
        others.fold(ColumnSet::new(), |lent, (_, &other)| {
            lent.union(&outputs(cx, other))
        })
    }
}

/// The columns that some traits speak of, such as the keys of an order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TraitColumns(pub Traits);

impl Metadata for TraitColumns {
    type Answer = ColumnSet;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, _: Plan) -> ColumnSet {
        let order = self.0.get::<Collation>(cx);
        order.map(|order| order.columns()).unwrap_or_default()
    }
}

/// The columns that a plan reads at some place where nothing in it supplies them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Unsupplied;

impl Metadata for Unsupplied {
    type Answer = ColumnSet;

    fn fallback(&self, cx: &Cx, plan: Plan) -> ColumnSet {
        let node = cx.original(plan);
        let (mut lacking, mut supplied) = (ColumnSet::new(), ColumnSet::new());
        let of_each = (node.get::<SetOp>().map(|own| own.columns.to_set()))
            .or_else(|| node.get::<RecursiveUnion>().map(|own| own.columns.to_set()));
        for (position, &input) in node.inputs().iter().enumerate() {
            let given = outputs(cx, input);
            let mut asked = cx.ask(input, TraitColumns(input.request()));
            asked.extend(of_each.iter().flatten());
            let own = asked.difference(&given).union(&cx.ask(input, Self));
            if !own.is_empty() {
                lacking.union_with(&own.difference(&cx.ask(node.plan(), Lent(position))));
            }
            supplied.union_with(&given);
        }
        lacking.union_with(&cx.ask(node.plan(), ReadColumns).difference(&supplied));
        if lacking.is_empty() {
            return lacking;
        }
        // An operator may say that it binds outer references by itself.
        let free = cx.ask(plan, FreeColumns);
        lacking.difference(&FreeColumns.fallback(cx, plan).difference(&free))
    }
}

/// Whether a new input within `result` may output columns without saying so. A physical operator
/// needs neither a logical parent nor a provider of [`OutputColumns`].
fn hides_columns(cx: &Cx, result: Plan, matched: Plan) -> bool {
    let old = cx.post_order(matched);
    let is_new = |node: &&AnyNode<'_>| old.iter().all(|old| old.plan() != node.plan());
    let nodes = cx.post_order(result);
    nodes.iter().rev().skip(1).filter(is_new).any(|node| {
        node.class().is_physical()
            && node.class().parent().is_none()
            && outputs(cx, node.plan()) == OutputColumns.fallback(cx, node.plan())
    })
}
