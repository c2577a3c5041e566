//! Expressions of a rule, as Rust expressions that clone only what they must.

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use rule_dsl::__private::ast::Path;
use rule_dsl::__private::model::*;

use super::body::Body;
use super::names::{ident, user_path};
use super::site::{is_in_prelude, is_variant, purpose};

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
            Step::Elements { of, .. } | Step::Borrow { of, .. } | Step::Part { of, .. } => {
                last.remove(of);
            }
            _ => {}
        }
    }
    for result in &case.results {
        result.walk(&mut |part| {
            if let ValueKind::Var(var) = part.kind {
                last.entry(var).and_modify(|last| *last = Some(part));
            }
            // A method's result may borrow from its receiver or its arguments.
            if let ValueKind::Suffixed(_, suffixes) = &part.kind
                && suffixes.iter().any(|suffix| matches!(suffix, Suffix::Method(_, arguments) if !arguments.is_empty()))
            {
                part.walk(&mut |part| forget(part, &mut last));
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
            ValueKind::Constant(Constant::Path(path)) => {
                self.existing(path, None, user_path(self.emitter.origin, path))
            }
            ValueKind::Tuple(Some(path), items) => {
                let (name, values) = (user_path(self.emitter.origin, path), self.all_owned(items));
                self.existing(path, Some(items.len()), quote! { #name(#(#values,)*) })
            }
            ValueKind::Constant(constant) => {
                match (self.emitter.constant(constant), is_string(value), wanted) {
                    (text, true, Wanted::Trait(_)) => {
                        quote! { ::core::convert::Into::into(#text) }
                    }
                    (constant, ..) => constant,
                }
            }
            ValueKind::List(items) => {
                let items = self.list(items);
                match wanted {
                    Wanted::Field(_) | Wanted::Trait(_) => {
                        quote! { ::core::iter::FromIterator::from_iter(#items) }
                    }
                    _ => items,
                }
            }
            ValueKind::Tuple(None, items) => {
                let items = self.all_owned(items);
                quote! { (#(#items,)*) }
            }
            ValueKind::Not(inner) => {
                let inner = self.owned(inner, Wanted::Bool);
                quote! { (!#inner) }
            }
            ValueKind::If(branches, last) => {
                self.conditional(branches, last, |value| self.owned(value, wanted))
            }
            ValueKind::Negate(inner) => self.negate(inner),
            ValueKind::Compare(left, sign, right) => self.compare(left, sign, right),
            ValueKind::Arithmetic(first, others) => self.arithmetic(first, others),
            ValueKind::All(all) => {
                let all = all.iter().map(|one| self.owned(one, Wanted::Bool));
                quote! { (#(#all)&&*) }
            }
            ValueKind::Any(all) => {
                let all = all.iter().map(|one| self.owned(one, Wanted::Bool));
                quote! { (#(#all)||*) }
            }
            ValueKind::Struct(path, fields) => {
                let (path, (names, values)) = (
                    user_path(self.emitter.origin, path),
                    self.struct_fields(fields),
                );
                quote! { (#path { #(#names: #values),* }) }
            }
            ValueKind::Update(base, fields) => {
                let (base, (names, values)) = (
                    self.owned(base, Wanted::Anything),
                    self.struct_fields(fields),
                );
                quote! { ({ let mut __copy = #base; #(__copy.#names = #values;)* __copy }) }
            }
            ValueKind::Suffixed(_, suffixes) => match (self.place(value), suffixes.last()) {
                (field, Some(Suffix::Field(_))) => quote! { ::core::clone::Clone::clone(&#field) },
                (result, _) if wanted == Wanted::Bool => self.typed(value, result, wanted),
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

    /// `value`, which is made from `path`, with a check that there is such a variant.
    fn existing(&self, path: &Path, arity: Option<usize>, value: TokenStream) -> TokenStream {
        if !is_variant(path.last()) || is_in_prelude(path.last()) {
            return value;
        }
        let sites = &self.emitter.sites;
        sites.stand_in_for_path(path, arity);
        let message = format!(
            "cannot find `{}` in the module that includes this rule",
            path.text()
        );
        sites.serve(path.span, message, value, quote! { __private::Exists })
    }

    /// `owned`, with a check that it is the condition, plan or expression that is `wanted`.
    fn typed(&self, value: &Value, owned: TokenStream, wanted: Wanted) -> TokenStream {
        let (what, ty) = match wanted {
            Wanted::Bool => ("a `bool`", quote! { bool }),
            Wanted::Plan => ("a `Plan`", self.emitter.input_type(None)),
            Wanted::Scalar(class) => ("an expression", self.emitter.scalar_type(class)),
            _ => return owned,
        };
        self.emitter.sites.serve(
            value.span,
            format!("{what} belongs here"),
            owned,
            purpose("Owned", ty),
        )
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
                let (message, purpose) = (
                    "a `Plan` belongs here".to_owned(),
                    purpose("Borrowed", quote! { __rt::Plan }),
                );
                let plan =
                    self.emitter
                        .sites
                        .serve(value.span, message, quote! { &#name }, purpose);
                quote! { (*#plan) }
            }
            (Role::Local, Wanted::Field(_)) if is_last => quote! { #name },
            (Role::Local, Wanted::Scalar(_)) if is_last => {
                self.typed(value, quote! { #name }, wanted)
            }
            (Role::Local, _) => self.typed(value, quote! { #name.clone() }, wanted),
            (Role::Field(_) | Role::Part, _) => {
                self.typed(value, quote! { ::core::clone::Clone::clone(#name) }, wanted)
            }
            (Role::Elements, Wanted::Field(_) | Wanted::Trait(_)) => {
                quote! { #name.iter().cloned().collect() }
            }
            (Role::Rest | Role::ScalarRest(_) | Role::Elements, _) => quote! { #name.to_vec() },
            _ => quote! { ::core::clone::Clone::clone(#name) },
        }
    }

    /// An expression to borrow from, or to read a field of.
    pub(super) fn place(&self, value: &'b Value) -> TokenStream {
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
                let suffix = |suffix: &'b Suffix| match suffix {
                    Suffix::Try => quote! { ? },
                    Suffix::Field(field) => {
                        let field = name(field);
                        quote! { .#field }
                    }
                    Suffix::Method(method, arguments) => {
                        let (method, arguments) = (
                            name(method),
                            arguments.iter().map(|value| self.method_argument(value)),
                        );
                        quote! { .#method(#(#arguments),*) }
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
}

pub(super) fn is_string(value: &Value) -> bool {
    matches!(&value.kind, ValueKind::Constant(Constant::Literal(literal)) if literal.text.starts_with('"'))
}
