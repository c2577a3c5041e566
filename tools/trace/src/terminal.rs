//! A trace as text.

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashSet;
use similar::TextDiff;

use crate::Trace;
use crate::memo::Snapshot;
use crate::step::{Application, Change, label};
use crate::text::{place, step_name, tree};

/// How many unchanged lines are shown around a change.
const CONTEXT: usize = 2;
/// A context that leaves no line out.
pub(crate) const WHOLE: usize = usize::MAX / 4;

impl Trace {
    /// Each application as a diff of the plan, under the step of the program that made it. A
    /// subplan that an application left alone is one line that ends in `...`. In a search, the diff
    /// is of the match and the alternative that was added.
    pub fn steps(&self, cx: &Cx) -> String {
        let mut blocks = Vec::new();
        let mut numbers = 1..;
        for (phase, number) in self.phases.iter().zip(1..) {
            let outcome = if phase.applications.is_empty() && self.omitted == 0 {
                " (no change)"
            } else {
                ""
            };
            blocks.push(format!(
                "== Step {number}: {}{outcome}\n",
                step_name(phase.kind)
            ));
            let numbered = phase.applications.iter().zip(&mut numbers);
            blocks.extend(numbered.map(|(application, number)| {
                describe(cx, phase.memo.as_ref(), number, application)
            }));
        }
        if self.omitted > 0 {
            blocks.push(format!(
                "{} more applications were not recorded.\n",
                self.omitted
            ));
        }
        if self
            .phases
            .iter()
            .all(|phase| phase.applications.is_empty())
        {
            return "No rule or pass changed the plan.\n".to_owned();
        }
        blocks.join("\n")
    }

    /// The final plan, with the chain of rules and passes that made each node, earliest first.
    pub fn origins(&self, cx: &Cx) -> String {
        let names = |node| Vec::from_iter(self.chain(node).iter().map(|step| step.name()));
        let line = |node| match names(node).join(" > ") {
            none if none.is_empty() => format!("{}  <- the input", cx.describe(node)),
            chain => format!("{}  <- {chain}", cx.describe(node)),
        };
        self.plan
            .map(|plan| tree(cx, plan, line, |_, _| true))
            .unwrap_or_default()
    }
}

fn describe(cx: &Cx, memo: Option<&Snapshot>, number: usize, application: &Application) -> String {
    let mut text = format!("{number}. {}", application.name);
    text.extend(
        application
            .rule
            .map(|rule| format!(" ({})", place(rule, rule.line()))),
    );
    text.extend(
        application
            .set(memo)
            .map(|set| format!(" adds to set {set}")),
    );
    text.push('\n');
    for (rule, before, after) in application.expressions(cx) {
        text += &format!("  {}: {before} => {after}\n", rule.name());
    }
    let (before, results) = application.plans(cx, memo);
    let context = if matches!(application.change, Change::Replacement { .. }) {
        CONTEXT
    } else {
        WHOLE
    };
    let diffs: Vec<_> = results
        .into_iter()
        .map(|after| diff(cx, memo, (before, after), context))
        .collect();
    text + &diffs.join("or\n")
}

pub(crate) fn diff(
    cx: &Cx,
    memo: Option<&Snapshot>,
    (before, after): (Plan, Plan),
    context: usize,
) -> String {
    let side = |plan, other| {
        let kept: FxHashSet<_> = cx
            .post_order(other)
            .iter()
            .map(|node| node.plan())
            .collect();
        tree(
            cx,
            plan,
            |plan| label(cx, memo, plan),
            |node, _| !kept.contains(&node),
        )
    };
    let (old, new) = (side(before, after), side(after, before));
    let diff = TextDiff::from_lines(old.as_str(), new.as_str());
    let hunks = diff.grouped_ops(context).into_iter().map(|hunk| {
        let changes = hunk.iter().flat_map(|op| diff.iter_changes(op));
        changes
            .map(|change| format!("{} {change}", change.tag()))
            .collect::<String>()
    });
    match hunks.collect::<Vec<_>>().join("  ...\n") {
        none if none.is_empty() => "  (the plan prints as before)\n".to_owned(),
        hunks => hunks,
    }
}
