//! Gets the text of imported files, which may be in other crates.
//!
//! A macro cannot read another crate, so every expansion exports a `schema!` macro that carries its
//! own text and that of all its imports. It appends them to its input and calls the next macro that
//! the input names. The importer chains one such call for each `use`, ending in `resume!`.

use std::collections::HashMap;

use proc_macro2::{Group, TokenStream};
use quote::{format_ident, quote};
use rule_dsl::__private::{Module, ast, compile};
use rule_dsl::Source;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{LitInt, LitStr, braced, bracketed};

use crate::emit;
use crate::origin::Origin;

/// One module, as `schema!` carries it. Links are the ids of earlier modules.
struct Carried {
    id: String,
    path: LitStr,
    first_line: usize,
    text: LitStr,
    links: Vec<String>,
}

fn all<T: Parse>(input: ParseStream) -> syn::Result<Vec<T>> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
}

impl Parse for Carried {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (id, path, first_line, text): (LitStr, _, LitInt, _) = (
            input.parse()?,
            input.parse()?,
            input.parse()?,
            input.parse()?,
        );
        let links;
        bracketed!(links in input);
        let links = all::<LitStr>(&links)?.iter().map(LitStr::value).collect();
        Ok(Carried {
            id: id.value(),
            path,
            first_line: first_line.base10_parse()?,
            text,
            links,
        })
    }
}

/// An imported module, after everything that it imports.
struct Schema(Vec<Carried>);

impl Parse for Schema {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let modules;
        braced!(modules in input);
        all(&modules).map(Schema)
    }
}

pub fn start(input: Group) -> TokenStream {
    let origin = match Origin::read(&input) {
        Ok(origin) => origin,
        Err(error) => return error.into_compile_error(),
    };
    let mut module = Module::parse_cached(origin.source.clone());
    // In a cycle, each expansion would wait for the next one's `schema!`.
    if origin
        .caller()
        .is_some_and(|(file, place)| module.cut_import_cycle(&file, place))
    {
        return finish(&origin, module, Vec::new());
    }
    let mut relays = TokenStream::new();
    let mut schemas: Vec<TokenStream> = module
        .imports()
        .map(|import| schema_of(&origin, &import.path, &mut relays))
        .collect();
    schemas.extend(origin.neighbours.previous.map(|position| {
        let previous = emit::exports_module(position);
        quote! { self::#previous::schema }
    }));
    match schemas.split_first() {
        None => finish(&origin, module, Vec::new()),
        Some((first, others)) => quote! {
            #relays
            #first! { #([#others])* [::rule_macros::resume] #input }
        },
    }
}

/// The macro to call for an imported module.
///
/// Only rustc knows whether the path leads anywhere, and it cannot point into a `.rules` file. So
/// the module is also asked to declare a constant, and a check with the place of the `use` misses that.
fn schema_of(origin: &Origin, path: &ast::Path, relays: &mut TokenStream) -> TokenStream {
    let module = emit::user_path(origin, path);
    let Some(relay) = origin.named_after("use", path.span) else {
        return quote! { #module::__rules::schema };
    };
    let proof = format_ident!("__found_{}_{}", origin.id, path.span.start);
    let check = emit::check_import(origin, path, &proof);
    relays.extend(quote! {
        macro_rules! #relay { ($($state:tt)*) => { #module::__rules::schema! { $($state)* } }; }
        #relay! { declare #proof }
        #check
    });
    quote! { #relay }
}

pub fn resume(state: TokenStream) -> TokenStream {
    let resume = |state: ParseStream| {
        let origin = Origin::read(&state.parse()?)?;
        Ok(finish(
            &origin,
            Module::parse_cached(origin.source.clone()),
            all(state)?,
        ))
    };
    resume
        .parse2(state)
        .unwrap_or_else(syn::Error::into_compile_error)
}

fn finish(origin: &Origin, mut root: Module, schemas: Vec<Schema>) -> TokenStream {
    let (mut modules, mut ids, mut index) = (Vec::new(), Vec::new(), HashMap::new());
    for Schema(carried) in schemas {
        for carried in &carried {
            if index.contains_key(&carried.id) {
                continue;
            }
            let source = Source::new(&carried.path.value(), &carried.text.value());
            let mut module = Module::parse_cached(source.starting_at_line(carried.first_line));
            module.links = carried
                .links
                .iter()
                .map(|id| index.get(id).copied())
                .collect();
            index.insert(carried.id.clone(), modules.len());
            ids.push(carried.id.clone());
            modules.push(module);
        }
        root.links
            .push(carried.last().map(|imported| index[&imported.id]));
    }
    ids.push(origin.id.clone());
    modules.push(root);
    let schema = schema_macro(origin, &modules, &ids);
    emit::module(&compile(modules), origin, schema)
}

fn schema_macro(origin: &Origin, modules: &[Module], ids: &[String]) -> TokenStream {
    let carried = modules
        .iter()
        .zip(ids)
        .map(|(Module { source, links, .. }, id)| {
            let (path, first_line, text) = (source.path(), source.line(0), source.text());
            let links = links.iter().map(|link| link.map_or("", |link| &ids[link]));
            quote! { #id #path #first_line #text [#(#links)*] }
        });
    let name = format_ident!("__rules_schema_{}", origin.id);
    quote! {
        #[doc(hidden)]
        #[macro_export]
        macro_rules! #name {
            (declare $proof:ident) => { #[allow(non_upper_case_globals)] const $proof: () = (); };
            ([$($next:tt)*] $($state:tt)*) => { $($next)*! { $($state)* { #(#carried)* } } };
        }
        pub use #name as schema;
    }
}
