//! The places where the search chose among ways to get the same rows.

use planner_runtime::{Cx, OwnCost, Plan, Preview, Rule};
use rules::algebra::{Join, Scan};
use rules::views::USE_MATERIALIZED_VIEW;
use rustc_hash::FxHashMap;

use super::lines::{Line, amount, table_names};
use super::report::{Alternative, Choice};
use crate::Trace;
use crate::memo::{Member, Set, Subset};

/// The most alternatives of one choice, and lines of one alternative.
const MAX_ALTERNATIVES: usize = 4;
const MAX_LINES: usize = 12;

const INDEX: &str = "Index for";

struct Search<'a> {
    cx: &'a Cx,
    trace: &'a Trace,
    preview: &'a Preview,
    members: FxHashMap<usize, &'a Member>,
    subsets: FxHashMap<usize, (&'a Set, &'a Subset)>,
}

/// The choices behind the best plan of the last search, the topmost first.
pub(super) fn of(cx: &Cx, trace: &Trace, preview: &Preview) -> Vec<Choice> {
    let memo = trace
        .phases
        .iter()
        .rev()
        .find_map(|phase| phase.memo.as_ref());
    let sets = memo.into_iter().flat_map(|memo| &memo.sets);
    let subsets = sets
        .clone()
        .flat_map(|set| set.subsets.iter().map(move |subset| (set, subset)));
    let search = Search {
        cx,
        trace,
        preview,
        members: sets
            .flat_map(|set| &set.members)
            .map(|member| (member.number, member))
            .collect(),
        subsets: subsets.clone().map(|own| (own.1.number, own)).collect(),
    };
    let mut chosen: Vec<_> = subsets.filter(|(_, subset)| subset.is_chosen).collect();
    // A subset is made when the one above it first asks for it.
    chosen.sort_by_key(|(_, subset)| subset.number);
    chosen
        .into_iter()
        .filter_map(|(set, subset)| search.choice(set, subset))
        .collect()
}

