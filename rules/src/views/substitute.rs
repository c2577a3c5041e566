//! Builds the plan that reads a view, with what makes up for its differences from the query.

use planner_runtime::{Cx, Plan};

use super::block::{Grouping, assemble};
use super::definition::Form;
use super::facts::{Facts, Values};
use super::matching::{Part, Wanted};
use super::pairing::{Pairer, Pairing};
use super::verdict::Mismatch;
use crate::algebra::{Aggregate, GroupingSets, Project, Scan, ScanColumn, Union};
use crate::rewrite::vocabulary::kept;
use crate::scalar::{AggregateCall, Equality, Expr, IsTest};
use crate::{ColumnId, ColumnSet, columns};

pub(super) type Items = Vec<(ColumnId, Expr)>;
pub(super) type Calls = Vec<(ColumnId, AggregateCall)>;

/// A view whose tables and conditions fit a part of a query. All is in the query's columns.
pub(super) struct Substitution<'a> {
    pub pairer: &'a Pairer<'a>,
    pub pairing: &'a Pairing,
    pub part: Part<'a>,
    pub form: &'a Form<'a>,
    /// The columns of outer rows that the part reads.
    pub outer: ColumnSet,
    /// What holds of the query's rows.
    pub known: Facts,
    /// What holds of the view's rows.
    pub facts: Facts,
    /// The query's conditions that are still to be tested.
    pub residual: Vec<Expr>,
    /// The view's conditions that some of the query's rows may fail.
    pub missing: Vec<Expr>,
}

