//! What generated items are called, and the paths to them.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use rule_dsl::__private::ast::{Name, Path};
use rule_dsl::__private::model::*;

use super::Emitter;
use crate::origin::Origin;

/// A name from the rules as an identifier. It is raw, since it may be a keyword of Rust.
pub fn ident(text: &str, span: Span) -> Ident {
    match text {
        "crate" | "self" | "super" => Ident::new(text, span),
        _ => Ident::new_raw(text, span),
    }
}

pub fn plain(name: &Name) -> Ident {
    ident(&name.text, Span::call_site())
}

/// The static of a rule, set or program. Capitals keep it apart from a helper of the same name.
pub fn constant(name: &Name) -> Ident {
    format_ident!("{}", name.text.to_uppercase())
}

/// A hidden item that belongs to a declaration. A user's name cannot start with a digit.
pub fn hidden(owner: &Name, part: &str) -> Ident {
    format_ident!("__{}_0{part}", owner.text)
}

pub fn user_path(origin: &Origin, path: &Path) -> TokenStream {
    let segments = path.segments.iter().enumerate().map(|(at, segment)| {
        let span = origin.span(segment.span);
        let name = (!segment.text.is_empty()).then(|| ident(&segment.text, span));
        if at == 0 {
            quote! { #name }
        } else {
            quote_spanned! {span=> ::#name }
        }
    });
    segments.collect()
}

/// The module through which importers reach the items of a macro call. See `Neighbours::position`.
pub fn exports_module(position: Option<usize>) -> Ident {
    numbered("__rules", position)
}

fn numbered(name: &str, position: Option<usize>) -> Ident {
    match position {
        Some(position) => format_ident!("{name}_{position}"),
        None => format_ident!("{name}"),
    }
}

/// For each module, a path from the last one along the fewest imports.
pub fn routes(model: &Model, origin: &Origin) -> Vec<TokenStream> {
    let mut routes = vec![None; model.modules.len()];
    routes[model.root()] = Some(quote! { self });
    let mut queue = std::collections::VecDeque::from([model.root()]);
    while let Some(from) = queue.pop_front() {
        for (number, link) in model.modules[from].links.iter().enumerate() {
            if let Some(to) = link.filter(|&to| routes[to].is_none()) {
                let position = origin.neighbours.position.filter(|_| from == model.root());
                let (route, alias) = (
                    &routes[from],
                    numbered(&format!("__import{number}"), position),
                );
                routes[to] = Some(quote! { #route::#alias });
                queue.push_back(to);
            }
        }
    }
    routes.into_iter().map(Option::unwrap_or_default).collect()
}

fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let respan = |mut token: TokenTree| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), respan(group.stream(), span)).into();
        }
        token.set_span(span);
        token
    };
    tokens.into_iter().map(respan).collect()
}

impl Emitter<'_> {
    /// A name that no other macro call in the module uses.
    pub(super) fn own_name(&self, name: &str) -> Ident {
        numbered(name, self.origin.neighbours.position)
    }

    /// The type whose associated functions are the bodies of rules and passes.
    pub(super) fn holder(&self) -> Ident {
        self.own_name("__Bodies")
    }

    /// A type or a literal of this module, as it was written.
    pub(super) fn verbatim(&self, written: &Name) -> TokenStream {
        let span = self.origin.span(written.span);
        let tokens = written.text.parse().unwrap_or_else(|_| {
            syn::Error::new(span, "this is not valid Rust").into_compile_error()
        });
        respan(tokens, span)
    }

    pub(super) fn constant(&self, constant: &Constant) -> TokenStream {
        match constant {
            Constant::Literal(literal) => self.verbatim(literal),
            Constant::Empty => quote! { [] },
            Constant::Path(path) => user_path(self.origin, path),
            Constant::Variant(id, variant) => {
                let owner = &self.model[*id];
                let owner = self.path(owner, hidden(&owner.name, "Enum"));
                let variant = ident(&variant.text, self.origin.span(variant.span));
                quote! { #owner::#variant }
            }
        }
    }

    /// A call that gives the default of a field.
    pub(super) fn default_of(&self, field: FieldId) -> TokenStream {
        let function = self.path(&self.model[field.owner], self.default_name(field));
        quote! { #function() }
    }

    pub(super) fn default_name(&self, field: FieldId) -> Ident {
        hidden(
            &self.model[field.owner].name,
            &format!("{}_0default", self.model[field].name.text),
        )
    }

    pub(super) fn path<T>(&self, owner: &Declared<T>, name: Ident) -> TokenStream {
        let route = &self.routes[owner.module];
        quote! { #route::#name }
    }

    /// The Rust type of a class or a trait.
    pub(super) fn type_of<T>(&self, item: &Declared<T>) -> TokenStream {
        self.path(item, plain(&item.name))
    }

    /// The `Class` or `TraitClass` static.
    pub(super) fn identity<T>(&self, item: &Declared<T>) -> TokenStream {
        self.path(item, hidden(&item.name, "CLASS"))
    }

    pub(super) fn field_type(&self, field: FieldId) -> TokenStream {
        let owner = &self.model[field.owner];
        match owner.module == self.model.root() {
            true => self.verbatim(&self.model[field].ty),
            false => self.path(owner, hidden(&owner.name, &self.model[field].name.text)),
        }
    }

    pub(super) fn trait_type(&self, property: TraitId) -> TokenStream {
        let property = self.type_of(&self.model[property]);
        quote! { <#property as ::planner_runtime::Trait>::Value }
    }

    /// The expression type of a scalar class.
    pub(super) fn scalar_type(&self, class: ClassId) -> TokenStream {
        self.path(
            &self.model[class],
            hidden(&self.model[class].name, "Scalar"),
        )
    }

    /// The type of an input: a plan, or an expression of this class's algebra.
    pub(super) fn input_type(&self, scalar: Option<ClassId>) -> TokenStream {
        scalar.map_or(quote! { ::planner_runtime::Plan }, |class| {
            self.scalar_type(class)
        })
    }
}
