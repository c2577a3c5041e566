//! The memo: sets of equivalent nodes, seen through subsets that each require some traits.
//!
//! A rule's result, and what is derived from it, belongs to every subset whose traits it satisfies.
//! A pass-through variant or an enforcer belongs only to the subset that it was made for. So what a
//! subset holds does not depend on which others were searched, and all drivers see the same space.
//! A subset with a row goal holds only variants, because a member costs less there.

mod check;
mod costing;
mod display;
mod extract;
mod graph;
mod merge;
mod register;
mod view;

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

pub use view::{MemberView, SetView, SubsetView};

use crate::{Cost, Cx, Plan, RowShare, Traits};

/// Room for this many spares a small query all growth.
const FIRST_SETS: usize = 32;

macro_rules! id {
    ($id:ident indexes $field:ident: $item:ident) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub(crate) struct $id(pub u32);

        impl $id {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Tables {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl IndexMut<$id> for Tables {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    };
}

id!(SetId indexes sets: Set);
id!(SubsetId indexes subsets: Subset);
id!(MemberId indexes members: Member);

#[derive(Default)]
pub(crate) struct Set {
    merged_into: Option<SetId>,
    pub logical: SmallVec<[MemberId; 4]>,
    /// Without the members that belong to one subset.
    pub physical: SmallVec<[MemberId; 4]>,
    pub subsets: SmallVec<[SubsetId; 4]>,
    /// Members that read this set, with the input's position. Some may have been dropped.
    pub parents: SmallVec<[(MemberId, u32); 4]>,
    /// The distinct traits of `physical`.
    pub delivered: SmallVec<[Traits; 4]>,
}

pub(crate) struct Subset {
    pub set: SetId,
    pub traits: Traits,
    pub live: bool,
    /// Whether the set's members are asked for variants, and enforcers tried.
    pub open: bool,
    /// One bit for each trait whose enforcers were tried.
    pub enforced: u64,
    pub members: SmallVec<[MemberId; 4]>,
    /// Members that have this as an input. Some may have been dropped.
    users: SmallVec<[MemberId; 4]>,
    pub best: Option<(Cost, MemberId)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Origin {
    /// Part of the input plan or of a rule's result.
    Original,
    Derived,
    PassedThrough,
    Enforcer,
}

impl Origin {
    /// Whether the member belongs to the whole set, and rules see it.
    pub fn is_shared(self) -> bool {
        matches!(self, Origin::Original | Origin::Derived)
    }
}

/// A node in the memo. Its id stays the same when merges give it new inputs.
pub(crate) struct Member {
    /// Its inputs are live sets.
    pub node: Plan,
    pub set: SetId,
    pub origin: Origin,
    pub physical: bool,
    pub live: bool,
    pub pruned: bool,
    pub delivered: Traits,
    /// The row goal of the one subset that it was made for.
    pub share: RowShare,
    /// Unknown only while costs are stale.
    pub own_cost: Option<Cost>,
    /// Empty for a logical node.
    pub inputs: SmallVec<[SubsetId; 2]>,
    subsets: SmallVec<[SubsetId; 2]>,
}

impl Member {
    #[inline]
    pub fn is_matchable(&self) -> bool {
        self.live && !self.pruned && self.origin.is_shared()
    }
}

pub(crate) struct Tables {
    pub sets: Vec<Set>,
    pub subsets: Vec<Subset>,
    pub members: Vec<Member>,
}

/// A change that the search has yet to follow up.
#[derive(Clone, Copy)]
pub(crate) enum News {
    /// A shared member is new, has moved to another set, or has new inputs.
    Member(MemberId),
    Delivered(SetId, Traits),
    Subset(SubsetId),
}

/// The state of a cost-based search, as a [`Listener`](crate::Listener) sees it.
pub struct Memo {
    pub(crate) at: Tables,
    /// The number that the `Cx` gave to the first set.
    first_set: usize,
    /// By arena node, the member that it is or was registered as.
    member_of: Vec<Option<MemberId>>,
    root: (SetId, Traits),
    pub(crate) news: VecDeque<News>,
    /// A merge may raise costs, so it stops their propagation until they are next needed.
    pub(crate) stale: bool,
    /// Set when a subset that is already open may have gained members.
    pub(crate) reshaped: bool,
    improved: costing::Queue,
}

impl Memo {
    pub(crate) fn new(cx: &Cx) -> Self {
        Self {
            at: Tables {
                sets: Vec::with_capacity(FIRST_SETS),
                subsets: Vec::with_capacity(2 * FIRST_SETS),
                members: Vec::with_capacity(4 * FIRST_SETS),
            },
            first_set: cx.sets.borrow().len(),
            member_of: Vec::new(),
            root: (SetId(0), Traits::NONE),
            news: VecDeque::new(),
            stale: false,
            reshaped: false,
            improved: costing::Queue::new(),
        }
    }

    #[inline]
    pub(crate) fn find(&self, mut set: SetId) -> SetId {
        while let Some(survivor) = self.at[set].merged_into {
            set = survivor;
        }
        set
    }

    #[inline]
    pub(crate) fn handle(&self, set: SetId) -> Plan {
        Plan::of_set(self.first_set + set.index())
    }

    /// The live set that a handle of this memo stands for.
    #[inline]
    pub(crate) fn set_of(&self, handle: Plan) -> SetId {
        self.find(SetId((handle.index() - self.first_set) as u32))
    }

    /// The live sets that a member reads.
    pub(crate) fn input_sets(&self, cx: &Cx, member: MemberId) -> impl Iterator<Item = SetId> {
        cx.original(self.at[member].node)
            .inputs()
            .iter()
            .map(|&input| self.set_of(input))
    }

    pub(crate) fn root_set(&self) -> SetId {
        self.find(self.root.0)
    }

    pub(crate) fn root_subset(&self) -> SubsetId {
        self.find_subset(self.root_set(), self.root.1)
            .expect("every merge restores the root's subset")
    }

    fn find_subset(&self, set: SetId, traits: Traits) -> Option<SubsetId> {
        self.at[set]
            .subsets
            .iter()
            .copied()
            .find(|&subset| self.at[subset].traits == traits)
    }

    /// The cost of the best plan so far, unless costs are stale.
    pub(crate) fn root_cost(&self) -> Option<Cost> {
        self.at[self.root_subset()]
            .best
            .filter(|_| !self.stale)
            .map(|(cost, _)| cost)
    }

    fn live_sets(&self) -> impl Iterator<Item = SetId> + '_ {
        (0..self.at.sets.len() as u32)
            .map(SetId)
            .filter(|&set| self.at[set].merged_into.is_none())
    }
}
