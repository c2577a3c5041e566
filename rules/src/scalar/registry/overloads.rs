//! Scalar functions and operators that share a name.

use super::Functions;
use crate::scalar::check::{self, is_untyped, undefined};
use crate::scalar::{DataType, Expr, ExprKind, Function, TypeError};

impl Functions {
    /// Adds a scalar function beside those of its name. One that is named like an operator, as
    /// `@>` or `+`, is that operator.
    pub fn add_overload(&mut self, function: Function) {
        let Some(first) = self.scalar(function.name()) else {
            return self.add_scalar(function);
        };
        let name = first.name().to_lowercase();
        self.overloads.entry(name).or_default().push(function);
    }

    /// Calls the scalar function of this name that the arguments fit with the fewest casts. Of
    /// several, that is the first one added; but the last, if an argument is an array or of a
    /// custom type.
    pub fn call(&self, name: &str, args: Vec<Expr>) -> Result<Expr, TypeError> {
        let first = self.scalar(name).ok_or_else(|| undefined(name, &args))?;
        let Some(later) = self.overloads.get(&first.name().to_lowercase()) else {
            return check::call(first, args);
        };
        let mut candidates: Vec<_> = [first].into_iter().chain(later).collect();
        if args.iter().any(|arg| arg.data_type().is_extension()) {
            candidates.reverse();
        }
        let mut fitting = Vec::new();
        for function in candidates {
            match check::call(function, args.clone()) {
                Ok(call) if casts(&args, &call) == 0 => return Ok(call),
                Ok(call) => fitting.push(call),
                // A misspelt literal must not select another function.
                Err(error)
                    if fitting.is_empty() && !matches!(error, TypeError::Arguments { .. }) =>
                {
                    return Err(error);
                }
                Err(_) => {}
            }
        }
        let best = fitting.into_iter().min_by_key(|call| casts(&args, call));
        best.ok_or_else(|| undefined(name, &args))
    }

    /// The function of a checked call, from its name and the types of its inputs.
    pub fn scalar_for(&self, name: &str, inputs: &[DataType]) -> Option<Function> {
        let first = self.scalar(name)?;
        if !self.overloads.contains_key(&first.name().to_lowercase()) {
            return Some(first.clone().at_new_call_site());
        }
        let args = inputs.iter().copied().map(Expr::null).collect();
        match self.call(name, args).ok()?.kind() {
            ExprKind::Call(function) => Some(function.clone()),
            _ => None,
        }
    }
}

fn casts(args: &[Expr], call: &Expr) -> usize {
    let pairs = args.iter().zip(call.inputs());
    pairs
        .filter(|(arg, input)| !is_untyped(arg) && arg.data_type() != input.data_type())
        .count()
}
