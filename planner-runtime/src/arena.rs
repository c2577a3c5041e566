//! Hash-consed storage for payloads and nodes. A node's inputs are always older than the node.
//!
//! Most payloads and most nodes are used by one node only. So each remembers its first user, and only
//! later ones go to the hash table, whose probes miss the cache in a large plan.

use std::cell::{Cell, RefCell};

use elsa::FrozenVec;
use smallvec::SmallVec;

use crate::class::Payload;
use crate::id_table::IdTable;
use crate::{Class, Cx, Operator, Plan, Traits, hash_of};

/// The inputs of one node.
pub type Inputs = SmallVec<[Plan; 2]>;

/// Collects inputs. For the usual one or two, this is quicker than `collect`.
#[inline]
pub(crate) fn gather(plans: impl IntoIterator<Item = Plan>) -> Inputs {
    let mut inputs = Inputs::new();
    plans.into_iter().for_each(|plan| inputs.push(plan));
    inputs
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PayloadId(u32);

impl PayloadId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) struct PayloadData {
    payload: Box<dyn Payload>,
    pub class: &'static Class,
    pub convention: Traits,
    first_user: FirstUser,
}

pub(crate) struct NodeData {
    pub class: &'static Class,
    pub payload: PayloadId,
    pub inputs: Inputs,
    /// The node that answers per-set questions for this one: itself, until it joins a set.
    pub owner: Cell<u32>,
    first_user: FirstUser,
}

/// The index of a node, or [`NO_USER`].
type FirstUser = Cell<u32>;

const NO_USER: u32 = u32::MAX;

/// The size of the arena at some moment.
#[derive(Clone, Copy)]
pub(crate) struct Watermark {
    pub nodes: usize,
    payloads: usize,
}

#[derive(Default)]
pub(crate) struct Arena {
    payloads: FrozenVec<Box<PayloadData>>,
    payload_ids: RefCell<IdTable>,
    nodes: FrozenVec<Box<NodeData>>,
    node_ids: RefCell<IdTable>,
}

impl Arena {
    #[inline]
    pub fn node(&self, index: usize) -> &NodeData {
        &self.nodes[index]
    }

    #[inline]
    pub fn payload_data(&self, id: PayloadId) -> &PayloadData {
        &self.payloads[id.0 as usize]
    }

    #[inline]
    pub fn payload(&self, id: PayloadId) -> &dyn Payload {
        &*self.payload_data(id).payload
    }

    /// The fields that `T` declares. One copy of this for each class is smaller, and so faster.
    #[inline(never)]
    pub fn fields<T: Operator>(&self, id: PayloadId) -> Option<&T> {
        self.payload(id).upcast()
    }

    #[inline]
    pub fn watermark(&self) -> Watermark {
        Watermark {
            nodes: self.nodes.len(),
            payloads: self.payloads.len(),
        }
    }

    pub fn intern<T: Operator>(&self, cx: &Cx, operator: T) -> PayloadId {
        self.find_payload(&operator).unwrap_or_else(|hash| {
            self.push_payload(hash, operator.convention(cx), Box::new(operator))
        })
    }

    pub fn intern_boxed(&self, cx: &Cx, payload: Box<dyn Payload>) -> PayloadId {
        self.find_payload(&*payload)
            .unwrap_or_else(|hash| self.push_payload(hash, payload.dyn_convention(cx), payload))
    }

    /// Its id, or else its hash.
    fn find_payload(&self, payload: &dyn Payload) -> Result<PayloadId, u64> {
        let (hash, ids) = (payload.dyn_hash(), self.payload_ids.borrow());
        let found = ids.find(hash, |id| payload.dyn_eq(self.payload(PayloadId(id))));
        found.map(PayloadId).ok_or(hash)
    }

    fn push_payload(&self, hash: u64, convention: Traits, payload: Box<dyn Payload>) -> PayloadId {
        let id = PayloadId(self.payloads.len() as u32);
        self.payloads.push(Box::new(PayloadData {
            class: payload.dyn_class(),
            payload,
            convention,
            first_user: Cell::new(NO_USER),
        }));
        self.payload_ids.borrow_mut().insert(hash, id.0);
        id
    }

