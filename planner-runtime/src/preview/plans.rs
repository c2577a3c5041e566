//! The logical plans behind the costs.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Candidate, Preview};
use crate::{Cost, Cx, Plan};

/// Takes another candidate for one plan and request.
type Deviation = Option<(Plan, Candidate)>;

impl Preview {
    /// `plan`, with the alternatives that make it cheapest for the traits of its request.
    pub fn cheapest(&self, cx: &Cx, plan: Plan) -> Option<Plan> {
        self.winner(cx, plan)?;
        Some(self.logical(cx, plan, None, &mut self.chosen.borrow_mut()))
    }

    /// The best `count` plans that differ from the [cheapest](Self::cheapest) by the choice of one
    /// alternative, and what follows from it below. The cheapest of them comes first.
    pub fn runners_up(&self, cx: &Cx, plan: Plan, count: usize) -> Vec<(Plan, Cost)> {
        let (Some(best), Some(total)) = (self.cheapest(cx, plan), self.cost(cx, plan)) else {
            return Vec::new();
        };
        let (mut pending, mut seen, mut losers) = (vec![plan], FxHashSet::default(), Vec::new());
        while let Some(part) = pending.pop() {
            let Some(winner) = self.winner(cx, part).filter(|_| seen.insert(part)) else {
                continue;
            };
            pending.extend(cx.original(winner.candidate.node).inputs());
            let mut others = self.candidates(cx, part);
            others
                .retain(|other| other.source.is_some() && other.source != winner.candidate.source);
            for of_one in others.chunk_by(|a, b| a.source == b.source) {
                let loser = self.cheapest_of(cx, part, of_one.iter().copied());
                losers.extend(loser.map(|loser| {
                    let cost = total + loser.cost.beyond(winner.cost);
                    (cost, part, loser.candidate)
                }));
            }
        }
        losers.sort_by_key(|loser| loser.0);
        let mut shown = FxHashSet::from_iter([best]);
        let plans = losers.into_iter().map(|(cost, part, candidate)| {
            let mut done = FxHashMap::default();
            (
                self.logical(cx, plan, Some((part, candidate)), &mut done),
                cost,
            )
        });
        plans
            .filter(|(plan, _)| shown.insert(*plan))
            .take(count)
            .collect()
    }

    fn candidate(&self, cx: &Cx, plan: Plan, deviation: Deviation) -> Option<Candidate> {
        match deviation {
            Some((part, candidate)) if part == plan => Some(candidate),
            _ => Some(self.winner(cx, plan)?.candidate),
        }
    }

    fn logical(
        &self,
        cx: &Cx,
        plan: Plan,
        deviation: Deviation,
        done: &mut FxHashMap<Plan, Plan>,
    ) -> Plan {
        if let Some(&known) = done.get(&plan) {
            return known;
        }
        // Where a deviation makes enforcers run in a circle, the plan stays as it is.
        done.insert(plan, plan.bare());
        let Some(Candidate { node, source }) = self.candidate(cx, plan, deviation) else {
            return plan.bare();
        };
        let mut below = |input: Plan| match self.as_read_by(cx, node, input) {
            Some(read) => cx.descend(|| self.logical(cx, read, deviation, done)),
            None => input,
        };
        let result = match source.map(|source| cx.original(source)) {
            Some(source) if source.plan() == node => node,
            Some(source) => {
                let inputs: SmallVec<[Plan; 2]> =
                    source.inputs().iter().map(|&input| below(input)).collect();
                source.with_inputs(inputs)
            }
            None => below(plan.bare()),
        };
        done.insert(plan, result);
        result
    }

    /// `input` with what is asked of it, if the plan that starts with `node` reads it. A rule may
    /// have put operators of its own between the two.
    #[doc(hidden)]
    pub fn as_read_by(&self, cx: &Cx, node: Plan, input: Plan) -> Option<Plan> {
        let inputs = cx.original(node).inputs().iter().copied();
        let direct = inputs.clone().find(|edge| edge.bare() == input.bare());
        direct.or_else(|| {
            // Inputs are older than their nodes, so nothing older than `input` leads to it.
            let mut between = inputs.filter(|edge| edge.index() > input.index());
            between.find_map(|edge| {
                let node = self.winner(cx, edge)?.candidate.node;
                cx.descend(|| self.as_read_by(cx, node, input))
            })
        })
    }
}
