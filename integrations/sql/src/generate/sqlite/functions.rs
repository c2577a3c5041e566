//! The built-in scalar functions that SQLite has.

use rules::scalar::{DataType, Expr, TableCall, Value};

use crate::generate::postgres::{builtin_name, table_call};
use crate::generate::{Scope, Written};

const SAME: [&str; 21] = [
    "abs", "sign", "floor", "ceil", "exp", "sin", "cos", "tan", "pi", "power", "sqrt", "ln", "log",
    "nullif", "upper", "lower", "length", "trim", "ltrim", "rtrim", "replace",
];

pub(super) fn call(expr: &Expr, scope: &Scope<'_>) -> Written {
    let (name, inputs) = (builtin_name(expr, scope)?, expr.inputs());
    let refusal = || scope.refuse(format_args!("this call of the function {name}"));
    if inputs
        .iter()
        .any(|arg| arg.data_type().is_extension() || arg.data_type() == DataType::Interval)
    {
        return refusal();
    }
    let args = scope.each(inputs)?;
    let (list, result) = (args.join(", "), expr.data_type());
    // Below these, SQLite counts from the end of a string.
    let is_at_least = |least, arg: &Expr| arg.as_literal().and_then(Value::as_int) >= Some(least);
    let prints_alike = |arg: &Expr| arg.data_type().is_text() || arg.data_type().is_integer();
    let unit = inputs
        .first()
        .and_then(Expr::as_literal)
        .and_then(Value::as_text);
    let unit = unit.unwrap_or_default().to_ascii_lowercase();
    Ok(match (name, &args[..]) {
        _ if SAME.contains(&name) => format!("{name}({list})"),
        ("round", _)
            if result != DataType::Double && inputs[1..].iter().all(|arg| is_at_least(0, arg)) =>
        {
            format!("round({list})")
        }
        ("trunc", [_]) => format!("trunc({list})"),
        ("mod", [a, b]) if result.is_integer() => format!("({a} % {b})"),
        ("mod", _) => format!("mod({list})"),
        ("bitwise_and", [a, b]) => format!("({a} & {b})"),
        ("bitwise_or", [a, b]) => format!("({a} | {b})"),
        ("bitwise_not", [a]) => format!("(~ {a})"),
        ("random", []) => "((random() & 9007199254740991) / 9007199254740992.0)".to_owned(),
        ("now", []) => "datetime('now')".to_owned(),
        ("current_date", []) => "date('now')".to_owned(),
        ("strpos", _) => format!("instr({list})"),
        ("starts_with", _) => format!("(instr({list}) = 1)"),
        ("octet_length", _) => format!("length(CAST({list} AS BLOB))"),
        ("substring", _)
            if is_at_least(1, &inputs[1]) && inputs[2..].iter().all(|arg| is_at_least(0, arg)) =>
        {
            format!("substr({list})")
        }
        ("left", [text, count]) if is_at_least(0, &inputs[1]) => {
            format!("substr({text}, 1, {count})")
        }
        ("right", [text, count]) if is_at_least(1, &inputs[1]) => {
            format!("substr({text}, - {count})")
        }
        ("||", [a, b]) if inputs.iter().all(prints_alike) => format!("({a} || {b})"),
        ("concat", _) if inputs.iter().all(prints_alike) => {
            let parts: Vec<_> = args
                .iter()
                .map(|arg| format!("coalesce({arg}, '')"))
                .collect();
            format!("('' || {})", parts.join(" || "))
        }
        ("greatest" | "least", [only]) => only.clone(),
        // There one NULL makes the result NULL, so another argument stands in for it.
        ("greatest" | "least", _) if !expr.is_volatile() && args.len() <= 8 => {
            let word = if name == "least" { "min" } else { "max" };
            let each = args.iter().map(|arg| {
                scope
                    .dialect()
                    .ordered(format!("coalesce({arg}, {list})"), result)
            });
            format!("{word}({})", each.collect::<Vec<_>>().join(", "))
        }
        ("extract" | "date_part", [_, time]) => {
            let field =
                |code| format!("CAST(strftime('%{code}', substr({time}, 1, 19)) AS INTEGER)");
            match &*unit {
                "year" => field('Y'),
                "quarter" => format!("(({} + 2) / 3)", field('m')),
                "month" => field('m'),
                "day" => field('d'),
                "dow" => field('w'),
                "doy" => field('j'),
                "hour" => field('H'),
                "minute" => field('M'),
                _ => return refusal(),
            }
        }
        ("date_trunc", [_, time]) if matches!(&*unit, "year" | "month" | "day") => {
            format!("datetime(substr({time}, 1, 10), 'start of {unit}')")
        }
        _ => return refusal(),
    })
}

/// `generate_series` of integers, as a recursion. Only SQLite's shell has the function.
pub(super) fn series(
    call: &TableCall,
    alias: &str,
    columns: &[String],
    scope: &Scope<'_>,
) -> Written {
    table_call(call, scope)?;
    let step = call
        .args()
        .get(2)
        .map_or(Some(1), |step| step.as_literal()?.as_int());
    let (step, start, end) = match (step, call.args()) {
        (Some(step), [start, end, ..])
            if step != 0 && start.data_type().is_integer() && !call.is_volatile() =>
        {
            (step, scope.sql(start)?, scope.sql(end)?)
        }
        _ => {
            return scope.refuse(format_args!(
                "this form of the table function {}",
                call.function().name()
            ));
        }
    };
    let within = if step > 0 { "<=" } else { ">=" };
    let items = ["value", "number"]
        .iter()
        .zip(columns)
        .map(|(own, name)| format!("{own} AS {name}"));
    let items = items.collect::<Vec<_>>().join(", ");
    Ok(format!(
        "(WITH RECURSIVE series(value, number) AS (SELECT {start}, 1 WHERE {start} {within} {end} UNION ALL \
         SELECT value + ({step}), number + 1 FROM series WHERE value + ({step}) {within} {end}) \
         SELECT {items} FROM series) AS {alias}"
    ))
}
