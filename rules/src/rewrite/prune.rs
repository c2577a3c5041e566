//! Removes the columns that nothing reads.
//!
//! A pruned subplan outputs at least what is needed of it, and maybe more: no projection is added
//! only to drop columns, because it would cost more than it saves and stand between joins.

use std::cell::Cell;

use planner_runtime::{AnyNode, Class, Cx, Node, Operator, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::build::{plain, restricted};
use crate::algebra::{
    Aggregate, Apply, Filter, FreeColumns, GroupingSets, Join, Limit, MarkApply, MarkJoin, Project,
    ReadColumns, Scan, Union, Values, Window,
};
use crate::properties::outputs;
use crate::{ColumnId, ColumnSet, List};

/// Narrows scans, and drops the items, calls and marks whose columns nothing reads.
pub fn prune_columns(cx: &Cx, plan: Plan) -> Plan {
    let LastPruned(last) = cx.context_or_default();
    if last.get() == Some(plan) {
        return plan;
    }
    let pruned = Pruner {
        cx,
        done: FxHashMap::default(),
    }
    .exactly(plan, &outputs(cx, plan));
    last.set(Some(pruned));
    pruned
}

/// The latest result. The rules between two passes often change nothing.
#[derive(Default)]
struct LastPruned(Cell<Option<Plan>>);

struct Pruner<'a> {
    cx: &'a Cx,
    /// The results at nodes with several inputs, below which shared subplans would multiply.
    done: FxHashMap<(Plan, ColumnSet), Plan>,
}

/// The items that define a needed column, unless all do.
fn narrowed<T: Clone + std::hash::Hash>(
    items: &List<(ColumnId, T)>,
    needed: &ColumnSet,
) -> List<(ColumnId, T)> {
    let is_needed = |(id, _): &&(ColumnId, T)| needed.contains(*id);
    match items.iter().all(|item| is_needed(&item)) {
        true => items.clone(),
        false => items.iter().filter(is_needed).cloned().collect(),
    }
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
        let (cx, plan) = (self.cx, node.plan());
        if let Some(scan) = plain::<Scan>(cx, plan) {
            return prune_scan(scan, needed);
        }
        if let Some(join) = plain::<Join>(cx, plan) {
            return self.over_pruned_inputs(node, &needed.union(join.on.columns()));
        }
        if let Some(project) = plain::<Project>(cx, plan) {
            return self.prune_project(project, needed);
        }
        if let Some(values) = plain::<Values>(cx, plan) {
            return prune_values(values, needed);
        }
        if let Some(union) = plain::<Union>(cx, plan).filter(|union| union.all) {
            let inputs: Vec<_> = union
                .inputs()
                .iter()
                .map(|&input| self.exactly(input, needed))
                .collect();
            let columns = union
                .columns
                .iter()
                .copied()
                .filter(|&id| needed.contains(id))
                .collect();
            return cx.add(Union::new(true, columns), inputs);
        }
        let mark = plain::<MarkJoin>(cx, plan).map(|join| join.mark);
        let mark = mark.or_else(|| plain::<MarkApply>(cx, plan).map(|apply| apply.mark));
        let unread_window = || {
            plain::<Window>(cx, plan)
                .is_some_and(|window| needed.is_disjoint(&window.calls.outputs()))
        };
        if mark.is_some_and(|mark| !needed.contains(mark)) || unread_window() {
            return self.prune(node.inputs()[0], needed);
        }
        let node = cx.original(without_unread_calls(cx, plan, needed));
        match wanted_of_inputs(cx, node, needed) {
            Some(wanted) => self.over_pruned_inputs(node, &wanted),
            None => {
                let inputs = node
                    .inputs()
                    .iter()
                    .map(|&input| self.exactly(input, &outputs(cx, input)));
                with_inputs(node, inputs.collect())
            }
        }
    }

    fn prune_project(&mut self, project: Node<'a, Project>, needed: &ColumnSet) -> Plan {
        let (cx, items) = (self.cx, narrowed(&project.items, needed));
        let (input, read) = (project.input(0), items.columns());
        let own = read.intersection(&outputs(cx, input));
        if own == read && items.iter().all(|(id, expr)| expr.as_column() == Some(*id)) {
            return self.prune(input, &own);
        }
        let pruned = self.apart_from(input, &own, || read.difference(&own));
        match pruned == input && items.len() == project.items.len() {
            true => project.plan(),
            false => cx.add(Project::new(items), [pruned]),
        }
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

/// What `node` needs of its inputs, if it does not mind their having more columns.
fn wanted_of_inputs(cx: &Cx, node: AnyNode<'_>, needed: &ColumnSet) -> Option<ColumnSet> {
    let is = |classes: &[&Class]| classes.contains(&node.class());
    let read = || cx.ask(node.plan(), ReadColumns);
    if is(&[
        Filter::class(),
        Limit::class(),
        Window::class(),
        MarkJoin::class(),
    ]) {
        Some(read().union(needed))
    } else if is(&[Aggregate::class(), GroupingSets::class()]) {
        Some(read())
    } else if is(&[Apply::class(), MarkApply::class()]) {
        Some(ColumnSet::union_of([
            needed,
            &read(),
            &cx.ask(node.inputs()[1], FreeColumns),
        ]))
    } else {
        None
    }
}

fn without_unread_calls(cx: &Cx, plan: Plan, needed: &ColumnSet) -> Plan {
    if outputs(cx, plan).is_subset(needed) {
        return plan;
    }
    if let Some(node) = plain::<Aggregate>(cx, plan) {
        node.rebuild([node.input(0)], |node| {
            node.calls = narrowed(&node.calls, needed)
        })
    } else if let Some(node) = plain::<GroupingSets>(cx, plan) {
        node.rebuild([node.input(0)], |node| {
            node.calls = narrowed(&node.calls, needed)
        })
    } else if let Some(node) = plain::<Window>(cx, plan) {
        node.rebuild([node.input(0)], |node| {
            node.calls = narrowed(&node.calls, needed)
        })
    } else {
        plan
    }
}

fn prune_scan(scan: Node<'_, Scan>, needed: &ColumnSet) -> Plan {
    if scan.columns.len() == needed.len() {
        return scan.plan();
    }
    let columns = scan
        .columns
        .iter()
        .copied()
        .filter(|column| needed.contains(column.id))
        .collect();
    scan.rebuild([], |scan| scan.columns = columns)
}

fn prune_values(values: Node<'_, Values>, needed: &ColumnSet) -> Plan {
    let positions: Vec<usize> = (0..values.columns.len())
        .filter(|&at| needed.contains(values.columns[at]))
        .collect();
    if positions.len() == values.columns.len() {
        return values.plan();
    }
    values.rebuild([], |values| {
        values.columns = positions.iter().map(|&at| values.columns[at]).collect();
        values.rows = values
            .rows
            .iter()
            .map(|row| positions.iter().map(|&at| row[at].clone()).collect())
            .collect();
    })
}
