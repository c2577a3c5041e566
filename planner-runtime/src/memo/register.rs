//! Putting plans in the memo.

use smallvec::SmallVec;

use super::{Member, MemberId, Memo, News, Origin, Set, SetId, Subset, SubsetId};
use crate::arena::gather;
use crate::run::Run;
use crate::{AnyNode, Cx, Error, Event, Plan, RowShare, Traits};

impl Memo {
    /// Registers the plan to optimize. Its request is what is required of it.
    pub(crate) fn register_root(
        &mut self,
        cx: &Cx,
        run: &mut Run<'_>,
        root: Plan,
    ) -> Result<(), Error> {
        let set = self.register(cx, run, root, None, Origin::Original)?;
        self.root = (set, root.request());
        self.subset(cx, run, set, root.request());
        Ok(())
    }

    /// Registers `plan`, inputs first, as equivalent to `target` if there is one. Returns its set.
    pub(crate) fn register(
        &mut self,
        cx: &Cx,
        run: &mut Run<'_>,
        plan: Plan,
        target: Option<SetId>,
        origin: Origin,
    ) -> Result<SetId, Error> {
        let set = match self.known_set(plan) {
            Some(set) => set,
            None => {
                let node = cx.original(plan);
                self.register_inputs(cx, run, node)?;
                self.register_node(cx, run, node, target, origin)?
            }
        };
        Ok(match target {
            Some(target) if self.find(target) != set => self.merge(cx, run, target, set),
            _ => set,
        })
    }

    /// Adds a node that belongs to `subset` alone.
    pub(crate) fn register_variant(
        &mut self,
        cx: &Cx,
        run: &mut Run<'_>,
        plan: Plan,
        subset: SubsetId,
        origin: Origin,
    ) -> Result<(), Error> {
        let given = cx.original(plan);
        self.register_inputs(cx, run, given)?;
        let node = self.canonical(cx, given);
        if self.at[subset]
            .members
            .iter()
            .any(|&member| self.at[member].node == node)
        {
            return Ok(());
        }
        run.rebuilt(cx, plan, node);
        let member = self.push_member(cx, run, node, self.at[subset].set, origin);
        self.at[member].share = self.at[subset].traits.share(cx);
        self.enlist(member, subset);
        self.price(cx, run, member)
    }

    /// The member that `plan` was registered as, if it is a node and was.
    #[inline]
    pub(crate) fn member_of(&self, plan: Plan) -> Option<MemberId> {
        *self
            .member_of
            .get(plan.index())
            .filter(|_| !plan.is_set())?
    }

    #[inline]
    fn known_set(&self, plan: Plan) -> Option<SetId> {
        if plan.is_set() && plan.index() >= self.first_set {
            return Some(self.set_of(plan));
        }
        self.member_of(plan)
            .map(|member| self.find(self.at[member].set))
    }

    /// A set of an earlier search stands for the first plan that was put in it.
    #[inline]
    fn current(&self, cx: &Cx, plan: Plan) -> Plan {
        if plan.is_set() && plan.index() < self.first_set {
            cx.original(plan).plan()
        } else {
            plan
        }
    }

