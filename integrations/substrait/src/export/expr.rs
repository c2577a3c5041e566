//! Expressions and measures.

use rules::ColumnId;
use rules::scalar::{AggregateCall, AggregateFunction, Conjuncts, DataType, Expr, ExprKind, Value};

use super::{Exporter, Result, Row};
use crate::error::{Inexpressible, inexpressible};
use crate::facts::{Scope, holds_all};
use crate::functions::{NATIVE, passes_null_on};
use crate::host::is_stay_mark;
use crate::literal;
use crate::message::{Message, Value as Field};
use crate::references::{field, map_references};
use crate::types::{Class, Type};

const THROW_EXCEPTION: i64 = 2;

/// An expression or a measure, and its type.
pub(super) type Typed = (Message, Type);

impl Row {
    pub(super) fn field(&self, id: ColumnId) -> Result<Typed> {
        match self.positions.get(&id) {
            Some(&position) => Ok((field(position), self.types[position].clone())),
            None => inexpressible("a reference to an outer row"),
        }
    }
}

/// The same value with another nullability, unless the type is unknown.
pub(super) fn restated(value: &Typed, to: &Type) -> Option<Typed> {
    match value.0.message("scalar_function") {
        // The producer may have been wrong to call the result required, and then a cast would fail.
        Some(call) if !to.nullable => {
            let call = call.clone().with("output_type", to.write()?);
            Some((Message::of("scalar_function", call), to.clone()))
        }
        _ => cast(value, to),
    }
}

fn cast((input, _): &Typed, to: &Type) -> Option<Typed> {
    let cast = Message::of("type", to.write()?).with("input", input.clone());
    Some((
        Message::of("cast", cast.with("failure_behavior", THROW_EXCEPTION)),
        to.clone(),
    ))
}

fn constant(value: &Value, class: &Class) -> Option<Typed> {
    let literal = Message::of("literal", literal::write(value, class)?);
    Some((literal, Type::new(class.clone(), value.is_null())))
}

/// The same value in a type that holds it.
fn convert(value: Typed, to: &Class) -> Result<Typed> {
    let from = &value.1;
    if from.class == *to || !matches!((&from.class, to), (Class::Stated(..), Class::Stated(..))) {
        return Ok(value);
    }
    let converted =
        cast(&value, &Type::new(to.clone(), from.nullable)).filter(|_| holds_all(to, &from.class));
    converted
        .ok_or_else(|| Inexpressible(format!("a `{}` as a `{}`", from.class.name(), to.name())))
}

