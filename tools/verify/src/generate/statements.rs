//! The operators of whole statements. They come up only where a rule names them.

use planner_runtime::{Operator, Plan};
use ruleplan_engine::Executor;
use rules::algebra::ColumnList;
use rules::catalog::Table;
use rules::paging::ComputedLimit;
use rules::scalar::{DataType, Expr, Value};
use rules::writes::{Delete, Insert, Merge, Update};
use rules::{ColumnSet, columns};

use super::Generator;

impl Generator<'_> {
    pub(super) fn computed_limit(&mut self) -> Option<Plan> {
        let input = self.input(0)?;
        let order = self.order(input);
        let order = self.completed(input, &order, &ColumnSet::new());
        let [offset, fetch] = [(); 2].map(|()| {
            let count = (!self.one_in(3)).then(|| self.below(4) as i64);
            Expr::typed_literal(Value::from(count), DataType::BigInt)
        });
        let limit = ComputedLimit::new(order, offset, fetch);
        Some(self.cx.add(limit, [input]))
    }

    /// `operator` gets the table, and a row of it that the input has.
    pub(super) fn write<T: Operator>(
        &mut self,
        operator: fn(&Self, Table, ColumnList) -> T,
    ) -> Option<Plan> {
        let (table, other) = (self.table()?, self.table()?);
        let (input, row) = self.whole_table(&other);
        let input = self.at_times_filtered(input);
        Some(self.cx.add(operator(self, table, row.into()), [input]))
    }

    pub(super) fn merge(&self, table: Table, row: ColumnList) -> Merge {
        let action = row.first().copied();
        let action = action.unwrap_or_else(|| columns(self.cx).fresh("action", DataType::TEXT));
        Merge::new(table, row.clone(), row.clone(), action, row.to_set())
    }
}

/// Both sides of a check must see the same tables, so a write only shows the rows that it gets.
pub(crate) fn without_writing(executor: Executor) -> Executor {
    fn passing<T: Operator>(executor: Executor) -> Executor {
        executor.with_operator::<T>(|execution, write| execution.open(write.input(0)))
    }
    let each = [
        passing::<Insert>,
        passing::<Update>,
        passing::<Delete>,
        passing::<Merge>,
    ];
    each.iter().fold(executor, |executor, add| add(executor))
}
