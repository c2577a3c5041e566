//! Typed aggregates.

use std::marker::PhantomData;

use rules::scalar::{AggregateCall, AggregateFunction, DataType, Expr, TypeError, check};

use crate::column::Checked;
use crate::{Col, Columns, Number, Scalar, lit};

/// A value of the type `T` for each group.
pub struct Agg<T>(Call, PhantomData<fn() -> T>);

/// A call, and how its result becomes a value of its Rust type.
pub struct Call {
    pub(crate) call: Result<AggregateCall, TypeError>,
    pub(crate) finish: fn(Expr) -> Checked,
}

impl<T: Scalar> Agg<T> {
    fn of(function: AggregateFunction, arg: Checked) -> Self {
        let call = arg.and_then(|arg| check::aggregate(function, vec![arg]));
        let finish = |result| check::cast(result, T::TYPE);
        Self(Call { call, finish }, PhantomData)
    }
}

/// The number of rows.
pub fn count() -> Agg<i64> {
    let call = Ok(AggregateCall::count_rows());
    Agg(Call { call, finish: Ok }, PhantomData)
}

impl<T: Scalar> Col<T> {
    /// The number of different values, besides `None`.
    pub fn count_distinct(&self) -> Agg<i64> {
        let mut count = Agg::of(AggregateFunction::Count, self.expr.clone());
        count.0.call = count.0.call.map(|call| call.with_distinct(true));
        count
    }

    /// The least value, if there is any.
    pub fn min(&self) -> Agg<Option<T::Base>> {
        Agg::of(AggregateFunction::Min, self.expr.clone())
    }

    /// The greatest value, if there is any.
    pub fn max(&self) -> Agg<Option<T::Base>> {
        Agg::of(AggregateFunction::Max, self.expr.clone())
    }
}

impl<T: Scalar<Base: Number>> Col<T> {
    /// The sum, which is zero of no values.
    pub fn sum(&self) -> Agg<<T::Base as Number>::Sum> {
        fn or_zero<S: Number>(sum: Expr) -> Checked {
            check::coalesce(vec![check::cast(sum, S::TYPE)?, lit(S::default()).expr?])
        }
        let mut sum = Agg::of(AggregateFunction::Sum, self.expr.clone());
        sum.0.finish = or_zero::<<T::Base as Number>::Sum>;
        sum
    }

    /// The mean, if there is any value.
    pub fn avg(&self) -> Agg<Option<f64>> {
        let arg = self
            .expr
            .clone()
            .and_then(|own| check::cast(own, DataType::Double));
        Agg::of(AggregateFunction::Avg, arg)
    }
}

/// One [`Agg`], or a tuple of them.
pub trait Aggregates {
    /// The columns of their results.
    type Columns: Columns;

    #[doc(hidden)]
    fn put(self, calls: &mut Vec<Call>);
}

impl<T: Scalar> Aggregates for Agg<T> {
    type Columns = Col<T>;

    fn put(self, calls: &mut Vec<Call>) {
        calls.push(self.0);
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: Aggregates),*> Aggregates for ($($part,)*) {
            type Columns = ($($part::Columns,)*);

            fn put(self, calls: &mut Vec<Call>) {
                $(self.$at.put(calls);)*
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
