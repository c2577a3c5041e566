//! Why a planner could not be built, or a run gave no plan.

use crate::Rule;

/// Any error from a rule's Rust function or a pass.
pub type RuleError = Box<dyn std::error::Error + Send + Sync>;

/// Why a planner could not be built, or a run gave no plan.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Error {
    /// A rule's Rust function failed, or the rule built a plan that cannot replace its match.
    #[error("rule `{}` ({}:{}) failed: {source}", rule.name(), rule.file(), rule.line())]
    #[non_exhaustive]
    Rule {
        rule: &'static Rule,
        source: RuleError,
    },

    /// A pass failed.
    #[error("pass `{pass}` failed: {source}")]
    #[non_exhaustive]
    Pass {
        pass: &'static str,
        source: RuleError,
    },

    /// A node was built with the wrong number of inputs, or from an abstract class.
    #[error("a `{operator}` with {inputs} inputs cannot be built")]
    #[non_exhaustive]
    Malformed {
        operator: &'static str,
        inputs: usize,
    },

    /// No rule gives an operator the traits that are needed of it.
    #[error("no plan: no rule gives `{operator}` the traits {missing}")]
    #[non_exhaustive]
    NoPlan { operator: String, missing: String },

    /// The cost model gave NaN or a negative number.
    #[error("the cost of `{operator}` is negative or not a number")]
    #[non_exhaustive]
    InvalidCost { operator: String },

    /// Rules that a valid plan needs kept firing after the budget had ended.
    #[error("these rules keep firing, and no plan is possible without them: {}", rules.join(", "))]
    #[non_exhaustive]
    Loop { rules: Vec<&'static str> },

    /// The plan to optimize, or the traits required of it, were made in another [`Cx`](crate::Cx).
    #[error("the plan was built in another context than the one that it is to be optimized in")]
    OtherContext,

    /// An operator or a trait of a plan has a type that is not `Send + Sync`.
    #[error("`{name}` cannot leave its context, as it is not `Send + Sync`")]
    #[non_exhaustive]
    Undetachable { name: &'static str },

    /// A name to disable, or one that a provider relies on, is in no step of the program.
    #[error("the program has no rule or pass named `{name}`")]
    #[non_exhaustive]
    UnknownRule { name: String },

    /// A name to disable is that of a `required` rule or pass.
    #[error("`{name}` is required, so it cannot be disabled")]
    #[non_exhaustive]
    RequiredRule { name: String },
}
