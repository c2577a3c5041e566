//! Calls of users' functions. rustc's own messages cannot point into a `.rules` file, so each call
//! goes through a trait of its own, whose message names the line and the signature.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use rule_dsl::Code;
use rule_dsl::ast::Path;
use rule_dsl::model::{Field, FieldId, Model, Symbol};

use super::Emitter;
use super::names::{ident, user_path};

/// Puts the functions of `__Bodies` where a name that the module lacks resolves to `Missing`.
pub fn in_scope(model: &Model, bodies: TokenStream) -> Option<TokenStream> {
    let helpers = model
        .references
        .iter()
        .filter_map(|(_, symbol)| match symbol {
            Symbol::Helper(path) if !path.contains(':') => Some(path),
            _ => None,
        });
    let fallbacks = helpers
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|name| fallback(name));
    (!bodies.is_empty()).then(|| quote! {
        struct __Bodies;

        #[allow(unused, non_snake_case, non_upper_case_globals, irrefutable_let_patterns, unreachable_code, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::planner_runtime::{self as __rt, __private as __private};
            use ::planner_runtime::__private::{ShownAsBlank as _, ShownAsDebug as _};
            use ::core::option::Option::{None as __None, Some as __Some};
            use ::core::result::Result::Ok as __Ok;
            #(#fallbacks)*
            const _: () = {
                use self::*;
                impl __Bodies { #bodies }
            };
        };
    })
}

fn fallback(name: &str) -> TokenStream {
    let name = ident(name, Span::call_site());
    quote! { const #name: __private::Missing = __private::Missing; }
}

/// The traits through which one generated function makes its calls.
pub struct Sites {
    /// Such as ``rule `push_filter` ``.
    owner: String,
    traits: Vec<TokenStream>,
}

impl Sites {
    pub fn new(owner: String) -> Self {
        Sites {
            owner,
            traits: Vec::new(),
        }
    }

    pub fn declarations(&self) -> TokenStream {
        self.traits.iter().cloned().collect()
    }

    /// Declares a trait with this message. `items` gets its name.
    fn declare(
        &mut self,
        emitter: &Emitter,
        at: rule_dsl::Span,
        needs: &str,
        items: impl FnOnce(&Ident) -> TokenStream,
    ) -> Ident {
        let (source, code) = (&emitter.origin.source, Code::WrongFunction.as_str());
        let (line, column) = (source.line(at.start), source.column(at.start));
        let message = format!(
            "[{code}] {}:{line}:{column}: {} needs {needs}",
            source.path(),
            self.owner
        );
        let message = message.replace('{', "{{").replace('}', "}}");
        let site = format_ident!(
            "__Site{}",
            self.traits.len(),
            span = emitter.origin.span(at)
        );
        let items = items(&site);
        self.traits.push(quote! { #[diagnostic::on_unimplemented(message = #message, label = "found `{Self}`")] #items });
        site
    }

    /// `value` as the value of `field`, through the trait `Own` or `Into`.
    pub fn convert(
        &mut self,
        emitter: &Emitter,
        at: rule_dsl::Span,
        field: FieldId,
        through: TokenStream,
        value: TokenStream,
    ) -> TokenStream {
        let Field { name, ty, .. } = &emitter.model[field];
        let site = self.declare(
            emitter,
            at,
            &format!("a `{}` for the field `{}`", ty.text, name.text),
            |site| {
                quote! {
                    trait #site<T> { fn convert(self) -> T; }
                    #[diagnostic::do_not_recommend]
                    impl<T, V: #through<T>> #site<T> for V {
                        #[inline(always)]
                        fn convert(self) -> T { #through::into(self) }
                    }
                }
            },
        );
        let ty = emitter.field_type(field);
        quote_spanned! {site.span()=> #site::<#ty>::convert(#value) }
    }

    /// `arguments` are those after `cx`. A pass has `None`, and takes `__plan` by value.
    pub fn call(
        &mut self,
        emitter: &Emitter,
        function: &Path,
        signature: &str,
        wanted: TokenStream,
        arguments: Option<&[TokenStream]>,
    ) -> TokenStream {
        let site = self.declare(emitter, function.span, &format!("`{signature}`"), |site| {
            quote! {
                trait #site<A, W, H, R> { fn call(self, arguments: A) -> R; }
                #[diagnostic::do_not_recommend]
                impl<F: __private::Helper<A, W, H, R>, A, W, H, R> #site<A, W, (H,), R> for F {
                    #[inline(always)]
                    fn call(self, arguments: A) -> R { __private::Helper::call(self, arguments) }
                }
                #[diagnostic::do_not_recommend]
                impl<F: __private::Never<A, R>, A, W, R> #site<A, W, (), R> for F {
                    fn call(self, arguments: A) -> R { self.never(arguments) }
                }
            }
        });
        let span = emitter.origin.span(function.last().span);
        let name = ident(&function.last().text, span);
        let function = match &function.segments[..] {
            [module @ .., _] if !module.is_empty() => {
                let module = user_path(
                    emitter.origin,
                    &Path {
                        segments: module.to_vec(),
                        span: function.span,
                    },
                );
                let fallback = fallback(&function.last().text);
                quote_spanned! {span=> { #fallback { use #module::*; #name } } }
            }
            _ => quote! { #name },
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
        quote_spanned! {span=> #site::<#shape, #wanted, _, _>::call(#function, #arguments) }
    }
}
