//! Statistics of pairs `(y, x)`: covariance, correlation and the line of least squares.

use crate::scalar::DataType::{BigInt, Double};
use crate::scalar::aggregate::cannot_merge;
use crate::scalar::{Accumulator, CustomAggregate, EvalError, Signature, Value};

type Statistic = fn(&Pairs) -> Option<f64>;

const STATISTICS: [(&str, Statistic); 11] = [
    ("regr_avgx", |p| Some(p.x.sum / p.count)),
    ("regr_avgy", |p| Some(p.y.sum / p.count)),
    ("regr_sxx", |p| Some(p.x.squares)),
    ("regr_syy", |p| Some(p.y.squares)),
    ("regr_sxy", |p| Some(p.products)),
    ("covar_pop", |p| Some(p.products / p.count)),
    ("covar_samp", |p| Some(p.products / nonzero(p.count - 1.0)?)),
    ("corr", |p| {
        Some(p.products / (nonzero(p.x.squares)?.sqrt() * nonzero(p.y.squares)?.sqrt()))
    }),
    ("regr_slope", Pairs::slope),
    ("regr_intercept", |p| {
        Some((p.y.sum - p.x.sum * p.slope()?) / p.count)
    }),
    ("regr_r2", |p| {
        let slope = p.slope()?;
        Some(nonzero(p.y.squares).map_or(1.0, |squares| slope * p.products / squares))
    }),
];

pub(super) fn all() -> impl Iterator<Item = CustomAggregate> {
    let statistics = STATISTICS.map(|(name, statistic)| (name, Some(statistic), Double));
    let all = statistics.into_iter().chain([("regr_count", None, BigInt)]);
    all.map(|(name, statistic, result)| {
        let start = move || Regression {
            pairs: Pairs::default(),
            statistic,
        };
        CustomAggregate::new(name, [Signature::new([Double; 2], result)], start).ignoring_order()
    })
}

fn nonzero(value: f64) -> Option<f64> {
    (value != 0.0).then_some(value)
}

#[derive(Clone, Copy, Default)]
struct Variable {
    sum: f64,
    /// Unlike `sum / count`, it is exact for a constant, whose `squares` must be zero.
    mean: f64,
    /// The sum of the squared deviations from the mean.
    squares: f64,
}

impl Variable {
    fn of(value: f64) -> Self {
        Self {
            sum: value,
            mean: value,
            squares: if value.is_finite() { 0.0 } else { f64::NAN },
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Pairs {
    count: f64,
    x: Variable,
    y: Variable,
    /// The sum of the products of the two deviations.
    products: f64,
}

impl Pairs {
    fn slope(&self) -> Option<f64> {
        Some(self.products / nonzero(self.x.squares)?)
    }

    /// By the pairwise update of Chan, Golub and LeVeque.
    fn and(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let count = self.count + other.count;
        let share = other.count / count;
        let weight = self.count * share;
        let both = |a: Variable, b: Variable| Variable {
            sum: a.sum + b.sum,
            mean: a.mean + (b.mean - a.mean) * share,
            squares: a.squares + b.squares + (b.mean - a.mean).powi(2) * weight,
        };
        let gaps = (other.x.mean - self.x.mean) * (other.y.mean - self.y.mean);
        Self {
            count,
            x: both(self.x, other.x),
            y: both(self.y, other.y),
            products: self.products + other.products + gaps * weight,
        }
    }
}

struct Regression {
    pairs: Pairs,
    /// Without one, the result is the count.
    statistic: Option<Statistic>,
}

impl Accumulator for Regression {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        if let [Value::Double(y), Value::Double(x)] = *args {
            let (x, y) = (Variable::of(x), Variable::of(y));
            self.pairs = self.pairs.and(Pairs {
                count: 1.0,
                x,
                y,
                products: x.squares * y.squares,
            });
        }
        Ok(())
    }

    fn finish(&self) -> Result<Value, EvalError> {
        Ok(match self.statistic {
            None => Value::Int(self.pairs.count as i64),
            Some(_) if self.pairs.count == 0.0 => Value::Null,
            Some(statistic) => statistic(&self.pairs).into(),
        })
    }

    fn state(&self) -> Option<Vec<Value>> {
        let Pairs {
            count,
            x,
            y,
            products,
        } = self.pairs;
        let variables = [x, y].map(|each| [each.sum, each.mean, each.squares]);
        let numbers = [count, products].into_iter().chain(variables.concat());
        Some(numbers.map(Value::Double).collect())
    }

    fn merge(&mut self, state: &[Value]) -> Result<(), EvalError> {
        let numbers: Vec<_> = state.iter().filter_map(Value::to_f64).collect();
        let [count, products, ref variables @ ..] = numbers[..] else {
            return Err(cannot_merge());
        };
        let (&[x, y], []) = variables.as_chunks() else {
            return Err(cannot_merge());
        };
        let [x, y] = [x, y].map(|[sum, mean, squares]| Variable { sum, mean, squares });
        self.pairs = self.pairs.and(Pairs {
            count,
            x,
            y,
            products,
        });
        Ok(())
    }
}
