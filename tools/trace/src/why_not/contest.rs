//! How some members of a memo fared against the best plan.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planner_runtime::{Cost, Cx, MemberView, Memo, OwnCost, Plan, SubsetView};
use rustc_hash::FxHashSet;

use crate::step::label;
use crate::text::{cost, number, operator};

/// A member that is not the best of a subset of the best plan.
#[derive(Clone, Copy)]
pub(super) struct Duel {
    loser: (Plan, Cost),
    winner: (Plan, Cost),
}

pub(super) enum Verdict {
    Won,
    /// The cheapest whole plan with `member` costs `margin` more than `best`, and leaves the best
    /// plan at `duel`.
    Lost {
        member: Plan,
        margin: f64,
        best: Cost,
        duel: Duel,
    },
    /// No whole plan with `member` was costed. `rival` is the best of its set.
    Uncosted {
        member: Plan,
        own: Option<Cost>,
        rival: Option<(Plan, Cost)>,
    },
}

/// The verdict on the member of `family` that did best, if the memo has any.
pub(super) fn judge(cx: &Cx, memo: &Memo, family: &FxHashSet<Plan>) -> Option<Verdict> {
    cheapest_plan_with(memo, family).or_else(|| {
        let members = memo
            .sets()
            .flat_map(|set| set.members().map(move |member| (set, member.plan())));
        let is_physical = |member: Plan| cx.original(member).class().is_physical();
        let ours = members.filter(|(_, member)| family.contains(member));
        let (set, member) = ours.min_by_key(|&(_, member)| !is_physical(member))?;
        let rivals = set.subsets().filter_map(|subset| priced(subset.best()?));
        let rival = rivals
            .filter(|(rival, _)| !family.contains(rival))
            .min_by_key(|&(_, cost)| cost);
        Some(Verdict::Uncosted {
            member,
            own: is_physical(member).then(|| cx.ask(member, OwnCost)),
            rival,
        })
    })
}

fn priced(member: MemberView<'_>) -> Option<(Plan, Cost)> {
    Some((member.plan(), member.cost()?))
}

/// Each choice of a member other than the best adds the difference of their costs to the whole
/// plan. So this is a search for the shortest path from the root, with those as lengths.
fn cheapest_plan_with(memo: &Memo, family: &FxHashSet<Plan>) -> Option<Verdict> {
    let best = memo.root().best()?.cost()?;
    let mut choices: Vec<(MemberView<'_>, Option<Duel>)> = Vec::new();
    let mut queue = BinaryHeap::new();
    let mut entered = FxHashSet::default();
    let (mut subsets, mut margin, mut left_at): (Vec<SubsetView<'_>>, _, _) =
        (vec![memo.root()], Cost::ZERO, None);
    loop {
        for subset in subsets
            .into_iter()
            .filter(|subset| entered.insert(subset.number()))
        {
            let winner = priced(subset.best()?)?;
            for (member, loser) in subset
                .members()
                .filter_map(|member| Some((member, priced(member)?)))
            {
                let duel = left_at.or((loser.0 != winner.0).then_some(Duel { loser, winner }));
                let more = Cost::new((loser.1.value() - winner.1.value()).max(0.0));
                queue.push(Reverse((margin + more, duel.is_some(), choices.len())));
                choices.push((member, duel));
            }
        }
        let Reverse((total, _, choice)) = queue.pop()?;
        let (member, duel) = choices[choice];
        if family.contains(&member.plan()) {
            let lost = |duel| Verdict::Lost {
                member: member.plan(),
                margin: total.value(),
                best,
                duel,
            };
            return Some(duel.map_or(Verdict::Won, lost));
        }
        (subsets, margin, left_at) = (member.inputs().collect(), total, duel);
    }
}

impl Verdict {
    /// Nothing for a winner.
    pub fn describe(&self, cx: &Cx) -> Option<String> {
        let line = |role: &str, (plan, price): (Plan, Cost)| {
            format!("\n  {role} {}  (cost {})", operator(cx, plan), cost(price))
        };
        match *self {
            Verdict::Won => None,
            Verdict::Lost {
                member,
                margin,
                best,
                duel,
            } => {
                let mut text = match margin > 0.0 {
                    true => format!(
                        "The best plan costs {}. The cheapest with a result of the rule costs {} more:",
                        cost(best),
                        number(margin)
                    ),
                    false => format!(
                        "A plan with a result of the rule also costs {}, and lost the tie:",
                        cost(best)
                    ),
                };
                if member != duel.loser.0 {
                    text += &format!(
                        "\n  result {}\n  which is only of use below the loser",
                        operator(cx, member)
                    );
                }
                let look_alike = operator(cx, duel.loser.0) == operator(cx, duel.winner.0);
                for (role, member) in [("loser ", duel.loser), ("winner", duel.winner)] {
                    text += &line(role, member);
                    let inputs = cx.original(member.0).inputs().iter().filter(|_| look_alike);
                    text.extend(
                        inputs.map(|&input| format!("\n           {}", label(cx, None, input))),
                    );
                }
                Some(text)
            }
            Verdict::Uncosted { member, own, rival } => {
                let own = own.map_or("not implemented".to_owned(), |own| {
                    format!("cost {} without inputs", cost(own))
                });
                Some(format!(
                    "No whole plan with a result of the rule was costed. Either the rules allow none, or a \
                     bound showed that it could not win.\n  result {}  ({own}){}",
                    operator(cx, member),
                    rival.map(|rival| line("winner", rival)).unwrap_or_default()
                ))
            }
        }
    }
}
