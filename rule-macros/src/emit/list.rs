//! Taking lists apart, and building them.

use proc_macro2::TokenStream;
use quote::quote;
use rule_dsl::__private::ast::RuleKind;
use rule_dsl::__private::model::*;

use super::body::Body;

impl<'b> Body<'b, '_> {
    pub(super) fn elements(&self, var: VarId, of: VarId, arity: Arity) -> TokenStream {
        let (var, of) = (self.var(var), self.var(of));
        let check = self.check_arity(quote! { #var }, arity);
        quote! { let #var = #of.as_list(); let #var = &*#var; #check }
    }

    /// The head of the loop, and its first statements.
    pub(super) fn each_other(
        &self,
        var: VarId,
        of: VarId,
        taken: &[VarId],
    ) -> (TokenStream, Option<TokenStream>) {
        let (var, inputs, stop) = (self.var(var), self.inputs(of), self.stop_once_changed());
        let taken = taken.iter().map(|&position| self.var(position));
        (
            quote! { for #var in 0..#inputs.len() },
            Some(quote! { #stop #(if #var == #taken { continue })* }),
        )
    }

    /// A rewrite needs only one result, and one for each element would take quadratic time.
    pub(super) fn stop_once_changed(&self) -> Option<TokenStream> {
        (self.rule.kind == RuleKind::Rewrite && self.case.scalar_root.is_none())
            .then(|| quote! { if __call.changes() > 0 { break } })
    }

    pub(super) fn others(&self, var: VarId, of: VarId, taken: &[VarId]) -> TokenStream {
        let (var, inputs) = (self.var(var), self.inputs(of));
        let taken = taken.iter().map(|&position| self.var(position));
        quote! { let #var = &__private::Others::new(#inputs, [#(#taken),*]); }
    }

    /// An array, or a vector if some elements are spliced.
    pub(super) fn list(&self, items: &'b [Argument]) -> TokenStream {
        let element = |value| self.owned(value, Wanted::Anything);
        if let Some(values) = fixed(items) {
            let values = values.into_iter().map(element);
            return quote! { [#(#values),*] };
        }
        let statements = items.iter().map(|item| match item {
            Argument::One(value) => {
                let value = element(value);
                quote! { __list.push(#value); }
            }
            Argument::Splice(list) => {
                let list = self.place(list);
                quote! { __list.extend_from_slice(&#list.as_list()); }
            }
            Argument::Map { list, item, value } => {
                let copy = (self.role(*item) == Role::Input).then(|| quote! { & });
                let (list, item, value) = (self.var(*list), self.var(*item), element(value));
                quote! { for #copy #item in #list.as_list().iter() { __list.push(#value); } }
            }
        });
        quote! { ({ let mut __list = ::std::vec::Vec::new(); #(#statements)* __list }) }
    }
}

/// The values, unless some are spliced.
pub(super) fn fixed(arguments: &[Argument]) -> Option<Vec<&Value>> {
    let values = arguments.iter().map(|argument| match argument {
        Argument::One(value) => Some(value),
        _ => None,
    });
    values.collect()
}
