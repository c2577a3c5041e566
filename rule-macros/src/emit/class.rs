//! The payload struct and the `Class` static of an operator.

use proc_macro2::TokenStream;
use quote::quote;
use rule_dsl::__private::ast::Name;
use rule_dsl::__private::model::{Algebra, ClassId, FieldId};

use super::names::{hidden, plain};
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
        let all = self.model.fields(id);
        let names: Vec<_> = all
            .iter()
            .map(|&field| plain(&self.model[field].name))
            .collect();
        let types: Vec<_> = all.iter().map(|&field| self.field_type(field)).collect();
        let (inherited, own) = names.split_at(all.len() - class.fields.len());
        let own_types = &types[inherited.len()..];
        let docs = class
            .fields
            .iter()
            .map(|field| doc(&field.doc, || format!("The `{}` field.", field.name.text)));
        let parent: Vec<_> = class
            .parent
            .iter()
            .map(|&parent| self.type_of(&self.model[parent]))
            .collect();
        let base = parent
            .first()
            .map(|parent| quote! { __base: #parent::new(#(#inherited),*), });
        let doc = doc(&class.doc, || format!("The `{text}` operator."));
        quote! {
            #doc
            #[derive(Clone, PartialEq, Eq, Hash)]
            #[non_exhaustive]
            pub struct #name {
                #(__base: #parent,)*
                #(#docs pub #own: #own_types,)*
            }

            impl #name {
                /// Takes every field, inherited ones first.
                #[inline]
                #[allow(clippy::too_many_arguments, clippy::new_without_default)]
                pub fn new(#(#names: #types),*) -> Self {
                    Self { #base #(#own),* }
                }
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
