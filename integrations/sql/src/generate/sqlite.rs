//! SQLite's spelling. Values are as [`Stored::of`] gives them.

mod functions;

use rules::scalar::{
    AggregateCall, ArithmeticOp, DataType, Expr, ExprKind, IsTest, TableCall, Value,
};

use super::postgres::{Call, plain_string};
use super::{Dialect, Feature, Scope, Unsupported, Written};
use crate::sqlite::{Stored, glob};

/// SQLite 3.40 and later, with its mathematical functions.
///
/// Booleans are 0 and 1, and dates and timestamps ISO 8601 text. Decimals are doubles, rounded to their
/// scale where that is known. A division by zero is NULL, and an integer that overflows is a double.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sqlite;

impl Dialect for Sqlite {
    fn name(&self) -> &str {
        "SQLite"
    }

    fn supports(&self, feature: Feature) -> bool {
        matches!(feature, Feature::Materialized | Feature::AnyFullJoin)
    }

    fn string(&self, text: &str) -> String {
        plain_string(text)
    }

    fn type_name(&self, data_type: DataType) -> Written {
        let name = match data_type {
            DataType::Decimal(_) | DataType::Double => "REAL",
            DataType::Null | DataType::Text(_) | DataType::Date | DataType::Timestamp => "TEXT",
            _ if data_type.is_integer() || data_type == DataType::Boolean => "INTEGER",
            _ => {
                return Err(Unsupported::new(
                    format_args!("the type {data_type}"),
                    self.name(),
                ));
            }
        };
        Ok(name.to_owned())
    }

    fn literal(&self, value: &Value, data_type: DataType) -> Written {
        let stored = match value {
            Value::Decimal(_) => value
                .cast(DataType::Double)
                .ok()
                .and_then(|own| Stored::of(&own)),
            _ => Stored::of(value),
        };
        let number = match stored {
            Some(Stored::Null) => return Ok("NULL".to_owned()),
            Some(Stored::Text(text)) => return Ok(plain_string(&text)),
            Some(Stored::Integer(value)) => value.to_string(),
            Some(Stored::Real(value)) => format!("{value:?}").replace("inf", "9e999"),
            None => {
                return Err(Unsupported::new(
                    format_args!("the {data_type} {value}"),
                    self.name(),
                ));
            }
        };
        Ok(if number.starts_with('-') {
            format!("({number})")
        } else {
            number
        })
    }

    fn parameter(&self, number: usize, _: DataType) -> Written {
        Ok(format!("?{number}"))
    }

    fn typed(&self, sql: &str, _: DataType) -> Written {
        Ok(sql.to_owned())
    }

    fn ordered(&self, sql: String, data_type: DataType) -> String {
        match data_type {
            DataType::Text(_) | DataType::Date | DataType::Timestamp => {
                format!("{sql} COLLATE BINARY")
            }
            _ => sql,
        }
    }

    fn equated(&self, sql: String, data_type: DataType) -> String {
        self.ordered(sql, data_type)
    }

    fn expr(&self, expr: &Expr, scope: &Scope<'_>) -> Written {
        match (expr.kind(), expr.inputs()) {
            (ExprKind::IsDistinctFrom, [left, right]) => scope.equality(left, "IS NOT", right),
            (ExprKind::IsNotDistinctFrom, [left, right]) => scope.equality(left, "IS", right),
            (ExprKind::Is(test), [arg]) => Ok(format!("({} {})", scope.sql(arg)?, is_test(*test))),
            // `LIKE` ignores case there, but only that of ASCII.
            (ExprKind::Like { ignore_case }, [arg, pattern]) => {
                match pattern.as_literal().and_then(Value::as_text).and_then(glob) {
                    Some(glob) => {
                        let [arg, glob] = [scope.sql(arg)?, scope.sql(&Expr::literal(glob))?];
                        Ok(match ignore_case {
                            true => format!("(lower({arg}) GLOB lower({glob}))"),
                            false => format!("({arg} GLOB {glob})"),
                        })
                    }
                    None => scope.refuse("LIKE with this pattern"),
                }
            }
            (ExprKind::Arithmetic(op), [left, right]) => arithmetic(*op, left, right, expr, scope),
            (ExprKind::Negate, _) if !expr.data_type().is_numeric() => {
                scope.refuse("the type INTERVAL")
            }
            (ExprKind::Cast, [arg]) => cast(arg, expr.data_type(), scope),
            (ExprKind::Call(_), _) => functions::call(expr, scope),
            _ => scope.standard(expr),
        }
    }

