//! The match steps of one case of a rule, as statements.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rule_dsl::__private::model::*;

use super::Emitter;

use super::names::{hidden, ident, plain, user_path};
use super::value::last_uses;

pub struct Body<'b, 'a> {
    pub(super) emitter: &'b Emitter<'a>,
    pub(super) rule: &'b Declared<Rule>,
    pub(super) case: &'b Case,

    /// The uses at which a local can be moved.
    pub(super) moves: Vec<&'b Value>,
    /// Gives up the current alternative, or item of a loop.
    fail: TokenStream,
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
    fn is_exact(&self) -> bool {
        self.rule.cases.len() == 1
    }

    fn steps(&mut self, steps: &'b [Step]) -> TokenStream {
        let mut code = TokenStream::new();
        for (at, step) in steps.iter().enumerate() {
            let (head, first) = match step {
                Step::EachPosition {
                    var,
                    of,
                    before,
                    after,
                } => {
                    let (var, inputs) = (self.var(*var), self.inputs(*of));
                    (
                        quote! { for #var in #before..#inputs.len().saturating_sub(#after) },
                        None,
                    )
                }
                Step::For {
                    test,
                    items,
                    clause,
                } => {
                    // Heard only if no item gives a result, and no later clause refuses.
                    code.extend(self.refusal(*clause, items));
                    let (pattern, items) = (self.pattern(test), self.items(items));
                    (
                        quote! { for __item in #items },
                        Some(quote! { let #pattern = __item else { continue }; }),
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
            self.fail = quote! { continue };
            let rest = self.steps(&steps[at + 1..]);
            return quote! { #code #head { #first #rest } };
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
                let borrow = matches!(self.role(var), Role::Scalar(..)).then(|| quote! { & });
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
            } => {
                let is_checked = self.is_exact() && matches!(self.role(of), Role::Node(_));
                self.test(test, self.field(of, field), is_checked)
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
                let (refusal, condition) = (
                    self.refusal(clause, condition),
                    self.owned(condition, Wanted::Bool),
                );
                quote! { if !(#condition) { #refusal #fail } }
            }
            Step::Let {
                ref test,
                ref value,
                fallible,
                clause,
            } => {
                let (refusal, pattern) = (self.refusal(clause, value), self.pattern(test));
                let (pattern, value) = (
                    if fallible {
                        quote! { __Some(#pattern) }
                    } else {
                        pattern
                    },
                    self.owned(value, Wanted::Option),
                );
                quote! { let (#pattern) = (#value) else { #refusal #fail }; }
            }
            Step::EachPosition { .. } | Step::For { .. } => {
                unreachable!("`steps` turns these into loops")
            }
        }
    }

    fn bind_operand(&self, var: VarId, number: usize) -> TokenStream {
        let (name, fail) = (self.var(var), &self.fail);
        let (own, merged) = (&self.case.operands[number], &self.rule.operands[number]);
        let mut code = match self.role(var) {
            Role::Node(class) => {
                let (class, preserved) = (
                    self.emitter.type_of(&self.emitter.model[class]),
                    merged.preserved,
                );
                match merged.classes.len() {
                    1 => quote! { let #name = __call.node::<#class>(#number); },
                    _ => {
                        quote! { let __Some(#name) = __call.try_node::<#class>(#number, #preserved) else { #fail }; }
                    }
                }
            }
            _ => quote! { let #name = __call.plan(#number); },
        };
        code.extend(
            (own.arity != merged.arity).then(|| self.check_arity(self.inputs(var), own.arity)),
        );
        if let Some((parent, position)) = own.parent.filter(|_| own.parent != merged.parent) {
            let (before, after) = (
                quote! { __call.position(#number) },
                quote! { __call.any(#parent).inputs().len() - 1 - __call.position(#number) },
            );
            let fits = match position {
                Position::At(at) => quote! { #before == #at },
                Position::FromEnd(back) => quote! { #after == #back },
                Position::Between {
                    before: least,
                    after: left,
                } => quote! { #before >= #least && #after >= #left },
            };
            code.extend(quote! { if !(#fits) { #fail } });
        }
        code
    }

    fn check_arity(&self, inputs: TokenStream, Arity { least, open }: Arity) -> TokenStream {
        let (fail, misfit) = (
            &self.fail,
            if open {
                quote! { < }
            } else {
                quote! { != }
            },
        );
        quote! { if #inputs.len() #misfit #least { #fail } }
    }

    pub(super) fn inputs(&self, of: VarId) -> TokenStream {
        match (self.var(of), self.role(of)) {
            (var, Role::Node(_)) => quote! { #var.inputs() },
            (var, _) => quote! { __rt::Scalar::inputs(#var) },
        }
    }

    pub(super) fn plan_of(&self, var: VarId) -> TokenStream {
        match (self.var(var), self.role(var)) {
            (var, Role::Node(_)) => quote! { #var.plan() },
            (var, _) => quote! { #var },
        }
    }

    fn offset(&self, of: VarId, offset: Offset) -> TokenStream {
        match offset {
            Offset::Start(at) => quote! { #at },
            Offset::End(back) => {
                let inputs = self.inputs(of);
                quote! { #inputs.len() - #back }
            }
            Offset::After(position, more) => {
                let position = self.var(position);
                quote! { #position + #more }
            }
        }
    }

    fn field(&self, of: VarId, field: FieldId) -> TokenStream {
        let (var, field) = (self.var(of), plain(&self.emitter.model[field].name));
        match self.role(of) {
            Role::Node(_) => quote! { (&#var.fields().#field) },
            _ => quote! { (&#var.#field) },
        }
    }

    fn trait_step(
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
        let inner = self.test(test, quote! { __value }, is_checked);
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
                } if Some(of) == bound && test.is_refutable() => {
                    conditions.push(self.condition(test, &self.field(of, field)));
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
    fn test(&self, test: &Test, reference: TokenStream, is_checked: bool) -> TokenStream {
        let fail = &self.fail;
        if let Test::Bind(var, inner) = test {
            let var = self.var(*var);
            let inner = self.test(inner, quote! { #var }, is_checked);
            quote! { let #var = #reference; #inner }
        } else if !test.bindings().is_empty() {
            let pattern = self.pattern(test);
            quote! { let (#pattern) = #reference else { #fail }; }
        } else if test.is_refutable() && !is_checked {
            let holds = self.condition(test, &reference);
            quote! { if !#holds { #fail } }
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
                quote! { (match #reference { #pattern => true, _ => false }) }
            }
        }
    }

    fn pattern(&self, test: &Test) -> TokenStream {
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
            Test::Constant(constant) => self.constant(constant),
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
        }
    }

    pub(super) fn constant(&self, constant: &Constant) -> TokenStream {
        match constant {
            Constant::Literal(literal) => self.emitter.verbatim(literal),
            Constant::Empty => quote! { [] },
            Constant::Path(path) => user_path(self.emitter.origin, path),
            Constant::Variant(id, variant) => {
                let owner = &self.emitter.model[*id];
                let owner = self.emitter.path(owner, hidden(&owner.name, "Enum"));
                let variant = ident(&variant.text, self.emitter.origin.span(variant.span));
                quote! { #owner::#variant }
            }
        }
    }

    /// Tells listeners which clause refused, and the values of the names in it.
    fn refusal(&self, clause: usize, value: &Value) -> TokenStream {
        let mut vars = Vec::new();
        value.walk(&mut |part| match part.kind {
            ValueKind::Var(var) if !vars.contains(&var) => vars.push(var),
            _ => {}
        });
        let shown = vars.into_iter().filter_map(|var| {
            let (text, name) = (&self.case.vars[var.0].name.as_ref()?.text, self.var(var));
            Some(match self.role(var) {
                Role::Input => quote! { (#text, &__cx.original(#name)) },
                Role::Local => quote! { (#text, (&__private::Shown(&#name)).shown()) },
                _ => quote! { (#text, &#name) },
            })
        });
        refuse(clause, shown)
    }

    /// Tells listeners which scalar operator a step belongs to, and what stood there.
    fn mismatch(&self, step: &Step) -> Option<TokenStream> {
        let (Step::View { var: view, .. } | Step::Field { of: view, .. }) = step else {
            return None;
        };
        let (found, span) = self.case.steps.iter().find_map(|step| match step {
            Step::View { var, of, span, .. } if var == view => Some((self.var(*of), span)),
            _ => None,
        })?;
        let clause = self.rule.clauses.iter().position(|clause| clause == span)?;
        Some(refuse(clause, [quote! { ("found", #found) }]))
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
        match result.gives_many() {
            true => quote! {
                if let __Some(__result) = __private::IntoScalar::<#ty, _>::into_scalar(#value)? {
                    return __Ok(__Some(::std::boxed::Box::new(__result)));
                }
            },
            false => quote! { return __Ok(__Some(::std::boxed::Box::<#ty>::new(#value))); },
        }
    }
}

fn refuse(clause: usize, shown: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let shown = shown.into_iter();
    quote! { if __call.is_watched() { __call.refuse(#clause, &[#(#shown),*]); } }
}
