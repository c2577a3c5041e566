//! Cost models.

use std::fmt;
use std::sync::Arc;

use planner_runtime::{Class, Cost, Cx, Metadata, OwnCost, Plan, Provider, Providers};

use super::{OwnWork, Work};
use crate::estimate::Standard;

/// The price of one unit of each kind of [`Work`]. Start from the default, and set what differs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Weights {
    /// Of a row that is output.
    pub rows: f64,
    /// Of a step.
    pub cpu: f64,
    /// Of a byte that is read.
    pub io: f64,
    /// Of a byte that is held.
    pub memory: f64,
    /// Of a byte that is sent.
    pub network: f64,
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            rows: 1.0,
            cpu: 1.0,
            io: 0.01,
            memory: 0.01,
            network: 0.25,
        }
    }
}

type Formula = dyn Fn(&'static Class, &Work) -> Cost + Send + Sync;

#[derive(Clone)]
enum Prices {
    Weighted(Weights),
    Custom(Arc<Formula>),
}

/// Prices the [`Work`] of each operator, for the memo and for join ordering alike. It is a provider.
///
/// ```
/// use planner_runtime::Cost;
/// use rules::cost::CostModel;
///
/// let least_memory = CostModel::new(|_, work| Cost::with_ties(work.memory, work.cpu, 0.0));
/// let planner = rules::planner().provider(least_memory).build()?;
/// # Ok::<(), planner_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct CostModel(Prices);

impl CostModel {
    /// The names that [`CostModel::named`] knows.
    pub const NAMES: &[&str] = &["default", "calcite", "hive"];

    /// A model that gives the cost of an operator from its class and its work.
    pub fn new(cost: impl Fn(&'static Class, &Work) -> Cost + Send + Sync + 'static) -> Self {
        Self(Prices::Custom(Arc::new(cost)))
    }

    /// The default model with other weights: one sum over every kind of work.
    pub fn weighted(weights: Weights) -> Self {
        Self(Prices::Weighted(weights))
    }

    /// Ordered by the rows that operators output, as in Apache Calcite. Cpu, then io, break ties.
    pub fn calcite() -> Self {
        Self::new(|_, work| Cost::with_ties(work.rows, work.cpu, work.io))
    }

    /// Ordered by cpu plus io, as in Apache Hive, where the network counts as io. Rows break ties.
    pub fn hive() -> Self {
        Self::new(|_, work| Cost::with_ties(work.cpu + work.io + work.network, work.rows, 0.0))
    }

    /// The model with one of the [`CostModel::NAMES`].
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "default" => Some(Self::default()),
            "calcite" => Some(Self::calcite()),
            "hive" => Some(Self::hive()),
            _ => None,
        }
    }

    /// The weights, if this model is a sum that no kind of work can lower.
    pub(super) fn weights(&self) -> Option<Weights> {
        match self.0 {
            Prices::Weighted(weights) => {
                let Weights {
                    rows,
                    cpu,
                    io,
                    memory,
                    network,
                } = weights;
                [rows, cpu, io, memory, network]
                    .iter()
                    .all(|&weight| weight >= 0.0)
                    .then_some(weights)
            }
            Prices::Custom(_) => None,
        }
    }

    /// What it costs when an operator of `class` does `work`.
    #[inline(always)]
    pub fn cost(&self, class: &'static Class, work: &Work) -> Cost {
        match &self.0 {
            Prices::Weighted(weights) => Cost::new(
                (weights.rows * work.rows + weights.cpu * work.cpu)
                    + (weights.io * work.io
                        + weights.memory * work.memory
                        + weights.network * work.network),
            ),
            // The copy lets the other arm keep `work` in registers.
            Prices::Custom(formula) => formula(class, &{ *work }),
        }
    }
}

impl Default for CostModel {
    fn default() -> Self {
        Self::weighted(Weights::default())
    }
}

impl fmt::Debug for CostModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Prices::Weighted(weights) => f.debug_tuple("CostModel").field(weights).finish(),
            Prices::Custom(_) => f.debug_tuple("CostModel").finish_non_exhaustive(),
        }
    }
}

impl Provider for CostModel {
    fn register(self, providers: &mut Providers) {
        let model = self.clone();
        providers.register_as::<Standard>(|providers: &mut Providers| {
            providers
                .on_any::<OwnCost>(move |cx, node, _| {
                    model.cost(node.class(), &cx.ask(node.plan(), OwnWork))
                })
                .on_any::<CurrentModel>(move |_, _, _| self.clone());
        });
    }
}

/// The model that was registered last.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CurrentModel;

impl Metadata for CurrentModel {
    type Answer = CostModel;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> CostModel {
        CostModel::default()
    }
}