impl Substitution<'_> {
    pub fn cx(&self) -> &Cx {
        self.pairer.cx
    }

    pub fn plan(&self) -> Result<Plan, Mismatch> {
        let values = self.values();
        let rows = self.view_rows(&values)?;
        match (self.part.wanted, self.form.grouping) {
            (Wanted::Columns(wanted), None) => self.columns(&values, rows, wanted),
            (Wanted::Groups(grouping), None) => match self.missing.first() {
                // The union is made for the grouped block.
                Some(test) => Err(Mismatch::Condition(test.clone())),
                None => self.groups(&values, rows, grouping),
            },
            (Wanted::Groups(grouping), Some(_)) => self.rolled_up(&values, rows, grouping),
            (Wanted::Columns(_), Some(_)) => Err(Mismatch::Ungrouped),
        }
    }

    /// The id under which the view's scan outputs a column of its table.
    fn stored_id(&self, position: usize) -> ColumnId {
        let (table, covered) = (self.pairer.view, self.pairing.leaves.clone());
        let declared = &table.columns()[position];
        let key = (table.clone(), self.part.plan, covered, position);
        columns(self.cx()).intern(key, declared.name.clone(), declared.data_type)
    }

    /// A column of the view's table, as the type that the view's query gives it.
    pub fn stored(&self, position: usize, data_type: crate::scalar::DataType) -> Expr {
        let column = columns(self.cx()).expr(self.stored_id(position));
        match data_type.includes(column.data_type()) {
            true => column,
            false => column.cast(data_type),
        }
    }

    /// The stored columns in which one value stands for all that are equal to it.
    pub fn merged(&self) -> ColumnSet {
        let keys = self
            .form
            .values
            .iter()
            .filter(|_| self.form.grouping.is_some());
        keys.map(|(position, _)| self.stored_id(*position))
            .collect()
    }

    /// Refuses expressions that could tell apart the rows of one stored group.
    pub fn respecting<'e>(
        &self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<(), Mismatch> {
        let (equality, merged) = (Equality::of(self.cx()), self.merged());
        let mut exprs = exprs.into_iter();
        match exprs.find(|expr| !equality.is_respected_by([*expr], &merged)) {
            Some(expr) => Err(Mismatch::Spelling(expr.clone())),
            None => Ok(()),
        }
    }

    fn other_leaves(&self) -> impl Iterator<Item = &super::block::Leaf> {
        let leaves = self.part.block.leaves.iter().enumerate();
        leaves.filter_map(|(at, leaf)| (!self.pairing.covers(at)).then_some(leaf))
    }

    fn other_joins(&self) -> impl Iterator<Item = &super::block::NonInnerJoin> {
        let joins = self.part.block.joins.iter().enumerate();
        joins.filter_map(|(at, own)| (!self.pairing.joins.contains(&at)).then_some(own))
    }

    /// Whether the query has no table but the view's.
    pub fn is_alone(&self) -> bool {
        self.other_leaves().next().is_none() && self.other_joins().next().is_none()
    }

    fn values(&self) -> Values<'_> {
        let leaves = self.other_leaves().map(|leaf| &leaf.columns);
        let joined = self.other_joins().map(|own| &own.right.names);
        let stored = self.form.values.iter().map(|&(position, value)| {
            let holder = self.stored(position, value.data_type());
            (self.pairer.translate(self.pairing, value), holder)
        });
        let at_hand = ColumnSet::union_of(leaves.chain(joined).chain([&self.outer]));
        Values::new(&self.facts, at_hand, stored)
    }

    /// The view's rows that pass the query's conditions, joined to its other tables.
    fn view_rows(&self, values: &Values<'_>) -> Result<Plan, Mismatch> {
        let (cx, table) = (self.cx(), self.pairer.view);
        let stored = (0..table.columns().len()).map(|position| ScanColumn {
            id: self.stored_id(position),
            position,
        });
        let scan = cx.add(Scan::new(table.clone(), stored.collect()), []);
        let computed = |tests: &[Expr]| {
            let tests = values.compute_all(tests)?;
            self.respecting(&tests).map(|()| tests)
        };
        let joins = self.other_joins().map(|own| Ok((own, computed(&own.on)?)));
        let joins = joins.collect::<Result<Vec<_>, Mismatch>>()?;
        let leaves = [scan]
            .into_iter()
            .chain(self.other_leaves().map(|leaf| leaf.plan));
        assemble(cx, leaves, joins.into_iter(), &computed(&self.residual)?)
            .ok_or(Mismatch::Operator)
    }

    /// The query's rows that the view lacks, from the tables.
    pub fn other_rows(&self) -> Result<Plan, Mismatch> {
        let (cx, block) = (self.cx(), self.part.block);
        let mut leaves: Vec<_> = block.leaves.iter().map(|leaf| leaf.plan).collect();
        for (leaf, partner) in self.form.block.leaves.iter().zip(&self.pairing.leaves) {
            let (Some(scan), Some(at)) = (leaf.scan(), *partner) else {
                continue;
            };
            let own = block.leaves[at]
                .scan()
                .into_iter()
                .flat_map(|own| own.columns.iter().copied());
            let tested = scan.columns.iter().filter_map(|column| {
                let id = self.pairing.column(column.id)?;
                (!block.leaves[at].columns.contains(id)).then_some(ScanColumn { id, ..*column })
            });
            leaves[at] = cx.add(
                Scan::new(scan.table.clone(), own.chain(tested).collect()),
                [],
            );
        }
        let fails = |test: &Expr| match test.as_comparison() {
            Some((op, a, b)) if self.known.is_never_null(test) => {
                Expr::compare(op.negated(), a.clone(), b.clone())
            }
            _ => test.clone().is(IsTest::NotTrue),
        };
        let conditions = [
            &block.conditions[..],
            &[Expr::or(self.missing.iter().map(fails))],
        ]
        .concat();
        let joins = block.joins.iter().map(|own| (own, own.on.clone()));
        assemble(cx, leaves.into_iter(), joins, &conditions).ok_or(Mismatch::Operator)
    }

    fn columns(
        &self,
        values: &Values<'_>,
        rows: Plan,
        wanted: &ColumnSet,
    ) -> Result<Plan, Mismatch> {
        let cx = self.cx();
        let items = kept(cx, wanted).map(|(id, column)| (id, self.part.block.expand(&column)));
        let items: Items = items.collect();
        let from_view = project(cx, computed(values, &items)?, rows);
        if self.missing.is_empty() {
            return Ok(from_view);
        }
        let branches = [from_view, project(cx, items, self.other_rows()?)];
        Ok(cx.add(Union::new(true, wanted.iter().collect()), branches))
    }

    /// Groups rows of the view, which may hold what the calls compute.
    fn groups(
        &self,
        values: &Values<'_>,
        rows: Plan,
        grouping: &Grouping,
    ) -> Result<Plan, Mismatch> {
        let calls = grouping
            .calls
            .iter()
            .map(|(id, call)| Ok((*id, values.compute_call(call)?)));
        let calls = calls.collect::<Result<Calls, Mismatch>>()?;
        let input = self.for_calls(computed(values, &grouping.keys)?, &calls, rows);
        Ok(self.regrouped(grouping, calls, input))
    }

    /// `items` over `rows`, and the other columns that `calls` read.
    pub fn for_calls(&self, mut items: Items, calls: &Calls, rows: Plan) -> Plan {
        let exprs = calls.iter().flat_map(|(_, call)| call.exprs());
        let defined: ColumnSet = items.iter().map(|(id, _)| *id).collect();
        let read = ColumnSet::union_of(exprs.map(Expr::columns));
        items.extend(kept(
            self.cx(),
            &read.difference(&defined).difference(&self.outer),
        ));
        project(self.cx(), items, rows)
    }

    /// The query's aggregate or grouping sets, with other calls and another input.
    pub fn regrouped(&self, grouping: &Grouping, calls: Calls, input: Plan) -> Plan {
        let cx = self.cx();
        match cx.get::<GroupingSets>(self.part.plan) {
            Some(old) => {
                let (keys, sets) = (old.keys.clone(), old.sets.clone());
                cx.add(
                    GroupingSets::new(keys, sets, calls.into(), old.set_index),
                    [input],
                )
            }
            None => {
                let keys = grouping.keys.iter().map(|(id, _)| *id).collect();
                cx.add(Aggregate::new(keys, calls.into()), [input])
            }
        }
    }
}

pub(super) fn computed(values: &Values<'_>, items: &[(ColumnId, Expr)]) -> Result<Items, Mismatch> {
    items
        .iter()
        .map(|(id, value)| Ok((*id, values.compute(value)?)))
        .collect()
}

pub(super) fn project(cx: &Cx, items: Items, input: Plan) -> Plan {
    cx.add(Project::new(items.into()), [input])
}
