//! DuckDB's spelling, where it is not PostgreSQL's.

use rules::scalar::types::{TimestampTz, Uuid};
use rules::scalar::{AggregateCall, ArithmeticOp, DataType, Expr, ExprKind, TableCall, Value};

use super::postgres::{self, Call, builtin_name, narrowed};
use super::{Dialect, Feature, Scope, Unsupported, Written};

/// The functions that PostgreSQL's spelling gives the same values.
const SAME: [&str; 40] = [
    "abs",
    "sign",
    "floor",
    "ceil",
    "exp",
    "sin",
    "cos",
    "tan",
    "pi",
    "random",
    "power",
    "sqrt",
    "ln",
    "log",
    "greatest",
    "least",
    "nullif",
    "upper",
    "lower",
    "translate",
    "length",
    "ascii",
    "ltrim",
    "rtrim",
    "replace",
    "starts_with",
    "strpos",
    "left",
    "right",
    "split_part",
    "repeat",
    "lpad",
    "rpad",
    "chr",
    "bitwise_and",
    "bitwise_or",
    "bitwise_not",
    "ARRAY[]",
    "now",
    "current_date",
];
/// The fields of a date or a timestamp that are whole numbers in both.
const FIELDS: [&str; 12] = [
    "year", "quarter", "month", "week", "day", "dow", "isodow", "doy", "hour", "minute", "isoyear",
    "decade",
];

/// DuckDB 1.5. Its quotients, averages and roots of decimals are doubles.
#[derive(Clone, Copy, Debug, Default)]
pub struct DuckDb;

impl Dialect for DuckDb {
    fn name(&self) -> &str {
        "DuckDB"
    }

    fn supports(&self, feature: Feature) -> bool {
        feature != Feature::CorrelatedLimit
    }

    fn string(&self, text: &str) -> String {
        postgres::plain_string(text)
    }

    fn type_name(&self, data_type: DataType) -> Written {
        let is_known =
            !matches!(data_type, DataType::Custom(_)) || data_type == DataType::of::<Uuid>();
        match data_type {
            // A bare `DECIMAL` has three places there.
            DataType::DECIMAL => Ok("DOUBLE".to_owned()),
            _ if let Some(element) = data_type.element() => {
                Ok(format!("{}[]", self.type_name(element)?))
            }
            _ => (postgres::type_name(data_type).filter(|_| is_known))
                .ok_or_else(|| Unsupported::new(format_args!("the type {data_type}"), self.name())),
        }
    }

    fn literal(&self, value: &Value, data_type: DataType) -> Written {
        match (value, data_type.element()) {
            (Value::Array(elements), _) if elements.is_empty() => self.typed("[]", data_type),
            (Value::Array(elements), Some(of)) => {
                let elements = elements.iter().map(|element| self.literal(element, of));
                Ok(format!(
                    "[{}]",
                    elements.collect::<Written<Vec<_>>>()?.join(", ")
                ))
            }
            (Value::Null, _) if data_type.base() == DataType::DECIMAL => {
                Ok("CAST(NULL AS DECIMAL(1, 0))".to_owned())
            }
            (Value::Decimal(number), _) if number.scale() == 0 => Ok(format!(
                "CAST({value} AS DECIMAL({}, 0))",
                value.to_string().len()
            )),
            (Value::Date(_) | Value::Timestamp(_), _) if value.to_string().ends_with("BC") => {
                Err(Unsupported::new("a date before the year 1", self.name()))
            }
            _ => postgres::literal(self, value, data_type),
        }
    }

    fn ordered(&self, sql: String, _: DataType) -> String {
        sql
    }

    fn expr(&self, expr: &Expr, scope: &Scope<'_>) -> Written {
        match (expr.kind(), expr.inputs()) {
            // A subquery runs once there for `1 month` and `30 days`, which are equal.
            (_, inputs)
                if inputs
                    .iter()
                    .any(|own| own.data_type() == DataType::Interval && scope.is_outer(own)) =>
            {
                scope.refuse("a subquery that reads an outer interval")
            }
            (ExprKind::Arithmetic(ArithmeticOp::Divide), [a, b])
                if expr.data_type().is_integer() =>
            {
                Ok(format!("({} // {})", scope.sql(a)?, scope.sql(b)?))
            }
            (ExprKind::Arithmetic(ArithmeticOp::Multiply | ArithmeticOp::Divide), _)
                if expr.data_type() == DataType::Interval =>
            {
                scope.refuse("a multiple of an interval")
            }
            (ExprKind::Like { ignore_case }, [arg, pattern]) => {
                let word = if *ignore_case { "ILIKE" } else { "LIKE" };
                let text = pattern.as_literal().and_then(Value::as_text);
                let may_escape = text.is_none_or(|text| text.contains('\\'));
                let escape = if may_escape { " ESCAPE '\\'" } else { "" };
                Ok(format!(
                    "({} {word} {}{escape})",
                    scope.sql(arg)?,
                    scope.sql(pattern)?
                ))
            }
            (ExprKind::Cast, [arg]) => cast(arg, expr, scope),
            (ExprKind::Call(_), _) => call(expr, scope),
            _ => scope.standard(expr),
        }
    }

