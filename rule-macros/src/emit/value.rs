//! Expressions of a rule, as Rust expressions that clone only what they must.

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use rule_dsl::__private::ast::Suffix;
use rule_dsl::__private::model::*;

use super::body::Body;
use super::helper::Conversion;
use super::names::{ident, plain, user_path};

/// The last use of each local in the results, unless a loop repeats it or another local may borrow from it.
pub fn last_uses(case: &Case) -> Vec<&Value> {
    let mut last: HashMap<VarId, Option<&Value>> = HashMap::new();
    for step in &case.steps {
        match step {
            Step::For { test, .. } => {
                last = test.bindings().into_iter().map(|var| (var, None)).collect()
            }
            Step::Let { test, value, .. } => {
                value.walk(&mut |part| forget(part, &mut last));
                last.extend(test.bindings().into_iter().map(|var| (var, None)));
            }
            _ => {}
        }
    }
    for result in &case.results {
        result.walk(&mut |part| {
            if let ValueKind::Var(var) = part.kind {
                last.entry(var).and_modify(|last| *last = Some(part));
            }
            for argument in part.inputs() {
                if let Argument::Map { list, value, .. } = argument {
                    last.remove(list);
                    value.walk(&mut |part| forget(part, &mut last));
                }
            }
        });
    }
    last.into_values().flatten().collect()
}

fn forget(value: &Value, last: &mut HashMap<VarId, Option<&Value>>) {
    if let ValueKind::Var(var) = value.kind {
        last.remove(&var);
    }
}

