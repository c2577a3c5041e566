//! Recording a run.

use std::time::{Duration, Instant};

use planner_runtime::{
    Cx, Derivation, Event, Listener, Plan, Provenance, Rule, RuleStatistics, StepKind, Stop,
};
use rustc_hash::FxHashMap;

use crate::memo::Snapshot;
use crate::step::{Application, Change, Rewritten};
use crate::times::Times;
#[cfg(feature = "why")]
use crate::weighing::Weighing;
use crate::why_not::refusals::Refusals;

/// Room for 20,000 applications, or fewer where each is deep in its plan.
const ROOM: usize = 20_000 * APPLICATION_SIZE;
const APPLICATION_SIZE: usize = 50;

/// One step of the program, as it ran.
pub(crate) struct Phase {
    pub kind: StepKind,
    pub rules: Vec<&'static Rule>,
    pub input: Plan,
    pub applications: Vec<Application>,
    pub memo: Option<Snapshot>,
}

/// A listener that records each application of a rule in one run.
///
/// It keeps the first 20,000 applications, or fewer of a very deep plan, and counts the rest. Its
/// methods need the [`Cx`] of the run, and also work after a run that failed.
#[derive(Default)]
pub struct Trace {
    pub(crate) phases: Vec<Phase>,
    pub(crate) provenance: Provenance,
    pub(crate) statistics: RuleStatistics,
    /// The result of the last step that ended, or else the input.
    pub(crate) plan: Option<Plan>,
    pub(crate) stop: Option<Stop>,
    pub(crate) omitted: u64,
    /// By the rule's address.
    refusals: FxHashMap<usize, Refusals>,
    #[cfg(feature = "why")]
    pub(crate) weighings: Vec<Weighing>,
    /// For each node of a memo, the `implement` rules that refused it, each with the clause that did.
    #[cfg(feature = "why")]
    pub(crate) declined: FxHashMap<Plan, Vec<(&'static Rule, &'static str)>>,
    times: Times,
    used: usize,
    recorded: usize,
    /// What `scalar` rules have done since the last replacement.
    expressions: Vec<Rewritten>,
    /// For each node of the current memo, how many applications were recorded when it was added.
    added: FxHashMap<Plan, usize>,
}

impl Trace {
    /// Nothing recorded yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The calls, firings and time of each rule.
    pub fn statistics(&self) -> &RuleStatistics {
        &self.statistics
    }

    /// The time outside the calls of rules: in each pass, in each kind of planner, and in recording
    /// this trace. With the [rules' times](Self::statistics) it adds up to that of the run.
    pub fn other_times(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.times.parts().map(|part| (part.name, part.time))
    }

    pub(crate) fn times(&self) -> &Times {
        &self.times
    }

    pub(crate) fn refusals(&self, rule: &Rule) -> Option<&Refusals> {
        self.refusals.get(&std::ptr::from_ref(rule).addr())
    }

    /// The derivations of `node`, earliest first. Of several in a row by one rule, it has the first.
    pub(crate) fn chain(&self, node: Plan) -> Vec<&Derivation> {
        let mut chain: Vec<_> = self.provenance.chain(node).collect();
        chain.reverse();
        chain.dedup_by_key(|derivation| derivation.name());
        chain
    }

    fn has_room(&mut self, size: usize) -> bool {
        self.used += APPLICATION_SIZE + size;
        self.omitted += u64::from(self.used > ROOM);
        self.used <= ROOM
    }

    fn record(&mut self, name: String, rule: Option<&'static Rule>, change: Change) {
        if let Some(phase) = self.phases.last_mut() {
            phase.applications.push(Application {
                name,
                rule,
                change,
                derivations: self.provenance.count(),
            });
            self.recorded += 1;
        }
    }

    /// What a pass, a search or the converters made of their input is one more application.
    fn end_phase(&mut self, after: Plan) {
        let Some(Phase {
            kind,
            input: before,
            applications,
            ..
        }) = self.phases.last()
        else {
            return;
        };
        let name = match *kind {
            StepKind::Volcano => "best plan",
            _ if *before == after || !applications.is_empty() => return,
            StepKind::Pass(name) => name,
            _ if self.omitted > 0 => return,
            _ => "converters",
        };
        let before = *before;
        self.record(name.to_owned(), None, Change::Whole { before, after });
    }

