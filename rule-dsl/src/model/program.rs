//! Sets and programs.

use super::{ProgramId, RuleId, SetId};
use crate::Span;
use crate::ast::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Member {
    Rule(RuleId),
    Set(SetId),
}

/// Rules and sets as written, less those after `without`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub members: Vec<Member>,
    pub without: Vec<Member>,
}

#[derive(Debug, Default)]
pub struct Set {
    pub rules: Vec<RuleId>,
    pub(crate) selection: Selection,
}

#[derive(Debug, Default)]
pub struct Program {
    /// With included programs spliced in.
    pub steps: Vec<Phase>,
}

/// One step of a program.
#[derive(Clone, Debug)]
pub enum Phase {
    Hep {
        options: HepOptions,
        pool: Pool,
    },
    Volcano {
        driver: Option<String>,
        pool: Pool,
    },
    /// `program` is the one that names the function.
    Pass {
        program: ProgramId,
        function: Path,
        required: bool,
    },
    Repeat(Vec<Phase>),
}

#[derive(Clone, Debug)]
pub struct HepOptions {
    pub order: Option<String>,
    pub limit: Option<u32>,
    pub scope: Option<String>,
}

/// Rules that run together, in order of priority.
#[derive(Clone, Debug)]
pub struct Pool {
    pub rules: Vec<RuleId>,
    /// All sets that it draws on, so that an including program can extend them.
    pub(crate) sets: Vec<SetId>,
    /// The step or the `include` that brings it into its program.
    pub(crate) span: Span,
    /// The module that writes the step, and answers for warnings that involve only its own items.
    pub(crate) module: usize,
}

/// The signature that a `pass` needs of its function.
pub fn pass_signature(function: &Path) -> String {
    format!("fn {}(&Cx, Plan) -> impl IntoPlans", function.text())
}

impl Phase {
    /// These steps and all inside them, in order.
    pub fn flatten(steps: &[Phase]) -> Vec<&Phase> {
        let all = steps.iter().flat_map(|step| match step {
            Phase::Repeat(body) => [vec![step], Phase::flatten(body)].concat(),
            _ => vec![step],
        });
        all.collect()
    }
}
