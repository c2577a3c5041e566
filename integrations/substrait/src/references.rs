//! Where an expression reads the row of its relation.

use crate::error::{Refusal, Result, invalid};
use crate::message::Message;

/// The fields of a subquery that hold its relation.
pub(crate) const SUBQUERY_INPUTS: [&str; 4] = ["input", "haystack", "tuples", "right"];

/// An expression is searched again for each subquery that it is in, so the depth needs a bound.
const MAX_SUBQUERIES: i64 = 8;

/// No reference can hide in these, whatever fields they have.
const INERT: [&str; 4] = ["literal", "type", "output_type", "base_schema"];

/// A reference may hide behind these, or depend on where it stands.
const OBSCURE: [&str; 9] = [
    "advanced_extension",
    "detached_expression_ordinal",
    "detached_rel_ordinal",
    "detail",
    "lateral_join",
    "named_lambda",
    "named_lambda_reference",
    "rel_reference",
    "subtree_ordinal",
];

/// An `Expression` that reads a field of the row.
pub(crate) struct Reference<'a> {
    selection: &'a Message,
    step: &'a Message,
    /// Whether any other expression could stand in its place.
    pub(crate) is_plain: bool,
}

impl<'a> Reference<'a> {
    /// For a `FieldReference` inside `depth` subqueries.
    pub(crate) fn of(selection: &'a Message, depth: i64) -> Option<Self> {
        let step = selection.at(&["direct_reference", "struct_field"])?;
        let is_plain = depth == 0 && !step.has("child");
        reads_row(selection, depth).then_some(Self {
            selection,
            step,
            is_plain,
        })
    }

    pub(crate) fn pick<'r, T>(&self, row: &'r [T]) -> Result<&'r T> {
        field_at(row, self.step.int("field"))
    }

    /// The same reference to another field.
    pub(crate) fn moved_to(&self, position: usize) -> Message {
        let segment = Message::of("struct_field", self.step.clone().with("field", position));
        Message::of(
            "selection",
            self.selection.clone().with("direct_reference", segment),
        )
    }
}

pub(crate) fn field_at<T>(row: &[T], position: i64) -> Result<&T> {
    match usize::try_from(position).ok().and_then(|at| row.get(at)) {
        Some(field) => Ok(field),
        None => invalid(format!(
            "field {position} is read from a row of {} fields",
            row.len()
        )),
    }
}

/// The `Expression` that reads a field.
pub(crate) fn field(position: usize) -> Message {
    let segment = Message::of("struct_field", Message::of("field", position));
    let selection =
        Message::of("direct_reference", segment).with("root_reference", Message::default());
    Message::of("selection", selection)
}

fn reads_row(selection: &Message, depth: i64) -> bool {
    match selection.message("outer_reference") {
        Some(outer) => depth > 0 && outer.int("steps_out") == depth,
        None => {
            depth == 0
                && !selection.has("expression")
                && !selection.has("lambda_parameter_reference")
        }
    }
}

/// Whether all references in an expression or a measure can be found and moved, and its value
/// depends on no other row.
pub(crate) fn check_movable(message: &Message) -> Result<(), Refusal> {
    fn check(message: &Message, depth: i64) -> Result<(), Refusal> {
        let is_unmovable =
            |selection| reads_row(selection, depth) && Reference::of(selection, depth).is_none();
        if message.has_unknown()
            || depth > MAX_SUBQUERIES
            || OBSCURE.iter().any(|name| message.has(name))
            || depth == 0 && message.has("window_function")
            || message.message("selection").is_some_and(is_unmovable)
            || message
                .message("outer_reference")
                .is_some_and(|outer| outer.int("steps_out") == 0)
        {
            return Err(Refusal::MustStay);
        }
        map_inner(message, depth, &mut |inner, depth| {
            check(inner, depth).map(|()| inner.clone())
        })
        .map(drop)
    }
    check(message, 0)
}

/// Replaces each reference to the row, those from inside subqueries too.
pub(crate) fn map_references<E>(
    message: &Message,
    replace: &mut impl FnMut(Reference<'_>) -> Result<Message, E>,
) -> Result<Message, E> {
    type Replace<'a, E> = &'a mut dyn FnMut(Reference<'_>) -> Result<Message, E>;
    fn map<E>(message: &Message, depth: i64, replace: Replace<'_, E>) -> Result<Message, E> {
        match message
            .message("selection")
            .and_then(|selection| Reference::of(selection, depth))
        {
            Some(reference) => replace(reference),
            None => map_inner(message, depth, &mut |inner, depth| {
                map(inner, depth, replace)
            }),
        }
    }
    map(message, 0, replace)
}

/// Maps the messages in this one, and tells of each how many subqueries it is in.
fn map_inner<E>(
    message: &Message,
    depth: i64,
    map: &mut dyn FnMut(&Message, i64) -> Result<Message, E>,
) -> Result<Message, E> {
    message.map_children(|name, inner| match name {
        _ if INERT.contains(&name) => Ok(inner.clone()),
        "scalar" | "in_predicate" | "set_predicate" | "set_comparison" if !inner.has_unknown() => {
            inner.map_children(|name, part| {
                map(part, depth + i64::from(SUBQUERY_INPUTS.contains(&name)))
            })
        }
        _ => map(inner, depth),
    })
}