    fn end_search(&mut self, cx: &Cx, memo: &planner_runtime::Memo) {
        #[cfg(feature = "why")]
        self.weighings
            .iter_mut()
            .for_each(|weighing| weighing.settle(cx, memo));
        if let Some(phase) = self.phases.last_mut() {
            phase.memo = Some(Snapshot::of(cx, memo, &std::mem::take(&mut self.added)));
        }
    }

    fn note(&mut self, cx: &Cx, event: &Event<'_>) {
        self.provenance.event(cx, event);
        let searching = self
            .phases
            .last()
            .is_some_and(|phase| phase.kind == StepKind::Volcano);
        match *event {
            Event::StepStarted {
                kind, rules, plan, ..
            } => {
                self.plan = Some(plan);
                self.phases.push(Phase {
                    kind,
                    rules: rules.to_vec(),
                    input: plan,
                    applications: Vec::new(),
                    memo: None,
                });
            }
            Event::StepEnded { plan, .. } => {
                self.plan = Some(plan);
                self.end_phase(plan);
            }
            Event::RuleRefused {
                rule,
                bound,
                clause,
                arguments,
                expression,
                ..
            } => {
                let refusals = self.refusals.entry(std::ptr::from_ref(rule).addr());
                refusals
                    .or_default()
                    .add((rule, clause), bound, arguments, expression);
                #[cfg(feature = "why")]
                if let (planner_runtime::RuleKind::Implement, Some((_, text)), [root, ..]) =
                    (rule.kind(), clause, bound)
                {
                    self.declined.entry(*root).or_default().push((rule, text));
                }
            }
            Event::ScalarRewritten {
                rule,
                before,
                after,
                ..
            }
            | Event::ScalarRepeated {
                rule,
                before,
                after,
                ..
            } if self.has_room(0) => {
                self.expressions.push(Rewritten {
                    rule,
                    before: format!("{before:?}"),
                    after: format!("{after:?}"),
                });
            }
            Event::Replaced {
                rule,
                before,
                after,
                path,
                ..
            } => {
                let expressions = std::mem::take(&mut self.expressions);
                if self.has_room(path.len()) {
                    let mut rules = Vec::from_iter(rule);
                    for expression in &expressions {
                        rules.extend(Some(expression.rule).filter(|rule| !rules.contains(rule)));
                    }
                    let names: Vec<_> = rules.iter().map(|rule| rule.name()).collect();
                    let change = Change::Replacement {
                        before,
                        after,
                        path: path.to_vec(),
                        expressions,
                    };
                    let only = rules.first().copied().filter(|_| rules.len() == 1);
                    self.record(names.join(", "), only, change);
                }
            }
            Event::RuleFired {
                rule,
                bound,
                results,
                ..
            } if searching && self.has_room(results.len()) => {
                let change = Change::Alternatives {
                    bound: bound.to_vec(),
                    results: results.to_vec(),
                };
                self.record(rule.name().to_owned(), Some(rule), change);
            }
            Event::NodeAdded { node, .. } if searching => {
                self.added.entry(node).or_insert(self.recorded);
            }
            Event::Rebuilt { before, after, .. } => {
                if let Some(&added) = self.added.get(&before) {
                    self.added.entry(after).or_insert(added);
                }
            }
            Event::SearchEnded { memo, .. } => self.end_search(cx, memo),
            #[cfg(feature = "why")]
            Event::Weighed {
                traits,
                chosen,
                rejected,
                ..
            } => {
                let rejected = rejected.iter().map(|(plan, _)| *plan).collect();
                self.weighings
                    .push(Weighing::new(chosen.requiring(traits), rejected));
            }
            Event::Stopped { stop, .. } => self.stop = Some(stop),
            _ => {}
        }
    }
}

impl Listener for Trace {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        self.statistics.event(cx, event);
        // The rule's clock is running.
        if matches!(event, Event::MatchTried { .. } | Event::MemoChanged { .. }) {
            return;
        }
        let start = Instant::now();
        self.times.before(event, start, &self.statistics);
        self.note(cx, event);
        self.times.add_recording(start.elapsed());
    }
}
