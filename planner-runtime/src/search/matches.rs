//! The matches found in a memo. They are keyed by member ids, which merges do not change, so each
//! fires at most once.

use std::hash::Hasher;

use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::Task;
use crate::id_table::IdTable;
use crate::index::{Entry, RuleIndex, RuleRef};
use crate::matcher::{Bound, Flow, for_each_match};
use crate::memo::{MemberId, SetId};
use crate::{Cx, Memo, Rule, Traits};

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

#[derive(Default)]
pub(super) struct Matches {
    all: Vec<Match>,
    bound: Vec<Bound>,
    known: IdTable,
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
        if memo.at[member].is_matchable() {
            let start = memo.bound(member);
            self.find(
                cx,
                memo,
                index.entries(cx.original(start.plan).class()),
                start,
                tasks,
            );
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
        self.find(
            cx,
            memo,
            &index.subset_entries,
            Bound::new(set.0, memo.handle(set).requiring(traits)),
            tasks,
        );
    }

    fn find(
        &mut self,
        cx: &Cx,
        memo: &Memo,
        entries: &[Entry],
        start: Bound,
        tasks: &mut Vec<Task>,
    ) {
        for &Entry { rule, operand } in entries {
            let _ = for_each_match(cx, memo, rule.rule.operands(), (operand, start), |bound| {
                tasks.extend(self.insert(rule, bound).map(Task::Fire));
                Flow::Continue(())
            });
        }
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
        let id = MatchId(self.all.len() as u32);
        self.all.push(Match {
            rule,
            start: self.bound.len() as u32,
            taken: false,
        });
        self.bound.extend_from_slice(bound);
        self.known.insert(hash, id.0);
        Some(id)
    }

    /// The match with its nodes as they now stand, unless it has fired, binds a node that was
    /// dropped or pruned, or passes through one set twice on a path.
    pub fn take(&mut self, memo: &Memo, id: MatchId) -> Option<(RuleRef, SmallVec<[Bound; 4]>)> {
        let found = &mut self.all[id.0 as usize];
        if std::mem::replace(&mut found.taken, true) {
            return None;
        }
        let operands = found.rule.rule.operands();
        let mut current = SmallVec::<[Bound; 4]>::from_slice(found.operands(&self.bound));
        for at in 0..current.len() {
            let Bound { id, plan, .. } = current[at];
            if plan.is_set() {
                current[at].plan = memo.handle(memo.find(SetId(id))).requiring(plan.request());
                continue;
            }
            let member = &memo.at[MemberId(id)];
            let mut ancestors =
                std::iter::successors(Some(at), |&at| (at > 0).then(|| operands[at].parent))
                    .skip(1);
            if !member.is_matchable()
                || ancestors.any(|above| memo.at[MemberId(current[above].id)].set == member.set)
            {
                return None;
            }
            current[at].plan = member.node;
        }
        Some((found.rule, current))
    }
}
