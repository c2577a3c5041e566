//! Merging equivalent sets.
//!
//! The older set always survives. Its first plan reads only older sets, so per-set metadata never
//! runs in a circle, and the survivor is the same on every run.

use super::{MemberId, Memo, News, Origin, Set, SetId};
use crate::run::Run;
use crate::{Cx, Event};

impl Memo {
    /// Merges two sets, then all that become equal through that. Returns the survivor.
    pub(super) fn merge(&mut self, cx: &Cx, run: &mut Run<'_>, a: SetId, b: SetId) -> SetId {
        let mut pending = vec![(a, b)];
        while let Some((a, b)) = pending.pop() {
            let (a, b) = (self.find(a), self.find(b));
            if a != b {
                self.absorb_set(cx, run, a.min(b), a.max(b), &mut pending);
            }
        }
        self.subset(cx, run, self.root_set(), self.root.1);
        self.find(a)
    }

    fn absorb_set(
        &mut self,
        cx: &Cx,
        run: &mut Run<'_>,
        survivor: SetId,
        loser: SetId,
        pending: &mut Vec<(SetId, SetId)>,
    ) {
        let dead = std::mem::replace(
            &mut self.at[loser],
            Set {
                merged_into: Some(survivor),
                ..Set::default()
            },
        );
        run.emit(cx, || Event::SetsMerged {
            survivor: self.handle(survivor),
            merged: self.handle(loser),
        });
        self.stale |= !dead.subsets.is_empty() || !dead.physical.is_empty();
        self.reshaped |= dead
            .subsets
            .iter()
            .chain(&self.at[survivor].subsets)
            .any(|&subset| self.at[subset].open);

        // Whoever needs one of the loser's subsets asks the survivor, which makes its own variants.
        for subset in dead.subsets {
            self.at[subset].live = false;
            for member in std::mem::take(&mut self.at[subset].members) {
                self.at[member].live &= self.at[member].origin.is_shared();
            }
        }
        for id in dead.logical.into_iter().chain(dead.physical) {
            let member = &mut self.at[id];
            (member.set, member.own_cost) = (survivor, None);
            member.subsets.clear();
            self.adopt(cx, self.at[id].node, survivor);
            self.share(cx, id);
        }
        for (parent, position) in dead.parents {
            if self.at[parent].live {
                self.at[survivor].parents.push((parent, position));
                pending.extend(self.reconnect(cx, run, parent));
            }
        }
    }

    /// Gives a member its inputs' survivors. If it then has a twin, returns their sets.
    fn reconnect(&mut self, cx: &Cx, run: &mut Run<'_>, id: MemberId) -> Option<(SetId, SetId)> {
        let before = self.at[id].node;
        let node = self.canonical(cx, cx.original(before));
        if node == before {
            return None;
        }
        if self.at[id].origin.is_shared() {
            if let Some(twin) = self.member_of(node) {
                self.drop_for(id, twin);
                return Some((self.at[id].set, self.at[twin].set));
            }
            self.remember(node, id);
            self.news.push_back(News::Member(id));
        }
        run.rebuilt(cx, before, node);
        (self.at[id].node, self.at[id].own_cost) = (node, None);
        self.adopt(cx, node, self.at[id].set);
        self.link_inputs(cx, run, id);
        self.prune_if_circular(cx, id);
        None
    }

    fn drop_for(&mut self, id: MemberId, twin: MemberId) {
        self.at[id].live = false;
        self.at[twin].pruned |= self.at[id].pruned;
        if self.at[id].origin == Origin::Original && self.at[twin].origin != Origin::Original {
            self.at[twin].origin = Origin::Original;
            self.news.push_back(News::Member(twin));
        }
        let set = self.at[id].set;
        self.at[set].logical.retain(|member| *member != id);
        self.at[set].physical.retain(|member| *member != id);
        for subset in std::mem::take(&mut self.at[id].subsets) {
            self.at[subset].members.retain(|member| *member != id);
        }
    }
}
