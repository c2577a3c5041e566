//! Comparisons, arithmetic, `if` and the arguments of methods.

use proc_macro2::TokenStream;
use quote::quote;
use rule_dsl::__private::ast::Name;
use rule_dsl::__private::model::*;

use super::body::Body;
use super::value::is_string;

impl<'b> Body<'b, '_> {
    pub(super) fn compare(&self, left: &'b Value, sign: &Name, right: &'b Value) -> TokenStream {
        if let (ValueKind::Constant(Constant::Empty), "==" | "!=") = (&right.kind, &*sign.text) {
            let (not, left) = ((sign.text == "!=").then(|| quote! { ! }), self.place(left));
            return quote! { (#not #left.is_empty()) };
        }
        let side = |value, other| {
            let (value, whole) = (
                self.peeled(value),
                is_string(other).then(|| quote! { [..] }),
            );
            quote! { #value #whole }
        };
        let (left, sign, right) = (
            side(left, right),
            self.emitter.verbatim(sign),
            side(right, left),
        );
        quote! { (#left #sign #right) }
    }

    /// The place of a value, or of what it refers to if it is a reference.
    fn peeled(&self, value: &'b Value) -> TokenStream {
        let place = self.place(value);
        match value.kind {
            ValueKind::Var(var)
                if matches!(
                    self.role(var),
                    Role::Input | Role::Node(_) | Role::Scalar(..)
                ) =>
            {
                place
            }
            ValueKind::Var(_)
            | ValueKind::Suffixed(..)
            | ValueKind::Call(_)
            | ValueKind::Constant(Constant::Path(_)) => {
                quote! { (*(&__private::Probe(&#place)).peeled()) }
            }
            _ => place,
        }
    }

    fn number(&self, value: &'b Value) -> TokenStream {
        let place = self.peeled(value);
        quote! { ::core::clone::Clone::clone(&#place) }
    }

    pub(super) fn arithmetic(&self, first: &'b Value, others: &'b [(Name, Value)]) -> TokenStream {
        let (first, fail) = (self.number(first), &self.fail);
        let steps = others.iter().map(|(sign, other)| {
            let (sign, other) = (sign.text.chars().next(), self.number(other));
            quote! { let __Some(__number) = __private::Number::apply(__number, #sign, #other) else { #fail }; }
        });
        quote! { ({ let __number = #first; #(#steps)* __number }) }
    }

    pub(super) fn negate(&self, value: &'b Value) -> TokenStream {
        let (value, fail) = (self.number(value), &self.fail);
        quote! { ({ let __Some(__number) = __private::Number::negated(#value) else { #fail }; __number }) }
    }

    pub(super) fn conditional(
        &self,
        branches: &'b [(Value, Value)],
        last: &'b Value,
        emit: impl Fn(&'b Value) -> TokenStream,
    ) -> TokenStream {
        let conditions = branches
            .iter()
            .map(|(condition, _)| self.owned(condition, Wanted::Bool));
        let (values, last) = (branches.iter().map(|(_, value)| emit(value)), emit(last));
        quote! { (#(if (#conditions) { #values } else)* { #last }) }
    }

    pub(super) fn method_argument(&self, value: &'b Value) -> TokenStream {
        // Text often goes to a generic parameter, whose type says nothing.
        if is_string(value) {
            return self.owned(value, Wanted::Anything);
        }
        let place = self.peeled(value);
        quote! { __private::Given::given(&#place) }
    }
}
