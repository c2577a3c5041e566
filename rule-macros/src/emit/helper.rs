//! Calls of users' functions. rustc's own messages cannot point into a `.rules` file, so each call
//! goes through a trait whose message names the signature, and whose parameters are its place.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use rule_dsl::__private::ast::Path;
use rule_dsl::__private::model::{Field, FieldId, Model, Symbol};
use rule_dsl::Code;

use super::Emitter;
use super::names::{ident, user_path};

/// Puts the functions of `__Bodies` where a name that the module lacks resolves to `Missing`.
pub fn in_scope(model: &Model, sites: Sites, bodies: TokenStream) -> Option<TokenStream> {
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
    let sites = sites
        .traits
        .into_inner()
        .into_values()
        .map(|(_, items)| items);
    (!bodies.is_empty()).then(|| quote! {
        struct __Bodies;

        #[allow(unused, non_snake_case, non_upper_case_globals, irrefutable_let_patterns, unreachable_code, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::planner_runtime::{self as __rt, __private as __private};
            use ::planner_runtime::__private::{BindsAlways as _, BindsIfSome as _, PeelsNothing as _, PeelsReference as _, ShownAsBlank as _, ShownAsDebug as _};
            use ::planner_runtime::{AsList as _, __private::{HasNoScalars as _, HasScalars as _}};
            use ::core::option::Option::{None as __None, Some as __Some};
            use ::core::result::Result::Ok as __Ok;
            #(#fallbacks)*
            #(#sites)*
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

/// The traits that calls go through, by message.
#[derive(Default)]
pub struct Sites {
    traits: RefCell<BTreeMap<String, (String, TokenStream)>>,
}

/// How a value becomes that of a field.
pub enum Conversion {
    Own,
    FromText,
}

impl Emitter<'_> {
    /// The start of a path to the trait with this message, up to its own type parameters. `declare`
    /// gets the trait's name, the first time.
    fn site(
        &self,
        at: rule_dsl::Span,
        message: String,
        declare: impl FnOnce(Ident) -> TokenStream,
    ) -> TokenStream {
        let mut traits = self.sites.traits.borrow_mut();
        let (source, number) = (&self.origin.source, traits.len());
        let (name, _) = traits.entry(message).or_insert_with_key(|message| {
            let escaped = |text: &str| text.replace('{', "{{").replace('}', "}}");
            let (code, path) = (Code::WrongFunction.as_str(), escaped(source.path()));
            let message = format!("[{code}] {path}:{{LINE}}:{{COLUMN}}: {}", escaped(message));
            let items = declare(format_ident!("__Site{number}"));
            (format!("__Site{number}"), quote! { #[diagnostic::on_unimplemented(message = #message, label = "found `{Self}`")] #items })
        });
        let (line, column, span) = (
            source.line(at.start),
            source.column(at.start),
            self.origin.span(at),
        );
        let name = Ident::new(name, span);
        quote_spanned! {span=> #name::<#line, #column }
    }

    /// `value` as the value of `field`.
    pub(super) fn convert(
        &self,
        at: rule_dsl::Span,
        field: FieldId,
        through: Conversion,
        value: TokenStream,
    ) -> TokenStream {
        let Field { name, ty, .. } = &self.model[field];
        let (through, found) = match through {
            Conversion::Own => (quote! { __private::Own }, ""),
            Conversion::FromText => (quote! { ::core::convert::Into }, ", not a string"),
        };
        let site = self.site(at, format!("the field `{}` needs a `{}`{found}", name.text, ty.text), |site| quote! {
            trait #site<const LINE: usize, const COLUMN: usize, T> { fn convert(self) -> T; }
            #[diagnostic::do_not_recommend]
            impl<const LINE: usize, const COLUMN: usize, T, V: #through<T>> #site<LINE, COLUMN, T> for V {
                #[inline]
                fn convert(self) -> T { #through::into(self) }
            }
        });
        let ty = self.field_type(field);
        quote_spanned! {self.origin.span(at)=> #site, #ty>::convert(#value) }
    }

    /// `arguments` are those after `cx`. A pass has `None`, and takes `__plan` by value.
    pub(super) fn call(
        &self,
        function: &Path,
        signature: &str,
        wanted: TokenStream,
        arguments: Option<&[TokenStream]>,
    ) -> TokenStream {
        let owner = if arguments.is_some() { "rule" } else { "pass" };
        let site = self.site(function.span, format!("this {owner} needs `{signature}`"), |site| quote! {
            trait #site<const LINE: usize, const COLUMN: usize, A, W, H, R> { fn call(self, arguments: A) -> R; }
            #[diagnostic::do_not_recommend]
            impl<const LINE: usize, const COLUMN: usize, F, A, W, H, R> #site<LINE, COLUMN, A, W, H, R> for F
            where
                F: __private::Helper<A, W, H, R>,
            {
                #[inline]
                fn call(self, arguments: A) -> R { __private::Helper::call(self, arguments) }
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
        quote_spanned! {span=> #site, #shape, #wanted, _, _>::call(#function, #arguments) }
    }
}