impl Exporter<'_> {
    pub(super) fn condition(&mut self, expr: &Expr, row: &Row) -> Result<Message> {
        Ok(self.expr_as(expr, Some(&Class::simple("bool")), row)?.0)
    }

    /// The conditions, each with the relation that it is pinned to: first the safe ones, and then
    /// the others in the order in which the plan applied them.
    pub(super) fn in_safe_order(&self, predicate: &Conjuncts) -> Vec<(Option<usize>, Expr)> {
        let mut all = Vec::from_iter(
            predicate
                .iter()
                .filter(|one| !is_stay_mark(one))
                .map(|one| (self.pinned_to(one), one.clone())),
        );
        all.sort_by_key(|(relation, _)| *relation);
        all
    }

    fn pinned_to(&self, expr: &Expr) -> Option<usize> {
        let own = match expr.kind() {
            _ if !expr.is_volatile() => return None,
            ExprKind::Call(function) => function
                .handle()
                .and_then(|handle| self.host.templates.get_index(handle as usize)?.pinned_to),
            _ => None,
        };
        expr.inputs()
            .iter()
            .map(|input| self.pinned_to(input))
            .fold(own, Option::max)
    }

    /// The expression in the `wanted` type, where the place that it goes to has one.
    pub(super) fn expr_as(
        &mut self,
        expr: &Expr,
        wanted: Option<&Class>,
        row: &Row,
    ) -> Result<Typed> {
        if let Some(literal) = expr
            .as_literal()
            .zip(wanted)
            .and_then(|(value, class)| constant(value, class))
        {
            return Ok(literal);
        }
        let value = self.expr(expr, row)?;
        match wanted {
            Some(wanted) => convert(value, wanted),
            None => Ok(value),
        }
    }

    fn expr(&mut self, expr: &Expr, row: &Row) -> Result<Typed> {
        let own_class = self.host.types.export(expr.data_type());
        let exported = match (expr.kind(), expr.inputs()) {
            (ExprKind::Column(id), _) => Some(row.field(*id)?),
            (ExprKind::Literal(value), _) => constant(value, &own_class),
            (ExprKind::Cast, [arg]) => Some(self.expr_as(arg, Some(&own_class), row)?),
            (ExprKind::InList, [_, _, ..]) => {
                let mut all = self.unified(expr.inputs(), row)?;
                let result = Type::boolean(all.iter().any(|(_, own)| own.nullable));
                let list = Message::of("value", all.remove(0).0);
                let list = list.with(
                    "options",
                    Field::list(all.into_iter().map(|(option, _)| option)),
                );
                Some((Message::of("singular_or_list", list), result))
            }
            (ExprKind::Call(function), args) => match function.handle() {
                Some(handle) => Some(self.instantiate(handle, args, row)?),
                None => None,
            },
            (kind, args) => self.native_call(kind, args, row)?,
        };
        exported.ok_or_else(|| {
            Inexpressible(format!(
                "the expression {}",
                expr.display(rules::columns(self.cx))
            ))
        })
    }

    fn native_call(&mut self, kind: &ExprKind, args: &[Expr], row: &Row) -> Result<Option<Typed>> {
        let Some(native) = NATIVE.iter().find(|native| native.kind == *kind) else {
            return Ok(None);
        };
        let all = match kind {
            ExprKind::And | ExprKind::Or | ExprKind::Not => {
                let boolean = Class::simple("bool");
                args.iter()
                    .map(|arg| self.expr_as(arg, Some(&boolean), row))
                    .collect::<Result<_>>()?
            }
            _ => self.unified(args, row)?,
        };
        let result = Type::boolean(passes_null_on(kind) && all.iter().any(|(_, own)| own.nullable));
        let functions = &mut self.host.functions;
        let example = all
            .first()
            .and_then(|(_, own)| functions.examples.get(&(native.name, own.class.clone())));
        let mut arguments = Vec::from_iter(
            all.into_iter()
                .map(|(value, _)| Message::of("value", value)),
        );
        let anchor = match example {
            Some(example) => {
                // DataFusion gives `like` a third argument.
                arguments.extend(example.messages("arguments").skip(args.len()).cloned());
                example.int("function_reference")
            }
            None => functions.anchor(native),
        };
        let call =
            Message::of("function_reference", anchor).with("arguments", Field::list(arguments));
        let call = call.with("output_type", result.write().unwrap_or_default());
        Ok(Some((Message::of("scalar_function", call), result)))
    }

    /// The operands in one type: that of the columns, if the literals fit it. Kinds of strings stay
    /// mixed, as the plan had them.
    fn unified(&mut self, args: &[Expr], row: &Row) -> Result<Vec<Typed>> {
        let computed = |arg: &Expr| {
            arg.as_literal()
                .is_none()
                .then(|| self.expr(arg, row))
                .transpose()
        };
        let computed = args.iter().map(computed).collect::<Result<Vec<_>>>()?;
        let mut class = computed
            .iter()
            .flatten()
            .map(|(_, own)| own.class.clone())
            .next();
        let is_integral = args.iter().all(|arg| arg.data_type().is_integer());
        if is_integral {
            let fits = |arg: &Expr, to: DataType| match arg.as_literal().and_then(Value::as_int) {
                Some(int) => to.integer_range().is_some_and(|range| range.contains(&int)),
                None => to.includes(arg.data_type()) || arg.as_literal().is_some(),
            };
            let widths = [DataType::SmallInt, DataType::Integer, DataType::BigInt];
            let narrowest = widths
                .into_iter()
                .find(|&to| args.iter().all(|arg| fits(arg, to)));
            class = narrowest.map(|to| self.host.types.export(to));
        }
        let operand = |(arg, computed): (&Expr, Option<Typed>)| match (computed, &class) {
            (Some(value), Some(class)) if is_integral && !self.host.mixes_integers => {
                convert(value, class)
            }
            (Some(value), _) => Ok(value),
            (None, _) => {
                let fitted = arg
                    .as_literal()
                    .zip(class.as_ref())
                    .and_then(|(value, class)| constant(value, class));
                fitted.map_or_else(|| self.expr(arg, row), Ok)
            }
        };
        args.iter().zip(computed).map(operand).collect()
    }

    pub(super) fn measure(&mut self, call: &AggregateCall, row: &Row) -> Result<Typed> {
        match &call.function {
            AggregateFunction::Custom(custom) if !call.distinct && call.filter.is_none() => {
                custom.handle()
            }
            _ => None,
        }
        .map_or_else(
            || inexpressible(format!("the aggregate function {}", call.function.name())),
            |handle| self.instantiate(handle, &call.args, row),
        )
    }

    /// The expression or the measure that an opaque function stands for.
    fn instantiate(&mut self, handle: u64, args: &[Expr], row: &Row) -> Result<Typed> {
        let template = self
            .host
            .templates
            .get_index(handle as usize)
            .filter(|one| one.parameters.len() == args.len());
        let Some(template) = template.cloned() else {
            return inexpressible("a function that the plan did not have");
        };
        if template.pinned_to.is_some()
            && args
                .iter()
                .any(|arg| arg.columns().is_empty() && !arg.is_volatile())
        {
            // A host may evaluate it while planning, and fail though no row would have reached it.
            return inexpressible("a call that may fail over a constant in place of a field");
        }
        let pairs = args.iter().zip(&template.parameters);
        let values = pairs.map(|(arg, own)| self.expr_as(arg, Some(&own.class), row));
        let (values, types): (Vec<_>, Vec<_>) = values.collect::<Result<_>>()?;
        let failed = |error: crate::Error| Inexpressible(error.to_string());
        let scope = Scope {
            functions: &self.host.functions,
            row: &types,
        };
        let is_measure = template.body.has("measure");
        let facts = if is_measure {
            scope.measure(&template.body)
        } else {
            scope.facts(&template.body)
        };
        let result = facts.map_err(failed)?.result;
        let gains_nulls = types
            .iter()
            .zip(&template.parameters)
            .any(|(new, old)| new.nullable && !old.nullable);
        if gains_nulls && template.body.any(&states_required_result) {
            return inexpressible("a call with a required result over a nullable argument");
        }
        let body = map_references(&template.body, &mut |reference| {
            let value = reference.pick(&values).map_err(failed)?;
            match value.at(&["selection", "direct_reference", "struct_field"]) {
                _ if reference.is_plain => Ok(value.clone()),
                Some(step) if *value == field(step.int("field") as usize) => {
                    Ok(reference.moved_to(step.int("field") as usize))
                }
                _ => inexpressible("a computed value where only a field can be read"),
            }
        })?;
        Ok((body, result))
    }
}

/// Whether a call or a cast says that it gives no NULL.
fn states_required_result(part: &Message) -> bool {
    let stated = part.message("output_type").or(part.at(&["cast", "type"]));
    stated.is_some() && !Type::read(stated).nullable
}
