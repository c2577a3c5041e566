//! One tree of joins: its chosen order, the next best, and any other.

use std::cell::RefCell;

use planner_runtime::{Cx, Plan, Preview, Traits};
use rules::estimate::RowCount;
use rules::joins::{JoinTree, Joined};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::{Actuals, table_names};
use super::order::{Order, OrderError};
use super::pricing::{Priced, Pricer};
use super::report::{Alternative, JoinOrder, Pair};
use crate::weighing::Weighing;

/// How many losing orders are shown.
const RUNNERS_UP: usize = 4;
/// With more relations, only the orders that the pass rejected are compared.
const MAX_REARRANGED: usize = 20;
/// The page gets the price of every join of two sets up to so many relations, and so many pairs.
const MAX_TABULATED: usize = 12;
const MAX_PAIRS: usize = 1500;

pub(super) struct Region<'a> {
    cx: &'a Cx,
    weighing: &'a Weighing,
    tree: JoinTree,
    relations: Vec<Joined>,
    pub names: Vec<String>,
    /// Prices plans as they are.
    exact: Preview,
    /// Knows both directions of each join that has been built.
    turning: Preview,
    built: RefCell<FxHashMap<Order, Joined>>,
}

impl<'a> Region<'a> {
    pub fn new(cx: &'a Cx, weighing: &'a Weighing, exact: Preview) -> Option<Self> {
        let tree = JoinTree::at(cx, weighing.chosen.bare())?;
        let (relations, turning) = (tree.relations(), exact.with_same_rules());
        let mut names: Vec<String> = Vec::new();
        for relation in &relations {
            let asked = relation
                .plan()
                .requiring(weighing.chosen.request().convention(cx));
            exact.assume(cx, asked);
            turning.assume(cx, asked);
            let first = table_names(cx, relation.plan()).into_iter().next();
            let name =
                first.unwrap_or_else(|| cx.original(relation.plan()).class().name().to_lowercase());
            let name = name.replace(
                |letter: char| letter.is_whitespace() || ",()".contains(letter),
                "_",
            );
            let mut numbered =
                std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}#{number}")));
            names.push(
                numbered
                    .find(|name| !names.iter().any(|other| other.eq_ignore_ascii_case(name)))?,
            );
        }
        Some(Self {
            cx,
            weighing,
            tree,
            relations,
            names,
            exact,
            turning,
            built: RefCell::default(),
        })
    }

    fn directions(&self, a: &Joined, b: &Joined) -> Vec<Joined> {
        [(a, b), (b, a)]
            .into_iter()
            .filter_map(|(left, right)| self.tree.join(self.cx, left, right))
            .collect()
    }

    /// With `may_cross`, it fails only where an outer join or a subquery forbids the order.
    fn build(&self, order: &Order, may_cross: bool) -> Result<Joined, OrderError> {
        let sides = match order {
            Order::Relation(at) => return Ok(self.relations[*at]),
            Order::Pair(sides) => sides,
        };
        let [a, b] = self
            .cx
            .descend(|| sides.each_ref().map(|side| self.build(side, may_cross)));
        let (a, b) = (a?, b?);
        let refusal = || {
            OrderError::NotAllowed(
                sides
                    .each_ref()
                    .map(|side| format!("({})", side.spell(&self.names)))
                    .join(" with "),
            )
        };
        if !may_cross && !self.tree.are_connected(&a, &b) {
            return Err(refusal());
        }
        if let Some(&known) = self.built.borrow().get(order) {
            return Ok(known);
        }
        let directions = self.directions(&a, &b);
        let first = *directions.first().ok_or_else(refusal)?;
        for other in &directions[1..] {
            self.turning
                .add_alternative(self.cx, first.plan(), other.plan());
        }
        self.built.borrow_mut().insert(order.clone(), first);
        Ok(first)
    }

    pub fn check(&self, order: &Order) -> Result<(), OrderError> {
        self.build(order, true).map(drop)
    }

    fn price(&self, plan: Plan, traits: Traits) -> Option<Priced> {
        let pricer = Pricer {
            cx: self.cx,
            preview: &self.exact,
            relations: self.relations.iter().map(|own| Some(own.plan())).collect(),
        };
        pricer.price(plan.requiring(traits))
    }

    fn price_order(&self, order: &Order, may_cross: bool) -> Option<Priced> {
        let (root, traits) = (
            self.build(order, may_cross).ok()?,
            self.weighing.chosen.request(),
        );
        self.price(
            self.turning
                .cheapest(self.cx, root.plan().requiring(traits))?,
            traits,
        )
    }

    pub fn explain(
        &self,
        actuals: &Actuals,
        asked: Option<&Order>,
        with_pairs: bool,
    ) -> Option<JoinOrder> {
        let (cx, traits) = (self.cx, self.weighing.chosen.request());
        let chosen = self.price(self.weighing.chosen, traits)?;
        let rejected = self.weighing.rejected.iter();
        let mut losers: Vec<_> = rejected
            .filter_map(|&plan| self.price(plan, traits))
            .collect();
        if self.relations.len() <= MAX_REARRANGED {
            let near = chosen.order.neighbours();
            losers.extend(
                near.iter()
                    .filter_map(|order| self.price_order(order, false)),
            );
        }
        losers.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        // One direction of each order is enough, or the list would be all but the same.
        let mut seen = FxHashSet::default();
        losers.retain(|loser| seen.insert(loser.order.clone()));
        let (others, only_turned) = (losers.len().saturating_sub(1), |loser: &Priced| {
            loser.order == chosen.order
        });
        losers.retain(|loser| {
            !only_turned(loser) || (others < RUNNERS_UP && loser.cost > chosen.cost)
        });
        losers.truncate(RUNNERS_UP);

        let alternative = |priced: Priced| Alternative {
            title: priced.order.spell(&self.names),
            cost: priced.cost,
            reason: priced.reason(&chosen, &self.names),
            lines: priced.lines.into_iter().map(|(line, _)| line).collect(),
        };
        let asked = asked
            .and_then(|order| self.price_order(order, true))
            .map(alternative);
        let losers = losers.into_iter().map(alternative).collect();
        let counted = |(line, plan)| actuals.add_to_logical(cx, line, plan);
        Some(JoinOrder {
            names: self.names.clone(),
            traits: (traits != traits.convention(cx)).then(|| traits.describe(cx)),
            is_kept: self.weighing.is_kept,
            chosen: Alternative {
                title: chosen.order.spell(&self.names),
                cost: chosen.cost,
                reason: String::new(),
                lines: chosen.lines.into_iter().map(counted).collect(),
            },
            losers,
            asked,
            pairs: with_pairs.then(|| self.pairs()).flatten(),
        })
    }

    /// Each join of two connected sets, in its cheaper direction and over their cheapest plans.
    fn pairs(&self) -> Option<Vec<Pair>> {
        let (cx, count) = (
            self.cx,
            Some(self.relations.len()).filter(|&count| count <= MAX_TABULATED)?,
        );
        let convention = self.weighing.chosen.request().convention(cx);
        let cost = |joined: &Joined| {
            Some(
                self.exact
                    .cost(cx, joined.plan().requiring(convention))?
                    .value(),
            )
        };
        // For each set its cheapest plan, and what the joins of that cost.
        let mut best: Vec<Option<(Joined, f64)>> = vec![None; 1 << count];
        for (at, relation) in self.relations.iter().enumerate() {
            best[1 << at] = Some((*relation, 0.0));
        }
        let mut pairs = Vec::new();
        for set in 1..best.len() {
            let subsets = std::iter::successors(Some(set), |&subset| {
                (subset > 0).then(|| (subset - 1) & set)
            });
            for left in subsets.filter(|&left| left > 0 && left < set ^ left) {
                let Some((a, b)) = best[left]
                    .zip(best[set ^ left])
                    .filter(|(a, b)| self.tree.are_connected(&a.0, &b.0))
                else {
                    continue;
                };
                let priced = self
                    .directions(&a.0, &b.0)
                    .into_iter()
                    .filter_map(|joined| Some((joined, cost(&joined)?)));
                let Some((joined, total)) = priced.min_by(|a, b| a.1.total_cmp(&b.1)) else {
                    continue;
                };
                if best[set].is_none_or(|(_, known)| total < known) {
                    best[set] = Some((joined, total));
                }
                let method = self
                    .exact
                    .implementation(cx, joined.plan().requiring(convention))?;
                pairs.push(Pair {
                    sets: [left, set ^ left],
                    method: cx.original(method).class().name(),
                    rows: cx.ask(joined.plan(), RowCount),
                    cost: total - a.1 - b.1,
                });
                (pairs.len() <= MAX_PAIRS).then_some(())?;
            }
        }
        Some(pairs)
    }
}
