//! The built-in scalar functions, and the aggregates that rules need not know.

mod bits;
mod math;
mod ordered_set;
mod powers;
#[cfg(feature = "regex")]
mod regex;
mod regression;
mod rows;
mod string_agg;
mod text;
mod time;
mod to_char;

use std::sync::Arc;

use super::function::Typing;
use super::{CustomAggregate, DataType, EvalError, Expr, Function, Signature, Value, check};

pub(super) use powers::square_root;
pub(super) use time::{singular, truncate};

type Computed = Result<Value, EvalError>;
type Body = fn(&[Value], DataType) -> Computed;

pub(super) fn all() -> impl Iterator<Item = Function> {
    let choices = [
        generic("greatest", one_type, |args, _| {
            // Of equal values the first, as in PostgreSQL.
            let known = args.iter().filter(|arg| !arg.is_null());
            Ok(known.rev().max().cloned().into())
        }),
        generic("least", one_type, |args, _| {
            Ok(args.iter().min().cloned().into())
        }),
        generic(
            "nullif",
            |args| one_type(args).filter(|_| args.len() == 2),
            |args, _| {
                Ok(args
                    .first()
                    .filter(|first| Some(*first) != args.get(1))
                    .cloned()
                    .into())
            },
        ),
    ];
    let choices = choices.map(|function| function.with_strictness(false).never_failing());
    let all = choices
        .into_iter()
        .chain(math::all())
        .chain(powers::all())
        .map(Function::respecting_equality)
        .chain(bits::all())
        .chain(text::all())
        .chain(time::all())
        .chain([rows::row_text(), to_char::to_char()]);
    #[cfg(feature = "regex")]
    let all = all.chain(regex::all());
    all
}

pub(super) fn aggregates() -> impl Iterator<Item = CustomAggregate> {
    [string_agg::string_agg(), rows::count_rows()]
        .into_iter()
        .chain(ordered_set::all())
        .chain(regression::all())
}

/// Each form lists the types of the parameters, and last that of the result.
fn overloaded(name: &str, forms: &[&[DataType]], body: Body) -> Function {
    let forms = forms.iter().filter_map(|form| form.split_last());
    let signatures = forms.map(|(result, parameters)| Signature::new(parameters, *result));
    Function::define(
        name,
        Typing::Overloads(signatures.collect()),
        Some(Arc::new(body)),
    )
}

fn generic(name: &str, signature: fn(&[Expr]) -> Option<Signature>, body: Body) -> Function {
    Function::define(name, Typing::Generic(signature), Some(Arc::new(body)))
}

/// One or more arguments, and a result, all of one type.
fn one_type(args: &[Expr]) -> Option<Signature> {
    let common = check::common_type(args).ok().filter(|_| !args.is_empty())?;
    Some(Signature::new(vec![common; args.len()], common))
}

/// The parameter that takes an argument of any type as it is.
fn text_if_unknown(argument: DataType) -> DataType {
    match argument {
        DataType::Null => DataType::TEXT,
        known => known.base(),
    }
}

/// Only an unchecked call can have arguments that fit no signature.
fn wrong_arguments() -> EvalError {
    EvalError::other("a function got arguments of the wrong types")
}

fn int(args: &[Value], at: usize) -> Result<i64, EvalError> {
    args.get(at)
        .and_then(Value::as_int)
        .ok_or_else(wrong_arguments)
}

fn string(args: &[Value], at: usize) -> Result<&str, EvalError> {
    args.get(at)
        .and_then(Value::as_text)
        .ok_or_else(wrong_arguments)
}
