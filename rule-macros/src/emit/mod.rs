//! A checked model to Rust.

mod body;
mod class;
mod construct;
mod helper;
mod infix;
mod list;
mod names;
mod program;
mod rule;
mod test;
mod types;
mod value;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rule_dsl::__private::model::*;

use crate::origin::Origin;
pub use names::user_path;

/// Collects the output for the last module of a model.
struct Emitter<'a> {
    model: &'a Model,
    origin: &'a Origin,
    /// For each module, the path by which this one reaches its items.
    routes: Vec<TokenStream>,
    items: TokenStream,
    /// The names of the items that importers use.
    exports: Vec<Ident>,
    /// Functions that call users' helpers.
    bodies: TokenStream,
    sites: helper::Sites,
}

pub fn module(model: &Model, origin: &Origin, schema: TokenStream) -> TokenStream {
    let (items, bodies) = (TokenStream::new(), TokenStream::new());
    let mut emitter = Emitter {
        model,
        origin,
        routes: names::routes(model),
        items,
        exports: Vec::new(),
        sites: helper::Sites::default(),
        bodies,
    };
    let root = &model.modules[model.root()];
    for (number, import) in root
        .imports()
        .enumerate()
        .filter(|&(number, _)| root.links[number].is_some())
    {
        let (path, alias) = (
            user_path(origin, &import.path),
            format_ident!("__import{number}"),
        );
        emitter.export(
            alias.clone(),
            quote! { #[doc(hidden)] pub use #path::__rules as #alias; },
        );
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
    let (dependency, bodies) = (
        origin.dependency(),
        helper::in_scope(model, emitter.sites, emitter.bodies),
    );
    let Emitter { items, exports, .. } = emitter;
    quote! {
        #(#diagnostics)*
        #dependency
        #items
        #bodies
        // rustc's complaint about a second call in one module then names the cause.
        const _ONE_RULES_MACRO_A_MODULE: () = ();
        #[doc(hidden)]
        pub mod __rules {
            pub use super::{#(#exports),*};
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
