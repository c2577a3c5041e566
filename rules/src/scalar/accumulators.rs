//! Computes aggregate calls.

use rust_decimal::Decimal;
use rustc_hash::FxHashSet;

use super::ArithmeticOp::{Add, Divide};
use super::aggregate::cannot_merge;
use super::builtins::square_root;
use super::{Accumulator, AggregateCall, AggregateFunction, DataType, EvalError, Value};

impl AggregateCall {
    /// The state for one group. The caller applies the filter, and evaluates the arguments.
    pub fn accumulator(&self) -> Result<Box<dyn Accumulator>, EvalError> {
        use AggregateFunction as F;
        let data_type = self.data_type;
        let fold = |step| {
            Box::new(Fold {
                step,
                so_far: Value::Null,
            })
        };
        let spread = |sample, root| Box::new(Spread::new(sample, root, data_type));
        let all: Box<dyn Accumulator> = match &self.function {
            F::Count => Box::new(Count(0)),
            F::Sum | F::Avg => {
                let average = self.function == F::Avg;
                Box::new(Sum {
                    average,
                    data_type,
                    count: 0,
                    total: Value::Null,
                })
            }
            F::Min | F::BoolAnd => fold(|a, b| a.min(b).clone()),
            F::Max | F::BoolOr => fold(|a, b| a.max(b).clone()),
            // The least, so that the result does not depend on the plan.
            F::AnyValue => fold(|a, b| a.min(b).clone()),
            F::BitAnd => fold(|a, b| bits(a, b, |a, b| a & b)),
            F::BitOr => fold(|a, b| bits(a, b, |a, b| a | b)),
            F::BitXor => fold(|a, b| bits(a, b, |a, b| a ^ b)),
            F::VarPop => spread(false, false),
            F::VarSamp => spread(true, false),
            F::StddevPop => spread(false, true),
            F::StddevSamp => spread(true, true),
            F::Custom(custom) => custom.start.as_ref().ok_or_else(|| {
                EvalError::other(format!("only the host engine can evaluate {custom:?}"))
            })?(),
        };
        Ok(if self.distinct {
            Box::new(Distinct {
                seen: FxHashSet::default(),
                bytes: 0,
                all,
            })
        } else {
            all
        })
    }
}

fn bits(a: &Value, b: &Value, combine: fn(i64, i64) -> i64) -> Value {
    a.as_int()
        .zip(b.as_int())
        .map(|(a, b)| combine(a, b))
        .into()
}

/// The one argument, unless it is NULL.
fn present(args: &[Value]) -> Option<&Value> {
    args.first().filter(|value| !value.is_null())
}

struct Distinct {
    seen: FxHashSet<Box<[Value]>>,
    bytes: usize,
    all: Box<dyn Accumulator>,
}

impl Accumulator for Distinct {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        if self.seen.insert(args.into()) {
            self.bytes += Value::footprint_of(args);
            self.all.add(args)
        } else {
            Ok(())
        }
    }

    fn heap_bytes(&self) -> usize {
        self.bytes + self.all.heap_bytes()
    }

    fn finish(&self) -> Result<Value, EvalError> {
        self.all.finish()
    }
}

struct Count(i64);

impl Accumulator for Count {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        self.0 += i64::from(!args.iter().any(Value::is_null));
        Ok(())
    }

    fn finish(&self) -> Result<Value, EvalError> {
        Ok(self.0.into())
    }

    fn state(&self) -> Option<Vec<Value>> {
        Some(vec![self.0.into()])
    }

    fn merge(&mut self, state: &[Value]) -> Result<(), EvalError> {
        let [Value::Int(count)] = state else {
            return Err(cannot_merge());
        };
        self.0 += count;
        Ok(())
    }
}

struct Fold {
    step: fn(&Value, &Value) -> Value,
    so_far: Value,
}

impl Accumulator for Fold {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        if let Some(value) = present(args) {
            let is_first = self.so_far.is_null();
            self.so_far = if is_first {
                value.clone()
            } else {
                (self.step)(&self.so_far, value)
            };
        }
        Ok(())
    }

    fn finish(&self) -> Result<Value, EvalError> {
        Ok(self.so_far.clone())
    }

    fn state(&self) -> Option<Vec<Value>> {
        Some(vec![self.so_far.clone()])
    }

    fn merge(&mut self, state: &[Value]) -> Result<(), EvalError> {
        self.add(state)
    }
}

struct Sum {
    average: bool,
    data_type: DataType,
    count: i64,
    total: Value,
}

impl Accumulator for Sum {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        let Some(value) = present(args) else {
            return Ok(());
        };
        let value = value.cast(self.data_type.base())?;
        self.total = if self.count == 0 {
            value
        } else {
            Add.apply(&self.total, &value, self.data_type)?
        };
        self.count += 1;
        Ok(())
    }

    fn finish(&self) -> Result<Value, EvalError> {
        if !self.average {
            return Ok(self.total.clone());
        }
        let is_interval = self.data_type == DataType::Interval;
        let count_type = if is_interval {
            DataType::Double
        } else {
            self.data_type.base()
        };
        Divide.apply(
            &self.total,
            &Value::Int(self.count).cast(count_type)?,
            self.data_type,
        )
    }

    fn state(&self) -> Option<Vec<Value>> {
        Some(vec![self.total.clone(), self.count.into()])
    }

    fn merge(&mut self, state: &[Value]) -> Result<(), EvalError> {
        let [_, Value::Int(count)] = state else {
            return Err(cannot_merge());
        };
        let count = self.count + count;
        self.add(&state[..1])?;
        self.count = count;
        Ok(())
    }
}

