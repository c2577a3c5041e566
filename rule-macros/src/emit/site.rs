//! Makes rustc's messages name a place in the rules, which no span can do for a `.rules` file.
//!
//! Each use of a Rust item goes through a trait whose message says what the rule needs, and whose
//! parameters are the place. The code stands in a scope where a name that the module lacks resolves
//! to a stand-in, which fails such a trait in turn.

use std::cell::RefCell;
use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use rule_dsl::__private::ast::{Name, Path};
use rule_dsl::Code;

use super::names::ident;
use crate::origin::Origin;

/// A stand-in would hide these, since the prelude comes last.
const PRELUDE: [&str; 9] = [
    "Box", "Err", "None", "Ok", "Option", "Result", "Some", "String", "Vec",
];

pub struct Sites<'a> {
    origin: &'a Origin,
    /// The name and declaration of the trait for each message.
    traits: RefCell<BTreeMap<String, (String, TokenStream)>>,
    stand_ins: RefCell<BTreeMap<(Namespace, String), TokenStream>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Namespace {
    Type,
    Value,
    /// A variant, of any type that lacks it.
    Associated,
}

/// Whether a name is spelt as variants are, and not as constants or functions.
pub fn is_variant(name: &Name) -> bool {
    name.is_capitalised() && name.text.contains(char::is_lowercase)
}

pub fn is_in_prelude(name: &Name) -> bool {
    PRELUDE.contains(&&*name.text)
}

