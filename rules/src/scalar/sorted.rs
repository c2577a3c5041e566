//! Aggregates that take their rows in an order.

use std::cmp::Ordering;
use std::sync::Arc;

use super::direction::Direction;
use super::{
    Accumulator, AggregateCall, AggregateFunction, CustomAggregate, EvalError, Expr, Value,
};

/// A call, and how the arguments that follow its own order its rows.
pub(crate) struct Sorting {
    pub inner: AggregateCall,
    pub directions: Vec<Direction>,
}

impl AggregateCall {
    /// The call that gives this one its rows in the order of `keys`, which it takes as further arguments.
    #[must_use]
    pub fn in_order(self, keys: Vec<(Expr, Direction)>) -> Self {
        // Only a custom aggregate can tell in which order its rows come.
        let minds =
            matches!(&self.function, AggregateFunction::Custom(own) if !own.ignores_order());
        if keys.is_empty() || !minds {
            return self;
        }
        let (keys, directions): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let inner = self.clone();
        let function = Sorting { inner, directions }.into_function();
        let args = self.args.iter().cloned().chain(keys);
        Self::new(function, args, self.data_type).with_filter(self.filter)
    }
}

impl Sorting {
    pub fn into_function(self) -> AggregateFunction {
        let (sorting, rows) = (Arc::new(self), Vec::new());
        let start = Sorted { sorting, rows };
        let (sorting, inner) = (start.sorting.clone(), &start.sorting.inner.function);
        let name = format!("ordered_{}", inner.name());
        let mut function = CustomAggregate::new(&name, [], move || start.clone());
        if let AggregateFunction::Custom(inner) = &sorting.inner.function {
            function = function.with_volatility(inner.volatility());
        }
        function.sorting = Some(sorting);
        AggregateFunction::Custom(function)
    }
}

#[derive(Clone)]
struct Sorted {
    sorting: Arc<Sorting>,
    rows: Vec<Vec<Value>>,
}

impl Accumulator for Sorted {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        self.rows.push(args.to_vec());
        Ok(())
    }

    fn finish(&self) -> Result<Value, EvalError> {
        let mut rows: Vec<_> = self
            .rows
            .iter()
            .map(|row| row.split_at(self.sorting.inner.args.len()))
            .collect();
        rows.sort_by(|(_, a), (_, b)| {
            let keys = self.sorting.directions.iter().zip(a.iter().zip(*b));
            keys.fold(Ordering::Equal, |order, (direction, (a, b))| {
                order.then_with(|| direction.compare(a, b))
            })
        });
        let mut inner = self.sorting.inner.accumulator()?;
        rows.into_iter().try_for_each(|(args, _)| inner.add(args))?;
        inner.finish()
    }
}
