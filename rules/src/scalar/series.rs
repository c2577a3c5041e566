//! `generate_series`.

use std::cmp::Ordering;

use super::{
    ArithmeticOp, DataType, Decimal, EvalError, Interval, TableFunction, TableSignature, Value,
};

const NAME: &str = "generate_series";
const ZONED: DataType = DataType::of::<super::types::TimestampTz>();

pub(super) fn generate_series() -> TableFunction {
    TableFunction::new(NAME, signature, rows).with_estimate(estimate)
}

fn signature(types: &[DataType]) -> Option<TableSignature> {
    use DataType::{BigInt, Integer, Interval, Timestamp};
    let forms = [
        [Integer; 3],
        [BigInt; 3],
        [DataType::DECIMAL; 3],
        [Timestamp, Timestamp, Interval],
        [ZONED, ZONED, Interval],
    ];
    let fits = |form: &[DataType; 3]| {
        let mut pairs = types.iter().zip(form);
        (types.len() == 3 || (types.len() == 2 && form[2] != Interval))
            && pairs.all(|(given, wanted)| given.common(*wanted) == Some(*wanted))
    };
    let form = forms.into_iter().find(fits)?;
    Some(TableSignature::new(&form[..types.len()], [(NAME, form[0])]))
}

struct Series {
    /// `None` after an overflow, which is beyond any end.
    next: Option<Value>,
    end: Value,
    step: Value,
    /// How a value compares with `end` once it has passed it.
    beyond: Ordering,
    /// Whether it counts in timestamps, and gives them a zone.
    is_zoned: bool,
}

fn rows(args: &[Value]) -> Result<Series, EvalError> {
    if let [start @ Value::Custom(_), end, step] = args {
        let local = |at: &Value| at.cast(DataType::Timestamp);
        let mut series = rows(&[local(start)?, local(end)?, step.clone()])?;
        series.is_zoned = true;
        return Ok(series);
    }
    let (zero, one): (Value, Value) = match args {
        [Value::Int(_), _, ..] => (0.into(), 1.into()),
        [Value::Decimal(_), _, ..] => (Decimal::ZERO.into(), Decimal::ONE.into()),
        [Value::Timestamp(_), _, _] => (Interval::default().into(), Value::Null),
        _ => return Err(EvalError::other("generate_series needs numbers or times")),
    };
    let step = args.get(2).cloned().unwrap_or(one);
    match step.cmp(&zero) {
        Ordering::Equal => Err(EvalError::other("step size cannot equal zero")),
        beyond => Ok(Series {
            next: Some(args[0].clone()),
            end: args[1].clone(),
            step,
            beyond,
            is_zoned: false,
        }),
    }
}

impl Iterator for Series {
    type Item = Result<Vec<Value>, EvalError>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_within = |value: &Value| value.cmp(&self.end) != self.beyond;
        let value = self.next.take().filter(is_within)?;
        let widest = match value {
            Value::Int(_) => DataType::BigInt,
            _ => value.data_type(),
        };
        let next = ArithmeticOp::Add.apply(&value, &self.step, widest).ok();
        // A step that is rounded away would repeat one decimal for ever.
        if matches!(value, Value::Decimal(_)) && next.as_ref() == Some(&value) {
            return Some(Err(EvalError::Overflow(widest)));
        }
        self.next = next;
        let value = if self.is_zoned {
            value.cast(ZONED)
        } else {
            Ok(value)
        };
        Some(value.map(|value| vec![value]))
    }
}

fn estimate(args: &[Option<Value>]) -> Option<f64> {
    let number = |at: usize| args.get(at).map_or(Some(1.0), |arg| arg.as_ref()?.to_f64());
    let steps = (number(1)? - number(0)?) / number(2).filter(|step| *step != 0.0)?;
    Some((steps.floor() + 1.0).max(0.0))
}
