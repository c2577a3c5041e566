//! The match steps of one case of a rule, as statements.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use rule_dsl::__private::model::*;

use super::Emitter;
use super::site::purpose;
use super::value::last_uses;

pub struct Body<'b, 'a> {
    pub(super) emitter: &'b Emitter<'a>,
    pub(super) rule: &'b Declared<Rule>,
    pub(super) case: &'b Case,
    /// The uses at which a local can be moved.
    pub(super) moves: Vec<&'b Value>,
    /// Gives up the current alternative, or item of a loop.
    pub(super) fail: TokenStream,
}

impl<'b, 'a> Body<'b, 'a> {
    pub(super) fn new(emitter: &'b Emitter<'a>, rule: &'b Declared<Rule>, case: &'b Case) -> Self {
        Body {
            emitter,
            rule,
            case,
            moves: last_uses(case),
            fail: quote! { break '__case },
        }
    }

    pub(super) fn run(mut self) -> TokenStream {
        let steps = self.steps(&self.case.steps);
        quote! { '__case: { #steps } }
    }

    /// Users' names stay out of Rust's scope, where they could hide helpers or meet constants.
    pub(super) fn var(&self, var: VarId) -> Ident {
        format_ident!(
            "__{}_{}",
            self.case.vars[var.0]
                .name
                .as_ref()
                .map_or("", |name| &name.text),
            var.0
        )
    }

    pub(super) fn role(&self, var: VarId) -> Role {
        self.case.vars[var.0].role
    }

    /// With one case, the matcher has checked all that the operands say.
    pub(super) fn is_exact(&self) -> bool {
        self.rule.cases.len() == 1
    }

    pub(super) fn steps(&mut self, steps: &'b [Step]) -> TokenStream {
        let mut code = TokenStream::new();
        for (at, step) in steps.iter().enumerate() {
            // A label, since a failure may stand inside the loop that wraps a list.
            let label =
                syn::Lifetime::new(&format!("'__loop{}", steps.len() - at), Span::call_site());
            let (head, first) = match step {
                Step::EachPosition {
                    var,
                    of,
                    before,
                    after,
                } => {
                    let (var, inputs) = (self.var(*var), self.inputs(*of));
                    let stop = self
                        .stop_once_changed()
                        .filter(|_| self.role(*of) == Role::Elements);
                    (
                        quote! { for #var in #before..#inputs.len().saturating_sub(#after) },
                        stop,
                    )
                }
                Step::EachOther { var, of, taken } => self.each_other(*var, *of, taken),
                Step::Within {
                    node,
                    fields,
                    is_condition,
                } => {
                    code.extend(self.within(*node, fields, *is_condition, &steps[at + 1..]));
                    return code;
                }
                Step::For {
                    test,
                    items,
                    clause,
                    span,
                } => {
                    // Heard only if no item gives a result, and no later clause refuses.
                    code.extend(self.refusal(*clause, items));
                    let (pattern, items) = (self.pattern(test), self.items(items));
                    let item = self.fitted(test, quote! { __item }, Some(*span));
                    (
                        quote! { for __item in #items },
                        Some(quote! { let #pattern = #item else { continue }; }),
                    )
                }
                _ => {
                    let (mismatch, fail) = (self.mismatch(step), self.fail.clone());
                    self.fail = quote! { #mismatch #fail };
                    code.extend(self.step(step));
                    self.fail = fail;
                    continue;
                }
            };
            self.fail = quote! { continue #label };
            let rest = self.steps(&steps[at + 1..]);
            return quote! { #code #label: #head { #first #rest } };
        }
        code.extend(self.case.results.iter().map(|result| self.result(result)));
        code
    }

    fn step(&self, step: &'b Step) -> TokenStream {
        let fail = self.fail.clone();
        match *step {
            Step::Subject(var) => match (self.var(var), self.role(var)) {
                (var, Role::Scalar(class, _)) => {
                    let ty = self.emitter.scalar_type(class);
                    quote! { let __Some(#var) = __subject.downcast_ref::<#ty>() else { #fail }; }
                }
                (var, _) => quote! { let #var = __call.plan(0); },
            },
            Step::Operand { var, operand } => self.bind_operand(var, operand),
            Step::Found { var, operand } => {
                let var = self.var(var);
                quote! { let #var = __call.position(#operand); }
            }
            Step::Input { var, of, at } => {
                let borrow =
                    matches!(self.role(var), Role::Scalar(..) | Role::Part).then(|| quote! { & });
                let (var, inputs, at) = (self.var(var), self.inputs(of), self.offset(of, at));
                quote! { let #var = #borrow #inputs[#at]; }
            }
            Step::Slice { var, of, from, to } => {
                let (var, inputs, from, to) = (
                    self.var(var),
                    self.inputs(of),
                    self.offset(of, from),
                    self.offset(of, to),
                );
                quote! { let #var = &#inputs[#from..#to]; }
            }
            Step::View { var, of, arity, .. } => {
                let Role::View(class) = self.role(var) else {
                    return TokenStream::new();
                };
                let (operator, ty) = (
                    self.emitter.type_of(&self.emitter.model[class]),
                    self.emitter.scalar_type(class),
                );
                let (var, check, of) = (
                    self.var(var),
                    self.check_arity(self.inputs(of), arity),
                    self.var(of),
                );
                quote! { let __Some(#var) = <#operator as __rt::ScalarOperator<#ty>>::view(#of) else { #fail }; #check }
            }
            Step::Field {
                of,
                field,
                ref test,
                span,
            } => {
                let is_checked = self.is_exact() && matches!(self.role(of), Role::Node(_));
                self.test(test, self.field(of, field), is_checked, Some(span))
            }
            Step::Part { of, ref test, span } => {
                let borrow = (self.role(of) == Role::Local).then(|| quote! { & });
                let of = self.var(of);
                self.test(test, quote! { (#borrow #of) }, false, Some(span))
            }
            Step::IsDefault { of, field, .. } => {
                let (value, default) = (self.field(of, field), self.emitter.default_of(field));
                quote! { if *#value != #default { #fail } }
            }
            Step::Elements { var, of, arity, .. } => self.elements(var, of, arity),
            Step::Others { var, of, ref taken } => self.others(var, of, taken),
            Step::Borrow { var, of, span } => {
                let Role::Scalar(class, _) = self.role(var) else {
                    return TokenStream::new();
                };
                let (var, of, ty) = (self.var(var), self.var(of), self.emitter.scalar_type(class));
                let name = &self.emitter.model[class].name.text;
                let message = format!(
                    "`{name}` matches one expression; for one of a list, write `[{name}(..)]` or `[any {name}(..), ..]`"
                );
                let expression = self.emitter.sites.serve(
                    span,
                    message,
                    quote! { &#of },
                    purpose("Borrowed", ty.clone()),
                );
                quote! { let #var: &#ty = #expression; }
            }
            Step::Has {
                of,
                property,
                ref test,
            } => {
                let of = self.plan_of(of);
                self.trait_step(
                    quote! { __cx.delivered(#of) },
                    property,
                    test,
                    self.is_exact(),
                )
            }
            Step::Needs { property, ref test } => {
                self.trait_step(quote! { __call.needed() }, property, test, false)
            }
            Step::Guard {
                ref condition,
                clause,
            } => {
                let refusal = self.refusal(clause, condition);
                let conjuncts = condition
                    .conjuncts()
                    .iter()
                    .map(|conjunct| self.guard(conjunct));
                quote! { if !(#(#conjuncts)&&*) { #refusal #fail } }
            }
            Step::Let {
                ref test,
                ref value,
                fallible,
                clause,
                span,
            } => {
                let (refusal, pattern) = (self.refusal(clause, value), self.pattern(test));
                let value = self.owned(value, Wanted::Anything);
                let fitted = self.fitted(test, quote! { __value }, Some(span));
                let unwrapped = match fallible {
                    true => {
                        quote! { (match (#value) { __value => (&__private::Probe(&__value)).binder().bind(__value) }) }
                    }
                    false => quote! { __Some(#value) },
                };
                quote! {
                    let __Some(#pattern) = (match #unwrapped { __Some(__value) => __Some(#fitted), __None => __None })
                    else { #refusal #fail };
                }
            }
            Step::EachPosition { .. }
            | Step::EachOther { .. }
            | Step::For { .. }
            | Step::Within { .. } => {
                unreachable!("`steps` turns these into loops")
            }
        }
    }

    fn guard(&self, condition: &'b Value) -> TokenStream {
        let holds = self.owned(condition, Wanted::Bool);
        match self
            .rule
            .check_at(condition.span, true)
            .map(|check| check as u32)
        {
            Some(check) => quote! { (__edit.drops(#check) || __edit.negates(#check) != (#holds)) },
            None => quote! { (#holds) },
        }
    }

    fn result(&self, result: &'b Value) -> TokenStream {
        let Some(class) = self.case.scalar_root else {
            let plan = self.owned(result, Wanted::Plan);
            return if result.gives_many() {
                quote! { __call.emit(#plan)?; }
            } else {
                quote! { __call.push(#plan); }
            };
        };
        let (ty, value) = (
            self.emitter.scalar_type(class),
            self.owned(result, Wanted::Scalar(class)),
        );
        let found = match result.gives_many() {
            true => quote! { __private::IntoScalar::<#ty, _>::into_scalar(#value)? },
            false => quote! { __Some::<#ty>(#value) },
        };
        // An expression that stays as it is must not hide a later position or arm.
        quote! {
            if let __Some(__result) = #found {
                if __Some(&__result) != __subject.downcast_ref::<#ty>() {
                    return __Ok(__Some(::std::boxed::Box::new(__result)));
                }
            }
        }
    }
}
