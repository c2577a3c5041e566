//! Functions of whole rows, whose values they take as arguments.

use super::text_if_unknown;
use crate::scalar::{
    Accumulator, CustomAggregate, DataType, EvalError, Function, Signature, Value,
};

/// `count((a, b))`. Unlike in `count(a, b)`, a row counts even if its values are NULL.
pub(super) fn count_rows() -> CustomAggregate {
    let signature = Signature::computed(|types| Some(any_values(types, DataType::BigInt)));
    CustomAggregate::new("count_rows", [signature], || Counter(0)).ignoring_order()
}

/// `CAST((a, b) AS TEXT)`.
pub(super) fn row_text() -> Function {
    let signature = Signature::computed(|types| Some(any_values(types, DataType::TEXT)));
    let function = Function::new("row_text", [signature], |values| {
        let fields: Vec<_> = values.iter().map(field).collect();
        Ok(format!("({})", fields.join(",")).into())
    });
    function.with_strictness(false).never_failing()
}

fn any_values(types: &[DataType], result: DataType) -> Signature {
    let parameters = types.iter().copied().map(text_if_unknown);
    Signature::new(parameters.collect::<Vec<_>>(), result)
}

fn field(value: &Value) -> String {
    if value.is_null() {
        return String::new();
    }
    let text = value.output_text();
    if text.is_empty() || text.contains(|next| "\"\\(), \t\n\r\x0b\x0c".contains(next)) {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\"\""))
    } else {
        text
    }
}

struct Counter(i64);

impl Accumulator for Counter {
    fn add(&mut self, _: &[Value]) -> Result<(), EvalError> {
        self.0 += 1;
        Ok(())
    }

    fn finish(&self) -> Result<Value, EvalError> {
        Ok(self.0.into())
    }
}
