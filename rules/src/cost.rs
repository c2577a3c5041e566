//! What physical operators do, and what that costs.
//!
//! Each operator reports its [`Work`], and a [`CostModel`] prices it. Joins do so through a
//! [`JoinMethod`], from summaries of their inputs, so that join ordering can ask without a plan.

mod may_fire;
mod methods;
mod model;
mod operators;
mod pricing;
mod quote;
mod repeating;

use planner_runtime::{Cx, Metadata, Plan, Providers, Scope};

pub use may_fire::MayFire;
pub use methods::{JoinInputs, JoinMethod, Probe};
pub use model::{CostModel, Weights};
pub(crate) use operators::{
    BUILD_STEPS, filter_work, index_order_work, least_storing_steps, partition_top_work, sort_work,
};
pub(crate) use pricing::Pricing;
pub(crate) use quote::{is_keyed, quote_join, quote_sort};
pub(crate) use repeating::is_better_repeated;

use crate::estimate::{RowCount, RowWidth, Standard};

/// The size of an operator's input or output.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The estimated rows.
    pub rows: f64,
    /// The bytes in each.
    pub width: f64,
}

impl Summary {
    /// So many rows of so many bytes.
    #[inline]
    pub fn new(rows: f64, width: f64) -> Self {
        Self { rows, width }
    }

    /// The size of what `plan` outputs.
    pub fn of(cx: &Cx, plan: Plan) -> Self {
        Self::new(cx.ask(plan, RowCount), cx.ask(plan, RowWidth))
    }

    /// The bytes in all the rows.
    #[inline]
    pub fn bytes(self) -> f64 {
        self.rows * self.width
    }
}

/// What one operator does, without its inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Work {
    /// The rows that it outputs.
    pub rows: f64,
    /// Its steps. Looking a row up in a hash table is one.
    pub cpu: f64,
    /// Those of its steps that come before its first row, if it then streams its first input.
    pub startup: f64,
    /// The bytes that it reads from storage.
    pub io: f64,
    /// The bytes that it holds.
    pub memory: f64,
    /// The bytes that it sends to other machines.
    pub network: f64,
}

impl Work {
    /// Outputs `rows` in `cpu` steps.
    #[inline]
    pub fn new(rows: f64, cpu: f64) -> Self {
        Self {
            rows,
            cpu,
            ..Self::default()
        }
    }

    /// Sets the steps that come before the first row.
    #[inline]
    #[must_use]
    pub fn with_startup(self, startup: f64) -> Self {
        Self { startup, ..self }
    }

    /// Sets the bytes read from storage.
    #[inline]
    #[must_use]
    pub fn with_io(self, io: f64) -> Self {
        Self { io, ..self }
    }

    /// Sets the bytes held.
    #[inline]
    #[must_use]
    pub fn with_memory(self, memory: f64) -> Self {
        Self { memory, ..self }
    }

    /// Sets the bytes sent to other machines.
    #[inline]
    #[must_use]
    pub fn with_network(self, network: f64) -> Self {
        Self { network, ..self }
    }
}

/// The [`Work`] of one operator. Without a provider, it takes a step for each row in and out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OwnWork;

impl Metadata for OwnWork {
    type Answer = Work;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Work {
        let rows = cx.ask(plan, RowCount);
        Work::new(rows, rows + operators::input_rows(cx, cx.original(plan)))
    }
}

/// Registers the work of the standard physical operators, and the default cost model.
pub fn providers(providers: &mut Providers) {
    providers.register_as::<Standard>(operators::register);
    providers.register_as::<Standard>(crate::lookup::register);
    methods::register(providers);
    providers.register(CostModel::default());
}
