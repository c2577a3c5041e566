//! A checked model to Rust.

mod body;
mod class;
mod construct;
mod helper;
mod infix;
mod list;
mod names;
mod numbers;
mod operand;
mod program;
mod refusal;
mod rule;
mod site;
mod test;
mod types;
mod value;
mod within;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rule_dsl::__private::model::*;

use crate::origin::Origin;
pub use names::{exports_module, user_path};
pub use site::check_import;

/// Collects the output for the last module of a model.
struct Emitter<'a> {
    model: &'a Model,
    origin: &'a Origin,
    /// For each module, the path by which this one reaches its items.
    routes: Vec<TokenStream>,
    items: TokenStream,
    /// The names of the items that importers use.
    exports: Vec<Ident>,
    /// Items that name users' functions, constants and types, and so go in the scope of `sites`.
    bodies: TokenStream,
    sites: site::Sites<'a>,
}

pub fn module(model: &Model, origin: &Origin, schema: TokenStream) -> TokenStream {
    let (items, bodies) = (TokenStream::new(), TokenStream::new());
    let mut emitter = Emitter {
        model,
        origin,
        routes: names::routes(model, origin),
        items,
        exports: Vec::new(),
        sites: site::Sites::new(origin),
        bodies,
    };
    let root = &model.modules[model.root()];
    let imported = root
        .imports()
        .map(|import| user_path(origin, &import.path))
        .map(|path| quote! { #path::__rules });
    let previous = origin
        .neighbours
        .previous
        .map(exports_module)
        .map(|name| quote! { self::#name });
    let mut links = TokenStream::new();
    for (number, path) in imported.chain(previous).enumerate() {
        if root.links.get(number).is_some_and(Option::is_some) {
            let (name, alias) = (
                format_ident!("__import{number}"),
                emitter.own_name(&format!("__import{number}")),
            );
            emitter
                .items
                .extend(quote! { #[doc(hidden)] pub use #path as #alias; });
            links.extend(quote! { pub use super::#alias as #name; });
        }
    }
    own(model, &model.enums).for_each(|id| emitter.enumeration(EnumId(id)));
    own(model, &model.traits).for_each(|id| emitter.physical_trait(TraitId(id)));
    own(model, &model.classes).for_each(|id| emitter.class(ClassId(id)));
    emitter.view();
    own(model, &model.rules).for_each(|id| emitter.rule(RuleId(id)));
    own(model, &model.sets).for_each(|id| emitter.set(SetId(id)));
    own(model, &model.programs).for_each(|id| emitter.program(ProgramId(id)));

    let diagnostics = model
        .diagnostics
        .iter()
        .map(|diagnostic| origin.report(diagnostic));
    let (dependency, holder) = (origin.dependency(), emitter.holder());
    let Emitter {
        items,
        exports,
        sites,
        bodies,
        ..
    } = emitter;
    let bodies = (!bodies.is_empty()).then(|| sites.scope(bodies));
    let exported = exports_module(origin.neighbours.position);
    quote! {
        #(#diagnostics)*
        #dependency
        #items
        #[allow(dead_code, non_camel_case_types)]
        struct #holder;
        #bodies
        #[doc(hidden)]
        pub mod #exported {
            pub use super::{#(#exports),*};
            #links
            #schema
        }
    }
}

/// The positions of the items that the last module declares.
fn own<T>(model: &Model, items: &[Declared<T>]) -> impl Iterator<Item = usize> {
    (0..items.len()).filter(|&id| items[id].module == model.root())
}

impl Emitter<'_> {
    fn export(&mut self, name: Ident, item: TokenStream) {
        self.exports.push(name);
        self.items.extend(item);
    }

    /// Adds functions to [`Emitter::holder`]. rustc's messages about them will name `what` and its place.
    fn add_functions(&mut self, what: &str, at: rule_dsl::Span, functions: TokenStream) {
        let holder = self.holder();
        self.bodies.extend(match self.origin.named_after(what, at) {
            Some(relay) => {
                let mut numbers = numbers::Numbers::new(&relay);
                let functions = numbers.exposed(functions);
                let numbers = numbers.definitions();
                quote! { const _: () = { #numbers ::planner_runtime::__declare_macro! { #relay #functions } impl #holder { #relay!(); } }; }
            }
            None => quote! { impl #holder { #functions } },
        });
    }

    /// Gives a user's type a name by which other modules can reach it.
    fn export_type(&mut self, alias: Ident, ty: TokenStream) {
        let item = quote! { #[doc(hidden)] #[allow(non_camel_case_types, private_interfaces)] pub type #alias = #ty; };
        self.export(alias, item);
    }
}

/// A doc attribute, with `default` where the author wrote none.
fn doc(written: &str, default: impl FnOnce() -> String) -> TokenStream {
    let text = if written.is_empty() {
        default()
    } else {
        written.to_owned()
    };
    quote! { #[doc = #text] }
}
