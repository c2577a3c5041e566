//! New operators and Rust structs, and rebuilt ones.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use rule_dsl::__private::ast::Name;
use rule_dsl::__private::model::*;

use super::body::Body;
use super::list::fixed;
use super::names::{ident, plain};
use super::site::{is_variant, purpose};
use super::value::is_string;

impl<'b> Body<'b, '_> {
    /// Where the declarations cannot vouch for a value's type, a mismatch gets a message with the line.
    fn field_value(&self, field: FieldId, value: &'b Value) -> TokenStream {
        if let ValueKind::If(branches, last) = &value.kind {
            return self.conditional(branches, last, |value| self.field_value(field, value));
        }
        let (model, owned) = (self.emitter.model, self.owned(value, Wanted::Field(field)));
        let through = match value.kind {
            ValueKind::Var(var) if matches!(self.role(var), Role::Field(from) if model[from].ty.text == model[field].ty.text) =>
            {
                return owned;
            }
            ValueKind::Constant(Constant::Literal(ref literal))
                if is_literal_of(&literal.text, &model[field].ty.text) =>
            {
                return owned;
            }
            ValueKind::Var(var) if self.role(var) == Role::Elements => return owned,
            _ if is_string(value) => "TurnedInto",
            // So one condition can be a list of them.
            ValueKind::Construct { class, .. } if model[class].is_scalar() => "TurnedInto",
            ValueKind::Rebuild { node, .. } if matches!(self.role(node), Role::Scalar(..)) => {
                "TurnedInto"
            }
            ValueKind::Var(var) if matches!(self.role(var), Role::Scalar(..)) => "TurnedInto",
            ValueKind::Var(_)
            | ValueKind::Suffixed(..)
            | ValueKind::Not(_)
            | ValueKind::Negate(_)
            | ValueKind::Compare(..)
            | ValueKind::All(_)
            | ValueKind::Any(_)
            | ValueKind::Arithmetic(..)
            | ValueKind::Struct(..)
            | ValueKind::Update(..)
            | ValueKind::Constant(Constant::Literal(_) | Constant::Path(_)) => "Owned",
            ValueKind::Constant(Constant::Variant(..)) if model[field].enumeration.is_none() => {
                "Owned"
            }
            ValueKind::Tuple(Some(ref path), _)
                if is_variant(path.last()) && path.segments.len() > 1 =>
            {
                "Owned"
            }
            _ => return owned,
        };
        let Field { name, ty, .. } = &model[field];
        let found = if is_string(value) {
            ", not a string"
        } else {
            ""
        };
        let message = format!("the field `{}` needs a `{}`{found}", name.text, ty.text);
        self.emitter.sites.serve(
            value.span,
            message,
            owned,
            purpose(through, self.emitter.field_type(field)),
        )
    }

    /// The names and values of a Rust struct's fields. Lists and text become what the field is.
    pub(super) fn struct_fields(
        &self,
        fields: &'b [(Name, Value)],
    ) -> (Vec<Ident>, Vec<TokenStream>) {
        let field = |(name, value): &'b (Name, Value)| {
            let owned = self.owned(value, Wanted::Anything);
            let is_rest = |var| matches!(self.role(var), Role::Elements | Role::ScalarRest(_));
            let value = match value.kind {
                ValueKind::List(_) => quote! { ::core::iter::FromIterator::from_iter(#owned) },
                ValueKind::Var(var) if is_rest(var) => {
                    quote! { ::core::iter::FromIterator::from_iter(#owned) }
                }
                _ if is_string(value) => quote! { ::core::convert::Into::into(#owned) },
                _ => owned,
            };
            (
                ident(&name.text, self.emitter.origin.span(name.span)),
                value,
            )
        };
        fields.iter().map(field).unzip()
    }

    /// The inputs of a new node: an array, or a small vector if some are spliced.
    fn arguments(&self, class: ClassId, arguments: &'b [Argument]) -> TokenStream {
        let scalar = self.emitter.model[class].is_scalar().then_some(class);
        let wanted = scalar.map_or(Wanted::Plan, Wanted::Scalar);
        if let Some(values) = fixed(arguments) {
            let values = values.into_iter().map(|value| self.owned(value, wanted));
            return if scalar.is_some() {
                quote! { ::std::vec![#(#values),*] }
            } else {
                quote! { [#(#values),*] }
            };
        }
        let statements = arguments.iter().map(|argument| match argument {
            Argument::One(value) => {
                let value = self.owned(value, wanted);
                quote! { __inputs.push(#value); }
            }
            Argument::Splice(list) => {
                let copy =
                    (!matches!(list.kind, ValueKind::Call(_))).then(|| quote! { .iter().cloned() });
                let items = self.place(list);
                quote! { __inputs.extend(#items #copy); }
            }
            Argument::Map { list, item, value } => {
                let copy = scalar.is_none().then(|| quote! { & });
                let (list, item, value) =
                    (self.var(*list), self.var(*item), self.owned(value, wanted));
                quote! { for #copy #item in #list.iter() { __inputs.push(#value); } }
            }
        });
        let empty = if scalar.is_some() {
            quote! { ::std::vec::Vec::new() }
        } else {
            quote! { __private::Inputs::new() }
        };
        quote! {{ let mut __inputs = #empty; #(#statements)* __inputs }}
    }

    pub(super) fn construct(
        &self,
        class: ClassId,
        inputs: &'b [Argument],
        fields: &'b [(FieldId, Value)],
    ) -> TokenStream {
        let (operator, inputs) = (
            self.emitter.type_of(&self.emitter.model[class]),
            self.arguments(class, inputs),
        );
        let model = self.emitter.model;
        let (required, optional): (Vec<_>, Vec<_>) = fields
            .iter()
            .partition(|(field, _)| model[*field].default.is_none());
        let value = |(field, value): &&'b (FieldId, Value)| self.field_value(*field, value);
        let (required, values) = (required.iter().map(value), optional.iter().map(value));
        let names = optional.iter().map(|(field, _)| plain(&model[*field].name));
        let mut operator = quote! { #operator::new(#(#required),*) };
        if !optional.is_empty() {
            operator = quote! {{ let mut __operator = #operator; #(__operator.#names = #values;)* __operator }};
        }
        self.build(class, inputs, operator)
    }

    /// Inputs come first, since they often borrow what a field then takes.
    fn build(&self, class: ClassId, inputs: TokenStream, operator: TokenStream) -> TokenStream {
        if !self.emitter.model[class].is_scalar() {
            return quote! { ({ let __inputs = #inputs; __cx.add(#operator, __inputs) }) };
        }
        let ty = self.emitter.scalar_type(class);
        quote! { ({ let __inputs = #inputs; __rt::ScalarOperator::<#ty>::build(#operator, __inputs) }) }
    }

    pub(super) fn rebuild(
        &self,
        node: VarId,
        inputs: Option<&'b [Argument]>,
        fields: &'b [(FieldId, Value)],
    ) -> TokenStream {
        let (class, view) = match self.role(node) {
            Role::Node(class) => (class, None),
            Role::Scalar(class, view) => (class, view),
            _ => unreachable!("the checker lets only operators be rebuilt"),
        };
        let (name, same) = (self.var(node), self.inputs(node));
        let inputs = match (inputs, view) {
            (Some(inputs), _) => self.arguments(class, inputs),
            (None, Some(_)) => quote! { #same.to_vec() },
            (None, None) => quote! { #same.iter().copied() },
        };
        let names: Vec<_> = fields
            .iter()
            .map(|(field, _)| plain(&self.emitter.model[*field].name))
            .collect();
        let values: Vec<_> = fields
            .iter()
            .map(|(field, value)| self.field_value(*field, value))
            .collect();
        let assign = quote! { #(__operator.#names = #values;)* };
        match view.map(|view| self.var(view)) {
            Some(view) => self.build(
                class,
                inputs,
                quote! {{ let mut __operator = #view.clone(); #assign __operator }},
            ),
            None if fields.is_empty() => quote! { #name.with_inputs(#inputs) },
            None => quote! { ({
                let __inputs = #inputs;
                let mut __operator = __private::Draft::of(&#name);
                #assign
                __private::Draft::finish(__operator, __inputs)
            }) },
        }
    }
}

/// Whether a literal is surely of this primitive type.
fn is_literal_of(literal: &str, ty: &str) -> bool {
    match ty {
        "bool" => literal.parse::<bool>().is_ok(),
        "u8" | "u16" | "u32" | "u64" | "usize" | "i8" | "i16" | "i32" | "i64" | "isize" => {
            literal.parse::<u64>().is_ok()
        }
        _ => false,
    }
}