    fn aggregate(&self, call: &AggregateCall, over: &str, scope: &Scope<'_>) -> Written {
        let own = Call::of(call, scope)?;
        let is_varying = |arg: &Expr| arg.as_literal().is_none();
        match (own.name, own.args) {
            ("string_agg", [_, separator]) if is_varying(separator) => {
                scope.refuse("string_agg with a computed separator")
            }
            ("string_agg", [value, separator]) if separator.as_literal() == Some(&Value::Null) => {
                Ok(own.text("string_agg", &format!("{}, ''", scope.sql(value)?), scope)? + over)
            }
            ("percentile_cont", [_, _, fraction])
                if call.data_type == DataType::Double && !is_varying(fraction) =>
            {
                postgres::aggregate(call, over, scope)
            }
            ("mode" | "percentile_cont" | "percentile_disc" | "jsonb_agg", _) => {
                scope.refuse(format_args!("the aggregate {}", own.name))
            }
            ("min" | "max" | "any_value", [arg]) => {
                Ok(own.text(own.name, &scope.sql(arg)?, scope)? + over)
            }
            // There it is NaN where it is undefined.
            _ if own.name == "corr"
                || own.name.starts_with("regr_") && own.name != "regr_count" =>
            {
                Ok(format!(
                    "nullif({}, 'NaN')",
                    postgres::aggregate(call, over, scope)?
                ))
            }
            _ => postgres::aggregate(call, over, scope),
        }
    }

    fn table_function(
        &self,
        call: &TableCall,
        alias: &str,
        columns: &[String],
        scope: &Scope<'_>,
    ) -> Written {
        let name = call.function().name();
        let is_same = match call.args() {
            [_] => name == "unnest",
            args => args.iter().all(|arg| arg.data_type().is_integer()),
        };
        match is_same {
            true => postgres::table_function(call, alias, columns, scope),
            false => scope.refuse(format_args!("this form of the table function {name}")),
        }
    }
}

/// Whether its text there is its text here.
fn prints_alike(arg: &Expr) -> bool {
    let own = arg.data_type();
    own.is_text()
        || own.is_integer()
        || [DataType::Null, DataType::Date, DataType::Timestamp].contains(&own)
}

fn cast(arg: &Expr, cast: &Expr, scope: &Scope<'_>) -> Written {
    let (from, sql) = (arg.data_type(), scope.sql(arg)?);
    match cast.data_type() {
        DataType::DECIMAL if from.base() == DataType::DECIMAL => Ok(sql),
        DataType::DECIMAL if from.is_integer() => Ok(format!("CAST({sql} AS DECIMAL(19, 0))")),
        DataType::Text(_)
            if !prints_alike(arg)
                && !matches!(from, DataType::Boolean | DataType::Decimal(Some(_))) =>
        {
            scope.refuse(format_args!("a cast from {from} to a string"))
        }
        _ if from == DataType::of::<TimestampTz>()
            || cast.data_type() == DataType::of::<TimestampTz>() =>
        {
            scope.refuse("the type TIMESTAMPTZ")
        }
        // There a length is ignored.
        DataType::Text(Some(length)) => Ok(format!("left(CAST({sql} AS TEXT), {length})")),
        // It may be a double there, whose halves go to the even side.
        target if target.is_integer() && from == DataType::DECIMAL => {
            Ok(format!("CAST(round({sql}) AS {target})"))
        }
        _ => scope.standard(cast),
    }
}

fn call(expr: &Expr, scope: &Scope<'_>) -> Written {
    let (name, args, result) = (builtin_name(expr, scope)?, expr.inputs(), expr.data_type());
    let list = || scope.list(&args.iter().map(narrowed).collect::<Vec<_>>());
    let unit = args
        .first()
        .and_then(Expr::as_literal)
        .and_then(Value::as_text);
    let is_field = unit.is_some_and(|unit| FIELDS.contains(&&*unit.to_ascii_lowercase()));
    let is_at_least = |least, arg: &Expr| arg.as_literal().and_then(Value::as_int) >= Some(least);
    Ok(match (name, args) {
        ("length", [arg]) if !arg.data_type().is_text() => {
            return scope.refuse("the length of bytes");
        }
        ("lpad" | "rpad", [_, _]) => format!("{name}({}, ' ')", list()?),
        _ if SAME.contains(&name) => scope.standard(expr)?,
        ("trim", _) => format!("trim({})", list()?),
        ("round", [arg]) if result == DataType::Double => {
            format!("round_even({}, 0)", scope.sql(arg)?)
        }
        ("round" | "trunc", [_]) => format!("{name}({})", list()?),
        ("round" | "trunc", [_, places]) if places.as_literal().is_some() => {
            format!("{name}({})", list()?)
        }
        ("mod", [a, b]) => format!("({} % {})", scope.sql(a)?, scope.sql(b)?),
        ("bitwise_xor", _) => format!("xor({})", scope.list(args)?),
        ("octet_length", [arg]) if arg.data_type().is_text() => format!("strlen({})", list()?),
        // There a negative start counts from the end.
        ("substring", [_, start, ..]) if is_at_least(0, start) => format!("substring({})", list()?),
        ("||", [a, b]) if prints_alike(a) && prints_alike(b) => scope.standard(expr)?,
        ("concat" | "concat_ws", _) if args.iter().all(prints_alike) => scope.standard(expr)?,
        ("extract" | "date_part", [_, time])
            if is_field && matches!(time.data_type(), DataType::Date | DataType::Timestamp) =>
        {
            let exact = if name == "extract" {
                "DECIMAL(9, 0)"
            } else {
                "DOUBLE"
            };
            format!("CAST(date_part({}) AS {exact})", list()?)
        }
        ("date_trunc", _) if result == DataType::Timestamp => {
            format!("CAST(date_trunc({}) AS TIMESTAMP)", list()?)
        }
        ("cardinality", _) => format!("len({})", list()?),
        _ => return scope.refuse(format_args!("this call of the function {name}")),
    })
}
