//! Keeps rustc's check that a number fits its type, which it skips in the code of an external macro.

use std::collections::BTreeMap;

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};

/// Macros of the user's own crate, each of which expands to one number.
pub struct Numbers<'a> {
    /// The start of their names, which rustc shows.
    place: &'a Ident,
    definitions: BTreeMap<Ident, TokenStream>,
}

impl<'a> Numbers<'a> {
    pub fn new(place: &'a Ident) -> Self {
        let definitions = BTreeMap::new();
        Self { place, definitions }
    }

    /// `code` with a call of such a macro for each number that some integer type cannot hold.
    pub fn exposed(&mut self, code: TokenStream) -> TokenStream {
        let mut tokens = Vec::new();
        for token in code {
            match token {
                TokenTree::Group(group) => {
                    let mut inner = Group::new(group.delimiter(), self.exposed(group.stream()));
                    inner.set_span(group.span());
                    tokens.push(inner.into());
                }
                TokenTree::Literal(number) if may_not_fit(&number.to_string()) => {
                    let sign = tokens.pop_if(
                        |last| matches!(last, TokenTree::Punct(sign) if sign.as_char() == '-'),
                    );
                    let minus = if sign.is_some() { "minus_" } else { "" };
                    let name = format_ident!("{}_number_{minus}{}", self.place, number.to_string());
                    tokens.extend(quote! { #name!() });
                    self.definitions.insert(name, quote! { #sign #number });
                }
                other => tokens.push(other),
            }
        }
        tokens.into_iter().collect()
    }

    pub fn definitions(self) -> TokenStream {
        let define = |(name, number)| quote! { macro_rules! #name { () => { #number }; } };
        self.definitions.into_iter().map(define).collect()
    }
}

/// The numbers that the macro itself writes have a suffix, or are small.
fn may_not_fit(literal: &str) -> bool {
    let digits = literal.replace('_', "");
    digits.bytes().all(|byte| byte.is_ascii_digit()) && digits.parse::<i8>().is_err()
}