/// The stand-in for a constant or a helper, or with an arity for a tuple variant.
pub fn missing_value(name: &str, arity: Option<usize>) -> TokenStream {
    let name = ident(name, Span::call_site());
    match arity {
        None => quote! { const #name: __private::Missing = __private::MISSING; },
        Some(arity) => {
            let parameters = (0..arity).map(|_| quote! { _: impl ::core::marker::Sized });
            quote! { fn #name(#(#parameters),*) -> __private::Missing { __private::MISSING } }
        }
    }
}

/// Fails with the place of a `use` unless the module has the constant `proof`.
pub fn check_import(origin: &Origin, path: &Path, proof: &Ident) -> TokenStream {
    let sites = Sites::new(origin);
    sites.stand_in_for_helper(&proof.to_string());
    let message = format!(
        "`{}` is no module that calls `include_rules!` or `rules!`",
        path.text()
    );
    let check = sites.serve_as(
        Code::MissingFile,
        path.span,
        message,
        quote! { #proof },
        quote! { __private::Exists },
    );
    sites.scope(quote! { fn __check() { #check; } })
}

impl<'a> Sites<'a> {
    pub fn new(origin: &'a Origin) -> Self {
        Sites {
            origin,
            traits: RefCell::default(),
            stand_ins: RefCell::default(),
        }
    }

    /// Puts `items` where the traits and stand-ins are, and the module's own names before them.
    pub fn scope(self, items: TokenStream) -> TokenStream {
        let traits = self
            .traits
            .into_inner()
            .into_values()
            .map(|(_, items)| items);
        let (mut free, mut associated) = (TokenStream::new(), TokenStream::new());
        for ((namespace, _), item) in self.stand_ins.into_inner() {
            match namespace {
                Namespace::Associated => associated.extend(item),
                Namespace::Type | Namespace::Value => free.extend(item),
            }
        }
        let variants = (!associated.is_empty()).then(|| {
            quote! {
                trait __MissingVariants { #associated }
                impl<T: ?::core::marker::Sized> __MissingVariants for T {}
            }
        });
        // Twice, since the module may have a `__private` of its own, from `use rules::*`.
        let runtime = quote! { use ::planner_runtime::{self as __rt, __private}; };
        quote! {
            #[allow(unused, non_snake_case, non_upper_case_globals, non_camel_case_types, non_local_definitions)]
            #[allow(irrefutable_let_patterns, unreachable_code, clippy::all, clippy::pedantic)]
            const _: () = {
                #runtime
                use ::planner_runtime::AsList as _;
                use __private::{BindsAlways as _, BindsIfSome as _, HasNoScalars as _, HasScalars as _};
                use __private::{PeelsNothing as _, PeelsReference as _, ShownAsBlank as _, ShownAsDebug as _};
                use ::core::option::Option::{None as __None, Some as __Some};
                use ::core::result::Result::Ok as __Ok;
                #free
                #variants
                #(#traits)*
                const _: () = {
                    use self::*;
                    #runtime
                    #items
                };
            };
        }
    }

    fn stand_in(&self, namespace: Namespace, name: &str, item: impl FnOnce() -> TokenStream) {
        if !PRELUDE.contains(&name) {
            self.stand_ins
                .borrow_mut()
                .entry((namespace, name.to_owned()))
                .or_insert_with(item);
        }
    }

    pub fn stand_in_for_helper(&self, name: &str) {
        self.stand_in(Namespace::Value, name, || missing_value(name, None));
    }

    /// For a constant or a variant, which has an arity if it is followed by parentheses.
    pub fn stand_in_for_path(&self, path: &Path, arity: Option<usize>) {
        let last = &path.last().text;
        match &path.segments[..] {
            [_] => self.stand_in(Namespace::Value, last, || missing_value(last, arity)),
            // Any other name may come from a trait, and would then be ambiguous.
            [first, .., variant] if is_variant(variant) => {
                self.stand_in(Namespace::Associated, last, || missing_value(last, arity));
                if first.is_capitalised() {
                    self.stand_in_for_type(&first.text);
                }
            }
            _ => {}
        }
    }

    /// For each capitalised name in a type that is not part of a longer path.
    pub fn stand_in_for_types_in(&self, ty: &str) {
        let words = ty.split(|letter: char| !letter.is_alphanumeric() && !"_:'".contains(letter));
        // The prelude has many traits, and they follow `dyn`.
        for word in words.take_while(|&word| word != "dyn") {
            if word.starts_with(char::is_uppercase) && !word.contains(':') {
                self.stand_in_for_type(word);
            }
        }
    }

    fn stand_in_for_type(&self, name: &str) {
        self.stand_in(Namespace::Type, name, || {
            let name = ident(name, Span::call_site());
            quote! { struct #name<A = (), B = (), C = ()> { parameters: (A, B, C) } }
        });
    }

    /// The start of a path to the trait with this message, up to its own type parameters. `declare`
    /// gets the trait's name, the first time.
    pub fn site(
        &self,
        code: Code,
        at: rule_dsl::Span,
        message: String,
        declare: impl FnOnce(Ident) -> TokenStream,
    ) -> TokenStream {
        let mut traits = self.traits.borrow_mut();
        let (source, number) = (&self.origin.source, traits.len());
        let (name, _) = traits.entry(message).or_insert_with_key(|message| {
            let escaped = |text: &str| text.replace('{', "{{").replace('}', "}}");
            let (code, path) = (code.as_str(), escaped(source.path()));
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

    /// Uses `value` for one of the runtime's purposes, and says `message` if its type does not serve.
    pub fn serve(
        &self,
        at: rule_dsl::Span,
        message: String,
        value: TokenStream,
        purpose: TokenStream,
    ) -> TokenStream {
        self.serve_as(Code::WrongFunction, at, message, value, purpose)
    }

    fn serve_as(
        &self,
        code: Code,
        at: rule_dsl::Span,
        message: String,
        value: TokenStream,
        purpose: TokenStream,
    ) -> TokenStream {
        let site = self.site(code, at, message, |site| quote! {
            trait #site<const LINE: usize, const COLUMN: usize, P, H, R> { fn serve(self, __purpose: P) -> R; }
            #[diagnostic::do_not_recommend]
            impl<const LINE: usize, const COLUMN: usize, P, H, R, V: __private::Serves<P, H, R>> #site<LINE, COLUMN, P, H, R> for V {
                #[inline]
                fn serve(self, __purpose: P) -> R { __private::Serves::serve(self, __purpose) }
            }
        });
        quote_spanned! {self.origin.span(at)=> #site, _, _, _>::serve(#value, #purpose) }
    }
}

/// A purpose that names a type: `Borrowed`, `Owned` or `TurnedInto`.
pub fn purpose(name: &str, ty: TokenStream) -> TokenStream {
    let name = format_ident!("{name}");
    quote! { __private::#name::<#ty>(::core::marker::PhantomData) }
}
