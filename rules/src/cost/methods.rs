//! The ways to carry out a join.

use std::ops::Deref;

use planner_runtime::{Class, Cost, Cx, Metadata, Node, Operator, Plan, Provider, Providers};
use smallvec::SmallVec;

use super::model::CurrentModel;
use super::operators::{BUILD_STEPS, pair_steps};
use super::{CostModel, OwnWork, Summary, Work};
use crate::algebra::{Join, JoinKind};
use crate::physical::{self, HASH_JOIN_RULE, HashJoin, MergeJoin, NestedLoopJoin};

/// All that the work of a join may depend on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JoinInputs {
    /// Which rows it keeps.
    pub kind: JoinKind,
    /// Whether its condition has a [`JoinKey`](crate::physical::JoinKey).
    pub has_keys: bool,
    /// Its left input.
    pub left: Summary,
    /// Its right input.
    pub right: Summary,
    /// Its output.
    pub output: Summary,
}

impl JoinInputs {
    fn of(cx: &Cx, join: Node<'_, Join>) -> Self {
        let (left, right) = (join.input(0), join.input(1));
        Self {
            kind: join.kind,
            has_keys: physical::has_keys(cx, &join.on, &left, &right),
            left: Summary::of(cx, left),
            right: Summary::of(cx, right),
            output: Summary::of(cx, join.plan()),
        }
    }
}

/// The standard formulas are variants so that join ordering can inline them.
#[derive(Clone, Copy, Debug)]
enum Formula {
    Hash,
    NestedLoop,
    Merge,
    Custom(fn(&JoinInputs) -> Option<Work>),
}

/// A physical join, as the memo and join ordering both cost it. It is a provider, and replaces an
/// earlier method for the same class.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct JoinMethod {
    rule: &'static str,
    pub(crate) is_hash_join: bool,
    pub(crate) class: &'static Class,
    formula: Formula,
    pub(crate) keeps_order: bool,
    register: fn(Self, &mut Providers),
}

impl JoinMethod {
    /// The subclass `T` of [`Join`], which the `implement` rule named `rule` makes. `work` gives
    /// `None` for the joins that the rule does not take.
    pub fn new<T: Operator + Deref<Target = Join>>(
        rule: &'static str,
        work: fn(&JoinInputs) -> Option<Work>,
    ) -> Self {
        Self::with_formula::<T>(rule, Formula::Custom(work))
    }

    fn with_formula<T: Operator>(rule: &'static str, formula: Formula) -> Self {
        Self {
            rule,
            is_hash_join: rule == HASH_JOIN_RULE,
            class: T::class(),
            formula,
            keeps_order: false,
            register: Self::register_for::<T>,
        }
    }

    /// Declares that it outputs rows in the order of its left input, except as a right or full join.
    pub fn keeping_order(self) -> Self {
        Self {
            keeps_order: true,
            ..self
        }
    }

    /// What `price` makes of the work for `join`. Each arm prices its own, which then never leaves
    /// the registers.
    #[inline(always)]
    pub(crate) fn priced<R>(&self, join: &JoinInputs, price: impl Fn(Work) -> R) -> Option<R> {
        match self.formula {
            Formula::Hash => hash_join(join).map(price),
            Formula::NestedLoop => nested_loop_join(join).map(price),
            Formula::Merge => merge_join(join).map(price),
            Formula::Custom(work) => work(&{ *join }).map(price),
        }
    }

    fn register_for<T: Operator>(self, providers: &mut Providers) {
        providers.on::<OwnWork, T>(move |cx, node, ask| {
            let work = node
                .erased()
                .get()
                .and_then(|join| self.priced(&JoinInputs::of(cx, join), |work| work));
            work.unwrap_or_else(|| ask.delegate())
        });
        if self.keeps_order {
            physical::keep_left_order::<T>(providers);
        }
    }
}

impl Provider for JoinMethod {
    fn register(self, providers: &mut Providers) {
        (self.register)(self, providers);
        providers.on_any::<JoinMethods>(move |_, _, ask| {
            let mut methods = ask.delegate();
            methods.retain(|known| known.class != self.class);
            methods.push(self);
            methods
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct JoinMethods;

impl Metadata for JoinMethods {
    type Answer = SmallVec<[JoinMethod; 4]>;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Self::Answer {
        SmallVec::new()
    }
}

/// The cost model, and the join methods whose rules are enabled.
pub(crate) struct Pricing {
    pub model: CostModel,
    /// Those that need no order of their inputs.
    pub unsorted: Vec<JoinMethod>,
    pub merge: Option<JoinMethod>,
    /// The prices of a row and of a step. They are zero if a user's formula leaves no bound.
    least_prices: (f64, f64),
}

impl Pricing {
    pub fn of(cx: &Cx, plan: Plan) -> Self {
        let mut methods = cx.ask(plan, JoinMethods).into_vec();
        // Where no rule makes joins, an engine that takes the logical plan will, probably by hashing.
        let is_logical = !methods.iter().any(|method| cx.is_enabled(method.rule));
        methods.retain(|method| is_logical || cx.is_enabled(method.rule));
        let merge = methods
            .iter()
            .position(|method| method.class == MergeJoin::class());
        let merge = merge.map(|at| methods.remove(at)).filter(|_| !is_logical);
        let model = cx.ask(plan, CurrentModel);
        let is_standard = |method: &JoinMethod| !matches!(method.formula, Formula::Custom(_));
        let least_prices = model
            .weights()
            .filter(|_| methods.iter().chain(&merge).all(is_standard))
            .map_or((0.0, 0.0), |weights| (weights.rows, weights.cpu));
        Self {
            model,
            unsorted: methods,
            merge,
            least_prices,
        }
    }

    /// What every method costs at least: the standard ones take a step for each row in and out.
    #[inline]
    pub fn least_cost(&self, [left, right]: [f64; 2], output: f64) -> Cost {
        const BELOW_ROUNDING: f64 = 1.0 - 16.0 * f64::EPSILON;
        let (row, step) = self.least_prices;
        Cost::new((row * output + step * (left + right + output)) * BELOW_ROUNDING)
    }
}

pub(super) fn register(providers: &mut Providers) {
    let hashing = JoinMethod::with_formula::<HashJoin>(HASH_JOIN_RULE, Formula::Hash);
    let looping =
        JoinMethod::with_formula::<NestedLoopJoin>("nested_loop_join", Formula::NestedLoop);
    providers
        .register(hashing.keeping_order())
        .register(looping.keeping_order())
        .register(JoinMethod::with_formula::<MergeJoin>(
            "merge_join",
            Formula::Merge,
        ));
}

#[inline]
fn hash_join(join: &JoinInputs) -> Option<Work> {
    let steps = join.left.rows + BUILD_STEPS * join.right.rows + join.output.rows;
    join.has_keys
        .then(|| Work::new(join.output.rows, steps).with_memory(join.right.bytes()))
}

#[inline]
fn nested_loop_join(join: &JoinInputs) -> Option<Work> {
    let steps = pair_steps(join.left, join.right) + join.output.rows;
    Some(Work::new(join.output.rows, steps).with_memory(join.right.bytes()))
}

#[inline]
fn merge_join(join: &JoinInputs) -> Option<Work> {
    let steps = join.left.rows + join.right.rows + join.output.rows;
    (join.has_keys && physical::keeps_left_order(join.kind))
        .then(|| Work::new(join.output.rows, steps))
}
