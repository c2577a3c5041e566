//! The matches found in a memo. They are keyed by member ids, which merges do not change, so each
//! fires at most once.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::Task;
use crate::id_table::IdTable;
use crate::index::{Entry, RuleIndex, RuleRef};
use crate::matcher::{Bound, Flow, for_each_match};
use crate::memo::{MemberId, SetId};
use crate::{Cx, Memo, Rule, Traits, grown};

const FIRST_MATCHES: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MatchId(u32);

struct Match {
    rule: RuleRef,
    /// Where its operands start in `Matches::bound`.
    start: u32,
    taken: bool,
}

impl Match {
    fn operands<'a>(&self, all: &'a [Bound]) -> &'a [Bound] {
        &all[self.start as usize..][..self.rule.rule.operands().len()]
    }
}

pub(super) struct Matches {
    all: Vec<Match>,
    bound: Vec<Bound>,
    /// Those that could be found again.
    known: IdTable,
    /// By member, whether it has been matched as a logical node.
    is_matched: Vec<bool>,
}

/// A subset operand is named by its position and traits, because a merge may rename its set.
#[inline]
fn key(bound: &Bound) -> (u32, u32, Traits) {
    (
        if bound.plan.is_set() { 0 } else { bound.id },
        bound.position,
        bound.plan.request(),
    )
}

impl Matches {
    pub fn new() -> Self {
        Self {
            all: Vec::with_capacity(FIRST_MATCHES),
            bound: Vec::with_capacity(FIRST_MATCHES),
            known: IdTable::default(),
            is_matched: Vec::new(),
        }
    }

    pub fn rule(&self, id: MatchId) -> &'static Rule {
        self.all[id.0 as usize].rule.rule
    }

    /// The member bound to the pattern's root.
    pub fn root(&self, id: MatchId) -> MemberId {
        MemberId(self.bound[self.all[id.0 as usize].start as usize].id)
    }

    pub fn waiting(&self) -> impl Iterator<Item = MatchId> + '_ {
        (0..)
            .zip(&self.all)
            .filter(|(_, found)| !found.taken)
            .map(|(id, _)| MatchId(id))
    }

    pub fn find_with_member(
        &mut self,
        cx: &Cx,
        memo: &Memo,
        index: &RuleIndex,
        member: MemberId,
        tasks: &mut Vec<Task>,
    ) {
        if !memo.at[member].is_matchable() {
            return;
        }
        let (start, is_logical) = (memo.bound(member), !memo.at[member].physical);
        let entries = index.entries(cx.original(start.plan).class());
        if entries.is_empty() {
            return;
        }
        let is_new = !std::mem::replace(grown(&mut self.is_matched, member.index()), true);
        for &entry in entries {
            match entry.rule.rule.operands() {
                // New inputs change nothing that such a pattern sees.
                [only] if is_logical => {
                    if is_new && only.accepts(cx, start.plan) {
                        tasks.push(Task::Fire(self.push(entry.rule, &[start])));
                    }
                }
                _ => self.find(cx, memo, entry, start, tasks),
            }
        }
    }

    pub fn find_with_subset(
        &mut self,
        cx: &Cx,
        memo: &Memo,
        index: &RuleIndex,
        (set, traits): (SetId, Traits),
        tasks: &mut Vec<Task>,
    ) {
        let start = Bound::new(set.0, memo.handle(set).requiring(traits));
        for &entry in &index.subset_entries {
            self.find(cx, memo, entry, start, tasks);
        }
    }

    #[inline]
    fn find(&mut self, cx: &Cx, memo: &Memo, entry: Entry, start: Bound, tasks: &mut Vec<Task>) {
        let Entry { rule, operand } = entry;
        let _ = for_each_match(cx, memo, rule.rule.operands(), (operand, start), |bound| {
            tasks.extend(self.insert(rule, bound).map(Task::Fire));
            Flow::Continue(())
        });
    }

    fn insert(&mut self, rule: RuleRef, bound: &[Bound]) -> Option<MatchId> {
        let mut hasher = FxHasher::default();
        hasher.write_u32(rule.number);
        bound
            .iter()
            .for_each(|bound| std::hash::Hash::hash(&key(bound), &mut hasher));
        let hash = hasher.finish();
        let same = |id: u32| {
            let other = &self.all[id as usize];
            other.rule.number == rule.number
                && other
                    .operands(&self.bound)
                    .iter()
                    .map(key)
                    .eq(bound.iter().map(key))
        };
        if self.known.find(hash, same).is_some() {
            return None;
        }
        let id = self.push(rule, bound);
        self.known.insert(hash, id.0);
        Some(id)
    }

    #[inline]
    fn push(&mut self, rule: RuleRef, bound: &[Bound]) -> MatchId {
        let id = MatchId(self.all.len() as u32);
        self.all.push(Match {
            rule,
            start: self.bound.len() as u32,
            taken: false,
        });
        self.bound.extend(bound.iter().copied());
        id
    }

    /// Puts the match in `current`, with its nodes as they now stand, unless it has fired, binds a
    /// node that was dropped or pruned, or passes through one set twice on a path.
    #[inline]
    pub fn take(&mut self, memo: &Memo, id: MatchId, current: &mut Vec<Bound>) -> Option<RuleRef> {
        let found = &mut self.all[id.0 as usize];
        if std::mem::replace(&mut found.taken, true) {
            return None;
        }
        let (operands, then) = (found.rule.rule.operands(), found.operands(&self.bound));
        current.clear();
        for (mut at, &bound) in then.iter().enumerate() {
            let Bound { id, plan, .. } = bound;
            if plan.is_set() {
                let plan = memo.handle(memo.find(SetId(id))).requiring(plan.request());
                current.push(Bound { plan, ..bound });
                continue;
            }
            let member = Some(&memo.at[MemberId(id)]).filter(|member| member.is_matchable())?;
            while at > 0 {
                at = operands[at].parent;
                if memo.at[MemberId(then[at].id)].set == member.set {
                    return None;
                }
            }
            let plan = member.node;
            current.push(Bound { plan, ..bound });
        }
        Some(found.rule)
    }
}