impl<'b> Body<'b, '_> {
    /// The value itself, for a place that wants `wanted`.
    pub(super) fn owned(&self, value: &'b Value, wanted: Wanted) -> TokenStream {
        match &value.kind {
            ValueKind::Var(var) => self.owned_var(value, *var, wanted),
            ValueKind::PlanOf(var) => self.plan_of(*var),
            ValueKind::Constant(Constant::Empty) => quote! { ::core::default::Default::default() },
            ValueKind::Constant(constant) => {
                match (self.constant(constant), is_string(value), wanted) {
                    (text, true, Wanted::Trait(_)) => {
                        quote! { ::core::convert::Into::into(#text) }
                    }
                    (constant, ..) => constant,
                }
            }
            ValueKind::List(items) => {
                let items = self.all_owned(items);
                match wanted {
                    Wanted::Field(_) | Wanted::Trait(_) => {
                        quote! { ::core::iter::FromIterator::from_iter([#(#items),*]) }
                    }
                    _ => quote! { [#(#items),*] },
                }
            }
            ValueKind::Tuple(path, items) => {
                let (path, items) = (
                    path.as_ref()
                        .map(|path| user_path(self.emitter.origin, path)),
                    self.all_owned(items),
                );
                quote! { #path(#(#items,)*) }
            }
            ValueKind::Not(inner) => {
                let inner = self.owned(inner, Wanted::Bool);
                quote! { (!#inner) }
            }
            ValueKind::Equal(left, right) => match (self.place(left), &right.kind) {
                (left, ValueKind::Constant(Constant::Empty)) => quote! { #left.is_empty() },
                (left, _) => {
                    let (whole, right) =
                        (is_string(right).then(|| quote! { [..] }), self.place(right));
                    quote! { (#left #whole == #right) }
                }
            },
            ValueKind::Suffixed(_, suffixes) => match (self.place(value), suffixes.last()) {
                (field, Some(Suffix::Field(_))) => quote! { ::core::clone::Clone::clone(&#field) },
                (result, _) => result,
            },
            ValueKind::Call(call) => self.call(call),
            ValueKind::Match(vars) => self.typed_match(vars),
            ValueKind::Construct {
                class,
                inputs,
                fields,
            } => self.construct(*class, inputs, fields),
            ValueKind::Rebuild {
                node,
                inputs,
                fields,
            } => self.rebuild(*node, inputs.as_deref(), fields),
            ValueKind::Request(plan, requests) => {
                let plan = self.owned(plan, Wanted::Plan);
                let requests = requests
                    .iter()
                    .map(|(property, value)| self.request(*property, value.as_ref()));
                quote! { __rt::Plan::requiring(#plan, __rt::Traits::NONE #(.#requests)*) }
            }
        }
    }

    /// Where the declarations cannot vouch for a value's type, a mismatch gets a message with the line.
    fn field_value(&self, field: FieldId, value: &'b Value) -> TokenStream {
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
            _ if is_string(value) => Conversion::FromText,
            ValueKind::Var(_)
            | ValueKind::Suffixed(..)
            | ValueKind::Constant(Constant::Literal(_) | Constant::Path(_)) => Conversion::Own,
            _ => return owned,
        };
        self.emitter.convert(value.span, field, through, owned)
    }

    fn all_owned(&self, values: &'b [Value]) -> Vec<TokenStream> {
        values
            .iter()
            .map(|value| self.owned(value, Wanted::Anything))
            .collect()
    }

    fn owned_var(&self, value: &Value, var: VarId, wanted: Wanted) -> TokenStream {
        let name = self.var(var);
        let is_last = self.moves.iter().any(|last| std::ptr::eq(*last, value));
        match (self.role(var), wanted) {
            (Role::Input | Role::Node(_), _) => quote! { #name },
            (Role::Local, Wanted::Plan) => {
                quote! { (*__private::Argument::<__rt::Plan, _>::pass(&#name)) }
            }
            (Role::Local, Wanted::Field(_)) if is_last => quote! { #name },
            (Role::Local, Wanted::Scalar(_)) if is_last => quote! { __private::Own::into(#name) },
            (Role::Local, _) => quote! { #name.clone() },
            (Role::Rest | Role::ScalarRest(_), _) => quote! { #name.to_vec() },
            _ => quote! { ::core::clone::Clone::clone(#name) },
        }
    }

    /// An expression to borrow from, or to read a field of.
    fn place(&self, value: &'b Value) -> TokenStream {
        match &value.kind {
            ValueKind::Var(var) => match (self.var(*var), self.role(*var)) {
                (name, Role::Input | Role::Node(_) | Role::Local | Role::View(_)) => {
                    quote! { #name }
                }
                (name, _) => quote! { (*#name) },
            },
            ValueKind::Suffixed(base, suffixes) => {
                let name = |name: &rule_dsl::__private::ast::Name| {
                    ident(&name.text, self.emitter.origin.span(name.span))
                };
                let suffix = |suffix| match suffix {
                    &Suffix::Try => quote! { ? },
                    Suffix::Field(field) | Suffix::Method(field) => {
                        let (call, field) = (
                            matches!(suffix, Suffix::Method(_)).then(|| quote! { () }),
                            name(field),
                        );
                        quote! { .#field #call }
                    }
                };
                let suffixes: TokenStream = suffixes.iter().map(suffix).collect();
                let base = self.place(base);
                quote! { #base #suffixes }
            }
            _ => {
                let (star, value) = (
                    is_string(value).then(|| quote! { * }),
                    self.owned(value, Wanted::Anything),
                );
                quote! { (#star #value) }
            }
        }
    }

    /// What `for` runs over. A bound collection is borrowed.
    pub(super) fn items(&self, value: &'b Value) -> TokenStream {
        match &value.kind {
            ValueKind::Suffixed(_, suffixes)
                if !matches!(suffixes.last(), Some(Suffix::Field(_))) =>
            {
                self.place(value)
            }
            ValueKind::Var(_) | ValueKind::Suffixed(..) => {
                let collection = self.place(value);
                quote! { #collection.iter() }
            }
            _ => self.owned(value, Wanted::Items),
        }
    }

    fn call(&self, call: &'b Call) -> TokenStream {
        let argument = |argument: &'b Value| match (self.place(argument), &argument.kind) {
            (place, ValueKind::Constant(Constant::Empty)) => {
                quote! { __private::Inferred(&#place) }
            }
            (place, _) => quote! { &#place },
        };
        let arguments: Vec<_> = call.arguments.iter().map(argument).collect();
        let emitter = self.emitter;
        let generic = |marker: TokenStream, ty: TokenStream| quote! { __private::#marker<#ty> };
        let mut wanted = match call.returns {
            Wanted::Anything => quote! { __private::Anything },
            Wanted::Bool => generic(quote! { Exactly }, quote! { bool }),
            Wanted::Option => generic(quote! { Exactly }, quote! { ::core::option::Option<_> }),
            Wanted::Plan => generic(quote! { Exactly }, emitter.input_type(None)),
            Wanted::Scalar(class) => generic(quote! { Exactly }, emitter.scalar_type(class)),
            Wanted::Field(field) => generic(quote! { Exactly }, emitter.field_type(field)),
            Wanted::Trait(property) => generic(quote! { Exactly }, emitter.trait_type(property)),
            Wanted::Items => generic(quote! { Items }, quote! { _ }),
            Wanted::Inputs(scalar) => generic(quote! { Items }, emitter.input_type(scalar)),
            Wanted::Results(None) => quote! { __private::Plans },
            Wanted::Results(Some(class)) => generic(quote! { Scalars }, emitter.scalar_type(class)),
        };
        if call.fallible {
            wanted = generic(quote! { Fallible }, wanted);
        }
        let question = call
            .fallible
            .then(|| quote! { .map_err(::core::convert::Into::<__rt::RuleError>::into)? });
        let call = emitter.call(&call.function, &call.signature, wanted, Some(&arguments));
        quote! { #call #question }
    }

    fn typed_match(&self, vars: &[VarId]) -> TokenStream {
        let name = format_ident!("{}", match_type(&self.rule.name.text));
        let fields =
            self.rule
                .typed_match
                .iter()
                .flatten()
                .zip(vars)
                .map(|((field, role), &var)| {
                    let (field, name) = (ident(field, Span::call_site()), self.var(var));
                    let value = match role {
                        Role::Input => self.plan_of(var),
                        Role::Node(_) if *role != self.role(var) => {
                            quote! { #name.erased().get().expect("a class extends its ancestors") }
                        }
                        _ => quote! { #name },
                    };
                    quote! { #field: #value }
                });
        quote! { self::#name { #(#fields,)* __lifetime: ::core::marker::PhantomData } }
    }

    fn request(&self, property: TraitId, value: Option<&'b Value>) -> TokenStream {
        let (name, ty) = (
            self.emitter.type_of(&self.emitter.model[property]),
            self.emitter.trait_type(property),
        );
        let Some(value) = value else {
            return quote! { with_any::<#name>(__cx) };
        };
        let value = match value.kind {
            ValueKind::Var(_) | ValueKind::Suffixed(..) => self.place(value),
            _ => self.owned(value, Wanted::Trait(property)),
        };
        quote! { with::<#name>(__cx, &#value as &#ty) }
    }

    /// The inputs of a new node: an array, or a small vector if some are spliced.
    fn arguments(&self, class: ClassId, arguments: &'b [Argument]) -> TokenStream {
        let scalar = self.emitter.model[class].is_scalar().then_some(class);
        let wanted = scalar.map_or(Wanted::Plan, Wanted::Scalar);
        let fixed: Option<Vec<_>> = arguments
            .iter()
            .map(|argument| {
                if let Argument::One(value) = argument {
                    Some(value)
                } else {
                    None
                }
            })
            .collect();
        if let Some(values) = fixed {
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

    fn construct(
        &self,
        class: ClassId,
        inputs: &'b [Argument],
        fields: &'b [(FieldId, Value)],
    ) -> TokenStream {
        let (operator, inputs) = (
            self.emitter.type_of(&self.emitter.model[class]),
            self.arguments(class, inputs),
        );
        let fields: Vec<_> = fields
            .iter()
            .map(|(field, value)| self.field_value(*field, value))
            .collect();
        self.build(class, inputs, quote! { #operator::new(#(#fields),*) })
    }

    /// Inputs come first, since they often borrow what a field then takes.
    fn build(&self, class: ClassId, inputs: TokenStream, operator: TokenStream) -> TokenStream {
        if !self.emitter.model[class].is_scalar() {
            return quote! { ({ let __inputs = #inputs; __cx.add(#operator, __inputs) }) };
        }
        let ty = self.emitter.scalar_type(class);
        quote! { ({ let __inputs = #inputs; __rt::ScalarOperator::<#ty>::build(#operator, __inputs) }) }
    }

    fn rebuild(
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

fn is_string(value: &Value) -> bool {
    matches!(&value.kind, ValueKind::Constant(Constant::Literal(literal)) if literal.text.starts_with('"'))
}
