//! Enums, traits and conventions, and the view of all operators.

use quote::quote;
use rule_dsl::__private::model::{ClassId, EnumId, Symbol, TraitId};

use super::names::{hidden, ident, plain};
use super::{Emitter, doc};

impl Emitter<'_> {
    pub(super) fn enumeration(&mut self, id: EnumId) {
        let declared = &self.model[id];
        let name = ident(&declared.name.text, self.origin.span(declared.name.span));
        self.export_type(hidden(&declared.name, "Enum"), quote! { #name });
        if declared.is_extern {
            let variants = declared
                .variants
                .iter()
                .map(|variant| ident(&variant.name.text, self.origin.span(variant.name.span)));
            return self
                .items
                .extend(quote! { const _: &[#name] = &[#(#name::#variants),*]; });
        }
        let variants = declared.variants.iter().map(|variant| {
            let (doc, name) = (
                doc(&variant.doc, || format!("`{}`.", variant.name.text)),
                plain(&variant.name),
            );
            quote! { #doc #name }
        });
        let (doc, name) = (
            doc(&declared.doc, || format!("The values of `{name}`.")),
            plain(&declared.name),
        );
        self.items.extend(quote! {
            #doc
            #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
            pub enum #name { #(#variants),* }
        });
    }

    pub(super) fn physical_trait(&mut self, id: TraitId) {
        let declared = &self.model[id];
        let (name, text, identity) = (
            plain(&declared.name),
            &declared.name.text,
            hidden(&declared.name, "CLASS"),
        );
        let is_convention = declared.is_convention;
        let doc = doc(&declared.doc, || {
            format!(
                "The `{text}` {}.",
                if is_convention { "convention" } else { "trait" }
            )
        });
        let value = declared
            .value
            .as_ref()
            .map_or(quote! { () }, |ty| self.verbatim(ty));
        let forwarded = (!is_convention).then(|| quote! {
            fn satisfies(value: &#value, required: &#value, cx: &::planner_runtime::Cx, plan: ::planner_runtime::Plan) -> bool {
                <#value as ::planner_runtime::TraitValue>::satisfies(value, required, cx, plan)
            }
            fn applies_to(value: &#value, cx: &::planner_runtime::Cx, input: ::planner_runtime::Plan) -> bool {
                <#value as ::planner_runtime::TraitValue>::applies_to(value, cx, input)
            }
            fn is_trivial(value: &#value) -> bool {
                <#value as ::planner_runtime::TraitValue>::is_trivial(value)
            }
            fn describe(value: &#value, cx: &::planner_runtime::Cx) -> ::std::string::String {
                <#value as ::planner_runtime::TraitValue>::describe(value, cx)
            }
        });
        self.export(identity.clone(), quote! {
            #[doc(hidden)]
            #[allow(non_upper_case_globals)]
            pub static #identity: ::planner_runtime::TraitClass = ::planner_runtime::TraitClass::new(#text, #is_convention);
        });
        self.export(
            name.clone(),
            quote! {
                #doc
                #[derive(Clone, Copy, Debug)]
                pub struct #name;

                impl ::planner_runtime::Trait for #name {
                    type Value = #value;

                    #[inline]
                    fn class() -> &'static ::planner_runtime::TraitClass {
                        &#identity
                    }
                    fn shared(value: &Self::Value) -> ::core::option::Option<::std::boxed::Box<dyn ::core::any::Any + ::core::marker::Send + ::core::marker::Sync>> {
                        #[allow(unused_imports)]
                        use ::planner_runtime::__private::{IsNotSend as _, IsSendValue as _};
                        (&::planner_runtime::__private::SendProbe(value)).value()
                    }
                    #forwarded
                }
            },
        );
    }

    pub(super) fn view(&mut self) {
        let classes = || {
            let is_visible = |id: &ClassId| {
                self.model.names.get(&self.model[*id].name.text) == Some(&Symbol::Class(*id))
            };
            let visible = (0..self.model.classes.len())
                .map(ClassId)
                .filter(is_visible);
            visible
                .map(|id| &self.model[id])
                .filter(|class| !class.is_abstract && !class.is_scalar())
        };
        let earlier = |&module: &usize| self.model.modules[module].previous().flatten();
        let calls: Vec<usize> = std::iter::successors(Some(self.model.root()), earlier).collect();
        if self.origin.neighbours.position.is_some()
            || classes().all(|class| !calls.contains(&class.module))
        {
            return;
        }
        let names: Vec<_> = classes().map(|class| plain(&class.name)).collect();
        let types = classes().map(|class| self.type_of(class));
        let identities = classes().map(|class| self.identity(class));
        let docs = classes().map(|class| format!("A `{}`.", class.name.text));
        let view = quote! {
            /// The top node of a plan by its exact class, to `match` on. It has the operators that
            /// this module declares or imports.
            #[derive(Clone, Copy, Debug)]
            #[non_exhaustive]
            pub enum OperatorView<'a> {
                #(#[doc = #docs] #names(::planner_runtime::Node<'a, #types>),)*
            }

            impl<'a> OperatorView<'a> {
                /// `None` if the node is of another class, even a subclass of one of these.
                pub fn of(cx: &'a ::planner_runtime::Cx, plan: ::planner_runtime::Plan) -> ::core::option::Option<Self> {
                    let node = cx.node(plan)?;
                    #(if *node.class() == #identities {
                        return node.get().map(OperatorView::#names);
                    })*
                    ::core::option::Option::None
                }
            }
        };
        self.items.extend(view);
    }
}
