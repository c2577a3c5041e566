//! Forms of aggregates that the algebra lacks, as custom aggregates.

use std::cmp::Ordering;
use std::sync::Arc;

use rules::algebra::Direction;
use rules::scalar::{
    Accumulator, AggregateCall, AggregateFunction, CustomAggregate, EvalError, Expr, Value,
};

/// The call that gives `call` its rows in the order of `keys`, which it takes as further arguments.
pub(super) fn in_order(call: AggregateCall, keys: Vec<(Expr, Direction)>) -> AggregateCall {
    // Only a custom aggregate can tell in which order its rows come.
    let volatility = match &call.function {
        AggregateFunction::Custom(custom) if !keys.is_empty() && !custom.ignores_order() => {
            custom.volatility()
        }
        _ => return call,
    };
    let (keys, directions): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
    let (inner, directions) = (call.clone(), Arc::<[Direction]>::from(directions));
    let start = move || Sorted {
        inner: inner.clone(),
        directions: directions.clone(),
        rows: Vec::new(),
    };
    let name = format!("ordered_{}", call.function.name());
    let function = CustomAggregate::new(&name, [], start).with_volatility(volatility);
    let args = call.args.iter().cloned().chain(keys);
    AggregateCall::new(AggregateFunction::Custom(function), args, call.data_type)
        .with_filter(call.filter)
}

struct Sorted {
    inner: AggregateCall,
    directions: Arc<[Direction]>,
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
            .map(|row| row.split_at(self.inner.args.len()))
            .collect();
        rows.sort_by(|(_, a), (_, b)| {
            let keys = self.directions.iter().zip(a.iter().zip(*b));
            keys.fold(Ordering::Equal, |order, (direction, (a, b))| {
                order.then_with(|| direction.compare(a, b))
            })
        });
        let mut inner = self.inner.accumulator()?;
        rows.into_iter().try_for_each(|(args, _)| inner.add(args))?;
        inner.finish()
    }
}
