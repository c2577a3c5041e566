//! Finds the subplans that are the same apart from their column ids.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use planner_runtime::{AnyNode, Cx, Operator, Plan};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::renaming::renamed;
use super::{Hints, Share, Sharing, can_share};
use crate::algebra::{
    Filter, FreeColumns, FunctionScan, Join, Limit, MarkJoin, Project, Projection, RecursiveUnion,
    Scan, Union,
};
use crate::paging::ComputedLimit;
use crate::properties::{Effects, outputs};
use crate::scalar::{DataType, Expr};
use crate::{ColumnId, ColumnSet, columns};

/// Replaces the copies of each subplan that occurs several times, or that has the [hint](super::hint)
/// to be shared, by shares of one of them.
pub fn share_repeats(cx: &Cx, root: Plan) -> Plan {
    if !can_share(cx) {
        return root;
    }
    let Hints(hints) = cx.context_or_default();
    let (hints, nodes) = (hints.borrow(), cx.post_order(root));
    let mut finder = Finder {
        cx,
        hints: &hints,
        outlines: FxHashMap::default(),
        reached: FxHashMap::default(),
        shares: FxHashMap::default(),
        may_stop_early: false,
    };
    if !finder.outline(&nodes) {
        return root;
    }
    finder.may_stop_early = nodes.iter().any(stops_early);
    finder.find(root);
    finder.rebuilt(&nodes).unwrap_or(root)
}

/// Whether the operator may leave rows of an input unread, as a limit and an EXISTS do.
fn stops_early(node: &AnyNode<'_>) -> bool {
    let limit = node.get::<Limit>();
    let computed = node.get::<ComputedLimit>();
    limit.is_some_and(|limit| limit.order.is_empty())
        || computed.is_some_and(|limit| limit.order.is_empty())
        || node
            .get::<MarkJoin>()
            .is_some_and(|join| join.test.is_empty())
}

/// A hash of the constants in a filter, by which most subplans of one shape differ.
fn literals(node: &AnyNode<'_>) -> u64 {
    fn of(expr: &Expr) -> u64 {
        match expr.columns().is_empty() {
            true => expr.fingerprint(),
            false => expr.inputs().iter().map(of).fold(0, u64::wrapping_add),
        }
    }
    let conditions = node
        .get::<Filter>()
        .into_iter()
        .flat_map(|own| &own.fields().predicate);
    conditions.map(of).fold(0, u64::wrapping_add)
}

/// What equal subplans agree on, and is quick to find.
#[derive(Clone, Copy)]
struct Outline {
    height: usize,
    hash: u64,
    /// Whether it does more than read, filter, compute and append rows.
    is_costly: bool,
    /// Whether it reads one that must not be shared, with no other hint between them.
    reads_barred: bool,
    /// Whether it has a recursion or a table function.
    may_be_endless: bool,
}

/// How a subplan is read, by the operators that remain.
#[derive(Clone, Copy, Default)]
struct Reads {
    count: usize,
    /// Whether it is in one that must not be shared.
    is_barred: bool,
}

/// One of some equal subplans, and its columns in an order that they all have.
struct Instance {
    plan: Plan,
    columns: Vec<ColumnId>,
}

struct Finder<'a> {
    cx: &'a Cx,
    hints: &'a FxHashMap<Plan, Sharing>,
    outlines: FxHashMap<Plan, Outline>,
    reached: FxHashMap<Plan, Reads>,
    /// For each copy, the share that replaces it and the copy that this reads.
    shares: FxHashMap<Plan, (Share, Plan)>,
    /// Whether the query may need only the first rows of a subplan, where a share computes all.
    may_stop_early: bool,
}

