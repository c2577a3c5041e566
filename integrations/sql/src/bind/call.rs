//! Calls of functions.

use rules::algebra::Direction;
use rules::scalar::{
    AggregateCall, AggregateFunction, DataType, Expr, Functions, WindowFunction, check,
};
use sqlparser::ast::{
    self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArguments, NullTreatment,
};

use super::Binder;
use super::compare::{row_values, single};
use super::patterns::substring;
use super::system::function_name;
use super::whole_row::{count_rows, whole_row};
use super::within_group::direct_arguments;
use crate::error::{Error, Result, excerpt, refuse, state};
use crate::name::Name;
use crate::syntax::WHOLE_ROW;

/// A call, without the parts that are not supported.
pub(super) struct Call<'a> {
    pub name: Name,
    pub args: Vec<&'a ast::Expr>,
    pub is_star: bool,
    pub is_distinct: bool,
    pub order: &'a [ast::OrderByExpr],
    pub within_group: &'a [ast::OrderByExpr],
    filter: Option<&'a ast::Expr>,
    pub over: Option<&'a ast::WindowType>,
}

impl<'a> Call<'a> {
    fn new(function: &'a ast::Function) -> Result<Self> {
        let ast::Function {
            name,
            uses_odbc_syntax: _,
            parameters,
            args,
            within_group,
            filter,
            null_treatment,
            over,
        } = function;
        let name = function_name(name)?;
        refuse([
            (
                !matches!(parameters, FunctionArguments::None),
                "a second list of arguments",
            ),
            (
                *null_treatment == Some(NullTreatment::IgnoreNulls),
                "IGNORE NULLS",
            ),
        ])?;
        let mut call = Self {
            name,
            args: Vec::new(),
            is_star: false,
            is_distinct: false,
            order: &[],
            within_group,
            filter: filter.as_deref(),
            over: over.as_ref(),
        };
        match args {
            FunctionArguments::None => {}
            FunctionArguments::Subquery(_) => {
                return Err(Error::unsupported(format!("{} of a query", call.name)));
            }
            FunctionArguments::List(list) => call.add_arguments(list)?,
        }
        Ok(call)
    }

    fn add_arguments(&mut self, list: &'a ast::FunctionArgumentList) -> Result<()> {
        let ast::FunctionArgumentList {
            duplicate_treatment,
            args,
            clauses,
        } = list;
        for clause in clauses {
            match clause {
                FunctionArgumentClause::OrderBy(keys) => self.order = keys,
                other => {
                    return Err(Error::unsupported(format!(
                        "{} inside {}",
                        excerpt(other),
                        self.name
                    )));
                }
            }
        }
        self.is_distinct = *duplicate_treatment == Some(DuplicateTreatment::Distinct);
        for arg in args {
            match arg {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.args.push(expr),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard)
                    if args.len() == 1 && !self.is_distinct =>
                {
                    self.is_star = true
                }
                other => {
                    return Err(Error::unsupported(format!(
                        "the argument {}",
                        excerpt(other)
                    )));
                }
            }
        }
        Ok(())
    }

    fn is_plain(&self) -> bool {
        !self.is_star
            && !self.is_distinct
            && self.order.is_empty()
            && self.within_group.is_empty()
            && self.filter.is_none()
            && self.over.is_none()
    }

    fn check_aggregate(&self, function: &AggregateFunction) -> Result<()> {
        match (function, self.is_star, self.args.len()) {
            _ if direct_arguments(function).is_some() => {
                Err(Error::new(format!("{} needs WITHIN GROUP", self.name)))
            }
            (AggregateFunction::Count, false, 0) => Err(Error::new("count needs * or an argument")),
            (AggregateFunction::Count, false, 2..) if !self.is_distinct => {
                Err(Error::new("count takes one argument"))
            }
            _ => Ok(()),
        }
    }
}

/// The arguments, if the expression is a plain call of `name`.
pub(super) fn arguments_of<'a>(expr: &'a ast::Expr, name: &str) -> Option<Vec<&'a ast::Expr>> {
    let ast::Expr::Function(function) = expr else {
        return None;
    };
    let call = Call::new(function).ok()?;
    (call.is_plain() && *call.name.text == *name).then_some(call.args)
}

/// Calls a function that SQL's own syntax stands for, which a catalog cannot replace.
pub(super) fn builtin(name: &str, args: Vec<Expr>) -> Result<Expr> {
    Ok(Functions::builtin().call(name, args)?)
}

