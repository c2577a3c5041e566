//! Sets and programs, as statics that are built on first use.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rule_dsl::__private::ast::Path;
use rule_dsl::__private::model::*;

use super::names::{constant, hidden};
use super::{Emitter, doc};

impl Emitter<'_> {
    pub(super) fn set(&mut self, id: SetId) {
        let set = &self.model[id];
        // Of the sets without a name of their own, the module's last is `RULES`.
        let is_whole_module = self.origin.neighbours.position.is_none()
            && self.model.sets[id.0 + 1..]
                .iter()
                .all(|later| later.name.text != "rules");
        if set.name.text != "rules" || (is_whole_module && !set.rules.is_empty()) {
            self.lazy_static(
                set,
                "rule set",
                quote! { RuleSet },
                self.rule_set(&set.rules),
            );
        }
    }

    pub(super) fn program(&mut self, id: ProgramId) {
        let program = &self.model[id];
        for step in Phase::flatten(&program.steps) {
            if let Phase::Pass {
                program: owner,
                function,
                required,
            } = step
                && *owner == id
                && !self.exports.contains(&self.pass_name(id, function))
            {
                self.pass(id, function, *required);
            }
        }
        self.lazy_static(
            program,
            "program",
            quote! { Program },
            self.steps(&program.steps),
        );
    }

    fn lazy_static<T>(
        &mut self,
        item: &Declared<T>,
        what: &str,
        ty: TokenStream,
        value: TokenStream,
    ) {
        let (doc, name) = (
            doc(&item.doc, || format!("The {what} `{}`.", item.name.text)),
            constant(&item.name),
        );
        self.items.extend(quote! {
            #doc
            pub static #name: ::std::sync::LazyLock<::planner_runtime::#ty> = ::std::sync::LazyLock::new(|| #value);
        });
    }

    fn rule_set(&self, rules: &[RuleId]) -> TokenStream {
        let rules = rules
            .iter()
            .map(|&rule| self.path(&self.model[rule], constant(&self.model[rule].name)));
        quote! { ::planner_runtime::RuleSet::from([#(&#rules),*]) }
    }

    fn pass_name(&self, program: ProgramId, function: &Path) -> Ident {
        hidden(
            &self.model[program].name,
            &format!("pass{}", function.span.start),
        )
    }

    /// A function that makes the pass, since a program in another crate cannot name the user's own.
    fn pass(&mut self, program: ProgramId, function: &Path, required: bool) {
        let signature = pass_signature(function);
        let call = self.call(function, &signature, quote! { __private::Plans }, None);
        let (name, text) = (self.pass_name(program, function), &function.last().text);
        let required = required.then(|| quote! { .required() });
        let holder = self.holder();
        self.add_functions(
            "pass",
            function.span,
            quote! {
                fn #name() -> __rt::Pass {
                    __rt::Pass::new(#text, |__cx, __plan| #call) #required
                }
            },
        );
        self.export(
            name.clone(),
            quote! {
                #[doc(hidden)]
                pub fn #name() -> ::planner_runtime::Pass { #holder::#name() }
            },
        );
    }

    fn steps(&self, steps: &[Phase]) -> TokenStream {
        let variant = |word: &String| format_ident!("{}", camel_case(word));
        let statements = steps.iter().map(|step| match step {
            Phase::Hep { options, pool } => {
                let (rules, order) = (self.rule_set(&pool.rules), options.order.iter().map(variant));
                let limit = options.limit.iter().map(|&limit| limit as usize);
                let scope = options.scope.iter().map(|scope| format_ident!("{scope}"));
                quote! {
                    then(::planner_runtime::Hep::new(#rules) #(.order(::planner_runtime::MatchOrder::#order))* #(.limit(#limit))* #(.#scope())*)
                }
            }
            Phase::Volcano { driver, pool } => {
                let (rules, driver) = (self.rule_set(&pool.rules), driver.iter().map(variant));
                quote! { then(::planner_runtime::Volcano::new(#rules) #(.driver(::planner_runtime::Driver::#driver))*) }
            }
            Phase::Pass { program, function, .. } => {
                let pass = self.path(&self.model[*program], self.pass_name(*program, function));
                quote! { then(#pass()) }
            }
            Phase::Repeat(body) => {
                let body = self.steps(body);
                quote! { repeat(#body) }
            }
        });
        quote! {{
            let __program = ::planner_runtime::Program::new();
            #(let __program = __program.#statements;)*
            __program
        }}
    }
}
