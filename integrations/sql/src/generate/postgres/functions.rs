//! The built-in scalar and table functions in PostgreSQL.

use rules::scalar::{DataType, Expr, ExprKind, Functions, TableCall, Value};

use super::{ZONED, argument, in_utc, narrowed, picked};
use crate::generate::{Scope, Written};

/// The functions whose `BIGINT` parameters are `INTEGER` there.
const COUNTING: [&str; 16] = [
    "round",
    "trunc",
    "left",
    "right",
    "substring",
    "overlay",
    "split_part",
    "repeat",
    "lpad",
    "rpad",
    "chr",
    "[]",
    "[:]",
    "array_length",
    "array_upper",
    "array_lower",
];

/// The name of the built-in function that `expr` calls. No engine can be taken to have a user's.
pub(in crate::generate) fn builtin_name<'e>(expr: &'e Expr, scope: &Scope<'_>) -> Written<&'e str> {
    let ExprKind::Call(function) = expr.kind() else {
        return scope.refuse(format_args!("{:?} as a call", expr.kind()));
    };
    let types: Vec<_> = expr.inputs().iter().map(Expr::data_type).collect();
    let builtin = Functions::builtin().scalar_for(function.name(), &types);
    // No two calls of a volatile function are equal.
    let is_builtin = builtin.is_some_and(|own| own == *function || own.name() == "random");
    match is_builtin {
        true => Ok(function.name()),
        false => scope.refuse(format_args!("the function {}", function.name())),
    }
}

pub(in crate::generate) fn call(expr: &Expr, scope: &Scope<'_>) -> Written {
    let (name, inputs, result) = (builtin_name(expr, scope)?, expr.inputs(), expr.data_type());
    let is_of_time = [
        "+",
        "-",
        "extract",
        "date_part",
        "date_trunc",
        "to_char",
        "age",
    ]
    .contains(&name);
    let is_generic =
        result.is_extension() || inputs.iter().any(|arg| arg.data_type().is_extension());
    let is_element = |position| name == "ARRAY[]" || (name == "[]" && position == 0);
    let arg = |(position, arg): (usize, &Expr)| match arg.data_type() {
        own if own == ZONED && is_of_time => Ok(in_utc(&scope.sql(arg)?)),
        DataType::BigInt if is_element(position) => scope.sql(arg),
        DataType::BigInt if COUNTING.contains(&name) => scope.sql(&narrowed(arg)),
        DataType::BigInt if position == 1 && is_json_step(name, inputs) => {
            scope.sql(&narrowed(arg))
        }
        _ if matches!(name, "greatest" | "least") => scope.ordered(arg),
        _ if is_generic || matches!(name, "row_text" | "nullif") => argument(arg, scope),
        _ => scope.sql(arg),
    };
    let args = inputs
        .iter()
        .enumerate()
        .map(arg)
        .collect::<Written<Vec<_>>>()?;
    let sql = spelt(name, &args, expr, scope)?;
    Ok(if is_of_time && result == ZONED {
        in_utc(&sql)
    } else {
        sql
    })
}

fn is_json_step(name: &str, inputs: &[Expr]) -> bool {
    matches!(name, "->" | "->>" | "-") && matches!(inputs[0].data_type(), DataType::Custom(_))
}

fn spelt(name: &str, args: &[String], expr: &Expr, scope: &Scope<'_>) -> Written {
    let (list, inputs, result) = (args.join(", "), expr.inputs(), expr.data_type());
    let infix = |operator: &str| format!("({})", args.join(&format!(" {operator} ")));
    Ok(match (name, args) {
        ("now", []) => in_utc("now()"),
        ("current_date", []) => format!("CAST({} AS DATE)", in_utc("now()")),
        ("greatest" | "least", _) => picked(format!("{name}({list})"), result, scope),
        ("extract", [unit, time]) => match inputs[0].as_literal() {
            Some(Value::Text(_)) if unit.starts_with('\'') => {
                format!("EXTRACT({unit} FROM {time})")
            }
            _ => format!("pg_catalog.extract({list})"),
        },
        ("round" | "trunc", [value, places]) if result == DataType::Double => {
            format!("CAST({name}(CAST({value} AS DECIMAL), {places}) AS DOUBLE PRECISION)")
        }
        ("mod", _) if result == DataType::Double => {
            return scope.refuse("the remainder of doubles");
        }
        ("trim", _) => format!("btrim({list})"),
        ("regexp_substring", _) => format!("substring({list})"),
        ("row_text", _) => format!("CAST(ROW({list}) AS TEXT)"),
        ("bitwise_and", _) => infix("&"),
        ("bitwise_or", _) => infix("|"),
        ("bitwise_xor", _) => infix("#"),
        ("bitwise_not", _) => format!("(~ {list})"),
        ("shift_left", _) => infix("<<"),
        ("shift_right", _) => infix(">>"),
        ("ARRAY[]", []) => scope.dialect().typed("ARRAY[]", result)?,
        ("ARRAY[]", _) => format!("(ARRAY[{list}])"),
        ("[]", [whole, key]) => format!("(({whole})[{key}])"),
        ("[:]", [whole, first, last]) => format!("(({whole})[{first}:{last}])"),
        (_, [value, array]) if let Some(operator) = name.strip_suffix(" ANY") => {
            let value = match operator {
                "=" | "<>" => value.clone(),
                _ => scope
                    .dialect()
                    .ordered(value.clone(), inputs[0].data_type()),
            };
            // Around a subquery, the cast keeps it from being taken for the rows to compare with.
            let array = scope.dialect().typed(array, inputs[1].data_type())?;
            format!("({value} {operator} ANY ({array}))")
        }
        (_, [_, _]) if !name.starts_with(|first: char| first.is_ascii_alphabetic()) => infix(name),
        _ => format!("{name}({list})"),
    })
}

/// `name(args)`, for a built-in function.
pub(in crate::generate) fn table_call(call: &TableCall, scope: &Scope<'_>) -> Written {
    let name = call.function().name();
    let builtin = Functions::builtin().table(name).cloned();
    let same = |own| TableCall::new(own, call.signature().clone(), call.args().to_vec());
    if builtin.map(same).as_ref() != Some(call) {
        return scope.refuse(format_args!("the table function {name}"));
    }
    Ok(format!("{name}({})", scope.list(call.args())?))
}

pub(in crate::generate) fn table_function(
    call: &TableCall,
    alias: &str,
    columns: &[String],
    scope: &Scope<'_>,
) -> Written {
    let is_numbered = columns.len() > call.signature().columns().len();
    let ordinality = if is_numbered { " WITH ORDINALITY" } else { "" };
    Ok(format!(
        "{}{ordinality} AS {alias}({})",
        table_call(call, scope)?,
        columns.join(", ")
    ))
}
