//! The payload struct and the `Class` static of an operator.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use rule_dsl::__private::ast::Name;
use rule_dsl::__private::model::{Algebra, ClassId, Constant, FieldId, Value, ValueKind};

use super::list::fixed;
use super::names::{hidden, plain, user_path};
use super::numbers::Numbers;
use super::value::is_string;
use super::{Emitter, doc};

impl Emitter<'_> {
    pub(super) fn class(&mut self, id: ClassId) {
        let class = &self.model[id];
        for field in &class.fields {
            self.export_type(
                hidden(&class.name, &field.name.text),
                self.verbatim(&field.ty),
            );
        }
        for index in 0..class.fields.len() {
            self.default_function(FieldId { owner: id, index });
        }
        if let Algebra::Scalar(_, ty) = &class.algebra {
            self.export_type(
                hidden(&class.name, "Scalar"),
                self.verbatim(&Name {
                    text: ty.clone(),
                    span: class.name.span,
                }),
            );
        }
        self.export(hidden(&class.name, "CLASS"), self.class_static(id));
        self.export(plain(&class.name), self.payload(id));
        self.items.extend(self.operator_impl(id));
        self.bodies.extend(self.hash_impl(id));
    }

    /// What `derive` would write, but that a field of an unfit type gets a message with its place.
    fn hash_impl(&self, id: ClassId) -> TokenStream {
        let class = &self.model[id];
        let fields = class.fields.iter().map(|field| {
            self.sites.stand_in_for_types_in(&field.ty.text);
            let (name, ty) = (plain(&field.name), self.verbatim(&field.ty));
            let message = format!(
                "`{}` must be in scope where the macro is called, and be `Clone + Eq + Hash + Debug`",
                field.ty.text
            );
            let hash = self.sites.serve(field.ty.span, message, quote! { __field }, quote! { __private::Hashed(__state) });
            // A function of its own, since rustc checks nothing where `self` has a field of unknown type.
            quote! {{
                #[inline]
                fn __hash(__field: &#ty, __state: &mut impl ::core::hash::Hasher) { #hash }
                __hash(&self.#name, __state);
            }}
        });
        let base = class
            .parent
            .map(|_| quote! { ::core::hash::Hash::hash(&self.__base, __state); });
        let name = plain(&class.name);
        quote! {
            #[automatically_derived]
            impl ::core::cmp::Eq for self::#name {}

            #[automatically_derived]
            impl ::core::hash::Hash for self::#name {
                #[inline]
                fn hash<__H: ::core::hash::Hasher>(&self, __state: &mut __H) { #base #(#fields)* }
            }
        }
    }

    /// A function, since the default may name what only this module can.
    fn default_function(&mut self, field: FieldId) {
        let Some(default) = &self.model[field].default else {
            return;
        };
        let (name, ty, value) = (
            self.default_name(field),
            self.field_type(field),
            self.constant_value(default),
        );
        let value = match default.kind {
            ValueKind::List(_) => quote! { ::core::iter::FromIterator::from_iter(#value) },
            _ if is_string(default) => quote! { ::core::convert::Into::into(#value) },
            _ => value,
        };
        let value = match self.origin.named_after("default", default.span) {
            Some(place) => {
                let mut numbers = Numbers::new(&place);
                let value = numbers.exposed(value);
                let numbers = numbers.definitions();
                quote! { #numbers ::planner_runtime::__declare_macro! { #place #value } #place!() }
            }
            None => value,
        };
        let item = quote! {
            #[doc(hidden)]
            #[inline]
            #[allow(non_snake_case, clippy::all, clippy::pedantic)]
            pub fn #name() -> #ty { #value }
        };
        self.export(name, item);
    }

    fn constant_value(&self, value: &Value) -> TokenStream {
        match &value.kind {
            ValueKind::Constant(Constant::Empty) => quote! { ::core::default::Default::default() },
            ValueKind::Constant(constant) => self.constant(constant),
            ValueKind::List(items) => {
                let items = fixed(items)
                    .into_iter()
                    .flatten()
                    .map(|item| self.constant_value(item));
                quote! { [#(#items),*] }
            }
            ValueKind::Tuple(path, items) => {
                let path = path.as_ref().map(|path| user_path(self.origin, path));
                let items = items.iter().map(|item| self.constant_value(item));
                quote! { #path(#(#items,)*) }
            }
            _ => unreachable!("the checker lets only constants be defaults"),
        }
    }

    /// `new`, and a `with_` method for each field that has a default.
    fn constructors(&self, id: ClassId) -> TokenStream {
        let class = &self.model[id];
        let name = |field: &FieldId| plain(&self.model[*field].name);
        let (required, optional): (Vec<_>, Vec<_>) = self
            .model
            .fields(id)
            .into_iter()
            .partition(|&field| self.model[field].default.is_none());
        let (names, types) = (
            required.iter().map(name),
            required.iter().map(|&field| self.field_type(field)),
        );
        let base = class.parent.map(|parent| {
            let parent = self.type_of(&self.model[parent]);
            let inherited = required.iter().filter(|field| field.owner != id).map(name);
            quote! { __base: #parent::new(#(#inherited),*), }
        });
        let own = required.iter().filter(|field| field.owner == id).map(name);
        let defaults = optional
            .iter()
            .filter(|field| field.owner == id)
            .map(|field| {
                let (name, value) = (name(field), self.default_of(*field));
                quote! { #name: #value }
            });
        let setters = optional.iter().map(|field| {
            let text = &self.model[*field].name.text;
            let (setter, doc) = (
                format_ident!("with_{text}"),
                format!("Sets `{text}`, which has a default."),
            );
            let (name, ty) = (name(field), self.field_type(*field));
            quote! {
                #[doc = #doc]
                #[must_use]
                pub fn #setter(mut self, #name: #ty) -> Self {
                    self.#name = #name;
                    self
                }
            }
        });
        quote! {
            /// Takes every field that has no default, inherited ones first.
            #[inline]
            #[allow(clippy::too_many_arguments, clippy::new_without_default)]
            pub fn new(#(#names: #types),*) -> Self {
                Self { #base #(#own,)* #(#defaults),* }
            }

            #(#setters)*
        }
    }

    fn class_static(&self, id: ClassId) -> TokenStream {
        let class = &self.model[id];
        let (name, text) = (hidden(&class.name, "CLASS"), &class.name.text);
        let inputs = class
            .inputs
            .iter()
            .filter(|input| !input.is_rest)
            .map(|input| &input.name.text);
        let mut value = quote! { ::planner_runtime::Class::new(#text, &[#(#inputs),*]) };
        if let Some(parent) = class.parent {
            let (parent, adds_fields) =
                (self.identity(&self.model[parent]), !class.fields.is_empty());
            value.extend(quote! { .extends(&#parent, #adds_fields) });
        }
        let mut passes: Vec<_> = self
            .model
            .lineage(id)
            .flat_map(|class| &self.model[class].passes)
            .collect();
        passes.sort_unstable();
        passes.dedup();
        let passes = passes
            .into_iter()
            .map(|&property| self.identity(&self.model[property]));
        value.extend(
            class
                .is_physical()
                .then(|| quote! { .physical(&[#(&#passes),*]) }),
        );
        value.extend(class.arity().open.then(|| quote! { .variadic() }));
        value.extend(class.is_abstract.then(|| quote! { .abstract_() }));
        value.extend(class.is_transparent.then(|| quote! { .transparent() }));
        quote! {
            #[doc(hidden)]
            #[allow(non_upper_case_globals)]
            pub static #name: ::planner_runtime::Class = #value;
        }
    }

    fn payload(&self, id: ClassId) -> TokenStream {
        let class = &self.model[id];
        let (name, text) = (plain(&class.name), &class.name.text);
        let own = class.fields.iter().map(|field| plain(&field.name));
        let own_types = class.fields.iter().map(|field| self.verbatim(&field.ty));
        let docs = class
            .fields
            .iter()
            .map(|field| doc(&field.doc, || format!("The `{}` field.", field.name.text)));
        let parent: Vec<_> = class
            .parent
            .iter()
            .map(|&parent| self.type_of(&self.model[parent]))
            .collect();
        let constructors = self.constructors(id);
        let doc = doc(&class.doc, || format!("The `{text}` operator."));
        quote! {
            #doc
            #[derive(Clone, PartialEq)]
            #[non_exhaustive]
            pub struct #name {
                #(__base: #parent,)*
                #(#docs pub #own: #own_types,)*
            }

            impl #name {
                #constructors
            }

            impl ::core::fmt::Debug for #name {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    let mut fields = f.debug_struct(#text);
                    ::planner_runtime::Operator::visit_fields(self, &mut |name, value| {
                        fields.field(name, value);
                    });
                    fields.finish()
                }
            }

            #(impl ::core::ops::Deref for #name {
                type Target = #parent;

                #[inline]
                fn deref(&self) -> &#parent {
                    &self.__base
                }
            }

            impl ::core::ops::DerefMut for #name {
                #[inline]
                fn deref_mut(&mut self) -> &mut #parent {
                    &mut self.__base
                }
            })*
        }
    }

    fn operator_impl(&self, id: ClassId) -> TokenStream {
        let class = &self.model[id];
        let (name, identity) = (plain(&class.name), self.identity(class));
        let private = quote! { ::planner_runtime::__private };
        let mut methods = TokenStream::new();
        if class.parent.is_some() {
            methods.extend(quote! {
                #[inline]
                fn base(&self) -> ::core::option::Option<&dyn #private::Payload> {
                    ::core::option::Option::Some(&self.__base)
                }
                fn base_mut(&mut self) -> ::core::option::Option<&mut dyn #private::Payload> {
                    ::core::option::Option::Some(&mut self.__base)
                }
            });
        }
        if let Algebra::Physical(convention, field) = class.algebra {
            let convention = self.type_of(&self.model[convention]);
            let value = field
                .map(|field| plain(&self.model[field].name))
                .map_or(quote! { () }, |field| quote! { self.#field });
            methods.extend(quote! {
                fn convention(&self, cx: &::planner_runtime::Cx) -> ::planner_runtime::Traits {
                    ::planner_runtime::Traits::of::<#convention>(cx, &#value)
                }
            });
        }
        methods.extend((!class.is_scalar() && !class.is_abstract).then(|| quote! {
            fn shared(&self) -> ::core::option::Option<::std::boxed::Box<dyn #private::Payload + ::core::marker::Send + ::core::marker::Sync>> {
                #[allow(unused_imports)]
                use #private::{IsNotSend as _, IsSendPayload as _};
                (&#private::SendProbe(self)).payload()
            }
        }));
        let all: Vec<FieldId> = self.model.fields(id);
        let texts = all.iter().map(|&field| &self.model[field].name.text);
        let fields: Vec<_> = all
            .iter()
            .map(|&field| plain(&self.model[field].name))
            .collect();
        methods.extend((!all.is_empty()).then(|| quote! {
            fn visit_fields(&self, visit: &mut dyn FnMut(&'static str, &dyn ::core::fmt::Debug)) {
                #(visit(#texts, &self.#fields);)*
            }
            fn has_identical_fields(&self, other: &Self) -> bool {
                use #private::{HasIdentity as _, HasNoIdentity as _};
                #((&#private::EqualFields(&self.#fields, &other.#fields)).are_identical())&&*
            }
            fn rewrite_scalars(&self, rewriter: &mut ::planner_runtime::ScalarRewriter<'_, '_>) -> ::core::option::Option<Self> {
                use #private::{HasNoScalars as _, HasScalars as _};
                let mut changed = ::core::option::Option::None;
                #(if let ::core::option::Option::Some(value) = (&#private::FieldProbe(&self.#fields)).rewrite_field(rewriter) {
                    changed.get_or_insert_with(|| ::core::clone::Clone::clone(self)).#fields = value;
                })*
                changed
            }
        }));
        quote! {
            impl ::planner_runtime::Operator for #name {
                #[inline]
                fn class() -> &'static ::planner_runtime::Class {
                    &#identity
                }
                #methods
            }
        }
    }
}