    pub fn intern_node(&self, payload: PayloadId, inputs: Inputs) -> Plan {
        let index = self.find_or_list_node(payload, &inputs);
        if index as usize == self.nodes.len() {
            self.nodes.push(Box::new(NodeData {
                class: self.payload_data(payload).class,
                payload,
                inputs,
                owner: Cell::new(index),
                first_user: Cell::new(NO_USER),
            }));
        }
        Plan::of_node(index as usize)
    }

    /// The index of the node, which is the next one if it is new.
    #[inline]
    fn find_or_list_node(&self, payload: PayloadId, inputs: &[Plan]) -> u32 {
        let next = self.nodes.len() as u32;
        let same = |index: u32| {
            let node = self.node(index as usize);
            node.payload == payload && node.inputs[..] == *inputs
        };
        let through = |first_user: &FirstUser| match first_user.get() {
            NO_USER => {
                first_user.set(next);
                Some(next)
            }
            user => same(user).then_some(user),
        };
        let through_input = || {
            let input = inputs.first().filter(|input| !input.is_set())?;
            through(&self.nodes.get(input.index())?.first_user)
        };
        through(&self.payload_data(payload).first_user)
            .or_else(through_input)
            .unwrap_or_else(|| {
                let (hash, mut ids) = (hash_of(&(payload, inputs)), self.node_ids.borrow_mut());
                ids.find(hash, same).unwrap_or_else(|| {
                    ids.insert(hash, next);
                    next
                })
            })
    }

    /// Frees what was added since `mark` and is not part of `root`, and returns the new handle of
    /// `root`. No set may have been made since `mark`.
    pub fn collect(&mut self, mark: Watermark, root: Plan) -> Plan {
        let nodes = self.nodes.as_mut().split_off(mark.nodes);
        let payloads = self.payloads.as_mut().split_off(mark.payloads);
        let mut payloads: Vec<_> = payloads.into_iter().map(Some).collect();
        self.node_ids.get_mut().retain_below(mark.nodes);
        self.payload_ids.get_mut().retain_below(mark.payloads);
        let of_nodes = self.nodes.iter().map(|node| &node.first_user);
        for user in of_nodes.chain(self.payloads.iter().map(|data| &data.first_user)) {
            if user.get() as usize >= mark.nodes {
                user.set(NO_USER);
            }
        }

        let young = |plan: Plan| {
            plan.index()
                .checked_sub(mark.nodes)
                .filter(|_| !plan.is_set())
        };
        let mut live = vec![false; nodes.len()];
        young(root).into_iter().for_each(|at| live[at] = true);
        for (at, node) in nodes.iter().enumerate().rev() {
            if live[at] {
                node.inputs
                    .iter()
                    .filter_map(|&input| young(input))
                    .for_each(|at| live[at] = true);
            }
        }

        let mut moved_nodes = vec![root; nodes.len()];
        let mut moved_payloads = vec![PayloadId(0); payloads.len()];
        let relocate = |moved: &[Plan], plan: Plan| {
            young(plan).map_or(plan, |at| moved[at].requiring(plan.request()))
        };
        for (at, node) in nodes.iter().enumerate().filter(|&(at, _)| live[at]) {
            let mut payload = node.payload;
            if let Some(slot) = (payload.0 as usize).checked_sub(mark.payloads) {
                if let Some(data) = payloads[slot].take() {
                    moved_payloads[slot] =
                        self.push_payload(data.payload.dyn_hash(), data.convention, data.payload);
                }
                payload = moved_payloads[slot];
            }
            let inputs = node
                .inputs
                .iter()
                .map(|&input| relocate(&moved_nodes, input))
                .collect();
            moved_nodes[at] = self.intern_node(payload, inputs);
        }
        relocate(&moved_nodes, root)
    }
}
