//! Copies of a plan under other column ids.

use planner_runtime::{AnyNode, Cx, Node, Operator, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Share;
use crate::algebra::{
    Aggregate, AggregateCalls, Apply, ColumnList, Except, Filter, FunctionScan, GroupingKey,
    GroupingSets, Intersect, Join, Limit, MarkApply, MarkJoin, Project, RecursiveUnion, Scan,
    ScanColumn, ScanColumns, SortKey, SortOrder, Union, Values, Window, WorkingTable,
};
use crate::scalar::{Conjuncts, Expr};
use crate::{ColumnId, ColumnSet, columns};

/// `plan` with each column renamed, apart from those below a share. Equal plans meet their columns
/// in the same order. `None` if an operator is not a standard logical one.
pub(super) fn renamed(
    cx: &Cx,
    plan: Plan,
    new_id: &mut dyn FnMut(ColumnId) -> ColumnId,
) -> Option<Plan> {
    let done = FxHashMap::default();
    Renamer { cx, new_id, done }.plan(plan)
}

struct Renamer<'a> {
    cx: &'a Cx,
    new_id: &'a mut dyn FnMut(ColumnId) -> ColumnId,
    done: FxHashMap<Plan, Plan>,
}

fn exactly<'a, T: Operator>(node: AnyNode<'a>) -> Option<Node<'a, T>> {
    (node.class() == T::class()).then(|| node.get())?
}

