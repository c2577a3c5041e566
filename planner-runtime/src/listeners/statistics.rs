//! Counts and times by rule.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::{Cx, Event, Listener, Rule};

/// What one rule did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RuleCounts {
    /// The rule.
    pub rule: &'static Rule,
    /// How often its pattern matched.
    pub calls: u64,
    /// How often it gave a result.
    pub firings: u64,
    /// The time in its guards and results, with the metadata that they asked for.
    pub time: Duration,
}

/// A listener that counts and times the calls of each rule.
#[derive(Default, Debug)]
pub struct RuleStatistics {
    counts: Vec<RuleCounts>,
    positions: FxHashMap<usize, usize>,
    started: Option<Instant>,
}

impl RuleStatistics {
    /// Nothing counted yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The rules that were called, in the order of their first calls.
    pub fn rules(&self) -> &[RuleCounts] {
        &self.counts
    }

    fn count(&mut self, rule: &'static Rule, fired: bool) {
        let time = self
            .started
            .take()
            .map(|started| started.elapsed())
            .unwrap_or_default();
        let position = *self
            .positions
            .entry(std::ptr::from_ref(rule).addr())
            .or_insert_with(|| {
                self.counts.push(RuleCounts {
                    rule,
                    calls: 0,
                    firings: 0,
                    time: Duration::ZERO,
                });
                self.counts.len() - 1
            });
        let counts = &mut self.counts[position];
        counts.calls += 1;
        counts.firings += u64::from(fired);
        counts.time += time;
    }
}

impl Listener for RuleStatistics {
    fn event(&mut self, _: &Cx, event: &Event<'_>) {
        match *event {
            Event::MatchTried { .. } => self.started = Some(Instant::now()),
            Event::RuleRefused { rule, .. } => self.count(rule, false),
            Event::RuleFired { rule, .. } | Event::ScalarRewritten { rule, .. } => {
                self.count(rule, true)
            }
            _ => {}
        }
    }
}
