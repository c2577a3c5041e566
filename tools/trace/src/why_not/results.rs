//! What became of the results of a rule.

use planner_runtime::{Cx, Event, Plan, Rule, RuleKind, StepKind};
use rustc_hash::FxHashSet;

use super::contest::{self, Verdict};

/// The last thing that happened to the results before they left the plan.
#[derive(Clone, Copy)]
pub(super) enum Removal {
    /// This rule matched this result, and replaced it.
    Rule(&'static Rule, Plan),
    Step((usize, StepKind)),
}

#[derive(Default)]
pub(super) struct Results {
    pub firings: u64,
    pub fired_in_hep: bool,
    /// The first match and its result.
    pub first: Option<(Plan, Plan)>,
    /// The same for a `scalar` rule, in `Debug` form.
    pub first_expression: Option<(String, String)>,
    /// The results, the same operators over other inputs, and what a search made of them.
    family: FxHashSet<Plan>,
    in_memo: FxHashSet<Plan>,
    /// One of the family in the latest plan.
    pub survivor: Option<Plan>,
    pub removal: Option<Removal>,
    pub verdict: Option<Verdict>,
}

impl Results {
    /// An alternative that leads back to a member of the memo does not make that member ours.
    fn adopt(&mut self, rule: &Rule, results: &[Plan], searching: bool) {
        let explores = searching && matches!(rule.kind(), RuleKind::Rewrite | RuleKind::Explore);
        let results = results.iter().map(|result| result.bare());
        self.family
            .extend(results.filter(|result| !(explores && self.in_memo.contains(result))));
    }

    pub fn event(&mut self, cx: &Cx, followed: &Rule, step: (usize, StepKind), event: &Event<'_>) {
        let searching = step.1 == StepKind::Volcano;
        match *event {
            Event::ScalarRewritten {
                rule,
                before,
                after,
                ..
            } if rule == followed => {
                (self.firings, self.fired_in_hep) = (self.firings + 1, true);
                self.first_expression
                    .get_or_insert_with(|| (format!("{before:?}"), format!("{after:?}")));
            }
            Event::RuleFired {
                rule,
                bound,
                results,
                ..
            } if rule == followed => {
                self.firings += 1;
                self.fired_in_hep |= !searching;
                self.first.get_or_insert((bound[0], results[0]));
                self.adopt(rule, results, searching);
                self.removal = None;
            }
            Event::RuleFired {
                rule,
                bound,
                results,
                ..
            } if searching && self.family.contains(&bound[0]) => {
                self.adopt(rule, results, searching);
            }
            Event::RuleFired { rule, bound, .. } if !searching => {
                if let Some(&result) = bound.iter().find(|node| self.family.contains(node)) {
                    self.removal = Some(Removal::Rule(rule, result));
                }
            }
            Event::Rebuilt { before, after, .. }
            | Event::Replaced {
                rule: None,
                before,
                after,
                ..
            } if self.family.contains(&before) => {
                self.family.insert(after);
            }
            Event::NodeAdded { node, .. } => {
                self.in_memo.insert(node);
            }
            Event::SearchEnded { memo, .. } if self.firings > 0 => {
                self.verdict = contest::judge(cx, memo, &self.family).or(self.verdict.take());
            }
            Event::StepEnded { plan, .. } if self.firings > 0 => {
                let mut nodes = cx.post_order(plan).into_iter().map(|node| node.plan());
                let survivor = nodes.find(|node| self.family.contains(node));
                if survivor.is_some() {
                    self.removal = None;
                } else if self.survivor.is_some() {
                    self.removal.get_or_insert(Removal::Step(step));
                }
                self.survivor = survivor;
            }
            _ => {}
        }
    }
}
