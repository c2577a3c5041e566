//! The typed builder.

use std::marker::PhantomData;
use std::rc::Rc;

use rules::algebra::JoinKind;
use rules::scalar::Expr;

use crate::record::Exprs;
use crate::run::Building;
use crate::{Aggregates, Col, Columns, Error, Optional, SortKeys, lit};

/// It pushes one plan, whose fields are the query's columns.
type Build<'a> = Rc<dyn Fn(&Building<'_, 'a>) -> Result<(), Error> + 'a>;

/// A query whose rows have the columns `C`. It borrows its slices and catalogs for `'a`.
///
/// Its closures do not see rows. They are called when the query is run, to describe its plan.
#[must_use = "a query does nothing until it is run"]
pub struct Query<'a, C> {
    pub(crate) build: Build<'a>,
    columns: PhantomData<fn() -> C>,
}

impl<C> Clone for Query<'_, C> {
    fn clone(&self) -> Self {
        Self {
            build: self.build.clone(),
            columns: PhantomData,
        }
    }
}

impl<'a, C: Columns> Query<'a, C> {
    pub(crate) fn new(build: impl Fn(&Building<'_, 'a>) -> Result<(), Error> + 'a) -> Self {
        Self {
            build: Rc::new(build),
            columns: PhantomData,
        }
    }

    /// Pushes the plan, and gives its columns.
    fn push(&self, to: &Building<'_, 'a>) -> Result<C, Error> {
        to.cx.descend(|| (self.build)(to))?;
        Ok(Exprs::into_columns(to.plans.fields()?))
    }

    fn then<D: Columns>(
        self,
        step: impl Fn(&Building<'_, 'a>, C) -> Result<(), Error> + 'a,
    ) -> Query<'a, D> {
        Query::new(move |to| step(to, self.push(to)?))
    }

    /// Keeps the rows for which `condition` holds.
    pub fn filter(self, condition: impl Fn(C) -> Col<bool> + 'a) -> Self {
        self.then(move |to, row| done(to.plans.filter(condition(row).expr?)))
    }

    /// Gives other columns for each row.
    pub fn select<D: Columns>(self, columns: impl Fn(C) -> D + 'a) -> Query<'a, D> {
        self.then(move |to, row| done(to.plans.project(Exprs::of(columns(row))?)))
    }

    /// Pairs each row with those of `other` for which `on` holds.
    pub fn join<D: Columns>(
        self,
        other: Query<'a, D>,
        on: impl Fn(C, D) -> Col<bool> + 'a,
    ) -> Query<'a, (C, D)> {
        self.joined(JoinKind::Inner, other, on)
    }

    /// Keeps the rows that have a partner in `other`.
    pub fn semi_join<D: Columns>(
        self,
        other: Query<'a, D>,
        on: impl Fn(C, D) -> Col<bool> + 'a,
    ) -> Self {
        self.joined(JoinKind::Semi, other, on)
    }

    /// Keeps the rows that have no partner in `other`.
    pub fn anti_join<D: Columns>(
        self,
        other: Query<'a, D>,
        on: impl Fn(C, D) -> Col<bool> + 'a,
    ) -> Self {
        self.joined(JoinKind::Anti, other, on)
    }

    fn joined<D: Columns, R: Columns>(
        self,
        kind: JoinKind,
        other: Query<'a, D>,
        on: impl Fn(C, D) -> Col<bool> + 'a,
    ) -> Query<'a, R> {
        self.then(move |to, left| done(to.plans.join(kind, on(left, other.push(to)?).expr?)))
    }

    /// Like [`join`](Self::join), but also keeps each row without a partner. `columns` says what
    /// to give for either.
    pub fn left_join<D: Columns, R: Columns>(
        self,
        other: Query<'a, D>,
        on: impl Fn(C, D) -> Col<bool> + 'a,
        columns: impl Fn(C, Optional<D>) -> R + 'a,
    ) -> Query<'a, R> {
        let marked = other.select(|row| (row, lit(Some(true))));
        let pairs: Query<'a, (C, (D, Col<_>))> =
            self.joined(JoinKind::Left, marked, move |left, right| on(left, right.0));
        pairs.select(move |(left, (right, marker))| {
            let right = Optional {
                columns: right,
                marker,
            };
            columns(left, right)
        })
    }

    /// Gives the `keys` and the `aggregates` of each group of rows that agree on those keys.
    pub fn group_by<K: Columns, A: Aggregates>(
        self,
        keys: impl Fn(C) -> K + 'a,
        aggregates: impl Fn(C) -> A + 'a,
    ) -> Query<'a, (K, A::Columns)> {
        self.then(move |to, row| {
            let (keys, mut calls) = (Exprs::of(keys(row.clone()))?, Vec::new());
            aggregates(row).put(&mut calls);
            let named = calls.iter().map(|own| Ok(("aggregate", own.call.clone()?)));
            let named = named.collect::<Result<Vec<_>, Error>>()?;
            let mut fields: Vec<Expr> = to.plans.aggregate(keys, named)?.fields()?;
            for (result, call) in fields.iter_mut().rev().zip(calls.iter().rev()) {
                *result = (call.finish)(result.clone())?;
            }
            done(to.plans.project(fields))
        })
    }

    /// Gives one row: the `aggregates` of all.
    pub fn aggregate<A: Aggregates>(
        self,
        aggregates: impl Fn(C) -> A + 'a,
    ) -> Query<'a, A::Columns> {
        self.group_by(|_| (), aggregates)
            .select(|((), results)| results)
    }

    /// Drops repeated rows.
    pub fn distinct(self) -> Self {
        self.then(|to, _| done(to.plans.distinct()))
    }

    /// The rows of both queries.
    pub fn chain(self, other: Self) -> Self {
        self.then(move |to, _| other.push(to).and_then(|_| done(to.plans.union(true, 2))))
    }

    /// Orders the rows. That lasts through `filter`, `select`, `skip` and `take`.
    pub fn order_by<K: SortKeys>(self, keys: impl Fn(C) -> K + 'a) -> Self {
        self.then(move |to, row| done(to.plans.sort(keys(row).into_keys()?)))
    }

    /// Drops the first `count` rows.
    pub fn skip(self, count: u64) -> Self {
        self.then(move |to, _| done(to.plans.limit(count, None)))
    }

    /// Keeps the first `count` rows.
    pub fn take(self, count: u64) -> Self {
        self.then(move |to, _| done(to.plans.limit(0, Some(count))))
    }
}

fn done<T>(built: Result<T, rules::BuildError>) -> Result<(), Error> {
    Ok(built.map(drop)?)
}
