//! Row goals: plans that are read only in part.
//!
//! A goal is handed down like a trait. Every plan meets it, but under it an operator pays only for
//! what it does before its first row, and for a share of the rest.

use crate::traits::ItemId;
use crate::{Cost, CumulativeCost, Cx, Metadata, OwnCost, Plan, Scope, TraitValue, Traits};

/// Keeps products of shares from reaching zero, where all streaming plans would cost the same.
const LEAST_SHARE: f64 = 1e-12;

/// The share of a plan's rows that its consumer reads. A trait that is declared with this type, as
/// in `trait RowGoal: RowShare`, is a row goal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RowShare(u64);

impl RowShare {
    /// Every row, which is no goal.
    pub const ALL: Self = Self(1f64.to_bits());

    /// A share from 0 to 1. Anything greater, and NaN, is [`RowShare::ALL`].
    pub fn new(share: f64) -> Self {
        match share < 1.0 {
            true => Self(share.max(LEAST_SHARE).to_bits()),
            false => Self::ALL,
        }
    }

    /// The share as a number.
    #[inline]
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl std::fmt::Debug for RowShare {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.2e}", self.get())
    }
}

impl TraitValue for RowShare {
    fn is_trivial(&self) -> bool {
        *self == Self::ALL
    }
}

/// How much of an operator's work, and which of its inputs, can stop when its consumer does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stream {
    startup: f64,
    inputs: usize,
}

impl Stream {
    /// Reads all its inputs and does all its work before its first row, as a sort does.
    pub const BLOCKING: Self = Self {
        startup: 1.0,
        inputs: 0,
    };

    /// Does all its work row by row, in step with its inputs, as a scan or a filter does.
    pub const ROW_BY_ROW: Self = Self {
        startup: 0.0,
        inputs: usize::MAX,
    };

    /// Reads its other inputs whole and pays the share `startup` of its own cost, then goes on in
    /// step with its first input, as a hash join does.
    #[inline]
    pub fn after(startup: f64) -> Self {
        Self {
            startup: if startup < 1.0 { startup.max(0.0) } else { 1.0 },
            inputs: 1,
        }
    }

    /// Whether the input at this position is read only as far as is needed.
    #[inline]
    pub fn streams(self, input: usize) -> bool {
        input < self.inputs
    }

    /// What is paid of the operator's `own` cost when `share` of its rows are read.
    #[inline]
    pub fn cost(self, own: Cost, share: RowShare) -> Cost {
        own.scaled(self.startup + (1.0 - self.startup) * share.get())
    }
}

/// The [`Stream`] of a physical operator. Without a provider it is [`Stream::BLOCKING`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Streaming;

impl Metadata for Streaming {
    type Answer = Stream;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Stream {
        Stream::BLOCKING
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub item: ItemId,
    pub share: RowShare,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct CostOfShare(RowShare);

impl Metadata for CostOfShare {
    type Answer = Cost;
    const SCOPE: Scope = Scope::Node;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Cost {
        let Some(node) = cx.node(plan) else {
            return Cost::ZERO;
        };
        let inputs = node.inputs().iter();
        inputs.fold(cx.own_cost(plan, self.0), |sum, &input| {
            sum + cx.cost(input)
        })
    }
}

impl Cx {
    /// The [`CumulativeCost`] of `plan`, as far as it is read: less if its request has a row goal.
    pub fn cost(&self, plan: Plan) -> Cost {
        match plan.request().goal(self) {
            Some(goal) => self.ask(plan, CostOfShare(goal.share)),
            None => self.ask(plan, CumulativeCost),
        }
    }

    #[inline]
    pub(crate) fn own_cost(&self, plan: Plan, share: RowShare) -> Cost {
        let own = self.ask(plan, OwnCost);
        match share == RowShare::ALL {
            true => own,
            false => self.ask(plan, Streaming).cost(own, share),
        }
    }

    /// The variant of a physical node that hands the goal of `required` to the inputs that it streams.
    pub(crate) fn under_goal(&self, plan: Plan, required: Traits) -> Plan {
        let Some(goal) = required.goal(self) else {
            return plan;
        };
        let (node, stream) = (self.original(plan), self.ask(plan, Streaming));
        let inputs = node.inputs().iter().enumerate();
        node.with_inputs(inputs.map(|(at, &input)| match stream.streams(at) {
            true => input.requiring(input.request().within_goal(self, goal)),
            false => input,
        }))
    }
}
