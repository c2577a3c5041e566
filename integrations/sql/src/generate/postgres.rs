//! PostgreSQL's spelling, which is every dialect's default.
//!
//! The text does not depend on the session's settings or the database's collation, but for letter case,
//! and for times that are cast to or from strings.

mod aggregates;
mod functions;

use rules::scalar::types::{Bytea, Json, Jsonb, TimestampTz, Uuid};
use rules::scalar::{ArithmeticOp, DataType, Expr, ExprKind, Value};

use super::{Dialect, Scope, Written};
pub(super) use aggregates::{Call, aggregate};
pub(super) use functions::{builtin_name, call, table_call, table_function};

const ZONED: DataType = DataType::of::<TimestampTz>();

/// PostgreSQL 15 and later.
#[derive(Clone, Copy, Debug, Default)]
pub struct Postgres;

impl Dialect for Postgres {
    fn name(&self) -> &str {
        "PostgreSQL"
    }

    fn expr(&self, expr: &Expr, scope: &Scope<'_>) -> Written {
        // As a join's condition it would compare every pair. Arrays can be hashed, and take NULL for equal.
        if let (ExprKind::IsNotDistinctFrom, [a, b]) = (expr.kind(), expr.inputs())
            && !a.columns().is_empty()
            && !b.columns().is_empty()
            && let Some(common) = a.data_type().common(b.data_type())
            && common.element().is_none()
            && common != DataType::Null
        {
            let array = |own| self.typed(&format!("ARRAY[{}]", scope.sql(own)?), common.array());
            return Ok(format!("({} = {})", array(a)?, array(b)?));
        }
        scope.standard(expr)
    }
}

/// It reads the same whatever `standard_conforming_strings` is.
pub(super) fn string(text: &str) -> String {
    match text.contains('\\') {
        true => format!("E{}", plain_string(&text.replace('\\', "\\\\"))),
        false => plain_string(text),
    }
}

pub(super) fn plain_string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(super) fn type_name(data_type: DataType) -> Option<String> {
    const CUSTOM: [DataType; 5] = [
        ZONED,
        DataType::of::<Uuid>(),
        DataType::of::<Bytea>(),
        DataType::of::<Json>(),
        DataType::of::<Jsonb>(),
    ];
    match data_type {
        DataType::Null | DataType::TEXT => Some("TEXT".to_owned()),
        _ if let Some(element) = data_type.element() => Some(format!("{}[]", type_name(element)?)),
        DataType::Opaque(_) => None,
        DataType::Custom(_) if !CUSTOM.contains(&data_type) => None,
        _ => Some(data_type.to_string()),
    }
}

pub(super) fn literal(
    dialect: &(impl Dialect + ?Sized),
    value: &Value,
    data_type: DataType,
) -> Written {
    let bare = || match value.to_string() {
        negative if negative.starts_with('-') => format!("({negative})"),
        digits => digits,
    };
    match value {
        Value::Null if data_type == DataType::Null => Ok("NULL".to_owned()),
        Value::Null => dialect.typed("NULL", data_type),
        Value::Boolean(value) => Ok(if *value { "TRUE" } else { "FALSE" }.to_owned()),
        Value::Text(text) => Ok(dialect.string(text)),
        Value::Int(_) if value.data_type() == data_type => Ok(bare()),
        Value::Decimal(number) if number.scale() > 0 => Ok(bare()),
        Value::Int(_) | Value::Decimal(_) => dialect.typed(&bare(), data_type),
        // Each part has its sign, which some interval styles would otherwise take from the first.
        Value::Interval(span) if span.months < 0 || span.days < 0 => {
            let (months, days, micros) = (span.months, span.days, span.micros);
            let text = format!("{months} months {days:+} days {micros:+} microseconds");
            dialect.typed(&dialect.string(&text), data_type)
        }
        _ => dialect.typed(&dialect.string(&value.to_string()), data_type),
    }
}

/// An argument of a function that takes any type, which a bare string or NULL lacks.
pub(super) fn argument(arg: &Expr, scope: &Scope<'_>) -> Written {
    match arg.as_literal() {
        Some(Value::Text(_)) => scope.dialect().typed(&scope.sql(arg)?, DataType::TEXT),
        _ if arg.data_type() == DataType::Null => scope.dialect().typed("NULL", DataType::TEXT),
        _ => scope.sql(arg),
    }
}

/// A count or a position, which is a `BIGINT` here and an `INTEGER` there.
pub(super) fn narrowed(arg: &Expr) -> Expr {
    match (arg.kind(), arg.inputs()) {
        _ if arg.data_type() != DataType::BigInt => arg.clone(),
        (ExprKind::Literal(Value::Int(count)), _) => {
            Expr::literal((*count).clamp(i32::MIN.into(), i32::MAX.into()))
        }
        (ExprKind::Cast, [inner]) if DataType::Integer.includes(inner.data_type()) => inner.clone(),
        _ => arg.clone().cast(DataType::Integer),
    }
}

/// Turns a time with a zone into one without, or the reverse.
fn in_utc(sql: &str) -> String {
    format!("({sql} AT TIME ZONE 'UTC')")
}

pub(super) fn arithmetic(
    op: ArithmeticOp,
    left: &Expr,
    right: &Expr,
    scope: &Scope<'_>,
) -> Written {
    let types = [left.data_type(), right.data_type()];
    if op == ArithmeticOp::Remainder && types.contains(&DataType::Double) {
        return scope.refuse("the remainder of doubles");
    }
    let operand = |own: &Expr| match types.contains(&DataType::Date) {
        true => scope.sql(&narrowed(own)),
        false => scope.sql(own),
    };
    Ok(format!(
        "({} {} {})",
        operand(left)?,
        op.symbol(),
        operand(right)?
    ))
}

pub(super) fn cast(arg: &Expr, target: DataType, scope: &Scope<'_>) -> Written {
    let (from, mut sql) = (arg.data_type(), scope.sql(arg)?);
    let to = |sql: &str, target| {
        Ok(format!(
            "CAST({sql} AS {})",
            scope.dialect().type_name(target)?
        ))
    };
    match (from, target) {
        (DataType::Date | DataType::Timestamp, _) if target == ZONED => {
            return Ok(in_utc(&to(&sql, DataType::Timestamp)?));
        }
        (_, DataType::Date | DataType::Timestamp) if from == ZONED => sql = in_utc(&sql),
        (DataType::Boolean, DataType::SmallInt | DataType::BigInt) => {
            sql = to(&sql, DataType::Integer)?
        }
        (_, DataType::Boolean) if from.is_integer() => return Ok(format!("({sql} <> 0)")),
        _ => {}
    }
    to(&sql, target)
}

/// A value that was picked by bytes. It must not hand that collation on to what reads it.
fn picked(sql: String, data_type: DataType, scope: &Scope<'_>) -> String {
    match scope
        .dialect()
        .ordered(String::new(), data_type)
        .contains("COLLATE \"C\"")
    {
        true => format!("({sql} COLLATE \"default\")"),
        false => sql,
    }
}
