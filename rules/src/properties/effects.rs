//! What running a plan may do, besides giving the rows that its tables determine.

use std::ops::BitOr;

use planner_runtime::{Cx, Metadata, Operator, Plan, Providers};

use super::{Determined, UniqueKeys, outputs};
use crate::ColumnSet;
use crate::algebra::{
    Aggregate, AggregateCalls, Apply, Filter, GroupingSets, Join, JoinKind, Limit, MarkApply,
    MarkJoin, Opaque, Project, Scan, SetOp, Values, Window,
};
use crate::scalar::{
    AggregateCall, AggregateFunction, Conjuncts, Expr, FrameUnits, WindowCall, WindowFunction,
};

/// The effects of an operator and of everything below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effects;

impl Metadata for Effects {
    type Answer = EffectSet;

    fn fallback(&self, _: &Cx, _: Plan) -> EffectSet {
        EffectSet {
            volatile: true,
            may_fail: true,
            arbitrary: true,
        }
    }
}

/// What running a plan may do. The default is none of it, and `|` combines two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EffectSet {
    /// It calls a volatile function, so it matters how often it runs.
    pub volatile: bool,
    /// An expression or a single join in it may raise an error. Overflow of a sum is not counted.
    pub may_fail: bool,
    /// It makes a choice that SQL leaves open, such as which of two tied rows a limit keeps.
    pub arbitrary: bool,
}

impl EffectSet {
    /// Whether two copies of the plan give the same rows, however each is optimized.
    pub fn is_repeatable(self) -> bool {
        !self.volatile && !self.arbitrary
    }

    fn of<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        let effects = |expr: &Expr| Self {
            volatile: expr.is_volatile(),
            may_fail: expr.may_fail(),
            arbitrary: false,
        };
        exprs
            .into_iter()
            .map(effects)
            .fold(Self::default(), Self::bitor)
    }

    fn of_call(call: &AggregateCall) -> Self {
        let is_custom = matches!(call.function, AggregateFunction::Custom(_));
        Self::of(call.exprs())
            | Self {
                volatile: call.is_volatile(),
                may_fail: is_custom,
                arbitrary: is_custom || call.function == AggregateFunction::AnyValue,
            }
    }

    pub(crate) fn of_calls(calls: &AggregateCalls) -> Self {
        calls
            .iter()
            .map(|(_, call)| Self::of_call(call))
            .fold(Self::default(), Self::bitor)
    }

    fn of_join(kind: JoinKind, on: &Conjuncts) -> Self {
        Self::of(on)
            | Self {
                may_fail: kind == JoinKind::Single,
                ..Self::default()
            }
    }

    fn choosing(arbitrary: bool) -> Self {
        Self {
            arbitrary,
            ..Self::default()
        }
    }
}

impl BitOr for EffectSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            volatile: self.volatile | other.volatile,
            may_fail: self.may_fail | other.may_fail,
            arbitrary: self.arbitrary | other.arbitrary,
        }
    }
}

/// Makes class `T` answer with its own effects and those of its inputs.
fn add<T: Operator>(providers: &mut Providers, own: fn(&Cx, &T, &[Plan]) -> EffectSet) {
    providers.on::<Effects, T>(move |cx, node, _| {
        let inputs = node.inputs().iter().map(|&input| cx.ask(input, Effects));
        inputs.fold(own(cx, &node, node.inputs()), EffectSet::bitor)
    });
}

/// Whether two different rows of `input` can agree on `columns`.
fn has_ties(cx: &Cx, input: Plan, columns: &ColumnSet) -> bool {
    !outputs(cx, input).is_subset(columns) && !cx.ask(input, UniqueKeys).covers(columns)
}

fn tells_ties_apart(call: &WindowCall) -> bool {
    use WindowFunction as F;
    match call.function {
        F::Rank | F::DenseRank | F::PercentRank | F::CumeDist => false,
        F::Aggregate(_) => call.frame.units == FrameUnits::Rows,
        _ => true,
    }
}

pub(super) fn register(providers: &mut Providers) {
    add::<Scan>(providers, |_, _, _| EffectSet::default());
    add::<Values>(providers, |_, _, _| EffectSet::default());
    add::<SetOp>(providers, |_, _, _| EffectSet::default());
    add::<Filter>(providers, |_, filter, _| EffectSet::of(&filter.predicate));
    add::<Project>(providers, |_, project, _| {
        EffectSet::of(project.items.iter().map(|(_, expr)| expr))
    });
    add::<Join>(providers, |_, join, _| {
        EffectSet::of_join(join.kind, &join.on)
    });
    add::<Apply>(providers, |_, apply, _| {
        EffectSet::of_join(apply.kind, &apply.on)
    });
    add::<MarkJoin>(providers, |_, join, _| {
        EffectSet::of(join.on.iter().chain(&join.test))
    });
    add::<MarkApply>(providers, |_, apply, _| {
        EffectSet::of(apply.on.iter().chain(&apply.test))
    });
    add::<Aggregate>(providers, |cx, aggregate, inputs| {
        let effects = EffectSet::of_calls(&aggregate.calls);
        // `any_value` has no choice where the keys determine its argument.
        let has_choice = |(_, call): &(_, AggregateCall)| {
            let determined = || cx.ask(inputs[0], Determined(aggregate.keys.clone()));
            let is_determined = || {
                call.args
                    .iter()
                    .all(|arg| arg.columns().is_subset(&determined()))
            };
            EffectSet::of_call(call).arbitrary
                && !(call.function == AggregateFunction::AnyValue && is_determined())
        };
        EffectSet {
            arbitrary: aggregate.calls.iter().any(has_choice),
            ..effects
        }
    });
    add::<GroupingSets>(providers, |_, grouping, _| {
        EffectSet::of_calls(&grouping.calls)
    });
    add::<Limit>(providers, |cx, limit, inputs| {
        EffectSet::choosing(has_ties(cx, inputs[0], &limit.order.columns()))
    });
    add::<Window>(providers, |cx, window, inputs| {
        let calls = || window.calls.iter().map(|(_, call)| call);
        let own = |call: &WindowCall| {
            call.as_aggregate().map_or_else(
                || EffectSet::of(call.exprs()),
                |call| EffectSet::of_call(&call),
            )
        };
        let ordered_by = window.partition.union(&window.order.columns());
        let arbitrary = calls().any(tells_ties_apart) && has_ties(cx, inputs[0], &ordered_by);
        calls()
            .map(own)
            .fold(EffectSet::choosing(arbitrary), EffectSet::bitor)
    });
    add::<Opaque>(providers, |_, opaque, _| EffectSet {
        volatile: opaque.volatile,
        may_fail: true,
        arbitrary: true,
    });
}
