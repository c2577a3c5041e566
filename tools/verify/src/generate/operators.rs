//! Leaves, filters, projections, joins, limits and set operations.

use std::sync::Arc;

use planner_runtime::{Operator, Plan};
use rules::algebra::{
    Aggregate, Apply, ColumnList, Direction, Except, Filter, FunctionScan, GroupingSets, Intersect,
    Join, JoinKind, Limit, MarkApply, MarkJoin, Opaque, Project, Projection, RecursiveUnion, Scan,
    ScanColumn, SortKey, SortOrder, Union, Values, Window, WorkingTable,
};
use rules::catalog::Table;
use rules::paging::ComputedLimit;
use rules::properties::UniqueKeys;
use rules::scalar::{Conjuncts, DataType};
use rules::sharing::Share;
use rules::writes::{Delete, Insert, Merge, Update};
use rules::{ColumnId, ColumnSet, columns};

use super::{Generator, Recipe};
use crate::choices::Part;

/// The first is the simplest, to which any plan shrinks.
pub(crate) fn standard_operators() -> Vec<Recipe> {
    fn recipe<T: Operator>(weight: usize, build: fn(&mut Generator<'_>) -> Option<Plan>) -> Recipe {
        Recipe {
            class: T::class(),
            weight,
            build: Arc::new(build),
        }
    }
    vec![
        recipe::<Scan>(20, |g| g.scan()),
        recipe::<Values>(3, |g| g.values()),
        recipe::<Filter>(14, |g| g.filter()),
        recipe::<Project>(10, |g| g.project()),
        recipe::<Limit>(4, |g| g.limit()),
        recipe::<Aggregate>(9, |g| g.aggregate()),
        recipe::<Join>(14, |g| g.join(false, Join::new)),
        recipe::<Union>(3, |g| g.set_operation(Union::new)),
        recipe::<Intersect>(1, |g| g.set_operation(Intersect::new)),
        recipe::<Except>(1, |g| g.set_operation(Except::new)),
        recipe::<Window>(3, |g| g.window()),
        recipe::<GroupingSets>(1, |g| g.grouping_sets()),
        recipe::<MarkJoin>(1, |g| g.mark_join(false, MarkJoin::new)),
        recipe::<Apply>(4, |g| g.join(true, Apply::new)),
        recipe::<MarkApply>(3, |g| g.mark_join(true, MarkApply::new)),
        recipe::<Opaque>(1, crate::opaque::generate),
        recipe::<FunctionScan>(1, |g| g.function_scan()),
        recipe::<RecursiveUnion>(1, |g| g.recursive_union()),
        recipe::<WorkingTable>(0, |g| g.working_table()),
        // Only a planner that can implement shares makes them.
        recipe::<Share>(0, |g| g.share()),
        recipe::<ComputedLimit>(0, |g| g.computed_limit()),
        recipe::<Insert>(0, |g| {
            g.write(|_, table, row| Insert::new(table, [].into(), row))
        }),
        recipe::<Update>(0, |g| {
            g.write(|_, table, row| Update::new(table, row.clone(), row))
        }),
        recipe::<Delete>(0, |g| {
            g.write(|_, table, row| Delete::new(table, row, [].into()))
        }),
        recipe::<Merge>(0, |g| g.write(Generator::merge)),
    ]
}

impl Generator<'_> {
    /// Up to three sort keys among the columns of `input`, which may leave ties.
    pub fn order(&mut self, input: Plan) -> SortOrder {
        let outputs = self.outputs(input);
        self.part(Part::Keys, |this| {
            let key = |this: &mut Self| {
                let column = this.column(&outputs)?;
                let descending = this.one_in(3);
                Some(SortKey::new(
                    column,
                    Direction {
                        descending,
                        nulls_first: descending != this.one_in(5),
                    },
                ))
            };
            (0..this.weighted(&[2, 5, 3, 1]))
                .filter_map(|_| key(this))
                .collect()
        })
    }

    /// An order in which only identical rows of `input` tie.
    pub fn total_order(&mut self, input: Plan) -> SortOrder {
        let order = self.order(input);
        self.completed(input, &order, &ColumnSet::new())
    }

    /// `order`, and keys to break its ties within the groups of `partition`.
    pub(super) fn completed(
        &self,
        input: Plan,
        order: &SortOrder,
        partition: &ColumnSet,
    ) -> SortOrder {
        let (keys, mut ordered) = (
            self.cx.ask(input, UniqueKeys),
            partition.union(&order.columns()),
        );
        let rest = self
            .outputs(input)
            .into_iter()
            .filter(|&id| !keys.covers(&ordered) && ordered.insert(id));
        order
            .iter()
            .copied()
            .chain(rest.map(SortKey::ascending))
            .collect()
    }

    pub(super) fn items_onto(&mut self, wanted: &[ColumnId], scope: &[ColumnId]) -> Projection {
        let item = |&id: &ColumnId| {
            let data_type = columns(self.cx).data_type(id);
            let depth = self.weighted(&[4, 1]);
            (id, self.value_of(data_type, scope, depth))
        };
        wanted.iter().map(item).collect()
    }

    /// The columns of `plan`, or at times only those from one of its inputs: several rules look for
    /// a join with a side that nothing reads.
    pub(super) fn columns_to_read(&mut self, plan: Plan) -> Vec<ColumnId> {
        let mut scope = self.outputs(plan);
        if let &[left, right] = self.cx.original(plan).inputs()
            && let Some(unread) = self.one_of([(4, None), (2, Some(right)), (1, Some(left))])
        {
            let unread = self.outputs(unread);
            if !scope.iter().all(|id| unread.contains(id)) {
                scope.retain(|id| !unread.contains(id));
            }
        }
        scope
    }

    fn scan(&mut self) -> Option<Plan> {
        let table = self.table()?;
        let positions: Vec<_> = (0..table.columns().len()).collect();
        let mut positions = self.some_of(&positions);
        if positions.is_empty() && !self.one_in(8) {
            positions.push(0);
        }
        if self.one_in(3) {
            for at in 1..positions.len() {
                positions.swap(at, at - self.below(at + 1));
            }
        }
        Some(self.scan_of(&table, positions))
    }

    pub(super) fn scan_of(
        &self,
        table: &Table,
        positions: impl IntoIterator<Item = usize>,
    ) -> Plan {
        let read = positions.into_iter().map(|position| {
            let column = &table.columns()[position];
            ScanColumn {
                id: columns(self.cx).fresh_in(table.name(), column.name.clone(), column.data_type),
                position,
            }
        });
        self.cx.add(Scan::new(table.clone(), read.collect()), [])
    }

    /// The columns that are wanted of this operator, or else some new ones.
    pub(super) fn own_columns(&mut self, name: &str) -> Vec<ColumnId> {
        self.slot.wanted.clone().unwrap_or_else(|| {
            let count = self.one_of([(9, 1), (9, 2), (3, 3), (2, 0)]);
            (0..count)
                .map(|_| columns(self.cx).fresh(name, self.data_type()))
                .collect()
        })
    }

    fn values(&mut self) -> Option<Plan> {
        let ids = self.own_columns("value");
        let row = |this: &mut Self| {
            ids.iter()
                .map(|&id| this.constant(columns(this.cx).data_type(id)))
                .collect()
        };
        let rows = (0..self.weighted(&[2, 3, 2, 2]))
            .map(|_| self.part(Part::Value, row))
            .collect();
        Some(self.cx.add(Values::new(ids.into(), rows), []))
    }

    fn filter(&mut self) -> Option<Plan> {
        let input = self.passed_input()?;
        Some(
            self.cx
                .add(Filter::new(self.predicate(&self.outputs(input))), [input]),
        )
    }

    fn project(&mut self) -> Option<Plan> {
        let (input, scope) = self.hidden_input()?;
        if let Some(wanted) = self.slot.wanted.clone() {
            return Some(
                self.cx
                    .add(Project::new(self.items_onto(&wanted, &scope)), [input]),
            );
        }
        let computed = self.weighted(&[3, 4, 2]);
        let kept = self.part(Part::Keys, |this| match this.weighted(&[3, 1, 1]) {
            0 => this.some_of(&scope),
            1 => scope[..this.below(scope.len() + 1)].to_vec(),
            _ => scope[this.below(scope.len())..].to_vec(),
        });
        let mut items: Vec<_> = kept
            .into_iter()
            .map(|id| columns(self.cx).kept(id))
            .collect();
        // A rule may give a column other values under its old id, as one for full joins does.
        if let Some((id, value)) = items
            .last_mut()
            .filter(|_| self.is_plain() && self.one_in(12))
        {
            *value = self.value_of(columns(self.cx).data_type(*id), &scope, 1);
        }
        for _ in 0..computed {
            let expr = self.expression(&scope);
            items.push((columns(self.cx).fresh("item", expr.data_type()), expr));
        }
        Some(self.cx.add(Project::new(items.into()), [input]))
    }

    fn limit(&mut self) -> Option<Plan> {
        let input = self.passed_input()?;
        let order = if self.one_in(3) {
            self.order(input)
        } else {
            self.total_order(input)
        };
        let offset = self.weighted(&[6, 2, 1]) as u64;
        let fetch = self.one_of([
            (6, Some(1)),
            (5, Some(2)),
            (2, Some(3)),
            (1, Some(0)),
            (2, None),
            (1, Some(u64::MAX)),
        ]);
        Some(self.cx.add(Limit::new(order, offset, fetch), [input]))
    }

    fn sides(&mut self, is_correlated: bool, wanted: Option<Vec<ColumnId>>) -> Option<[Plan; 2]> {
        let is_free = !is_correlated && wanted.is_none();
        let left = self.input_with(0, wanted)?;
        let enclosing = self.outer.len();
        if is_correlated {
            self.outer.extend(self.outputs(left));
        }
        let right = self.input(1);
        self.outer.truncate(enclosing);
        let right = right?;
        Some(match self.slot.inputs[..] {
            [_, None] => [left, self.part_of(left).unwrap_or(right)],
            [None, _] if is_free => [self.part_of(right).unwrap_or(left), right],
            _ => [left, right],
        })
    }

    fn join<T: Operator>(
        &mut self,
        is_correlated: bool,
        operator: fn(JoinKind, Conjuncts) -> T,
    ) -> Option<Plan> {
        use JoinKind::{Anti, Full, Inner, Left, Right, Semi, Single};
        let (plain, single) = if is_correlated { (0, 4) } else { (2, 1) };
        let kind = self.one_of([
            (7, Inner),
            (4, Left),
            (2, Semi),
            (2, Anti),
            (single, Single),
            (plain, Right),
            (plain, Full),
        ]);
        let wanted = self
            .slot
            .wanted
            .clone()
            .filter(|_| matches!(kind, Semi | Anti));
        let [left, mut right] = self.sides(is_correlated, wanted)?;
        let on = if is_correlated && !self.one_in(3) {
            Conjuncts::empty()
        } else if let Some((keyed, on)) = self.keyed(left, right) {
            right = keyed;
            let hazardous = self.hazardous_condition(&self.outputs(right));
            on.and(&hazardous.into_iter().collect())
        } else {
            self.join_condition(&self.outputs(left), &self.outputs(right))
        };
        Some(self.cx.add(operator(kind, on), [left, right]))
    }

    fn mark_join<T: Operator>(
        &mut self,
        is_correlated: bool,
        operator: fn(Conjuncts, Conjuncts, ColumnId) -> T,
    ) -> Option<Plan> {
        let [left, right] = self.sides(is_correlated, None)?;
        let [on, test] = [self.one_in(3), !self.one_in(3)].map(|is_present| match is_present {
            true => self.join_condition(&self.outputs(left), &self.outputs(right)),
            false => Conjuncts::empty(),
        });
        let mark = columns(self.cx).fresh("mark", DataType::Boolean);
        Some(self.cx.add(operator(on, test, mark), [left, right]))
    }

    fn set_operation<T: Operator>(&mut self, operator: fn(bool, ColumnList) -> T) -> Option<Plan> {
        let all = !self.one_in(2);
        // Rows of one column are often equal, so that it shows which spelling the rule keeps.
        let is_matched = self.slot.operand.is_some() && self.slot.wanted.is_none();
        let ids = match is_matched.then(|| self.hazardous_type()).flatten() {
            Some(data_type) => vec![columns(self.cx).fresh("either", data_type)],
            None => self.own_columns("either"),
        };
        let inputs =
            (0..self.input_count()).map(|position| self.input_with(position, Some(ids.clone())));
        let inputs: Vec<_> = inputs.collect::<Option<_>>()?;
        Some(self.cx.add(operator(all, ids.into()), inputs))
    }
}
