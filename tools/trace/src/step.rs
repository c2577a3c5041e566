//! One application of a rule or pass, and the plans on either side of it.

use planner_runtime::{Cx, Plan, Rule};

use crate::memo::Snapshot;
use crate::text::{legible, operator};

/// What a `scalar` rule did, in `Debug` form.
pub(crate) struct Rewritten {
    pub rule: &'static Rule,
    pub before: String,
    pub after: String,
}

pub(crate) enum Change {
    /// Hep replaced a subplan, which `path` leads to from the root.
    Replacement {
        before: Plan,
        after: Plan,
        path: Vec<(Plan, usize)>,
        expressions: Vec<Rewritten>,
    },
    /// A search added results to the set of the first bound node.
    Alternatives {
        bound: Vec<Plan>,
        results: Vec<Plan>,
    },
    Whole {
        before: Plan,
        after: Plan,
    },
}

pub(crate) struct Application {
    /// The rule, the `scalar` rules or the pass.
    pub name: String,
    pub rule: Option<&'static Rule>,
    pub change: Change,
    /// How many derivations there were after it.
    pub derivations: usize,
}

impl Application {
    /// The whole plan before and after or, in a search, the match and each result.
    pub fn plans(&self, cx: &Cx, memo: Option<&Snapshot>) -> (Plan, Vec<Plan>) {
        match &self.change {
            Change::Replacement {
                before,
                after,
                path,
                ..
            } => (graft(cx, path, *before), vec![graft(cx, path, *after)]),
            Change::Alternatives { bound, results } => {
                (self.matched(cx, memo, bound), results.clone())
            }
            Change::Whole { before, after } => (*before, vec![*after]),
        }
    }

    /// Each rewritten expression, before and after.
    pub fn expressions(&self, cx: &Cx) -> Vec<(&'static Rule, String, String)> {
        let Change::Replacement {
            before: node,
            expressions,
            ..
        } = &self.change
        else {
            return Vec::new();
        };
        let read = |one: &Rewritten| {
            (
                one.rule,
                legible(cx, *node, &one.before),
                legible(cx, *node, &one.after),
            )
        };
        expressions.iter().map(read).collect()
    }

    /// The set that a search added to.
    pub fn set(&self, memo: Option<&Snapshot>) -> Option<usize> {
        match &self.change {
            Change::Alternatives { bound, .. } => memo?.set_of(bound[0]),
            _ => None,
        }
    }

    /// The bound nodes as one tree, each in place of the set that it was found in.
    fn matched(&self, cx: &Cx, memo: Option<&Snapshot>, bound: &[Plan]) -> Plan {
        let (Some(rule), Some(memo)) = (self.rule, memo) else {
            return bound[0];
        };
        let mut trees = bound.to_vec();
        for (at, operand) in rule.operands().iter().enumerate().skip(1).rev() {
            let inputs = cx.original(bound[operand.parent]).inputs();
            let holds = |&position: &usize| memo.set_of(inputs[position]) == memo.set_of(bound[at]);
            if let Some(position) = operand.positions(inputs.len()).find(holds) {
                trees[operand.parent] = graft(cx, &[(trees[operand.parent], position)], trees[at]);
            }
        }
        trees[0]
    }
}

/// The root of `path`, with `plan` at its end.
fn graft(cx: &Cx, path: &[(Plan, usize)], plan: Plan) -> Plan {
    path.iter().rev().fold(plan, |child, &(parent, position)| {
        let parent = cx.original(parent);
        let mut inputs = parent.inputs().to_vec();
        inputs[position] = child.requiring(inputs[position].request());
        parent.with_inputs(inputs)
    })
}

/// A node's line. A set has its number, what is asked of it, and its first operator.
pub(crate) fn label(cx: &Cx, memo: Option<&Snapshot>, plan: Plan) -> String {
    if !plan.is_set() {
        return cx.describe(plan);
    }
    let number = memo
        .and_then(|memo| memo.set_of(plan))
        .map(|number| format!(" {number}"));
    let traits = Some(plan.request().describe(cx)).filter(|traits| !traits.is_empty());
    let traits = traits.map(|traits| format!(" as {traits}"));
    format!(
        "set{}{}: {}",
        number.unwrap_or_default(),
        traits.unwrap_or_default(),
        operator(cx, plan)
    )
}
