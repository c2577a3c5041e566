//! Where the standard operators have their columns, so that they can be copied.

use planner_runtime::Providers;

use super::{Renaming, allow_copies};
use crate::ColumnSet;
use crate::algebra::{
    Aggregate, AggregateCalls, Apply, ColumnList, Except, Filter, FunctionScan, GroupingKey,
    GroupingSets, Intersect, Join, Limit, MarkApply, MarkJoin, Project, RecursiveUnion, Scan,
    ScanColumn, ScanColumns, SortKey, SortOrder, Union, Values, Window, WorkingTable,
};
use crate::scalar::Conjuncts;

pub(super) fn register(p: &mut Providers) {
    allow_copies::<Scan>(p, |old, to| {
        Scan::new(old.table.clone(), to.read(&old.columns))
    });
    allow_copies::<Values>(p, |old, to| {
        Values::new(to.list(&old.columns), old.rows.clone())
    });
    allow_copies::<Filter>(p, |old, to| Filter::new(to.predicate(&old.predicate)));
    allow_copies::<Project>(p, |old, to| {
        let items = old.items.iter();
        let items = items.map(|(id, expr)| (to.column(*id), to.expr(expr)));
        Project::new(items.collect())
    });
    allow_copies::<Join>(p, |old, to| Join::new(old.kind, to.predicate(&old.on)));
    allow_copies::<Apply>(p, |old, to| Apply::new(old.kind, to.predicate(&old.on)));
    allow_copies::<MarkJoin>(p, |old, to| {
        let [on, test] = [&old.on, &old.test].map(|own| to.predicate(own));
        MarkJoin::new(on, test, to.column(old.mark))
    });
    allow_copies::<MarkApply>(p, |old, to| {
        let [on, test] = [&old.on, &old.test].map(|own| to.predicate(own));
        MarkApply::new(on, test, to.column(old.mark))
    });
    allow_copies::<Aggregate>(p, |old, to| {
        Aggregate::new(to.set(&old.keys), to.calls(&old.calls))
    });
    allow_copies::<GroupingSets>(p, |old, to| {
        let keys = old.keys.iter().map(|key| GroupingKey {
            output: to.column(key.output),
            input: to.column(key.input),
        });
        GroupingSets::new(
            keys.collect(),
            old.sets.iter().map(|set| to.set(set)).collect(),
            to.calls(&old.calls),
            to.column(old.set_index),
        )
    });
    allow_copies::<Window>(p, |old, to| {
        let (partition, order) = (to.set(&old.partition), to.order(&old.order));
        let calls = old.calls.iter();
        let calls = calls.map(|(id, call)| (to.column(*id), call.map_exprs(|e| to.expr(e))));
        Window::new(partition, order, calls.collect())
    });
    allow_copies::<Limit>(p, |old, to| {
        Limit::new(to.order(&old.order), old.offset, old.fetch)
    });
    allow_copies::<Union>(p, |old, to| Union::new(old.all, to.list(&old.columns)));
    allow_copies::<Intersect>(p, |old, to| Intersect::new(old.all, to.list(&old.columns)));
    allow_copies::<Except>(p, |old, to| Except::new(old.all, to.list(&old.columns)));
    allow_copies::<FunctionScan>(p, |old, to| {
        let call = old.call.map_exprs(|arg| to.expr(arg));
        FunctionScan::new(call, to.read(&old.columns))
    });
    allow_copies::<RecursiveUnion>(p, |old, to| {
        RecursiveUnion::new(old.all, to.list(&old.columns), to.column(old.round))
    });
    allow_copies::<WorkingTable>(p, |old, to| {
        let (round, copies) = (to.column(old.round), old.columns.iter());
        let copies = copies.map(|&(id, source)| (to.column(id), to.column(source)));
        WorkingTable::new(round, copies.collect(), old.expected_rows)
    });
}

impl Renaming<'_> {
    fn read(&mut self, columns: &ScanColumns) -> ScanColumns {
        let column = |column: &ScanColumn| ScanColumn {
            id: self.column(column.id),
            ..*column
        };
        columns.iter().map(column).collect()
    }

    fn list(&mut self, ids: &ColumnList) -> ColumnList {
        ids.iter().map(|&id| self.column(id)).collect()
    }

    fn set(&mut self, ids: &ColumnSet) -> ColumnSet {
        ids.iter().map(|id| self.column(id)).collect()
    }

    fn order(&mut self, order: &SortOrder) -> SortOrder {
        let key = |key: &SortKey| SortKey::new(self.column(key.column), key.direction);
        order.iter().map(key).collect()
    }

    fn predicate(&mut self, predicate: &Conjuncts) -> Conjuncts {
        predicate.map(|condition| self.expr(condition))
    }

    fn calls(&mut self, calls: &AggregateCalls) -> AggregateCalls {
        let calls = calls.iter();
        calls
            .map(|(id, call)| (self.column(*id), call.map_exprs(|expr| self.expr(expr))))
            .collect()
    }
}
