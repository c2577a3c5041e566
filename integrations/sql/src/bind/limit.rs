//! `LIMIT`, `OFFSET` and `FETCH`.

use planner_runtime::Plan;
use rules::ColumnSet;
use rules::algebra::{Apply, JoinKind, Limit, SortOrder};
use rules::paging::ComputedLimit;
use rules::scalar::{Conjuncts, DataType, Expr, Value, WindowFunction, check};
use sqlparser::ast::{self, LimitClause};

use super::{Binder, Clause};
use crate::error::{Error, Result, refuse};
use crate::syntax::place_of;

/// Which of its rows a query keeps.
#[derive(Default)]
pub(super) enum Counts {
    #[default]
    All,
    Known {
        offset: u64,
        fetch: Option<u64>,
        with_ties: bool,
    },
    Computed {
        offset: Expr,
        fetch: Expr,
        /// One row with the results of their subqueries, if they have any.
        subqueries: Option<Plan>,
    },
}

impl<'a> Binder<'a> {
    pub(super) fn counts(
        &mut self,
        limit: Option<&'a LimitClause>,
        fetch: Option<&'a ast::Fetch>,
        is_ordered: bool,
    ) -> Result<Counts> {
        let (limit, offset) = match limit {
            None if fetch.is_none() => return Ok(Counts::All),
            None => (None, None),
            Some(LimitClause::LimitOffset {
                limit,
                offset,
                limit_by,
            }) => {
                refuse([(!limit_by.is_empty(), "LIMIT BY")])?;
                (limit.as_ref(), offset.as_ref().map(|own| &own.value))
            }
            Some(LimitClause::OffsetCommaLimit { .. }) => {
                let error = Error::unsupported("LIMIT with a comma");
                return Err(error.with_help("write LIMIT n OFFSET m"));
            }
        };
        let (mut kept, mut unless_written, mut has_ties) = (limit, Value::Null, false);
        if let Some(ast::Fetch {
            with_ties,
            percent,
            quantity,
        }) = fetch
        {
            refuse([
                (limit.is_some(), "LIMIT together with FETCH"),
                (*percent, "FETCH ... PERCENT"),
                (*with_ties && !is_ordered, "WITH TIES without ORDER BY"),
            ])?;
            (kept, unless_written, has_ties) = (quantity.as_ref(), 1.into(), *with_ties);
        }
        let ([offset, fetch], steps) = self.in_level(Clause::Constant, |binder| {
            binder.in_clause(Clause::Constant, |binder| {
                let offset = binder.count(offset, Value::Null)?;
                Ok([offset, binder.count(kept, unless_written)?])
            })
        })?;
        let known = |count: &Expr| Some(count.as_literal()?.as_int().map(i64::unsigned_abs));
        Ok(match known(&offset).zip(known(&fetch)) {
            Some((None | Some(0), None)) => Counts::All,
            Some((offset, fetch)) => Counts::Known {
                offset: offset.unwrap_or(0),
                fetch,
                with_ties: has_ties,
            },
            None => {
                refuse([(has_ties, "WITH TIES with a count that is not a constant")])?;
                let subqueries = (!steps.is_empty()).then(|| self.run_steps(self.unit(), steps));
                Counts::Computed {
                    offset,
                    fetch,
                    subqueries: subqueries.transpose()?,
                }
            }
        })
    }

    /// A `BIGINT`, which is a literal if it is a constant.
    fn count(&mut self, written: Option<&'a ast::Expr>, otherwise: Value) -> Result<Expr> {
        let literal = |value| Expr::typed_literal(value, DataType::BigInt);
        let Some(written) = written else {
            return Ok(literal(otherwise));
        };
        let checked = |count: Expr| {
            let count = check::cast(count, DataType::BigInt)?;
            if !count.is_constant() {
                return Ok(count);
            }
            match count.eval_constant()? {
                Value::Int(..0) => Err(Error::new("a count of rows must not be negative")),
                value => Ok(literal(value)),
            }
        };
        checked(self.expr(written)?).map_err(|error| error.at(place_of(written)))
    }

    pub(super) fn limited(&self, mut plan: Plan, order: &SortOrder, counts: &Counts) -> Plan {
        match *counts {
            Counts::All => plan,
            Counts::Known {
                offset,
                mut fetch,
                with_ties,
            } => {
                if let Some(rows) = fetch.take_if(|rows| with_ties && *rows > 0) {
                    let (rank, last) = (WindowFunction::Rank, rows.saturating_add(offset));
                    plan = self.first_ranks(plan, rank, ColumnSet::new(), order.clone(), last);
                }
                match offset > 0 || fetch.is_some() {
                    true => self
                        .cx
                        .add(Limit::new(order.clone(), offset, fetch), [plan]),
                    false => plan,
                }
            }
            Counts::Computed {
                ref offset,
                ref fetch,
                subqueries,
            } => {
                let limit = ComputedLimit::new(order.clone(), offset.clone(), fetch.clone());
                let limit = self.cx.add(limit, [plan]);
                let apply = Apply::new(JoinKind::Inner, Conjuncts::empty());
                subqueries.map_or(limit, |row| self.cx.add(apply, [row, limit]))
            }
        }
    }
}