impl Renamer<'_> {
    fn plan(&mut self, plan: Plan) -> Option<Plan> {
        if let Some(&done) = self.done.get(&plan) {
            return Some(done);
        }
        let (cx, node) = (self.cx, self.cx.original(plan));
        let result = if let Some(share) = exactly::<Share>(node) {
            let items = share.items.iter();
            let items = items.map(|(id, source)| (self.id(*id), source.clone()));
            cx.add(
                Share::new(items.collect(), share.is_forced),
                [share.input(0)],
            )
        } else {
            let inputs = node.inputs().iter();
            let inputs = inputs.map(|&input| cx.descend(|| self.plan(input)));
            let inputs = inputs.collect::<Option<_>>()?;
            self.node(node, inputs)?
        };
        self.done.insert(plan, result);
        Some(result)
    }

    fn node(&mut self, node: AnyNode<'_>, inputs: SmallVec<[Plan; 2]>) -> Option<Plan> {
        let cx = self.cx;
        Some(if let Some(scan) = exactly::<Scan>(node) {
            cx.add(
                Scan::new(scan.table.clone(), self.read(&scan.columns)),
                inputs,
            )
        } else if let Some(values) = exactly::<Values>(node) {
            let own = self.list(&values.columns);
            cx.add(Values::new(own, values.rows.clone()), inputs)
        } else if let Some(filter) = exactly::<Filter>(node) {
            cx.add(Filter::new(self.predicate(&filter.predicate)), inputs)
        } else if let Some(project) = exactly::<Project>(node) {
            let items = project.items.iter();
            let items = items.map(|(id, expr)| (self.id(*id), self.expr(expr)));
            cx.add(Project::new(items.collect()), inputs)
        } else if let Some(join) = exactly::<Join>(node) {
            cx.add(Join::new(join.kind, self.predicate(&join.on)), inputs)
        } else if let Some(apply) = exactly::<Apply>(node) {
            cx.add(Apply::new(apply.kind, self.predicate(&apply.on)), inputs)
        } else if let Some(join) = exactly::<MarkJoin>(node) {
            let [on, test] = [&join.on, &join.test].map(|own| self.predicate(own));
            cx.add(MarkJoin::new(on, test, self.id(join.mark)), inputs)
        } else if let Some(apply) = exactly::<MarkApply>(node) {
            let [on, test] = [&apply.on, &apply.test].map(|own| self.predicate(own));
            cx.add(MarkApply::new(on, test, self.id(apply.mark)), inputs)
        } else if let Some(group) = exactly::<Aggregate>(node) {
            let (keys, calls) = (self.set(&group.keys), self.calls(&group.calls));
            cx.add(Aggregate::new(keys, calls), inputs)
        } else if let Some(grouping) = exactly::<GroupingSets>(node) {
            cx.add(self.grouping_sets(&grouping), inputs)
        } else if let Some(window) = exactly::<Window>(node) {
            let (partition, order) = (self.set(&window.partition), self.order(&window.order));
            let calls = window.calls.iter();
            let calls = calls.map(|(id, call)| (self.id(*id), call.map_exprs(|e| self.expr(e))));
            cx.add(Window::new(partition, order, calls.collect()), inputs)
        } else if let Some(limit) = exactly::<Limit>(node) {
            let order = self.order(&limit.order);
            cx.add(Limit::new(order, limit.offset, limit.fetch), inputs)
        } else if let Some(union) = exactly::<Union>(node) {
            cx.add(Union::new(union.all, self.list(&union.columns)), inputs)
        } else if let Some(both) = exactly::<Intersect>(node) {
            cx.add(Intersect::new(both.all, self.list(&both.columns)), inputs)
        } else if let Some(scan) = exactly::<FunctionScan>(node) {
            let call = scan.call.map_exprs(|arg| self.expr(arg));
            cx.add(FunctionScan::new(call, self.read(&scan.columns)), inputs)
        } else if let Some(union) = exactly::<RecursiveUnion>(node) {
            let (own, round) = (self.list(&union.columns), self.id(union.round));
            cx.add(RecursiveUnion::new(union.all, own, round), inputs)
        } else if let Some(working) = exactly::<WorkingTable>(node) {
            let (round, copies) = (self.id(working.round), working.columns.iter());
            let copies = copies.map(|&(id, source)| (self.id(id), self.id(source)));
            cx.add(
                WorkingTable::new(round, copies.collect(), working.expected_rows),
                inputs,
            )
        } else {
            let except = exactly::<Except>(node)?;
            cx.add(Except::new(except.all, self.list(&except.columns)), inputs)
        })
    }

    fn grouping_sets(&mut self, grouping: &GroupingSets) -> GroupingSets {
        let keys = grouping.keys.iter().map(|key| GroupingKey {
            output: self.id(key.output),
            input: self.id(key.input),
        });
        GroupingSets::new(
            keys.collect(),
            grouping.sets.iter().map(|set| self.set(set)).collect(),
            self.calls(&grouping.calls),
            self.id(grouping.set_index),
        )
    }

    fn id(&mut self, id: ColumnId) -> ColumnId {
        (self.new_id)(id)
    }

    fn read(&mut self, columns: &ScanColumns) -> ScanColumns {
        let column = |column: &ScanColumn| ScanColumn {
            id: self.id(column.id),
            ..*column
        };
        columns.iter().map(column).collect()
    }

    fn list(&mut self, ids: &ColumnList) -> ColumnList {
        ids.iter().map(|&id| self.id(id)).collect()
    }

    fn set(&mut self, ids: &ColumnSet) -> ColumnSet {
        ids.iter().map(|id| self.id(id)).collect()
    }

    fn order(&mut self, order: &SortOrder) -> SortOrder {
        let key = |key: &SortKey| SortKey::new(self.id(key.column), key.direction);
        order.iter().map(key).collect()
    }

    fn expr(&mut self, expr: &Expr) -> Expr {
        let known = columns(self.cx);
        expr.substitute(&mut |id| Some(known.expr(self.id(id))))
    }

    fn predicate(&mut self, predicate: &Conjuncts) -> Conjuncts {
        predicate.map(|condition| self.expr(condition))
    }

    fn calls(&mut self, calls: &AggregateCalls) -> AggregateCalls {
        let calls = calls.iter();
        calls
            .map(|(id, call)| (self.id(*id), call.map_exprs(|expr| self.expr(expr))))
            .collect()
    }
}