impl Finder<'_> {
    /// Whether anything may be shared.
    fn outline(&mut self, nodes: &[AnyNode<'_>]) -> bool {
        let (mut reads, mut has_chance) = (FxHashMap::<u64, usize>::default(), false);
        self.outlines.reserve(nodes.len());
        for node in nodes {
            let is = |class| node.class() == class;
            let is_cheap = node.inputs().is_empty()
                || is(Filter::class())
                || is(Project::class())
                || node.get::<Union>().is_some_and(|union| union.all);
            let table = node.get::<Scan>().map(|scan| scan.fields().table.name());
            let mut own = Outline {
                height: 0,
                hash: FxBuildHasher.hash_one((node.class().name(), table, literals(node))),
                is_costly: !is_cheap,
                reads_barred: false,
                may_be_endless: is(RecursiveUnion::class()) || is(FunctionScan::class()),
            };
            for input in node.inputs() {
                let Some(below) = self.outlines.get(&input.bare()) else {
                    return false;
                };
                own.height = own.height.max(below.height + 1);
                own.hash = FxBuildHasher.hash_one((own.hash, below.hash));
                own.is_costly |= below.is_costly;
                own.reads_barred |= below.reads_barred;
                own.may_be_endless |= below.may_be_endless;
                if below.is_costly {
                    let count = reads.entry(below.hash).or_default();
                    *count += 1;
                    has_chance |= *count > 1;
                }
            }
            if let Some(&hint) = self.hints.get(&node.plan()) {
                own.reads_barred = hint == Sharing::Never;
                has_chance |= hint == Sharing::Always;
            }
            self.outlines.insert(node.plan(), own);
        }
        has_chance
    }

    fn is_forced(&self, plan: Plan) -> bool {
        self.hints.get(&plan) == Some(&Sharing::Always)
    }

    /// Goes down from the root, so that the parts of a shared subplan count once.
    fn find(&mut self, root: Plan) {
        let mut pending = BTreeMap::<(usize, u64), Vec<Plan>>::new();
        self.reach(root.bare(), false, &mut pending);
        while let Some((_, alike)) = pending.pop_last() {
            for equal in self.classes(&alike) {
                self.share(&equal);
            }
            for plan in alike {
                if self.shares.get(&plan).is_none_or(|(_, read)| *read == plan) {
                    let is_barred = self.reached[&plan].is_barred;
                    for input in self.cx.original(plan).inputs() {
                        self.reach(input.bare(), is_barred, &mut pending);
                    }
                }
            }
        }
    }

    fn reach(
        &mut self,
        plan: Plan,
        is_barred: bool,
        pending: &mut BTreeMap<(usize, u64), Vec<Plan>>,
    ) {
        let hint = self.hints.get(&plan);
        let reads = self.reached.entry(plan).or_default();
        reads.count += 1;
        reads.is_barred |= hint.map_or(is_barred, |hint| *hint == Sharing::Never);
        if reads.count == 1 {
            let Outline { height, hash, .. } = self.outlines[&plan];
            pending.entry((height, hash)).or_default().push(plan);
        }
    }

    /// A part of a tree of joins is left to join ordering.
    fn is_candidate(&self, plan: Plan) -> bool {
        let (cx, class) = (self.cx, self.cx.original(plan).class());
        let is_whole =
            self.hints.contains_key(&plan) || ![Join::class(), Filter::class()].contains(&class);
        let is_worthy =
            is_whole && self.outlines[&plan].is_costly && !self.outlines[&plan].reads_barred;
        (self.is_forced(plan) || (is_worthy && !self.reached[&plan].is_barred))
            && !class.is_physical()
            && !(self.may_stop_early && self.outlines[&plan].may_be_endless)
            && cx.ask(plan, FreeColumns).is_empty()
            && !cx.ask(plan, Effects).volatile
    }

    /// The candidates among subplans of one outline, in classes of equal ones.
    fn classes(&self, alike: &[Plan]) -> Vec<Vec<Instance>> {
        let alone = |plan| Instance {
            plan,
            columns: outputs(self.cx, plan).iter().collect(),
        };
        if let &[only] = alike {
            let is_wanted = self.reached[&only].count > 1 || self.is_forced(only);
            let is_found = is_wanted && self.is_candidate(only);
            return Vec::from_iter(is_found.then(|| vec![alone(only)]));
        }
        let (mut classes, mut places) = (Vec::<Vec<Instance>>::new(), FxHashMap::default());
        let mut first_ids = FxHashMap::default();
        for &plan in alike.iter().filter(|&&plan| self.is_candidate(plan)) {
            let Some((form, copy)) = self.common_form(plan, &mut first_ids) else {
                classes.push(vec![alone(plan)]);
                continue;
            };
            let place = *places.entry(form).or_insert_with(|| {
                classes.push(Vec::new());
                classes.len() - 1
            });
            classes[place].push(copy);
        }
        classes
    }

    /// `plan` under ids that depend only on the order in which it meets its columns, and their types.
    fn common_form(
        &self,
        plan: Plan,
        ids: &mut FxHashMap<(usize, DataType), ColumnId>,
    ) -> Option<(Plan, Instance)> {
        let (known, mut met) = (columns(self.cx), Vec::new());
        let (mut new_ids, mut taken) = (FxHashMap::default(), ColumnSet::new());
        let mut is_distinct = true;
        let form = renamed(self.cx, plan, &mut |id| {
            *new_ids.entry(id).or_insert_with(|| {
                let new = *ids.entry((met.len(), known.data_type(id))).or_insert(id);
                is_distinct &= taken.insert(new);
                met.push(id);
                new
            })
        })?;
        let own = outputs(self.cx, plan);
        met.retain(|&id| own.contains(id));
        is_distinct.then_some((form, Instance { plan, columns: met }))
    }

    fn share(&mut self, equal: &[Instance]) {
        let is_forced = equal.iter().any(|copy| self.is_forced(copy.plan));
        let reads: usize = equal.iter().map(|own| self.reached[&own.plan].count).sum();
        let Some(first) = equal.first().filter(|_| is_forced || reads > 1) else {
            return;
        };
        let known = columns(self.cx);
        for copy in equal {
            let sources = first.columns.iter().map(|&id| known.expr(id));
            let items: Projection = copy.columns.iter().copied().zip(sources).collect();
            let share = Share::new(items, is_forced);
            self.shares.insert(copy.plan, (share, first.plan));
        }
    }

    fn rebuilt(&self, nodes: &[AnyNode<'_>]) -> Option<Plan> {
        if self.shares.is_empty() {
            return None;
        }
        let mut nodes = nodes.to_vec();
        nodes.retain(|node| self.reached.contains_key(&node.plan()));
        // The copy that is read may come later in the plan than a share of it, but is no higher.
        let is_copy = |plan| self.shares.get(&plan).is_some_and(|own| own.1 != plan);
        nodes.sort_by_key(|node| (self.outlines[&node.plan()].height, is_copy(node.plan())));
        let (mut bodies, mut results) = (FxHashMap::default(), FxHashMap::<Plan, Plan>::default());
        for node in &nodes {
            let plan = node.plan();
            if !is_copy(plan) {
                let inputs = node.inputs().iter();
                let inputs = inputs.map(|input| results[&input.bare()].requiring(input.request()));
                bodies.insert(plan, node.with_inputs(inputs));
            }
            let result = match self.shares.get(&plan) {
                Some((share, read)) => self.cx.add(share.clone(), [bodies[read]]),
                None => bodies[&plan],
            };
            results.insert(plan, result);
        }
        Some(results[&nodes.last()?.plan()])
    }
}
