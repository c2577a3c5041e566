//! Tells listeners why a rule did not fire.

use proc_macro2::TokenStream;
use quote::quote;
use rule_dsl::__private::model::*;

use super::body::Body;

impl Body<'_, '_> {
    /// Tells listeners which clause refused, and the values of the names in it.
    pub(super) fn refusal(&self, clause: usize, value: &Value) -> TokenStream {
        let mut vars = Vec::new();
        value.walk(&mut |part| match part.kind {
            ValueKind::Var(var) if !vars.contains(&var) => vars.push(var),
            _ => {}
        });
        let shown = vars.into_iter().filter_map(|var| {
            let (text, name) = (&self.case.vars[var.0].name.as_ref()?.text, self.var(var));
            Some(match self.role(var) {
                Role::Input => quote! { (#text, &__cx.original(#name)) },
                Role::Local | Role::Part | Role::Elements => {
                    quote! { (#text, (&__private::Shown(&#name)).shown()) }
                }
                _ => quote! { (#text, &#name) },
            })
        });
        refuse(clause, shown)
    }

    /// Tells listeners which part of the pattern a step belongs to, and what stood there.
    pub(super) fn mismatch(&self, step: &Step) -> Option<TokenStream> {
        let (found, span) = match *step {
            Step::Elements { of, .. } | Step::Part { of, .. } | Step::IsDefault { of, .. } => {
                (of, step.checked_span()?)
            }
            // A context's rule sees every expression, and most are of another class.
            Step::View { of, .. } if !self.case.operands.is_empty() && self.is_subject(of) => {
                return None;
            }
            Step::View { var: view, .. } | Step::Field { of: view, .. } => {
                self.case.steps.iter().find_map(|step| match *step {
                    Step::View { var, of, span, .. } if var == view => Some((of, span)),
                    _ => None,
                })?
            }
            _ => return None,
        };
        let found = self.var(found);
        Some(refuse(
            self.clause_at(span)?,
            [quote! { ("found", (&__private::Shown(&#found)).shown()) }],
        ))
    }

    fn is_subject(&self, var: VarId) -> bool {
        self.case
            .steps
            .iter()
            .any(|step| matches!(*step, Step::Subject(subject) if subject == var))
    }

    pub(super) fn clause_at(&self, span: rule_dsl::Span) -> Option<usize> {
        self.rule.clauses.iter().position(|&clause| clause == span)
    }
}

pub(super) fn refuse(clause: usize, shown: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let shown = shown.into_iter();
    quote! { if __call.is_watched() { __call.refuse(#clause, &[#(#shown),*]); } }
}
