//! `WITH` queries that read themselves, and where they may do so.
//!
//! Under `RECURSIVE`, a query whose top is a `UNION` is bound seed first. Only when its last branch,
//! the step, has been bound is it known whether that reads the query itself.

use std::ops::Range;
use std::sync::Arc;

use rules::ColumnId;
use rules::algebra::{RecursiveUnion, SortOrder, WorkingTable};
use rules::scalar::{DataType, Expr, check};
use sqlparser::ast::{self, SetExpr, SetOperator};

use super::set_operation::{common_types, start_of};
use super::with::volatile_cte_error;
use super::{Binder, Bound, Clause};
use crate::error::{Error, Result};
use crate::name::Name;

/// A `WITH` query under `RECURSIVE`, while it is being bound.
pub(super) struct Recursion<'a> {
    /// Its top `UNION`, if it has one.
    union: Option<&'a SetExpr>,
    /// A clause after that `UNION`, which it cannot have if it reads itself.
    trailing_clause: Option<&'static str>,
    /// Known once the seed is bound.
    working: Option<Working>,
    reference: Option<Reference>,
}

struct Working {
    round: ColumnId,
    columns: Vec<(ColumnId, Arc<str>)>,
    /// How many `WITH` queries were defined before the step.
    outer_ctes: usize,
}

struct Reference {
    name: Name,
    /// The [time](Binder::now) at which it was bound. What surrounds the use of another `WITH` query
    /// does not restrict what that reads, so there it is `None` afterwards.
    time: Option<usize>,
}

impl<'a> Recursion<'a> {
    pub fn new(mut query: &'a ast::Query) -> Self {
        let mut trailing_clause = None;
        loop {
            let is_limited = query.limit_clause.is_some() || query.fetch.is_some();
            trailing_clause = trailing_clause
                .or(query.order_by.as_ref().map(|_| "ORDER BY"))
                .or(is_limited.then_some("LIMIT or OFFSET"));
            match &*query.body {
                SetExpr::Query(inner) => query = inner,
                _ => break,
            }
        }
        let is_union = |body: &&SetExpr| matches!(body, SetExpr::SetOperation { op, .. } if *op == SetOperator::Union);
        Self {
            union: Some(&*query.body).filter(is_union),
            trailing_clause,
            working: None,
            reference: None,
        }
    }
}

fn misplaced(name: &Name, place: &str) -> Error {
    name.error(format!(
        "the recursive query {name} cannot read itself {place}"
    ))
}

impl<'a> Binder<'a> {
    /// A number that grows with each item of `FROM` that is bound.
    pub(super) fn now(&self) -> usize {
        self.totals.work
    }

    /// The references of open recursions that were bound after one time and up to another.
    fn references(&mut self, times: Range<usize>) -> impl Iterator<Item = &mut Reference> {
        let open = self.ctes.iter_mut().flat_map(|cte| &mut cte.recursion);
        let is_within = move |time| times.start < time && time <= times.end;
        open.flat_map(|recursion| &mut recursion.reference)
            .filter(move |reference| reference.time.is_some_and(&is_within))
    }

    /// Fails if what was bound between these times reads a recursive query that it is a part of.
    pub(super) fn bar_recursion(&mut self, times: Range<usize>, place: &str) -> Result<()> {
        let found = self.references(times).next();
        found.map_or(Ok(()), |found| Err(misplaced(&found.name, place)))
    }

    /// Lets the references that were bound since `start` stand anywhere.
    pub(super) fn excuse_recursion(&mut self, start: usize) {
        self.references(start..usize::MAX)
            .for_each(|reference| reference.time = None);
    }

    /// The working table of the open `WITH` query at `index`.
    pub(super) fn self_reference(&mut self, index: usize, name: &Name) -> Result<Bound> {
        let (cte, now) = (&self.ctes[index], self.now());
        let recursion = cte.recursion.as_ref();
        let working = recursion.and_then(|recursion| recursion.working.as_ref());
        let outer_ctes = working.map_or(cte.visible_ctes, |working| working.outer_ctes);
        let mut outer = self.ctes.iter().take(outer_ctes);
        if let Some(between) = outer.find(|other| other.opened_at > cte.opened_at) {
            return Err(match between.visible_ctes == cte.visible_ctes {
                true => {
                    let what = format!("mutual recursion between {name} and {}", between.name);
                    Error::unsupported(what).at(name.span)
                }
                false => misplaced(name, "in a WITH before its UNION"),
            });
        }
        let Some(recursion) = recursion.filter(|recursion| recursion.union.is_some()) else {
            let error = name.error(format!("{name} reads itself, but is not a UNION"));
            return Err(error.with_help("write first_rows UNION [ALL] next_rows"));
        };
        if let Some(clause) = recursion.trailing_clause {
            let error = Error::unsupported(format!("{clause} in a recursive query"));
            return Err(error.at(name.span));
        }
        let working = working.ok_or_else(|| misplaced(name, "before its last UNION"))?;
        let enclosing = &self.levels[cte.levels..self.levels.len() - 1];
        if enclosing.iter().any(|level| level.clause != Clause::From) {
            return Err(misplaced(name, "in a subquery"));
        }
        // A `WITH` query in the step is bound again at each use.
        let earlier = recursion.reference.as_ref();
        if earlier.is_some_and(|earlier| earlier.name.span != name.span) {
            return Err(misplaced(name, "more than once"));
        }

        let copy = |(source, own): &(ColumnId, Arc<str>)| {
            let data_type = self.columns.data_type(*source);
            let id = (self.columns).fresh_in(name.text.clone(), own.clone(), data_type);
            ((id, *source), (id, own.clone()))
        };
        let (copies, columns): (Vec<_>, _) = working.columns.iter().map(copy).unzip();
        let table = WorkingTable::new(working.round, copies.into(), None);
        self.level().self_reference = Some(name.clone());
        if let Some(recursion) = &mut self.ctes[index].recursion {
            let (name, time) = (name.clone(), Some(now));
            recursion.reference = Some(Reference { name, time });
        }
        Ok(Bound {
            plan: self.cx.add(table, []),
            columns,
            order: SortOrder::empty(),
        })
    }

