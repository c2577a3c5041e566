//! The nodes that a pattern has bound, and the ways to their inputs and fields.

use proc_macro2::TokenStream;
use quote::quote;
use rule_dsl::__private::model::*;

use super::body::Body;
use super::names::plain;

impl Body<'_, '_> {
    pub(super) fn bind_operand(&self, var: VarId, number: usize) -> TokenStream {
        let (name, fail) = (self.var(var), &self.fail);
        let (own, merged) = (&self.case.operands[number], &self.rule.operands[number]);
        let mut code = match self.role(var) {
            Role::Node(class) => {
                let (class, preserved) = (
                    self.emitter.type_of(&self.emitter.model[class]),
                    merged.preserved,
                );
                match merged.classes.len() {
                    1 => quote! { let #name = __call.node::<#class>(#number); },
                    _ => {
                        quote! { let __Some(#name) = __call.try_node::<#class>(#number, #preserved) else { #fail }; }
                    }
                }
            }
            _ => quote! { let #name = __call.plan(#number); },
        };
        code.extend(
            (own.arity != merged.arity).then(|| self.check_arity(self.inputs(var), own.arity)),
        );
        if let Some((parent, position)) = own.parent.filter(|_| own.parent != merged.parent) {
            let (before, after) = (
                quote! { __call.position(#number) },
                quote! { __call.any(#parent).inputs().len() - 1 - __call.position(#number) },
            );
            let fits = match position {
                Position::At(at) => quote! { #before == #at },
                Position::FromEnd(back) => quote! { #after == #back },
                Position::Between {
                    before: least,
                    after: left,
                } => quote! { #before >= #least && #after >= #left },
            };
            code.extend(quote! { if !(#fits) { #fail } });
        }
        code
    }

    pub(super) fn check_arity(
        &self,
        inputs: TokenStream,
        Arity { least, open }: Arity,
    ) -> TokenStream {
        let (fail, misfit) = (
            &self.fail,
            if open {
                quote! { < }
            } else {
                quote! { != }
            },
        );
        quote! { if #inputs.len() #misfit #least { #fail } }
    }

    pub(super) fn inputs(&self, of: VarId) -> TokenStream {
        match (self.var(of), self.role(of)) {
            (var, Role::Node(_)) => quote! { #var.inputs() },
            (var, Role::Elements) => quote! { #var },
            (var, _) => quote! { __rt::Scalar::inputs(#var) },
        }
    }

    pub(super) fn plan_of(&self, var: VarId) -> TokenStream {
        match (self.var(var), self.role(var)) {
            (var, Role::Node(_)) => quote! { #var.plan() },
            (var, _) => quote! { #var },
        }
    }

    pub(super) fn offset(&self, of: VarId, offset: Offset) -> TokenStream {
        match offset {
            Offset::Start(at) => quote! { #at },
            Offset::End(back) => {
                let inputs = self.inputs(of);
                quote! { #inputs.len() - #back }
            }
            Offset::After(position, more) => {
                let position = self.var(position);
                quote! { #position + #more }
            }
        }
    }

    pub(super) fn field(&self, of: VarId, field: FieldId) -> TokenStream {
        let (var, field) = (self.var(of), plain(&self.emitter.model[field].name));
        match self.role(of) {
            Role::Node(_) => quote! { (&#var.fields().#field) },
            _ => quote! { (&#var.#field) },
        }
    }
}
