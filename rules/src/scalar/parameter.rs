//! Values that a plan gets only when it runs.

use super::{DataType, EvalError, Expr, ExprKind, Function, Value, Volatility};

impl Expr {
    /// The parameter at `position`, counted from zero: `$1` is the first. It is a call of a stable
    /// [opaque](Function::opaque) function, so no rule knows its value, or that it is not NULL.
    pub fn parameter(position: usize, data_type: DataType) -> Self {
        let name = format!("${}", position + 1);
        let function = Function::opaque(&name, position as u64, Volatility::Stable);
        let function = function.never_failing().respecting_equality();
        Self::new(ExprKind::Call(function), [], data_type)
    }

    /// The position, if the expression is a [parameter](Self::parameter).
    pub fn as_parameter(&self) -> Option<usize> {
        let ExprKind::Call(function) = self.kind() else {
            return None;
        };
        let position = usize::try_from(function.handle()?).ok()?;
        let number: usize = function.name().strip_prefix('$')?.parse().ok()?;
        (number.checked_sub(1) == Some(position)).then_some(position)
    }
}

impl Value {
    /// Each of `values` as a value of its parameter's type. A string is parsed, and any other value
    /// must convert without loss.
    pub fn for_parameters(values: &[Self], types: &[DataType]) -> Result<Vec<Self>, EvalError> {
        if values.len() != types.len() {
            return Err(EvalError::other(format!(
                "the statement has {} parameters, but {} values were given",
                types.len(),
                values.len()
            )));
        }
        let convert = |((value, &data_type), number): ((&Self, &DataType), usize)| {
            let fault = |cause: &dyn std::fmt::Display| {
                EvalError::other(format!("parameter ${number}: {cause}"))
            };
            let converted = value.cast(data_type).map_err(|cause| fault(&cause))?;
            let is_exact = converted == *value
                || (value.as_text().is_some() && !data_type.is_text())
                || (value.data_type().common(data_type).is_some()
                    && converted.cast(value.data_type()).as_ref() == Ok(value));
            let misfit = || fault(&format_args!("{} is no {data_type}", value.as_sql()));
            is_exact.then_some(converted).ok_or_else(misfit)
        };
        values.iter().zip(types).zip(1..).map(convert).collect()
    }
}