    /// Fails if a `SELECT` with aggregates has a working table in its own `FROM`.
    pub(super) fn bar_recursive_aggregate(&self, level: usize) -> Result<()> {
        let read = self.levels[level].self_reference.as_ref();
        read.map_or(Ok(()), |name| Err(misplaced(name, "under an aggregate")))
    }

    /// The open `WITH` query under `RECURSIVE` whose top `UNION` is `body`.
    pub(super) fn recursion_of(&self, body: &SetExpr) -> Option<usize> {
        self.ctes.iter().rposition(|cte| {
            let union = cte.recursion.as_ref().and_then(|recursion| recursion.union);
            union.is_some_and(|union| std::ptr::eq(union, body))
        })
    }

    /// Binds `seed UNION step` for the `WITH` query at `index`.
    pub(super) fn recursive_union(
        &mut self,
        index: usize,
        all: bool,
        seed: &'a SetExpr,
        step: &'a SetExpr,
    ) -> Result<Bound> {
        let first = self.body(seed)?;
        let seed = self.branch(&first);
        let mut names: Vec<_> = first.columns.iter().map(|(_, own)| own.clone()).collect();
        let name = self.ctes[index].rename(names.iter_mut())?;
        let types: Vec<_> = seed.exprs.iter().map(type_in_recursion).collect();
        let fresh = |(own, data_type): (Arc<str>, &DataType)| {
            (self.columns.fresh(own.trim_matches('?'), *data_type), own)
        };
        let columns: Vec<_> = names.into_iter().zip(&types).map(fresh).collect();
        let round = self.columns.fresh(name.text.clone(), DataType::Boolean);
        let outer_ctes = self.ctes.len();
        if let Some(recursion) = &mut self.ctes[index].recursion {
            recursion.working = Some(Working {
                round,
                columns: columns.clone(),
                outer_ctes,
            });
        }

        let place = start_of(step);
        let (step, volatile_cte) = self.in_level(Clause::From, |binder| {
            let bound = binder.body(step)?;
            Ok((binder.branch(&bound), binder.level().volatile_cte))
        })?;
        let common = |left: &[Expr]| {
            common_types(SetOperator::Union, left, &step.exprs).map_err(|error| error.at(place))
        };
        let recursion = self.ctes[index].recursion.as_ref();
        if recursion.is_none_or(|recursion| recursion.reference.is_none()) {
            let types = common(&seed.exprs)?;
            return self.combine(SetOperator::Union, all, &first, vec![seed, step], &types);
        }
        if let Some(span) = volatile_cte {
            return Err(volatile_cte_error().at(span));
        }
        let working: Vec<_> = columns.iter().map(|own| self.columns.expr(own.0)).collect();
        for (at, (own, overall)) in types.iter().zip(common(&working)?).enumerate() {
            if overall.base() != *own {
                let error = name.error(format!(
                    "column {} of the recursive query {name} starts as {own}, but becomes {overall}",
                    at + 1
                ));
                return Err(error.with_help(format!("cast it to {overall} before the UNION")));
            }
        }
        let ids: rules::List<_> = columns.iter().map(|(id, _)| *id).collect();
        let inputs = [self.conformed(seed, &ids)?, self.conformed(step, &ids)?];
        Ok(Bound {
            plan: self.cx.add(RecursiveUnion::new(all, ids, round), inputs),
            columns,
            order: SortOrder::empty(),
        })
    }
}

/// The seed alone decides a column's type, so a bare `NULL` there is a string. Later rounds may
/// outgrow its length or scale.
fn type_in_recursion(seed: &Expr) -> DataType {
    match check::common_type(std::slice::from_ref(seed)) {
        Ok(DataType::Null) | Err(_) => DataType::TEXT,
        Ok(own) => own.base(),
    }
}
