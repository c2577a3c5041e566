//! Patterns over Rust values, as Rust patterns and conditions.

use proc_macro2::TokenStream;
use quote::quote;
use rule_dsl::__private::ast::Path;
use rule_dsl::__private::model::*;

use super::body::Body;
use super::names::{ident, user_path};
use super::site::{is_in_prelude, purpose};

impl Body<'_, '_> {
    /// The start of a condition, which lets a mutant without the literal field at `span` pass.
    fn dropped(&self, span: rule_dsl::Span) -> Option<TokenStream> {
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
                        self.condition(test, &self.field(of, field), Some(span)),
                    );
                    conditions.push(quote! { (#dropped #holds) });
                }
                Step::Has {
                    of,
                    property,
                    ref test,
                } if Some(of) == bound => {
                    let property = self.emitter.type_of(&self.emitter.model[property]);
                    let holds = self.condition(test, &quote! { __value }, None);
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
        span: Option<rule_dsl::Span>,
    ) -> TokenStream {
        let fail = &self.fail;
        if let Test::Bind(var, inner) = test {
            let var = self.var(*var);
            let inner = self.test(inner, quote! { #var }, is_checked, span);
            quote! { let #var = #reference; #inner }
        } else if !test.bindings().is_empty() {
            let (pattern, reference) = (self.pattern(test), self.fitted(test, reference, span));
            quote! { let (#pattern) = #reference else { #fail }; }
        } else if test.is_refutable() && !is_checked {
            let (dropped, holds) = (
                span.and_then(|span| self.dropped(span)),
                self.condition(test, &reference, span),
            );
            quote! { if !(#dropped #holds) { #fail } }
        } else {
            TokenStream::new()
        }
    }

    fn condition(
        &self,
        test: &Test,
        reference: &TokenStream,
        span: Option<rule_dsl::Span>,
    ) -> TokenStream {
        match test {
            Test::Bind(_, inner) => self.condition(inner, reference, span),
            Test::Constant(Constant::Empty) => quote! { #reference.is_empty() },
            Test::Constant(Constant::Literal(literal)) if literal.text.starts_with('"') => {
                let message = "a string matches only text, such as a `String`; bind this value, and test it in a guard".to_owned();
                let text = self.emitter.sites.serve(
                    literal.span,
                    message,
                    reference.clone(),
                    purpose("Borrowed", quote! { str }),
                );
                let literal = self.emitter.verbatim(literal);
                quote! { (#text == #literal) }
            }
            Test::Or(tests) => {
                let each = tests
                    .iter()
                    .map(|test| self.condition(test, reference, span));
                quote! { (#(#each)||*) }
            }
            _ => {
                let (pattern, reference) = (
                    self.pattern(test),
                    self.fitted(test, reference.clone(), span),
                );
                quote! { (match *#reference { #pattern => true, _ => false }) }
            }
        }
    }

    /// `value`, with a check that the outermost part of `test`, which stands at `span`, can match its type.
    pub(super) fn fitted(
        &self,
        test: &Test,
        value: TokenStream,
        span: Option<rule_dsl::Span>,
    ) -> TokenStream {
        let (origin, sites) = (self.emitter.origin, &self.emitter.sites);
        let unknown = |path: &Path| {
            format!(
                "`{}` does not exist, or is of another type than the value",
                path.text()
            )
        };
        let (at, message, example) = match (test, span) {
            (Test::Bind(_, inner), _) => return self.fitted(inner, value, span),
            (Test::Or(all), _) => {
                return all
                    .iter()
                    .fold(value, |value, one| self.fitted(one, value, span));
            }
            (Test::Constant(Constant::Path(path)), _) => {
                sites.stand_in_for_path(path, None);
                (path.span, unknown(path), user_path(origin, path))
            }
            (Test::Constant(Constant::Literal(literal)), _) if !literal.text.starts_with('"') => (
                literal.span,
                "this literal is of another type than the value".to_owned(),
                self.emitter.verbatim(literal),
            ),
            (Test::Tuple(Some(path), parts), _) => {
                sites.stand_in_for_path(path, Some(parts.len()));
                let name = user_path(origin, path);
                let parts = parts.iter().map(|_| quote! { __private::anything() });
                (path.span, unknown(path), quote! { #name(#(#parts),*) })
            }
            (Test::Tuple(None, parts), Some(span)) => {
                let message = format!("this pattern needs a tuple of {}", parts.len());
                let parts = parts.iter().map(|_| quote! { __private::anything() });
                (span, message, quote! { (#(#parts,)*) })
            }
            _ => return value,
        };
        let like = quote! { if false { __private::Like::of(#example) } else { __private::Like(::core::marker::PhantomData) } };
        sites.serve(at, message, value, like)
    }

    /// A pattern inside another. There Rust would take an unknown constant for a binding.
    fn inner_pattern(&self, test: &Test) -> TokenStream {
        match test {
            Test::Constant(Constant::Path(path))
                if path.single().is_some_and(|name| !is_in_prelude(name)) =>
            {
                let name = user_path(self.emitter.origin, path);
                quote! { self::#name }
            }
            Test::Or(tests) => {
                let tests = tests.iter().map(|test| self.inner_pattern(test));
                quote! { (#(#tests)|*) }
            }
            _ => self.pattern(test),
        }
    }

    pub(super) fn pattern(&self, test: &Test) -> TokenStream {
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
                let tests = tests.iter().map(|test| self.pattern(test));
                quote! { (#(#tests)|*) }
            }
            Test::Tuple(path, tests) => {
                let (path, tests) = (
                    path.as_ref()
                        .map(|path| user_path(self.emitter.origin, path)),
                    tests.iter().map(|test| self.inner_pattern(test)),
                );
                quote! { #path(#(#tests,)*) }
            }
            Test::Struct(path, fields) => {
                let origin = self.emitter.origin;
                let path = user_path(origin, path);
                let names = fields
                    .iter()
                    .map(|(name, _)| ident(&name.text, origin.span(name.span)));
                let tests = fields.iter().map(|(_, test)| self.inner_pattern(test));
                quote! { #path { #(#names: #tests,)* .. } }
            }
        }
    }
}
