//! Aggregates that take their rows in an order, as `array_agg(a ORDER BY b)` does.

use std::cmp::Ordering;
use std::sync::Arc;

use super::direction::Direction;
use super::{
    Accumulator, AggregateCall, AggregateFunction, CustomAggregate, DataType, EvalError, Expr,
    Value,
};

/// By whether the key is descending, and then by whether NULL comes first.
const DIRECTIONS: [[&str; 2]; 2] = [["asc", "asc nulls first"], ["desc nulls last", "desc"]];
const DISTINCT: &str = "distinct, ";
/// The most orders around one function. SQL has two: the call's own, and a subquery's.
const MAX_ORDERS: usize = 8;

impl AggregateCall {
    /// The call that gives this one its rows in the order of `keys`, which it takes as further arguments.
    #[must_use]
    pub fn in_order(self, keys: Vec<(Expr, Direction)>) -> Self {
        // Only a custom aggregate can tell in which order its rows come.
        let custom = match &self.function {
            AggregateFunction::Custom(own) if !keys.is_empty() && !own.ignores_order() => own,
            _ => return self,
        };
        let (keys, directions): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let function = AggregateFunction::Custom(custom.in_order(self.distinct, &directions));
        let args = self.args.iter().cloned().chain(keys);
        Self::new(function, args, self.data_type).with_filter(self.filter)
    }
}

impl CustomAggregate {
    /// This function over rows that are sorted by further arguments, one for each direction. Its
    /// name says all that, as `ordered_array_agg[distinct, desc]` does, so that
    /// [`Functions::aggregate`](super::Functions::aggregate) finds it again.
    fn in_order(&self, distinct: bool, directions: &[Direction]) -> Self {
        let function = AggregateFunction::Custom(self.clone());
        let word =
            |key: &Direction| DIRECTIONS[usize::from(key.descending)][usize::from(key.nulls_first)];
        let words: Vec<_> = directions.iter().map(word).collect();
        let prefix = if distinct { DISTINCT } else { "" };
        let name = format!("ordered_{}[{prefix}{}]", function.name(), words.join(", "));
        let inner = AggregateCall::new(function, [], DataType::Null).with_distinct(distinct);
        let directions = Arc::<[Direction]>::from(directions);
        let start = move || Sorted {
            inner: inner.clone(),
            directions: directions.clone(),
            rows: Vec::new(),
            bytes: 0,
        };
        Self::new(&name, [], start).with_volatility(self.volatility())
    }
}

/// The function that [`CustomAggregate::in_order`] gives this name.
pub(super) fn named(
    name: &str,
    find: impl FnOnce(&str) -> Option<AggregateFunction>,
) -> Option<AggregateFunction> {
    let rest = name.strip_prefix("ordered_")?.strip_suffix(']')?;
    let (inner, words) = rest.rsplit_once('[')?;
    let direction = |word| {
        let at = DIRECTIONS
            .as_flattened()
            .iter()
            .position(|known| *known == word)?;
        Some(Direction {
            descending: at >= 2,
            nulls_first: at % 2 == 1,
        })
    };
    let keys = words.strip_prefix(DISTINCT).unwrap_or(words).split(", ");
    let directions: Vec<_> = keys.map(direction).collect::<Option<_>>()?;
    let inner = Some(inner).filter(|inner| inner.matches('[').count() < MAX_ORDERS)?;
    let AggregateFunction::Custom(inner) = find(inner)? else {
        return None;
    };
    let ordered = inner.in_order(words.starts_with(DISTINCT), &directions);
    Some(AggregateFunction::Custom(ordered))
}

struct Sorted {
    inner: AggregateCall,
    directions: Arc<[Direction]>,
    rows: Vec<Vec<Value>>,
    bytes: usize,
}

impl Accumulator for Sorted {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        self.bytes += Value::footprint_of(args);
        self.rows.push(args.to_vec());
        Ok(())
    }

    fn heap_bytes(&self) -> usize {
        self.bytes
    }

    fn finish(&self) -> Result<Value, EvalError> {
        let mut rows: Vec<_> = self
            .rows
            .iter()
            .map(|row| row.split_at(row.len().saturating_sub(self.directions.len())))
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
