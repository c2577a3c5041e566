//! What a memo held when its search ended.

use planner_runtime::{Cost, Cx, MemberView, Memo, Plan, SetView, SubsetView, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Member {
    pub number: usize,
    pub node: Plan,
    pub cost: Option<Cost>,
    pub is_pruned: bool,
    /// How many applications came before it.
    pub added: usize,
    /// The numbers of the subsets that it reads.
    #[cfg(feature = "why")]
    pub inputs: Vec<usize>,
}

pub(crate) struct Subset {
    #[cfg(feature = "why")]
    pub number: usize,
    /// The numbers of its members.
    #[cfg(feature = "why")]
    pub members: Vec<usize>,
    pub traits: Traits,
    /// The number of the cheapest member.
    pub best: Option<usize>,
    /// Whether the best plan reads it.
    pub is_chosen: bool,
}

pub(crate) struct Set {
    pub number: usize,
    pub plan: Plan,
    pub members: Vec<Member>,
    pub subsets: Vec<Subset>,
}

pub(crate) struct Snapshot {
    pub root: usize,
    pub sets: Vec<Set>,
    /// The live set of each node that was ever added, and of each of its inputs.
    numbers: FxHashMap<Plan, usize>,
}

/// The subsets that the best plan reads, each once.
pub(crate) fn chosen_subsets(memo: &Memo) -> Vec<SubsetView<'_>> {
    let (mut chosen, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![memo.root()];
    while let Some(subset) = pending.pop() {
        if seen.insert(subset.number()) {
            pending.extend(subset.best().into_iter().flat_map(MemberView::inputs));
            chosen.push(subset);
        }
    }
    chosen
}

impl Snapshot {
    pub fn of(cx: &Cx, memo: &Memo, added: &FxHashMap<Plan, usize>) -> Self {
        let chosen: FxHashSet<_> = chosen_subsets(memo)
            .iter()
            .map(|own| own.number())
            .collect();
        let member = |member: MemberView<'_>| Member {
            number: member.number(),
            node: member.plan(),
            cost: member.cost(),
            is_pruned: member.is_pruned(),
            #[cfg(feature = "why")]
            inputs: member.inputs().map(|input| input.number()).collect(),
            added: added.get(&member.plan()).copied().unwrap_or(0),
        };
        let set = |set: SetView<'_>| {
            let subsets = set.subsets().map(|subset| Subset {
                #[cfg(feature = "why")]
                number: subset.number(),
                #[cfg(feature = "why")]
                members: subset.members().map(MemberView::number).collect(),
                traits: subset.traits(),
                best: subset.best().map(MemberView::number),
                is_chosen: chosen.contains(&subset.number()),
            });
            Set {
                number: set.number(),
                plan: set.plan(),
                members: set.members().map(member).collect(),
                subsets: subsets.collect(),
            }
        };
        let inputs = added.keys().flat_map(|&node| cx.original(node).inputs());
        let plans = inputs
            .chain(added.keys())
            .map(|plan| plan.bare())
            .chain(memo.sets().map(SetView::plan));
        Self {
            root: memo.root().set().number(),
            sets: memo.sets().map(set).collect(),
            numbers: plans
                .filter_map(|plan| Some((plan, memo.set(plan)?.number())))
                .collect(),
        }
    }

    pub fn set_of(&self, plan: Plan) -> Option<usize> {
        self.numbers.get(&plan.bare()).copied()
    }
}
