//! What running a plan may do, besides giving the rows that its tables determine.

use std::ops::BitOr;

use planner_runtime::{AnyNode, Cx, Metadata, Operator, Plan, Providers};

use super::spelling::{Expressions, hides_outer_spelling, with_spellings};
use super::{Determined, UniqueKeys, outputs};
use crate::ColumnSet;
use crate::algebra::{
    Aggregate, AggregateCalls, Apply, Filter, FunctionScan, GroupingSets, Join, JoinKind, Limit,
    MarkApply, MarkJoin, Opaque, Project, ReadColumns, RecursiveUnion, Scan, SetOp, Union, Values,
    Window, WorkingTable,
};
use crate::scalar::{
    AggregateCall, AggregateFunction, Conjuncts, Equality, Expr, FrameUnits, WindowCall,
    WindowFunction,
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
            chooses_spelling: true,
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
    /// It keeps one of several values that are [equal but not identical](Equality), as a group does
    /// of its keys. That is `arbitrary` only once an expression can tell which.
    pub chooses_spelling: bool,
}

impl EffectSet {
    /// Whether two copies of the plan give equal rows, however each is optimized.
    pub fn is_repeatable(self) -> bool {
        !self.volatile && !self.arbitrary
    }

    fn of<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        let effects = |expr: &Expr| Self {
            volatile: expr.is_volatile(),
            may_fail: expr.may_fail(),
            ..Self::default()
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
                chooses_spelling: false,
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

    /// The effect of keeping one of the rows that are equal in `columns`.
    fn merging(cx: &Cx, columns: &ColumnSet) -> Self {
        Self {
            chooses_spelling: !with_spellings(cx, columns).is_empty(),
            ..Self::default()
        }
    }

    /// The effect of the calls that keep one of several equal arguments.
    fn picking<'a>(cx: &Cx, calls: impl IntoIterator<Item = &'a AggregateCall>) -> Self {
        let has_spellings = |arg: &Expr| !Equality::of(cx).is_identity(arg.data_type());
        let picks = |call: &AggregateCall| {
            (call.distinct || call.function.ignores_duplicates())
                && call.function != AggregateFunction::Count
                && call.args.iter().any(has_spellings)
        };
        Self {
            chooses_spelling: calls.into_iter().any(picks),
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
            chooses_spelling: self.chooses_spelling | other.chooses_spelling,
        }
    }
}

/// Makes class `T` answer with its own effects and those of its inputs.
fn add<T: Operator>(providers: &mut Providers, own: fn(&Cx, &T, &[Plan]) -> EffectSet) {
    providers.on::<Effects, T>(move |cx, node, _| {
        let inputs = node.inputs().iter().map(|&input| cx.ask(input, Effects));
        let below = inputs.fold(EffectSet::default(), EffectSet::bitor);
        let shows_choice = below.chooses_spelling && tells_spellings_apart(cx, node.erased());
        below | own(cx, &node, node.inputs()) | EffectSet::choosing(shows_choice)
    });
}

fn tells_spellings_apart(cx: &Cx, node: AnyNode<'_>) -> bool {
    let (exprs, read) = (
        cx.ask(node.plan(), Expressions),
        cx.ask(node.plan(), ReadColumns),
    );
    !Equality::of(cx).is_respected_by(&exprs, &read)
        || matches!(*node.inputs(), [left, right]
            if !hides_outer_spelling(cx, right, &outputs(cx, left)))
}

/// The effect of taking the rows of `input` in an order by `columns`.
fn ordering(cx: &Cx, input: Plan, columns: &ColumnSet) -> EffectSet {
    let own = outputs(cx, input);
    match cx.ask(input, UniqueKeys).covers(columns) {
        true => EffectSet::default(),
        false => EffectSet::choosing(!own.is_subset(columns)) | EffectSet::merging(cx, &own),
    }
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
    add::<SetOp>(providers, |cx, operation, _| {
        EffectSet::merging(cx, &operation.columns.to_set())
    });
    add::<Union>(providers, |cx, union, _| match union.all {
        true => EffectSet::default(),
        false => EffectSet::merging(cx, &union.columns.to_set()),
    });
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
                call.args.iter().all(|arg| {
                    arg.columns().is_subset(&determined())
                        && Equality::of(cx).is_respected_by([arg], arg.columns())
                })
            };
            EffectSet::of_call(call).arbitrary
                && !(call.function == AggregateFunction::AnyValue && is_determined())
        };
        EffectSet {
            arbitrary: aggregate.calls.iter().any(has_choice),
            ..effects
        } | EffectSet::merging(cx, &aggregate.keys)
            | EffectSet::picking(cx, aggregate.calls.iter().map(|(_, call)| call))
    });
    add::<GroupingSets>(providers, |cx, grouping, _| {
        EffectSet::of_calls(&grouping.calls)
            | EffectSet::merging(cx, &grouping.keys.iter().map(|key| key.input).collect())
            | EffectSet::picking(cx, grouping.calls.iter().map(|(_, call)| call))
    });
    add::<Limit>(providers, |cx, limit, inputs| {
        ordering(cx, inputs[0], &limit.order.columns())
    });
    add::<Window>(providers, |cx, window, inputs| {
        let calls = || window.calls.iter().map(|(_, call)| call);
        let own = |call: &WindowCall| {
            call.as_aggregate().map_or_else(
                || EffectSet::of(call.exprs()),
                |call| EffectSet::of_call(&call) | EffectSet::picking(cx, [&call]),
            )
        };
        let ordered_by = window.partition.union(&window.order.columns());
        let of_ties = calls()
            .any(tells_ties_apart)
            .then(|| ordering(cx, inputs[0], &ordered_by));
        calls()
            .map(own)
            .fold(of_ties.unwrap_or_default(), EffectSet::bitor)
    });
    add::<FunctionScan>(providers, |_, scan, _| EffectSet {
        volatile: scan.call.is_volatile(),
        may_fail: true,
        ..EffectSet::default()
    });
    add::<WorkingTable>(providers, |_, _, _| EffectSet::default());
    add::<RecursiveUnion>(providers, |cx, union, inputs| {
        let merging = (!union.all).then(|| EffectSet::merging(cx, &union.columns.to_set()));
        let each = inputs.iter().map(|&input| cx.ask(input, Effects));
        let all = each.fold(merging.unwrap_or_default(), EffectSet::bitor);
        // It may never end, and the next round may tell which spelling was kept.
        EffectSet {
            may_fail: true,
            ..all | EffectSet::choosing(all.chooses_spelling)
        }
    });
    add::<Opaque>(providers, |_, opaque, _| EffectSet {
        volatile: opaque.volatile,
        may_fail: true,
        arbitrary: true,
        chooses_spelling: false,
    });
}
