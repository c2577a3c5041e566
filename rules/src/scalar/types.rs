//! The custom types that [`Functions`] has by default. They use only what any crate can.

mod arrays;
mod bytea;
mod json;
mod jsonb;
mod timestamptz;
mod uuid;

pub use bytea::Bytea;
pub use json::Json;
pub use jsonb::Jsonb;
pub use timestamptz::TimestampTz;
pub use uuid::Uuid;

use super::{EvalError, Functions, Value};

type Computed = Result<Value, EvalError>;

pub(super) fn register(functions: &mut Functions) {
    arrays::register(functions);
    bytea::register(functions);
    json::register(functions);
    jsonb::register(functions);
    timestamptz::register(functions);
    functions.add_type::<Uuid>();
}

/// Only an unchecked call can have arguments that fit no signature.
fn wrong_arguments() -> EvalError {
    EvalError::other("a function got arguments of the wrong types")
}

fn exactly<const N: usize>(args: &[Value]) -> Result<&[Value; N], EvalError> {
    args.try_into().map_err(|_| wrong_arguments())
}

fn text(arg: &Value) -> Result<&str, EvalError> {
    arg.as_text().ok_or_else(wrong_arguments)
}

fn int(arg: &Value) -> Result<i64, EvalError> {
    arg.as_int().ok_or_else(wrong_arguments)
}

/// NULL has none.
fn elements(array: &Value) -> &[Value] {
    array.as_array().unwrap_or_default()
}

fn count(length: usize) -> Value {
    Value::Int(length as i64)
}

/// Keeps the values of a group, and makes its result of them. No values give NULL.
struct Collected {
    values: Vec<Value>,
    bytes: usize,
    result: fn(&[Value]) -> Computed,
}

impl Collected {
    fn new(result: fn(&[Value]) -> Computed) -> Self {
        let values = Vec::new();
        Self {
            values,
            bytes: 0,
            result,
        }
    }
}

impl super::Accumulator for Collected {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        self.bytes += args.iter().map(Value::footprint).sum::<usize>();
        self.values.extend_from_slice(args);
        Ok(())
    }

    fn heap_bytes(&self) -> usize {
        self.bytes
    }

    fn finish(&self) -> Computed {
        match &self.values[..] {
            [] => Ok(Value::Null),
            values => (self.result)(values),
        }
    }
}