    fn register_inputs(
        &mut self,
        cx: &Cx,
        run: &mut Run<'_>,
        top: AnyNode<'_>,
    ) -> Result<(), Error> {
        let is_known = |&input: &Plan| self.known_set(self.current(cx, input)).is_some();
        if top.inputs().iter().all(is_known) {
            return Ok(());
        }
        let mut stack: SmallVec<[(AnyNode<'_>, usize); 4]> = SmallVec::new();
        stack.push((top, 0));
        while let Some((node, next)) = stack.last_mut() {
            let node = *node;
            if let Some(&input) = node.inputs().get(*next) {
                *next += 1;
                if self.known_set(self.current(cx, input)).is_none() {
                    stack.push((cx.original(input), 0));
                }
            } else if stack.pop().is_some() && !stack.is_empty() {
                self.register_node(cx, run, node, None, Origin::Original)?;
            }
        }
        Ok(())
    }

    /// `node` over the live sets of its inputs, which are all registered.
    pub(super) fn canonical(&self, cx: &Cx, node: AnyNode<'_>) -> Plan {
        let over_set = |&input: &Plan| {
            let set = self
                .known_set(self.current(cx, input))
                .expect("inputs are registered first");
            let mut request = input.request();
            if !input.is_set() && node.class().is_physical() {
                let delivered = self
                    .member_of(input)
                    .map_or(Traits::NONE, |member| self.at[member].delivered);
                request = cx.relied_on(delivered, input);
            }
            self.handle(set).requiring(request)
        };
        let inputs = gather(node.inputs().iter().map(over_set));
        if inputs[..] == *node.inputs() {
            node.plan()
        } else {
            cx.add_interned(node.data.payload, inputs)
        }
    }

    fn register_node(
        &mut self,
        cx: &Cx,
        run: &mut Run<'_>,
        given: AnyNode<'_>,
        target: Option<SetId>,
        origin: Origin,
    ) -> Result<SetId, Error> {
        let node = self.canonical(cx, given);
        let member = match self.member_of(node) {
            Some(known) => known,
            None => {
                let set = match target {
                    Some(target) => self.find(target),
                    None => self.push_set(cx, given.plan()),
                };
                run.rebuilt(cx, given.plan(), node);
                let member = self.push_member(cx, run, node, set, origin);
                self.remember(node, member);
                self.share(cx, member);
                self.price(cx, run, member)?;
                member
            }
        };
        self.remember(given.plan(), member);
        Ok(self.find(self.at[member].set))
    }

    pub(super) fn remember(&mut self, node: Plan, member: MemberId) {
        if self.member_of.len() <= node.index() {
            self.member_of.resize(node.index() + 64, None);
        }
        self.member_of[node.index()] = Some(member);
    }

    fn push_set(&mut self, cx: &Cx, first: Plan) -> SetId {
        cx.sets.borrow_mut().push(first);
        self.at.sets.push(Set::default());
        SetId(self.at.sets.len() as u32 - 1)
    }

    fn push_member(
        &mut self,
        cx: &Cx,
        run: &mut Run<'_>,
        node: Plan,
        set: SetId,
        origin: Origin,
    ) -> MemberId {
        let id = MemberId(self.at.members.len() as u32);
        let view = cx.original(node);
        self.adopt(cx, node, set);
        self.at.members.push(Member {
            node,
            set,
            origin,
            physical: view.class().is_physical(),
            live: true,
            pruned: false,
            delivered: cx.delivered(node),
            share: RowShare::ALL,
            own_cost: None,
            inputs: SmallVec::new(),
            subsets: SmallVec::new(),
        });
        run.emit(cx, || Event::NodeAdded {
            node,
            set: self.handle(set),
        });
        for (position, &input) in (0..).zip(view.inputs()) {
            let below = self.set_of(input);
            self.at[below].parents.push((id, position));
        }
        self.link_inputs(cx, run, id);
        id
    }

    /// Makes the set answer per-set questions about `node`.
    pub(super) fn adopt(&self, cx: &Cx, node: Plan, set: SetId) {
        let owner = cx.original(self.handle(set)).plan();
        cx.original(node).data.owner.set(owner.index() as u32);
    }

    /// Points a physical member at the subsets that its node asks for.
    pub(super) fn link_inputs(&mut self, cx: &Cx, run: &mut Run<'_>, id: MemberId) {
        if !self.at[id].physical {
            return;
        }
        let before = std::mem::take(&mut self.at[id].inputs);
        for (position, &input) in cx.original(self.at[id].node).inputs().iter().enumerate() {
            let subset = self.subset(cx, run, self.set_of(input), input.request());
            if before.get(position) != Some(&subset) {
                self.at[subset].users.push(id);
            }
            self.at[id].inputs.push(subset);
        }
    }

    /// Lists a shared member in its set, and in each subset that it satisfies.
    pub(super) fn share(&mut self, cx: &Cx, id: MemberId) {
        let Member {
            set,
            delivered,
            physical,
            ..
        } = self.at[id];
        self.news.push_back(News::Member(id));
        if !physical {
            self.at[set].logical.push(id);
            return self.prune_if_circular(cx, id);
        }
        self.at[set].physical.push(id);
        for at in 0..self.at[set].subsets.len() {
            let subset = self.at[set].subsets[at];
            self.reshaped |= self.at[subset].open;
            if self.belongs(cx, id, subset) {
                self.enlist(id, subset);
            }
        }
        if !self.at[set].delivered.contains(&delivered) {
            self.at[set].delivered.push(delivered);
            self.news.push_back(News::Delivered(set, delivered));
        }
    }

    /// A logical node that reads its own set does nothing, and rules could stack it without end.
    pub(super) fn prune_if_circular(&mut self, cx: &Cx, id: MemberId) {
        let set = self.find(self.at[id].set);
        if !self.at[id].physical && self.input_sets(cx, id).any(|input| input == set) {
            self.at[id].pruned = true;
        }
    }

    #[inline]
    pub(super) fn belongs(&self, cx: &Cx, member: MemberId, subset: SubsetId) -> bool {
        let (member, Subset { set, traits, .. }) = (&self.at[member], &self.at[subset]);
        !(traits.has_goal() && member.origin.is_shared())
            && member.delivered.satisfies(cx, *traits, self.handle(*set))
    }

    fn enlist(&mut self, member: MemberId, subset: SubsetId) {
        self.at[subset].members.push(member);
        self.at[member].subsets.push(subset);
    }

    /// The subset of a live set for `traits`, made if need be.
    pub(super) fn subset(
        &mut self,
        cx: &Cx,
        run: &mut Run<'_>,
        set: SetId,
        traits: Traits,
    ) -> SubsetId {
        if let Some(known) = self.find_subset(set, traits) {
            return known;
        }
        let id = SubsetId(self.at.subsets.len() as u32);
        let (members, users) = Default::default();
        self.at.subsets.push(Subset {
            set,
            traits,
            live: true,
            open: false,
            enforced: 0,
            members,
            users,
            best: None,
        });
        self.at[set].subsets.push(id);
        self.news.push_back(News::Subset(id));
        for at in 0..self.at[set].physical.len() {
            let member = self.at[set].physical[at];
            if self.belongs(cx, member, id) {
                self.enlist(member, id);
            }
        }
        self.pick_first_best(cx, run, id);
        id
    }
}
