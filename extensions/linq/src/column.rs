//! Typed expressions.

use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Rem, Sub};

use rules::algebra::Direction;
use rules::scalar::{ArithmeticOp, CompareOp, Expr, Functions, IsTest, TypeError, check};

use crate::{Number, Scalar};

pub(crate) type Checked = Result<Expr, TypeError>;

/// A value of the type `T` for each row. A comparison with `None` is false.
pub struct Col<T> {
    pub(crate) expr: Checked,
    of: PhantomData<fn() -> T>,
}

impl<T> Clone for Col<T> {
    fn clone(&self) -> Self {
        Self::new(self.expr.clone())
    }
}

/// The same value for each row.
pub fn lit<T: Scalar>(value: T) -> Col<T> {
    Col::new(Ok(Expr::typed_literal(value.to_value(), T::TYPE)))
}

/// What a column of `B` or of `Option<B>` can be compared with: another such column, or a `B`.
#[diagnostic::on_unimplemented(message = "a column of `{B}` cannot be compared with `{Self}`")]
pub trait Operand<B> {
    #[doc(hidden)]
    fn into_expr(self) -> Result<Expr, TypeError>;
}

impl<B: Scalar<Base = B>> Operand<B> for B {
    fn into_expr(self) -> Checked {
        lit(self).expr
    }
}

impl Operand<String> for &str {
    fn into_expr(self) -> Checked {
        lit(self.to_owned()).expr
    }
}

impl<T: Scalar> Operand<T::Base> for Col<T> {
    fn into_expr(self) -> Checked {
        self.expr
    }
}

impl<T: Scalar> Operand<T::Base> for &Col<T> {
    fn into_expr(self) -> Checked {
        self.expr.clone()
    }
}

impl<T> Col<T> {
    pub(crate) fn new(expr: Checked) -> Self {
        Self {
            expr,
            of: PhantomData,
        }
    }

    fn map<U>(&self, make: impl FnOnce(Expr) -> Checked) -> Col<U> {
        Col::new(self.expr.clone().and_then(make))
    }

    /// A `bool` has no third value.
    fn test(&self, make: impl FnOnce(Expr) -> Checked) -> Col<bool> {
        self.map(|own| check::is(make(own)?, IsTest::True))
    }
}

macro_rules! comparisons {
    ($($name:ident $op:ident $symbol:literal),*) => {$(
        #[doc = concat!("`self ", $symbol, " other`.")]
        pub fn $name(&self, other: impl Operand<T::Base>) -> Col<bool> {
            self.test(|own| check::compare(CompareOp::$op, own, other.into_expr()?))
        }
    )*};
}

impl<T: Scalar> Col<T> {
    comparisons!(eq Eq "==", ne NotEq "!=", lt Lt "<", le LtEq "<=", gt Gt ">", ge GtEq ">=");

    /// Whether it equals any of `items`.
    pub fn is_in(&self, items: impl IntoIterator<Item: Operand<T::Base>>) -> Col<bool> {
        let items: Result<Vec<_>, _> = items.into_iter().map(Operand::into_expr).collect();
        self.test(|own| match items? {
            items if items.is_empty() => Ok(Expr::boolean(false)),
            items => check::in_list(own, items),
        })
    }

    /// The least first, and `None` before all others.
    pub fn asc(&self) -> SortKey {
        self.sort_key(false)
    }

    /// The greatest first, and `None` after all others.
    pub fn desc(&self) -> SortKey {
        self.sort_key(true)
    }

    fn sort_key(&self, descending: bool) -> SortKey {
        // Without NULLs, SQL's own directions are those that an index has.
        let nulls_first = descending != T::IS_NULLABLE;
        SortKey(
            self.expr.clone(),
            Direction {
                descending,
                nulls_first,
            },
        )
    }
}

impl<T: Scalar<Base = T>> Col<Option<T>> {
    /// Whether it is `None`.
    pub fn is_none(&self) -> Col<bool> {
        self.map(|own| check::is(own, IsTest::Null))
    }

    /// Whether it is not `None`.
    pub fn is_some(&self) -> Col<bool> {
        self.map(|own| check::is(own, IsTest::NotNull))
    }

    /// Its value, or else `default`.
    pub fn unwrap_or(&self, default: impl Into<T>) -> Col<T> {
        self.map(|own| check::coalesce(vec![own, lit(default.into()).expr?]))
    }
}

impl<T: Scalar<Base = String>> Col<T> {
    /// Whether it matches a pattern of SQL's `LIKE`.
    pub fn like(&self, pattern: &str) -> Col<bool> {
        self.test(|own| check::like(own, pattern.into_expr()?, false, Some('\\')))
    }

    /// It, in lower case.
    pub fn to_lowercase(&self) -> Self {
        self.map(|own| Functions::builtin().call("lower", vec![own]))
    }
}

impl<T: Number> Col<T> {
    /// The number as another type. It is rounded, and fails if it is out of range.
    pub fn cast<U: Number>(&self) -> Col<U> {
        self.map(|own| check::cast(own, U::TYPE))
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<T: Number> $trait for Col<T> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.map(|own| check::arithmetic(ArithmeticOp::$op, own, other.expr?))
            }
        }

        impl<T: Number> $trait<T> for Col<T> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.$method(lit(other))
            }
        }
    )*};
}

arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder);

impl BitAnd for Col<bool> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.map(|own| check::and(vec![own, other.expr?]))
    }
}

impl BitOr for Col<bool> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.map(|own| check::or(vec![own, other.expr?]))
    }
}

impl Not for Col<bool> {
    type Output = Self;

    fn not(self) -> Self {
        self.map(check::not)
    }
}

/// The columns `C` of the right row of a [left join](crate::Query::left_join), which may be missing.
#[derive(Clone)]
pub struct Optional<C> {
    pub(crate) columns: C,
    pub(crate) marker: Col<Option<bool>>,
}

impl<C: Clone> Optional<C> {
    /// Whether there is such a row.
    pub fn is_some(&self) -> Col<bool> {
        self.marker.is_some()
    }

    /// What `value` makes of the row, or `None` if it is missing.
    pub fn map<T: Scalar>(&self, value: impl FnOnce(C) -> Col<T>) -> Col<Option<T::Base>> {
        let value = value(self.columns.clone());
        value.map(|own| check::case(vec![(self.is_some().expr?, own)], None))
    }
}

/// A column and a direction, from [`Col::asc`] or [`Col::desc`].
pub struct SortKey(Checked, Direction);

/// One [`SortKey`], or an array of them.
pub trait SortKeys {
    #[doc(hidden)]
    fn into_keys(self) -> Result<Vec<(Expr, Direction)>, TypeError>;
}

impl SortKeys for SortKey {
    fn into_keys(self) -> Result<Vec<(Expr, Direction)>, TypeError> {
        [self].into_keys()
    }
}

impl<const N: usize> SortKeys for [SortKey; N] {
    fn into_keys(self) -> Result<Vec<(Expr, Direction)>, TypeError> {
        self.into_iter().map(|key| Ok((key.0?, key.1))).collect()
    }
}