impl Search<'_> {
    fn best(&self, subset: usize) -> Option<&Member> {
        self.members
            .get(&self.subsets.get(&subset)?.1.best?)
            .copied()
    }

    /// The first plan of a subset's set, with the subset's traits.
    fn first_plan(&self, subset: usize) -> Option<Plan> {
        let (set, subset) = self.subsets.get(&subset)?;
        Some(self.cx.original(set.plan).plan().requiring(subset.traits))
    }

    /// A bound may have stopped the search before it costed an input. Its first plan then stands in.
    fn input_cost(&self, subset: usize) -> Option<f64> {
        let searched = self.best(subset).and_then(|best| best.cost);
        Some(
            searched
                .or_else(|| self.preview.cost(self.cx, self.first_plan(subset)?))?
                .value(),
        )
    }

    /// The whole cost, and the part of it that is the inputs'.
    fn costs(&self, member: &Member) -> Option<(f64, f64)> {
        let inputs: f64 = member
            .inputs
            .iter()
            .map(|&input| self.input_cost(input))
            .sum::<Option<_>>()?;
        let own = || self.cx.ask(member.node, OwnCost).value();
        Some((
            member
                .cost
                .map_or_else(|| own() + inputs, |cost| cost.value()),
            inputs,
        ))
    }

    fn lines(&self, top: &Member, cost: f64) -> Vec<Line> {
        let cx = self.cx;
        let mut lines = vec![Line::new(
            cx,
            top.node,
            cx.describe(top.node),
            0,
            Some(cost),
        )];
        let mut pending: Vec<_> = top.inputs.iter().rev().map(|&input| (input, 1)).collect();
        while let Some((subset, depth)) = pending.pop().filter(|_| lines.len() < MAX_LINES) {
            let best = self.best(subset);
            let Some(plan) = best
                .map(|best| best.node)
                .or_else(|| self.first_plan(subset))
            else {
                continue;
            };
            lines.push(Line::new(
                cx,
                plan,
                cx.describe(plan),
                depth,
                self.input_cost(subset),
            ));
            // What lies below a join is a choice of its own.
            let inputs = best.map_or(&[][..], |best| &best.inputs);
            pending.extend(
                inputs
                    .iter()
                    .filter(|_| inputs.len() == 1)
                    .map(|&input| (input, depth + 1)),
            );
        }
        lines
    }

    /// The rules that made a member within the search.
    fn makers(&self, member: &Member) -> Vec<&'static str> {
        let searched = self.trace.phases.iter().rfind(|phase| phase.memo.is_some());
        let chain = self
            .trace
            .chain(member.node)
            .into_iter()
            .filter_map(|step| step.rule());
        let own = chain.filter(|rule| searched.is_some_and(|phase| phase.rules.contains(rule)));
        own.map(|rule| rule.name()).collect()
    }

    /// The rules that gave a set nothing, and why.
    fn not_offered(&self, set: &Set) -> Vec<String> {
        let mut seen: Vec<_> = set
            .members
            .iter()
            .flat_map(|member| self.makers(member))
            .collect();
        let refusals = set
            .members
            .iter()
            .filter_map(|member| self.trace.declined.get(&member.node));
        let describe = |(rule, clause): &(&Rule, &str)| {
            let is_new = !seen.contains(&rule.name());
            seen.push(rule.name());
            let words: Vec<_> = clause.split_whitespace().collect();
            is_new.then(|| {
                format!(
                    "{} offered nothing: `{}` refused.",
                    rule.name(),
                    words.join(" ")
                )
            })
        };
        refusals.flatten().filter_map(describe).collect()
    }

    fn choice(&self, set: &Set, subset: &Subset) -> Option<Choice> {
        let (cx, winner) = (self.cx, self.best(subset.number)?);
        let (best, below) = self.costs(winner)?;
        let members = subset
            .members
            .iter()
            .filter_map(|number| self.members.get(number).copied());
        let others = members.filter(|member| member.number != winner.number);
        let mut losers: Vec<_> = others
            .filter_map(|member| Some((member, self.costs(member)?)))
            .collect();
        losers.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));

        let alternative = |member: &Member, cost, reason| Alternative {
            title: format!(
                "{}, by {}",
                cx.original(member.node).class().name(),
                self.makers(member).join(" > ")
            ),
            cost,
            reason,
            lines: self.lines(member, cost),
        };
        let chosen = alternative(winner, best, String::new());
        let mut shown: Vec<Alternative> = Vec::new();
        for (member, (cost, inputs)) in losers {
            let reason = match inputs - below > (cost - inputs) - (best - below) {
                _ if cost <= best => "It was not found to be cheaper.".to_owned(),
                true => format!(
                    "Its inputs cost {}, against {}.",
                    amount(inputs),
                    amount(below)
                ),
                false => format!(
                    "Its own work costs {}, against {}.",
                    amount(cost - inputs),
                    amount(best - below)
                ),
            };
            let loser = alternative(member, cost, reason);
            // Of the variants of one operator for other traits, the cheapest is enough.
            let is_same = |other: &Alternative| {
                other.title == loser.title && other.lines[0].label == loser.lines[0].label
            };
            if !is_same(&chosen) && !shown.iter().any(is_same) && shown.len() < MAX_ALTERNATIVES {
                shown.push(loser);
            }
        }
        let first = cx.original(set.plan);
        let tables = table_names(cx, first.plan());
        let by_view = |own: &Alternative| own.title.contains(USE_MATERIALIZED_VIEW.name());
        let is_scan = |plan: Plan| cx.get::<Scan>(plan).is_some();
        let kind = match first.inputs() {
            _ if by_view(&chosen) || shown.iter().any(by_view) => "View for",
            _ if first.get::<Join>().is_some() => "Join method for",
            [] if is_scan(first.plan()) => INDEX,
            &[input] if is_scan(input) && first.get::<rules::algebra::Filter>().is_some() => INDEX,
            _ => &format!("{} of", first.class().name()),
        };
        let subject = match tables.len() {
            ..=6 => tables.join(", "),
            count => format!("{count} tables"),
        };
        let is_access =
            first.get::<Join>().is_some() || (kind == INDEX && !first.inputs().is_empty());
        let not_offered = if is_access {
            self.not_offered(set)
        } else {
            Vec::new()
        };
        (!shown.is_empty() || !not_offered.is_empty()).then(|| Choice {
            not_offered,
            title: format!("{kind} {subject}"),
            chosen,
            losers: shown,
        })
    }
}