    fn aggregate(&self, call: &AggregateCall, over: &str, scope: &Scope<'_>) -> Written {
        let own = Call::of(call, scope)?;
        let (name, args) = match (own.name, own.args) {
            _ if !own.order.is_empty() => {
                return scope.refuse(format_args!("an ordered {}", own.name));
            }
            ("count", []) if !own.distinct => ("count", "*".to_owned()),
            ("count", [arg]) => ("count", scope.equated(arg)?),
            ("min" | "bool_and" | "any_value", [arg]) => ("min", scope.ordered(arg)?),
            ("max" | "bool_or", [arg]) => ("max", scope.ordered(arg)?),
            ("sum" | "avg", [arg]) if arg.data_type().is_numeric() => (own.name, scope.sql(arg)?),
            ("string_agg", args) if !own.distinct => ("group_concat", scope.list(args)?),
            _ => return scope.refuse(format_args!("this call of the aggregate {}", own.name)),
        };
        let sql = own.text(name, &args, scope)? + over;
        Ok(match own.args {
            [arg] if name == "sum" => at_scale(sql, arg),
            _ => sql,
        })
    }

    fn table_function(
        &self,
        call: &TableCall,
        alias: &str,
        columns: &[String],
        scope: &Scope<'_>,
    ) -> Written {
        functions::series(call, alias, columns, scope)
    }

    fn limit(&self, offset: Option<&str>, fetch: Option<&str>) -> String {
        let count = |count: &str, or| match count.parse::<i64>() {
            Ok(_) => count.to_owned(),
            Err(_) => format!("coalesce({count}, {or})"),
        };
        let offset = offset.map_or(String::new(), |offset| {
            format!(" OFFSET {}", count(offset, 0))
        });
        format!("LIMIT {}{offset}", count(fetch.unwrap_or("-1"), -1))
    }

    /// A wrong path is the one error that shows a text of our choice.
    fn only_value(&self, sql: &str) -> Option<String> {
        let fail =
            "json_extract('0', 'a subquery used as a value returned ' || count(*) || ' rows')";
        Some(format!(
            "CASE WHEN count(*) > 1 THEN {fail} ELSE min({sql}) END"
        ))
    }
}

/// `TRUE` and `FALSE` could be the names of columns there.
fn is_test(test: IsTest) -> &'static str {
    match test {
        IsTest::Null | IsTest::NotNull => test.symbol(),
        IsTest::True => "IS 1",
        IsTest::NotTrue => "IS NOT 1",
        IsTest::False => "IS 0",
        IsTest::NotFalse => "IS NOT 0",
    }
}

/// The most places that a number can have, if that is known.
fn scale(expr: &Expr) -> Option<u32> {
    match (expr.data_type(), expr.kind(), expr.inputs()) {
        (DataType::Decimal(Some(size)), ..) => Some(size.scale.into()),
        (own, ..) if own.is_integer() => Some(0),
        (_, ExprKind::Literal(Value::Decimal(value)), _) => Some(value.scale()),
        (DataType::DECIMAL, ExprKind::Cast | ExprKind::Negate, [arg]) => scale(arg),
        (_, ExprKind::Arithmetic(ArithmeticOp::Multiply), [a, b]) => Some(scale(a)? + scale(b)?),
        (_, ExprKind::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract), [a, b]) => {
            Some(scale(a)?.max(scale(b)?))
        }
        _ => None,
    }
}

