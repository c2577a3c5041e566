//! The second mode: random queries, as generated against optimized.

use std::fmt;
use std::hash::BuildHasher;

use fastrand::Rng;
use planner_runtime::{Budget, Cost, Cx, Driver, Error, Planner, Stop};
use rules::cost::CostModel;
use rustc_hash::FxBuildHasher;

use crate::Verifier;
use crate::choices::{Chooser, Part};
use crate::database::Database;
use crate::judge::Pair;
use crate::trial::{Experiment, Findings};

/// The most operators in a query, and in one of the few large ones, beside the leaves and the
/// projections that set operations need.
const MAX_SIZE: usize = 8;
const MAX_LARGE_SIZE: usize = 16;
/// Only a loop makes so many rule calls for so small a query.
const MAX_RULE_CALLS: u64 = 50_000;

/// One way to set up the planner.
#[derive(Clone)]
pub(crate) struct Setup {
    driver: Driver,
    pub disabled: Vec<&'static str>,
    /// The seed of the factors that costs are multiplied by.
    costs: Option<u64>,
}

impl Setup {
    pub fn random(optional: &[&'static str], rng: &mut Rng) -> Self {
        let share = [0.0, 0.0, 0.03, 0.1, 0.3, 0.7][rng.usize(..6)];
        Self {
            driver: if rng.bool() {
                Driver::TopDown
            } else {
                Driver::Iterative
            },
            disabled: optional
                .iter()
                .copied()
                .filter(|_| rng.f32() < share)
                .collect(),
            costs: (rng.u8(..3) > 0).then(|| rng.u64(..)),
        }
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "driver {:?}", self.driver)?;
        if self.costs.is_some() {
            f.write_str(", costs perturbed")?;
        }
        match &self.disabled[..] {
            [] => Ok(()),
            names => write!(f, ", without {}", names.join(", ")),
        }
    }
}

pub(crate) struct WholeQuery<'a> {
    verifier: &'a Verifier,
    database: &'a Database,
    planner: Planner,
}

impl<'a> WholeQuery<'a> {
    pub fn new(
        verifier: &'a Verifier,
        database: &'a Database,
        setup: &Setup,
    ) -> Result<Self, Error> {
        let budget = Budget::default().rule_calls(MAX_RULE_CALLS);
        let mut builder = verifier.planner().driver(setup.driver).budget(budget);
        if let Some(seed) = setup.costs {
            builder = builder.provider(perturbed_costs(seed));
        }
        let planner = setup
            .disabled
            .iter()
            .fold(builder, |builder, &name| builder.disable(name))
            .build()?;
        Ok(Self {
            verifier,
            database,
            planner,
        })
    }
}

impl Experiment for WholeQuery<'_> {
    fn context(&self) -> Cx {
        self.planner.context()
    }

    fn perform(&self, cx: &mut Cx, chooser: &mut Chooser, findings: &mut Findings) {
        let mut generator = self.verifier.generator_on(cx, chooser, self.database);
        let size = generator.part(Part::Surroundings, |generator| {
            generator.choose_a_hazard(None);
            if generator.one_in(8) {
                return 1 + generator.below(MAX_LARGE_SIZE);
            }
            if generator.one_in(2) {
                generator.favour_an_operator();
            }
            1 + generator.below(MAX_SIZE)
        });
        let Some(before) = generator.matching(&[], size) else {
            return;
        };
        findings.generated = Some(before);
        let order = generator.order(before);
        let required = self.verifier.required(cx, &order);
        match self.planner.run(cx, before, required) {
            Ok(outcome) if matches!(outcome.stop(), Stop::Loop | Stop::RuleCalls) => {
                findings.fault = Some(format!("a loop of {}", outcome.firing_at_stop().join(", ")));
            }
            Ok(outcome) => {
                findings.fired = outcome.rules_fired().map(|(rule, _)| rule.name()).collect();
                findings.pairs.push(Pair {
                    before,
                    after: outcome.plan(),
                    order,
                });
            }
            Err(error) => findings.fault = Some(error.to_string()),
        }
    }
}

/// Scales the cost of each class by up to 32 times, either way, so that unlikely plans win.
fn perturbed_costs(seed: u64) -> CostModel {
    CostModel::new(move |class, work| {
        let exponent = Rng::with_seed(FxBuildHasher.hash_one((seed, class.name()))).i32(-5..=5);
        Cost::new(CostModel::default().cost(class, work).value() * 2f64.powi(exponent))
    })
}
