//! Functions that give rows, in `FROM` and in the select list.

use std::sync::Arc;

use planner_runtime::Plan;
use rules::algebra::{Apply, FunctionScan, Join, JoinKind, ScanColumn};
use rules::scalar::{
    Conjuncts, DataType, Expr, ExprKind, TableCall, TableFunction, Value, Volatility, check,
};
use rules::{ColumnId, ColumnSet};
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr};

use super::from::Rows;
use super::scope::{Field, Mark, Range};
use super::steps::Step;
use super::system::function_name;
use super::{Binder, Clause};
use crate::error::{Error, Result, excerpt, refuse, state};
use crate::name::Name;

const ORDINALITY: &str = "ordinality";

/// A call as an item of `FROM`.
pub(super) struct FunctionItem<'a> {
    pub name: Name,
    pub args: Vec<&'a ast::Expr>,
    pub with_ordinality: bool,
    pub alias: Option<&'a ast::TableAlias>,
}

impl<'a> FunctionItem<'a> {
    pub fn new(
        name: &ast::ObjectName,
        args: &'a [FunctionArg],
        with_ordinality: bool,
        alias: Option<&'a ast::TableAlias>,
    ) -> Result<Self> {
        let name = function_name(name)?;
        let plain = |arg: &'a FunctionArg| match arg {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
            other => Err(Error::unsupported(format!(
                "the argument {}",
                excerpt(other)
            ))),
        };
        Ok(Self {
            name,
            args: args.iter().map(plain).collect::<Result<_>>()?,
            with_ordinality,
            alias,
        })
    }
}

/// A call in the select list.
#[derive(Clone)]
pub(super) struct Expansion {
    pub scan: Plan,
    /// Numbers its rows, which pairs them with those of the other calls.
    number: ColumnId,
}

/// A NULL argument would leave no rows of the other arrays either.
fn empty_for_null(array: &Expr) -> Expr {
    let data_type = array.data_type();
    if data_type.element().is_none() {
        return array.clone();
    }
    let empty = Expr::typed_literal(Value::array([]), data_type);
    Expr::new(ExprKind::Coalesce, [array.clone(), empty], data_type)
}

impl<'a> Binder<'a> {
    /// Its arguments see the items before it, with or without `LATERAL`.
    pub(super) fn function_item(&mut self, item: FunctionItem<'a>) -> Result<Rows> {
        let span = item.name.span;
        self.function_rows(item).map_err(|error| error.at(span))
    }

    fn function_rows(&mut self, item: FunctionItem<'a>) -> Result<Rows> {
        let (name, functions) = (&item.name, self.catalog.functions());
        let start = self.now();
        let (args, steps) = self.seeing(Mark::default(), |binder| {
            binder.in_clause(Clause::From, |binder| binder.exprs(item.args))
        })?;
        self.bar_recursion(start..self.now(), "in a subquery")?;
        let level = self.level();
        level.volatile_cte = (level.volatile_cte).or(steps.iter().find_map(Step::volatile_cte));
        let before = (!steps.is_empty()).then(|| self.run_steps(self.unit(), steps));
        let before = before.transpose()?;

        let range = item.alias.map_or(name.clone(), |own| Name::new(&own.name));
        let (plan, ids) = if let Some(function) = functions.table(&name.text) {
            let mut call = self.table_call(function, args)?;
            if name.matches("unnest") && call.args().len() > 1 {
                call = call.map_exprs(empty_for_null);
            }
            self.totals.volatile_calls += usize::from(call.is_volatile());
            let (scan, ids) = self.function_scan(call, &range.text, item.with_ordinality);
            let read = before.map_or(scan, |before| self.paired(before, scan));
            (self.project(read, &self.outputs(scan), &[]), ids)
        } else if let Some(function) = functions.scalar(&name.text) {
            let value = check::call(function, args)?;
            self.totals.volatile_calls += usize::from(value.is_volatile());
            let first = Expr::typed_literal(1.into(), DataType::BigInt);
            let number = item.with_ordinality.then(|| (ORDINALITY.into(), first));
            let cells = [(range.text.clone(), value)].into_iter().chain(number);
            let items: Vec<_> = cells
                .map(|(name, expr)| (self.columns.fresh(name, expr.data_type()), expr))
                .collect();
            let input = before.unwrap_or_else(|| self.unit());
            let ids = items.iter().map(|(id, _)| *id).collect();
            (self.project(input, &ColumnSet::new(), &items), ids)
        } else if functions.window(&name.text).is_some() {
            return Err(Clause::From.forbids(&name.text));
        } else {
            return Err(name
                .unknown("function", functions.names())
                .with_state(state::UNDEFINED_FUNCTION));
        };
        let field = |id| Field {
            name: self.columns.name(id),
            expr: self.columns.expr(id),
        };
        let range = Range {
            name: range.text,
            fields: ids.into_iter().map(field).collect(),
            ..Range::default()
        };
        self.add_item(range, item.alias)?;
        Ok(plan.into())
    }

