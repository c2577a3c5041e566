//! The extensions that the command line was built with.

use planner_runtime::{PlannerBuilder, Rule, RuleSet};
use ruleplan_engine::Executor;
use ruleplan_verify::Verifier;

pub(crate) struct Extension {
    pub rules: fn() -> RuleSet,
    /// What it adds to every planner.
    pub planner: fn(PlannerBuilder) -> PlannerBuilder,
    pub executor: fn(Executor) -> Executor,
    /// The verifier for one of its rules.
    pub verifier: fn(&Rule) -> Verifier,
}

pub(crate) const EXTENSIONS: &[Extension] = &[
    #[cfg(feature = "geo")]
    Extension {
        rules: || ruleplan_geo::spatial::RULES.clone(),
        planner: ruleplan_geo::extend_planner,
        executor: ruleplan_geo::extend_executor,
        verifier: |_| ruleplan_geo::verifier(),
    },
    #[cfg(feature = "streams")]
    Extension {
        rules: || ruleplan_streams::RULES.clone(),
        // Its rules run only with `--stream`.
        planner: |planner| planner,
        executor: ruleplan_streams::extend_executor,
        verifier: ruleplan_streams::verifier,
    },
];
