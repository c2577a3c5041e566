//! Checks calls of table functions.

use super::{Checked, coerce, known_type, undefined};
use crate::scalar::{DataType, Expr, TableCall, TableFunction};

/// `function(args)`, for a function that gives rows.
pub fn table_call(function: &TableFunction, args: Vec<Expr>) -> Checked<TableCall> {
    let signature =
        |own: fn(&Expr) -> DataType| function.signature(&args.iter().map(own).collect::<Vec<_>>());
    // A function that takes any type must get a string literal as a string.
    let is_settled = |types: &[DataType]| !types.contains(&DataType::Null);
    let signature = signature(known_type)
        .filter(|signature| is_settled(signature.parameters()))
        .or_else(|| signature(Expr::data_type))
        .ok_or_else(|| undefined(function.name(), &args))?;
    let args = args.into_iter().zip(signature.parameters());
    let args = args.map(|(arg, parameter)| coerce(arg, *parameter));
    let args = args.collect::<Checked<_>>()?;
    Ok(TableCall::new(function.clone(), signature, args))
}
