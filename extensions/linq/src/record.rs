//! The shapes of rows: single columns, tuples and structs.

use std::collections::VecDeque;

use rules::scalar::{DataType, Expr, TypeError, Value};

use crate::{Col, Error, Scalar};

/// A struct whose values are the rows of a table. Derive it.
pub trait Record: Sized {
    /// The struct that has a [`Col`] for each field.
    type Columns: Columns<Row = Self>;
    #[doc(hidden)]
    const NAME: &'static str;
    #[doc(hidden)]
    const FIELDS: &'static [Field];

    #[doc(hidden)]
    fn value(&self, field: usize) -> Value;
}

/// What a query's closures see of a row: a [`Col`], the columns of a [`Record`], or a tuple of these.
pub trait Columns: Clone + 'static {
    /// What the query gives for each row.
    type Row;

    #[doc(hidden)]
    fn take(exprs: &mut Exprs) -> Self;
    #[doc(hidden)]
    fn put(self, exprs: &mut Exprs);
    #[doc(hidden)]
    fn read(values: &mut Values<'_>) -> Result<Self::Row, Error>;
}

/// The column for a field.
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) data_type: DataType,
    pub(crate) is_nullable: bool,
}

impl Field {
    /// That of a field of the type `T`.
    pub const fn of<T: Scalar>(name: &'static str) -> Self {
        Self {
            name,
            data_type: T::TYPE,
            is_nullable: T::IS_NULLABLE,
        }
    }
}

/// The expressions of some columns, in the order of their fields.
#[derive(Default)]
pub struct Exprs(VecDeque<Result<Expr, TypeError>>);

impl Exprs {
    pub(crate) fn into_columns<C: Columns>(exprs: Vec<Expr>) -> C {
        C::take(&mut Self(exprs.into_iter().map(Ok).collect()))
    }

    pub(crate) fn of(columns: impl Columns) -> Result<Vec<Expr>, TypeError> {
        let mut exprs = Self::default();
        columns.put(&mut exprs);
        exprs.0.into_iter().collect()
    }
}

/// The rest of a row of the result.
pub struct Values<'a>(pub(crate) std::slice::Iter<'a, Value>);

impl Values<'_> {
    /// The next value, which is for the column `name`.
    pub fn read<T: Scalar>(&mut self, name: &str) -> Result<T, Error> {
        let value = self.0.next().unwrap_or(&Value::Null);
        T::from_value(value).ok_or_else(|| {
            let wanted = std::any::type_name::<T>();
            let help = if value.is_null() {
                "; make its field an Option"
            } else {
                ""
            };
            Error::Mismatch(format!("{name} is {value}, which is no {wanted}{help}"))
        })
    }
}

impl<T: Scalar> Columns for Col<T> {
    type Row = T;

    fn take(exprs: &mut Exprs) -> Self {
        Self::new(
            exprs
                .0
                .pop_front()
                .unwrap_or_else(|| Ok(Expr::null(T::TYPE))),
        )
    }

    fn put(self, exprs: &mut Exprs) {
        exprs.0.push_back(self.expr);
    }

    fn read(values: &mut Values<'_>) -> Result<T, Error> {
        values.read("a selected value")
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($part: Columns),*> Columns for ($($part,)*) {
            type Row = ($($part::Row,)*);

            fn take(exprs: &mut Exprs) -> Self {
                ($($part::take(exprs),)*)
            }

            fn put(self, exprs: &mut Exprs) {
                $(self.$at.put(exprs);)*
            }

            fn read(values: &mut Values<'_>) -> Result<Self::Row, Error> {
                Ok(($($part::read(values)?,)*))
            }
        }
    )*};
}

tuples! {
    ()
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
