//! Patterns over Rust values, as Rust patterns and conditions.

use proc_macro2::TokenStream;
use quote::quote;
use rule_dsl::__private::model::*;

use super::body::Body;
use super::names::{ident, user_path};

impl Body<'_, '_> {
    /// The start of a condition, which lets a mutant without the literal field at `span` pass.
    pub(super) fn dropped(&self, span: rule_dsl::Span) -> Option<TokenStream> {
        let check = self.rule.check_at(span, false)? as u32;
        Some(quote! { __edit.drops(#check) || })
    }

    pub(super) fn trait_step(
        &self,
        traits: TokenStream,
        property: TraitId,
        test: &Test,
        is_checked: bool,
    ) -> TokenStream {
        let (fail, property) = (
            &self.fail,
            self.emitter.type_of(&self.emitter.model[property]),
        );
        let inner = self.test(test, quote! { __value }, is_checked, None);
        match (inner.is_empty(), is_checked) {
            (false, _) => {
                quote! { let __Some(__value) = #traits.get::<#property>(__cx) else { #fail }; #inner }
            }
            (true, false) => quote! { if !#traits.has::<#property>(__cx) { #fail } },
            (true, true) => inner,
        }
    }

    /// Whether `__plan` passes this case's tests of an operand, and whether there are none.
    pub(super) fn operand_test(&self, number: usize) -> (TokenStream, bool) {
        let (mut bound, mut conditions) = (None, Vec::new());
        for step in &self.case.steps {
            match *step {
                Step::Operand { var, operand } if operand == number => bound = Some(var),
                Step::Field {
                    of,
                    field,
                    ref test,
                    span,
                } if Some(of) == bound && test.is_refutable() => {
                    let (dropped, holds) = (
                        self.dropped(span),
                        self.condition(test, &self.field(of, field)),
                    );
                    conditions.push(quote! { (#dropped #holds) });
                }
                Step::Has {
                    of,
                    property,
                    ref test,
                } if Some(of) == bound => {
                    let property = self.emitter.type_of(&self.emitter.model[property]);
                    let holds = self.condition(test, &quote! { __value });
                    conditions.push(match test {
                        Test::Any => quote! { __cx.delivered(__plan).has::<#property>(__cx) },
                        _ => quote! { (match __cx.delivered(__plan).get::<#property>(__cx) { __Some(__value) => #holds, __None => false }) },
                    });
                }
                _ => {}
            }
        }
        let all = quote! { (true #(&& #conditions)*) };
        let test = match bound.map(|var| (self.var(var), self.role(var))) {
            Some((var, Role::Node(class))) => {
                let class = self.emitter.type_of(&self.emitter.model[class]);
                quote! { (match __cx.get::<#class>(__plan) { __Some(#var) => #all, __None => false }) }
            }
            _ => all,
        };
        (test, conditions.is_empty())
    }

    /// Matches the value behind `reference`. `is_checked` if only the bindings are left to do.
    pub(super) fn test(
        &self,
        test: &Test,
        reference: TokenStream,
        is_checked: bool,
        dropped: Option<TokenStream>,
    ) -> TokenStream {
        let fail = &self.fail;
        if let Test::Bind(var, inner) = test {
            let var = self.var(*var);
            let inner = self.test(inner, quote! { #var }, is_checked, dropped);
            quote! { let #var = #reference; #inner }
        } else if !test.bindings().is_empty() {
            let pattern = self.pattern(test);
            quote! { let (#pattern) = #reference else { #fail }; }
        } else if test.is_refutable() && !is_checked {
            let holds = self.condition(test, &reference);
            quote! { if !(#dropped #holds) { #fail } }
        } else {
            TokenStream::new()
        }
    }

    fn condition(&self, test: &Test, reference: &TokenStream) -> TokenStream {
        match test {
            Test::Bind(_, inner) => self.condition(inner, reference),
            Test::Constant(Constant::Empty) => quote! { #reference.is_empty() },
            Test::Constant(Constant::Literal(literal)) if literal.text.starts_with('"') => {
                let literal = self.emitter.verbatim(literal);
                quote! { (&#reference[..] == #literal) }
            }
            Test::Or(tests) => {
                let each = tests.iter().map(|test| self.condition(test, reference));
                quote! { (#(#each)||*) }
            }
            _ => {
                let pattern = self.pattern(test);
                quote! { (match *#reference { #pattern => true, _ => false }) }
            }
        }
    }

    pub(super) fn pattern(&self, test: &Test) -> TokenStream {
        let all = |tests: &[Test]| {
            tests
                .iter()
                .map(|test| self.pattern(test))
                .collect::<Vec<_>>()
        };
        match test {
            Test::Any => quote! { _ },
            Test::Bind(var, inner) => match (self.var(*var), &**inner) {
                (var, Test::Any) => quote! { #var },
                (var, inner) => {
                    let inner = self.pattern(inner);
                    quote! { #var @ #inner }
                }
            },
            Test::Constant(constant) => self.emitter.constant(constant),
            Test::Or(tests) => {
                let tests = all(tests);
                quote! { (#(#tests)|*) }
            }
            Test::Tuple(path, tests) => {
                let (path, tests) = (
                    path.as_ref()
                        .map(|path| user_path(self.emitter.origin, path)),
                    all(tests),
                );
                quote! { #path(#(#tests,)*) }
            }
            Test::Struct(path, fields) => {
                let origin = self.emitter.origin;
                let path = user_path(origin, path);
                let names = fields
                    .iter()
                    .map(|(name, _)| ident(&name.text, origin.span(name.span)));
                let tests = fields.iter().map(|(_, test)| self.pattern(test));
                quote! { #path { #(#names: #tests,)* .. } }
            }
        }
    }
}
