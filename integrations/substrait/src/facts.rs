//! What is sure of an expression in any engine.
//!
//! Substrait leaves overflow and much else to the engine. So an expression counts as one that may
//! fail, or give another value each time, unless it is made only of what is listed here.

use chrono::Datelike;
use rules::scalar::Value;

use crate::error::{Result, invalid};
use crate::functions::{Functions, NATIVE, operands, passes_null_on};
use crate::literal::{self, constant, exactly};
use crate::message::Message;
use crate::references::Reference;
use crate::types::{Class, Type};

const RETURN_NULL: i64 = 1;

pub(crate) struct Facts {
    pub(crate) result: Type,
    /// It cannot fail, and equal rows give equal values.
    pub(crate) is_safe: bool,
    /// It is NULL if any field that it reads is.
    pub(crate) is_strict: bool,
}

/// An operand, and what is known of it.
type Operand<'a> = (&'a Message, Facts);

impl Facts {
    fn unknown(result: Type) -> Self {
        Self {
            result,
            is_safe: false,
            is_strict: false,
        }
    }

    fn leaf(result: Type) -> Self {
        Self {
            result,
            is_safe: true,
            is_strict: true,
        }
    }

    /// For an operation that is itself safe or strict, as given.
    fn over(operands: &[Operand<'_>], result: Type, is_safe: bool, is_strict: bool) -> Self {
        Self {
            result,
            is_safe: is_safe && operands.iter().all(|(_, facts)| facts.is_safe),
            is_strict: is_strict && operands.iter().all(|(_, facts)| facts.is_strict),
        }
    }
}

/// The row that expressions read.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) functions: &'a Functions,
    pub(crate) row: &'a [Type],
}

impl Scope<'_> {
    /// Fails if the expression is empty, or names a field or a function that is not there.
    pub(crate) fn facts(self, expression: &Message) -> Result<Facts> {
        let Some((kind, body)) = expression.choice() else {
            return match expression.has_only(&[]) {
                true => invalid("an expression is empty"),
                false => Ok(Facts::unknown(Type::UNKNOWN)),
            };
        };
        Ok(match kind {
            "literal" if body.has_only(&[]) => return invalid("a literal has no value"),
            "literal" => Facts::leaf(literal::read(body).0),
            "dynamic_parameter" => Facts::leaf(Type::read(body.message("type"))),
            // An outer reference is not safe: hosts can decorrelate it only in some places.
            "selection" => match Reference::of(body, 0) {
                Some(reference) if reference.is_plain => {
                    Facts::leaf(reference.pick(self.row)?.clone())
                }
                Some(reference) => reference
                    .pick(self.row)
                    .map(|_| Facts::unknown(Type::UNKNOWN))?,
                None => Facts::unknown(Type::UNKNOWN),
            },
            "scalar_function" => self.call(body)?,
            "window_function" => Facts::unknown(Type::read(body.message("output_type"))),
            "cast" => self.cast(expression, body)?,
            "if_then" => self.choice(body)?,
            "singular_or_list" => {
                let all = self.each(body.messages("value").chain(body.messages("options")))?;
                Facts::over(
                    &all,
                    Type::boolean(any_nullable(&all)),
                    are_alike(&all),
                    false,
                )
            }
            "subquery" if !body.has("scalar") => {
                Facts::unknown(Type::boolean(!body.has("set_predicate")))
            }
            _ => Facts::unknown(Type::UNKNOWN),
        })
    }

    /// The same for a `Measure`.
    pub(crate) fn measure(self, measure: &Message) -> Result<Facts> {
        let Some(call) = measure.message("measure") else {
            return invalid("a measure has no function");
        };
        let keys = call.messages("sorts").flat_map(|key| key.messages("expr"));
        let all = self.each(operands(call).chain(keys).chain(measure.messages("filter")))?;
        let usual = match (self.functions.standard_name(call)?, all.first()) {
            (Some("count"), _) => Some(Type::new(Class::simple("i64"), false)),
            (Some("min" | "max"), Some((_, first))) => Some(first.result.or_null_if(true)),
            (Some("sum" | "avg"), Some((_, first))) if first.result.class.is_number() => {
                Some(Type::new(Class::Number, true))
            }
            _ => None,
        };
        let is_known = usual.is_some();
        Ok(Facts::over(&all, stated_or(call, usual), is_known, false))
    }

    fn each<'m>(self, all: impl Iterator<Item = &'m Message>) -> Result<Vec<Operand<'m>>> {
        all.map(|one| Ok((one, self.facts(one)?))).collect()
    }

    fn call(self, call: &Message) -> Result<Facts> {
        let all = self.each(operands(call))?;
        let name = self.functions.standard_name(call)?.unwrap_or_default();
        let is_text = |(_, facts): &Operand<'_>| facts.result.class.length().is_some();
        let value = |(expression, _): &Operand<'_>| constant(expression).map(|(_, value)| value);
        let kind = NATIVE
            .iter()
            .find(|native| native.name == name)
            .map(|native| &native.kind);
        let (is_safe, is_strict) = match (name, &all[..]) {
            ("like" | "ilike", [text, pattern, escape @ ..]) => {
                let is_plain = value(pattern)
                    .as_ref()
                    .and_then(Value::as_text)
                    .is_some_and(|text| !text.contains('\\'));
                let has_no_escape = escape
                    .iter()
                    .all(|escape| value(escape) == Some(Value::Null));
                (is_text(text) && is_plain && has_no_escape, has_no_escape)
            }
            ("and" | "or" | "not", _) => (
                all.iter()
                    .all(|(_, facts)| facts.result.class.name() == "bool"),
                name == "not",
            ),
            ("between" | "coalesce", _) => (are_alike(&all), false),
            _ if kind.is_some() => (are_alike(&all), kind.is_some_and(passes_null_on)),
            ("lower" | "upper" | "char_length" | "character_length", [_])
            | ("starts_with" | "ends_with" | "contains", [_, _]) => (all.iter().all(is_text), true),
            ("substring", [text, bounds @ ..]) => {
                let is_small = |bound| matches!(value(bound), Some(Value::Int(1..=1_000_000)));
                (is_text(text) && bounds.iter().all(is_small), true)
            }
            ("extract" | "date_part", [unit @ .., (_, of)]) => {
                let named = call
                    .messages("arguments")
                    .next()
                    .map(|first| first.text("enum").into());
                let unit = unit.first().map_or(named, value);
                let unit = unit
                    .as_ref()
                    .and_then(Value::as_text)
                    .map(str::to_lowercase);
                let is_usual =
                    matches!(unit.as_deref(), Some("year" | "quarter" | "month" | "day"));
                let of = of.result.class.name();
                (
                    is_usual && matches!(of, "date" | "timestamp" | "precision_timestamp"),
                    true,
                )
            }
            ("add" | "subtract", [(left, _), (right, _)]) => (is_modest_sum(left, right), true),
            ("multiply" | "divide" | "modulus" | "negate" | "abs", _) => (false, true),
            _ => (false, false),
        };
        let usual = kind.map(|kind| Type::boolean(passes_null_on(kind) && any_nullable(&all)));
        Ok(Facts::over(
            &all,
            stated_or(call, usual),
            is_safe,
            is_strict,
        ))
    }

    fn cast(self, expression: &Message, cast: &Message) -> Result<Facts> {
        let all = self.each(cast.messages("input"))?;
        let [(_, input)] = &all[..] else {
            return invalid("a cast has no input");
        };
        let to = Type::read(cast.message("type"));
        let is_lenient = cast.int("failure_behavior") == RETURN_NULL;
        let fits =
            holds_all(&to.class, &input.result.class) && (to.nullable || !input.result.nullable);
        let is_safe = is_lenient || fits || constant(expression).is_some();
        Ok(Facts::over(&all, to, is_safe, true))
    }

    fn choice(self, body: &Message) -> Result<Facts> {
        let parts = |name| {
            body.messages("ifs")
                .flat_map(move |clause| clause.messages(name))
        };
        let tests = self.each(parts("if"))?;
        let results = self.each(parts("then").chain(body.messages("else")))?;
        let mut classes = results.iter().map(|(_, facts)| &facts.result.class);
        let class = classes
            .next()
            .filter(|first| classes.all(|other| other.is_same(first)));
        let result = class.map_or(Type::UNKNOWN, |class| {
            Type::new(class.clone(), any_nullable(&results) || !body.has("else"))
        });
        let is_safe = class.is_some() && tests.iter().all(|(_, facts)| facts.is_safe);
        Ok(Facts::over(&results, result, is_safe, false))
    }
}

