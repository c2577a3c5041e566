//! `string_agg(value, separator)`.

use crate::scalar::{Accumulator, CustomAggregate, DataType, EvalError, Signature, Value};

pub(super) fn string_agg() -> CustomAggregate {
    let signature = Signature::new([DataType::TEXT; 2], DataType::TEXT);
    CustomAggregate::new("string_agg", [signature], || Joined(None))
}

struct Joined(Option<String>);

impl Accumulator for Joined {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        if let [Value::Text(value), separator] = args {
            match &mut self.0 {
                Some(joined) => joined.extend([separator.as_text().unwrap_or_default(), value]),
                None => self.0 = Some(value.to_string()),
            }
        }
        Ok(())
    }

    fn heap_bytes(&self) -> usize {
        self.0.as_ref().map_or(0, String::len)
    }

    fn finish(&self) -> Result<Value, EvalError> {
        Ok(self.0.clone().into())
    }
}
