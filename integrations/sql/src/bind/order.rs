//! `DISTINCT` and `ORDER BY`.

use planner_runtime::Plan;
use rules::algebra::{Aggregate, Direction, SortKey, SortOrder, Window};
use rules::scalar::{CompareOp, DataType, Expr, WindowCall, WindowFunction};
use rules::{ColumnId, ColumnSet, List};
use sqlparser::ast::{self, Distinct, LimitClause, OrderByKind, OrderBySort};

use super::from::Rows;
use super::limit::Counts;
use super::select_list::{Item, ItemSource};
use super::steps::Extension;
use super::{Binder, Bound};
use crate::error::{Error, Result, refuse};
use crate::name::Name;
use crate::syntax::place_of;

/// What follows the body of a query.
#[derive(Default)]
pub(super) struct Tail<'a> {
    order: &'a [ast::OrderByExpr],
    counts: Counts,
}

impl Tail<'_> {
    pub fn is_empty(&self) -> bool {
        self.order.is_empty() && matches!(self.counts, Counts::All)
    }
}

/// The select list, and then what only the order needs. The rest refers to these by position.
pub(super) struct Output {
    pub exprs: Vec<Expr>,
    order: Vec<(usize, Direction)>,
    is_distinct: bool,
    distinct_on: Vec<usize>,
}

impl Output {
    /// Whether it has `DISTINCT ON` and an order, and neither reads any of `columns`.
    pub fn picks_first_without(&self, columns: &ColumnSet) -> bool {
        let ordered = self.order.iter().map(|(position, _)| position);
        let mut keys = ordered.chain(&self.distinct_on);
        !self.distinct_on.is_empty()
            && !self.order.is_empty()
            && keys.all(|&key| self.exprs[key].columns().is_disjoint(columns))
    }
}

fn direction(key: &ast::OrderByExpr) -> Result<Direction> {
    let ast::OrderByExpr {
        expr: _,
        options: ast::OrderByOptions { sort, nulls_first },
        with_fill,
    } = key;
    refuse([(with_fill.is_some(), "WITH FILL")])?;
    let descending = match sort {
        Some(OrderBySort::Using(operator)) => match &*operator.to_string() {
            "<" | "pg_catalog.<" => false,
            ">" | "pg_catalog.>" => true,
            other => return Err(Error::unsupported(format!("ORDER BY ... USING {other}"))),
        },
        _ => matches!(sort, Some(OrderBySort::Desc)),
    };
    Ok(Direction {
        descending,
        nulls_first: nulls_first.unwrap_or(descending),
    })
}

/// The order by these keys. A column decides nothing the second time.
pub(super) fn sort_order(keys: impl IntoIterator<Item = (ColumnId, Direction)>) -> SortOrder {
    let mut seen = ColumnSet::new();
    let keys = keys.into_iter().filter(|(id, _)| seen.insert(*id));
    keys.map(|(id, direction)| SortKey::new(id, direction))
        .collect()
}

/// The item that a number in `ORDER BY` or `GROUP BY` stands for.
pub(super) fn ordinal(expr: &ast::Expr, items: usize) -> Result<Option<usize>> {
    let ast::Expr::Value(ast::ValueWithSpan { value, span }) = expr else {
        return Ok(None);
    };
    let number = match value {
        ast::Value::Number(digits, _) => digits.parse::<usize>().ok(),
        ast::Value::Boolean(_) | ast::Value::Null | ast::Value::Placeholder(_) => return Ok(None),
        _ => None,
    };
    match number.filter(|number| (1..=items).contains(number)) {
        Some(number) => Ok(Some(number - 1)),
        None => {
            Err(Error::new(format!("{value} is not the position of a selected column")).at(*span))
        }
    }
}

