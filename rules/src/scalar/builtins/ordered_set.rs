//! Aggregates of sorted values. `f(fraction) WITHIN GROUP (ORDER BY value DESC)` is
//! `f(value, TRUE, fraction)`, and only the value may differ between the rows of a group.

use super::{Computed, text_if_unknown, wrong_arguments};
use crate::scalar::ArithmeticOp::{Add, Multiply, Subtract};
use crate::scalar::DataType::{self, Boolean, Double, Interval};
use crate::scalar::{Accumulator, CustomAggregate, EvalError, Signature, Value};

/// The result for some sorted values, none of them NULL, and the fraction if there is one.
type Pick = fn(&[&Value], Option<&Value>) -> Computed;

pub(super) fn all() -> [CustomAggregate; 3] {
    let start = |pick: Pick| {
        move || Collected {
            pick,
            values: Vec::new(),
            bytes: 0,
            settings: Vec::new(),
        }
    };
    let continuous = [Double, Interval].map(|of| Signature::new([of, Boolean, Double], of));
    let several = |of: DataType| Signature::new([of, Boolean, Double.array()], of.array());
    let continuous = [continuous, [Double, Interval].map(several)].concat();
    let any = Signature::computed(|types| {
        let of = text_if_unknown(*types.first()?);
        Some(Signature::new([of, Boolean], of))
    });
    let any_and_fraction = Signature::computed(|types| {
        let of = text_if_unknown(*types.first()?);
        Some(match types.get(2)?.element() {
            Some(_) if of.element().is_none() => {
                Signature::new([of, Boolean, Double.array()], of.array())
            }
            _ => Signature::new([of, Boolean, Double], of),
        })
    });
    [
        CustomAggregate::new("percentile_cont", continuous, start(interpolated)),
        CustomAggregate::new("percentile_disc", [any_and_fraction], start(discrete)),
        CustomAggregate::new("mode", [any], start(most_frequent)),
    ]
    .map(CustomAggregate::ignoring_order)
}

struct Collected {
    pick: Pick,
    values: Vec<Value>,
    bytes: usize,
    /// The arguments after the value.
    settings: Vec<Value>,
}

impl Accumulator for Collected {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        let (value, settings) = args.split_first().ok_or_else(wrong_arguments)?;
        if self.settings.is_empty() {
            self.settings = settings.to_vec();
        }
        if !value.is_null() {
            self.bytes += value.footprint();
            self.values.push(value.clone());
        }
        Ok(())
    }

    fn heap_bytes(&self) -> usize {
        self.bytes
    }

    fn finish(&self) -> Computed {
        let fraction = self.settings.get(1);
        if self.values.is_empty() || fraction.is_some_and(Value::is_null) {
            return Ok(Value::Null);
        }
        let mut sorted: Vec<_> = self.values.iter().collect();
        sorted.sort();
        if self.settings.first() == Some(&Value::Boolean(true)) {
            sorted.reverse();
        }
        let Some(fractions) = fraction.and_then(Value::as_array) else {
            return (self.pick)(&sorted, fraction);
        };
        let each = fractions.iter().map(|fraction| match fraction {
            Value::Null => Ok(Value::Null),
            _ => (self.pick)(&sorted, Some(fraction)),
        });
        Ok(Value::array(each.collect::<Result<Vec<_>, _>>()?))
    }
}

fn checked(fraction: Option<&Value>) -> Result<f64, EvalError> {
    match fraction {
        Some(Value::Double(fraction)) if (0.0..=1.0).contains(fraction) => Ok(*fraction),
        Some(other) => Err(EvalError::other(format!(
            "the percentile {other} is not between 0 and 1"
        ))),
        None => Err(wrong_arguments()),
    }
}

fn discrete(sorted: &[&Value], fraction: Option<&Value>) -> Computed {
    let count = (checked(fraction)? * sorted.len() as f64).ceil() as usize;
    Ok(sorted[count.saturating_sub(1)].clone())
}

fn interpolated(sorted: &[&Value], fraction: Option<&Value>) -> Computed {
    let place = checked(fraction)? * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[place as usize], sorted[place.ceil() as usize]);
    match (low, high) {
        _ if place.fract() == 0.0 => Ok(low.clone()),
        (Value::Double(low), Value::Double(high)) => {
            Ok((low + place.fract() * (high - low)).into())
        }
        _ => {
            let gap = Subtract.apply(high, low, Interval)?;
            let step = Multiply.apply(&gap, &place.fract().into(), Interval)?;
            Add.apply(low, &step, Interval)
        }
    }
}

/// Of several that are as frequent, the first.
fn most_frequent(sorted: &[&Value], _: Option<&Value>) -> Computed {
    let runs = sorted.chunk_by(|a, b| a == b);
    let longest = runs.rev().max_by_key(|run| run.len());
    Ok(longest.map(|run| run[0].clone()).into())
}
