//! A `scalar` rule with a context, which runs on the expressions of the operator that it matched.

use proc_macro2::TokenStream;
use quote::quote;
use rule_dsl::__private::model::*;

use super::body::Body;
use super::names::plain;
use super::refusal::refuse;

impl<'b> Body<'b, '_> {
    /// Runs `steps` on each expression in some fields of `node`, and makes the node with what they give.
    pub(super) fn within(
        &mut self,
        node: VarId,
        fields: &[FieldId],
        is_condition: bool,
        steps: &'b [Step],
    ) -> TokenStream {
        let missed = steps.iter().find_map(Step::checked_span);
        let missed = missed
            .and_then(|span| self.clause_at(span))
            .map(|clause| refuse(clause, []));
        self.fail = quote! { return __Ok(__None) };
        let root = self.root_class(steps);
        let (node, body) = (self.var(node), self.steps(steps));
        let fields = fields
            .iter()
            .map(|&field| plain(&self.emitter.model[field].name));
        quote! {
            #missed
            let __changed = __rt::ScalarRewriter::with_rule(__cx, #is_condition, #root, &mut |__subject| { #body __Ok(__None) }, |__rewriter| {
                let mut __changed = __None;
                #(if let __Some(__value) = (&__private::FieldProbe(&#node.fields().#fields)).rewrite_field(__rewriter) {
                    __changed.get_or_insert_with(|| __private::Draft::of(&#node)).#fields = __value;
                })*
                __changed
            })?;
            if let __Some(__operator) = __changed {
                __call.push(__private::Draft::finish(__operator, #node.inputs().iter().copied()));
            }
        }
    }

    /// The class that `steps` first demand of their subject. Other expressions are spared the call,
    /// unless a listener is to hear why they fail.
    fn root_class(&self, steps: &[Step]) -> TokenStream {
        if let [Step::Subject(subject), Step::View { var, of, .. }, ..] = steps
            && let Role::View(class) = self.role(*var)
            && of == subject
        {
            let class = self.emitter.identity(&self.emitter.model[class]);
            return quote! { (!__call.is_watched()).then_some(&#class) };
        }
        quote! { __None }
    }
}
