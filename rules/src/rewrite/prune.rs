//! Removes the columns that nothing reads.
//!
//! A pruned subplan outputs at least what is needed of it, and maybe more: no projection is added
//! only to drop columns, because it would cost more than it saves and stand between joins.

use std::cell::Cell;

use planner_runtime::{AnyNode, Cx, Plan};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::vocabulary::restricted;
use crate::ColumnSet;
use crate::algebra::{InputNeeds, Narrowed, NeededColumns};
use crate::properties::outputs;

/// Narrows scans, and drops the items, calls and marks whose columns nothing reads. Each operator
/// takes part through its answers to [`Narrowed`] and [`NeededColumns`].
pub fn prune_columns(cx: &Cx, plan: Plan) -> Plan {
    let LastPruned(last) = cx.context_or_default();
    if last.get() == Some(plan) {
        return plan;
    }
    let pruned = pruned_to(cx, plan, &outputs(cx, plan));
    last.set(Some(pruned));
    pruned
}

/// `plan` with just the columns `needed`, and only what serves them.
pub(super) fn pruned_to(cx: &Cx, plan: Plan, needed: &ColumnSet) -> Plan {
    let done = FxHashMap::with_capacity_and_hasher(14, FxBuildHasher);
    Pruner { cx, done }.exactly(plan, needed)
}

/// The latest result. The rules between two passes often change nothing.
#[derive(Default)]
struct LastPruned(Cell<Option<Plan>>);

struct Pruner<'a> {
    cx: &'a Cx,
    /// The results at nodes with several inputs, below which shared subplans would multiply.
    done: FxHashMap<(Plan, ColumnSet), Plan>,
}

impl<'a> Pruner<'a> {
    /// A plan with just the columns `needed`, all of which `plan` outputs.
    fn exactly(&mut self, plan: Plan, needed: &ColumnSet) -> Plan {
        restricted(self.cx, self.prune(plan, needed), needed)
    }

    fn prune(&mut self, plan: Plan, needed: &ColumnSet) -> Plan {
        let cx = self.cx;
        let node = cx.original(plan);
        if node.inputs().len() < 2 {
            return cx.descend(|| self.prune_node(node, needed));
        }
        let key = (plan, needed.clone());
        if let Some(&done) = self.done.get(&key) {
            return done;
        }
        let pruned = cx.descend(|| self.prune_node(node, needed));
        self.done.insert(key, pruned);
        pruned
    }

    fn prune_node(&mut self, node: AnyNode<'a>, needed: &ColumnSet) -> Plan {
        let cx = self.cx;
        let narrowed = cx.ask(node.plan(), Narrowed(needed.clone()));
        match node.inputs().first() {
            None => return narrowed,
            Some(input) if input.bare() == narrowed.bare() => return self.prune(narrowed, needed),
            Some(_) => {}
        }
        let node = cx.original(narrowed);
        let inputs = node.inputs().iter();
        let inputs = match cx.ask(narrowed, NeededColumns(needed.clone())) {
            InputNeeds::AtLeast(wanted) => return self.over_pruned_inputs(node, &wanted),
            InputNeeds::Exactly(wanted) => {
                inputs.map(|&input| self.exactly(input, &wanted)).collect()
            }
            InputNeeds::Unchanged => inputs
                .map(|&input| self.exactly(input, &outputs(cx, input)))
                .collect(),
        };
        with_inputs(node, inputs)
    }

    /// Prunes `input`, and sees to it that no column which it used to hide shows up as one of `taken`.
    fn apart_from(
        &mut self,
        input: Plan,
        needed: &ColumnSet,
        taken: impl FnOnce() -> ColumnSet,
    ) -> Plan {
        let pruned = self.prune(input, needed);
        if pruned == input {
            return pruned;
        }
        let exposed = outputs(self.cx, pruned).difference(&outputs(self.cx, input));
        match !exposed.is_empty() && exposed.intersects(&taken()) {
            true => restricted(self.cx, pruned, needed),
            false => pruned,
        }
    }

    fn over_pruned_inputs(&mut self, node: AnyNode<'a>, wanted: &ColumnSet) -> Plan {
        let cx = self.cx;
        let mut inputs = SmallVec::from_slice(node.inputs());
        for at in 0..inputs.len() {
            let taken = || {
                let others = inputs.iter().enumerate().filter(|(other, _)| *other != at);
                others.fold(
                    wanted.union(&outputs(cx, node.plan())),
                    |all, (_, &other)| all.union(&outputs(cx, other)),
                )
            };
            inputs[at] = self.apart_from(
                inputs[at],
                &wanted.intersection(&outputs(cx, inputs[at])),
                taken,
            );
        }
        with_inputs(node, inputs)
    }
}

fn with_inputs(node: AnyNode<'_>, inputs: SmallVec<[Plan; 2]>) -> Plan {
    if node.inputs() == &inputs[..] {
        node.plan()
    } else {
        node.with_inputs(inputs)
    }
}