impl<'a> Binder<'a> {
    pub(super) fn function(&mut self, function: &'a ast::Function) -> Result<Expr> {
        let call = Call::new(function)?;
        let (name, functions) = (&call.name, self.catalog.functions());
        match (functions.window(&name.text), call.over) {
            (Some(function), _) if !call.within_group.is_empty() => {
                self.within_group(function, &call)
            }
            (Some(function), Some(over)) => {
                self.window_call(over, |binder| binder.windowed(function, &call))
            }
            (Some(WindowFunction::Aggregate(function)), None) => self.aggregate_call(|binder| {
                let aggregate = binder.unordered_aggregate(function, &call)?;
                let mut keys = binder.sort_keys(call.order)?;
                // PostgreSQL finds the distinct values by sorting them.
                if let (true, [], [first, ..]) = (call.is_distinct, &keys[..], &aggregate.args[..])
                {
                    keys.push((first.clone(), Direction::ASCENDING));
                }
                Ok(aggregate.in_order(keys))
            }),
            (Some(_), None) => Err(Error::new(format!("{name} needs OVER"))),
            (None, _) => self.scalar_call(&call),
        }
    }

    fn unordered_aggregate(
        &mut self,
        function: AggregateFunction,
        call: &Call<'a>,
    ) -> Result<AggregateCall> {
        call.check_aggregate(&function)?;
        let aggregate = match (&function, &call.args[..]) {
            (AggregateFunction::Count, [only]) if let Some(table) = whole_row(only) => {
                self.count_whole_rows(&table, call.is_distinct)?
            }
            (AggregateFunction::Count, [only]) if let Some(values) = row_values(only) => {
                count_rows(self.exprs(values)?)?
            }
            _ => check::aggregate(function, self.exprs(call.args.iter().copied())?)?,
        };
        let filter = match (aggregate.filter.clone(), self.call_filter(call)?) {
            (Some(own), Some(written)) => Some(check::and(vec![own, written])?),
            (own, written) => own.or(written),
        };
        Ok(aggregate
            .with_distinct(call.is_distinct)
            .with_filter(filter))
    }

    pub(super) fn call_filter(&mut self, call: &Call<'a>) -> Result<Option<Expr>> {
        call.filter.map(|filter| self.condition(filter)).transpose()
    }

    fn windowed(
        &mut self,
        function: WindowFunction,
        call: &Call<'a>,
    ) -> Result<rules::scalar::WindowCall> {
        refuse([(
            !call.order.is_empty(),
            "ORDER BY among the arguments of a window function",
        )])?;
        let windowed = match function {
            WindowFunction::Aggregate(function) => self.unordered_aggregate(function, call)?.into(),
            _ if call.is_distinct || call.filter.is_some() => {
                return Err(not_an_aggregate(&call.name));
            }
            _ => check::window(function, self.exprs(call.args.iter().copied())?)?,
        };
        self.totals.volatile_calls += usize::from(windowed.is_volatile());
        Ok(windowed)
    }

    fn scalar_call(&mut self, call: &Call<'a>) -> Result<Expr> {
        const SPECIAL: [&str; 4] = ["coalesce", "date", "grouping", "row"];
        let (name, functions) = (&call.name, self.catalog.functions());
        if let Some(function) = functions.table(&name.text) {
            return match call.is_plain() {
                true => self.expanding_call(function, &call.args),
                false => Err(not_an_aggregate(name)),
            };
        }
        let function = functions.scalar(&name.text);
        refuse([(
            *name.text == *WHOLE_ROW,
            "a whole row outside count and a cast to a string",
        )])?;
        if function.is_none() && !SPECIAL.contains(&&*name.text) {
            return Err(name
                .unknown("function", functions.names().chain(SPECIAL))
                .with_state(state::UNDEFINED_FUNCTION));
        }
        if !call.is_plain() {
            return Err(not_an_aggregate(name));
        }
        match (function, &*name.text) {
            (Some(function), "age" | "substring")
                if Functions::builtin().scalar(&name.text) == Some(function) =>
            {
                let mut args = self.exprs(call.args.iter().copied())?;
                if *name.text == *"substring" {
                    return substring(args);
                }
                if args.len() == 1 {
                    args.insert(0, builtin("current_date", Vec::new())?);
                }
                self.overload("age", args)
            }
            (Some(_), _) => {
                let args = self.exprs(call.args.iter().copied())?;
                self.overload(&name.text, args)
            }
            (None, "coalesce") => self.coalesce(&call.args),
            (None, "date") => Ok(check::cast(
                single(self.exprs(call.args.iter().copied())?)?,
                DataType::Date,
            )?),
            (None, "grouping") => self.grouping_bits(&call.args),
            (None, _) => Err(Error::unsupported("a row outside a comparison")),
        }
    }

    pub(super) fn call_builtin(
        &mut self,
        name: &str,
        args: impl IntoIterator<Item = &'a ast::Expr>,
    ) -> Result<Expr> {
        builtin(name, self.exprs(args)?)
    }
}

fn not_an_aggregate(name: &Name) -> Error {
    Error::new(format!(
        "{name} is not an aggregate, so it cannot be called this way"
    ))
}
