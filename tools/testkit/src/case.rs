//! What an algebra is given, and what it must supply.

use std::path::Path;

use planner_runtime::{Cx, Plan, RuleError, Traits};

/// Reads the inputs of cases and prints their plans. A function that reads a text is one:
/// `fn(&Cx, &str) -> Result<Plan, RuleError>`.
pub trait Algebra {
    /// The plan of a case, and the traits that a physical plan for it must have.
    fn read(&self, cx: &mut Cx, case: &Case<'_>) -> Result<(Plan, Traits), RuleError>;

    /// The text that is compared with the expected one. By default, a tree with a line of
    /// [`Describe`](planner_runtime::Describe) metadata for each operator.
    fn print(&self, cx: &Cx, plan: Plan, _case: &Case<'_>) -> String {
        ruleplan_trace::plan_text(cx, plan)
    }

    /// The words that the option `show` accepts; see [`Case::shows`].
    fn details(&self) -> &[&'static str] {
        &[]
    }
}

impl<F: Fn(&Cx, &str) -> Result<Plan, RuleError>> Algebra for F {
    fn read(&self, cx: &mut Cx, case: &Case<'_>) -> Result<(Plan, Traits), RuleError> {
        Ok((self(cx, case.input)?, Traits::NONE))
    }
}

/// One case of a `.test` file.
#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    pub(crate) path: &'a Path,
    pub(crate) setup: &'a str,
    pub(crate) input: &'a str,
    pub(crate) shown: &'a [String],
}

impl<'a> Case<'a> {
    /// The file.
    pub fn path(&self) -> &'a Path {
        self.path
    }

    /// The text before the file's first case. Options and comments are blank lines in it, so its
    /// line numbers are the file's.
    pub fn setup(&self) -> &'a str {
        self.setup
    }

    /// The text between the case's options and its expected plan.
    pub fn input(&self) -> &'a str {
        self.input
    }

    /// Whether the option `show` has this word.
    pub fn shows(&self, detail: &str) -> bool {
        self.shown.iter().any(|shown| shown == detail)
    }
}
