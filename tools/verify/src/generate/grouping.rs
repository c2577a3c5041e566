//! Aggregates, grouping sets and windows.

use planner_runtime::Plan;
use rules::algebra::{
    Aggregate, AggregateCalls, GroupingKey, GroupingSets, OutputColumns, SortOrder, Window,
};
use rules::scalar::{
    AggregateCall, AggregateFunction, DataType, Expr, Frame, FrameBound, FrameUnits, WindowCall,
    WindowFunction, check,
};
use rules::{ColumnId, ColumnSet, columns};

use super::Generator;
use crate::choices::Part;

impl Generator<'_> {
    pub(super) fn aggregate(&mut self) -> Option<Plan> {
        let is_distinct =
            self.one_in(5) || (self.slot.wanted.is_some() && self.slot.operand.is_some());
        if is_distinct {
            let input = self.passed_input()?;
            let distinct =
                Aggregate::new(self.cx.ask(input, OutputColumns), AggregateCalls::empty());
            return Some(self.cx.add(distinct, [input]));
        }
        let (input, scope) = self.hidden_input()?;
        let aggregate = Aggregate::new(self.keys(&scope), self.aggregate_calls(&scope));
        Some(self.cx.add(aggregate, [input]))
    }

    pub(super) fn grouping_sets(&mut self) -> Option<Plan> {
        let input = self.input(0)?;
        let scope = self.outputs(input);
        let sets: Vec<_> = (0..1 + self.weighted(&[1, 3, 2]))
            .map(|_| self.keys(&scope))
            .collect();
        let key = |input| GroupingKey {
            output: columns(self.cx).fresh_copy(input),
            input,
        };
        let keys: Vec<_> = ColumnSet::union_of(&sets).iter().map(key).collect();
        let outputs = |set: &ColumnSet| {
            keys.iter()
                .filter(|key| set.contains(key.input))
                .map(|key| key.output)
                .collect()
        };
        let sets = sets.iter().map(outputs).collect();
        let calls = self.aggregate_calls(&scope);
        let set_index = columns(self.cx).fresh("set_index", DataType::Integer);
        Some(self.cx.add(
            GroupingSets::new(keys.into(), sets, calls, set_index),
            [input],
        ))
    }

    pub(super) fn window(&mut self) -> Option<Plan> {
        let input = self.input(0)?;
        let scope = self.outputs(input);
        let (partition, mut order) = (self.keys(&scope), self.order(input));
        let is_total = self.one_in(2);
        if is_total {
            order = self.completed(input, &order, &partition);
        }
        let call = |this: &mut Self| {
            let call = this.window_call(&scope, &order, is_total)?;
            Some((
                columns(this.cx).fresh(call.function.name(), call.data_type),
                call,
            ))
        };
        let count = self.one_of([(12, 1), (4, 2), (1, 0)]);
        let calls = (0..count)
            .filter_map(|_| self.part(Part::Call, call))
            .collect();
        Some(self.cx.add(Window::new(partition, order, calls), [input]))
    }

    pub(super) fn keys(&mut self, scope: &[ColumnId]) -> ColumnSet {
        self.part(Part::Keys, |this| {
            (0..this.weighted(&[3, 5, 3, 1]))
                .filter_map(|_| this.column(scope))
                .collect()
        })
    }

    pub(super) fn aggregate_calls(&mut self, scope: &[ColumnId]) -> AggregateCalls {
        let call = |this: &mut Self| {
            let call = this.aggregate_call(scope)?;
            Some((
                columns(this.cx).fresh(call.function.name(), call.data_type),
                call,
            ))
        };
        (0..self.weighted(&[2, 6, 3, 1]))
            .filter_map(|_| self.part(Part::Call, call))
            .collect()
    }

    /// Never `any_value`, whose result is not determined.
    fn aggregate_call(&mut self, scope: &[ColumnId]) -> Option<AggregateCall> {
        use AggregateFunction as F;
        let function = self.one_of([
            (14, F::Count),
            (10, F::Sum),
            (6, F::Min),
            (6, F::Max),
            (4, F::Avg),
            (1, F::BoolAnd),
            (1, F::BoolOr),
            (1, F::BitAnd),
            (1, F::BitOr),
            (1, F::BitXor),
            (1, F::VarPop),
            (1, F::StddevSamp),
            (2, crate::opaque::count_nulls()),
        ]);
        let depth = self.weighted(&[4, 1]);
        let args = match function {
            F::Count => (0..self.weighted(&[8, 8, 1]))
                .map(|_| self.expression(scope))
                .collect(),
            F::Min | F::Max => vec![self.expression(scope)],
            F::BoolAnd | F::BoolOr => vec![self.value_of(DataType::Boolean, scope, depth)],
            F::Sum | F::Avg => vec![self.number(scope, depth)],
            _ => vec![self.value_of(DataType::Integer, scope, depth)],
        };
        let distinct = self.one_in(5) && !args.is_empty();
        let filter = self.one_in(7).then(|| self.condition(scope, 0));
        Some(
            check::aggregate(function, args)
                .ok()?
                .with_distinct(distinct)
                .with_filter(filter),
        )
    }

    /// Only a total order gets the calls that tell tied rows apart.
    fn window_call(
        &mut self,
        scope: &[ColumnId],
        order: &SortOrder,
        is_total: bool,
    ) -> Option<WindowCall> {
        use WindowFunction as F;
        let total = usize::from(is_total);
        let function = self.one_of([
            (10, None),
            (3, Some(F::Rank)),
            (2, Some(F::DenseRank)),
            (1, Some(F::PercentRank)),
            (1, Some(F::CumeDist)),
            (10 * total, Some(F::RowNumber)),
            (total, Some(F::Ntile)),
            (total, Some(F::Lag)),
            (total, Some(F::Lead)),
            (total, Some(F::FirstValue)),
            (total, Some(F::LastValue)),
            (total, Some(F::NthValue)),
        ]);
        let args = match function {
            Some(F::Ntile) => vec![Expr::literal(2)],
            Some(F::NthValue) => vec![self.expression(scope), Expr::literal(2)],
            Some(F::Lag | F::Lead | F::FirstValue | F::LastValue) => vec![self.expression(scope)],
            _ => Vec::new(),
        };
        let call = match function {
            Some(function) => check::window(function, args).ok()?,
            None => self.aggregate_call(scope)?.into(),
        };
        let frame =
            (call.function.uses_frame() && self.one_in(2)).then(|| self.frame(order, is_total));
        Some(call.with_frame(frame.flatten().unwrap_or_default()))
    }

    fn frame(&mut self, order: &SortOrder, is_total: bool) -> Option<Frame> {
        use FrameBound::{
            CurrentRow, Following, Preceding, UnboundedFollowing, UnboundedPreceding,
        };
        let rows = 3 * usize::from(is_total);
        let units = self.one_of([
            (3, FrameUnits::Range),
            (1, FrameUnits::Groups),
            (rows, FrameUnits::Rows),
        ]);
        let start = self.one_of([
            (4, UnboundedPreceding),
            (2, CurrentRow),
            (2, Preceding(1.into())),
            (1, Following(1.into())),
        ]);
        let end = self.one_of([
            (4, UnboundedFollowing),
            (2, CurrentRow),
            (2, Following(1.into())),
            (1, Preceding(1.into())),
        ]);
        let types: Vec<_> = order
            .iter()
            .map(|key| columns(self.cx).data_type(key.column))
            .collect();
        check::frame(Frame::new(units, start, end), &types).ok()
    }
}