    fn table_call(&self, function: &TableFunction, mut args: Vec<Expr>) -> Result<TableCall> {
        if function.name() == "unnest" {
            args = args.into_iter().map(|arg| self.elements(arg)).collect();
        }
        Ok(check::table_call(function, args)?)
    }

    /// The rows of a call that goes by the name `alias`, and its columns in their order.
    fn function_scan(
        &self,
        call: TableCall,
        alias: &Arc<str>,
        with_ordinality: bool,
    ) -> (Plan, Vec<ColumnId>) {
        let mut columns = call.signature().columns().to_vec();
        if let [(only, _)] = &mut columns[..]
            && **only == *call.function().name()
        {
            *only = alias.clone();
        }
        columns.extend(with_ordinality.then(|| (ORDINALITY.into(), DataType::BigInt)));
        let ids: Vec<_> = columns
            .into_iter()
            .map(|(name, data_type)| self.columns.fresh_in(alias.clone(), name, data_type))
            .collect();
        let read = ids.iter().enumerate();
        let read = read.map(|(position, &id)| ScanColumn { id, position });
        let scan = FunctionScan::new(call, read.collect());
        (self.cx.add(scan, []), ids)
    }

    /// Each row of `left` with each row that `right` has for it.
    fn paired(&self, left: Plan, right: Plan) -> Plan {
        if left == self.unit() {
            return right;
        }
        let (kind, on) = (JoinKind::Inner, Conjuncts::empty());
        self.cx.add(Apply::new(kind, on), [left, right])
    }

    /// The column of a call in the select list, which repeats the row for each of its values.
    pub(super) fn expanding_call(
        &mut self,
        function: &TableFunction,
        args: &[&'a ast::Expr],
    ) -> Result<Expr> {
        let what = format!("the table function {}", function.name());
        let level = self.level();
        if level.clause != Clause::Select {
            return Err(level.clause.forbids(&what));
        }
        if !level.skipped_if.is_empty() {
            let error = Error::new(format!("{what} is not allowed in CASE or coalesce"));
            return Err(error.with_help("move it to FROM"));
        }
        let args = self.exprs(args.iter().copied())?;
        let call = self.table_call(function, args)?;
        refuse([
            (
                call.signature().columns().len() != 1,
                "selecting a table function of several columns",
            ),
            (
                function.volatility() == Volatility::Volatile,
                "selecting a volatile table function",
            ),
        ])?;
        // As steps, the arguments are evaluated for each row, and can read the keys of its group.
        let call = call.map_exprs(|arg| {
            if arg.is_constant() {
                return arg.clone();
            }
            let id = self.columns.fresh("argument", arg.data_type());
            self.level().steps.push(Step::Compute(id, arg.clone()));
            self.columns.expr(id)
        });
        let (scan, ids) = self.function_scan(call, &function.name().into(), true);
        let number = ids[1];
        let expansion = Expansion { scan, number };
        self.level().steps.push(Step::Expand(expansion));
        Ok(self.columns.expr(ids[0]))
    }

    /// Runs calls side by side for each row. Those that end early are NULL in the last rows.
    pub(super) fn run_expansions(&self, input: Plan, calls: &[Expansion]) -> Result<Plan> {
        let Some((first, rest)) = calls.split_first() else {
            return Ok(input);
        };
        let (mut rows, mut numbers) = (first.scan, vec![self.columns.expr(first.number)]);
        for call in rest {
            let own = self.columns.expr(call.number);
            let on = Expr::equal(check::coalesce(numbers.clone())?, own.clone());
            let join = Join::new(JoinKind::Full, on.into());
            rows = self.cx.add(join, [rows, call.scan]);
            numbers.push(own);
        }
        Ok(self.paired(input, rows))
    }
}
