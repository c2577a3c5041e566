//! Forms of aggregates that the algebra lacks, as custom aggregates.

use rules::algebra::Direction;
use rules::scalar::{
    Accumulator, AggregateCall, AggregateFunction, CustomAggregate, DataType, EvalError, Expr,
    Value,
};

/// The call that gives `call` its rows in the order of `keys`, which it takes as further arguments.
pub(super) fn in_order(call: AggregateCall, keys: Vec<(Expr, Direction)>) -> AggregateCall {
    // Only a custom aggregate can tell in which order its rows come.
    let custom = match &call.function {
        AggregateFunction::Custom(custom) if !keys.is_empty() => custom,
        _ => return call,
    };
    let (keys, directions): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
    let function = custom.in_order(call.distinct, &directions);
    let args = call.args.iter().cloned().chain(keys);
    AggregateCall::new(AggregateFunction::Custom(function), args, call.data_type)
        .with_filter(call.filter)
}

/// `count((a, b))`. A row counts even if its values are NULL.
pub(super) fn count_rows(values: Vec<Expr>) -> AggregateCall {
    let function = CustomAggregate::new("count_rows", [], || RowCounter(0));
    AggregateCall::new(
        AggregateFunction::Custom(function),
        values,
        DataType::BigInt,
    )
}

struct RowCounter(i64);

impl Accumulator for RowCounter {
    fn add(&mut self, _: &[Value]) -> Result<(), EvalError> {
        self.0 += 1;
        Ok(())
    }

    fn finish(&self) -> Result<Value, EvalError> {
        Ok(self.0.into())
    }
}
