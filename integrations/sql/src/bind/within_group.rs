//! `f(direct arguments) WITHIN GROUP (ORDER BY keys)`.
//!
//! A direct argument is the same for all rows of a group, so it is evaluated on each. The rank that
//! a row would have among the others is then a count, and needs no sort.

use rules::algebra::Direction;
use rules::scalar::{
    AggregateCall, AggregateFunction, ArithmeticOp, CompareOp, DataType, Expr, Functions, IsTest,
    WindowFunction, check,
};

use super::Binder;
use super::call::Call;
use super::whole_row::count_rows;
use crate::error::{Error, Result, refuse};

/// The number of direct arguments, if the function is an aggregate of sorted values.
pub(super) fn direct_arguments(function: &AggregateFunction) -> Option<usize> {
    let count = match function.name() {
        "mode" => 0,
        "percentile_cont" | "percentile_disc" => 1,
        _ => return None,
    };
    // A catalog may have its own function of that name.
    (Functions::builtin().aggregate(function.name())? == *function).then_some(count)
}

struct Arguments {
    direct: Vec<Expr>,
    keys: Vec<(Expr, Direction)>,
    filter: Option<Expr>,
}

impl<'a> Binder<'a> {
    pub(super) fn within_group(
        &mut self,
        function: WindowFunction,
        call: &Call<'a>,
    ) -> Result<Expr> {
        use WindowFunction as F;
        let name = &call.name;
        if call.is_distinct || call.is_star || !call.order.is_empty() || call.over.is_some() {
            return Err(Error::new(
                "WITHIN GROUP cannot go with DISTINCT, *, OVER or another ORDER BY",
            ));
        }
        let counts = (call.args.len(), call.within_group.len());
        match function {
            F::Aggregate(function) if let Some(count) = direct_arguments(&function) => {
                if counts != (count, 1) {
                    let fraction = if count == 0 {
                        "no argument"
                    } else {
                        "a fraction"
                    };
                    return Err(Error::new(format!(
                        "{name} takes {fraction}, and one key to order by"
                    )));
                }
                let [result] = self.ordered_set(
                    call,
                    |Arguments {
                         direct,
                         keys,
                         filter,
                     }| {
                        let key = |(key, direction): (_, Direction)| {
                            [key, Expr::boolean(direction.descending)]
                        };
                        let args = keys.into_iter().flat_map(key).chain(direct).collect();
                        Ok([check::aggregate(function, args)?.with_filter(filter)])
                    },
                )?;
                Ok(result)
            }
            F::Rank | F::DenseRank | F::PercentRank | F::CumeDist if counts.0 == counts.1 => {
                self.hypothetical(&function, call)
            }
            F::Rank | F::DenseRank | F::PercentRank | F::CumeDist => Err(Error::new(format!(
                "{name} needs one argument for each key of WITHIN GROUP"
            ))),
            _ => Err(Error::new(format!("{name} cannot have WITHIN GROUP"))),
        }
    }

    fn hypothetical(&mut self, function: &WindowFunction, call: &Call<'a>) -> Result<Expr> {
        let [ahead, all] = self.ordered_set(
            call,
            |Arguments {
                 direct,
                 keys,
                 filter,
             }| {
                let is_ahead = comes_before(&keys, &direct, *function == WindowFunction::CumeDist)?;
                let passes = filter.iter().map(|filter| filter.clone().is(IsTest::True));
                let is_counted = check::and(passes.chain([is_ahead]).collect())?;
                let ahead = match function {
                    WindowFunction::DenseRank => {
                        count_rows(keys.into_iter().map(|(key, _)| key).collect())?
                            .with_distinct(true)
                    }
                    _ => AggregateCall::count_rows(),
                };
                Ok([
                    ahead.with_filter(Some(is_counted)),
                    AggregateCall::count_rows().with_filter(filter),
                ])
            },
        )?;
        let plus_one = |count| check::arithmetic(ArithmeticOp::Add, count, Expr::literal(1));
        let ratio = |part, whole| {
            check::arithmetic(
                ArithmeticOp::Divide,
                check::cast(part, DataType::Double)?,
                whole,
            )
        };
        Ok(match function {
            WindowFunction::PercentRank => ratio(
                ahead,
                super::call::builtin("greatest", vec![all, Expr::literal(1)])?,
            )?,
            WindowFunction::CumeDist => ratio(plus_one(ahead)?, plus_one(all)?)?,
            _ => plus_one(ahead)?,
        })
    }

    /// The columns of the aggregates that `make` gives. It may use an argument several times.
    fn ordered_set<const N: usize>(
        &mut self,
        call: &Call<'a>,
        make: impl FnOnce(Arguments) -> Result<[AggregateCall; N]>,
    ) -> Result<[Expr; N]> {
        let mut per_group = Vec::new();
        let results = self.aggregate_calls(|binder| {
            let volatile_calls = binder.totals.volatile_calls;
            let direct = binder.exprs(call.args.iter().copied())?;
            let what = "a volatile argument before WITHIN GROUP";
            refuse([(binder.totals.volatile_calls > volatile_calls, what)])?;
            let (cx, columns) = (binder.cx, binder.columns);
            for step in &binder.level().steps {
                per_group.extend(step.reads(cx).iter().map(|id| columns.expr(id)));
            }
            per_group.extend(
                direct
                    .iter()
                    .filter(|arg| !arg.columns().is_empty())
                    .cloned(),
            );
            let keys = binder.sort_keys(call.within_group)?.into_iter();
            let keys = keys.map(|(key, direction)| Ok((binder.shared(key)?, direction)));
            let keys = keys.collect::<Result<_>>()?;
            let filter = binder.call_filter(call)?;
            let filter = filter.map(|filter| binder.shared(filter)).transpose()?;
            make(Arguments {
                direct,
                keys,
                filter,
            })
        })?;
        self.level()
            .grouping
            .require_per_group(&results[0], per_group)?;
        Ok(results)
    }
}

/// Whether a row with these keys sorts before one with `values`.
fn comes_before(keys: &[(Expr, Direction)], values: &[Expr], or_ties: bool) -> Result<Expr> {
    let mut later_keys_decide = Expr::boolean(or_ties);
    for ((key, direction), value) in keys.iter().zip(values).rev() {
        let (key, value) = check::comparable(key.clone(), value.clone())?;
        let op = if direction.descending {
            CompareOp::Gt
        } else {
            CompareOp::Lt
        };
        let (null, other) = if direction.nulls_first {
            (&key, &value)
        } else {
            (&value, &key)
        };
        let by_null = vec![
            null.clone().is(IsTest::Null),
            other.clone().is(IsTest::NotNull),
        ];
        let tie = check::not_distinct_from(key.clone(), value.clone())?;
        later_keys_decide = check::or(vec![
            check::compare(op, key, value)?,
            check::and(by_null)?,
            check::and(vec![tie, later_keys_decide])?,
        ])?;
    }
    Ok(later_keys_decide)
}
