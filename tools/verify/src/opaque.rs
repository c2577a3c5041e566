//! A stand-in for the operators of a host engine, and for aggregate functions of a user.

use std::sync::LazyLock;

use planner_runtime::Plan;
use ruleplan_engine::{Executor, Row, Stream};
use rules::algebra::Opaque;
use rules::scalar::{
    Accumulator, AggregateFunction, CustomAggregate, DataType, EvalError, Signature, Value,
};
use rules::{ColumnSet, columns};

use crate::Generator;

pub(crate) use physical::RUN_TALLY;

mod physical {
    rule_macros::rules! {
        use rules::algebra

        /// Runs the verifier's opaque operator.
        physical Tally: Opaque in Enumerable

        /// The standard program leaves opaque operators to their host.
        #[required]
        implement run_tally: o @ Opaque(inputs..) => Tally(inputs..) { ..o }
    }
}

/// An opaque operator that adds a column to its input. It may read an outer row.
pub(crate) fn generate(generator: &mut Generator<'_>) -> Option<Plan> {
    let (cx, input) = (generator.cx(), generator.input(0)?);
    let mut ids = generator.outputs(input);
    let reads: ColumnSet = ids
        .iter()
        .copied()
        .chain(generator.outer_column())
        .collect();
    ids.push(columns(cx).fresh("tally", DataType::BigInt));
    Some(cx.add(
        Opaque::new("tally".into(), 0, reads, ids.into(), false),
        [input],
    ))
}

/// The added column counts the values that the operator reads in all rows, leaving out NULL. So it
/// changes if a rule takes a row or a column away, or gives the operator another outer row.
pub(crate) fn register(executor: Executor) -> Executor {
    executor.with_operator::<Opaque>(|execution, opaque| {
        let input = execution.open(opaque.input(0))?;
        let layout = input.layout().clone();
        let rows: Vec<Row> = input.collect::<Result<_, _>>()?;
        let mut tally = 0;
        for id in &opaque.reads {
            let read = execution.bind(&columns(execution.cx()).expr(id), &layout)?;
            for row in &rows {
                tally += i64::from(!read.eval(&|at| row[at.index()].clone())?.is_null());
            }
        }
        let ids = &opaque.fields().columns;
        let widened = rows.into_iter().map(move |row| {
            let value = |&id| {
                layout
                    .position(id)
                    .map_or(Value::Int(tally), |at| row[at].clone())
            };
            Ok(ids.iter().map(value).collect())
        });
        Ok(Stream::new(ids.iter().copied().collect(), widened))
    })
}

/// An aggregate that sees the NULL arguments, which every built-in one skips.
pub(crate) fn count_nulls() -> AggregateFunction {
    struct Nulls(i64);

    impl Accumulator for Nulls {
        fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
            self.0 += i64::from(args.iter().any(Value::is_null));
            Ok(())
        }

        fn finish(&self) -> Result<Value, EvalError> {
            Ok(Value::Int(self.0))
        }
    }

    static FUNCTION: LazyLock<CustomAggregate> = LazyLock::new(|| {
        let signature = Signature::new([DataType::Integer], DataType::BigInt);
        CustomAggregate::new("count_nulls", [signature], || Nulls(0))
    });
    AggregateFunction::Custom(FUNCTION.clone())
}