/// A variance or a standard deviation.
struct Spread {
    sample: bool,
    root: bool,
    data_type: DataType,
    count: i64,
    /// The first exact value. It is taken from all, so that large values keep their differences.
    origin: Option<Decimal>,
    /// The sum and the sum of squares, while they fit a decimal. Unlike the running doubles, they
    /// do not depend on the order of the rows.
    exact: Option<(Decimal, Decimal)>,
    mean: f64,
    squared_deviations: f64,
}

impl Spread {
    fn new(sample: bool, root: bool, data_type: DataType) -> Self {
        let exact = (data_type != DataType::Double).then_some((Decimal::ZERO, Decimal::ZERO));
        Self {
            sample,
            root,
            data_type,
            count: 0,
            origin: None,
            exact,
            mean: 0.0,
            squared_deviations: 0.0,
        }
    }

    fn shifted(&mut self, value: &Value) -> Option<Value> {
        let value = match value {
            Value::Int(value) => Decimal::from(*value),
            Value::Decimal(value) => *value,
            _ => return None,
        };
        let origin = *self.origin.get_or_insert(value);
        Some(match value.checked_sub(origin) {
            Some(difference) => difference.into(),
            None => (value.as_f64() - origin.as_f64()).into(),
        })
    }

    fn exact_with(&self, value: &Value) -> Option<(Decimal, Decimal)> {
        let (sum, squares) = self.exact?;
        let Ok(Value::Decimal(value)) = value.cast(DataType::DECIMAL) else {
            return None;
        };
        Some((
            sum.checked_add(value)?,
            squares.checked_add(value.checked_mul(value)?)?,
        ))
    }

    fn exact_result(&self, freedom: i64) -> Option<Decimal> {
        let ((sum, squares), count) = (self.exact?, Decimal::from(self.count));
        let spread = count
            .checked_mul(squares)?
            .checked_sub(sum.checked_mul(sum)?)?;
        let variance = spread
            .max(Decimal::ZERO)
            .checked_div(count.checked_mul(freedom.into())?)?;
        let result = if self.root {
            square_root(variance)?
        } else {
            variance
        };
        Some(result.round_dp(16).normalize())
    }
}

impl Accumulator for Spread {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        let Some(value) = present(args) else {
            return Ok(());
        };
        let shifted = self.shifted(value);
        let value = shifted.as_ref().unwrap_or(value);
        self.exact = self.exact_with(value);
        self.count += 1;
        let value = value.to_f64().unwrap_or(f64::NAN);
        let deviation = value - self.mean;
        self.mean += deviation / self.count as f64;
        self.squared_deviations += deviation * (value - self.mean);
        Ok(())
    }

    fn finish(&self) -> Result<Value, EvalError> {
        let freedom = self.count - i64::from(self.sample);
        if freedom <= 0 {
            return Ok(Value::Null);
        }
        if let Some(result) = self.exact_result(freedom) {
            return Ok(result.into());
        }
        let variance = self.squared_deviations / freedom as f64;
        Value::Double(if self.root { variance.sqrt() } else { variance }).cast(self.data_type)
    }

    fn state(&self) -> Option<Vec<Value>> {
        let (sum, squares) = self.exact.unzip();
        Some(vec![
            self.count.into(),
            self.mean.into(),
            self.squared_deviations.into(),
            self.origin.into(),
            sum.into(),
            squares.into(),
        ])
    }

    /// By the pairwise update of Chan, Golub and LeVeque.
    fn merge(&mut self, state: &[Value]) -> Result<(), EvalError> {
        let &[
            Value::Int(count),
            Value::Double(mean),
            Value::Double(deviations),
            ref origin,
            ref exact @ ..,
        ] = state
        else {
            return Err(cannot_merge());
        };
        // The other's values were taken from its own origin, which is so far from this one.
        let shift = self.shifted(origin).unwrap_or(Decimal::ZERO.into());
        let mean = mean + shift.to_f64().unwrap_or(f64::NAN);
        self.exact = self.exact.and_then(|(sum, squares)| {
            let (&[Value::Decimal(more_sum), Value::Decimal(more_squares)], Value::Decimal(shift)) =
                (exact, shift)
            else {
                return None;
            };
            let moved_sum = more_sum.checked_add(shift.checked_mul(count.into())?)?;
            let growth = shift.checked_mul(more_sum.checked_add(moved_sum)?)?;
            let squares = squares.checked_add(more_squares)?.checked_add(growth)?;
            Some((sum.checked_add(moved_sum)?, squares))
        });
        if self.count == 0 {
            (self.mean, self.squared_deviations) = (mean, deviations);
        } else if count > 0 {
            let (gap, share) = (mean - self.mean, count as f64 / (self.count + count) as f64);
            self.squared_deviations += deviations + gap * gap * self.count as f64 * share;
            self.mean += gap * share;
        }
        self.count += count;
        Ok(())
    }
}
