//! Recording a run.

use planner_runtime::{Cx, Event, Listener, Plan, Provenance, RuleStatistics, StepKind, Stop};
use rustc_hash::FxHashMap;

use crate::memo::Snapshot;
use crate::step::{Application, Change, Rewritten};

/// Room for 20,000 applications, or fewer where each is deep in its plan.
const ROOM: usize = 20_000 * APPLICATION_SIZE;
const APPLICATION_SIZE: usize = 50;

/// One step of the program, as it ran.
pub(crate) struct Phase {
    pub kind: StepKind,
    input: Plan,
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

    /// The rules and passes that made `node`, earliest first.
    pub(crate) fn chain(&self, node: Plan) -> Vec<&'static str> {
        let mut names: Vec<_> = self
            .provenance
            .chain(node)
            .map(|step| step.name())
            .collect();
        names.dedup();
        names.reverse();
        names
    }

    fn has_room(&mut self, size: usize) -> bool {
        self.used += APPLICATION_SIZE + size;
        self.omitted += u64::from(self.used > ROOM);
        self.used <= ROOM
    }

    fn record(&mut self, application: Application) {
        if let Some(phase) = self.phases.last_mut() {
            phase.applications.push(application);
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
        self.record(Application {
            name,
            rule: None,
            change: Change::Whole {
                before: *before,
                after,
            },
        });
    }
}

impl Listener for Trace {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        self.statistics.event(cx, event);
        self.provenance.event(cx, event);
        let searching = self
            .phases
            .last()
            .is_some_and(|phase| phase.kind == StepKind::Volcano);
        match *event {
            Event::StepStarted { kind, plan, .. } => {
                self.plan = Some(plan);
                self.phases.push(Phase {
                    kind,
                    input: plan,
                    applications: Vec::new(),
                    memo: None,
                });
            }
            Event::StepEnded { plan, .. } => {
                self.plan = Some(plan);
                self.end_phase(plan);
            }
            Event::ScalarRewritten {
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
                    let only = expressions
                        .first()
                        .filter(|first| expressions.iter().all(|e| e.rule == first.rule));
                    let rule = rule.or(only.map(|only| only.rule));
                    let change = Change::Replacement {
                        before,
                        after,
                        path: path.to_vec(),
                        expressions,
                    };
                    self.record(Application {
                        name: rule.map_or("scalar rules", |rule| rule.name()),
                        rule,
                        change,
                    });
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
                self.record(Application {
                    name: rule.name(),
                    rule: Some(rule),
                    change,
                });
            }
            Event::NodeAdded { node, .. } if searching => {
                self.added.entry(node).or_insert(self.recorded);
            }
            Event::Rebuilt { before, after, .. } => {
                if let Some(&added) = self.added.get(&before) {
                    self.added.entry(after).or_insert(added);
                }
            }
            Event::SearchEnded { memo, .. } => {
                if let Some(phase) = self.phases.last_mut() {
                    phase.memo = Some(Snapshot::of(cx, memo, &std::mem::take(&mut self.added)));
                }
            }
            Event::Stopped { stop, .. } => self.stop = Some(stop),
            _ => {}
        }
    }
}
