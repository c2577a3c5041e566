//! A rule's static tables, and its typed match.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use rule_dsl::__private::ast::{Path, RuleKind};
use rule_dsl::__private::model::*;

use super::body::Body;

use super::Emitter;
use super::names::{constant, hidden, ident};

impl Emitter<'_> {
    pub(super) fn rule(&mut self, id: RuleId) {
        let (rule, source) = (&self.model[id], &self.origin.source);
        let apply = hidden(&rule.name, "apply");
        let holder = self.holder();
        self.add_functions("rule", rule.span, self.apply_function(rule));
        let mut roots: Vec<ClassId> = rule
            .cases
            .iter()
            .filter_map(|case| case.scalar_root)
            .collect();
        roots.sort_unstable();
        roots.dedup();
        let roots: Vec<_> = roots
            .into_iter()
            .map(|class| self.identity(&self.model[class]))
            .collect();
        let in_context = (rule.scalar_root().is_none() && !roots.is_empty())
            .then(|| quote! { .in_context(&[#(&#roots),*]) });
        let body = if rule.scalar_root().is_some() {
            quote! { Scalar { roots: &[#(&#roots),*], apply: #holder::#apply } }
        } else if let Some(needs) = rule.cases.first().and_then(|case| case.needs) {
            let needs = self.identity(&self.model[needs]);
            quote! { Enforce { needs: &#needs, apply: #holder::#apply } }
        } else {
            let operands: Vec<_> = (0..rule.operands.len())
                .map(|number| self.operand(rule, number))
                .collect();
            let entries = entry_points(&rule.operands)
                .into_iter()
                .flat_map(|(class, operands)| {
                    let class = self.identity(&self.model[class]);
                    operands
                        .into_iter()
                        .map(|number| number as u8)
                        .map(move |number| quote! { (&#class, #number) })
                });
            quote! { Pattern { operands: &[#(#operands),*], entry_points: &[#(#entries),*], apply: #holder::#apply } }
        };
        let clauses = rule.clauses.iter().map(|clause| {
            let (line, text) = (
                source.line(clause.start) as u32,
                &source.text()[clause.range()],
            );
            quote! { ::planner_runtime::__private::Clause { line: #line, text: #text } }
        });
        let checks = rule.checks.iter().map(|check| self.check(rule, check));
        let callees = self.callees(rule);
        let (name, text, about) = (constant(&rule.name), &rule.name.text, &rule.doc);
        let kind = format_ident!("{}", camel_case(rule.kind.keyword()));
        let (file, line, written) = (
            source.path(),
            source.line(rule.span.start) as u32,
            source.text()[rule.span.range()].replace('\r', ""),
        );
        let flags = [
            (rule.is_declarative(), "declarative"),
            (rule.required, "required"),
            (rule.prune, "pruning"),
        ];
        let flags = flags
            .into_iter()
            .filter(|flag| flag.0)
            .map(|flag| format_ident!("{}", flag.1));
        let listing = format!("{about}\n\n```text\n{written}\n```");
        self.export(name.clone(), quote! {
            #[doc = #listing]
            pub static #name: ::planner_runtime::Rule =
                ::planner_runtime::Rule::new(#text, ::planner_runtime::RuleKind::#kind, ::planner_runtime::__private::Body::#body)
                    .at(#file, #line)
                    .text(#about, #written, &[#(#clauses),*])
                    .calling(&[#(#callees),*])
                    .checking(&[#(#checks),*])
                    #in_context
                    #(.#flags())*;
        });
        self.items.extend(
            rule.typed_match
                .as_ref()
                .map(|fields| self.typed_match(text, fields)),
        );
    }

    fn callees(&self, rule: &Rule) -> Vec<TokenStream> {
        let is_local = |path: &Path| {
            path.single()
                .is_some_and(|name| self.origin.neighbours.functions.contains(&name.text))
        };
        let calls = rule.cases.iter().flat_map(Case::calls);
        let callees: BTreeSet<_> = calls
            .map(|call| (&call.function.last().text, is_local(&call.function)))
            .collect();
        let callee = |(name, is_local)| {
            let home = if is_local {
                quote! { Some(::core::module_path!()) }
            } else {
                quote! { None }
            };
            quote! { ::planner_runtime::__private::Callee { name: #name, home: ::core::option::Option::#home } }
        };
        callees.into_iter().map(callee).collect()
    }

    fn check(&self, rule: &Rule, check: &Check) -> TokenStream {
        let source = &self.origin.source;
        let Check {
            span,
            is_guard,
            dropped,
            is_for_profit,
        } = check;
        let offset = |at: usize| source.text()[rule.span.start..at].replace('\r', "").len();
        let (start, end) = (offset(span.start), offset(span.end));
        let (line, column) = (
            source.line(span.start) as u32,
            source.column(span.start) as u32,
        );
        quote! {
            ::planner_runtime::__private::Check {
                range: #start..#end, line: #line, column: #column, dropped: #dropped, is_guard: #is_guard, is_for_profit: #is_for_profit,
            }
        }
    }

    fn apply_function(&self, rule: &Declared<Rule>) -> TokenStream {
        let cases: Vec<_> = rule
            .cases
            .iter()
            .map(|case| Body::new(self, rule, case).run())
            .collect();
        let name = hidden(&rule.name, "apply");
        if let Some(root) = rule.scalar_root() {
            // With the type known, the compiler drops each alternative's own check of it.
            let ty = self.scalar_type(root);
            let others = rule.cases.iter().filter_map(|case| case.scalar_root);
            let others = others.skip(1).map(|class| self.scalar_type(class));
            let typed = (cases.len() > 1).then(|| quote! {
                let __type = ::core::any::TypeId::of::<#ty>();
                let __subject: &dyn ::core::any::Any = if true #(&& __type == ::core::any::TypeId::of::<#others>())* {
                    let __Some(__subject) = __subject.downcast_ref::<#ty>() else { return __Ok(__None) };
                    __subject
                } else {
                    __subject
                };
            });
            return quote! {
                fn #name(__call: &mut __private::Call<'_>, __subject: &dyn ::core::any::Any)
                    -> ::core::result::Result<::core::option::Option<::std::boxed::Box<dyn ::core::any::Any>>, __rt::RuleError>
                {
                    let (__cx, __edit) = (__call.cx(), __call.edit());
                    #typed
                    #(#cases)*
                    __Ok(__None)
                }
            };
        }
        // The first alternative that gives a result wins. Only a rewrite stops at the first order too.
        let cases = cases.into_iter().enumerate().map(|(at, code)| {
            let starts_order = || rule.cases[at].is_mirrored != rule.cases[at - 1].is_mirrored;
            match at {
                0 => quote! { let __earlier = 0; #code },
                _ if rule.kind != RuleKind::Rewrite && starts_order() => {
                    quote! { let __earlier = __call.changes(); #code }
                }
                _ => quote! { if __call.changes() == __earlier { #code } },
            }
        });
        quote! {
            fn #name(__call: &mut __private::Call<'_>) -> ::core::result::Result<(), __rt::RuleError> {
                let (__cx, __edit) = (__call.cx(), __call.edit());
                #(#cases)*
                __Ok(())
            }
        }
    }

    fn operand(&mut self, rule: &Declared<Rule>, number: usize) -> TokenStream {
        let Operand {
            classes,
            parent,
            arity,
            preserved,
            text,
        } = &rule.operands[number];
        let private = quote! { ::planner_runtime::__private };
        let place = match parent.map(|(_, position)| position) {
            None => quote! { Root },
            Some(Position::At(at)) => quote! { At(#at) },
            Some(Position::FromEnd(back)) => quote! { FromEnd(#back) },
            Some(Position::Between { before, after }) => {
                quote! { Between { before: #before, after: #after } }
            }
        };
        let (parent, least) = (parent.map_or(0, |(parent, _)| parent), arity.least);
        let arity = if arity.open {
            quote! { AtLeast(#least) }
        } else {
            quote! { Exactly(#least) }
        };
        let order = solve_order(&rule.operands, number)
            .into_iter()
            .map(|operand| operand as u8);
        let test = self.operand_test(rule, number);
        let classes = classes
            .iter()
            .map(|&class| self.identity(&self.model[class]));
        quote! {
            #private::Operand {
                classes: &[#(&#classes),*],
                parent: #parent,
                place: #private::Place::#place,
                arity: #private::Arity::#arity,
                rebuilt: #preserved,
                test: ::core::option::Option::#test,
                edit: #private::Edit::NONE,
                solve_order: &[#(#order),*],
                text: #text,
            }
        }
    }

    /// Lets the matcher refuse a node by its fields and traits, before it looks any further.
    fn operand_test(&mut self, rule: &Declared<Rule>, number: usize) -> TokenStream {
        let mut tests: Vec<_> = rule
            .cases
            .iter()
            .map(|case| Body::new(self, rule, case).operand_test(number))
            .collect();
        if tests.iter().all(|(_, is_trivial)| *is_trivial) {
            return quote! { None };
        }
        tests.dedup_by_key(|(test, _)| test.to_string());
        let (name, tests) = (
            hidden(&rule.name, &format!("test{number}")),
            tests.into_iter().map(|(test, _)| test),
        );
        let holder = self.holder();
        self.add_functions(
            "rule",
            rule.span,
            quote! { fn #name(__cx: &__rt::Cx, __plan: __rt::Plan, __edit: __private::Edit) -> bool { #(#tests)||* } },
        );
        quote! { Some(#holder::#name) }
    }

    fn typed_match(&self, rule: &str, fields: &[(String, Role)]) -> TokenStream {
        let name = format_ident!("{}", match_type(rule));
        let fields = fields.iter().map(|(name, role)| {
            let ty = match *role {
                Role::Node(class) => {
                    let class = self.type_of(&self.model[class]);
                    quote! { ::planner_runtime::Node<'a, #class> }
                }
                Role::Input => self.input_type(None),
                Role::Field(field) => reference(self.field_type(field)),
                Role::Trait(property) => reference(self.trait_type(property)),
                Role::Scalar(class, _) => reference(self.scalar_type(class)),
                Role::ScalarRest(class) => slice(self.scalar_type(class)),
                _ => slice(self.input_type(None)),
            };
            let (doc, name) = (
                format!("What the pattern binds to `{name}`."),
                ident(name, Span::call_site()),
            );
            quote! { #[doc = #doc] pub #name: #ty }
        });
        let doc = format!("What the rule `{rule}` matched.");
        quote! {
            #[doc = #doc]
            #[derive(Clone, Copy, Debug)]
            #[allow(dead_code)]
            pub(crate) struct #name<'a> {
                #(#fields,)*
                __lifetime: ::core::marker::PhantomData<&'a ()>,
            }
        }
    }
}

fn reference(ty: TokenStream) -> TokenStream {
    quote! { &'a #ty }
}

fn slice(ty: TokenStream) -> TokenStream {
    quote! { &'a [#ty] }
}
