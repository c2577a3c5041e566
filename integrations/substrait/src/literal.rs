//! Constants on both sides. No conversion here rounds.

use chrono::{DateTime, Datelike, NaiveDate};
use rules::scalar::{DataType, Decimal, Value};

use crate::message::{Message, Value as Field};
use crate::types::{Class, Type, VARIATION};

/// The day of the common era that Substrait counts from.
const EPOCH: i32 = 719_163;

/// The type of a `Literal`, and its value if we have it.
pub(crate) fn read(literal: &Message) -> (Type, Option<Value>) {
    let mut fields = literal
        .fields()
        .filter(|(name, _)| !["nullable", VARIATION].contains(name));
    let (Some((name, field)), None, false) = (fields.next(), fields.next(), literal.has_unknown())
    else {
        return (Type::UNKNOWN, None);
    };
    let none = Message::default();
    let inner = field.as_message().unwrap_or(&none);
    let sized = |names: &[&'static str]| {
        names
            .iter()
            .fold(none.clone(), |all, name| all.with(name, inner.int(name)))
    };
    let (name, parameters, value) = match (name, field) {
        ("null", _) => return (Type::read(Some(inner)).or_null_if(true), Some(Value::Null)),
        ("boolean", Field::Bool(value)) => ("bool", sized(&[]), Some(Value::Boolean(*value))),
        ("i8" | "i16" | "i32" | "i64", Field::Int(value)) => {
            (name, sized(&[]), Some(Value::Int(*value)))
        }
        ("string", Field::Text(text)) => (name, sized(&[]), Some(Value::from(&**text))),
        ("var_char", _) => (
            "varchar",
            sized(&["length"]),
            Some(inner.text("value").into()),
        ),
        ("fixed_char", Field::Text(text)) => {
            // Engines differ on whether padding counts.
            let value = (!text.ends_with(' ')).then(|| Value::from(&**text));
            (name, Message::of("length", text.chars().count()), value)
        }
        ("date", Field::Int(days)) => {
            let date = (*days as i32)
                .checked_add(EPOCH)
                .and_then(NaiveDate::from_num_days_from_ce_opt);
            (name, sized(&[]), date.map(Value::Date))
        }
        ("decimal", _) => (name, sized(&["precision", "scale"]), decimal(inner)),
        ("precision_timestamp", _) if inner.int("precision") == 6 => {
            let at = DateTime::from_timestamp_micros(inner.int("value"));
            (
                name,
                sized(&["precision"]),
                at.map(|at| Value::Timestamp(at.naive_utc())),
            )
        }
        ("precision_time" | "precision_timestamp" | "precision_timestamp_tz", _) => {
            (name, sized(&["precision"]), None)
        }
        ("fp32" | "fp64" | "binary" | "uuid" | "time" | "timestamp" | "timestamp_tz", _) => {
            (name, sized(&[]), None)
        }
        _ => return (Type::UNKNOWN, None),
    };
    let class = Class::stated(name, parameters.with(VARIATION, literal.int(VARIATION)));
    // A variation may give the bits another meaning, as an unsigned integer does.
    let value =
        value.filter(|_| !inner.has_unknown() && (literal.int(VARIATION) == 0 || name == "string"));
    let nullable = literal.get("nullable") == Some(&Field::Bool(true));
    (Type::new(class, nullable), value)
}

fn decimal(literal: &Message) -> Option<Value> {
    let Field::Bytes(bytes) = literal.get("value")? else {
        return None;
    };
    let digits = i128::from_le_bytes((**bytes).try_into().ok()?);
    let scale = literal.int("scale").try_into().ok()?;
    Decimal::try_from_i128_with_scale(digits, scale)
        .ok()
        .map(Value::Decimal)
}

/// The type and the value of an `Expression` that is a literal, or a cast of one on which all
/// engines agree.
pub(crate) fn constant(expression: &Message) -> Option<(Type, Value)> {
    let of_literal = |literal| {
        let (own, value) = read(literal);
        Some((own, value?))
    };
    match expression.choice()? {
        ("literal", literal) => of_literal(literal),
        ("cast", cast) if !cast.has_unknown() => {
            let (_, value) = of_literal(cast.at(&["input", "literal"])?)?;
            let to = Type::read(cast.message("type"));
            let value = exactly(&value, &to.class)?;
            Some((to.or_null_if(value.is_null()), value))
        }
        _ => None,
    }
}

/// The same value as one of `class`, if that holds it.
pub(crate) fn exactly(value: &Value, class: &Class) -> Option<Value> {
    let to = class.native()?;
    let number = match value {
        Value::Int(int) => Some(Decimal::from(*int)),
        Value::Decimal(decimal) => Some(*decimal),
        _ => None,
    };
    match (value, to) {
        (Value::Null, _)
        | (Value::Boolean(_), DataType::Boolean)
        | (Value::Date(_), DataType::Date)
        | (Value::Timestamp(_), DataType::Timestamp) => Some(value.clone()),
        (Value::Text(text), DataType::Text(_)) => {
            (text.chars().count() as i64 <= class.length()?).then(|| value.clone())
        }
        (Value::Text(text), DataType::Date) => {
            let date: NaiveDate = text.parse().ok()?;
            let is_iso = (1..=9999).contains(&date.year()) && date.to_string() == **text;
            is_iso.then_some(Value::Date(date))
        }
        (_, DataType::Decimal(Some(size))) => {
            let mut scaled = number?;
            scaled.rescale(size.scale.into());
            let fits = scaled.scale() == u32::from(size.scale)
                && scaled.mantissa().abs() < 10_i128.pow(size.precision.into());
            (fits && scaled == number?).then_some(Value::Decimal(scaled))
        }
        _ => {
            let whole = Some(number?.normalize()).filter(|number| number.scale() == 0)?;
            let int = whole.mantissa().try_into().ok()?;
            to.integer_range()?
                .contains(&int)
                .then_some(Value::Int(int))
        }
    }
}

/// A `Literal` of `class`, if that holds the value.
pub(crate) fn write(value: &Value, class: &Class) -> Option<Message> {
    if value.is_null() {
        let null = Message::of("null", Type::new(class.clone(), true).write()?);
        return Some(null.with("nullable", true));
    }
    let sized = |value: Field, names: &[&'static str]| {
        let with_parameter =
            |all: Message, name: &&'static str| all.with(name, class.parameter(name));
        names
            .iter()
            .fold(Message::of("value", value), with_parameter)
    };
    let literal = match exactly(value, class)? {
        Value::Boolean(value) => Message::of("boolean", value),
        Value::Int(value) => Message::of(class.name(), value),
        Value::Text(text) if class.name() == "string" => Message::of("string", &*text),
        Value::Text(text) => Message::of("var_char", sized((&*text).into(), &["length"])),
        Value::Date(date) => Message::of("date", i64::from(date.num_days_from_ce() - EPOCH)),
        Value::Decimal(value) => {
            let digits = Field::Bytes(value.mantissa().to_le_bytes().into());
            Message::of("decimal", sized(digits, &["precision", "scale"]))
        }
        Value::Timestamp(at) => {
            let micros = at.and_utc().timestamp_micros();
            Message::of("precision_timestamp", sized(micros.into(), &["precision"]))
        }
        _ => return None,
    };
    Some(match class.parameter(VARIATION) {
        0 => literal,
        variation => literal.with(VARIATION, variation),
    })
}
