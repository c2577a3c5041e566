//! Literals.

use rules::scalar::{DataType, Expr, Value};
use sqlparser::ast::{self, DateTimeField};

use crate::error::{Error, Result, excerpt};

pub(super) fn value(value: &ast::Value) -> Result<Expr> {
    use ast::Value as V;
    match value {
        V::Null => Ok(Expr::null(DataType::Null)),
        V::Boolean(value) => Ok(Expr::boolean(*value)),
        V::Number(digits, false) => number(digits),
        V::SingleQuotedString(text)
        | V::EscapedStringLiteral(text)
        | V::UnicodeStringLiteral(text)
        | V::NationalStringLiteral(text)
        | V::DollarQuotedString(ast::DollarQuotedString {
            value: text,
            tag: _,
        }) => Ok(Expr::literal(text.as_str())),
        V::Placeholder(name) => Err(Error::unsupported(format!("the parameter {name}"))),
        other => Err(Error::unsupported(format!(
            "the literal {}",
            excerpt(other)
        ))),
    }
}

/// The text of a number.
pub(super) fn digits(expr: &ast::Expr) -> Option<&str> {
    match expr {
        ast::Expr::Value(ast::ValueWithSpan {
            value: ast::Value::Number(digits, false),
            ..
        }) => Some(digits),
        _ => None,
    }
}

/// The narrowest integer, or else a decimal. With an exponent that no decimal reaches, a double.
pub(super) fn number(text: &str) -> Result<Expr> {
    let text = text.replace('_', "");
    if let Ok(integer) = text.parse::<i64>() {
        return Ok(i32::try_from(integer).map_or_else(|_| Expr::literal(integer), Expr::literal));
    }
    let is_extreme = text.contains(['e', 'E'])
        && text
            .parse::<f64>()
            .is_ok_and(|value| value != 0.0 && !(1e-18..1e28).contains(&value.abs()));
    let data_type = if is_extreme {
        DataType::Double
    } else {
        DataType::DECIMAL
    };
    Ok(Expr::typed_literal(
        Value::parse(&text, data_type)?,
        data_type,
    ))
}

/// `INTERVAL '3 days'`, or `INTERVAL '3' DAY`.
pub(super) fn interval(interval: &ast::Interval) -> Result<Expr> {
    let ast::Interval {
        value: count,
        leading_field,
        leading_precision,
        last_field,
        fractional_seconds_precision,
    } = interval;
    let unsupported = || {
        Error::unsupported(excerpt(interval)).with_help("write it like INTERVAL '1 year 2 days'")
    };
    let (ast::Expr::Value(count), None, None) =
        (&**count, last_field, fractional_seconds_precision)
    else {
        return Err(unsupported());
    };
    let text = match (&count.value, leading_field) {
        (ast::Value::SingleQuotedString(text), None) => text.clone(),
        (ast::Value::SingleQuotedString(count) | ast::Value::Number(count, false), Some(unit)) => {
            let is_whole = count.trim().parse::<i64>().is_ok();
            // After SECOND, a precision would round the fraction.
            let takes_fraction = *unit == DateTimeField::Second && leading_precision.is_none();
            if !(is_whole || takes_fraction && count.trim().parse::<f64>().is_ok()) {
                return Err(unsupported());
            }
            format!("{count} {unit}")
        }
        _ => return Err(unsupported()),
    };
    Ok(Expr::literal(Value::parse(&text, DataType::Interval)?))
}
