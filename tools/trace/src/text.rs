//! Plans, numbers and values as text.

use planner_runtime::{Cost, Cx, Legible, Plan, Rule, StepKind};
use rustc_hash::FxHashSet;

/// Deeper lines are indented no further, so that text stays linear in the size of a plan.
const MAX_INDENT: usize = 40;

/// A plan as a tree, one operator a line, from the [`Describe`](planner_runtime::Describe)
/// metadata. A subplan that is used again is cut short with `...`.
pub fn plan_text(cx: &Cx, plan: Plan) -> String {
    tree(cx, plan, |plan| cx.describe(plan), |_, _| true)
}

/// The lines that `label` gives, going below a node only where `descend` says so of it and its depth.
pub(crate) fn tree(
    cx: &Cx,
    root: Plan,
    label: impl Fn(Plan) -> String,
    descend: impl Fn(Plan, usize) -> bool,
) -> String {
    let mut text = String::new();
    let mut printed = FxHashSet::default();
    let mut pending = vec![(root, 0)];
    while let Some((plan, depth)) = pending.pop() {
        text += &"  ".repeat(depth.min(MAX_INDENT));
        if depth > MAX_INDENT {
            text += &format!("[{depth}] ");
        }
        text += &label(plan);
        let inputs = cx.node(plan).map_or(&[][..], |node| node.inputs());
        if inputs.is_empty() || (descend(plan.bare(), depth) && printed.insert(plan.bare())) {
            pending.extend(inputs.iter().rev().map(|&input| (input, depth + 1)));
        } else {
            text += " ...";
        }
        text.push('\n');
    }
    text
}

/// A node or, for a set, the first node that was put in it.
pub(crate) fn operator(cx: &Cx, plan: Plan) -> String {
    cx.describe(cx.original(plan).plan())
}

/// The `Debug` form of values that belong to `plan`, as people should read it.
pub(crate) fn legible(cx: &Cx, plan: Plan, debug: &str) -> String {
    cx.ask(plan, Legible(debug.to_owned()))
}

pub(crate) fn place(rule: &Rule, line: u32) -> String {
    format!("{}:{line}", rule.file())
}

pub(crate) fn step_name(kind: StepKind) -> String {
    match kind {
        StepKind::Pass(name) => format!("pass {name}"),
        StepKind::Volcano => "volcano".to_owned(),
        _ => "hep".to_owned(),
    }
}

pub(crate) fn times(count: u64) -> String {
    match count {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => format!("{count} times"),
    }
}

pub(crate) fn cost(cost: Cost) -> String {
    number(cost.value())
}

/// One decimal, or as many as a small number needs to show two digits.
pub(crate) fn number(value: f64) -> String {
    let decimals = match value > 0.0 && value < 1.0 {
        true => (1.0 - value.log10().floor()).min(12.0) as usize,
        false => 1,
    };
    format!("{value:.decimals$}")
}
