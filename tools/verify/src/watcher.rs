//! Turns the firings of one rule into pairs of plans to compare.

use planner_runtime::{Cancellation, Cx, Event, Listener, Rule};
use rules::algebra::Collation;
use rules::physical::{PartialAggregate, Spread};

use crate::judge::Pair;
use crate::machines::spread;
use crate::reference::runnable;

/// How many of a rule's firings in one run of a program are checked.
const FIRINGS_PER_RUN: usize = 3;

/// Collects what one rule does in a run.
pub(crate) struct Watcher {
    rule: &'static Rule,
    is_for_cluster: bool,
    /// How far through its clauses the rule got.
    pub progress: u32,
    firings: usize,
    pub pairs: Vec<Pair>,
    /// Ends the run once no more firings are wanted of it.
    pub enough: Cancellation,
}

impl Watcher {
    pub fn new(rule: &'static Rule, is_for_cluster: bool) -> Self {
        Self {
            rule,
            is_for_cluster,
            progress: 0,
            firings: 0,
            pairs: Vec::new(),
            enough: Cancellation::new(),
        }
    }
}

impl Listener for Watcher {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        match *event {
            Event::RuleRefused { rule, clause, .. } if rule == self.rule => {
                let place = |(line, text)| {
                    rule.clauses()
                        .iter()
                        .position(|known| (known.line, known.text) == (line, text))
                };
                self.progress = self
                    .progress
                    .max(clause.and_then(place).map_or(1, |at| at as u32 + 2));
            }
            Event::RuleFired {
                rule,
                bound,
                results,
                ..
            } if rule == self.rule && self.firings < FIRINGS_PER_RUN => {
                let before = runnable(cx, bound[0].bare());
                // Its rows depend on how its input is spread, so there are none to expect.
                if cx.get::<PartialAggregate>(before).is_some() {
                    return;
                }
                self.firings += 1;
                if self.firings == FIRINGS_PER_RUN {
                    self.enough.cancel();
                }
                self.pairs.extend(results.iter().map(|&result| {
                    let (after, delivered) = (runnable(cx, result), cx.delivered(result));
                    // An order holds on each machine by itself.
                    let is_in_one_place =
                        !self.is_for_cluster || *spread(cx, delivered) == Spread::Single;
                    let order = delivered.get::<Collation>(cx).filter(|_| is_in_one_place);
                    Pair {
                        before,
                        after,
                        order: order.cloned().unwrap_or_default(),
                    }
                }));
            }
            _ => {}
        }
    }
}