fn stated_or(call: &Message, usual: Option<Type>) -> Type {
    match call.message("output_type") {
        None => usual.unwrap_or(Type::UNKNOWN),
        stated => Type::read(stated),
    }
}

fn any_nullable(operands: &[Operand<'_>]) -> bool {
    operands.iter().any(|(_, facts)| facts.result.nullable)
}

/// Whether a host can bring the operands to one type without a cast that may fail.
fn are_alike(operands: &[Operand<'_>]) -> bool {
    let Some(((_, first), others)) = operands.split_first() else {
        return false;
    };
    let first = &first.result.class;
    others.iter().all(|(expression, facts)| {
        let other = &facts.result.class;
        // No engine has more than 38 digits for certain.
        let fit_together = first
            .digits()
            .zip(other.digits())
            .is_none_or(|(a, b)| a.0.max(b.0) + a.1.max(b.1) <= 38);
        first.is_same(other) && first.is_totally_ordered()
            || first.is_number() && other.is_number() && fit_together
            || first.length().is_some() && other.length().is_some()
            || constant(expression).is_some_and(|(_, value)| exactly(&value, first).is_some())
    })
}

/// Whether a cast to `to` cannot fail.
pub(crate) fn holds_all(to: &Class, from: &Class) -> bool {
    let is_wider_number = to
        .digits()
        .zip(from.digits())
        .is_some_and(|(wide, narrow)| {
            // An integer type holds only some of the numbers with its most digits.
            let spare = i64::from(to.name() != "decimal");
            wide.0 >= narrow.0 + spare && wide.1 >= narrow.1
        });
    to.is_same(from)
        || is_wider_number
        || to.name() == "fp64" && from.is_number()
        || to
            .length()
            .zip(from.length())
            .is_some_and(|(wide, narrow)| wide >= narrow)
}

/// Whether both are constants so far from any limit that their sum and their difference exist.
fn is_modest_sum(left: &Message, right: &Message) -> bool {
    let is_small = |expression: &Message| match constant(expression) {
        Some((own, value @ (Value::Int(_) | Value::Decimal(_)))) => {
            own.class.name() != "i8" && value.to_f64().is_some_and(|x| x.abs() < 10_000.0)
        }
        _ => false,
    };
    let is_modern = matches!(constant(left), Some((_, Value::Date(date))) if (1800..2150).contains(&date.year()));
    let is_long = |part: &Message| {
        let limits = [
            ("years", 30),
            ("months", 360),
            ("days", 10_000),
            ("seconds", 86_400),
        ];
        limits
            .iter()
            .any(|(unit, limit)| part.int(unit).abs() > *limit)
    };
    let is_short_interval = right.message("literal").is_some_and(|literal| {
        literal
            .fields()
            .any(|(name, _)| name.starts_with("interval_"))
            && !literal.any(&is_long)
    });
    is_small(left) && is_small(right) || is_modern && is_short_interval
}
