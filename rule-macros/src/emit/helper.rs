//! Calls of users' functions.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use rule_dsl::__private::ast::Path;
use rule_dsl::Code;

use super::Emitter;
use super::names::{ident, user_path};
use super::site::missing_value;

impl Emitter<'_> {
    /// `arguments` are those after `cx`. A pass has `None`, and takes `__plan` by value.
    pub(super) fn call(
        &self,
        function: &Path,
        signature: &str,
        wanted: TokenStream,
        arguments: Option<&[TokenStream]>,
    ) -> TokenStream {
        let owner = if arguments.is_some() { "rule" } else { "pass" };
        let site = self.sites.site(Code::WrongFunction, function.span, format!("this {owner} needs `{signature}`"), |site| quote! {
            trait #site<const LINE: usize, const COLUMN: usize, A, W, H, R> { fn call(self, __arguments: A) -> R; }
            #[diagnostic::do_not_recommend]
            impl<const LINE: usize, const COLUMN: usize, F, A, W, H, R> #site<LINE, COLUMN, A, W, H, R> for F
            where
                F: __private::Helper<A, W, H, R>,
            {
                #[inline]
                fn call(self, __arguments: A) -> R { __private::Helper::call(self, __arguments) }
            }
        });
        let span = self.origin.span(function.last().span);
        let name = ident(&function.last().text, span);
        let function = match &function.segments[..] {
            [module @ .., _] if !module.is_empty() => {
                let module = user_path(
                    self.origin,
                    &Path {
                        segments: module.to_vec(),
                        span: function.span,
                    },
                );
                let fallback = missing_value(&function.last().text, None);
                quote_spanned! {span=> { #fallback { use #module::*; #name } } }
            }
            _ => {
                self.sites.stand_in_for_helper(&function.last().text);
                quote! { #name }
            }
        };
        // The shape is spelt out, or rustc would take it from the function and blame the arguments.
        let (shape, arguments) = match arguments {
            Some(arguments) => {
                let holes = arguments.iter().map(|_| quote! { _ });
                (
                    quote! { (_, #(#holes,)*) },
                    quote! { (__cx, #(#arguments,)*) },
                )
            }
            None => (
                quote! { __private::WholePlan },
                quote! { __private::WholePlan(__cx, __plan) },
            ),
        };
        quote_spanned! {span=> #site, #shape, #wanted, _, _>::call(#function, #arguments) }
    }
}