/// Takes the binary noise from a decimal with the scale of `like`, so that `0.1 + 0.2` is `0.3`.
fn at_scale(sql: String, like: &Expr) -> String {
    match scale(like) {
        Some(places @ 1..=12) => format!("round({sql}, {places})"),
        _ => sql,
    }
}

fn arithmetic(
    op: ArithmeticOp,
    left: &Expr,
    right: &Expr,
    expr: &Expr,
    scope: &Scope<'_>,
) -> Written {
    let (result, sign) = (expr.data_type(), op.symbol());
    if let (DataType::Timestamp, Some(Value::Interval(span))) = (result, right.as_literal())
        && span.months == 0
        && span.micros % 1_000_000 == 0
    {
        let seconds = i64::from(span.days) * 86_400 + span.micros / 1_000_000;
        let seconds = if op == ArithmeticOp::Add {
            seconds
        } else {
            -seconds
        };
        // The fraction is cut off before `datetime` can round it, and put back.
        let at = scope.sql(left)?;
        return Ok(format!(
            "(datetime(substr({at}, 1, 19), '{seconds} seconds') || substr({at}, 20))"
        ));
    }
    let (a, b) = (scope.sql(left)?, scope.sql(right)?);
    Ok(match (left.data_type(), right.data_type()) {
        (DataType::Date, DataType::Date) => {
            format!("CAST(julianday({a}) - julianday({b}) AS INTEGER)")
        }
        (DataType::Date, _) if result == DataType::Date => {
            format!("date(julianday({a}) {sign} {b})")
        }
        (_, DataType::Date) if result == DataType::Date => format!("date({a} + julianday({b}))"),
        _ if result.is_integer() => format!("({a} {sign} {b})"),
        _ if !result.is_numeric() => return scope.refuse("this arithmetic on times"),
        // A whole decimal is stored as an integer.
        _ if op == ArithmeticOp::Divide => format!("(CAST({a} AS REAL) / {b})"),
        _ if op == ArithmeticOp::Remainder => format!("mod({a}, {b})"),
        _ => at_scale(format!("({a} {sign} {b})"), expr),
    })
}

fn cast(arg: &Expr, target: DataType, scope: &Scope<'_>) -> Written {
    let (from, sql) = (arg.data_type(), scope.sql(arg)?);
    let is_time = matches!(from, DataType::Date | DataType::Timestamp);
    Ok(match target {
        _ if target.includes(from) => sql,
        _ if target.is_integer() && (from.is_integer() || from == DataType::Boolean) => sql,
        _ if target.is_integer() && from.base() == DataType::DECIMAL => {
            format!("CAST(round({sql}) AS INTEGER)")
        }
        _ if target.is_integer() && from.is_text() => format!("CAST({sql} AS INTEGER)"),
        DataType::Boolean if from.is_integer() => format!("({sql} <> 0)"),
        DataType::DECIMAL if from.is_numeric() => sql,
        DataType::Decimal(Some(size)) if from.is_numeric() => {
            format!("round({sql}, {})", size.scale)
        }
        DataType::Double if from.is_numeric() => format!("CAST({sql} AS REAL)"),
        DataType::Timestamp if from == DataType::Date => format!("({sql} || ' 00:00:00')"),
        DataType::Date if from == DataType::Timestamp => format!("substr({sql}, 1, 10)"),
        DataType::Text(Some(length)) => {
            format!("substr({}, 1, {length})", cast(arg, DataType::TEXT, scope)?)
        }
        DataType::TEXT if from.is_integer() || is_time => format!("CAST({sql} AS TEXT)"),
        DataType::TEXT if from == DataType::Boolean => {
            format!("(CASE {sql} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END)")
        }
        _ => return scope.refuse(format_args!("a cast from {from} to {target}")),
    })
}