pub(super) fn without_parentheses(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

impl<'a> Binder<'a> {
    pub(super) fn tail(
        &mut self,
        order_by: Option<&'a ast::OrderBy>,
        limit: Option<&'a LimitClause>,
        fetch: Option<&'a ast::Fetch>,
    ) -> Result<Tail<'a>> {
        let mut tail = Tail::default();
        match order_by {
            None => {}
            Some(ast::OrderBy {
                kind: OrderByKind::Expressions(keys),
                interpolate: None,
            }) => tail.order = keys,
            Some(_) => return Err(Error::unsupported("ORDER BY with ALL or INTERPOLATE")),
        }
        tail.counts = self.counts(limit, fetch, !tail.order.is_empty())?;
        Ok(tail)
    }

    pub(super) fn outputs_and_order(
        &mut self,
        items: &[Item<'a>],
        distinct: Option<&'a Distinct>,
        tail: &Tail<'a>,
    ) -> Result<Output> {
        let mut exprs = items
            .iter()
            .map(|item| self.item(item))
            .collect::<Result<Vec<_>>>()?;
        let is_distinct = matches!(distinct, Some(Distinct::Distinct));
        let mut order = Vec::new();
        for key in tail.order {
            let position = self.sort_key(&key.expr, items, &mut exprs)?;
            if is_distinct && position >= items.len() {
                return Err(
                    Error::new("with DISTINCT, what is ordered by must be selected")
                        .at(place_of(&key.expr)),
                );
            }
            order.push((position, direction(key)?));
        }
        let mut distinct_on = Vec::new();
        if let Some(Distinct::On(keys)) = distinct {
            for key in keys {
                distinct_on.push(self.sort_key(key, items, &mut exprs)?);
            }
            let is_key = |position: &usize| {
                distinct_on
                    .iter()
                    .any(|key| exprs[*key] == exprs[*position])
            };
            let leading: Vec<_> = order
                .iter()
                .map(|(position, _)| *position)
                .take_while(is_key)
                .map(|position| &exprs[position])
                .collect();
            if leading.len() < order.len()
                && !distinct_on
                    .iter()
                    .all(|key| leading.contains(&&exprs[*key]))
            {
                return Err(Error::new(
                    "ORDER BY must begin with the expressions of DISTINCT ON",
                ));
            }
        }
        Ok(Output {
            exprs,
            order,
            is_distinct,
            distinct_on,
        })
    }

    /// The position in `exprs` of what is ordered by. A bare name is an output's before an input's.
    fn sort_key(
        &mut self,
        key: &'a ast::Expr,
        items: &[Item<'a>],
        exprs: &mut Vec<Expr>,
    ) -> Result<usize> {
        let key = without_parentheses(key);
        if let Some(position) = ordinal(key, items.len())? {
            return Ok(position);
        }
        if let ast::Expr::Identifier(ident) = key {
            let name = Name::new(ident);
            if let [first, others @ ..] = &name.positions(items.iter().map(|item| &*item.name))[..]
            {
                return match others.iter().all(|other| exprs[*other] == exprs[*first]) {
                    true => Ok(*first),
                    false => Err(name.error(format!("several selected columns are named {name}"))),
                };
            }
        }
        // Subqueries and volatile calls differ each time that they are bound.
        let is_written_so = |item: &Item<'_>| matches!(item.source, ItemSource::Written(written) if self.is_same_text(written, key));
        if let Some(position) = items.iter().position(is_written_so) {
            return Ok(position);
        }
        let expr = self.expr(key)?;
        Ok(exprs
            .iter()
            .position(|known| *known == expr)
            .unwrap_or_else(|| {
                exprs.push(expr);
                exprs.len() - 1
            }))
    }

    /// Keys that are plain expressions, as in a window or an aggregate.
    pub(super) fn sort_keys(
        &mut self,
        keys: &'a [ast::OrderByExpr],
    ) -> Result<Vec<(Expr, Direction)>> {
        keys.iter()
            .map(|key| Ok((self.expr(&key.expr)?, direction(key)?)))
            .collect()
    }

    pub(super) fn is_same_text(&self, a: &ast::Expr, b: &ast::Expr) -> bool {
        let (a, b) = (without_parentheses(a), without_parentheses(b));
        std::mem::discriminant(a) == std::mem::discriminant(b)
            && self.source.stack().provide(|| a == b)
    }

    /// Computes the output, removes duplicates and applies the limit.
    pub(super) fn finish(
        &self,
        rows: Rows,
        items: &[Item<'a>],
        output: &Output,
        tail: &Tail<'a>,
    ) -> Bound {
        let mut extension = Extension::new(self.outputs(rows.plan));
        let names = items
            .iter()
            .map(|item| item.name.trim_matches('?'))
            .chain(std::iter::repeat("order"));
        let ids: Vec<_> = output
            .exprs
            .iter()
            .zip(names)
            .map(|(expr, name)| extension.column(self.columns, name, expr))
            .collect();
        let order =
            if output.order.is_empty() && !output.is_distinct && output.distinct_on.is_empty() {
                rows.order
            } else {
                sort_order(
                    output
                        .order
                        .iter()
                        .map(|(position, direction)| (ids[*position], *direction)),
                )
            };
        let mut kept = order.columns();
        kept.extend(ids.iter().copied());
        let mut plan = self.project(rows.plan, &kept, extension.computed());

        if output.is_distinct {
            plan = self.cx.add(Aggregate::new(kept, List::empty()), [plan]);
        } else if !output.distinct_on.is_empty() {
            let keys: ColumnSet = output
                .distinct_on
                .iter()
                .map(|position| ids[*position])
                .collect();
            let within = order
                .iter()
                .filter(|key| !keys.contains(key.column))
                .copied()
                .collect();
            plan = self.first_ranks(plan, WindowFunction::RowNumber, keys, within, 1);
        }
        let plan = self.limited(plan, &order, &tail.counts);
        let columns = ids
            .into_iter()
            .zip(items.iter().map(|item| item.name.clone()))
            .collect();
        Bound {
            plan,
            columns,
            order,
        }
    }

    /// Keeps the rows of each partition whose rank is at most `last`.
    pub(super) fn first_ranks(
        &self,
        input: Plan,
        function: WindowFunction,
        partition: ColumnSet,
        order: SortOrder,
        last: u64,
    ) -> Plan {
        let rank = self.columns.fresh(function.name(), DataType::BigInt);
        let calls = [(rank, WindowCall::new(function, [], DataType::BigInt))];
        let ranked = self
            .cx
            .add(Window::new(partition, order, calls.into()), [input]);
        let last = Expr::literal(i64::try_from(last).unwrap_or(i64::MAX));
        let first = self.keep(
            ranked,
            Expr::compare(CompareOp::LtEq, self.columns.expr(rank), last).into(),
        );
        self.project(first, &self.outputs(input), &[])
    }
}
